package cli

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/runner"
)

// configFlag adds --config.
func configFlag(cmd *cobra.Command, path *string, required bool) {
	cmd.Flags().StringVarP(path, "config", "c", "", "the suite's YAML file")
	_ = cmd.MarkFlagFilename("config", "yaml", "yml")
	if required {
		_ = cmd.MarkFlagRequired("config")
	}
}

// subjectFlags name what a command tests. Given twice, they would let it pass on something that it never looked at.
var subjectFlags = []string{"config", "baseline", "current", "model", "variant", "outputs", "run", "labels", "metric", "resume-run"}

// checkRepeatedFlags looks for a flag that takes one value and was given several, of which the parser keeps only the last.
func (a *console) checkRepeatedFlags(cmd *cobra.Command, args []string) error {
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
			problems = append(problems, problem.Problem{
				Cause: fmt.Sprintf("--%s is given more than once (%s), but takes one value", name, strings.Join(values, ", ")),
				Fix:   "run the command once for each",
			})
		default:
			a.say("warning: --%s is given more than once; only the last is used", name)
		}
	}
	return problems.Err()
}

// workFlags choose which cases run, and what may be spent on them.
type workFlags struct {
	options  runner.Options
	spending runner.Spending
	maxCost  float64
	dryRun   bool
	resume   bool
	// resumeRun is the id that --resume-run gave.
	resumeRun string
}

// add adds every flag but --model and --variant, which compare takes more than once.
func (w *workFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringArrayVar(&w.options.Tags, "tag", nil, "run only cases with this tag; may be repeated")
	flags.IntVar(&w.options.Limit, "limit", 0, "run only the first `N` selected cases")
	flags.IntVar(&w.options.Repeats, "repeats", 0, "draw `N` answers to each case")
	flags.BoolVar(&w.options.NoJudge, "no-judge", false, "skip each score that needs a judge")
	flags.BoolVar(&w.resume, "resume", false, "go on with this command's unfinished run: what is missing and what errored")
	flags.BoolVar(&w.dryRun, "dry-run", false, "estimate calls, tokens and cost, with no call")
	flags.Float64Var(&w.maxCost, "max-cost", 0, "never spend more than this many `USD`")
	flags.BoolVar(&w.spending.Batch, "batch", false, "use the providers' batch APIs, at their lower rates")
}

// addTarget adds the flags of a command that makes one run.
func (w *workFlags) addTarget(cmd *cobra.Command) {
	cmd.Flags().StringVar(&w.options.Model, "model", "", "run this model in place of the suite's")
	cmd.Flags().StringVar(&w.options.Variant, "variant", "", "run this variant of the suite")
	cmd.Flags().StringVar(&w.resumeRun, "resume-run", "", "go on with the run of this `ID`")
}

// validate checks the parsed flags and completes spending.
func (w *workFlags) validate(cmd *cobra.Command) error {
	var problems problem.List
	atLeastOne := func(name string, value int) {
		if cmd.Flags().Changed(name) && value < 1 {
			problems = append(problems, problem.Problem{Cause: fmt.Sprintf("--%s is %d", name, value), Fix: "give a whole number from 1 up"})
		}
	}
	atLeastOne("limit", w.options.Limit)
	atLeastOne("repeats", w.options.Repeats)
	if cmd.Flags().Changed("resume-run") {
		if w.resume = true; w.resumeRun == "" {
			problems = append(problems, problem.Problem{Cause: "--resume-run names no run", Fix: "give a run's id, or use --resume"})
		}
	}
	if cmd.Flags().Changed("max-cost") {
		w.spending.MaxCostUSD = &w.maxCost
		if w.maxCost < 0 || math.IsNaN(w.maxCost) || math.IsInf(w.maxCost, 0) {
			problems = append(problems, problem.Problem{Cause: fmt.Sprintf("--max-cost is %g", w.maxCost), Fix: "give an amount in USD, such as 2.50"})
		}
	}
	return problems.Err()
}
