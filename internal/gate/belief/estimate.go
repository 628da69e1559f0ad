package belief

import (
	"cmp"
	"math"
	"slices"
)

// Member is a case that counts in a mean.
type Member struct {
	// Case is its index in what Learn was given.
	Case   int
	Weight float64
	// Now has all its new scores, of which there is at least one. It does not matter how the cases to retry were chosen.
	Now []float64
}

// Estimate says how far the true mean of some cases has dropped since their last recording.
type Estimate struct {
	Drop float64
	// Beyond is the chance that the drop is beyond the limit.
	Beyond float64

	likely  []likelyStory
	all     groups
	members []*group
	weight  float64
}

// Estimate weighs the stories on the members' new scores. odds multiplies the chance, before those, that anything changed.
func (m *Model) Estimate(members []Member, limit, odds float64) *Estimate {
	e := &Estimate{members: make([]*group, len(members))}
	for i, c := range members {
		e.members[i] = e.all.add(m.family, m.states[c.Case], m.tally(c.Now), c.Weight)
		e.weight += c.Weight
	}
	e.likely = e.all.weigh(m.stories, odds)
	measured, measuredError := e.measuredDrop()
	for i := range e.likely {
		s := &e.likely[i]
		if s.story == &m.stories[0] {
			continue
		}
		variance := 0.0
		for _, g := range e.all.list {
			one, share := g.under(s.story), g.weight/e.weight
			s.drop += g.cases * share * one.drop
			variance += g.cases * share * share * max(one.dropSquared-one.drop*one.drop, 0)
		}
		// A story only approximates the change, which matters in a large suite. So its drop
		// is uncertain by a part of its size, and may not stray far from the measured one.
		drop := min(max(s.drop, measured-2*measuredError), measured+2*measuredError)
		deviation := math.Sqrt(variance+math.Pow(min(measuredError, math.Abs(drop)/5), 2)) + 1e-9
		e.Drop += s.chance * drop * m.span
		e.Beyond += s.chance * math.Erfc((limit/m.span-drop)/deviation/math.Sqrt2) / 2
	}
	return e
}

// measuredDrop returns the plain drop in the mean since the last recording, and its standard error.
func (e *Estimate) measuredDrop() (drop, standardError float64) {
	variance := 0.0
	for _, g := range e.all.list {
		last, share, same := g.state.last, g.weight/e.weight, g.effects[stay]
		drop += g.cases * share * (last.mean - g.tally.mean)
		variance += g.cases * share * share * max(float64(same.scoreSquared-same.score*same.score), 0) * (1/last.n + 1/g.tally.n)
	}
	return drop, math.Sqrt(variance)
}

// WorthRetrying returns the indexes of the members whose next score would tell most about the drop, the best first.
// It leaves out those that would tell far less than the best.
func (e *Estimate) WorthRetrying() []int {
	const leastShare = 0.1
	drop, best := 0.0, 0.0
	for _, s := range e.likely {
		drop += s.chance * s.drop
	}
	for _, g := range e.all.list {
		var score, squared, covariance float64
		for _, s := range e.likely {
			one := g.under(s.story)
			score, squared = score+s.chance*one.score, squared+s.chance*one.scoreSquared
			covariance += s.chance * (g.weight/e.weight*(one.product-one.drop*one.score) + (s.drop-drop)*one.score)
		}
		// This is how much the score would lower the variance of the drop.
		g.worth = covariance * covariance / max(squared-score*score, 1e-6)
		best = max(best, g.worth)
	}
	var chosen []int
	for i, g := range e.members {
		if g.worth >= leastShare*best {
			chosen = append(chosen, i)
		}
	}
	slices.SortStableFunc(chosen, func(a, b int) int { return cmp.Compare(e.members[b].worth, e.members[a].worth) })
	return chosen
}
