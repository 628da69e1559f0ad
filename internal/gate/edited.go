package gate

import (
	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/stats"
)

// checkEditedCases warns if a rule would be beyond its limit with the edited cases that it left out. An edit may have
// made them harder, or may be beside the point and hide a regression. So a pass is inconclusive if they are over
// half of the rule's cases, or if over a quarter were edited though their input and expected answer are the same.
func (d *decision) checkEditedCases(c *check) {
	if c.Verdict != Pass || c.method != byCase || definitionChanged(d.Baseline, c.def) {
		return
	}
	var worse []string
	var before, after, edited, sameQuestion float64
	for _, p := range d.cases {
		if p.former == nil || !p.hasTag(c.Tag) {
			continue
		}
		old, now := d.scores(nil, p.former.samples, c.Metric, c.sign), d.scores(nil, p.current, c.Metric, c.sign)
		if old == nil || now == nil {
			continue
		}
		before, after, edited = before+stats.Average(old), after+stats.Average(now), edited+1
		if p.former.question == p.now.question {
			sameQuestion++
		}
		if stats.Average(now) < stats.Average(old)-tolerance {
			worse = append(worse, p.id)
		}
	}
	all := c.totalWeight + edited
	if edited == 0 || !c.exceedsLimit((before-after)/all) || !c.exceedsLimit((c.meanDrop()*c.totalWeight+before-after)/all) {
		return
	}
	summary := "left out " + eval.Count(int(edited), "edited case") + ", whose mean went from " +
		formatNumber(c.sign*before/edited) + " to " + formatNumber(c.sign*after/edited)
	if edited < 2 || 2*edited <= all && 4*sameQuestion <= all {
		d.warn("%s %s. With them, it would be beyond its limit.", c.name(), summary)
		return
	}
	c.Cases = worse
	c.setVerdict(Inconclusive, "The rule %s. That is too many to rule out a regression. "+
		"If the edits explain it, record a new baseline with --accept REASON.", summary)
}
