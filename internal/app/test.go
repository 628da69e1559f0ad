package app

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/assay/assay/internal/atomicfile"
	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/report"
	"github.com/assay/assay/internal/runfile"
	"github.com/assay/assay/internal/runner"
	"github.com/assay/assay/internal/suite"
)

// suitePlaceholder stands for the suite's short name in the path of an output.
const suitePlaceholder = "{suite}"

// TestRequest asks for several suites to be run, one after another and under one cost cap, each against its own baseline.
type TestRequest struct {
	// RunRequest is what each suite's run asks for, but for its Config.
	RunRequest
	// Suites are the files that FindSuites found for Paths. Paths tells this command's pull request comment from another's.
	Suites, Paths []string
	// Record asks for Baseline in place of Run.
	Record bool
	// Unchanged holds, by file, the results of an earlier request that still stand. Those suites are not run again.
	Unchanged map[string]report.SuiteResult
	// Done is given each suite's result as soon as it has one. The result is nil if the run did not start.
	Done func(*RunResult, error)
}

// TestResult is what became of each suite.
type TestResult struct {
	Suites report.Suites

	request TestRequest
	// shared are the report files that cover all the suites.
	shared  []ReportFile
	exports []suite.Export // by suite
}

// Test runs each suite and gates it against its baseline, or against min and max if it has none. A suite that fails or cannot
// run does not stop the others, so the error is only for a request that is wrong as a whole. Give the result to PublishTest next.
func (a *App) Test(ctx context.Context, request TestRequest) (*TestResult, error) {
	use := a.Baseline
	if request.Options.Command = runner.BaselineCommand; !request.Record {
		use, request.Options.Command = a.run, runner.TestCommand
	}
	request.Options.Group = "group-" + runner.NewID(time.Now())
	result := &TestResult{shared: request.takeSharedReports()}
	if err := errors.Join(request.removeOldReports(result.shared), request.validate(result.shared)); err != nil {
		return nil, err
	}
	plan, err := a.planTest(ctx, request, result.shared)
	if err != nil {
		return nil, err
	}
	result.request = request
	for _, one := range plan {
		if earlier, stands := request.Unchanged[one.Config]; stands {
			result.Suites, result.exports = append(result.Suites, earlier), append(result.exports, suite.Export{})
			continue
		}
		var run *RunResult
		if one.err == nil && ctx.Err() != nil {
			one.err = fmt.Errorf("not run: %w", ctx.Err())
		} else if one.err == nil {
			if len(plan) > 1 {
				a.note("running %s", one.Config)
			}
			run, one.err = use(ctx, one.RunRequest)
		}
		line, export := report.SuiteResult{Name: one.name, File: one.Config}, suite.Export{}
		if run != nil && run.Estimate != nil {
			subject := run.Estimate.Subject
			run.Estimate.Subject = one.name + subject[strings.LastIndex(subject, ": "):]
		} else if run != nil {
			run.rename(one.name)
			one.err = errors.Join(one.err, a.writeReports(ctx, run))
			line.View, export = run.View, run.export
		}
		if skipped, ok := errors.AsType[NothingToRun](one.err); ok {
			line.Skipped = string(skipped)
		} else {
			line.Err = one.err
			request.Done(run, one.err)
		}
		if line.Run != nil && len(result.shared) == 0 {
			line.Run.Results, line.Worst = nil, append([]eval.Result{}, line.Worst...) // Only a JUnit file needs them all.
		}
		result.Suites, result.exports = append(result.Suites, line), append(result.exports, export)
	}
	return result, nil
}

// rename gives a result the name that tells its suite from others of the same name. Its run file and the store keep the suite's own.
func (r *RunResult) rename(name string) {
	if r.Run.Suite = name; r.Gate != nil {
		r.Gate.Suite = name
	}
}

// takeSharedReports removes from the request the report files that cover all the suites, and returns them.
func (t *TestRequest) takeSharedReports() (shared []ReportFile) {
	several := len(t.Suites) > 1
	t.Reports = slices.DeleteFunc(slices.Clone(t.Reports), func(file ReportFile) bool {
		isShared := !strings.Contains(file.Path, suitePlaceholder) && (several || file.RenderAll != nil)
		if isShared {
			shared = append(shared, file)
		}
		return isShared
	})
	if path := t.Gate.Report; several && path != "" && !strings.Contains(path, suitePlaceholder) {
		t.Gate.Report = ""
		shared = append(shared, ReportFile{Path: path, RenderAll: func(w io.Writer, all report.Suites) error { return all.JSON(w) }})
	}
	return shared
}

// removeOldReports is removeOldReport for a verdict on several suites too.
func (t *TestRequest) removeOldReports(shared []ReportFile) (err error) {
	for _, file := range append(slices.Clone(shared), ReportFile{Path: t.Gate.Report}) {
		if t.DryRun || runfile.DetectKind(file.Path) != runfile.ResultFile {
			continue
		}
		if content, _ := os.ReadFile(file.Path); gjson.GetBytes(content, "suites.0.outcome").Exists() {
			err = errors.Join(err, os.Remove(runfile.RealPath(file.Path)))
		} else {
			err = errors.Join(err, GateOptions{Report: file.Path}.removeOldReport())
		}
	}
	return err
}

// validate refuses a request that gives several suites a file which holds only one.
func (t *TestRequest) validate(shared []ReportFile) error {
	problems := slices.Concat(t.Problems, GateOptions{Notify: t.Gate.Notify}.validate())
	if len(t.Suites) == 1 {
		return problems.Err()
	}
	refuseIf := func(bad bool, flag, fix string) {
		if bad {
			problems = append(problems, problem.New(fmt.Sprintf("%s holds one suite, and there are %d", flag, len(t.Suites)), fix))
		}
	}
	const placeholder = "put " + suitePlaceholder + " in the path, which stands for each suite's name"
	fixed := t.Output != "" && !strings.Contains(t.Output, suitePlaceholder) && (t.Record || !strings.Contains(t.Output, "{timestamp}"))
	refuseIf(fixed, "--output "+t.Output, placeholder)
	refuseIf(t.Gate.Baseline != "" && !strings.Contains(t.Gate.Baseline, suitePlaceholder), "--baseline "+t.Gate.Baseline,
		"name one suite, or give --baseline-dir")
	refuseIf(t.OutputsFile != "" && !strings.Contains(t.OutputsFile, suitePlaceholder), "--outputs "+t.OutputsFile, placeholder)
	for _, file := range shared {
		refuseIf(file.RenderAll == nil, "--report "+file.Path, placeholder)
	}
	return problems.Err()
}

// PublishTest is Publish for several suites: it writes the files that cover them all, and sends one comment and one message.
func (a *App) PublishTest(ctx context.Context, result *TestResult) (err error) {
	if ctx.Err() == nil {
		for _, file := range result.shared {
			err = errors.Join(err, atomicfile.Write(file.Path, func(w io.Writer) error { return file.RenderAll(w, result.Suites) }))
		}
		a.announceSuites(ctx, result.Suites, result.request)
	}
	for i, one := range result.Suites {
		if one.Run != nil {
			a.export(ctx, result.exports[i], one.View)
		}
	}
	return err
}
