package gate

import (
	"context"
	"math"
	"slices"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/stats"
)

const (
	// With fewer than minTimedCases, the test of a high percentile has no power.
	minTimedCases = 50
	// At most maxTimedRetries cases are retried to confirm a rise, which is enough to bound p99.
	maxTimedRetries = 400
	// timedRounds is how often they are retried at most.
	timedRounds = 3
)

// percentile returns what a rule on a time measures.
func (c *check) percentile() eval.Percentile {
	p, _ := eval.FindPercentile(c.Metric)
	return p
}

// quantile sorts times, and returns their percentile and its interval.
func quantile(times []float64, p eval.Percentile) (*float64, *[2]float64) {
	slices.Sort(times)
	ms, ok := stats.Quantile(times, p.Quantile)
	if !ok {
		return nil, nil
	}
	return &ms, intervalEnds(stats.QuantileInterval(times, p.Quantile))
}

// whyNoTiming says why a run lacks the rule's time.
func (c *check) whyNoTiming(run *side, name string) string {
	timing := "latency"
	if eval.IsFirstToken(c.Metric) {
		timing = "time to first token"
	}
	switch {
	case run.run.Setup.Batch:
		return name + " was batched, and batched calls have no " + timing
	case run.run.Setup.Kind == eval.RecordedTarget:
		return name + " scored recorded outputs, which have no " + timing
	case eval.IsFirstToken(c.Metric) && run.hasTimes(eval.Latency):
		return name + " has no " + timing + ", because its answers were not streamed"
	}
	return name + " has no timed calls; cached answers have no " + timing
}

// timesOf returns all the baseline's times and all the current times of some rows.
func timesOf(rows []*row) (before, after []float64) {
	for _, r := range rows {
		before, after = append(before, r.before...), append(after, r.after...)
	}
	return before, after
}

// testRise returns how far the rule's percentile rose over some rows, and the p-value for a rise beyond the limit.
func (c *check) testRise(rows []*row) (ms, p float64) {
	before, after := timesOf(rows)
	from, _ := quantile(before, c.percentile())
	to, _ := quantile(after, c.percentile())
	before, after = before[:0], after[:0]
	for _, r := range rows {
		n := min(len(r.before), len(r.after))
		before, after = append(before, r.before[:n]...), append(after, r.after[:n]...)
	}
	return *to - *from, stats.QuantileRiseTest(before, after, c.percentile().Quantile, c.limit)
}

// compareTimes decides a rule on a time, unless it shows a rise that retries could confirm.
// Its rows hold milliseconds, which are not multiplied by the sign.
func (d *decision) compareTimes(c *check) {
	read := timeOf(c.percentile().Timing)
	for _, p := range withTag(d.shared, c.Tag) {
		r := &row{pair: p, before: appendValues(nil, p.baseline, read), after: appendValues(nil, p.current, read)}
		if len(r.before) > 0 && len(r.after) > 0 {
			c.rows = append(c.rows, r)
		}
	}
	if len(c.rows) == 0 {
		d.handleMissingTimes(c)
		return
	}
	before, after := timesOf(c.rows)
	c.BaselineValue, c.BaselineInterval = quantile(before, c.percentile())
	c.CurrentValue, c.CurrentInterval = quantile(after, c.percentile())
	c.Compared = len(c.rows)
	rise := *c.CurrentValue - *c.BaselineValue
	c.improved = c.exceedsLimit(-rise) && c.BaselineInterval != nil && c.CurrentInterval != nil &&
		c.CurrentInterval[1] < c.BaselineInterval[0]
	switch usual, recordings := d.usualTime(c); {
	case !d.confirmEnabled() || !c.exceedsLimit(rise):
		c.applyThreshold(rise, confirmOff)
	case !c.exceedsLimit(*c.CurrentValue - usual):
		c.setVerdict(Pass, "%s, but the baseline was fast by chance. The rise from %s, "+
			"the mean of its last %d recordings, is within the limit.",
			c.describeChange(rise), c.withUnit(usual), recordings)
	case d.whyNoRetries() != "":
		d.decideTimesWithoutRetries(c, d.whyNoRetries())
	}
}

// usualTime returns the mean of a percentile over the baseline's last recordings, and their number. It
// goes back only while they lie within the baseline's own interval, since one outside it shows a real change.
func (d *decision) usualTime(c *check) (ms float64, recordings int) {
	times, in := []float64{*c.BaselineValue}, c.BaselineInterval
	if c.Tag == "" && d.report.Dataset.NotRun == 0 && in != nil && d.Baseline.Accepted == "" {
		for _, earlier := range slices.Backward(d.Baseline.Recordings) {
			ms, timed := earlier.Times[c.Metric]
			if !timed || ms < in[0] || ms > in[1] {
				break
			}
			if times = append(times, ms); earlier.Accepted != "" {
				break
			}
		}
	}
	return stats.Average(times), len(times)
}

// handleMissingTimes deals with a rule for which no case was timed in both runs.
func (d *decision) handleMissingTimes(c *check) {
	_, before := summaryOf(d.Baseline, c.Tag).Metrics[c.Metric]
	_, now := summaryOf(d.Current, c.Tag).Metrics[c.Metric]
	switch {
	case before && now && !d.now.hasTimes(c.percentile().Timing):
		c.method = byAggregate
		d.compareAggregates(c)
	case before && now:
		d.skip(c, "no case was timed in both runs")
	case now:
		d.skip(c, c.whyNoTiming(d.was, "the baseline"))
	case !before && len(d.Gate.Rules) == 0 && !d.Current.Setup.Batch:
		// This is a default rule that never applied, so it needs no warning.
		c.method = notCompared
		c.setVerdict(Skipped, "Skipped: %s.", c.whyNoTiming(d.now, "this run"))
	default:
		d.skip(c, c.whyNoTiming(d.now, "this run"))
	}
}

func (d *decision) decideTimesWithoutRetries(c *check, why cannotRetryError) {
	rise, p := c.testRise(c.rows)
	if len(c.rows) < minTimedCases {
		c.setVerdict(Inconclusive, "%s, but with fewer than %d cases that could be chance. The gate could not confirm it, because %s.",
			c.describeChange(rise), minTimedCases, why)
		return
	}
	c.applyPValue(rise, p, noRetryAlpha, why)
}

// confirmTimes fails a rise only if retries show it too, since a slow minute
// at the provider slows a whole run and looks significant to any test.
func (d *decision) confirmTimes(ctx context.Context, c *check) error {
	chosen := make([]*row, min(len(c.rows), maxTimedRetries))
	for i := range chosen {
		chosen[i] = c.rows[i*len(c.rows)/len(chosen)]
	}
	first := c.describeChange(*c.CurrentValue - *c.BaselineValue)
	for n := range timedRounds {
		times, err := d.retryValues(ctx, pairsOf(chosen), n, timeOf(c.percentile().Timing), c.name())
		if err != nil {
			return err
		}
		if !mostlyScored(times) {
			return errRetriesFailed
		}
		var retried []*row
		for i, r := range chosen {
			if !math.IsNaN(times[i]) {
				retried = append(retried, &row{before: r.before, after: times[i : i+1]})
			}
		}
		rise, p := c.testRise(retried)
		if !c.exceedsLimit(rise) {
			c.setVerdict(Pass, "%s, but the rise was within the limit when the cases were retried.", first)
			d.warn("%s: %s", c.name(), c.Reason)
			return nil
		}
		if len(retried) >= minTimedCases && p < noRetryAlpha {
			c.P = &p
			c.setVerdict(Fail, "%s, and by %s when the cases were retried (%s).", first, c.withUnit(rise), formatP(p))
			return nil
		}
	}
	c.setVerdict(Fail, "%s, and was beyond it again in all %d retries.", first, timedRounds)
	return nil
}
