package gate

import (
	"context"
	"errors"
	"math"
	"slices"
	"strings"

	"github.com/assay/assay/internal/eval"
)

const (
	// A failing must_pass case gets mustPassDraws more, and fails the gate on mustPassFailures of them.
	mustPassDraws    = 5
	mustPassFailures = 3
	// passMark is how far up its scale a passing score is: 4 out of 5.
	passMark = 0.75
)

// mustPassValues returns the values on which a must_pass case is held to account.
func (d *decision) mustPassValues() []eval.Definition {
	return slices.DeleteFunc(slices.Clone(d.Current.Definitions), func(def eval.Definition) bool {
		return !def.Main || def.AggregateOnly || def.Trust == eval.Untrusted
	})
}

// misses reports whether a draw's score falls short of a pass.
func (d *decision) misses(p *pair, r *eval.Result, def eval.Definition) bool {
	value, ok := d.score(r, def.Name)
	if !ok {
		return false
	}
	goodness, mark := def.Goodness(value), 0.0
	switch {
	case r.Notes[def.Name].Judge != "" || alwaysJudged(def):
		mark = passMark
	case def.Type == "by_type":
		mark = 1
	case d.Baseline != nil && (!redefined(d.Baseline, def) || slices.Contains(d.rescored, def.Name)):
		// An overlap of 0.4 may be a fine answer, so the case's own past sets the mark.
		if old := d.scores(nil, p.old, def.Name, 1); len(old) > 0 {
			mark = passMark * def.Goodness(mean(old))
		}
	}
	return goodness <= tolerance || goodness < mark-tolerance
}

// passes reads a draw as 1 for a pass and 0 for a failure. One that has an error
// and no failing score is neither.
func (d *decision) passes(p *pair, values []eval.Definition) reader {
	return func(r *eval.Result) (float64, bool) {
		if slices.ContainsFunc(values, func(def eval.Definition) bool { return d.misses(p, r, def) }) {
			return 0, true
		}
		return 1, !slices.ContainsFunc(values, func(def eval.Definition) bool { return failed(r, def.Name) })
	}
}

// checkMustPass adds one outcome for all the must_pass cases, new ones included.
func (d *decision) checkMustPass(ctx context.Context) error {
	marked := slices.DeleteFunc(slices.Clone(d.cases), func(p *pair) bool { return !p.now[0].MustPass })
	if len(marked) == 0 {
		return nil
	}
	c, values := newCheck(eval.Rule{Metric: MustPass}, eval.Definition{}), d.mustPassValues()
	d.checks = append(d.checks, c)
	if d.Baseline == nil {
		why, failing := noBaseline, slices.DeleteFunc(marked, func(p *pair) bool { return !d.alwaysMisses(p, values) })
		if len(failing) > 0 {
			why += ", and " + failedCases(ids(failing))
		}
		d.skip(c, why)
		c.method, c.NeedsBaseline = notAtAll, len(failing) == 0
		return nil
	}
	found := map[Verdict][]string{}
	for _, p := range marked {
		verdict, err := d.tryMustPass(ctx, p, values)
		if err != nil {
			return err
		}
		found[verdict] = append(found[verdict], p.id)
		if verdict == Fail {
			d.listMustPass(p, values)
		}
	}
	d.noteUnchecked(c, marked, found[Skipped], values)
	c.Compared = len(marked) - len(found[Skipped])
	c.Cases = append(c.Cases, slices.Concat(found[Fail], found[Inconclusive])...)
	switch {
	case len(found[Fail]) > 0:
		c.settle(Fail, "%s.", failedCases(found[Fail]))
	case len(c.Cases) > 0:
		c.settle(Inconclusive, "%s could not be shown to pass or to fail: %s.", count(len(c.Cases), "must_pass case"), names(c.Cases))
	case c.Compared == 0:
		c.settle(Skipped, "Skipped: no must_pass case has a score in this run.")
	default:
		c.settle(Pass, "%s passed.", count(c.Compared, "must_pass case"))
	}
	return nil
}

func failedCases(ids []string) string {
	return count(len(ids), "must_pass case") + " failed: " + names(ids)
}

// alwaysMisses reports whether a case failed in every draw that could be scored.
func (d *decision) alwaysMisses(p *pair, values []eval.Definition) bool {
	read := d.passes(p, values)
	drew := func(want float64) bool {
		return anyDraw(p.now, func(r *eval.Result) bool { v, ok := read(r); return ok && v == want })
	}
	return drew(0) && !drew(1)
}

// noteUnchecked names the must_pass cases that had no score, and the values that --no-judge kept from the others.
func (d *decision) noteUnchecked(c *check, marked []*pair, unscored []string, values []eval.Definition) {
	var why, unjudged []string
	if len(unscored) > 0 {
		why = append(why, count(len(unscored), "must_pass case")+" had no score in this run, and went unchecked: "+names(unscored))
	}
	for _, def := range values {
		if slices.ContainsFunc(marked, func(p *pair) bool { return p.now[0].Notes[def.Name].NoJudge }) {
			unjudged = append(unjudged, def.Name)
		}
	}
	if len(unjudged) > 0 {
		why = append(why, "--no-judge left out "+names(unjudged))
	}
	if c.whySkipped = strings.Join(why, "; "); len(unscored) < len(marked) {
		c.skippedPart = "Part of"
	}
}

func (d *decision) tryMustPass(ctx context.Context, p *pair, values []eval.Definition) (Verdict, error) {
	read := d.passes(p, values)
	passed, missed, scored := 0, 0, false
	for i := range p.now {
		if v, ok := read(&p.now[i]); ok {
			passed, missed = passed+int(v), missed+1-int(v)
		}
		scored = scored || slices.ContainsFunc(values, func(def eval.Definition) bool { _, ok := d.score(&p.now[i], def.Name); return ok })
	}
	// atHand is the verdict if no more can be learnt.
	atHand := Inconclusive
	switch {
	case passed > 0 && missed == 0 && scored:
		return Pass, nil
	case passed > 0 && missed == 0:
		return Skipped, nil
	case missed > 0 && (passed == 0 || !d.confirming()):
		atHand = Fail
	}
	if !d.confirming() || d.cannotDraw() != "" {
		return atHand, nil
	}
	verdict, err := d.redrawMustPass(ctx, p, read)
	if why, ok := errors.AsType[noMoreDraws](err); ok {
		d.warn("must_pass: settled on the draws at hand, because %s.", why)
		verdict, err = atHand, nil
	}
	if verdict == Pass && missed > 0 {
		d.warn("The must_pass case %s failed, then passed when asked again: it is flaky.", p.id)
	}
	return verdict, err
}

// redrawMustPass stops as soon as the draws left cannot change the verdict.
func (d *decision) redrawMustPass(ctx context.Context, p *pair, read reader) (Verdict, error) {
	failures := 0
	for n := 0; failures < mustPassFailures; n++ {
		if failures+mustPassDraws-n < mustPassFailures {
			return Pass, nil
		}
		passed, err := d.extra(ctx, []*pair{p}, n, read, MustPass+" "+p.id)
		if err != nil {
			return "", err
		}
		if math.IsNaN(passed[0]) {
			return "", drawsFailed
		}
		failures += 1 - int(passed[0])
	}
	return Fail, nil
}

// listMustPass shows a failed case among the broken ones, under the value that it missed.
func (d *decision) listMustPass(p *pair, values []eval.Definition) {
	for _, def := range values {
		if anyDraw(slices.Concat(p.now, p.fresh), func(r *eval.Result) bool { return d.misses(p, r, def) }) {
			d.report.Broken = append(d.report.Broken, d.caseChange(p, def, goodDirection(def)))
			return
		}
	}
}
