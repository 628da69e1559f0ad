package gate

import (
	"context"
	"math"
	"slices"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/gate/belief"
)

// thresholds say how sure the gate must be. They apply to the probability that a rule's real drop is beyond its limit.
// As a rule uses up its retries, pass and fail both move to last.
type thresholds struct {
	pass, fail, last float64
	// anyDrop is how probable a drop of any size must be for the rule to fail. It protects a suite that is too noisy for its limit.
	anyDrop float64
}

var (
	strict = thresholds{pass: 0.01, fail: 0.98, last: 0.6, anyDrop: 0.98}
	// With no history, the baseline's own error limits what retries can show, so the gate stops sooner.
	// That holds most for graded scores, whose noise is spread over every case.
	firstBinomial = thresholds{pass: 0.02, fail: 0.95, last: 0.5}
	firstNormal   = thresholds{pass: 0.12, fail: 0.7, last: 0.5, anyDrop: 0.95}
)

// A rule that cannot be retried has these in place of fail and, for graded scores, anyDrop.
const noRetryFail, noRetryAnyDrop = 0.7, 0.95

const (
	// A rule's retries come in at most maxRounds rounds, and add up to at most maxRuns times its cases, or minCalls.
	maxRounds, maxRuns, minCalls = 30, 3, 100
	// steadyRetries is how often a changed case must repeat its score in a suite where no case has ever varied.
	steadyRetries = 3
	// noRetryAlpha is the significance level of the tests that decide without a posterior.
	noRetryAlpha = 0.05
)

const confirmOff = "gate.confirm is off, so the limit alone decides"

// deterministic reports whether a value would be the same in every repeat: each case has one recorded output, and no judge scores it.
func (d *decision) deterministic(def eval.Definition) bool {
	return d.Current.Setup.Kind == eval.RecordedTarget && (def.Judge == "" || d.Current.Setup.NoJudge) && !d.recordedTrials
}

// compareScores decides a check if the samples at hand are enough, and otherwise leaves it for confirmScores.
func (d *decision) compareScores(c *check) {
	switch drop := c.meanDrop(); {
	case !d.confirmEnabled():
		c.applyThreshold(drop, confirmOff)
	case d.deterministic(c.def):
		c.applyThreshold(drop, "the outputs are recorded, so a retry would not change them")
	case c.steady && !c.exceedsLimit(drop), !slices.ContainsFunc(c.rows, (*row).fell):
		c.setVerdict(Pass, "%s.", c.describeChange(drop))
	case d.whyNoRetries() != "":
		d.decideScoresWithoutRetries(c, d.whyNoRetries())
	default:
		if e := d.estimate(c); !c.steady || e.Beyond > strict.pass {
			d.decideIfSure(c, e, 0)
		}
	}
	if !c.enoughRepeats && d.confirmEnabled() && d.whyNoRetries() == "" {
		d.warn("The baseline has fewer than three repeats of each case, so the gate cannot tell broken cases from flaky ones " +
			"and will miss more regressions. `assay baseline` records three.")
	}
}

func (c *check) thresholds() thresholds {
	switch {
	case c.hasHistory || c.steady || !c.enoughRepeats:
		return strict
	case c.model.Binomial():
		return firstBinomial
	}
	return firstNormal
}

// decideIfSure gives a verdict if the estimate is past a threshold. spent is the share of the rule's retries that is used up.
func (d *decision) decideIfSure(c *check, e *belief.Estimate, spent float64) {
	t := c.thresholds()
	relaxed := func(threshold float64) float64 { return threshold + (t.last-threshold)*spent*spent }
	switch {
	case e.Beyond > strict.fail, c.enoughRepeats && e.Beyond >= relaxed(t.fail) && e.AnyDrop >= t.anyDrop:
		d.concludeScores(c, e, Fail)
	case e.Beyond < relaxed(t.pass), spent == 1 && c.enoughRepeats:
		d.concludeScores(c, e, Pass)
	case spent == 1:
		d.concludeScores(c, e, Inconclusive)
		c.Reason += " The baseline has too few repeats to tell."
	}
}

// confirmScores retries the cases that would tell most, a few at a time, until the gate is sure.
func (d *decision) confirmScores(ctx context.Context, c *check) error {
	if c.steady {
		if err := d.retryChangedCases(ctx, c); err != nil || !c.undecided() {
			return err
		}
	}
	allowed, calls := max(maxRuns*len(c.rows), minCalls), 0
	for round := 0; ; round++ {
		e := d.estimate(c)
		if d.decideIfSure(c, e, min(max(float64(calls)/float64(allowed), float64(round)/maxRounds), 1)); !c.undecided() {
			return nil
		}
		var chosen []*pair
		size := min(max(len(c.rows)/10, 5), max(d.retryBudget-d.report.ExtraCalls, 1))
		for _, i := range e.WorthRetrying() {
			if p := c.rows[i].pair; len(chosen) < size && !p.keepsErroring(d.scoreOf(c)) {
				chosen = append(chosen, p)
			}
		}
		if len(chosen) == 0 {
			return errRetriesFailed
		}
		if err := d.retry(ctx, chosen, c.name()); err != nil {
			return err
		}
		calls += len(chosen)
	}
}

// decideScoresWithoutRetries decides a check on the samples at hand.
func (d *decision) decideScoresWithoutRetries(c *check, why cannotRetryError) {
	drop := c.meanDrop()
	if !c.hasHistory { // With so little to learn from, an exact test does better than the model.
		if c.exceedsLimit(drop) {
			c.applyPValue(drop, c.pValue(), noRetryAlpha/d.testedRules, why)
		} else {
			c.setVerdict(Pass, "%s.", c.describeChange(drop))
		}
		return
	}
	switch e := d.estimate(c); {
	case e.Beyond > noRetryFail && (c.model.Binomial() || e.AnyDrop >= noRetryAnyDrop):
		d.concludeScores(c, e, Fail)
	case e.Beyond > 0.5, c.exceedsLimit(drop) && (c.steady || e.Beyond > strict.pass):
		d.concludeScores(c, e, Inconclusive)
		c.Reason += " The gate could not confirm it, because " + why.Error() + "."
	default:
		d.concludeScores(c, e, Pass)
	}
}

func (c *check) applyPValue(drop, p, alpha float64, why cannotRetryError) {
	if c.P = &p; p < alpha {
		c.setVerdict(Fail, "%s. That is too much to be chance (%s).", c.describeChange(drop), formatP(p))
	} else {
		c.setVerdict(Inconclusive, "%s, but that could be chance (%s). The gate could not confirm it, because %s.",
			c.describeChange(drop), formatPAboveAlpha(p, alpha), why)
	}
}

// scoreOf returns a function that reads the check's value, multiplied by its sign.
func (d *decision) scoreOf(c *check) valueFunc {
	return func(s *sample) (float64, bool) {
		v, ok := d.score(s, c.Metric)
		return c.sign * v, ok
	}
}

// retryChangedCases fails a suite in which no case has ever varied, if every case that changed keeps its new score in each retry.
func (d *decision) retryChangedCases(ctx context.Context, c *check) error {
	changed := c.filter(func(r *row) bool { return math.Abs(r.drop()) > tolerance })
	for n := range steadyRetries {
		scores, err := d.retryValues(ctx, pairsOf(changed), n, d.scoreOf(c), c.name())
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
