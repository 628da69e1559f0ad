package gate

import (
	"math"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/stats"
)

// bestValues returns Run.Best for the current run, which is about to replace the baseline: the best that each value has
// been since a change was last accepted. A value whose definition changed starts again.
//
// It carries over the gap to the best, measured on shared cases, so that adding hard
// cases or removing easy ones neither causes nor hides a warning of a gradual drop.
func (d *decision) bestValues() map[string]float64 {
	previous, next := d.Baseline, d.Current
	best := make(map[string]float64, len(next.Metrics))
	for name, value := range next.Metrics {
		best[name] = value
		def, known := definition(next, name)
		if previous == nil || next.Accepted != "" || !known || definitionChanged(previous, def) {
			continue
		}
		before, had := previous.Metrics[name]
		if !had {
			continue
		}
		sign := betterSign(def)
		gap := gapToBest(previous, def) + sign*d.sharedDrop(def, before-value)
		best[name] = math.Round((value+sign*max(gap, 0))*1e12) / 1e12
	}
	return best
}

func betterSign(def eval.Definition) float64 {
	if def.LowerIsBetter {
		return -1
	}
	return 1
}

// gapToBest returns how much worse a baseline's value is than its recorded best.
func gapToBest(baseline *eval.Run, def eval.Definition) float64 {
	best, remembered := baseline.Best[def.Name]
	value, had := baseline.Metrics[def.Name]
	if !remembered || !had {
		return 0
	}
	return max(betterSign(def)*(best-value), 0)
}

// sharedDrop returns how far a value fell on the shared cases. If their scores cannot tell, it returns overall.
func (d *decision) sharedDrop(def eval.Definition, overall float64) float64 {
	var drops []float64
	for _, p := range d.shared {
		if before, after := d.scores(nil, p.baseline, def.Name, 1), d.scores(nil, p.current, def.Name, 1); before != nil && after != nil {
			drops = append(drops, stats.Average(before)-stats.Average(after))
		}
	}
	if len(drops) == 0 || def.Audit > 0 {
		return overall
	}
	return stats.Average(drops)
}

// luckyGap is how many standard errors of a recording's mean may lie between the luckiest of many recordings and an unlucky one.
const luckyGap = 4

// warnAboutGradualDrop warns when small drops, each within the limit, have added up to more than it, and more than chance explains.
func (d *decision) warnAboutGradualDrop(c *check) {
	if c.Verdict != Pass || c.Delta == nil || c.Tag != "" || !c.needsComparison() ||
		c.sign != betterSign(c.def) || definitionChanged(d.Baseline, c.def) {
		return
	}
	earlier, drop := gapToBest(d.Baseline, c.def), -c.sign**c.Delta
	if c.EstimatedDelta != nil {
		drop = min(drop, -c.sign**c.EstimatedDelta)
	}
	if gap := earlier + drop; earlier > tolerance && c.exceedsLimit(gap) && gap > luckyGap*d.baselineError(c) {
		d.warn("%s is getting worse in small steps: it is now %s, and its best since the last --accept was %s. "+
			"A limit of %s on each change does not stop that, but a %s would.",
			c.name(), c.withUnit(*c.CurrentValue), c.withUnit(d.Baseline.Best[c.Metric]), c.withUnit(c.limit),
			map[bool]string{false: "min", true: "max"}[c.def.LowerIsBetter])
	}
}

// baselineError returns how much the baseline's value would vary if the same system were recorded again, as a standard error.
func (d *decision) baselineError(c *check) float64 {
	if c.method != byCase {
		if in := c.BaselineInterval; c.method == byTiming && in != nil {
			return (in[1] - in[0]) / 4
		}
		return 0
	}
	variance := 0.0
	for _, r := range c.rows {
		if v, ok := stats.MeanOf(r.before).Variance(); ok {
			variance += r.weight * r.weight * v / float64(len(r.before))
		}
	}
	return math.Sqrt(variance) / c.totalWeight
}
