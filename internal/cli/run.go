package cli

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/assay/assay/internal/app"
	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/gate"
	"github.com/assay/assay/internal/llm/pipeline"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/report"
)

func newRun(c *console) *cobra.Command {
	var flags runFlagValues
	cmd := &cobra.Command{
		Use:   "run [SUITE]",
		Short: "Run a suite and score its outputs",
		Long: `Run a suite and score its outputs. SUITE may be left out where there is only one. With
--baseline the run is gated. Otherwise it shows what moved since the suite's last run.`,
		Example: `  assay run
  assay run qa --case late-return
  assay run evals/configs/qa.yaml --baseline evals/baselines/qa.json --report report.json
  assay run --dry-run`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			request := flags.request(cmd)
			if err := chooseSuite(&request, args, "assay test"); err != nil {
				return err
			}
			run := func(ctx context.Context, request app.RunRequest, _ []string) error {
				return c.run(ctx, c.app.Run, request)
			}
			if flags.watch {
				return c.watch(cmd.Context(), request, []string{request.Config}, run)
			}
			return run(cmd.Context(), request, nil)
		},
	}
	flags.add(cmd)
	flags.addForGating(cmd)
	return cmd
}

// chooseSuite sets the suite of a command that takes one. forAll is the command that takes several.
func chooseSuite(request *app.RunRequest, args []string, forAll string) error {
	if request.Config != "" {
		if len(args) > 0 {
			return problem.New(fmt.Sprintf("both --config %s and %s name the suite", request.Config, args[0]), "give one of them")
		}
		return nil
	}
	files, err := app.FindSuites(args)
	if err != nil {
		return err
	}
	if len(files) > 1 {
		return problem.New(fmt.Sprintf("there are %d suites: %s", len(files), eval.ListFirst(files, 10, filepath.ToSlash)),
			"name one, or use "+forAll+" for them all")
	}
	request.Config, request.OnlySuite = files[0], len(args) == 0
	return nil
}

// run calls Run or Baseline, and prints whatever came of it.
func (c *console) run(
	ctx context.Context, use func(context.Context, app.RunRequest) (*app.RunResult, error), request app.RunRequest,
) error {
	result, failure := use(ctx, request)
	if nothing, ok := errors.AsType[app.NothingToRun](failure); ok {
		c.say("nothing to run: %s", nothing)
		return nil
	}
	if result == nil || c.superseded(ctx, result) {
		return failure
	}
	if result.Estimate != nil {
		return c.printResult(result)
	}
	verdict := c.printAndPublish(ctx, result)
	if failure == nil {
		return verdict
	}
	c.noteHowToResume(ctx, result, failure)
	return failure
}

// noteHowToResume follows a run that stopped short.
func (c *console) noteHowToResume(ctx context.Context, result *app.RunResult, failure error) {
	switch {
	case failure == nil || result.Run == nil:
	case errors.Is(failure, pipeline.ErrCostCap):
		c.Note("the answers so far are kept: to continue, add --resume and raise --max-cost")
	case ctx.Err() != nil || result.Run.Status == eval.Incomplete && result.Run.Samples > 0:
		c.Note("the answers so far are kept: to continue, add --resume")
	}
}

func (c *console) printResult(result *app.RunResult) error {
	if result.Estimate != nil {
		return estimatePage(result.Estimate).Print(c.stdout)
	}
	if result.Run.Samples > 0 || result.Gate != nil {
		return result.Terminal().Print(c.stdout)
	}
	// A model's retirement may be why nothing ran.
	for _, warning := range result.Run.Warnings {
		c.Warn(warning)
	}
	if len(result.Run.Usage) > 0 { // Calls can be paid for with no sample finished.
		c.Note(report.CostLine(result.Run))
	}
	return nil
}

// printAndPublish prints a result, sends it on, and returns its verdict as an exit code.
func (c *console) printAndPublish(ctx context.Context, result *app.RunResult) error {
	switch err := errors.Join(c.printResult(result), c.app.Publish(ctx, result)); {
	case err != nil || result.Gate == nil || result.Gate.Passed:
		return err
	case result.Gate.Verdict == gate.Inconclusive:
		return exitInconclusive
	}
	return exitFailed
}
