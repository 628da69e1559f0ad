package gate

import (
	"context"
	"errors"
	"math"
	"slices"
	"strings"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/stats"
)

const (
	// A failing must_pass case gets up to mustPassRetries retries, and fails the gate if mustPassFailures of them fail.
	mustPassRetries  = 5
	mustPassFailures = 3
	// passThreshold is how far up its scale a passing score is: 4 out of 5.
	passThreshold = 0.75
)

// mustPassValues returns the values that a must_pass case has to pass.
func (d *decision) mustPassValues() []eval.Definition {
	return slices.DeleteFunc(slices.Clone(d.Current.Definitions), func(def eval.Definition) bool {
		return !def.Main || def.AggregateOnly || def.Trust == eval.Untrusted
	})
}

// failsValue reports whether a sample's score for one value is too low to pass.
func (d *decision) failsValue(p *pair, s *sample, def eval.Definition) bool {
	value, ok := d.score(s, def.Name)
	if !ok {
		return false
	}
	goodness, threshold := def.Normalize(value), 0.0
	switch {
	case s.mark(def.Name).note.Judge != "" || alwaysJudged(def):
		threshold = passThreshold
	case def.Type == "by_type":
		threshold = 1
	case d.Baseline != nil && (!definitionChanged(d.Baseline, def) || slices.Contains(d.rescored, def.Name)):
		// An overlap of 0.4 may be a fine answer, so the threshold comes from the case's baseline score.
		if old := d.scores(nil, p.baseline, def.Name, 1); len(old) > 0 {
			threshold = passThreshold * def.Normalize(stats.Average(old))
		}
	}
	return goodness <= tolerance || goodness < threshold-tolerance
}

// passFailValue returns a function that reads a sample as 1 for a pass and 0 for a failure.
// A sample with an error and no failing score has no value.
func (d *decision) passFailValue(p *pair, values []eval.Definition) valueFunc {
	return func(s *sample) (float64, bool) {
		if slices.ContainsFunc(values, func(def eval.Definition) bool { return d.failsValue(p, s, def) }) {
			return 0, true
		}
		return 1, !slices.ContainsFunc(values, func(def eval.Definition) bool { return s.errored(def.Name) })
	}
}

// checkMustPass adds one outcome for all the must_pass cases, new ones included.
func (d *decision) checkMustPass(ctx context.Context) error {
	marked := slices.DeleteFunc(slices.Clone(d.cases), func(p *pair) bool { return !p.now.mustPass })
	if len(marked) == 0 {
		return nil
	}
	c, values := newCheck(eval.Rule{Metric: MustPass}, eval.Definition{}), d.mustPassValues()
	d.checks = append(d.checks, c)
	if d.Baseline == nil {
		why, failing := noBaseline, slices.DeleteFunc(marked, func(p *pair) bool { return !d.alwaysFails(p, values) })
		if len(failing) > 0 {
			why += ", and " + describeMustPassFailures(caseIDs(failing))
		}
		d.skip(c, why)
		c.method, c.NeedsBaseline = notCompared, len(failing) == 0
		return nil
	}
	found := map[Verdict][]string{}
	for _, p := range marked {
		verdict, err := d.decideMustPass(ctx, p, values)
		if err != nil {
			return err
		}
		found[verdict] = append(found[verdict], p.id)
		if verdict == Fail {
			d.listMustPass(p, values)
		}
	}
	d.noteUnchecked(c, marked, found[Skipped], values)
	c.Compared, c.Unchecked = len(marked)-len(found[Skipped]), found[Skipped]
	c.Cases = append(c.Cases, slices.Concat(found[Fail], found[Inconclusive])...)
	switch {
	case len(found[Fail]) > 0:
		c.setVerdict(Fail, "%s.", describeMustPassFailures(found[Fail]))
	case len(c.Cases) > 0:
		c.setVerdict(Inconclusive, "%s errored or gave mixed results, and retries could not decide: %s.",
			eval.Count(len(c.Cases), "must_pass case"), listNames(c.Cases))
	case c.Compared == 0:
		c.setVerdict(Skipped, "Skipped: no must_pass case has a score in this run.")
	default:
		c.setVerdict(Pass, "%s passed.", eval.Count(c.Compared, "must_pass case"))
	}
	return nil
}

func describeMustPassFailures(ids []string) string {
	return eval.Count(len(ids), "must_pass case") + " failed: " + listNames(ids)
}

// alwaysFails reports whether a case failed in every sample that could be scored.
func (d *decision) alwaysFails(p *pair, values []eval.Definition) bool {
	read := d.passFailValue(p, values)
	has := func(want float64) bool {
		return anySample(p.current, func(s *sample) bool { v, ok := read(s); return ok && v == want })
	}
	return has(0) && !has(1)
}

// noteUnchecked names the must_pass cases that had no score, and the values that --no-judge left unchecked.
func (d *decision) noteUnchecked(c *check, marked []*pair, unscored []string, values []eval.Definition) {
	var why, unjudged []string
	if len(unscored) > 0 {
		why = append(why, eval.Count(len(unscored), "must_pass case")+" had no score in this run, and went unchecked: "+listNames(unscored))
	}
	for _, def := range values {
		if slices.ContainsFunc(marked, func(p *pair) bool { return p.current[0].mark(def.Name).note.NoJudge }) {
			unjudged = append(unjudged, def.Name)
		}
	}
	if len(unjudged) > 0 {
		why = append(why, "--no-judge left out "+listNames(unjudged))
	}
	if c.whySkipped = strings.Join(why, "; "); len(unscored) < len(marked) {
		c.skippedPart = "Part of"
	}
}

func (d *decision) decideMustPass(ctx context.Context, p *pair, values []eval.Definition) (Verdict, error) {
	read := d.passFailValue(p, values)
	passed, failed, scored := 0, 0, false
	for i := range p.current {
		if v, ok := read(&p.current[i]); ok {
			passed, failed = passed+int(v), failed+1-int(v)
		}
		for _, def := range values {
			_, ok := d.score(&p.current[i], def.Name)
			scored = scored || ok
		}
	}
	// withoutRetries is the verdict if the case cannot be retried.
	withoutRetries := Inconclusive
	switch {
	case passed > 0 && failed == 0 && scored:
		return Pass, nil
	case passed > 0 && failed == 0:
		return Skipped, nil
	case failed > 0 && (passed == 0 || !d.confirmEnabled()):
		withoutRetries = Fail
	}
	if !d.confirmEnabled() || d.whyNoRetries() != "" {
		return withoutRetries, nil
	}
	verdict, err := d.retryMustPass(ctx, p, read)
	if why, ok := errors.AsType[cannotRetryError](err); ok {
		d.warn("must_pass: decided without further retries, because %s.", why)
		verdict, err = withoutRetries, nil
	}
	if verdict == Pass && failed > 0 {
		d.warn("The must_pass case %s failed, then passed when retried: it is flaky.", p.id)
	}
	return verdict, err
}

// retryMustPass retries a case, and stops as soon as the remaining retries cannot change the verdict.
func (d *decision) retryMustPass(ctx context.Context, p *pair, read valueFunc) (Verdict, error) {
	failures := 0
	for n := 0; failures < mustPassFailures; n++ {
		if failures+mustPassRetries-n < mustPassFailures {
			return Pass, nil
		}
		passed, err := d.retryValues(ctx, []*pair{p}, n, read, MustPass+" "+p.id)
		if err != nil {
			return "", err
		}
		if math.IsNaN(passed[0]) {
			return "", errRetriesFailed
		}
		failures += 1 - int(passed[0])
	}
	return Fail, nil
}

// listMustPass shows a failed case among the broken ones, under the first value that it failed.
func (d *decision) listMustPass(p *pair, values []eval.Definition) {
	for _, def := range values {
		if anySample(slices.Concat(p.current, p.retries), func(s *sample) bool { return d.failsValue(p, s, def) }) {
			d.listCase(&d.report.Broken, p, def, betterSign(def))
			return
		}
	}
}
