package gate

import (
	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/stats"
)

// warnAboutErrors names the cases that errors kept out of a comparison.
func (d *decision) warnAboutErrors(c *check, pairs []*pair) {
	hasError := func(s *sample) bool { return s.errored(c.Metric) }
	unscored := func(samples []sample) bool { return len(d.scores(nil, samples, c.Metric, 1)) == 0 }
	var before, blank []string
	partlyErrored := 0
	for _, p := range pairs {
		switch erroredNow := anySample(p.current, hasError); {
		case erroredNow && unscored(p.current):
			c.errored = append(c.errored, p)
		case anySample(p.baseline, hasError) && unscored(p.baseline):
			before = append(before, p.id)
		case len(p.baseline) > 0 && p.baseline[0].mark(c.Metric).note.Status == "" && unscored(p.baseline) && !unscored(p.current):
			blank = append(blank, p.id)
		case erroredNow:
			partlyErrored++
		}
	}
	if len(c.errored) > 0 {
		d.warn("%s leaves out %s that errored in this run: %s.",
			c.name(), eval.Count(len(c.errored), "case"), listNames(caseIDs(c.errored)))
	}
	if len(before) > 0 {
		d.warn("%s leaves out %s that errored in the baseline: %s.", c.name(), eval.Count(len(before), "case"), listNames(before))
	}
	if len(blank) > 0 {
		d.warn("%s leaves out %s with no score in the baseline: %s.", c.name(), eval.Count(len(blank), "case"), listNames(blank))
	}
	if partlyErrored > 0 {
		d.warn("%s has fewer samples for %s, because some of their repeats errored.", c.name(), eval.Count(partlyErrored, "case"))
	}
}

// checkErroredCases warns if the cases that errored could hide a regression. If they are also more than a quarter of
// the rule's cases, it makes a pass inconclusive: a run within max_error_rate can still lose most of one small tag.
func (d *decision) checkErroredCases(c *check) {
	if c.Verdict != Pass || len(c.errored) == 0 {
		return
	}
	worst, drop := min(c.sign*c.scale.Min, c.sign*c.scale.Max), c.meanDrop()*c.totalWeight
	for _, p := range c.errored {
		if old := d.scores(nil, p.baseline, c.Metric, c.sign); len(old) > 0 {
			drop += stats.Average(old) - worst
		}
	}
	all := c.totalWeight + float64(len(c.errored))
	if !c.exceedsLimit(drop / all) {
		return
	}
	d.warn("%s would be beyond its limit if the cases that errored are broken; `--resume` tries them again.", c.name())
	if len(c.errored) > 1 && 4*float64(len(c.errored)) > all && d.confirmEnabled() {
		c.Cases = caseIDs(c.errored)
		c.setVerdict(Inconclusive, "%d of %s cases errored, which is too many to rule out a regression.", len(c.errored), formatNumber(all))
	}
}
