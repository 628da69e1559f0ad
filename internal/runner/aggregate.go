package runner

import (
	"math"
	"slices"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/metric"
	"github.com/assay/assay/internal/stats"
)

// histogramBins suits the usual scales: no whole score of 1–5 or 0–5 shares a bin.
const histogramBins = 10

// aggregator computes the summary of a run, or of one tag or difficulty. Of each sample it keeps only the timings in memory.
type aggregator struct {
	cases      int
	values     []valueTotals
	times      [eval.NumTimings][]float64
	aggregates []metric.Aggregate
	// wrongAnswers is nil unless the suite scores both a retrieval and an answer.
	wrongAnswers *eval.WrongAnswers
}

// valueTotals accumulates the scores of one metric value.
type valueTotals struct {
	definition eval.Definition
	mean       stats.Mean
	counts     eval.Statistic
	bins       [histogramBins]int
}

func newAggregator(metrics []*metric.Built) *aggregator {
	a := &aggregator{}
	var definitions []eval.Definition
	for _, m := range metrics {
		definitions = append(definitions, m.Definitions...)
		for _, d := range m.Definitions {
			if !d.AggregateOnly {
				a.values = append(a.values, valueTotals{definition: d})
			}
		}
		if aggregate := m.NewAggregate(); aggregate != nil {
			a.aggregates = append(a.aggregates, aggregate)
		}
	}
	a.wrongAnswers = eval.NewWrongAnswers(definitions)
	return a
}

func (a *aggregator) add(c *eval.Case, results []eval.Result) {
	a.cases++
	a.wrongAnswers.Add(results)
	for i := range a.values {
		a.values[i].add(results)
	}
	for timing := range eval.NumTimings {
		a.times[timing] = timing.Append(a.times[timing], results)
	}
	for _, aggregate := range a.aggregates {
		aggregate.Add(c, results)
	}
}

// add takes the samples of one case. It averages them first, so each case counts once in the mean and its interval.
func (v *valueTotals) add(results []eval.Result) {
	d := v.definition
	scores := make([]float64, 0, 8)
	for i := range results {
		score := results[i].Score(d.Name)
		switch score.Status {
		case eval.Scored:
			v.counts.Scored++
		case eval.FailedRequired:
			v.counts.FailedRequired++
		case eval.Skipped:
			v.counts.Skipped++
		default: // the metric failed, or the target did and left nothing to score
			v.counts.Errored++
		}
		if score.Status.HasValue() {
			scores = append(scores, score.Value)
			if d.Max > d.Min {
				v.bins[min(max(int((score.Value-d.Min)/(d.Max-d.Min)*histogramBins), 0), histogramBins-1)]++
			}
		}
	}
	v.mean.Add(scores...)
}

func (a *aggregator) summary(histograms bool) eval.Summary {
	s := eval.Summary{Cases: a.cases, Metrics: map[string]float64{}, Statistics: map[string]eval.Statistic{}}
	for _, v := range a.values {
		d, statistic := v.definition, v.counts
		if mean, ok := v.mean.Value(); ok {
			s.Metrics[d.Name] = roundOffNoise(mean)
			if histograms && d.Max > d.Min {
				statistic.Histogram = slices.Clone(v.bins[:])
			}
		}
		if interval, ok := v.mean.Interval(stats.Scale{Min: d.Min, Max: d.Max}); ok {
			statistic.Low, statistic.High = finiteOrNil(interval.Low), finiteOrNil(interval.High)
		}
		s.Statistics[d.Name] = statistic
	}
	for _, times := range a.times {
		slices.Sort(times)
	}
	for _, p := range eval.Percentiles {
		times := a.times[p.Timing]
		if quantile, ok := stats.Quantile(times, p.Quantile); ok {
			interval, _ := stats.QuantileInterval(times, p.Quantile)
			s.Metrics[p.Name] = roundOffNoise(quantile)
			s.Statistics[p.Name] = eval.Statistic{Low: finiteOrNil(interval.Low), High: finiteOrNil(interval.High), Scored: len(times)}
		}
	}
	if a.wrongAnswers != nil {
		s.WrongAnswers = new(*a.wrongAnswers)
	}
	for _, aggregate := range a.aggregates {
		aggregate.Finish(&s)
	}
	return s
}

// finiteOrNil returns one end of an interval, or nil if that end is unbounded.
func finiteOrNil(end float64) *float64 {
	if math.IsInf(end, 0) || math.IsNaN(end) {
		return nil
	}
	return new(roundOffNoise(end))
}

// roundOffNoise drops the rounding noise of a running mean, so that 41 of 50 reads 0.82.
func roundOffNoise(x float64) float64 {
	const digits = 1e12
	if math.Abs(x) > 1e3 {
		return x
	}
	return math.Round(x*digits) / digits
}
