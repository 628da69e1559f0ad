package cli

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/assay/assay/internal/app"
	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/gate"
	"github.com/assay/assay/internal/llm/pipeline"
	"github.com/assay/assay/internal/report"
)

func newRun(c *console) *cobra.Command {
	var request app.RunRequest
	cmd := &cobra.Command{
		Use:   "run --config SUITE",
		Short: "Run a suite, score its outputs, and gate them against a baseline",
		Example: `  assay run --config evals/configs/qa.yaml
  assay run --config evals/configs/qa.yaml --baseline evals/baselines/qa.json --report report.json
  assay run --config evals/configs/qa.yaml --dry-run`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return c.run(cmd, c.app.Run, request) },
	}
	runFlags(cmd, &request)
	baselineFlags(cmd, &request.Gate)
	cmd.Flags().StringVarP(&request.Output, "output", "o", "results/run-{timestamp}.json", "the run `FILE` to write")
	cmd.Flags().StringVar(&request.OutputsFile, "outputs", "", "score this earlier `RUN`'s outputs again instead of calling the target")
	for _, name := range []string{"model", "variant", "repeats"} {
		cmd.MarkFlagsMutuallyExclusive("outputs", name)
	}
	return cmd
}

// runFlags adds the flags that run and baseline share.
func runFlags(cmd *cobra.Command, request *app.RunRequest) {
	requestFlags(cmd, &request.Request)
	selectionFlags(cmd, &request.Options)
	verdictFlags(cmd, &request.Gate)
	flags := cmd.Flags()
	flags.StringVar(&request.Gate.Report, "report", "", "write the gate's report to this JSON `FILE`")
	flags.StringVar(&request.Options.Model, "model", "", "run this `MODEL` in place of the suite's")
	flags.StringVar(&request.Options.Variant, "variant", "", "run this `VARIANT` of the suite")
	flags.BoolVar(&request.Resume, "resume", false, "continue this command's unfinished run, with the samples that are missing or errored")
	flags.StringVar(&request.ResumeRun, "resume-run", "", "continue the run with this `ID`")
	flags.BoolVar(&request.Distribute, "distribute", false, "have workers run the cases; needs a PostgreSQL store, and excludes --batch")
	flags.DurationVar(&request.WorkerWait, "worker-wait", 30*time.Second, "with --distribute, stop after this `DURATION` with no worker")
	cmd.MarkFlagsMutuallyExclusive("distribute", "batch")
}

// run calls Run or Baseline, and prints whatever came of it.
func (c *console) run(cmd *cobra.Command, use func(context.Context, app.RunRequest) (*app.RunResult, error), request app.RunRequest) error {
	ctx := cmd.Context()
	request.Resume = request.Resume || cmd.Flags().Changed("resume-run")
	result, failure := use(ctx, request)
	if result == nil {
		return failure
	}
	if result.Estimate != nil {
		return estimatePage(result.Estimate).Print(c.stdout)
	}
	verdict := c.printAndPublish(ctx, result)
	switch {
	case failure == nil:
		return verdict
	case errors.Is(failure, pipeline.ErrCostCap):
		c.Note("what was paid for is kept: to continue, add --resume and raise --max-cost")
	case ctx.Err() != nil || result.Run.Status == eval.Incomplete && result.Run.Samples > 0:
		c.Note("what was paid for is kept: to continue, add --resume")
	}
	return failure
}

// printAndPublish prints a result, sends it on, and returns its verdict as an exit code.
func (c *console) printAndPublish(ctx context.Context, result *app.RunResult) (err error) {
	if result.Run.Samples > 0 || result.Gate != nil {
		err = result.Terminal().Print(c.stdout)
	} else {
		// A model's retirement may be why nothing ran.
		for _, warning := range result.Run.Warnings {
			c.Warn(warning)
		}
		if len(result.Run.Usage) > 0 { // Calls can be paid for with no sample finished.
			c.Note(report.CostLine(result.Run))
		}
	}
	switch err = errors.Join(err, c.app.Publish(ctx, result)); {
	case err != nil || result.Gate == nil || result.Gate.Passed:
		return err
	case result.Gate.Verdict == gate.Inconclusive:
		return exitInconclusive
	}
	return exitFailed
}
