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
	// before holds the baseline's scores. after holds the current run's, followed by those of
	// each retry of all the rule's cases. ownSamples counts the current run's.
	before, after []float64
	ownSamples    int
	// weight is how many cases this one represents. It is over 1 only for a case that a prefilter audited.
	weight float64
}

func spread(values []float64) float64 { return slices.Max(values) - slices.Min(values) }

func (r *row) drop() float64 { return stats.Average(r.before) - stats.Average(r.after) }

// outsideBaseline reports whether a score is outside the range of the baseline's scores, on the side to which the case moved.
func (r *row) outsideBaseline(score float64) bool {
	if r.drop() > 0 {
		return score < slices.Min(r.before)-tolerance
	}
	return score > slices.Max(r.before)+tolerance
}

func (r *row) allOutsideBaseline(scores []float64) bool {
	return !slices.ContainsFunc(scores, func(v float64) bool { return !r.outsideBaseline(v) })
}

// comparison is the two runs' scores under one rule.
type comparison struct {
	rows        []*row
	totalWeight float64 // the rows' weights, summed
	// scale is the value's own, not multiplied by the sign.
	scale stats.Scale
	// enoughRepeats is set if most cases have minBaselineRepeats scores in the baseline, which finding suspects needs.
	enoughRepeats bool
	// flakyShare is the share of all shared cases, whatever the rule's tag, whose baseline scores differ between repeats.
	flakyShare float64
	// fullRetries counts the retries of all cases that each row's after includes.
	fullRetries int
	// unjudged holds the cases that fell below a prefilter's threshold, and whose baseline outputs were never judged.
	unjudged []*pair
	// errored holds cases that an error left with no score in the current run.
	errored []*pair
}

func (c *comparison) span() float64 { return c.scale.Max - c.scale.Min }

// steady reports whether the baseline shows that no case is flaky.
func (c *comparison) steady() bool { return c.enoughRepeats && c.flakyShare == 0 }

// dropFrom returns how much these rows contribute to the drop in the mean.
func (c *comparison) dropFrom(rows []*row) float64 {
	sum := 0.0
	for _, r := range rows {
		sum += r.weight * r.drop()
	}
	return sum / c.totalWeight
}

func (c *comparison) meanDrop() float64 { return c.dropFrom(c.rows) }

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
	repeated := 0
	for i, p := range pairs {
		r := &row{pair: p, weight: weights[i]}
		scores := d.scores(make([]float64, 0, len(p.baseline)+len(p.current)), p.baseline, c.Metric, c.sign)
		r.before = slices.Clip(scores)
		r.after = d.scores(scores[len(scores):], p.current, c.Metric, c.sign)
		if r.ownSamples = len(r.after); r.weight == 0 || len(r.before) == 0 || r.ownSamples == 0 {
			continue
		}
		c.rows, c.totalWeight = append(c.rows, r), c.totalWeight+r.weight
		if len(r.before) >= minBaselineRepeats {
			repeated++
		}
		// A user's own scorer may stray outside the scale that it declares.
		for _, v := range scores[:len(r.before)+r.ownSamples] {
			c.scale = stats.Scale{Min: min(c.scale.Min, c.sign*v), Max: max(c.scale.Max, c.sign*v)}
		}
	}
	d.warnAboutErrors(c, pairs)
	if len(c.rows) == 0 {
		d.skip(c, "no case has a score for it in both runs")
		return nil
	}
	c.enoughRepeats, c.flakyShare = 2*repeated > len(c.rows), d.flakyShare(c.Metric)
	return nil
}

func (d *decision) flakyShare(value string) float64 {
	var scores []float64
	flaky := 0
	for _, p := range d.shared {
		if scores = d.scores(scores[:0], p.baseline, value, 1); len(scores) > 0 && spread(scores) > tolerance {
			flaky++
		}
	}
	return float64(flaky) / float64(len(d.shared))
}
