package app

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/url"
	"os"
	"path/filepath"

	"github.com/assay/assay/internal/atomicfile"
	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/gate"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/runfile"
	"github.com/assay/assay/internal/store"
)

// ViewRequest asks for a run's page.
type ViewRequest struct {
	// Run is a run file, or the id of a run in the store. With neither, it is the store's newest run.
	Run string
	// Render writes the page.
	Render func(io.Writer, ReportContent) error
}

// View writes a run's page, with the verdict and the baseline that the store has for it, and returns the page's path.
func (a *App) View(ctx context.Context, request ViewRequest) (path string, err error) {
	st, err := store.OpenExisting(ctx, a.StoreLocation)
	if err != nil {
		return "", err
	}
	var content ReportContent
	if content.Run, err = runToView(ctx, st, request.Run); st != nil {
		defer st.Close()
		if err == nil {
			content.Gate, content.Baseline, err = storedComparison(ctx, st, content.Run)
		}
	}
	if err != nil {
		return "", err
	}
	// Browsers in a sandbox, as on Ubuntu, cannot open a temporary or hidden folder. The id may come from anyone's file.
	path = filepath.Join("results", "run-"+url.QueryEscape(content.Run.ID)+".html")
	return path, a.renderFile(ctx, path, request.Render, content)
}

// renderFile writes a report, with the attachments that the store has.
func (a *App) renderFile(ctx context.Context, path string, render func(io.Writer, ReportContent) error, content ReportContent) error {
	attachments := a.newReportAttachments(ctx, nil)
	defer attachments.close()
	content.Attachment = attachments.embed
	return atomicfile.Write(path, func(w io.Writer) error { return render(w, content) })
}

// runToView returns a run with its results. st is nil if there is no store.
func runToView(ctx context.Context, st *store.Store, name string) (*eval.Run, error) {
	if fileExists(name) || filepath.Ext(name) != "" {
		return runfile.Open(name)
	}
	missing := problem.New("there is no run yet", "make one with assay test or assay run, or name the store that has it with --store")
	if name != "" {
		missing = problem.New(eval.Quote(name)+" is neither a file nor the id of a run in the store", "leave it out for the newest run")
	}
	if st == nil {
		return nil, missing
	}
	if name == "" {
		newest, err := st.Runs(ctx, store.RunFilter{Limit: 1})
		if len(newest) == 0 {
			return nil, cmp.Or(err, error(missing))
		}
		name = newest[0].ID
	}
	run, err := storedRun(ctx, st, name)
	if run == nil {
		return nil, cmp.Or(err, error(missing))
	}
	return run, err
}

// storedComparison returns a run's verdict and its baseline. Either is nil if the store lacks it.
func storedComparison(ctx context.Context, st *store.Store, run *eval.Run) (*gate.Report, *eval.Run, error) {
	verdict, err := storedVerdict(ctx, st, run.ID)
	if verdict == nil || verdict.Current.Resumed != run.Setup.Resumed { // A resumed run has other scores than its earlier file.
		return nil, nil, err
	}
	if verdict.Baseline == nil {
		return verdict, nil, nil
	}
	baseline, err := storedRun(ctx, st, verdict.Baseline.RunID)
	if baseline != nil && (baseline.Status != eval.Complete || baseline.Setup.Resumed != verdict.Baseline.Resumed) {
		baseline = nil
	}
	return verdict, baseline, err
}

// storedRun returns a run with its results, or nil if the store has none with this id.
func storedRun(ctx context.Context, st *store.Store, id string) (*eval.Run, error) {
	run, err := st.Run(ctx, id)
	if errors.Is(err, store.ErrNotFound) {
		return nil, nil
	}
	if err == nil {
		err = AttachResults(ctx, st, run)
	}
	return run, err
}

// AttachResults gives a stored run's header its results. Those of a complete run are streamed, for as long as the store is open.
func AttachResults(ctx context.Context, st *store.Store, run *eval.Run) (err error) {
	if run.Status == eval.Complete {
		run.Stream = runfile.StreamOf(run, func() runfile.Lines { return st.ResultLines(ctx, run.ID) })
	} else { // More may be stored between two passes.
		run.Results, err = runfile.Collect(st.ResultLines(ctx, run.ID))
	}
	return err
}

// storedVerdict returns nil for a run that has none.
func storedVerdict(ctx context.Context, st *store.Store, id string) (verdict *gate.Report, err error) {
	document, err := st.Document(ctx, gate.DocumentKind, id)
	if errors.Is(err, store.ErrNotFound) {
		return nil, nil
	}
	if err == nil {
		err = json.Unmarshal(document.Body, &verdict)
	}
	return verdict, err
}

func fileExists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
