package stats

import "math"

// SignTest returns the chance of at least worse cases worsening, when each of
// the worse+better cases that changed is as likely to go either way.
func SignTest(worse, better int) float64 { return BinomialAtLeast(worse, worse+better, 0.5) }

// BonettPrice returns the interval of the change in a pass rate over n paired
// cases, of which worse went from pass to fail and better the other way.
func BonettPrice(worse, better, n int) (Interval, bool) {
	if n <= 0 {
		return Interval{}, false
	}
	size := float64(n + 2)
	u, v := float64(better+1)/size, float64(worse+1)/size
	return Unit().Differences().interval(u-v, z975*math.Sqrt((u+v-(u-v)*(u-v))/size)), true
}

// DifferenceInterval returns the interval of the weighted mean of current −
// baseline, on the scores' scale: Bonett–Price for unweighted single pass/fail
// scores, otherwise Student's on each case's difference of means.
func DifferenceInterval(cases []CaseScores, scale Scale) (Interval, bool) {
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
		d := Average(c.Current) - Average(c.Baseline)
		differences.Add(d * c.weight() * float64(n) / total)
		simple = simple && c.weight() == 1 && len(c.Baseline)+len(c.Current) == 2 && allPassFail(c.Baseline) && allPassFail(c.Current)
		if d < 0 {
			worse++
		} else if d > 0 {
			better++
		}
	}
	if simple {
		return BonettPrice(worse, better, n)
	}
	// With no variance, the width comes from the length of the scores' scale, not of the differences' scale.
	if v, ok := differences.Variance(); ok && v < 1e-24 && scale.Bounded() {
		mean, _ := differences.Value()
		return scale.Differences().interval(mean, scale.zeroVarianceHalfWidth(n)), true
	}
	return differences.TInterval(scale.Differences())
}
