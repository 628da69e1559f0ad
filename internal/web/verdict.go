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
	indexVersion = 1
	// maxBrokenShown is how many broken cases a page shows in full, above its list.
	maxBrokenShown = 3
)

// verdict is a gate report without its long lists. Indexes store it as JSON.
type verdict struct {
	gate.Report
	// BrokenCases counts all broken cases. Report.Broken keeps only the first few.
	BrokenCases int
}

func newVerdict(r *gate.Report) *verdict {
	if r == nil {
		return nil
	}
	v := &verdict{Report: *r, BrokenCases: len(r.Broken)}
	v.Summary, v.Fixed, v.Flaky, v.Improvements, v.Dataset = "", nil, nil, nil, gate.Overlap{Shared: r.Dataset.Shared}
	v.Broken = r.Broken[:min(len(r.Broken), maxBrokenShown)]
	for _, outcomes := range []*[]gate.Outcome{&v.Rules, &v.Regressions} {
		*outcomes = slices.Clone(*outcomes)
		for i := range *outcomes {
			(*outcomes)[i].Cases = nil
		}
	}
	return v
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
func (s *site) loadVerdict(ctx context.Context, listed store.Document) (*verdict, error) {
	if listed.ID == "" {
		return nil, nil
	}
	key, version := store.IndexKey{Owner: listed.ID, Name: "verdict"}, eval.Fingerprint(indexVersion, listed.CreatedAt)
	_, v, err := index.Open(ctx, s.indexes, key, version, func(ctx context.Context, _ *index.Builder) (*verdict, error) {
		full, err := readDocument[gate.Report](ctx, s.Store, listed)
		return newVerdict(full), err
	})
	return v, err
}

// Badge gives the verdict in a word.
func (v *verdict) Badge() badge {
	tone, line := report.Headline(&v.Report)
	word, _, _ := strings.Cut(line, ":")
	return badge{strings.ToLower(word), toneOf(tone)}
}

// Headline gives the verdict's main cause.
func (v *verdict) Headline() string {
	tone, line := report.Headline(&v.Report)
	if tone == report.Good {
		return v.Suite + " passed its gate"
	}
	_, cause, _ := strings.Cut(line, ": ")
	return cause
}

// SinceBaseline says what may have caused a drop.
func (v *verdict) SinceBaseline() []string { return report.SinceBaseline(&v.Report) }

// changeRow is a row in a table of how metrics changed.
type changeRow struct {
	gate.Outcome
	Badge badge
	Range *chart.Range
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
		rows = append(rows, changeRow{o, badge{string(o.Verdict), tones[o.Verdict]}, change})
	}
	return rows
}

// brokenCase is a case that broke, with a diff of its two outputs.
type brokenCase struct {
	gate.CaseChange
	Href string
	Diff *wordDiff
}

// brokenSection is the first few of the cases that broke.
type brokenSection struct {
	Cases []brokenCase
	Total int
	Href  string
}

func (v *verdict) brokenSection(l *listing) *brokenSection {
	if v == nil || len(v.Broken) == 0 {
		return nil
	}
	b := &brokenSection{Total: v.BrokenCases, Href: l.href("q", "", "tag", "", "show", stateBroken)}
	for _, c := range v.Broken {
		b.Cases = append(b.Cases, brokenCase{c, l.itemHref(c.CaseID, -1), diffWords("", c.OldOutput, c.NewOutput).abridged()})
	}
	return b
}
