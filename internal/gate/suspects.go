package gate

import (
	"context"
	"math"
	"slices"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/stats"
)

// suspects returns the cases that moved by at least half the scale, and now score outside the range of their
// baseline scores. A direction of 1 gives those that got worse, and -1 those that got better.
func (c *comparison) suspects(direction float64) []*row {
	return c.filter(func(r *row) bool {
		return len(r.before) >= minBaselineRepeats && direction*r.drop() >= c.span()/2-tolerance && r.allOutsideBaseline(r.after)
	})
}

// expectedSuspects returns how many suspects flakiness alone would leave after this many retries. A flaky
// case stays a suspect only if its best samples all happen to be the baseline's, which is one arrangement of many.
func (c *comparison) expectedSuspects(retries int) float64 {
	own, all := 0.0, 0.0
	for _, r := range c.rows {
		chance := 1 / stats.Choose(len(r.before)+r.ownSamples+retries, len(r.before))
		if spread(r.before) > tolerance {
			own += chance
		}
		if len(r.before) >= minBaselineRepeats {
			all += chance
		}
	}
	// A small tag often shows no flaky case by luck, so assume at least the whole suite's share of flaky cases.
	return max(own, all*c.flakyShare)
}

// retrySuspectsOnce retries the rows. It returns those that stayed outside their baseline scores, and those that got no score.
func (d *decision) retrySuspectsOnce(ctx context.Context, c *check, rows []*row, n int) (stayed, unknown []*row, err error) {
	scores, err := d.retryScores(ctx, c, rows, n)
	for i, score := range scores {
		if math.IsNaN(score) {
			unknown = append(unknown, rows[i])
		} else if rows[i].outsideBaseline(score) {
			stayed = append(stayed, rows[i])
		}
	}
	return stayed, unknown, err
}

// retrySuspects catches a change that broke a few cases, which a test of the mean would miss.
// It retries each suspect until it recovers, and fails the check if more stay broken than flakiness explains.
func (d *decision) retrySuspects(ctx context.Context, c *check) error {
	dropped := c.suspects(1)
	var unknown []*row
	for retries := 0; c.exceedsLimit(c.dropFrom(dropped)); retries++ {
		p := stats.PoissonAtLeast(len(dropped), c.expectedSuspects(retries))
		if retries >= minSuspectRetries && p < suspectAlpha/d.testedRules {
			return d.offsetByFixedCases(ctx, c, dropped, retries, p)
		}
		if retries == maxSuspectRetries {
			d.warn("%s: %s scored worse than the baseline in all %d retries, but the suite is so flaky that this could be chance: %s.",
				c.name(), eval.Count(len(dropped), "case"), retries, listNames(caseIDs(pairsOf(dropped))))
			return nil
		}
		stayed, unscored, err := d.retrySuspectsOnce(ctx, c, dropped, retries)
		if err != nil {
			return err
		}
		dropped, unknown = stayed, append(unknown, unscored...)
	}
	if c.exceedsLimit(c.dropFrom(dropped) + c.dropFrom(unknown)) {
		return errRetriesFailed
	}
	return nil
}

// offsetByFixedCases fails the check, unless cases that stay fixed when retried make up for the broken ones.
func (d *decision) offsetByFixedCases(ctx context.Context, c *check, broken []*row, retries int, p float64) error {
	improved := c.suspects(-1)
	// A retry can only remove cases from improved, so a net drop beyond the limit is final.
	for n := 0; n < minSuspectRetries && !c.exceedsLimit(c.dropFrom(broken)+c.dropFrom(improved)); n++ {
		stayed, unknown, err := d.retrySuspectsOnce(ctx, c, improved, n)
		if err != nil {
			return err
		}
		improved = slices.Concat(stayed, unknown)
	}
	net := c.dropFrom(broken) + c.dropFrom(improved)
	if !c.exceedsLimit(net) {
		d.warn("%s: %s broke (%s), but the %s that got better made up for it.",
			c.name(), eval.Count(len(broken), "case"), listNames(idsByLargestDrop(broken)), eval.Count(len(improved), "case"))
		return nil
	}
	c.P, c.Cases = &p, idsByLargestDrop(broken)
	c.setVerdict(Fail, "%s broke and stayed broken in %d retries (%s). That worsens the mean by at least %s, beyond the limit of %s.",
		eval.Count(len(broken), "case"), retries, formatP(p), formatNumber(net), formatNumber(c.limit))
	return nil
}
