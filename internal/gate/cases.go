package gate

import (
	"cmp"
	"math"
	"slices"

	"github.com/assay/assay/internal/eval"
)

// kind is what became of a case, the gravest first.
type kind int

const (
	broken kind = iota
	fixed
	flaky
	unremarkable
)

// finding is a case's kind under one rule; size is a share of the scale.
type finding struct {
	kind  kind
	size  float64
	check *check
	row   *row
}

// classify reads all of a case's draws, those of selected rounds included.
func (d *decision) classify(c *check, r *row) finding {
	after := d.scores(slices.Clip(r.after[:r.own]), r.fresh, c.Metric, c.sign)
	loss := mean(r.before) - mean(after)
	f := finding{kind: unremarkable, size: math.Abs(loss) / c.span(), check: c, row: r}
	// Among noisy scores only a leap is news, unless the rule itself moved that way.
	half := c.span()/2 - tolerance
	least := half
	if d.noChance(c.def) || c.steady() || loss > 0 && c.Verdict != Pass || loss < 0 && c.improved {
		least = min(half, c.limit+tolerance)
	}
	switch noise := max(spread(r.before), spread(after)); {
	case loss > least && slices.Max(after) < slices.Min(r.before)-tolerance:
		f.kind = broken
	case -loss > least && slices.Min(after) > slices.Max(r.before)+tolerance:
		f.kind = fixed
	case noise > half:
		f.kind, f.size = flaky, noise/c.span()
	}
	return f
}

// listCases names each case once, under its gravest finding. Failed must_pass cases stay first.
func (d *decision) listCases() {
	var findings []finding
	for _, c := range d.checks {
		if c.method != byCase {
			continue
		}
		for _, r := range c.rows {
			if f := d.classify(c, r); f.kind != unremarkable {
				findings = append(findings, f)
			}
		}
	}
	slices.SortStableFunc(findings, func(a, b finding) int {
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

// caseChange shows the two outputs that differ most in a direction: for 1, the
// highest stored draw and the lowest current one.
func (d *decision) caseChange(p *pair, def eval.Definition, direction float64) CaseChange {
	first, after := &p.now[0], p.now
	if len(p.fresh) > 0 {
		after = slices.Concat(p.now, p.fresh)
	}
	change := CaseChange{
		CaseID: p.id, Metric: def.Name, Input: eval.LastTurn(first.Input), Expected: eval.Text(first.Expected), MustPass: first.MustPass,
		OldScores: d.scores([]float64{}, p.old, def.Name, 1), NewScores: d.scores([]float64{}, after, def.Name, 1),
	}
	change.Confirmed = d.noChance(def) || len(change.NewScores) > steadyRounds
	if old := d.extreme(p.old, def.Name, direction); old != nil {
		change.OldOutput = old.Shown()
	}
	if now := d.extreme(after, def.Name, -direction); now != nil {
		change.NewOutput, change.Reason = now.Shown(), now.Notes[def.Name].Reason
	}
	return change
}

// extreme returns the first draw whose score, multiplied by sign, is highest.
func (d *decision) extreme(draws []eval.Result, value string, sign float64) *eval.Result {
	var found *eval.Result
	for i := range draws {
		if v, ok := d.score(&draws[i], value); ok && (found == nil || sign*v > sign*found.Scores[value]) {
			found = &draws[i]
		}
	}
	return found
}
