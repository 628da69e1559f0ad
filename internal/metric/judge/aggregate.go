package judge

import (
	"math"
	"slices"
	"sync"
	"unicode/utf8"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/metric"
	"github.com/assay/assay/internal/stats"
)

// aggregate computes the correlation of score with output length. With a prefilter it also replaces each plain mean with a
// stratified estimate, because the judged cases are mostly low scorers.
type aggregate struct {
	judge           *Judge
	cases           int
	lengths, scores []float64
	strata          []strata // one for each value, or nil with no prefilter
}

// NewAggregate starts an aggregate over a run, a tag or a difficulty.
func (j *Judge) NewAggregate() metric.Aggregate {
	a := &aggregate{judge: j}
	if j.prefilter != nil {
		a.strata = make([]strata, len(j.values))
	}
	return a
}

func (a *aggregate) Add(_ *eval.Case, results []eval.Result) {
	a.cases++
	for i := range results {
		if main := results[i].Score(a.judge.values[0].Name); main.Status == eval.Scored {
			a.lengths, a.scores = append(a.lengths, float64(utf8.RuneCountInString(results[i].Text))), append(a.scores, main.Value)
		}
	}
	for i := range a.strata {
		name := a.judge.values[i].Name
		prefixed := a.judge.prefixedName(name)
		if slices.ContainsFunc(results, func(r eval.Result) bool { return r.Score(prefixed).Status != "" }) {
			name = prefixed
		}
		a.strata[i].add(name, results)
	}
}

func (a *aggregate) Finish(summary *eval.Summary) {
	if rho, ok := stats.Spearman(a.lengths, a.scores); ok {
		name := a.judge.values[0].Name
		statistic := summary.Statistics[name]
		statistic.LengthCorrelation = &rho
		summary.Statistics[name] = statistic
	}
	for i := range a.strata {
		a.strata[i].estimate(a.judge.values[i], summary)
	}
	if a.strata != nil {
		main := a.strata[0]
		a.judge.audit.record(a.cases, main.unjudged > 0 && main.auditedMean.N() < 2)
	}
}

// strata sorts cases into the prefilter's low and high strata, for one value. A case is high if any of its samples is. All
// of such a case's samples are judged only if the audit picks it, and the audit picks without regard to scores.
type strata struct {
	low, high int // cases
	unjudged  int // high cases with a sample that was not judged
	// picked counts the high cases that the audit picked. inapplicable counts those of them that the value does not apply
	// to.
	picked, inapplicable int
	lowMean, auditedMean stats.Mean
}

func (s *strata) add(name string, results []eval.Result) {
	var values []float64
	var high, picked, skipped, errored bool
	for i := range results {
		score := results[i].Score(name)
		if score.Status.HasValue() {
			values = append(values, score.Value)
		}
		high, picked = high || score.Stratum == eval.StratumHigh, picked || score.Audited
		skipped, errored = skipped || score.Status == eval.Skipped, errored || score.Status == eval.Errored
	}
	// An errored case keeps its place in its stratum's size, so that errors do not shift the weights.
	applies := len(values) > 0 || errored
	switch {
	case high:
		s.addHigh(values, picked, skipped, applies)
	case applies:
		s.low++
		s.lowMean.Add(values...)
	}
}

func (s *strata) addHigh(values []float64, picked, skipped, applies bool) {
	s.high++
	switch {
	case picked:
		s.picked++
		s.auditedMean.Add(values...)
		if !applies {
			s.inapplicable++
		}
	case skipped:
		s.unjudged++
	}
}

func (s *strata) estimate(d eval.Definition, summary *eval.Summary) {
	if s.unjudged == 0 {
		return // every case was judged, so the plain mean stands
	}
	size := s.high
	if s.inapplicable > 0 {
		size = int(math.Round(float64(s.high) * float64(s.picked-s.inapplicable) / float64(s.picked)))
	}
	groups := []stats.Stratum{{Size: s.low, Judged: s.lowMean}, {Size: size, Judged: s.auditedMean}}
	statistic := summary.Statistics[d.Name]
	statistic.Low, statistic.High = nil, nil
	delete(summary.Metrics, d.Name)
	if value, ok := stats.StratifiedValue(groups); ok {
		summary.Metrics[d.Name] = value
	}
	if estimate, ok := stats.StratifiedMean(groups, stats.Scale{Min: d.Min, Max: d.Max}); ok {
		statistic.Low, statistic.High = &estimate.Low, &estimate.High
	}
	summary.Statistics[d.Name] = statistic
}

// auditCheck remembers whether the audit was too small in the largest aggregate, which is that of the whole run. Too few
// audited cases under a rare tag are normal, and deserve no warning.
type auditCheck struct {
	mu    sync.Mutex
	cases int
	small bool
}

func (c *auditCheck) record(cases int, small bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if cases >= c.cases {
		c.cases, c.small = cases, small
	}
}

func (c *auditCheck) tooSmall() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.small
}
