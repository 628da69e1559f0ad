package web

import (
	"context"
	"errors"
	"net/http"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/gate"
	"github.com/assay/assay/internal/runfile"
	"github.com/assay/assay/internal/web/index"
)

// foundCase is a case with its states, and its place in the list that the reader came from.
type foundCase struct {
	caseData
	states []string
	around neighbours
}

func (c foundCase) page(before, run *eval.Run, v *verdict, back string) *page {
	p := c.newPage(before, run, v.recordings(), c.states)
	p.BackText, p.Neighbours = back, c.around
	return &page{template: "case", data: p, Title: p.ID + " · " + run.Suite, Section: "history"}
}

func (s *site) handleRunCase(r *http.Request) (*page, error) {
	ctx := r.Context()
	run, err := s.openRun(r)
	if err != nil && !errors.Is(err, errNotIndexed) {
		return nil, err
	}
	var c foundCase
	list, indexed := caseListing(pageURL{runURL(run.ID).path, r.URL.Query()}, run.Run), err == nil
	if indexed {
		c, err = s.findCase(ctx, list, run.cases, nil, run.Run)
	} else {
		c, err = s.findCaseWithNoIndex(ctx, list, &run)
	}
	if err != nil {
		return nil, err
	}
	baseline := s.storedBaseline(ctx, run.meta.Verdict)
	if baseline != nil {
		c.before = s.baselineSamples(ctx, baseline, c.now)
	}
	response := c.page(baseline, run.Run, run.meta.Verdict, "Run "+run.ID)
	if !indexed && run.Status == eval.Complete {
		response.Update = waitingURL(r)
	}
	return response, nil
}

// storedBaseline returns the run that a verdict was reached against, or nil. A baseline often comes from a file that was recorded on
// another machine, so its run may not be in the store. v may be nil.
func (s *site) storedBaseline(ctx context.Context, v *verdict) *eval.Run {
	if v == nil || v.Baseline == nil {
		return nil
	}
	run, err := s.Store.Run(ctx, v.Baseline.RunID)
	if err != nil || run.Setup.Resumed != v.Baseline.Resumed {
		return nil
	}
	return run
}

// baselineSamples returns a case's samples in the baseline, or none. The case is most likely in the same place there.
func (s *site) baselineSamples(ctx context.Context, baseline *eval.Run, now caseSamples) caseSamples {
	id, repeats := now.results[0].CaseID, max(1, baseline.Setup.Repeats)
	d, err := s.readSamples(ctx, baseline, resultRange{now.first / len(now.results) * repeats, repeats})
	if err != nil || d.results[0].CaseID != id || d.results[repeats-1].CaseID != id {
		d, _ = s.scanForCase(ctx, baseline.ID, id) // The page does without.
	}
	return d
}

func (s *site) handleDiffCase(r *http.Request) (*page, error) {
	diff, err := s.openDiff(r)
	if err != nil {
		return nil, err
	}
	list := caseListing(pageURL{diffURL("", "").path, r.URL.Query()}, diff.After)
	c, err := s.findCase(r.Context(), list, diff.cases, diff.Before, diff.After)
	if err != nil {
		return nil, err
	}
	return c.page(diff.Before, diff.After, diff.Verdict, "Two runs"), nil
}

// findCase returns the case that the list's URL names. before may be nil.
func (s *site) findCase(ctx context.Context, list *listing, cases *index.Index, before, run *eval.Run) (c foundCase, _ error) {
	position, err := cases.Position(ctx, list.url.query.Get("id"))
	if err != nil {
		return c, err
	}
	rows, err := index.Rows[listRow](ctx, cases, position)
	if err != nil {
		return c, err
	}
	if c.caseData, err = s.readCase(ctx, cases, position, before, run); err == nil {
		c.around, err = list.neighbours(ctx, cases, position)
	}
	c.states = rows[0].States
	return c, err
}

// findCaseWithNoIndex is findCase for a run that is not indexed yet. It also gives the run its verdict.
func (s *site) findCaseWithNoIndex(ctx context.Context, list *listing, run *storedRun) (c foundCase, _ error) {
	full, err := readDocument[gate.Report](ctx, s.Store, run.report)
	if err != nil {
		return c, err
	}
	id := list.url.query.Get("id")
	c.caseData, c.around.List, run.meta.Verdict = changesByCase(full)(id), list.href(), newVerdict(full, run.Run)
	if c.now, err = s.scanForCase(ctx, run.ID, id); err == nil {
		c.states = c.caseData.states(run.Run)
	}
	return c, err
}

func (s *site) readCase(ctx context.Context, cases *index.Index, position int, before, run *eval.Run) (c caseData, _ error) {
	detail, err := index.Detail[caseDetail](ctx, cases, position)
	if err != nil {
		return c, err
	}
	c.state, c.change, c.history = detail.State, detail.Change, detail.History
	if c.now, err = s.readSamples(ctx, run, detail.Now); err == nil {
		c.before, err = s.readSamples(ctx, before, detail.Before)
	}
	return c, err
}

func (s *site) readSamples(ctx context.Context, run *eval.Run, at resultRange) (d caseSamples, _ error) {
	d.first = at.First
	for i := range at.Count {
		line, err := s.Store.ResultLine(ctx, run.ID, at.First+i)
		if err != nil {
			return d, err
		}
		r, err := runfile.Decode(line)
		if err != nil {
			return d, err
		}
		d.results = append(d.results, r)
	}
	return d, nil
}
