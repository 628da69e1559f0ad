package stats

import (
	"math"
	"slices"
)

// Mean accumulates a mean and a variance over cases in constant memory
// (Welford's method). The zero value is empty and ready to use.
type Mean struct {
	n                 int
	sum               float64
	runningMean       float64
	squaredDeviations float64
	graded            bool
}

// MeanOf returns the accumulator of values, with one value for each case.
func MeanOf(values []float64) Mean {
	var m Mean
	for _, v := range values {
		m.Add(v)
	}
	return m
}

// Add counts one case, given its scores, which are averaged. With none it does nothing.
func (m *Mean) Add(scores ...float64) {
	if len(scores) == 0 {
		return
	}
	m.AddAverage(Average(scores), allPassFail(scores))
}

// AddAverage counts one case whose scores the caller has averaged. passFail says
// that each of those scores was 0 or 1.
func (m *Mean) AddAverage(x float64, passFail bool) {
	m.graded = m.graded || !passFail
	m.n++
	m.sum += x
	step := x - m.runningMean
	m.runningMean += step / float64(m.n)
	m.squaredDeviations += step * (x - m.runningMean)
}

// N returns the number of cases.
func (m Mean) N() int { return m.n }

// PassFail reports whether every score was 0 or 1.
func (m Mean) PassFail() bool { return !m.graded }

// Value returns the mean, which is undefined with no case.
func (m Mean) Value() (float64, bool) {
	if m.n == 0 {
		return 0, false
	}
	// The plain sum is exact for whole scores: 82 of 100 is 0.82 in any order.
	return m.sum / float64(m.n), true
}

// Variance returns the sample variance, which is undefined under two cases.
func (m Mean) Variance() (float64, bool) {
	if m.n < 2 {
		return 0, false
	}
	return m.squaredDeviations / float64(m.n-1), true
}

// Interval returns Wilson's interval when the scale is 0 to 1 and every score was
// 0 or 1, and otherwise Student's. It treats the cases as a random sample.
func (m Mean) Interval(scale Scale) (Interval, bool) {
	if mean, ok := m.Value(); ok && !m.graded && scale == Unit() {
		return Wilson(mean, m.n)
	}
	return m.TInterval(scale)
}

// TInterval returns Student's interval, clipped to the scale. It is undefined
// under two cases. If all cases have the same score, its width comes from
// the length of the scale, so it is then undefined on an unbounded scale.
func (m Mean) TInterval(scale Scale) (Interval, bool) {
	variance, ok := m.Variance()
	if !ok {
		return Interval{}, false
	}
	mean, _ := m.Value()
	if math.Sqrt(variance) > 1e-12*max(1, math.Abs(mean)) {
		return scale.interval(mean, tQuantile(0.975, m.n-1)*math.Sqrt(variance/float64(m.n))), true
	}
	if !scale.Bounded() {
		return Interval{}, false
	}
	return scale.interval(mean, scale.zeroVarianceHalfWidth(m.n)), true
}

// Wilson returns the score interval of a share p of n cases. It is undefined with no case.
func Wilson(p float64, n int) (Interval, bool) {
	if n <= 0 {
		return Interval{}, false
	}
	size, zz := float64(n), z975*z975
	shrink := 1 + zz/size
	in := Unit().interval((p+zz/(2*size))/shrink, z975*math.Sqrt(p*(1-p)/size+zz/(4*size*size))/shrink)
	// At 0 and 1 rounding can leave p just outside its own interval.
	return Interval{min(in.Low, p), max(in.High, p)}, true
}

// Share returns hits/n with Wilson's interval. It is undefined with no case.
func Share(hits, n int) (Estimate, bool) {
	if n <= 0 {
		return Estimate{}, false
	}
	p := float64(hits) / float64(n)
	in, _ := Wilson(p, n)
	return Estimate{p, in.Low, in.High}, true
}

// Average returns the arithmetic mean of values, which must not be empty.
func Average(values []float64) float64 {
	sum := 0.0
	for _, v := range values {
		sum += v
	}
	return sum / float64(len(values))
}

func allPassFail(values []float64) bool {
	return !slices.ContainsFunc(values, func(v float64) bool { return v != 0 && v != 1 })
}

// MeanOfSums returns the accumulator of n cases known only by the sum of their
// values and of their squares, as a database gives them. It loses precision
// when the spread is tiny beside the mean, and then takes the cases as equal.
func MeanOfSums(n int, sum, sumOfSquares float64, passFail bool) Mean {
	if n == 0 {
		return Mean{}
	}
	m := Mean{n: n, sum: sum, runningMean: sum / float64(n), graded: !passFail}
	if squares := sumOfSquares - sum*m.runningMean; squares > 1e-10*sumOfSquares {
		m.squaredDeviations = squares
	}
	return m
}

// Newcombe returns the interval of after − before, for shares of two independent samples (Newcombe, 1998, method 10).
func Newcombe(before float64, nBefore int, after float64, nAfter int) (Interval, bool) {
	b, okBefore := Wilson(before, nBefore)
	a, okAfter := Wilson(after, nAfter)
	d := after - before
	return Interval{d - math.Hypot(after-a.Low, b.High-before), d + math.Hypot(a.High-after, before-b.Low)}, okBefore && okAfter
}
