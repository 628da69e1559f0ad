package web

import (
	"context"
	"fmt"
	"net/http"
	"slices"

	"github.com/assay/assay/internal/app"
	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/gate"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/report"
	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/internal/web/chart"
	"github.com/assay/assay/internal/web/index"
)

// difference is how every metric changed between two runs, whether or not a gate rule covers it. Indexes store it as JSON.
type difference struct {
	Before, After *eval.Run `json:"-"`
	// Verdict has the changes of setup and the cases that broke. It is nil if the runs cannot be compared.
	Verdict *verdict    `json:"Found"`
	Changes []changeRow `json:"Moves"`
	// Notes say what was not compared, and why.
	Notes []string
}

// diffRuns compares two runs as the gate would without retries. It also returns a report of the cases that changed.
// If gateReport is about the same two runs, its cases are used instead, because the gate could confirm them with retries.
func diffRuns(ctx context.Context, before, after *eval.Run, gateReport *gate.Report) (*difference, *gate.Report, error) {
	d := &difference{Before: before, After: after}
	main, others := d.comparableMetrics()
	gated := gateReport != nil && gateReport.Baseline != nil && gateReport.Baseline.RunID == before.ID
	compare := gate.Compare
	if gated && comparesCases(gateReport) {
		compare = gate.CompareValues
	}
	found, err := compare(ctx, before, after, main)
	if problems, ok := problem.As(err); ok {
		d.Notes = append(d.Notes, "No metric can be compared: "+problems[0].Cause)
		return d, nil, nil
	}
	if err != nil {
		return nil, nil, err
	}
	if d.addChanges(found); len(others) > 0 {
		rest, err := gate.CompareValues(ctx, before, after, others)
		if err != nil {
			return nil, nil, err
		}
		d.addChanges(rest)
	}
	order := report.ValueNames(after)
	slices.SortStableFunc(d.Changes, func(a, b changeRow) int { return slices.Index(order, a.Metric) - slices.Index(order, b.Metric) })
	worse := slices.ContainsFunc(d.Changes, func(c changeRow) bool { return c.Badge.Tone == toneBad })
	if gated {
		if worse = worse || gateReport.Verdict != gate.Pass; gateReport.Verdict == gate.Fail {
			d.Notes = append(d.Notes, "This table asks how other cases like these would fare. "+
				"The gate asks about these very cases, and uses their repeats, retries and history, "+
				"so it can be sure where this table is not")
		}
		found.OutOfBounds, found.Histories = gateReport.OutOfBounds, gateReport.Histories
		if comparesCases(gateReport) {
			found.Broken, found.Fixed, found.Flaky = gateReport.Broken, gateReport.Fixed, gateReport.Flaky
		}
	}
	d.Verdict = newVerdict(found, after)
	d.Verdict.MayBeChance = !worse && !slices.ContainsFunc(found.Broken, func(c gate.CaseChange) bool { return c.Confirmed })
	return d, found, nil
}

// comparesCases reports whether a gate looked for broken cases. One with only min and max rules may not have.
func comparesCases(r *gate.Report) bool {
	return len(r.Broken)+len(r.Fixed)+len(r.Flaky) > 0 || slices.ContainsFunc(r.Rules, func(o gate.Outcome) bool {
		return (o.Rule.MaxDrop != nil || o.Rule.MaxRise != nil) && !eval.IsPercentile(o.Metric)
	})
}

// comparableMetrics returns the metrics that are defined alike and have scores in both runs, split into the main
// ones (with latency) and the others. It adds a note for each metric that it leaves out.
func (d *difference) comparableMetrics() (main, others []eval.Definition) {
	for _, now := range d.After.Definitions {
		old, had := d.Before.Definition(now.Name)
		switch {
		case !had || !hasScores(d.Before, now.Name) || !hasScores(d.After, now.Name):
			d.Notes = append(d.Notes, now.Name+" is not compared: one of the runs has no score for it")
		case old.Fingerprint != now.Fingerprint:
			d.Notes = append(d.Notes, now.Name+" is not compared: its judge, rubric or options differ between the runs")
		case now.Main:
			main = append(main, now)
		default:
			others = append(others, now)
		}
	}
	for _, run := range []*eval.Run{d.Before, d.After} {
		if run.Status != eval.Complete {
			d.Notes = append(d.Notes, fmt.Sprintf("Run %s is unfinished, so only the cases that it reached are compared", run.ID))
		} else if run.Setup.Partial() {
			d.Notes = append(d.Notes, fmt.Sprintf("Run %s is partial (%s), so only its cases are compared", run.ID, run.Setup.Selection()))
		}
		if n := erroredSamples(run); n > 0 {
			d.Notes = append(d.Notes, fmt.Sprintf("In run %s, %s errored. A case with no score is left out", run.ID,
				eval.Count(n, "sample")))
		}
	}
	return main, others
}

// hasScores reports whether any sample has a value. A run with no summary is asked its results.
func hasScores(run *eval.Run, name string) bool {
	return valueOrNil(run.Metrics, name) != nil || slices.ContainsFunc(run.Results, func(r eval.Result) bool {
		return r.Score(name).Status.HasValue()
	})
}

// erroredSamples counts the samples that lack a score, for the value that lacks most.
func erroredSamples(run *eval.Run) int {
	n := run.Errors
	for _, s := range run.Statistics {
		n = max(n, s.Errored)
	}
	return n
}

// addChanges notes how each value of a comparison moved.
func (d *difference) addChanges(found *gate.Report) {
	for _, o := range found.Rules {
		if o.Delta != nil && !slices.ContainsFunc(d.Changes, func(known changeRow) bool { return known.Metric == o.Metric }) {
			o.Cases, o.Rule = nil, eval.Rule{} // The default rule is nobody's limit here.
			def, _ := d.After.Definition(o.Metric)
			change := chart.Estimate{Value: o.Delta, Low: o.Low, High: o.High}
			fewer := o.Compared > 0 && o.Compared < found.Dataset.Shared
			d.Changes = append(d.Changes, changeRow{o, changeBadge(change, def.LowerIsBetter), chart.Change(change, nil), fewer})
		}
	}
}

// changeBadge labels a change. It says better or worse only if the interval excludes zero.
func changeBadge(change chart.Estimate, lowerIsBetter bool) badge {
	switch {
	case *change.Value == 0:
		return badge{"same", tonePlain}
	case change.Low == nil || change.High == nil:
		return badge{"not tested", tonePlain}
	case *change.Low <= 0 && *change.High >= 0:
		return badge{"could be chance", tonePlain}
	case *change.Value < 0 == lowerIsBetter:
		return badge{"better", toneGood}
	}
	return badge{"worse", toneBad}
}

// Prompts returns the parts of the setup whose text changed.
func (d *difference) Prompts() []*wordDiff {
	before, after := d.Before.Setup, d.After.Setup
	return changedTexts([][3]string{
		{"System prompt", before.SystemPrompt, after.SystemPrompt},
		{"Prompt template", before.Prompt, after.Prompt},
	})
}

// diffPage is the data of the page that compares two runs.
type diffPage struct {
	*difference
	cases  *index.Index
	Swap   string
	Listed caseSections
	List   *listing
}

func (s *site) openDiff(r *http.Request) (*diffPage, error) {
	ctx, query := r.Context(), r.URL.Query()
	if query.Get("before") == "" || query.Get("after") == "" {
		return nil, httpError{http.StatusBadRequest, "Choose two runs in the history: one as before, and one as after."}
	}
	before, err := s.readRunHeader(ctx, query.Get("before"))
	if err != nil {
		return nil, err
	}
	after, err := s.readRunHeader(ctx, query.Get("after"))
	if err != nil {
		return nil, err
	}
	key, version := store.IndexKey{Owner: after.ID, Name: "against " + before.ID}, before.version+after.version
	if err := s.checkIndexed(r, key, version, before.Run, after.Run); err != nil {
		return nil, err
	}
	cases, d, err := index.Open(ctx, s.indexes, key, version, func(ctx context.Context, b *index.Builder) (*difference, error) {
		return s.indexDiff(ctx, *before.Run, *after.Run, after.report, b)
	})
	if err != nil {
		return nil, err
	}
	d.Before, d.After = before.Run, after.Run
	return &diffPage{difference: d, cases: cases, Swap: diffURL(after.ID, before.ID).String()}, nil
}

func (s *site) indexDiff(ctx context.Context, before, after eval.Run, listed store.Document, b *index.Builder) (*difference, error) {
	gateReport, err := readDocument[gate.Report](ctx, s.Store, listed)
	for _, run := range []*eval.Run{&before, &after} {
		if err == nil {
			err = app.AttachResults(ctx, s.Store, run)
		}
	}
	if err != nil {
		return nil, err
	}
	d, found, err := diffRuns(ctx, &before, &after, gateReport)
	if err != nil {
		return nil, err
	}
	return d, pairCases(&before, &after, found, nil, func(c caseData) error { return b.Add(c.indexItem(&after, true)) })
}

func (s *site) handleDiff(r *http.Request) (*page, error) {
	p, err := s.openDiff(r)
	if err != nil {
		return nil, err
	}
	p.List = caseListing(requestURL(r), p.After)
	p.Listed = p.Verdict.caseSections(p.After, p.List)
	return &page{template: "diff", data: p, Title: p.After.Suite + " · two runs", Section: "history"}, p.List.load(r.Context(), p.cases)
}
