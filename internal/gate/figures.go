package gate

import (
	"math"
	"slices"

	"github.com/assay/assay/internal/stats"
)

func intervalEnds(in stats.Interval, ok bool) *[2]float64 {
	return stats.OrNil([2]float64{in.Low, in.High}, ok)
}

// fillFigures fills in an outcome's values, intervals and change.
func (d *decision) fillFigures(c *check) {
	switch c.method {
	case byCase:
		d.fillScoreFigures(c)
	case byBounds:
		d.fillRunValues(c)
	case byAggregate, byTiming, byWinRate, notCompared:
	}
	if c.BaselineValue == nil || c.CurrentValue == nil {
		return
	}
	// Round, so that the report file does not say -0.020000000000000018.
	c.Delta = new(math.Round((*c.CurrentValue-*c.BaselineValue)*1e12)/1e12 + 0)
	if *c.BaselineValue != 0 {
		c.DeltaPct = new(100 * *c.Delta / math.Abs(*c.BaselineValue))
	}
}

func (d *decision) fillScoreFigures(c *check) {
	cases := c.caseScores(c.sign)
	c.Compared = len(cases)
	scale := c.scale
	if c.def.Max <= c.def.Min { // A count's intervals are not clipped to what was seen.
		scale = stats.Scale{}
	}
	c.BaselineValue, c.BaselineInterval = weightedMean(cases, scale, func(d stats.CaseScores) []float64 { return d.Baseline })
	c.CurrentValue, c.CurrentInterval = weightedMean(cases, scale, func(d stats.CaseScores) []float64 { return d.Current })
	c.improved = (d.deterministic(c.def) || c.steady) && c.exceedsLimit(-c.meanDrop())
	if in, ok := stats.DifferenceInterval(cases, scale); ok {
		c.Low, c.High = &in.Low, &in.High
		c.improved = c.improved || min(c.sign*in.Low, c.sign*in.High) > 0
	}
	d.fillDetectableDrop(c, cases)
	if c.Verdict != Pass && len(c.Cases) == 0 {
		c.Cases = d.worseCases(c)
	}
	if c.Verdict == Fail && c.Low != nil && *c.Low < 0 && *c.High > 0 {
		c.WhyIntervalSpansZero = d.explainInterval(c)
	}
}

// explainInterval says why a rule failed although the interval of its change includes zero.
func (d *decision) explainInterval(c *check) string {
	const interval = "The interval includes zero because it asks how other cases like these would fare. The verdict is about these cases, "
	switch {
	case !d.confirmEnabled():
		return "The interval includes zero, but " + confirmOff + "."
	case d.deterministic(c.def):
		return interval + "and chance plays no part in their recorded outputs."
	case c.P != nil:
		return interval + "and too many of them got worse for chance to explain."
	case slices.ContainsFunc(c.rows, func(r *row) bool { return len(r.retries) > 0 }):
		return interval + "and their retries confirmed the drop."
	}
	return interval + "and those that got worse had not varied like this in the baseline."
}

// weightedMean returns one run's mean and interval. Under a prefilter, the cases of
// weight 1 form one stratum, and the audited cases represent the other.
func weightedMean(cases []stats.CaseScores, scale stats.Scale, side func(stats.CaseScores) []float64) (*float64, *[2]float64) {
	var compared, audit stats.Mean
	rest := 0.0
	for _, c := range cases {
		if c.Weight == 1 {
			compared.Add(side(c)...)
		} else {
			audit.Add(side(c)...)
			rest += c.Weight
		}
	}
	if audit.N() == 0 {
		value, _ := compared.Value()
		return &value, intervalEnds(compared.Interval(scale))
	}
	strata := []stats.Stratum{{Size: compared.N(), Judged: compared}, {Size: int(math.Round(rest)), Judged: audit}}
	value, _ := stats.StratifiedValue(strata)
	e, ok := stats.StratifiedMean(strata, scale)
	return &value, intervalEnds(stats.Interval{Low: e.Low, High: e.High}, ok)
}

// fillDetectableDrop finds the smallest drop that fails the rule: always, or with 80% power where a test decides.
func (d *decision) fillDetectableDrop(c *check, cases []stats.CaseScores) {
	smallest := c.limit
	if c.allIntegerScores() {
		// The mean of integer scores moves in steps of one case, and a drop equal to the limit passes.
		smallest = (math.Floor((c.limit+tolerance)*c.totalWeight) + 1) / c.totalWeight
	}
	direct := d.deterministic(c.def) || !d.confirmEnabled()
	callsToRepeat := steadyRetries * math.Ceil(smallest*c.totalWeight/c.span()-tolerance)
	steady := !direct && c.steady && d.whyNoRetries() == "" && callsToRepeat <= float64(d.retryBudget)
	drop, ok := smallest, true
	if !direct && !steady {
		drop, ok = c.detectableByTest(cases, noRetryAlpha/d.testedRules)
	}
	if drop = max(drop, smallest); ok && drop <= c.span()+tolerance {
		c.Detectable, c.Steady = &drop, steady
	}
}

func (c *comparison) allIntegerScores() bool {
	return !slices.ContainsFunc(c.rows, func(r *row) bool {
		return slices.ContainsFunc(r.before, isFractional) || slices.ContainsFunc(r.after, isFractional)
	})
}

// detectableByTest returns the smallest drop that a test without retries finds with 80% power.
func (c *check) detectableByTest(cases []stats.CaseScores, alpha float64) (float64, bool) {
	var differences, scores, noise stats.Mean
	worse, better, n := 0.0, 0.0, float64(len(cases))
	for i, r := range c.rows {
		d := stats.Average(r.before) - stats.Average(r.after)
		differences.Add(d * r.weight * n / c.totalWeight)
		worse, better = worse+max(d, 0), better+max(-d, 0)
		scores.Add(cases[i].Baseline...)
		scores.Add(cases[i].Current...)
		if variance, ok := stats.MeanOf(r.before).Variance(); ok {
			noise.Add(variance)
		}
	}
	if scores.PassFail() && c.scale == stats.Unit() && c.totalWeight == n {
		// A case's variance is its chance of flipping one way. If the baseline has only
		// one repeat, the best estimate of that chance is the rarer direction of change.
		flipRate, ok := noise.Value()
		if !ok {
			flipRate = min(worse, better) / n
		}
		return stats.DetectablePassRateDrop(flipRate, len(cases), alpha)
	}
	variance, _ := differences.Variance()
	drop, ok := stats.DetectableDrop(math.Sqrt(variance), len(cases), alpha)
	// If all differences are equal, they give no estimate of the noise.
	return drop, ok && drop > tolerance
}
