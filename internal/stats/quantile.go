package stats

import (
	"math"
	"slices"
	"sort"
)

// Quantile returns the q-quantile of values sorted in ascending order,
// interpolating linearly between ranks. It is undefined with no value.
func Quantile(sorted []float64, q float64) (float64, bool) {
	if len(sorted) == 0 {
		return 0, false
	}
	h := float64(len(sorted)-1) * q
	below, above := sorted[int(math.Floor(h))], sorted[int(math.Ceil(h))]
	return below + (h-math.Floor(h))*(above-below), true
}

// QuantileInterval returns the distribution-free interval of the q-quantile of
// sorted values. An end that the sample is too small to bound is infinite, and
// bounded is then false: p50, p95 and p99 need 6, 72 and 368 values.
func QuantileInterval(sorted []float64, q float64) (in Interval, bounded bool) {
	n := len(sorted)
	rank := func(level float64) int {
		return sort.Search(n, func(k int) bool { return BinomialAtMost(k, n, q) >= level })
	}
	in = Interval{math.Inf(-1), math.Inf(1)}
	low, high := rank(0.025), rank(0.975)+1
	if low >= 1 {
		in.Low = sorted[low-1]
	}
	if high <= n {
		in.High = sorted[high-1]
	}
	// With very few values, the rank that bounds a high quantile from below lies above the interpolated estimate.
	if estimate, ok := Quantile(sorted, q); ok {
		in = Interval{min(in.Low, estimate), max(in.High, estimate)}
	}
	return in, low >= 1 && high <= n
}

// QuantileRiseTest returns the one-sided p that the q-quantile of current exceeds that of baseline by more
// than allowance. The slices are paired by index. It is a sign test on the pairs in which only one value lies
// above the pooled quantile. It is exact for a pure shift, gives slightly too many alarms when the shapes
// differ, and for p95 has no power under 50 pairs.
func QuantileRiseTest(baseline, current []float64, q, allowance float64) float64 {
	pooled := slices.Clone(baseline)
	for _, v := range current {
		pooled = append(pooled, v-allowance)
	}
	slices.Sort(pooled)
	threshold, _ := Quantile(pooled, q)
	// Where ties at the threshold have swallowed most of the tail, reaching it counts.
	// That depends on the pooled values alone, so the test stays exact.
	above := len(pooled) - sort.Search(len(pooled), func(i int) bool { return pooled[i] > threshold })
	tied := float64(above) < (1-q)*float64(len(pooled))/2
	inTail := func(v float64) bool { return v > threshold || tied && v == threshold }
	worse, better := 0, 0
	for i := range baseline {
		before, after := inTail(baseline[i]), inTail(current[i]-allowance)
		if after && !before {
			worse++
		} else if before && !after {
			better++
		}
	}
	return SignTest(worse, better)
}
