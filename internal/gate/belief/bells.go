package belief

import (
	"math"
	"slices"
)

const levels = 12

// noiseLevels are the standard deviations that a case may have. The first is that of a steady case.
var noiseLevels = func() (all [levels]float64) {
	for i := 1; i < levels; i++ {
		all[i] = 0.45 * math.Pow(0.6, float64(i-1))
	}
	return all
}()

// usualLevels is the share of cases at each level, before a suite's own scores are seen.
var usualLevels = normalize(append([]float64{3}, slices.Repeat([]float64{1}, levels-1)...))

// bells is the family in which each case is steady, or has normal noise of its own size around a mean of its own.
type bells struct{ shares []float64 }

func newBells(pooled []counted) bells {
	return bells{fitShares(pooled, usualLevels, func(t tally, out []float64) { levelLikelihood(t.squares, t.n-1, out) })}
}

// levelLikelihood says how likely a scatter is at each level. A noisy case may well repeat a score, since it
// often has only a few outputs, so equal scores say nothing of how large its noise is.
func levelLikelihood(squares, freedom float64, out []float64) {
	if squares == 0 {
		for i := range out {
			out[i] = 2 / (freedom + 2)
		}
		out[0] = 1
		return
	}
	out[0] = math.Inf(-1)
	for i := 1; i < levels; i++ {
		out[i] = -freedom*logNoiseLevels[i] - squares/(2*noiseLevels[i]*noiseLevels[i])
	}
	fromLogs(out)
}

var logNoiseLevels = func() (logs [levels]float64) {
	for i, noise := range noiseLevels {
		logs[i] = math.Log(noise)
	}
	return logs
}()

// bellMove returns the mean and the standard deviation of the drop that a move causes in a case with this noise.
func bellMove(move int, noise float64) (mean, deviation float64) {
	switch down := move - (move+1)%2; {
	case move == stay:
		return 0, 0
	case down == jump:
		mean, deviation = 0.5, 0.25
	case down == slip:
		mean, deviation = 0.12, 0.08
	default:
		mean = noise * [slides]float64{0.12, 0.25, 0.45, 0.9}[(down-slide)/2]
		deviation = mean / 3
	}
	if move%2 == 0 {
		mean = -mean
	}
	return mean, deviation
}

func (bells) first(t tally) *state {
	return &state{last: t, mean: t.mean, worth: t.n, squares: t.squares, freedom: t.n - 1}
}

// bellPart is one move at one level of noise, given a case's new scores.
type bellPart struct {
	move                   int
	weight, noise          float64
	drop, dropVariance     float64
	after, afterVariance   float64
	covariance, afterWorth float64
}

// parts passes every move at every likely level to each.
func (b bells) parts(s *state, t tally, each func(*bellPart)) {
	var chances [levels]float64
	squares, freedom, seen := s.squares+t.squares, s.freedom+t.n-1, s.mean-t.mean
	levelLikelihood(squares, freedom, chances[:])
	for i := range chances {
		chances[i] *= b.shares[i]
	}
	normalize(chances[:])
	same := squares == 0 && math.Abs(seen) < 1e-12
	var p bellPart
	for level, chance := range chances {
		// The largest noise is kept however unlikely, since it may be all that explains an outlier.
		if chance < 1e-7 && level != 1 {
			continue
		}
		p.noise = noiseLevels[level]
		oldError, newError := max(p.noise*p.noise, 1e-14)/s.worth, max(p.noise*p.noise, 1e-14)/t.n
		if level > 0 && same {
			chance *= (freedom + 2) / (freedom + 3)
		} else if level > 0 && squares == 0 {
			chance /= freedom + 3
		}
		if same {
			chance *= math.Sqrt(oldError + newError)
		}
		for p.move = range moves {
			mean, deviation := bellMove(p.move, p.noise)
			own := deviation * deviation
			variance, surprise := own+oldError+newError, seen-mean
			p.weight = chance * math.Exp(-surprise*surprise/(2*variance)) / math.Sqrt(variance)
			p.drop, p.dropVariance = mean+own/variance*surprise, own*(1-own/variance)
			p.after, p.afterVariance = t.mean+newError/variance*surprise, newError*(1-newError/variance)
			p.covariance, p.afterWorth = -own*newError/variance, t.n/(1-newError/variance)
			each(&p)
		}
	}
}

func (b bells) effects(s *state, t tally, out *[moves]effect) {
	var all [moves]sums
	b.parts(s, t, func(p *bellPart) {
		sum, w := &all[p.move], p.weight
		sum.weight += w
		sum.drop += w * p.drop
		sum.dropSquared += w * (p.drop*p.drop + p.dropVariance)
		sum.score += w * p.after
		sum.scoreSquared += w * (p.after*p.after + p.afterVariance + p.noise*p.noise)
		sum.product += w * (p.drop*p.after + p.covariance)
	})
	setEffects(out, &all)
}

func (b bells) next(s *state, t tally, moveChances *[moves]float64) *state {
	var weights, means, worths [moves]float64
	b.parts(s, t, func(p *bellPart) {
		weights[p.move] += p.weight
		means[p.move] += p.weight * (p.after - t.mean)
		worths[p.move] += p.weight * (p.afterWorth - t.n)
	})
	next := &state{last: t, mean: t.mean, worth: t.n, squares: s.squares + t.squares, freedom: s.freedom + t.n - 1}
	shift := 0.0
	for move, chance := range moveChances {
		if weights[move] > 0 {
			shift += chance * means[move] / weights[move]
			next.worth += chance * worths[move] / weights[move]
		}
	}
	gap := s.mean - t.mean
	if moveChances[jump]+moveChances[jump+1]+moveChances[slip]+moveChances[slip+1] < 0.5 {
		next.squares, next.freedom = next.squares+gap*gap*s.worth*t.n/(s.worth+t.n), next.freedom+1
	}
	if next.squares > 0 { // A case that has been steady since it moved has exactly its last score.
		next.mean += shift
	}
	return next
}
