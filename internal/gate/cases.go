package gate

import (
	"cmp"
	"context"
	"math"
	"slices"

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

// classify uses all of a case's samples: its history since it last changed, and its retries.
func (d *decision) classify(c *check, r *row) classifiedCase {
	before, after := r.before, d.newScores(c, r)
	if r.was.history != nil && !d.deterministic(c.def) {
		before, after = settled(d.recordings(r.pair, c.Metric, c.sign)), rounded(after)
	}
	drop := stats.Average(before) - stats.Average(after)
	f := classifiedCase{kind: unchanged, size: math.Abs(drop) / c.span(), check: c, row: r}
	// A noisy score must move by half the scale to count, unless the rule's mean moved the same way.
	half := c.span()/2 - tolerance
	threshold := half
	if d.deterministic(c.def) || c.steady || drop > 0 && c.Verdict != Pass || drop < 0 && c.improved {
		threshold = min(half, c.limit+tolerance)
	}
	// Under a rule that failed, a case is broken too if it was long steady and now fails at times.
	unsettled := c.Verdict == Fail && len(before) > minBaselineRepeats && spread(before) <= tolerance
	switch noise := max(spread(before), spread(after)); {
	case drop > threshold && (unsettled || slices.Max(after) < slices.Min(before)-tolerance):
		f.kind = broken
	case -drop > threshold && slices.Min(after) > slices.Max(before)+tolerance:
		f.kind = fixed
	case noise > max(half, tolerance):
		f.kind, f.size = flaky, noise/c.span()
	}
	return f
}

// worseCases names the cases behind a rule that did not pass, the worst first. If
// its broken cases are enough to exceed the limit, it leaves out those that fell by chance.
func (d *decision) worseCases(c *check) []string {
	drops, fromBroken := map[*row]float64{}, 0.0
	worse := c.filter(func(r *row) bool {
		drops[r] = stats.Average(r.before) - stats.Average(d.newScores(c, r))
		return drops[r] > tolerance
	})
	slices.SortStableFunc(worse, func(a, b *row) int { return cmp.Compare(drops[b], drops[a]) })
	brokenRows := slices.DeleteFunc(slices.Clone(worse), func(r *row) bool { return d.classify(c, r).kind != broken })
	for _, r := range brokenRows {
		fromBroken += r.weight * drops[r] / c.totalWeight
	}
	if c.exceedsLimit(fromBroken) {
		worse = brokenRows
	}
	return caseIDs(pairsOf(worse))
}

// listCases lists each case once, under its most serious change. Failed must_pass cases stay first.
func (d *decision) listCases(ctx context.Context) error {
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
		change := d.listCase(lists[f.kind], f.row.pair, f.check.def, direction)
		change.Confirmed = change.Confirmed && f.kind != flaky
	}
	return d.fillOutputs(ctx)
}
