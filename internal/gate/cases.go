package gate

import (
	"cmp"
	"math"
	"slices"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/stats"
)

// changeKind says how a case changed, the most serious kind first.
type changeKind int

const (
	broken changeKind = iota
	fixed
	flaky
	unchanged
)

// classifiedCase is how a case changed under one rule. size is the change as a share of the scale.
type classifiedCase struct {
	kind  changeKind
	size  float64
	check *check
	row   *row
}

// classify uses all of a case's samples, including the retries that only suspects get.
func (d *decision) classify(c *check, r *row) classifiedCase {
	after := d.scores(slices.Clip(r.after[:r.ownSamples]), r.retries, c.Metric, c.sign)
	drop := stats.Average(r.before) - stats.Average(after)
	f := classifiedCase{kind: unchanged, size: math.Abs(drop) / c.span(), check: c, row: r}
	// A noisy score must move by half the scale to count, unless the rule's mean moved the same way.
	half := c.span()/2 - tolerance
	threshold := half
	if d.deterministic(c.def) || c.steady() || drop > 0 && c.Verdict != Pass || drop < 0 && c.improved {
		threshold = min(half, c.limit+tolerance)
	}
	switch noise := max(spread(r.before), spread(after)); {
	case drop > threshold && slices.Max(after) < slices.Min(r.before)-tolerance:
		f.kind = broken
	case -drop > threshold && slices.Min(after) > slices.Max(r.before)+tolerance:
		f.kind = fixed
	case noise > half:
		f.kind, f.size = flaky, noise/c.span()
	}
	return f
}

// listCases lists each case once, under its most serious change. Failed must_pass cases stay first.
func (d *decision) listCases() {
	var findings []classifiedCase
	for _, c := range d.checks {
		if c.method != byCase {
			continue
		}
		for _, r := range c.rows {
			if f := d.classify(c, r); f.kind != unchanged {
				findings = append(findings, f)
			}
		}
	}
	slices.SortStableFunc(findings, func(a, b classifiedCase) int {
		return cmp.Or(cmp.Compare(a.kind, b.kind), cmp.Compare(b.size, a.size))
	})
	listed := map[string]bool{}
	for _, change := range d.report.Broken {
		listed[change.CaseID] = true
	}
	lists := [...]*[]CaseChange{broken: &d.report.Broken, fixed: &d.report.Fixed, flaky: &d.report.Flaky}
	for _, f := range findings {
		if listed[f.row.id] {
			continue
		}
		listed[f.row.id] = true
		direction := f.check.sign
		if f.kind == fixed {
			direction = -direction
		}
		change := d.caseChange(f.row.pair, f.check.def, direction)
		change.Confirmed = change.Confirmed && f.kind != flaky
		*lists[f.kind] = append(*lists[f.kind], change)
	}
}

// caseChange picks the two outputs that differ most in a direction. For 1, those are
// the baseline's highest-scoring sample and the current run's lowest-scoring one.
func (d *decision) caseChange(p *pair, def eval.Definition, direction float64) CaseChange {
	first, after := &p.current[0], slices.Concat(p.current, p.retries)
	change := CaseChange{
		CaseID: p.id, Metric: def.Name, Input: eval.LastTurn(first.Input), Expected: eval.Text(first.Expected), MustPass: first.MustPass,
		OldScores: d.scores([]float64{}, p.baseline, def.Name, 1), NewScores: d.scores([]float64{}, after, def.Name, 1),
	}
	change.Confirmed = d.deterministic(def) || len(change.NewScores) > steadyRetries
	if old := d.highestScoring(p.baseline, def.Name, direction); old != nil {
		change.OldOutput = old.ReportText()
	}
	if now := d.highestScoring(after, def.Name, -direction); now != nil {
		change.NewOutput, change.Reason = now.ReportText(), now.Notes[def.Name].Reason
	}
	return change
}

// highestScoring returns the first sample whose score, multiplied by sign, is highest.
func (d *decision) highestScoring(samples []eval.Result, value string, sign float64) *eval.Result {
	var found *eval.Result
	for i := range samples {
		if v, ok := d.score(&samples[i], value); ok && (found == nil || sign*v > sign*found.Scores[value]) {
			found = &samples[i]
		}
	}
	return found
}
