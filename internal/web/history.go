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

// historyRuns is how many runs one page of history holds.
const historyRuns = 60

// historyPage is the data of a suite's history.
type historyPage struct {
	Suite  string
	Suites []link
	// Trends are of the main values, latency and cost, and Lesser of the other values.
	Trends, Lesser []trend
	Values         []eval.Definition
	Runs           []pastRun // newest first
	Newer, Older   string
	// Before and After are the runs that the form compares unless others are chosen.
	Before, After string
}

type pastRun struct {
	*eval.Run
	Verdict  *verdict
	Baseline bool
	Killed   bool
	// Changed names what differs from the run before.
	Changed []string
	Figures []figure
}

func (s *site) history(r *http.Request) (*page, error) {
	ctx, at := r.Context(), placeOf(r)
	suites, err := s.Store.Suites(ctx)
	if err != nil {
		return nil, err
	}
	h := &historyPage{Suite: s.chooseSuite(at, suites)}
	h.Suites = choices(place{path: "/"}, "suite", h.Suite, suites)
	skip := historyRuns * at.number("older")
	runs, err := s.Store.Runs(ctx, store.RunFilter{Suite: h.Suite, Limit: min(skip+historyRuns+1, 1<<30)})
	if err != nil {
		return nil, err
	}
	if skip > 0 {
		h.Newer = at.with("older", fmt.Sprint(at.number("older")-1)).String()
	}
	if runs = runs[min(skip, len(runs)):]; len(runs) > historyRuns {
		h.Older = at.with("older", fmt.Sprint(at.number("older")+1)).String()
	}
	if len(runs) > 0 {
		err = s.fillHistory(ctx, h, runs)
	}
	return &page{template: "history", data: h, Title: cmp.Or(h.Suite, "History"), Section: "history"}, err
}

// chooseSuite returns the suite that the address names, or else the server's own or the first, if it is among names.
func (s *site) chooseSuite(at place, names []string) string {
	switch named := at.query.Get("suite"); {
	case named != "" || len(names) == 0:
		return named
	case s.Suite != nil && slices.Contains(names, s.Suite.Name):
		return s.Suite.Name
	}
	return names[0]
}

// fillHistory is given one run more than a page holds, if there is one, to tell what changed in the oldest.
func (s *site) fillHistory(ctx context.Context, h *historyPage, runs []*eval.Run) error {
	reports, err := s.reports(ctx, h.Suite)
	if err != nil {
		return err
	}
	h.Values = mainValues(runs[0].Definitions, breakdownValues)
	gatedAgainst := map[string]bool{}
	for i, run := range runs[:min(len(runs), historyRuns)] {
		past := pastRun{Run: run, Baseline: run.Best != nil || gatedAgainst[run.ID]}
		if past.Verdict, err = s.verdictIn(ctx, reports[run.ID]); err != nil {
			return err
		}
		if past.Killed, err = s.killed(ctx, run); err != nil {
			return err
		}
		if past.Verdict != nil && past.Verdict.Baseline != nil {
			gatedAgainst[past.Verdict.Baseline.RunID] = true
		}
		if earlier := slices.IndexFunc(runs[i+1:], complete); earlier >= 0 {
			past.Changed = changes(runs[i+1+earlier], run)
		}
		for _, d := range h.Values {
			past.Figures = append(past.Figures, figureOf(run.Summary, d.Name))
		}
		if i == 1 || i > 1 && past.Baseline && !slices.ContainsFunc(h.Runs[1:], func(p pastRun) bool { return p.Baseline }) {
			h.Before = run.ID
		}
		h.Runs = append(h.Runs, past)
	}
	h.After = runs[0].ID
	h.plot()
	return nil
}

func complete(run *eval.Run) bool { return run.Status == eval.Complete }

// changes names what was set up differently. Each name has its own first letter, which marks it in a chart.
func changes(before, after *eval.Run) (names []string) {
	a, b := before.Setup, after.Setup
	redefined := slices.ContainsFunc(after.Definitions, func(d eval.Definition) bool {
		old, had := before.Definition(d.Name)
		return had && old.Fingerprint != d.Fingerprint
	})
	for i, changed := range []bool{
		before.Model != after.Model || a.Fingerprint != b.Fingerprint || (len(a.Params)+len(b.Params) > 0 && eval.Text(a.Params) != eval.Text(b.Params)),
		a.SystemPrompt != b.SystemPrompt || a.Prompt != b.Prompt,
		a.DatasetHash != b.DatasetHash,
		redefined,
	} {
		if changed {
			names = append(names, []string{"model", "prompt", "dataset", "scoring"}[i])
		}
	}
	return names
}
