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

// defaultNoisePrior is the share of cases at each level, before a suite's own scores are seen.
var defaultNoisePrior = normalize(append([]float64{3}, slices.Repeat([]float64{1}, levels-1)...))

// normal is the family in which each case is steady, or has normal noise of its own size around a mean of its own.
type normal struct{ prior []float64 }

func newNormal(pooled []summaryCount) normal {
	return normal{fitPrior(pooled, defaultNoisePrior, func(t summary, out []float64) { levelLikelihood(t.squares, t.n-1, out) })}
}

// levelLikelihood says how likely a sum of squares is at each level. A noisy case may well repeat a score, since it
// often has only a few outputs, so equal scores say nothing of how large its noise is.
func levelLikelihood(squares, df float64, out []float64) {
	if squares == 0 {
		for i := range out {
			out[i] = 2 / (df + 2)
		}
		out[0] = 1
		return
	}
	out[0] = math.Inf(-1)
	for i := 1; i < levels; i++ {
		out[i] = -df*logNoiseLevels[i] - squares/(2*noiseLevels[i]*noiseLevels[i])
	}
	fromLogs(out)
}

var logNoiseLevels = func() (logs [levels]float64) {
	for i, noise := range noiseLevels {
		logs[i] = math.Log(noise)
	}
	return logs
}()

// normalDrop returns the mean and the standard deviation of the drop that a change causes in a case with this noise.
func normalDrop(change int, noise float64) (mean, deviation float64) {
	switch down := change - (change+1)%2; {
	case change == noChange:
		return 0, 0
	case down == largeChange:
		mean, deviation = 0.5, 0.25
	case down == smallChange:
		mean, deviation = 0.12, 0.08
	default:
		mean = noise * [shiftSizes]float64{0.12, 0.25, 0.45, 0.9}[(down-shift)/2]
		deviation = mean / 3
	}
	if change%2 == 0 {
		mean = -mean
	}
	return mean, deviation
}

func (normal) first(t summary) *posterior {
	return &posterior{last: t, mean: t.mean, effectiveN: t.n, squares: t.squares, df: t.n - 1}
}

// component is one change at one level of noise, given a case's new scores.
type component struct {
	change                      int
	weight, noise               float64
	drop, dropVariance          float64
	after, afterVariance        float64
	covariance, afterEffectiveN float64
}

// components passes every change at every likely level to each.
func (f normal) components(s *posterior, t summary, each func(*component)) {
	var chances [levels]float64
	squares, df, seen := s.squares+t.squares, s.df+t.n-1, s.mean-t.mean
	levelLikelihood(squares, df, chances[:])
	for i := range chances {
		chances[i] *= f.prior[i]
	}
	normalize(chances[:])
	same := squares == 0 && math.Abs(seen) < 1e-12
	var p component
	for level, chance := range chances {
		// The largest noise is kept however unlikely, since it may be all that explains an outlier.
		if chance < 1e-7 && level != 1 {
			continue
		}
		p.noise = noiseLevels[level]
		oldError, newError := max(p.noise*p.noise, 1e-14)/s.effectiveN, max(p.noise*p.noise, 1e-14)/t.n
		if level > 0 && same {
			chance *= (df + 2) / (df + 3)
		} else if level > 0 && squares == 0 {
			chance /= df + 3
		}
		if same {
			chance *= math.Sqrt(oldError + newError)
		}
		for p.change = range changes {
			mean, deviation := normalDrop(p.change, p.noise)
			priorVariance := deviation * deviation
			variance, residual := priorVariance+oldError+newError, seen-mean
			p.weight = chance * math.Exp(-residual*residual/(2*variance)) / math.Sqrt(variance)
			p.drop, p.dropVariance = mean+priorVariance/variance*residual, priorVariance*(1-priorVariance/variance)
			p.after, p.afterVariance = t.mean+newError/variance*residual, newError*(1-newError/variance)
			p.covariance, p.afterEffectiveN = -priorVariance*newError/variance, t.n/(1-newError/variance)
			each(&p)
		}
	}
}

func (f normal) moments(s *posterior, t summary, out *[changes]moments) {
	var all [changes]sums
	f.components(s, t, func(p *component) {
		sum, w := &all[p.change], p.weight
		sum.weight += w
		sum.drop += w * p.drop
		sum.dropSquared += w * (p.drop*p.drop + p.dropVariance)
		sum.score += w * p.after
		sum.scoreSquared += w * (p.after*p.after + p.afterVariance + p.noise*p.noise)
		sum.product += w * (p.drop*p.after + p.covariance)
	})
	setMoments(out, &all)
}

func (f normal) next(s *posterior, t summary, changeChances *[changes]float64) *posterior {
	var weights, means, effectiveNs [changes]float64
	f.components(s, t, func(p *component) {
		weights[p.change] += p.weight
		means[p.change] += p.weight * (p.after - t.mean)
		effectiveNs[p.change] += p.weight * (p.afterEffectiveN - t.n)
	})
	next := &posterior{last: t, mean: t.mean, effectiveN: t.n, squares: s.squares + t.squares, df: s.df + t.n - 1}
	adjustment := 0.0
	for change, chance := range changeChances {
		if weights[change] > 0 {
			adjustment += chance * means[change] / weights[change]
			next.effectiveN += chance * effectiveNs[change] / weights[change]
		}
	}
	gap := s.mean - t.mean
	if changeChances[largeChange]+changeChances[largeChange+1]+changeChances[smallChange]+changeChances[smallChange+1] < 0.5 {
		next.squares, next.df = next.squares+gap*gap*s.effectiveN*t.n/(s.effectiveN+t.n), next.df+1
	}
	if next.squares > 0 { // A case that has been steady since it moved has exactly its last score.
		next.mean += adjustment
	}
	return next
}
