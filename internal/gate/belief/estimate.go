package belief

import (
	"cmp"
	"math"
	"slices"
)

// Member is a case that counts in a mean.
type Member struct {
	// Case is its index in what Fit was given.
	Case   int
	Weight float64
	// Now has all its new scores, of which there is at least one. It does not matter how the cases to retry were chosen.
	Now []float64
}

// Estimate says how far the true mean of some cases has dropped since their last recording.
type Estimate struct {
	Drop float64
	// Beyond is the posterior probability that the drop is beyond the limit.
	Beyond float64
	// AnyDrop is the posterior probability that there is a drop at all.
	AnyDrop float64

	likely  []weightedHypothesis
	all     groups
	members []*group
	weight  float64
}

// Estimate weighs the hypotheses on the members' new scores. priorOdds multiplies the prior odds that anything changed.
func (m *Model) Estimate(members []Member, limit, priorOdds float64) *Estimate {
	e := &Estimate{all: groups{keepMoments: true}, members: make([]*group, len(members))}
	for i, c := range members {
		e.members[i] = e.all.add(m.family, m.posteriors[c.Case], m.summarize(c.Now), c.Weight)
		e.weight += c.Weight
	}
	e.all.byKey = nil
	e.likely = e.all.likelyHypotheses(m.hypotheses, priorOdds)
	measured, measuredError := e.measuredDrop()
	for i := range e.likely {
		s := &e.likely[i]
		if s.hypothesis == &m.hypotheses[0] {
			continue
		}
		variance := 0.0
		for _, g := range e.all.list {
			one, share := g.under(s.hypothesis), g.weight/e.weight
			s.drop += g.cases * share * one.drop
			variance += g.cases * share * share * max(one.dropSquared-one.drop*one.drop, 0)
		}
		// A hypothesis only approximates the change, which matters in a large suite. So its drop
		// is uncertain by a part of its size, and may not stray far from the measured one.
		drop := min(max(s.drop, measured-2*measuredError), measured+2*measuredError)
		deviation := math.Sqrt(variance+math.Pow(min(measuredError, math.Abs(drop)/5), 2)) + 1e-9
		e.Drop += s.probability * drop * m.span
		e.Beyond += s.probability * math.Erfc((limit/m.span-drop)/deviation/math.Sqrt2) / 2
		e.AnyDrop += s.probability * math.Erfc(-drop/deviation/math.Sqrt2) / 2
	}
	return e
}

// measuredDrop returns the plain drop in the mean since the last recording, and its standard error.
func (e *Estimate) measuredDrop() (drop, standardError float64) {
	variance := 0.0
	for _, g := range e.all.list {
		last, share, same := g.posterior.last, g.weight/e.weight, g.moments[noChange]
		drop += g.cases * share * (last.mean - g.summary.mean)
		variance += g.cases * share * share * max(float64(same.scoreSquared-same.score*same.score), 0) * (1/last.n + 1/g.summary.n)
	}
	return drop, math.Sqrt(variance)
}

// WorthRetrying returns the indexes of the members whose next score would tell most about the drop, the best first.
// It leaves out those that would tell far less than the best.
func (e *Estimate) WorthRetrying() []int {
	const leastShare = 0.1
	drop, best := 0.0, 0.0
	for _, s := range e.likely {
		drop += s.probability * s.drop
	}
	for _, g := range e.all.list {
		var score, squared, covariance float64
		for _, s := range e.likely {
			one := g.under(s.hypothesis)
			score, squared = score+s.probability*one.score, squared+s.probability*one.scoreSquared
			covariance += s.probability * (g.weight/e.weight*(one.product-one.drop*one.score) + (s.drop-drop)*one.score)
		}
		// This is how much the score would lower the variance of the drop.
		g.information = covariance * covariance / max(squared-score*score, 1e-6)
		best = max(best, g.information)
	}
	var chosen []int
	for i, g := range e.members {
		if g.information >= leastShare*best {
			chosen = append(chosen, i)
		}
	}
	slices.SortStableFunc(chosen, func(a, b int) int { return cmp.Compare(e.members[b].information, e.members[a].information) })
	return chosen
}
