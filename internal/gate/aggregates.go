package gate

import (
	"strings"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/stats"
)

func summaryOf(run *eval.Run, tag string) eval.Summary {
	if tag == "" {
		return run.Summary
	}
	return run.ByTag[tag]
}

// runValue returns a run's overall value for a rule, with its interval. It covers all the run's cases, shared or not.
func (d *decision) runValue(run *eval.Run, c *check) (*float64, *[2]float64) {
	summary := summaryOf(run, c.Tag)
	if value, ok := summary.Metrics[c.Metric]; ok {
		if s := summary.Statistics[c.Metric]; s.Low != nil && s.High != nil {
			return &value, &[2]float64{*s.Low, *s.High}
		}
		return &value, nil
	}
	// A run's summary may lack a figure that its results give, such as a tag's latency.
	percentile, timed := eval.FindPercentile(c.Metric)
	var scores stats.Mean
	var times []float64
	cases, _ := eval.GroupByCase(run.Results)
	for _, samples := range cases {
		if (&pair{current: samples}).hasTag(c.Tag) {
			scores.Add(d.scores(nil, samples, c.Metric, 1)...)
			times = percentile.Timing.Append(times, samples)
		}
	}
	if timed {
		return quantile(times, percentile)
	}
	if value, ok := scores.Value(); ok && c.def.Audit == 0 {
		return &value, intervalEnds(scores.Interval(stats.Scale{Min: c.def.Min, Max: c.def.Max}))
	}
	return nil, nil
}

// fillRunValues gives the outcome both runs' overall values. It leaves out the baseline's if that is not comparable.
func (d *decision) fillRunValues(c *check) {
	c.CurrentValue, c.CurrentInterval = d.runValue(d.Current, c)
	if d.Baseline != nil && !definitionChanged(d.Baseline, c.def) && !skippedByNoJudge(c.def, d.Current) {
		c.BaselineValue, c.BaselineInterval = d.runValue(d.Baseline, c)
	}
}

// compareAggregates applies the limit, with no test, to a value that exists only for a whole run.
func (d *decision) compareAggregates(c *check) {
	d.fillRunValues(c)
	overlap := d.report.Dataset
	switch {
	case c.CurrentValue == nil:
		d.skip(c, "this run has no value for it")
	case c.BaselineValue == nil:
		d.skip(c, "it is computed over a whole run, and the baseline has no comparable value")
	case overlap.NotRun > 0 && c.Tag == "":
		d.skip(c, "it is computed over a whole run, and this run covers only part of the baseline's cases")
	default:
		if len(overlap.Added)+len(overlap.Edited)+len(overlap.Removed)+overlap.NotRun > 0 {
			d.warn("%s is computed over a whole run, so it was compared over two different sets of cases.", c.name())
		}
		drop := c.sign * (*c.BaselineValue - *c.CurrentValue)
		c.applyThreshold(drop, "it is computed over a whole run, so the limit alone decides")
		c.Compared, c.improved = summaryOf(d.Current, c.Tag).Cases, c.exceedsLimit(-drop)
	}
}

// checkBounds applies min and max to the current run's overall value.
func (d *decision) checkBounds(c *check) {
	if c.method == notCompared || c.method == byWinRate || c.Rule.Min == nil && c.Rule.Max == nil {
		return
	}
	value, _ := d.runValue(d.Current, c)
	if value == nil {
		why := "this run has no value for it"
		if eval.IsPercentile(c.Metric) {
			why = c.whyNoTiming(d.Current, "this run")
		}
		switch {
		case c.undecided() || c.NeedsBaseline:
			d.skip(c, why)
		case c.Verdict != Skipped:
			c.whySkipped, c.skippedPart = why, limitKeys(c.Rule, "min", "max")
		}
		return
	}
	verdict, description := c.compareWithBounds(*value)
	sentence := "This run's value of " + c.withUnit(*value) + " is " + description + "."
	switch {
	case c.undecided() || c.Verdict == Skipped:
		c.skippedPart = limitKeys(c.Rule, "max_drop", "max_rise")
		c.setVerdict(verdict, "%s", sentence)
	case verdict == Fail:
		c.setVerdict(Fail, "%s %s", sentence, c.Reason)
	}
}

// compareWithBounds checks a value against min and max, and describes the result: "below the minimum of 0.9".
func (c *check) compareWithBounds(value float64) (Verdict, string) {
	low, high := c.Rule.Min, c.Rule.Max
	switch {
	case low != nil && value < *low-tolerance:
		return Fail, "below the minimum of " + c.withUnit(*low)
	case high != nil && value > *high+tolerance:
		return Fail, "above the maximum of " + c.withUnit(*high)
	}
	var bounds []string
	if low != nil {
		bounds = append(bounds, "at least the minimum of "+c.withUnit(*low))
	}
	if high != nil {
		bounds = append(bounds, "at most the maximum of "+c.withUnit(*high))
	}
	return Pass, strings.Join(bounds, " and ")
}
