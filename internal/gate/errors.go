package gate

import "github.com/assay/assay/internal/eval"

// noteErrors names the cases that errors kept out of a comparison.
func (d *decision) noteErrors(c *check, pairs []*pair) {
	errored := func(r *eval.Result) bool { return failed(r, c.Metric) }
	unscored := func(draws []eval.Result) bool { return len(d.scores(nil, draws, c.Metric, 1)) == 0 }
	var before, blank []string
	thinned := 0
	for _, p := range pairs {
		switch failedNow := anyDraw(p.now, errored); {
		case failedNow && unscored(p.now):
			c.errored = append(c.errored, p)
		case anyDraw(p.old, errored) && unscored(p.old):
			before = append(before, p.id)
		case len(p.old) > 0 && p.old[0].Score(c.Metric).Status == "" && unscored(p.old) && !unscored(p.now):
			blank = append(blank, p.id)
		case failedNow:
			thinned++
		}
	}
	if len(c.errored) > 0 {
		d.warn("%s leaves out %s that errored in this run: %s.", c.name(), count(len(c.errored), "case"), names(ids(c.errored)))
	}
	if len(before) > 0 {
		d.warn("%s leaves out %s that errored in the baseline: %s.", c.name(), count(len(before), "case"), names(before))
	}
	if len(blank) > 0 {
		d.warn("%s leaves out %s with no score in the baseline: %s.", c.name(), count(len(blank), "case"), names(blank))
	}
	if thinned > 0 {
		d.warn("%s uses fewer draws of %s, some of whose draws errored.", c.name(), count(thinned, "case"))
	}
}

// doubtErrored says when the cases that errored could be hiding a regression,
// and withholds the pass if they are over a quarter of the rule's. A run within
// its error rate can still have lost most of one small tag.
func (d *decision) doubtErrored(c *check) {
	if c.Verdict != Pass || len(c.errored) == 0 {
		return
	}
	worst, lost := min(c.sign*c.scale.Min, c.sign*c.scale.Max), c.meanLoss()*c.total
	for _, p := range c.errored {
		if old := d.scores(nil, p.old, c.Metric, c.sign); len(old) > 0 {
			lost += mean(old) - worst
		}
	}
	all := c.total + float64(len(c.errored))
	if !c.exceeds(lost / all) {
		return
	}
	d.warn("%s would be beyond its limit if the cases that errored are broken; `--resume` tries them again.", c.name())
	if len(c.errored) > 1 && 4*float64(len(c.errored)) > all && d.confirming() {
		c.Cases = ids(c.errored)
		c.settle(Inconclusive, "%d of %s cases errored, and the rest cannot speak for them.", len(c.errored), number(all))
	}
}
