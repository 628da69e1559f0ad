package stats

import (
	"math"
	"sort"

	"gonum.org/v1/gonum/mathext"
)

// DetectableDrop returns the smallest drop in a graded mean that a paired test at
// level alpha finds with 80% power, given the standard deviation of the n
// cases' differences. It is undefined under two cases.
func DetectableDrop(sd float64, n int, alpha float64) (float64, bool) {
	if n < 2 {
		return 0, false
	}
	return (tQuantile(1-alpha, n-1) + tQuantile(0.8, n-1)) * sd / math.Sqrt(float64(n)), true
}

// DetectablePassRateDrop returns the smallest drop in a pass rate that the sign
// test at level alpha finds with 80% power, when a share flipRate of the n
// cases flips each way by chance. It is undefined when no drop is detectable.
func DetectablePassRateDrop(flipRate float64, n int, alpha float64) (float64, bool) {
	test := signPower{n: n, flipRate: flipRate, alpha: alpha, critical: map[int]int{}}
	low, high := 0.0, 1-2*flipRate
	if n <= 0 || high <= 0 || test.power(high) < 0.8 {
		return 0, false
	}
	// In z-scores power is nearly a straight line in the drop, so secant steps from
	// the normal approximation need few evaluations. Bisection guards them.
	z := mathext.NormalQuantile
	last, lastGap := 0.0, z(alpha)-z(0.8)
	k := lastGap * lastGap / float64(n)
	drop := (k + math.Sqrt(k*k+8*k*flipRate)) / 2
	for math.Abs(drop-last) > 1e-5 {
		if !(low < drop && drop < high) {
			drop = (low + high) / 2
		}
		gap := z(min(max(test.power(drop), 1e-9), 1-1e-9)) - z(0.8)
		if gap < 0 {
			low = drop
		} else {
			high = drop
		}
		next := (low + high) / 2
		if gap != lastGap {
			next = drop - gap*(drop-last)/(gap-lastGap)
		}
		last, lastGap, drop = drop, gap, next
	}
	return drop, true
}

// signPower computes the power of the sign test on n cases.
type signPower struct {
	n               int
	flipRate, alpha float64
	critical        map[int]int
}

func (s signPower) power(drop float64) float64 {
	changed := 2*s.flipRate + drop
	worse := min((s.flipRate+drop)/changed, 1)
	if changed > 1-tolerance {
		return BinomialAtLeast(s.criticalValue(s.n), s.n, worse)
	}
	expected := float64(s.n) * changed
	reach := 4.5*math.Sqrt(expected*(1-changed)) + 2
	first := max(1, int(expected-reach))
	total, chance := 0.0, binomialExactly(first, s.n, changed)
	for m := first; m <= min(s.n, int(expected+reach)); m++ {
		total += chance * BinomialAtLeast(s.criticalValue(m), m, worse)
		chance *= float64(s.n-m) / float64(m+1) * changed / (1 - changed)
	}
	return total
}

// criticalValue returns how many of m changed cases must have got worse for the test to be significant.
func (s signPower) criticalValue(m int) int {
	w, known := s.critical[m]
	if known {
		return w
	}
	if w, known = s.critical[m-1]; !known {
		w = sort.Search(m+1, func(w int) bool { return SignTest(w, m-w) <= s.alpha })
	} else if SignTest(w, m-w) > s.alpha {
		w++
	}
	s.critical[m] = w
	return w
}
