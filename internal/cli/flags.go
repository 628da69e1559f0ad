package cli

import (
	"fmt"
	"math"

	"github.com/spf13/cobra"

	"github.com/assay/assay/internal/eval"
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

// workFlags choose which cases run, and what may be spent on them.
type workFlags struct {
	options  runner.Options
	spending runner.Spending
	maxCost  float64
	dryRun   bool
	resume   bool
}

// add adds every flag but --model and --variant, which compare takes more than once.
func (w *workFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringArrayVar(&w.options.Tags, "tag", nil, "run only cases with this tag; may be repeated")
	flags.IntVar(&w.options.Limit, "limit", 0, "run only the first `N` selected cases")
	flags.IntVar(&w.options.Repeats, "repeats", 0, "draw `N` answers to each case")
	flags.BoolVar(&w.options.NoJudge, "no-judge", false, "skip each score that needs a judge")
	flags.BoolVar(&w.resume, "resume", false, "go on with this suite's newest run: what is missing and what errored")
	flags.BoolVar(&w.dryRun, "dry-run", false, "estimate calls, tokens and cost, with no call")
	flags.Float64Var(&w.maxCost, "max-cost", 0, "never spend more than this many `USD`")
	flags.BoolVar(&w.spending.Batch, "batch", false, "use the providers' batch APIs, at their lower rates")
}

// addTarget adds --model and --variant.
func (w *workFlags) addTarget(cmd *cobra.Command) {
	cmd.Flags().StringVar(&w.options.Model, "model", "", "run this model in place of the suite's")
	cmd.Flags().StringVar(&w.options.Variant, "variant", "", "run this variant of the suite")
}

// settle checks the parsed flags and completes spending.
func (w *workFlags) settle(cmd *cobra.Command) error {
	var problems eval.Problems
	atLeastOne := func(name string, value int) {
		if cmd.Flags().Changed(name) && value < 1 {
			problems = append(problems, eval.Problem{Cause: fmt.Sprintf("--%s is %d", name, value), Fix: "give a whole number from 1 up"})
		}
	}
	atLeastOne("limit", w.options.Limit)
	atLeastOne("repeats", w.options.Repeats)
	if cmd.Flags().Changed("max-cost") {
		w.spending.MaxCostUSD = &w.maxCost
		if w.maxCost < 0 || math.IsNaN(w.maxCost) || math.IsInf(w.maxCost, 0) {
			problems = append(problems, eval.Problem{Cause: fmt.Sprintf("--max-cost is %g", w.maxCost), Fix: "give an amount in USD, such as 2.50"})
		}
	}
	return problems.Err()
}
