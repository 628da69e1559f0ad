package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/assay/assay/internal/app"
	"github.com/assay/assay/internal/report"
)

func newTest(c *console) *cobra.Command {
	var flags runFlagValues
	var list bool
	cmd := &cobra.Command{
		Use:   "test [PATH...]",
		Short: "Find the suites, and gate each against its baseline",
		Long: `Find the suites, and gate each against its baseline. A PATH is a suite's file or short name, or a
folder, which stands for every evals/configs/*.yaml under it. The default is the working folder.

A suite with no baseline is checked against its min and max rules. One --max-cost, one pull
request comment and one report file cover all the suites. The exit code is the first of
2, 3, 1, 4 and 0 that any suite had.`,
		Example: `  assay test
  assay test --failed
  assay test services/billing --watch
  assay test --max-cost 5 --notify github --report junit.xml`,
		RunE: func(cmd *cobra.Command, paths []string) error {
			request := flags.request(cmd)
			// A baseline that is named must exist, as for assay run.
			if request.Gate.Baseline != "" && !cmd.Flags().Changed("allow-missing-baseline") {
				request.Gate.AllowMissing = false
			}
			test, err := testRequest(request, paths)
			if err != nil {
				return err
			}
			if list {
				return c.listTests(test)
			}
			if !flags.watch {
				return c.test(cmd.Context(), test)
			}
			test.Unchanged = map[string]report.SuiteResult{}
			rerun := func(ctx context.Context, request app.RunRequest, changed []string) error {
				for _, file := range changed {
					delete(test.Unchanged, file)
				}
				test.RunRequest = request
				return c.test(ctx, test)
			}
			return c.watch(cmd.Context(), test.RunRequest, test.Suites, rerun)
		},
	}
	flags.add(cmd)
	flags.addForGating(cmd)
	flags.addBaselineDir(cmd, "baseline")
	cmd.Flags().BoolVar(&list, "list", false, "print a line of JSON for each rule and each must_pass case, and run nothing")
	flags.Gate.AllowMissing = true
	missing := cmd.Flags().Lookup("allow-missing-baseline")
	missing.DefValue, missing.Usage = "true", "check only min and max of a suite with no baseline; with =false, that is an error"
	return cmd
}

// testRequest finds the suites that a command line names.
func testRequest(request app.RunRequest, paths []string) (test app.TestRequest, err error) {
	if request.Config != "" {
		paths = append(paths, request.Config)
	}
	test = app.TestRequest{RunRequest: request, Paths: paths}
	test.Suites, err = app.FindSuites(paths)
	test.OnlySuite = len(paths) == 0 && len(test.Suites) == 1
	return test, err
}

// test runs several suites. It prints each one's result as it comes, and a summary last.
func (c *console) test(ctx context.Context, request app.TestRequest) error {
	var printErr error
	var estimates []*app.Estimate
	request.Done = func(result *app.RunResult, failure error) {
		if c.superseded(ctx, result) {
			return
		}
		if result != nil && result.Estimate != nil {
			estimates = append(estimates, result.Estimate)
		}
		summaryFollows := len(request.Suites) > 1 || failure != nil
		if summaryFollows && result != nil && (result.Estimate != nil || result.Run.Samples > 0) {
			defer fmt.Fprintln(c.stdout)
		}
		if result != nil {
			printErr = errors.Join(printErr, c.printResult(result))
			c.noteHowToResume(ctx, result, failure)
		}
		if ctx.Err() == nil {
			c.exit(ctx, failure)
		}
	}
	result, err := c.app.Test(ctx, request)
	if err != nil || c.superseded(ctx, nil) {
		return err
	}
	for _, one := range result.Suites {
		if request.Unchanged != nil && !request.DryRun {
			request.Unchanged[one.File] = one
		}
	}
	if len(estimates) > 1 {
		fmt.Fprintf(c.stdout, "Estimated cost of these %d suites: %s.\n", len(estimates), costRange(totalCost(estimates...)))
	} else if !request.DryRun {
		if printErr = errors.Join(printErr, c.app.PublishTest(ctx, result)); !result.Suites.Single() {
			printErr = errors.Join(printErr, result.Suites.Terminal().Print(c.stdout))
		}
	}
	if err := errors.Join(printErr, ctx.Err()); err != nil {
		return err
	}
	return map[report.SuiteOutcome]error{
		report.SuiteInvalid: exitBadInput, report.SuiteIncomplete: exitIncomplete,
		report.SuiteFailed: exitFailed, report.SuiteInconclusive: exitInconclusive,
	}[result.Suites.Outcome()]
}

func (c *console) listTests(request app.TestRequest) error {
	encoder := json.NewEncoder(c.stdout)
	encoder.SetEscapeHTML(false)
	for _, file := range request.Suites {
		names, err := c.app.ListTests(file, request.Options)
		for _, name := range names {
			err = errors.Join(err, encoder.Encode(map[string]string{"suite": file, "test": name}))
		}
		if err != nil {
			return err
		}
	}
	return nil
}
