package cli

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/assay/assay/internal/app"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/runner"
)

// configFlag adds --config.
func configFlag(cmd *cobra.Command, path *string, required bool) {
	cmd.Flags().StringVarP(path, "config", "c", "", "the `SUITE`'s YAML file")
	_ = cmd.MarkFlagFilename("config", "yaml", "yml")
	if required {
		_ = cmd.MarkFlagRequired("config")
	}
}

// subjectFlags name what a command tests. Given twice, they would let it pass on something that it never looked at.
var subjectFlags = []string{"config", "baseline", "current", "model", "variant", "outputs", "run", "labels", "metric", "resume-run"}

// checkRepeatedFlags looks for a flag that takes one value and was given several, of which the parser keeps only the last.
func (c *console) checkRepeatedFlags(cmd *cobra.Command, args []string) error {
	given := map[string][]string{}
	parser := pflag.NewFlagSet("", pflag.ContinueOnError)
	parser.AddFlagSet(cmd.Flags())
	_ = parser.ParseAll(args, func(flag *pflag.Flag, value string) error { // The arguments have been parsed once already.
		if _, list := flag.Value.(pflag.SliceValue); !list && !slices.Contains(given[flag.Name], value) {
			given[flag.Name] = append(given[flag.Name], value)
		}
		return nil
	})
	var problems problem.List
	for _, name := range slices.Sorted(maps.Keys(given)) {
		switch values := given[name]; {
		case len(values) == 1:
		case slices.Contains(subjectFlags, name):
			problems = append(problems, problem.New(
				fmt.Sprintf("--%s is given more than once (%s), but takes one value", name, strings.Join(values, ", ")),
				"run the command once for each"))
		default:
			c.Warn("--" + name + " is given more than once; only the last is used")
		}
	}
	return problems.Err()
}

// forceFlag adds --force.
func forceFlag(cmd *cobra.Command, force *bool) {
	cmd.Flags().BoolVar(force, "force", false, "overwrite a protected file, such as a baseline, a dataset, labels or one of the inputs")
}

// requestFlags adds the flags of every command that calls models, but for --output.
func requestFlags(cmd *cobra.Command, request *app.Request) {
	configFlag(cmd, &request.Config, true)
	costFlags(cmd, request)
}

// costFlags is requestFlags without --config.
func costFlags(cmd *cobra.Command, request *app.Request) {
	forceFlag(cmd, &request.Force)
	cmd.Flags().BoolVar(&request.DryRun, "dry-run", false, "estimate the calls, tokens and cost without calling a model")
	cmd.Flags().BoolVar(&request.Cost.Batch, "batch", false, "use the providers' batch APIs, at their lower rates")
	maxCost := cmd.Flags().Float64("max-cost", 0, "never spend more than this many `USD`")
	cmd.PreRun = func(cmd *cobra.Command, _ []string) {
		request.Cost.MaxCostUSD, request.Problems = ifGiven(cmd, "max-cost", maxCost), checkValues(cmd)
	}
}

// selectionFlags adds the flags that choose which cases and scores are run.
func selectionFlags(cmd *cobra.Command, options *runner.Options) {
	cmd.Flags().StringArrayVar(&options.Tags, "tag", nil, "run only cases with this `TAG`; may be repeated")
	cmd.Flags().IntVar(&options.Limit, "limit", 0, "run only the first `N` selected cases")
	cmd.Flags().IntVar(&options.Repeats, "repeats", 0, "run each case `N` times")
	cmd.Flags().BoolVar(&options.NoJudge, "no-judge", false, "skip each score that needs a judge")
}

// verdictFlags adds the flags of every command that gives a verdict.
func verdictFlags(cmd *cobra.Command, g *app.GateOptions) {
	cmd.Flags().StringVar(&g.Accept, "accept", "", "pass despite regressions, and record this `REASON`")
	cmd.Flags().StringSliceVar(&g.Notify, "notify", nil,
		"send the result to these `CHANNELS`: github (a pull request comment), gitlab (a merge request note) or slack")
	_ = cmd.RegisterFlagCompletionFunc("notify", cobra.FixedCompletions(app.Channels, cobra.ShellCompDirectiveNoFileComp))
}

// baselineFlags adds the flags that name the baseline.
func baselineFlags(cmd *cobra.Command, g *app.GateOptions) {
	cmd.Flags().StringVar(&g.Baseline, "baseline", "", "gate against this baseline or run `FILE`")
	cmd.Flags().BoolVar(&g.AllowMissing, "allow-missing-baseline", false, "if the baseline does not exist yet, check only min and max")
}

// ifGiven returns value if the flag was given, and otherwise nil.
func ifGiven[T any](cmd *cobra.Command, flag string, value *T) *T {
	if !cmd.Flags().Changed(flag) {
		return nil
	}
	return value
}

// checkValues lists the shared flags that were given a value which they cannot have.
func checkValues(cmd *cobra.Command) (problems problem.List) {
	flags := cmd.Flags()
	refuseIf := func(bad bool, flag, cause, fix string) {
		if bad && flags.Changed(flag) {
			problems = append(problems, problem.New("--"+flag+" "+cause, fix))
		}
	}
	// A flag that the command lacks reads as zero, and is never Changed.
	for _, flag := range []string{"limit", "repeats", "sample"} {
		n, _ := flags.GetInt(flag)
		refuseIf(n < 1, flag, fmt.Sprintf("is %d", n), "give a whole number from 1 up")
	}
	id, _ := flags.GetString("resume-run")
	refuseIf(id == "", "resume-run", "names no run", "give a run's id, or use --resume")
	usd, _ := flags.GetFloat64("max-cost")
	refuseIf(usd < 0 || math.IsNaN(usd) || math.IsInf(usd, 0), "max-cost", fmt.Sprintf("is %g", usd), "give an amount in USD, such as 2.50")
	reason, _ := flags.GetString("accept")
	refuseIf(strings.TrimSpace(reason) == "", "accept", "has no reason", "say why the trade-off is worth it")
	return problems
}
