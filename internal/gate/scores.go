package gate

import (
	"context"
	"math"

	"github.com/assay/assay/internal/eval"
)

// The significance level of each step, before it is divided by the number of rules.
const (
	clearDropAlpha = 0.005
	suspectAlpha   = 0.01
	fullRetryAlpha = 0.02
	noRetryAlpha   = 0.05
)

const confirmOff = "gate.confirm is off, so the limit alone decides"

// How many times each step retries a case.
const (
	steadyRetries     = 3
	minSuspectRetries = 6
	maxSuspectRetries = 30
	maxFullRetries    = 3
)

// deterministic reports whether a value would be the same in every repeat: the outputs are recorded, and no judge scores them.
func (d *decision) deterministic(def eval.Definition) bool {
	return d.Current.Setup.Kind == eval.RecordedTarget && (def.Judge == "" || d.Current.Setup.NoJudge)
}

// compareScores decides a check if the samples at hand are enough, and otherwise leaves it for confirmScores.
func (d *decision) compareScores(c *check) {
	drop := c.meanDrop()
	dropIgnoringGains := c.dropFrom(c.filter(func(r *row) bool { return r.drop() > 0 }))
	switch {
	case !d.confirmEnabled():
		c.applyThreshold(drop, confirmOff)
	case d.deterministic(c.def):
		c.applyThreshold(drop, "the outputs are recorded, so a retry would not change them")
	case d.whyNoRetries() != "":
		d.decideScoresWithoutRetries(c, d.whyNoRetries())
	case !c.exceedsLimit(dropIgnoringGains), c.steady() && !c.exceedsLimit(drop):
		c.setVerdict(Pass, "%s.", c.describeChange(drop))
	case c.exceedsLimit(drop):
		if p := c.pValue(); p < clearDropAlpha/d.testedRules {
			c.P = &p
			c.setVerdict(Fail, "%s. That is too much to be chance (%s).", c.describeChange(drop), formatP(p))
		}
	}
	if !c.enoughRepeats && d.confirmEnabled() && d.whyNoRetries() == "" {
		d.warn("The baseline has fewer than three repeats of each case, so the gate cannot tell broken cases from flaky ones " +
			"and will miss more regressions. `assay baseline` records three.")
	}
}

// decideScoresWithoutRetries decides a check by one test on the samples at hand.
func (d *decision) decideScoresWithoutRetries(c *check, why cannotRetryError) {
	drop := c.meanDrop()
	if !c.exceedsLimit(drop) {
		c.setVerdict(Pass, "%s.", c.describeChange(drop))
		return
	}
	c.applyPValue(drop, c.pValue(), noRetryAlpha/d.testedRules, why)
}

func (c *check) applyPValue(drop, p, alpha float64, why cannotRetryError) {
	if c.P = &p; p < alpha {
		c.setVerdict(Fail, "%s. That is too much to be chance (%s).", c.describeChange(drop), formatP(p))
	} else {
		c.setVerdict(Inconclusive, "%s, but that could be chance (%s). The gate could not confirm it, because %s.",
			c.describeChange(drop), formatPAboveAlpha(p, alpha), why)
	}
}

// confirmScores runs the steps that need retries, the cheapest first, until one decides the check.
func (d *decision) confirmScores(ctx context.Context, c *check) error {
	var steps []func(context.Context, *check) error
	if c.steady() {
		steps = append(steps, d.retryChangedCases)
	}
	if c.enoughRepeats {
		steps = append(steps, d.retrySuspects)
	}
	for _, step := range append(steps, d.retryAllCases) {
		if err := step(ctx, c); err != nil || !c.undecided() {
			return err
		}
	}
	return nil
}

// retryScores returns each row's score in its nth retry, multiplied by the check's sign.
func (d *decision) retryScores(ctx context.Context, c *check, rows []*row, n int) ([]float64, error) {
	return d.retryValues(ctx, pairsOf(rows), n, func(r *eval.Result) (float64, bool) {
		v, ok := d.score(r, c.Metric)
		return c.sign * v, ok
	}, c.name())
}

// retryChangedCases fails a suite with no flaky case if every case that changed gets the same new score in each retry.
func (d *decision) retryChangedCases(ctx context.Context, c *check) error {
	if len(c.filter(func(r *row) bool { return spread(r.after) > tolerance })) > 0 {
		return nil
	}
	changed := c.filter(func(r *row) bool { return math.Abs(r.drop()) > tolerance })
	for n := range steadyRetries {
		scores, err := d.retryScores(ctx, c, changed, n)
		if err != nil {
			return err
		}
		for i, r := range changed {
			if math.IsNaN(scores[i]) || math.Abs(scores[i]-r.after[0]) > tolerance {
				return nil
			}
		}
	}
	c.setVerdict(Fail, "%s. No case varies in the baseline, and %s that changed kept the new score in all %d retries.",
		c.describeChange(c.meanDrop()), eval.Count(len(changed), "case"), steadyRetries)
	return nil
}

// retryAllCases decides a drop that is spread over many cases, by retrying all of them.
func (d *decision) retryAllCases(ctx context.Context, c *check) error {
	p := 1.0
	for c.fullRetries < maxFullRetries && c.exceedsLimit(c.meanDrop()) {
		scores, err := d.retryScores(ctx, c, c.rows, c.fullRetries)
		if err != nil {
			return err
		}
		if !mostlyScored(scores) {
			return errRetriesFailed
		}
		for i, r := range c.rows {
			if !math.IsNaN(scores[i]) {
				r.after = append(r.after, scores[i])
			}
		}
		c.fullRetries++
		if c.exceedsLimit(c.meanDrop()) {
			if p = c.pValue(); p < fullRetryAlpha/d.testedRules {
				break
			}
		}
	}
	d.decideAfterFullRetries(c, p)
	return nil
}

func (d *decision) decideAfterFullRetries(c *check, p float64) {
	changed, after := c.describeChange(c.meanDrop()), "after "+eval.Count(c.fullRetries, "retry")+" of every case"
	alpha := fullRetryAlpha / d.testedRules
	switch {
	case c.fullRetries == 0:
		c.setVerdict(Pass, "%s.", changed)
		return
	case !c.exceedsLimit(c.meanDrop()):
		c.setVerdict(Pass, "%s, %s.", changed, after)
		return
	case p < alpha:
		c.setVerdict(Fail, "%s, %s. That is too much to be chance (%s).", changed, after, formatP(p))
	case !c.enoughRepeats:
		c.setVerdict(Inconclusive, "%s, but %s that could still be chance (%s). The baseline has too few repeats to tell.",
			changed, after, formatPAboveAlpha(p, alpha))
	default:
		c.setVerdict(Pass, "%s, but %s that could still be chance (%s).", changed, after, formatPAboveAlpha(p, alpha))
		d.warn("%s: %s", c.name(), c.Reason)
	}
	c.P = &p
}
