package gate

import (
	"context"
	"slices"

	"github.com/assay/assay/internal/stats"
)

// storedDraws is how many draws of a case tell a steady one from a flaky one.
const storedDraws = 3

// row is one case under one rule. Its scores are multiplied by the rule's sign,
// so that lower is always worse.
type row struct {
	*pair
	// before holds the stored draws. after holds the run's own, then those of
	// each extra pass over all the rule's cases.
	before, after []float64
	own           int
	// weight is how many cases this one stands for: more than 1 only in a prefilter's audit.
	weight float64
}

func mean(values []float64) float64 {
	sum := 0.0
	for _, v := range values {
		sum += v
	}
	return sum / float64(len(values))
}

func spread(values []float64) float64 { return slices.Max(values) - slices.Min(values) }

func (r *row) loss() float64 { return mean(r.before) - mean(r.after) }

// beyond reports whether a score lies outside all the stored draws, on the side
// to which the case moved.
func (r *row) beyond(score float64) bool {
	if r.loss() > 0 {
		return score < slices.Min(r.before)-tolerance
	}
	return score > slices.Max(r.before)+tolerance
}

func (r *row) allBeyond(scores []float64) bool {
	return !slices.ContainsFunc(scores, func(v float64) bool { return !r.beyond(v) })
}

// comparison is the two runs' scores under one rule.
type comparison struct {
	rows  []*row
	total float64 // the rows' weights, summed
	// scale is the value's own, not multiplied by the sign.
	scale stats.Scale
	// deep means that most cases have enough stored draws to be suspects.
	deep bool
	// flakyShare is the share of the whole suite, whatever the rule's tag, whose stored draws differ.
	flakyShare float64
	// passes counts the extra passes in each row's after.
	passes int
	// unseen holds cases that fell under a prefilter with no verdict on their stored outputs.
	unseen []*pair
	// errored holds cases that an error left with no score in the current run.
	errored []*pair
}

func (c *comparison) span() float64 { return c.scale.Max - c.scale.Min }

func (c *comparison) steady() bool { return c.deep && c.flakyShare == 0 }

// lossOf returns what some of the rows take off the mean.
func (c *comparison) lossOf(rows []*row) float64 {
	sum := 0.0
	for _, r := range rows {
		sum += r.weight * r.loss()
	}
	return sum / c.total
}

func (c *comparison) meanLoss() float64 { return c.lossOf(c.rows) }

func (c *comparison) where(keep func(*row) bool) []*row {
	var kept []*row
	for _, r := range c.rows {
		if keep(r) {
			kept = append(kept, r)
		}
	}
	return kept
}

// draws returns the rows for the stats package, multiplied by sign once more.
func (c *comparison) draws(sign float64) []stats.Draws {
	all := make([]stats.Draws, len(c.rows))
	for i, r := range c.rows {
		all[i] = stats.Draws{Baseline: signed(r.before, sign), Current: signed(r.after, sign), Weight: r.weight}
	}
	return all
}

func (c *comparison) test() float64 { return stats.WithinCaseTest(c.draws(1)) }

func signed(values []float64, sign float64) []float64 {
	if sign > 0 {
		return values
	}
	turned := make([]float64, len(values))
	for i, v := range values {
		turned[i] = -v
	}
	return turned
}

func pairsOf(rows []*row) []*pair {
	pairs := make([]*pair, len(rows))
	for i, r := range rows {
		pairs[i] = r.pair
	}
	return pairs
}

// gather fills in the comparison, or skips a rule that has nothing to compare.
func (d *decision) gather(ctx context.Context, c *check) error {
	pairs := withTag(d.shared, c.Tag)
	weights, err := d.weigh(ctx, c, pairs)
	if err != nil {
		return err
	}
	c.scale = stats.Scale{Min: c.def.Min, Max: c.def.Max}
	deep := 0
	for i, p := range pairs {
		r := &row{pair: p, weight: weights[i]}
		scores := d.scores(make([]float64, 0, len(p.old)+len(p.now)), p.old, c.Metric, c.sign)
		r.before = slices.Clip(scores)
		r.after = d.scores(scores[len(scores):], p.now, c.Metric, c.sign)
		if r.own = len(r.after); r.weight == 0 || len(r.before) == 0 || r.own == 0 {
			continue
		}
		c.rows, c.total = append(c.rows, r), c.total+r.weight
		if len(r.before) >= storedDraws {
			deep++
		}
		// A user's own scorer may stray outside the scale that it declares.
		for _, v := range scores[:len(r.before)+r.own] {
			c.scale = stats.Scale{Min: min(c.scale.Min, c.sign*v), Max: max(c.scale.Max, c.sign*v)}
		}
	}
	d.noteErrors(c, pairs)
	if len(c.rows) == 0 {
		d.skip(c, "no case has a score for it in both runs")
		return nil
	}
	c.deep, c.flakyShare = 2*deep > len(c.rows), d.flakyShare(c.Metric)
	return nil
}

func (d *decision) flakyShare(value string) float64 {
	var scores []float64
	flaky := 0
	for _, p := range d.shared {
		if scores = d.scores(scores[:0], p.old, value, 1); len(scores) > 0 && spread(scores) > tolerance {
			flaky++
		}
	}
	return float64(flaky) / float64(len(d.shared))
}
