package stats

import (
	"math"
	"sort"

	"gonum.org/v1/gonum/stat/distuv"
)

// SignTest returns the chance of at least worse cases worsening, when each of
// the worse+better cases that changed is as likely to go either way.
func SignTest(worse, better int) float64 { return BinomialAtLeast(worse, worse+better, 0.5) }

// SignFlipTest returns the share of sign assignments whose sum is at most that
// of the differences (current − baseline). It assumes that they are symmetric
// when nothing changed.
func SignFlipTest(differences []float64) float64 {
	cases, zero := make([]Draws, len(differences)), []float64{0}
	for i := range differences {
		cases[i] = Draws{Baseline: zero, Current: differences[i : i+1]}
	}
	return WithinCaseTest(cases)
}

// BonettPrice returns the interval of the change in a pass rate over n paired
// cases, of which worse went from pass to fail and better the other way.
func BonettPrice(worse, better, n int) (Interval, bool) {
	if n <= 0 {
		return Interval{}, false
	}
	size := float64(n + 2)
	u, v := float64(better+1)/size, float64(worse+1)/size
	return Unit().Differences().around(u-v, z975*math.Sqrt((u+v-(u-v)*(u-v))/size)), true
}

// DifferenceInterval returns the interval of the weighted mean of current −
// baseline, on the scores' scale: Bonett–Price for unweighted single pass/fail
// draws, otherwise Student's on each case's difference of means.
func DifferenceInterval(cases []Draws, scale Scale) (Interval, bool) {
	var differences Mean
	n, total := 0, 0.0
	for _, c := range cases {
		if c.paired() {
			n++
			total += c.weight()
		}
	}
	worse, better, simple := 0, 0, scale == Unit()
	for _, c := range cases {
		if !c.paired() {
			continue
		}
		d := average(c.Current) - average(c.Baseline)
		differences.Add(d * c.weight() * float64(n) / total)
		simple = simple && c.weight() == 1 && len(c.Baseline)+len(c.Current) == 2 && passFail(c.Baseline) && passFail(c.Current)
		if d < 0 {
			worse++
		} else if d > 0 {
			better++
		}
	}
	if simple {
		return BonettPrice(worse, better, n)
	}
	// Unseen differences are taken to be as large as the scale, not twice that.
	if v, ok := differences.Variance(); ok && v < 1e-24 && scale.Bounded() {
		mean, _ := differences.Value()
		return scale.Differences().around(mean, (scale.Max-scale.Min)*(1-math.Pow(0.025, 1/float64(n)))), true
	}
	return differences.TInterval(scale.Differences())
}

// DetectableDrop returns the smallest drop in a graded mean that a paired test at
// level alpha finds four times in five, given the standard deviation of the n
// cases' differences. It is undefined under two cases.
func DetectableDrop(sd float64, n int, alpha float64) (float64, bool) {
	if n < 2 {
		return 0, false
	}
	return (tQuantile(1-alpha, n-1) + tQuantile(0.8, n-1)) * sd / math.Sqrt(float64(n)), true
}

// DetectablePassRateDrop returns the smallest drop in a pass rate that the sign
// test at level alpha finds four times in five, when a share flipRate of the n
// cases flips each way by chance. It is undefined when no drop is detectable.
func DetectablePassRateDrop(flipRate float64, n int, alpha float64) (float64, bool) {
	critical := map[int]int{}
	power := func(drop float64) float64 {
		changed := min(2*flipRate+drop, 1)
		centre, reach := float64(n)*changed, 7*math.Sqrt(float64(n)*changed*(1-changed))+7
		total := 0.0
		for m := max(1, int(centre-reach)); m <= min(n, int(centre+reach)); m++ {
			if _, known := critical[m]; !known {
				critical[m] = sort.Search(m+1, func(w int) bool { return SignTest(w, m-w) <= alpha })
			}
			total += binomialChance(m, n, changed) * BinomialAtLeast(critical[m], m, min((flipRate+drop)/changed, 1))
		}
		return total
	}
	low, high := 0.0, 1-2*flipRate
	if n <= 0 || high <= 0 || power(high) < 0.8 {
		return 0, false
	}
	for high-low > 1e-6 {
		if middle := (low + high) / 2; power(middle) < 0.8 {
			low = middle
		} else {
			high = middle
		}
	}
	return high, true
}

func binomialChance(k, n int, p float64) float64 {
	if p >= 1 {
		return BinomialAtLeast(n, k, 1)
	}
	return distuv.Binomial{N: float64(n), P: p}.Prob(float64(k))
}
