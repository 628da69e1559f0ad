package gate

import (
	"math"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/stats"
)

// BestValues returns Run.Best for next, which is about to replace previous as the baseline: the best that each value has
// been since a change was last accepted. previous may be nil. A value whose definition changed starts again.
//
// It carries over the gap to the best, measured on shared cases, so that adding hard
// cases or removing easy ones neither causes nor hides a warning of a gradual drop.
func BestValues(previous, next *eval.Run, accepted bool) map[string]float64 {
	best := make(map[string]float64, len(next.Metrics))
	_, shared, _ := pairCases(previous, next)
	for name, value := range next.Metrics {
		best[name] = value
		def, known := definition(next, name)
		if previous == nil || accepted || !known || definitionChanged(previous, def) {
			continue
		}
		before, had := previous.Metrics[name]
		if !had {
			continue
		}
		sign := betterSign(def)
		gap := gapToBest(previous, def) + sign*sharedDrop(shared, def, before-value)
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
func sharedDrop(shared []*pair, def eval.Definition, overall float64) float64 {
	scores := func(samples []eval.Result) (all []float64) {
		for i := range samples {
			if v, ok := samples[i].Scores[def.Name]; ok {
				all = append(all, v)
			}
		}
		return all
	}
	var drops []float64
	for _, p := range shared {
		if before, after := scores(p.baseline), scores(p.current); len(before) > 0 && len(after) > 0 {
			drops = append(drops, stats.Average(before)-stats.Average(after))
		}
	}
	if len(drops) == 0 || def.Audit > 0 {
		return overall
	}
	return stats.Average(drops)
}

// warnAboutGradualDrop warns when small drops, each within the limit, have added up to more than it.
func (d *decision) warnAboutGradualDrop(c *check) {
	if c.Verdict != Pass || c.Delta == nil || c.Tag != "" || !c.needsComparison() || d.Accept != "" ||
		c.sign != betterSign(c.def) || definitionChanged(d.Baseline, c.def) {
		return
	}
	earlier := gapToBest(d.Baseline, c.def)
	if gap := earlier - c.sign**c.Delta; earlier > tolerance && c.exceedsLimit(gap) {
		d.warn("%s is getting worse in small steps: it is %s worse than its best of %s since the last --accept. "+
			"The limit for a single change is %s.",
			c.name(), c.withUnit(gap), c.withUnit(d.Baseline.Best[c.Metric]), c.withUnit(c.limit))
	}
}
