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

// group aggregates the cases of a run, or of one tag or difficulty, in memory
// that grows only by each sample's times.
type group struct {
	cases      int
	values     []value
	times      [eval.Timings][]float64
	aggregates []metric.Aggregate
}

type value struct {
	definition eval.Definition
	mean       stats.Mean
	counts     eval.Statistic
	bins       [histogramBins]int
}

func newGroup(metrics []*metric.Built) *group {
	g := &group{}
	for _, m := range metrics {
		for _, d := range m.Definitions {
			if !d.AggregateOnly {
				g.values = append(g.values, value{definition: d})
			}
		}
		if own := m.NewAggregate(); own != nil {
			g.aggregates = append(g.aggregates, own)
		}
	}
	return g
}

func (g *group) add(c *eval.Case, draws []eval.Result) {
	g.cases++
	for i := range g.values {
		g.values[i].add(draws)
	}
	for timing := range eval.Timings {
		g.times[timing] = timing.Append(g.times[timing], draws)
	}
	for _, own := range g.aggregates {
		own.Add(c, draws)
	}
}

// add averages a case's draws first, so that n counts cases.
func (v *value) add(draws []eval.Result) {
	d := v.definition
	scores := make([]float64, 0, 8)
	for i := range draws {
		score := draws[i].Score(d.Name)
		switch score.Status {
		case eval.Scored:
			v.counts.Scored++
		case eval.Gated:
			v.counts.Gated++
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

func (g *group) summary(histograms bool) eval.Summary {
	s := eval.Summary{Cases: g.cases, Metrics: map[string]float64{}, Statistics: map[string]eval.Statistic{}}
	for _, v := range g.values {
		d, statistic := v.definition, v.counts
		if mean, ok := v.mean.Value(); ok {
			s.Metrics[d.Name] = tidy(mean)
			if histograms && d.Max > d.Min {
				statistic.Histogram = slices.Clone(v.bins[:])
			}
		}
		if interval, ok := v.mean.Interval(stats.Scale{Min: d.Min, Max: d.Max}); ok {
			statistic.Low, statistic.High = bound(interval.Low), bound(interval.High)
		}
		s.Statistics[d.Name] = statistic
	}
	for _, times := range g.times {
		slices.Sort(times)
	}
	for _, p := range eval.Percentiles {
		times := g.times[p.Timing]
		if quantile, ok := stats.Quantile(times, p.Quantile); ok {
			interval, _ := stats.QuantileInterval(times, p.Quantile)
			s.Metrics[p.Name] = tidy(quantile)
			s.Statistics[p.Name] = eval.Statistic{Low: bound(interval.Low), High: bound(interval.High), Scored: len(times)}
		}
	}
	for _, own := range g.aggregates {
		own.Finish(&s)
	}
	return s
}

// bound returns an interval's end, or nil where it is unbounded.
func bound(end float64) *float64 {
	if math.IsInf(end, 0) || math.IsNaN(end) {
		return nil
	}
	return new(tidy(end))
}

// tidy drops the rounding noise of a running mean, so that 41 of 50 reads 0.82.
func tidy(x float64) float64 {
	const digits = 1e12
	if math.Abs(x) > 1e3 {
		return x
	}
	return math.Round(x*digits) / digits
}
