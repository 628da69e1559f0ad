// Package stats is the mathematics behind assay's intervals, tests and alerts.
//
// Intervals are 95% and tests are one-sided. Variances divide by n−1, and all
// resampling is seeded, so equal input gives equal output. A function whose
// result can be undefined returns a second value that says whether it is
// defined; the first is then meaningless and must not be shown. Inputs are
// finite: leaving out errored scores, and counting them, is the caller's job.
package stats

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/mathext"
)

const (
	z975 = 1.959963984540054
	// tolerance absorbs rounding when sums of scores are compared.
	tolerance = 1e-9
)

// Interval is a 95% confidence interval.
type Interval struct {
	Low  float64 `json:"low"`
	High float64 `json:"high"`
}

// Estimate is a value with its 95% confidence interval.
type Estimate struct {
	Value float64 `json:"value"`
	Low   float64 `json:"low"`
	High  float64 `json:"high"`
}

// OrNil turns the result of a function that can be undefined into a pointer, which is nil if it is undefined.
func OrNil[T any](value T, ok bool) *T {
	if !ok {
		return nil
	}
	return &value
}

// Scale is the range that a score can take. The zero value is unbounded.
type Scale struct {
	Min, Max float64
}

// Unit returns the scale from 0 to 1.
func Unit() Scale { return Scale{0, 1} }

// Bounded reports whether the scale has two finite ends.
func (s Scale) Bounded() bool { return s.Max > s.Min && !math.IsInf(s.Max-s.Min, 0) }

// Differences returns the range that a difference of two scores can take.
func (s Scale) Differences() Scale {
	if !s.Bounded() {
		return Scale{}
	}
	return Scale{s.Min - s.Max, s.Max - s.Min}
}

func (s Scale) clip(x float64) float64 {
	if s.Max <= s.Min {
		return x
	}
	return min(max(x, s.Min), s.Max)
}

func (s Scale) interval(centre, halfWidth float64) Interval {
	return Interval{s.clip(centre - halfWidth), s.clip(centre + halfWidth)}
}

// zeroVarianceHalfWidth is the half-width of an interval when all n cases have the same score. It is the
// largest share of cases that could differ without showing in the sample, times the length of the scale.
func (s Scale) zeroVarianceHalfWidth(n int) float64 {
	return (s.Max - s.Min) * (1 - math.Pow(0.025, 1/float64(n)))
}

func (s Scale) estimate(centre, halfWidth float64) Estimate {
	in := s.interval(centre, halfWidth)
	return Estimate{s.clip(centre), in.Low, in.High}
}

// BinomialAtLeast returns P(Bin(n, p) ≥ k).
func BinomialAtLeast(k, n int, p float64) float64 {
	switch {
	case k <= 0:
		return 1
	case k > n:
		return 0
	}
	return mathext.RegIncBeta(float64(k), float64(n-k+1), p)
}

// BinomialAtMost returns P(Bin(n, p) ≤ k).
func BinomialAtMost(k, n int, p float64) float64 { return BinomialAtLeast(n-k, n, 1-p) }

// Choose returns the binomial coefficient C(n, k), or +Inf where it overflows.
func Choose(n, k int) float64 {
	if k < 0 || k > n {
		return 0
	}
	c := 1.0
	for i := range min(k, n-k) {
		c = c * float64(n-i) / float64(i+1)
	}
	return c
}

func newRand(seed uint64) *rand.Rand { return rand.New(rand.NewPCG(seed, 0x6173736179)) }
