package gate

import (
	"cmp"
	"slices"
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
func (d *decision) runValue(run *side, c *check) (*float64, *[2]float64) {
	summary := summaryOf(run.run, c.Tag)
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
	for _, one := range run.cases {
		if c.Tag == "" || slices.Contains(one.tags, c.Tag) {
			scores.Add(d.scores(nil, one.samples, c.Metric, 1)...)
			times = appendValues(times, one.samples, timeOf(percentile.Timing))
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
	c.CurrentValue, c.CurrentInterval = d.runValue(d.now, c)
	if d.Baseline != nil && !definitionChanged(d.Baseline, c.def) && !skippedByNoJudge(c.def, d.Current) {
		c.BaselineValue, c.BaselineInterval = d.runValue(d.was, c)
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
	value, _ := d.runValue(d.now, c)
	if value == nil {
		why := "this run has no value for it"
		if eval.IsPercentile(c.Metric) {
			why = c.whyNoTiming(d.now, "this run")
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
	if verdict == Fail {
		d.listOutOfBounds(c, *value)
	}
	sentence := "This run's value of " + c.withUnit(*value) + " is " + description + "."
	switch {
	case c.undecided() || c.Verdict == Skipped:
		c.skippedPart = limitKeys(c.Rule, "max_drop", "max_rise")
		c.setVerdict(verdict, "%s", sentence)
	case verdict == Fail:
		c.setVerdict(Fail, "%s %s", sentence, c.Reason)
	}
}

// listOutOfBounds names the cases that are themselves on the wrong side of the bound that a value broke, the furthest first.
func (d *decision) listOutOfBounds(c *check, value float64) {
	bound, direction := c.Rule.Max, -1.0
	if c.Rule.Min != nil && value < *c.Rule.Min {
		bound, direction = c.Rule.Min, 1
	}
	read := valueFunc(func(s *sample) (float64, bool) { return d.score(s, c.Metric) })
	if eval.IsPercentile(c.Metric) {
		read = timeOf(c.percentile().Timing)
	}
	short := map[*pair]float64{}
	pairs := slices.DeleteFunc(withTag(d.cases, c.Tag), func(p *pair) bool {
		if values := appendValues(nil, p.current, read); values != nil {
			short[p] = direction * (*bound - stats.Average(values))
		}
		return short[p] <= tolerance
	})
	slices.SortStableFunc(pairs, func(a, b *pair) int { return cmp.Compare(short[b], short[a]) })
	if c.CasesOutOfBounds = caseIDs(pairs); len(c.Cases) == 0 {
		c.Cases = c.CasesOutOfBounds
	}
	if eval.IsPercentile(c.Metric) {
		return
	}
	listed := map[string]bool{}
	for _, change := range d.report.OutOfBounds {
		listed[change.CaseID] = true
	}
	for _, p := range pairs {
		if !listed[p.id] {
			d.listCase(&d.report.OutOfBounds, p, c.def, direction)
		}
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
