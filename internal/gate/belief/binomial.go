package belief

import "math"

const rates = 13

// passRates are the chances of passing that a case may have. Even a steady case has a rare exception.
var passRates = [rates]float64{0.001, 0.03, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.97, 0.999}

// defaultRatePrior is the share of cases with each pass rate, before a suite's own scores are seen.
var defaultRatePrior = normalize([]float64{3, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 3})

// binomial is the family in which each case passes with a chance of its own. A score between the ends is part of a pass.
type binomial struct{ prior []float64 }

// transition is the chance that a change takes a case from one pass rate to another.
type transition struct {
	from, to int
	chance   float64
}

var rateTransitions = func() (steps [changes][]transition) {
	down := func(change, from, to int, chance float64) {
		steps[change] = append(steps[change], transition{from, to, chance})
		steps[change+1] = append(steps[change+1], transition{rates - 1 - from, rates - 1 - to, chance})
	}
	for from, p := range passRates {
		steps[noChange] = append(steps[noChange], transition{from, from, 1})
		var lower, near []int
		for to, q := range passRates {
			if p-q > 0.05 {
				if lower = append(lower, to); p-q < 0.35 {
					near = append(near, to)
				}
			}
		}
		if lower == nil {
			lower, near = []int{from}, []int{from}
		}
		down(largeChange, from, lower[0], 0.7)
		for _, to := range lower {
			down(largeChange, from, to, 0.3/float64(len(lower)))
		}
		for _, to := range near {
			down(smallChange, from, to, 1/float64(len(near)))
		}
		for i, logOdds := range [shiftSizes]float64{0.25, 0.5, 1, 1.8} {
			q, below := max(p/(p+(1-p)*math.Exp(logOdds)), passRates[0]), 0
			for below < rates-2 && passRates[below+1] <= q {
				below++
			}
			part := (q - passRates[below]) / (passRates[below+1] - passRates[below])
			down(shift+2*i, from, below, 1-part)
			down(shift+2*i, from, below+1, part)
		}
	}
	return steps
}()

var logPassRates = func() (logs [rates]float64) {
	for i, p := range passRates {
		logs[i] = math.Log(p)
	}
	return logs
}()

func newBinomial(pooled []summaryCount) binomial {
	return binomial{fitPrior(pooled, defaultRatePrior, binomialLikelihood)}
}

func binomialLikelihood(t summary, out []float64) {
	passes := t.n * min(max(t.mean, 0), 1)
	for i := range out {
		out[i] = passes*logPassRates[i] + (t.n-passes)*logPassRates[rates-1-i]
	}
	fromLogs(out)
}

func (f binomial) first(t summary) *posterior {
	var chances [rates]float64
	binomialLikelihood(t, chances[:])
	for i := range chances {
		chances[i] *= f.prior[i]
	}
	normalize(chances[:])
	return &posterior{last: t, chances: &chances}
}

func (binomial) moments(s *posterior, t summary, out *[changes]moments) {
	var likely [rates]float64
	var all [changes]sums
	binomialLikelihood(t, likely[:])
	for change := range rateTransitions {
		var sum sums
		for _, transition := range rateTransitions[change] {
			w, after := s.chances[transition.from]*transition.chance*likely[transition.to], passRates[transition.to]
			drop := passRates[transition.from] - after
			sum.weight, sum.drop, sum.dropSquared = sum.weight+w, sum.drop+w*drop, sum.dropSquared+w*drop*drop
			sum.score, sum.product = sum.score+w*after, sum.product+w*drop*after
		}
		sum.scoreSquared = sum.score
		all[change] = sum
	}
	setMoments(out, &all)
}

func (binomial) next(s *posterior, t summary, changeChances *[changes]float64) *posterior {
	var likely, chances [rates]float64
	binomialLikelihood(t, likely[:])
	for change, chance := range changeChances {
		var after [rates]float64
		total := math.SmallestNonzeroFloat32
		for _, transition := range rateTransitions[change] {
			w := s.chances[transition.from] * transition.chance * likely[transition.to]
			after[transition.to], total = after[transition.to]+w, total+w
		}
		for i, w := range after {
			chances[i] += chance * w / total
		}
	}
	for i := range chances {
		chances[i] += 1e-9 * likely[i]
	}
	normalize(chances[:])
	return &posterior{last: t, chances: &chances}
}
