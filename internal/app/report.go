package app

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"

	"github.com/assay/assay/internal/atomicfile"
	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/gate"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/report"
	"github.com/assay/assay/internal/runfile"
	"github.com/assay/assay/internal/suite"
)

// ReportRequest asks for a finished run to be rendered.
type ReportRequest struct {
	RunFile string
	// Baseline, if set, is gated against as Check would. VerdictFile, a report that Run wrote, gives the verdict instead.
	Baseline, VerdictFile string
	// Config, if set, is a suite whose dataset has the run's attachments.
	Config string
	// Output and Force are as in Request. With no Output, the report goes to Writer.
	Output string
	Force  bool
	Writer io.Writer
	// Render writes the report in the caller's format.
	Render func(io.Writer, ReportContent) error
}

// ReportContent is what a report shows. Its runs may stream their results.
type ReportContent struct {
	report.View
	// Baseline is nil if there is none.
	Baseline *eval.Run
	// Attachment returns an attachment's bytes, or nil for one that the report can only name.
	Attachment func(*eval.Attachment) ([]byte, error)
}

// Loaded returns the view with its run's results in memory.
func (c ReportContent) Loaded() (_ report.View, err error) {
	if c.Run.Results == nil {
		c.Run = new(*c.Run)
		c.Run.Results, err = c.Run.AllResults()
	}
	return c.View, err
}

// Report renders a run, with no call.
func (a *App) Report(ctx context.Context, request ReportRequest) error {
	content, err := readReportContent(ctx, request)
	if err != nil {
		return err
	}
	var s *suite.Suite
	if request.Config != "" {
		if s, err = a.loadSuiteToRun(request.Config); err != nil {
			return err
		}
		defer s.Close()
	}
	guard := a.overwriteGuard(request.Force)
	guard.needForce = datasetOf(request.RunFile, content.Run)
	inputs := []string{request.RunFile, request.Baseline, request.VerdictFile}
	if err := guard.check(s, inputs, outputFile{path: request.Output}); err != nil {
		return err
	}
	attachments := a.newReportAttachments(ctx, s)
	defer attachments.close()
	content.Attachment = attachments.embed
	if request.Output == "" {
		return request.Render(request.Writer, content)
	}
	return atomicfile.Write(request.Output, func(w io.Writer) error { return request.Render(w, content) })
}

func readReportContent(ctx context.Context, request ReportRequest) (c ReportContent, err error) {
	var problems problem.List
	c.Run, err = runfile.Open(request.RunFile)
	problems.Add(err)
	if request.Baseline != "" {
		c.Baseline, err = runfile.Open(request.Baseline)
		problems.Add(err)
	}
	switch err = problems.Err(); {
	case err != nil:
	case request.VerdictFile != "":
		c.Gate, err = readVerdict(request.VerdictFile, c.Run)
		if err == nil && c.Baseline != nil && (c.Gate.Baseline == nil || c.Gate.Baseline.RunID != c.Baseline.ID) {
			cause := fmt.Sprintf("the verdict in %s was not reached against this baseline", request.VerdictFile)
			err = problem.InFile(request.Baseline, cause, "give the baseline that the run was gated against, or leave out --baseline")
		}
	case c.Baseline != nil:
		c.Gate, err = gate.Decide(ctx, gate.Input{Baseline: c.Baseline, Current: c.Run, Gate: c.Run.Gate, Accept: c.Run.Accepted})
	}
	return c, err
}

func readVerdict(path string, run *eval.Run) (*gate.Report, error) {
	invalid := problem.Problem{Position: problem.Position{File: path}, Fix: "give the file that --report wrote for this run"}
	var verdict gate.Report
	data, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(data, &verdict)
	}
	switch {
	case verdict.Format > eval.Format:
		invalid.Cause, invalid.Fix = fmt.Sprintf("this report has format %d, from a newer assay", verdict.Format), "upgrade assay"
	case err != nil:
		invalid.Cause = "cannot read the report: " + err.Error()
	case verdict.Current.RunID != run.ID:
		invalid.Cause = fmt.Sprintf("this is not a report on run %s", run.ID)
	case verdict.Current.Resumed != run.Setup.Resumed && run.Setup.Thoughts != "": // A version with no Thoughts wrote no Resumed.
		invalid.Cause = fmt.Sprintf("run %s was resumed between this report and the run file, so they are about different scores", run.ID)
		invalid.Fix = "gate the run again, or give --baseline in place of --report"
	default:
		return &verdict, nil
	}
	return nil, invalid
}
