package web

import (
	"context"
	"errors"
	"net/http"
	"slices"

	"github.com/assay/assay/internal/app"
	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/report"
	"github.com/assay/assay/internal/store"
)

// liveDelay is how many seconds the page of a live run waits between updates.
const liveDelay = 2

// runPage is the data of a run's page, on the server or in an HTML file.
type runPage struct {
	Run   *eval.Run
	State report.State
	// Resume is the command that finishes a stopped run. An HTML file has none.
	Resume  string
	Verdict *verdict
	// OtherVerdict is as in report.View.
	OtherVerdict string
	Listed       caseSections
	Summary      *runSummary
	List         *listing
	// Difference is set only in an HTML file that was given a baseline.
	Difference *difference
	// Actions lead to other pages about the run.
	Actions []link
}

// stateOf asks whether a run's process is alive, if that decides its state.
func (s *site) stateOf(ctx context.Context, run *eval.Run) (report.State, error) {
	ifAlive := report.StateOf(run, true)
	if !ifAlive.Live() {
		return ifAlive, nil
	}
	alive, err := s.Store.Locked(ctx, run.ID)
	if err != nil || alive {
		return ifAlive, err
	}
	// The process may have finished its work since the header was read.
	latest, err := s.Store.Run(ctx, run.ID)
	if err == nil && !report.StateOf(latest, true).Live() {
		return ifAlive, nil
	}
	return report.StateOf(run, false), err
}

func (s *site) handleRun(r *http.Request) (*page, error) {
	ctx := r.Context()
	run, err := s.openRun(r)
	if err != nil && !errors.Is(err, errNotIndexed) {
		return nil, err
	}
	p := &runPage{Run: run.Run, Verdict: run.meta.Verdict, List: caseListing(requestURL(r), run.Run)}
	response := &page{template: "run", data: p, Title: run.Suite + " · run " + run.ID, Section: "history"}
	if err == nil {
		err = p.List.load(ctx, run.cases)
	} else {
		response.Update = waitingURL(r)
		err = s.previewRun(ctx, p, run, response.Update)
	}
	if err == nil {
		p.State, err = s.stateOf(ctx, run.Run)
	}
	if err != nil {
		return nil, err
	}
	if run.Status == eval.Running {
		p.List.Notice = "Cases join this list in the dataset's order, so it may lack the last few that were done."
	}
	if p.State.Live() {
		response.Update, response.Delay = requestURL(r).with(waitParameter, "").String(), liveDelay
	}
	p.Summary, p.Listed = newRunSummary(run.Run, run.meta.ScoreCounts, p.List), p.Verdict.caseSections(run.Run, p.List)
	return response, s.addRunActions(ctx, p)
}

// previewRun fills in the verdict and the first cases of a run that is not indexed yet.
func (s *site) previewRun(ctx context.Context, p *runPage, run storedRun, whole string) (err error) {
	if p.Verdict, err = s.loadVerdict(ctx, run.Run, run.report); err != nil {
		return err
	}
	l := p.List
	l.Preview = whole
	l.addColumns()
	for d, err := range s.storedCases(ctx, run.ID) {
		if err != nil || len(l.Rows) == pageSize {
			return err
		}
		l.Rows = append(l.Rows, l.viewRow(caseData{now: d}.indexItem(run.Run, false).Row.(listRow), -1))
	}
	return nil
}

func (s *site) addRunActions(ctx context.Context, p *runPage) error {
	run := p.Run
	if p.State.Name == report.Stopped {
		record, err := s.Store.RunRecord(ctx, run.ID)
		if err != nil {
			return err
		}
		p.Resume = app.ResumeCommand(record)
	}
	earlier, err := s.Store.Runs(ctx, store.RunFilter{Suite: run.Suite, Before: run.StartedAt, Limit: runsPerPage})
	if before := runBefore(run, earlier); before != nil {
		p.Actions = append(p.Actions, link{Text: "Compare with the run before", Href: diffURL(before.ID, run.ID).String()})
	}
	if baseline := s.storedBaseline(ctx, p.Verdict); baseline != nil {
		p.Actions = append(p.Actions, link{Text: "Compare with the baseline", Href: diffURL(baseline.ID, run.ID).String()})
	}
	if slices.ContainsFunc(metricsToLabel(run), func(d eval.Definition) bool { return d.Judge != "" }) {
		p.Actions = append(p.Actions, link{Text: "Label outputs", Href: runURL(run.ID).child("label").String()})
	}
	return err
}

// runBefore returns the newest of the earlier runs that is complete and has all of a run's cases, or else the newest, or nil.
// One of the same variant comes first.
func runBefore(run *eval.Run, earlier []*eval.Run) *eval.Run {
	if len(earlier) == 0 {
		return nil
	}
	covering := slices.IndexFunc(earlier, func(other *eval.Run) bool { return covers(other, run) })
	alike := slices.IndexFunc(earlier, func(other *eval.Run) bool { return covers(other, run) && sameVariant(other, run) })
	return earlier[max(0, covering, alike)]
}

func covers(earlier, run *eval.Run) bool {
	return isComplete(earlier) && (!earlier.Setup.Partial() || sameSelection(earlier, run))
}
