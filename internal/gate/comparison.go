package gate

import (
	"context"
	"slices"

	"github.com/assay/assay/internal/stats"
)

// minBaselineRepeats is how many repeats of a case it takes to tell a steady case from a flaky one.
const minBaselineRepeats = 3

// row is one case under one rule. Its scores are multiplied by the rule's sign,
// so that lower is always worse.
type row struct {
	*pair
	// before holds the scores of the baseline's own recording, and after those of the current run, with no retry.
	before, after []float64
	// weight is how many cases this one represents. It is over 1 only for a case that a prefilter audited.
	weight float64
}

func spread(values []float64) float64 { return slices.Max(values) - slices.Min(values) }

func (r *row) drop() float64 { return stats.Average(r.before) - stats.Average(r.after) }

// fell reports whether any of the case's scores in the current run is below one in the baseline.
func (r *row) fell() bool { return slices.Min(r.after) < slices.Max(r.before)-tolerance }

// comparison is the two runs' scores under one rule.
type comparison struct {
	rows        []*row
	totalWeight float64 // the rows' weights, summed
	// scale is the value's own, not multiplied by the sign.
	scale stats.Scale
	// enoughRepeats is set if most cases have minBaselineRepeats scores in the baseline and its history.
	enoughRepeats bool
	// hasHistory is set if most have twice as many, as they do from the second recording on.
	hasHistory bool
	// steady is set if there are enough repeats, and no shared case, whatever the rule's tag, has varied between them.
	steady bool
	// model is nil until a rule needs an estimate.
	model *caseModel
	// unjudged holds the cases that fell below a prefilter's threshold, and whose baseline outputs were never judged.
	unjudged []*pair
	// errored holds cases that an error left with no score in the current run.
	errored []*pair
}

func (c *comparison) span() float64 { return max(c.scale.Max-c.scale.Min, tolerance) }

func (c *comparison) meanDrop() float64 {
	sum := 0.0
	for _, r := range c.rows {
		sum += r.weight * r.drop()
	}
	return sum / c.totalWeight
}

func (c *comparison) filter(keep func(*row) bool) []*row {
	return slices.DeleteFunc(slices.Clone(c.rows), func(r *row) bool { return !keep(r) })
}

// caseScores returns the rows in the form that package stats takes, multiplied by sign. The rule's own sign restores the real scores.
func (c *comparison) caseScores(sign float64) []stats.CaseScores {
	all := make([]stats.CaseScores, len(c.rows))
	for i, r := range c.rows {
		all[i] = stats.CaseScores{Baseline: signed(r.before, sign), Current: signed(r.after, sign), Weight: r.weight}
	}
	return all
}

func (c *comparison) pValue() float64 { return stats.WithinCaseTest(c.caseScores(1)) }

func signed(values []float64, sign float64) []float64 {
	if sign > 0 {
		return values
	}
	negated := make([]float64, len(values))
	for i, v := range values {
		negated[i] = -v
	}
	return negated
}

func pairsOf(rows []*row) []*pair {
	pairs := make([]*pair, len(rows))
	for i, r := range rows {
		pairs[i] = r.pair
	}
	return pairs
}

// collectScores fills in the comparison, or skips a rule that has nothing to compare.
func (d *decision) collectScores(ctx context.Context, c *check) error {
	pairs := withTag(d.shared, c.Tag)
	weights, err := d.caseWeights(ctx, c, pairs)
	if err != nil {
		return err
	}
	c.scale = stats.Scale{Min: c.def.Min, Max: c.def.Max}
	repeated, remembered := 0, 0
	for i, p := range pairs {
		r := &row{pair: p, weight: weights[i]}
		scores := d.scores(make([]float64, 0, len(p.baseline)+len(p.current)), p.baseline, c.Metric, c.sign)
		r.before = slices.Clip(scores)
		r.after = d.scores(scores[len(scores):], p.current, c.Metric, c.sign)
		if r.weight == 0 || len(r.before) == 0 || len(r.after) == 0 {
			continue
		}
		c.rows, c.totalWeight = append(c.rows, r), c.totalWeight+r.weight
		known := 0
		for _, scores := range d.recordings(p, c.Metric, 1) {
			known += len(scores)
		}
		if known >= minBaselineRepeats {
			repeated++
		}
		if known >= 2*minBaselineRepeats {
			remembered++
		}
		// A count has no scale but what was seen, and a user's own scorer may stray outside the scale that it declares.
		for _, v := range scores[:len(r.before)+len(r.after)] {
			c.scale = stats.Scale{Min: min(c.scale.Min, c.sign*v), Max: max(c.scale.Max, c.sign*v)}
		}
	}
	d.warnAboutErrors(c, pairs)
	if len(c.rows) == 0 {
		d.skip(c, "no case has a score for it in both runs")
		return nil
	}
	c.enoughRepeats, c.hasHistory = 2*repeated > len(c.rows), 2*remembered > len(c.rows)
	c.steady = c.enoughRepeats && !slices.ContainsFunc(d.shared, func(p *pair) bool { return d.hasVaried(p, c.Metric) })
	return nil
}

// hasVaried reports whether a case's scores differ within the current run or any recording, or from one short recording to the next.
func (d *decision) hasVaried(p *pair, value string) bool {
	recordings := d.recordings(p, value, 1)
	if len(recordings[len(recordings)-1]) < minBaselineRepeats {
		recordings = [][]float64{slices.Concat(recordings...)}
	}
	return slices.ContainsFunc(append(recordings, d.scores(nil, p.current, value, 1)), func(scores []float64) bool {
		return len(scores) > 0 && spread(scores) > tolerance
	})
}
