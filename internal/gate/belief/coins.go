package belief

import "math"

const rates = 13

// passRates are the chances of passing that a case may have. Even a steady case may surprise once in a long while.
var passRates = [rates]float64{0.001, 0.03, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.97, 0.999}

// usualRates is the share of cases with each pass rate, before a suite's own scores are seen.
var usualRates = normalize([]float64{3, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 3})

// coins is the family in which each case passes with a chance of its own. A score between the ends is part of a pass.
type coins struct{ shares []float64 }

// step is the chance that a move takes a case from one pass rate to another.
type step struct {
	from, to int
	chance   float64
}

var coinSteps = func() (steps [moves][]step) {
	down := func(move, from, to int, chance float64) {
		steps[move] = append(steps[move], step{from, to, chance})
		steps[move+1] = append(steps[move+1], step{rates - 1 - from, rates - 1 - to, chance})
	}
	for from, p := range passRates {
		steps[stay] = append(steps[stay], step{from, from, 1})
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
		down(jump, from, lower[0], 0.7)
		for _, to := range lower {
			down(jump, from, to, 0.3/float64(len(lower)))
		}
		for _, to := range near {
			down(slip, from, to, 1/float64(len(near)))
		}
		for i, logOdds := range [slides]float64{0.25, 0.5, 1, 1.8} {
			q, below := max(p/(p+(1-p)*math.Exp(logOdds)), passRates[0]), 0
			for below < rates-2 && passRates[below+1] <= q {
				below++
			}
			part := (q - passRates[below]) / (passRates[below+1] - passRates[below])
			down(slide+2*i, from, below, 1-part)
			down(slide+2*i, from, below+1, part)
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

func newCoins(pooled []counted) coins { return coins{fitShares(pooled, usualRates, coinLikelihood)} }

func coinLikelihood(t tally, out []float64) {
	passes := t.n * min(max(t.mean, 0), 1)
	for i := range out {
		out[i] = passes*logPassRates[i] + (t.n-passes)*logPassRates[rates-1-i]
	}
	fromLogs(out)
}

func (c coins) first(t tally) *state {
	var chances [rates]float64
	coinLikelihood(t, chances[:])
	for i := range chances {
		chances[i] *= c.shares[i]
	}
	normalize(chances[:])
	return &state{last: t, chances: &chances}
}

func (coins) effects(s *state, t tally, out *[moves]effect) {
	var likely [rates]float64
	var all [moves]sums
	coinLikelihood(t, likely[:])
	for move := range coinSteps {
		var sum sums
		for _, step := range coinSteps[move] {
			w, after := s.chances[step.from]*step.chance*likely[step.to], passRates[step.to]
			drop := passRates[step.from] - after
			sum.weight, sum.drop, sum.dropSquared = sum.weight+w, sum.drop+w*drop, sum.dropSquared+w*drop*drop
			sum.score, sum.product = sum.score+w*after, sum.product+w*drop*after
		}
		sum.scoreSquared = sum.score
		all[move] = sum
	}
	setEffects(out, &all)
}

func (coins) next(s *state, t tally, moveChances *[moves]float64) *state {
	var likely, chances [rates]float64
	coinLikelihood(t, likely[:])
	for move, chance := range moveChances {
		var after [rates]float64
		total := math.SmallestNonzeroFloat32
		for _, step := range coinSteps[move] {
			w := s.chances[step.from] * step.chance * likely[step.to]
			after[step.to], total = after[step.to]+w, total+w
		}
		for i, w := range after {
			chances[i] += chance * w / total
		}
	}
	for i := range chances {
		chances[i] += 1e-9 * likely[i]
	}
	normalize(chances[:])
	return &state{last: t, chances: &chances}
}
