package web

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"

	"github.com/assay/assay/internal/eval"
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
	Charted      string
	Uncharted    int
	Metrics      []eval.Definition
	Runs         []historyRun // newest first
	Newer, Older string
	// Before and After are the runs that the form compares unless others are chosen.
	Before, After string
}

type historyRun struct {
	*eval.Run
	Verdict  *verdict
	Baseline bool
	Killed   bool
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
		h.Newer = at.with("older", fmt.Sprint(at.intParam("older")-1)).String()
	}
	if runs = runs[min(skip, len(runs)):]; len(runs) > runsPerPage {
		h.Older = at.with("older", fmt.Sprint(at.intParam("older")+1)).String()
	}
	if len(runs) > 0 {
		err = s.fillHistory(ctx, h, runs)
	}
	return &page{template: "history", data: h, Title: cmp.Or(h.Suite, "History"), Section: "history"}, err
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
func (s *site) fillHistory(ctx context.Context, h *historyPage, runs []*eval.Run) error {
	reports, err := s.listReports(ctx, h.Suite)
	if err != nil {
		return err
	}
	h.Metrics = mainMetrics(runs[0].Definitions, maxTableMetrics)
	usedAsBaseline := map[string]bool{}
	for i, run := range runs[:min(len(runs), runsPerPage)] {
		past := historyRun{Run: run, Baseline: run.Best != nil || usedAsBaseline[run.ID]}
		if past.Verdict, err = s.loadVerdict(ctx, run, reports[run.ID]); err != nil {
			return err
		}
		if past.Killed, err = s.wasKilled(ctx, run); err != nil {
			return err
		}
		if past.Verdict != nil && past.Verdict.Baseline != nil {
			usedAsBaseline[past.Verdict.Baseline.RunID] = true
		}
		fits := func(other *eval.Run) bool {
			return isComplete(other) && (!other.Setup.Partial() || sameSelection(other, run))
		}
		if earlier := slices.IndexFunc(runs[i+1:], fits); earlier >= 0 {
			past.Changed = setupChanges(runs[i+1+earlier], run)
		}
		for _, d := range h.Metrics {
			past.Estimates = append(past.Estimates, summaryEstimate(run.Summary, d.Name))
		}
		h.Runs = append(h.Runs, past)
	}
	h.chooseRunsToCompare()
	h.addTrends()
	return nil
}

// chooseRunsToCompare preselects the newest run, and the newest baseline or else the newest full run before it.
func (h *historyPage) chooseRunsToCompare() {
	h.After = h.Runs[0].ID
	for _, fits := range []func(historyRun) bool{
		func(p historyRun) bool { return p.Baseline },
		func(p historyRun) bool { return !p.Setup.Partial() },
		func(historyRun) bool { return true },
	} {
		if i := slices.IndexFunc(h.Runs[1:], fits); i >= 0 {
			h.Before = h.Runs[1+i].ID
			return
		}
	}
}

// sameSelection reports whether two runs chose their cases alike. Two uses of --failed or --sample may choose different ones.
func sameSelection(a, b *eval.Run) bool {
	return a.Setup.Selection() == b.Setup.Selection() && (a.Setup.Pick.IsZero() || a.Setup.DatasetHash == b.Setup.DatasetHash)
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
	for i, changed := range []bool{
		before.Model != after.Model || a.Fingerprint != b.Fingerprint || paramsChanged,
		a.SystemPrompt != b.SystemPrompt || a.Prompt != b.Prompt,
		a.DatasetHash != b.DatasetHash && sameSelection(before, after),
		redefined,
	} {
		if changed {
			names = append(names, []string{"model", "prompt", "dataset", "scoring"}[i])
		}
	}
	return names
}
