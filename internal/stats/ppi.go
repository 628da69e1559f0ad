package stats

import (
	"math"
	"slices"
)

// MinPassFailLabels is the least number of pass/fail labels that CorrectedMean accepts.
const MinPassFailLabels = 50

// Corrected is a judge's mean, corrected by people's labels.
type Corrected struct {
	Estimate
	// Lambda, from 0 to 1, is the weight that the estimate gives to the judge's scores.
	Lambda float64
}

// CorrectedMean estimates the mean that people would give, by PPI++. human and
// judge score the same labelled cases; unlabelled is the judge's scores of the
// others. It is undefined under two labels, or under MinPassFailLabels when
// they are pass/fail. It misleads unless the labelled cases were chosen at
// random and played no part in tuning the judge.
func CorrectedMean(human, judge, unlabelled []float64, scale Scale) (Corrected, bool) {
	binary := scale == Unit() && allPassFail(human)
	if len(human) < 2 || binary && len(human) < MinPassFailLabels {
		return Corrected{}, false
	}
	n, others := float64(len(human)), float64(len(unlabelled))
	var lambda, value, variance float64
	if all := slices.Concat(judge, unlabelled); others >= 2 && !isConstant(all) {
		lambda = Unit().clip(covariance(human, judge) / ((1 + n/others) * covariance(all, all)))
		value = lambda * Average(unlabelled)
		variance = lambda * lambda * covariance(unlabelled, unlabelled) / others
	}
	var residuals Mean
	for i, y := range human {
		residuals.Add(y - lambda*judge[i])
	}
	bias, _ := residuals.Value()
	if lambda == 0 && !binary {
		in, ok := residuals.TInterval(scale)
		return Corrected{Estimate: Estimate{bias, in.Low, in.High}}, ok
	}
	if binary {
		// A sample may hold no disagreement at all; adding one of each kind keeps the interval wide enough.
		residuals.Add(1)
		residuals.Add(-lambda)
	}
	spread, _ := residuals.Variance()
	halfWidth := tQuantile(0.975, len(human)-1) * math.Sqrt(spread/n+variance)
	return Corrected{scale.estimate(value+bias, halfWidth), lambda}, true
}
