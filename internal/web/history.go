package web

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/report"
	"github.com/assay/assay/internal/store"
)

// runsPerPage is how many runs one page of history holds.
const runsPerPage = 60

// historyPage is the data of a suite's history.
type historyPage struct {
	Suite  string
	Suites []link
	// Trends are of the main metrics, latency and cost. OtherTrends are of the remaining metrics.
	Trends, OtherTrends []trend
	// Charted is the selection of the runs in the charts, or "" for full runs. Uncharted counts the other complete runs.
	Charted   string
	Uncharted int
	Metrics   []eval.Definition
	Runs      []historyRun // newest first
	// Newer and Older are the numbers of the neighbouring pages, or "".
	Newer, Older string
	// Before and After are the runs that the form compares unless others are chosen.
	Before, After string
	// Chosen are the runs of other pages that are selected.
	Chosen []historyRun
}

type historyRun struct {
	*eval.Run
	Verdict  *verdict
	Baseline bool
	State    report.State
	Errored  int
	// Diff is the address of its comparison with the run before, or "".
	Diff string
	// Changed names what differs from the run before.
	Changed   []string
	Estimates []metricEstimate
}

func (s *site) handleHistory(r *http.Request) (*page, error) {
	ctx, at := r.Context(), requestURL(r)
	suites, err := s.Store.Suites(ctx)
	if err != nil {
		return nil, err
	}
	h := &historyPage{Suite: s.chooseSuite(at, suites)}
	h.Suites = choiceLinks(pageURL{path: "/"}, "suite", h.Suite, suites)
	skip := runsPerPage * at.intParam("older")
	runs, err := s.Store.Runs(ctx, store.RunFilter{Suite: h.Suite, Limit: min(skip+runsPerPage+1, 1<<30)})
	if err != nil {
		return nil, err
	}
	if skip > 0 {
		h.Newer = fmt.Sprint(at.intParam("older") - 1)
	}
	if runs = runs[min(skip, len(runs)):]; len(runs) > runsPerPage {
		h.Older = fmt.Sprint(at.intParam("older") + 1)
	}
	if len(runs) > 0 {
		err = s.fillHistory(ctx, h, runs, at)
	}
	response := &page{template: "history", data: h, Title: cmp.Or(h.Suite, "History"), Section: "history"}
	if slices.ContainsFunc(h.Runs, func(run historyRun) bool { return run.State.Live() }) {
		response.Update, response.Delay = at.String(), liveDelay
	}
	return response, err
}

// chooseSuite returns the suite that the URL names. The default is the server's suite if it is among names, or else the first name.
func (s *site) chooseSuite(at pageURL, names []string) string {
	switch named := at.query.Get("suite"); {
	case named != "" || len(names) == 0:
		return named
	case s.Suite != nil && slices.Contains(names, s.Suite.Name):
		return s.Suite.Name
	}
	return names[0]
}

// fillHistory adds the runs and their trends to the page. runs may hold one run more than the page shows,
// which tells what changed in the oldest run shown.
func (s *site) fillHistory(ctx context.Context, h *historyPage, runs []*eval.Run, at pageURL) error {
	reports, err := s.listReports(ctx, h.Suite)
	if err != nil {
		return err
	}
	h.Metrics = mainMetrics(runs[0].Definitions, maxTableMetrics)
	usedAsBaseline := map[string]bool{}
	for i, run := range runs[:min(len(runs), runsPerPage)] {
		past, err := s.newHistoryRun(ctx, run, reports[run.ID], h.Metrics)
		if err != nil {
			return err
		}
		if past.Baseline = past.Baseline || usedAsBaseline[run.ID]; past.Verdict != nil && past.Verdict.Baseline != nil {
			usedAsBaseline[past.Verdict.Baseline.RunID] = true
		}
		if before := runBefore(run, runs[i+1:]); before != nil {
			if past.Diff = diffURL(before.ID, run.ID).String(); covers(before, run) {
				past.Changed = setupChanges(before, run)
			}
		}
		h.Runs = append(h.Runs, past)
	}
	h.addTrends()
	h.chooseRunsToCompare()
	h.Before, h.After = cmp.Or(at.query.Get("before"), h.Before), cmp.Or(at.query.Get("after"), h.After)
	for _, id := range slices.Compact([]string{h.After, h.Before}) {
		run, err := s.Store.Run(ctx, id)
		if err != nil || slices.ContainsFunc(h.Runs, func(listed historyRun) bool { return listed.ID == id }) {
			continue
		}
		chosen, err := s.newHistoryRun(ctx, run, reports[id], h.Metrics)
		if h.Chosen = append(h.Chosen, chosen); err != nil {
			return err
		}
	}
	return nil
}

func (s *site) newHistoryRun(
	ctx context.Context, run *eval.Run, listed store.Document, metrics []eval.Definition,
) (p historyRun, err error) {
	p = historyRun{Run: run, Baseline: run.Best != nil, Errored: erroredSamples(run)}
	for _, d := range metrics {
		p.Estimates = append(p.Estimates, summaryEstimate(run.Summary, d.Name))
	}
	if p.Verdict, err = s.loadVerdict(ctx, run, listed); err == nil {
		p.State, err = s.stateOf(ctx, run)
	}
	return p, err
}

// Rows returns the runs to list: those selected on other pages, and then the page's own.
func (h *historyPage) Rows() []historyRun { return slices.Concat(h.Chosen, h.Runs) }

// chooseRunsToCompare preselects the newest complete run, and the newest baseline or else the newest full run before it.
func (h *historyPage) chooseRunsToCompare() {
	runs := slices.DeleteFunc(slices.Clone(h.Runs), func(p historyRun) bool { return !isComplete(p.Run) })
	if len(runs) < 2 {
		runs = h.Runs
	}
	h.After = runs[0].ID
	for _, fits := range []func(historyRun) bool{
		func(p historyRun) bool { return p.Baseline },
		func(p historyRun) bool { return !p.Setup.Partial() },
		func(historyRun) bool { return true },
	} {
		if i := slices.IndexFunc(runs[1:], fits); i >= 0 {
			h.Before = runs[1+i].ID
			return
		}
	}
}

// sameSelection reports whether two runs chose their cases alike. Two uses of --failed or --sample may choose different ones.
func sameSelection(a, b *eval.Run) bool {
	return a.Setup.Selection() == b.Setup.Selection() && (a.Setup.Pick.IsZero() || a.Setup.DatasetHash == b.Setup.DatasetHash)
}

func sameVariant(a, b *eval.Run) bool {
	return a.Variant == b.Variant && a.Setup.Model == b.Setup.Model
}

func isComplete(run *eval.Run) bool { return run.Status == eval.Complete }

// setupChanges names the parts of the setup that differ. Charts mark each by its first letter, so those must be distinct.
func setupChanges(before, after *eval.Run) (names []string) {
	a, b := before.Setup, after.Setup
	redefined := slices.ContainsFunc(after.Definitions, func(d eval.Definition) bool {
		old, had := before.Definition(d.Name)
		return had && old.Fingerprint != d.Fingerprint
	})
	paramsChanged := len(a.Params)+len(b.Params) > 0 && eval.Text(a.Params) != eval.Text(b.Params)
	parts := []string{"model", "prompt", "dataset", "scoring"}
	if b.Kind == eval.AppTarget {
		parts[0] = "model or application"
	}
	for i, changed := range []bool{
		before.Model != after.Model || a.Fingerprint != b.Fingerprint || paramsChanged,
		a.SystemPrompt != b.SystemPrompt || a.Prompt != b.Prompt,
		a.DatasetHash != b.DatasetHash && sameSelection(before, after),
		redefined,
	} {
		if changed {
			names = append(names, parts[i])
		}
	}
	return names
}
