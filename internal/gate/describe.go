package gate

import (
	"cmp"
	"math"
	"slices"

	"github.com/assay/assay/internal/stats"
)

func ends(in stats.Interval, ok bool) *[2]float64 {
	if !ok {
		return nil
	}
	return &[2]float64{in.Low, in.High}
}

// describe fills in an outcome's figures.
func (d *decision) describe(c *check) {
	switch c.method {
	case byCase:
		d.describeScores(c)
	case byBounds:
		d.useReported(c)
	case byAggregate, byTime, byPreference, notAtAll:
	}
	if c.BaselineValue == nil || c.CurrentValue == nil {
		return
	}
	// Rounding spares readers of the file a delta of -0.020000000000000018.
	c.Delta = new(math.Round((*c.CurrentValue-*c.BaselineValue)*1e12)/1e12 + 0)
	if *c.BaselineValue != 0 {
		c.DeltaPct = new(100 * *c.Delta / math.Abs(*c.BaselineValue))
	}
}

func (d *decision) describeScores(c *check) {
	draws := c.draws(c.sign)
	c.Compared = len(draws)
	c.BaselineValue, c.BaselineInterval = estimate(draws, c.scale, func(d stats.Draws) []float64 { return d.Baseline })
	c.CurrentValue, c.CurrentInterval = estimate(draws, c.scale, func(d stats.Draws) []float64 { return d.Current })
	c.improved = (d.noChance(c.def) || c.steady()) && c.exceeds(-c.meanLoss())
	if in, ok := stats.DifferenceInterval(draws, c.scale); ok {
		c.Low, c.High = &in.Low, &in.High
		c.improved = c.improved || min(c.sign*in.Low, c.sign*in.High) > 0
	}
	d.noteDetectable(c, draws)
	if c.Verdict != Pass && len(c.Cases) == 0 {
		c.Cases = worstFirst(c.where(func(r *row) bool { return r.loss() > tolerance }))
	}
}

// estimate returns one side's mean and interval. Under a prefilter, the cases of
// weight 1 are one stratum and the audited ones stand for the other.
func estimate(draws []stats.Draws, scale stats.Scale, side func(stats.Draws) []float64) (*float64, *[2]float64) {
	var sure, audit stats.Mean
	rest := 0.0
	for _, c := range draws {
		if c.Weight == 1 {
			sure.Add(side(c)...)
		} else {
			audit.Add(side(c)...)
			rest += c.Weight
		}
	}
	if audit.N() == 0 {
		value, _ := sure.Value()
		return &value, ends(sure.Interval(scale))
	}
	strata := []stats.Stratum{{Size: sure.N(), Judged: sure}, {Size: int(math.Round(rest)), Judged: audit}}
	value, _ := stats.StratifiedValue(strata)
	e, ok := stats.StratifiedMean(strata, scale)
	return &value, ends(stats.Interval{Low: e.Low, High: e.High}, ok)
}

// noteDetectable finds the smallest drop that fails the rule. Where that rests on a test, it does so four times in five.
func (d *decision) noteDetectable(c *check, draws []stats.Draws) {
	least := c.limit
	if c.wholeScores() {
		// The mean of whole scores moves in steps of one case, and a drop equal to the limit passes.
		least = (math.Floor((c.limit+tolerance)*c.total) + 1) / c.total
	}
	direct := d.noChance(c.def) || !d.confirming()
	callsToRepeat := steadyRounds * math.Ceil(least*c.total/c.span()-tolerance)
	steady := !direct && c.steady() && d.cannotDraw() == "" && callsToRepeat <= float64(d.budget)
	drop, ok := least, true
	if !direct && !steady {
		drop, ok = c.detectable(draws, oneLookLevel/d.tests)
	}
	if drop = max(drop, least); ok && drop <= c.span()+tolerance {
		c.Detectable, c.Steady = &drop, steady
	}
}

func (c *comparison) wholeScores() bool {
	fractional := func(v float64) bool { return v != math.Trunc(v) }
	return !slices.ContainsFunc(c.rows, func(r *row) bool {
		return slices.ContainsFunc(r.before, fractional) || slices.ContainsFunc(r.after, fractional)
	})
}

// detectable returns the smallest drop that one look finds four times in five.
func (c *check) detectable(draws []stats.Draws, alpha float64) (float64, bool) {
	var differences, scores, noise stats.Mean
	worse, better, n := 0.0, 0.0, float64(len(draws))
	for i, r := range c.rows {
		d := mean(r.before) - mean(r.after[:r.own])
		differences.Add(d * r.weight * n / c.total)
		worse, better = worse+max(d, 0), better+max(-d, 0)
		scores.Add(draws[i].Baseline...)
		scores.Add(draws[i].Current...)
		if variance, ok := stats.MeanOf(r.before).Variance(); ok {
			noise.Add(variance)
		}
	}
	if scores.PassFail() && c.scale == stats.Unit() && c.total == n {
		// A case's variance is its chance of flipping one way. With one stored
		// draw, the rarer direction of change is the best sign of that noise.
		flipRate, ok := noise.Value()
		if !ok {
			flipRate = min(worse, better) / n
		}
		return stats.DetectablePassRateDrop(flipRate, len(draws), alpha)
	}
	variance, _ := differences.Variance()
	drop, ok := stats.DetectableDrop(math.Sqrt(variance), len(draws), alpha)
	// Equal differences say nothing of the noise that a real change would bring.
	return drop, ok && drop > tolerance
}

func worstFirst(rows []*row) []string {
	sorted := slices.Clone(rows)
	slices.SortStableFunc(sorted, func(a, b *row) int { return cmp.Compare(b.loss(), a.loss()) })
	return ids(pairsOf(sorted))
}
