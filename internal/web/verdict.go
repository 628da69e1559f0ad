package web

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/gate"
	"github.com/assay/assay/internal/report"
	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/internal/web/chart"
	"github.com/assay/assay/internal/web/index"
)

const (
	// indexVersion is part of every index's version. Raise it when the content or the JSON of an index changes.
	indexVersion = 4
	// maxBrokenShown is how many broken cases a page shows in full, above its list.
	maxBrokenShown = 3
)

// verdict is a gate report without its long lists. Indexes store it as JSON.
type verdict struct {
	gate.Report
	// These count the cases of the report's lists, which keep only their first few. OutOfBounds leaves out the broken ones.
	BrokenCases, FlakyCases, OutOfBoundsCases int
	// RuleCases counts the CasesOutOfBounds of each rule.
	RuleCases []int
	// MayBeChance is set if none of the broken cases is known to be more than an unlucky sample.
	MayBeChance bool
	// BrokenBlame and OutOfBoundsBlame say which half of a RAG application is to blame.
	BrokenBlame, OutOfBoundsBlame string
}

func newVerdict(r *gate.Report, run *eval.Run) *verdict {
	if r == nil {
		return nil
	}
	outOfBounds := report.OnlyOutOfBounds(r)
	v := &verdict{Report: *r, BrokenCases: len(r.Broken), FlakyCases: len(r.Flaky), OutOfBoundsCases: len(outOfBounds)}
	v.MayBeChance = r.BrokenUnconfirmed()
	v.BrokenBlame, v.OutOfBoundsBlame = report.BlameSentence(run, r.Broken), report.BlameSentence(run, outOfBounds)
	v.Summary, v.Fixed, v.Improvements, v.Dataset = "", nil, nil, gate.Overlap{Shared: r.Dataset.Shared, NotRun: r.Dataset.NotRun}
	v.Broken, v.OutOfBounds, v.Flaky = head(r.Broken, maxBrokenShown), head(outOfBounds, maxBrokenShown), head(r.Flaky, maxNamed)
	for i := range v.Flaky {
		v.Flaky[i].Old, v.Flaky[i].New, v.Flaky[i].OldOutput, v.Flaky[i].NewOutput = nil, nil, "", ""
	}
	if r.Histories != nil {
		v.Histories = &gate.Histories{Recordings: r.Histories.Recordings}
	}
	for _, o := range r.Rules {
		v.RuleCases = append(v.RuleCases, len(o.CasesOutOfBounds))
	}
	for _, outcomes := range []*[]gate.Outcome{&v.Rules, &v.Regressions} {
		*outcomes = slices.Clone(*outcomes)
		for i, o := range *outcomes {
			(*outcomes)[i].Cases, (*outcomes)[i].CasesOutOfBounds = nil, head(o.CasesOutOfBounds, maxNamed)
		}
	}
	return v
}

// head returns a copy of the first n items.
func head[T any](items []T, n int) []T { return slices.Clone(items[:min(len(items), n)]) }

// recordings returns those of the baseline, or nil if they are not known. v may be nil.
func (v *verdict) recordings() []eval.Recording {
	if v == nil || v.Histories == nil {
		return nil
	}
	return v.Histories.Recordings
}

// listReports lists a suite's gate reports by run id, without their bodies.
func (s *site) listReports(ctx context.Context, suite string) (map[string]store.Document, error) {
	listed, err := s.Store.Documents(ctx, gate.DocumentKind, suite)
	byRun := make(map[string]store.Document, len(listed))
	for _, d := range listed {
		byRun[d.ID] = d
	}
	return byRun, err
}

// readDocument reads a listed document in full. It returns nil for the zero Document.
func readDocument[T any](ctx context.Context, st *store.Store, listed store.Document) (*T, error) {
	if listed.ID == "" {
		return nil, nil
	}
	d, err := st.Document(ctx, listed.Kind, listed.ID)
	if err != nil {
		return nil, err
	}
	body := new(T)
	if err := json.Unmarshal(d.Body, body); err != nil {
		return nil, fmt.Errorf("the stored %s %s: %w", d.Kind, d.ID, err)
	}
	return body, nil
}

// loadVerdict returns the short form of a listed report, or nil for the zero Document.
func (s *site) loadVerdict(ctx context.Context, run *eval.Run, listed store.Document) (*verdict, error) {
	if listed.ID == "" {
		return nil, nil
	}
	key, version := store.IndexKey{Owner: listed.ID, Name: "verdict"}, eval.Fingerprint(indexVersion, listed.CreatedAt)
	_, v, err := index.Open(ctx, s.indexes, key, version, func(ctx context.Context, _ *index.Builder) (*verdict, error) {
		full, err := readDocument[gate.Report](ctx, s.Store, listed)
		return newVerdict(full, run), err
	})
	return v, err
}

// OnlyRecorded reports whether the run is a first baseline that no rule could be checked on, and so neither passed nor failed.
func (v *verdict) OnlyRecorded(run *eval.Run) bool {
	checked := func(o gate.Outcome) bool { return o.Verdict != gate.Skipped }
	return run.Best != nil && v.Baseline == nil && !slices.ContainsFunc(v.Rules, checked)
}

// Badge gives the verdict in a word.
func (v *verdict) Badge() badge {
	tone, line := report.Headline(&v.Report)
	word, _, _ := strings.Cut(line, ":")
	return badge{strings.ToLower(word), toneOf(tone)}
}

// Headline gives the verdict's main cause.
func (v *verdict) Headline(run *eval.Run) string {
	tone, line := report.Headline(&v.Report)
	if tone == report.Good && run.Setup.Partial() {
		return v.Suite + " passed on the " + eval.Count(run.Cases, "case") + " of this partial run"
	} else if tone == report.Good {
		return v.Suite + " passed its gate"
	}
	_, cause, _ := strings.Cut(line, ": ")
	return cause
}

// SinceBaseline says what may have caused a drop.
func (v *verdict) SinceBaseline() []string { return report.SinceBaseline(&v.Report) }

// Footnotes give the smallest drop that can be detected, and the changes of cost and speed.
func (v *verdict) Footnotes() []string { return report.Footnotes(&v.Report) }

// namedCases returns the ids of the cases that the verdict links to. v may be nil.
func (v *verdict) namedCases() (ids []string) {
	if v == nil {
		return nil
	}
	for _, c := range slices.Concat(v.Broken, v.OutOfBounds, v.Flaky) {
		ids = append(ids, c.CaseID)
	}
	for _, o := range v.Rules {
		ids = append(ids, o.CasesOutOfBounds...)
	}
	return ids
}

// Prompts returns the prompts that differ from the baseline's.
func (v *verdict) Prompts() []*wordDiff {
	diffs := changedTexts(report.ChangedPrompts(&v.Report))
	for _, d := range diffs {
		d.Name = strings.ToUpper(d.Name[:1]) + d.Name[1:]
	}
	return diffs
}

// ruleReason says why a rule did not pass, and links to the cases behind a failed min or max.
type ruleReason struct {
	gate.Outcome
	Links []link
	// More counts the cases that Links leave out, and Href lists them all.
	More int
	Href string
}

// Reasons explains each rule that did not pass, or passed although beyond its limit.
func (v *verdict) Reasons(l *listing) (all []ruleReason) {
	said := map[string]bool{}
	for i, o := range v.Rules {
		if !report.NeedsReason(&v.Report, o) {
			continue
		}
		r := ruleReason{Outcome: o, More: v.RuleCases[i] - len(o.CasesOutOfBounds), Href: l.showHref(stateOutOfBounds)}
		for _, id := range o.CasesOutOfBounds {
			r.Links = append(r.Links, link{Text: id, Href: l.itemHref(id, -1)})
		}
		if said[o.WhyIntervalSpansZero] {
			r.WhyIntervalSpansZero = ""
		}
		all, said[o.WhyIntervalSpansZero] = append(all, r), true
	}
	return all
}

// changeRow is a row in a table of how metrics changed.
type changeRow struct {
	gate.Outcome
	Badge badge
	Range *chart.Range
	// Fewer is set if the metric was compared on fewer cases than the runs share.
	Fewer bool
}

// Interval formats the interval of one of the row's values, or returns "" if it has none.
func (r changeRow) Interval(ends *[2]float64) string {
	if ends == nil {
		return ""
	}
	return report.Interval(r.Metric, &ends[0], &ends[1])
}

// Outcomes returns a row for each rule, with a chart of the change and its limit.
func (v *verdict) Outcomes() (rows []changeRow) {
	tones := map[gate.Verdict]string{gate.Pass: toneGood, gate.Fail: toneBad, gate.Inconclusive: toneUnsure, gate.Skipped: tonePlain}
	for _, o := range v.Rules {
		limit := o.Rule.MaxRise
		if o.Rule.MaxDrop != nil {
			limit = new(-*o.Rule.MaxDrop)
		}
		change := chart.Change(chart.Estimate{Value: o.Delta, Low: o.Low, High: o.High}, limit)
		rows = append(rows, changeRow{Outcome: o, Badge: badge{string(o.Verdict), tones[o.Verdict]}, Range: change})
	}
	return rows
}
