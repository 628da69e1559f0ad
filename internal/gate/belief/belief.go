// Package belief estimates how far a suite's true mean has dropped, from each case's earlier scores and its new ones.
//
// A case's history gives a belief about what it truly scores, and how much it varies. A change to the system is one of
// many stories, such as "nothing changed" or "a tenth of the cases broke". The new scores weigh the stories by Bayes' rule,
// and each story implies a drop. The same stories are weighed between one recording and the next, so a case that
// changed at an earlier merge is judged by what it has done since. Lower scores are worse throughout.
package belief

import (
	"math"
	"slices"
)

// Case holds one case's scores.
type Case struct {
	// Recordings has the scores of each earlier recording, the oldest first. The last list must not be empty.
	Recordings [][]float64
	// Now has the scores of the run that is being judged.
	Now []float64
}

// Model holds a belief about each case of a suite, as of its last recording.
type Model struct {
	family  family
	stories []story
	// low and span map the scores that were seen to the range from 0 to 1, in which the model works.
	low, span float64
	states    []*state
}

// tally sums up some scores of one case.
type tally struct{ n, mean, squares float64 }

// state is the belief about a case. Cases with the same scores share one.
type state struct {
	last tally // the case's last recording
	// chances is what coins keeps: how likely each pass rate is.
	chances *[rates]float64
	// bells keeps the mean, the number of samples that it is worth, and their scatter with its degrees of freedom.
	mean, worth, squares, freedom float64
}

// family is a way in which the scores of a case may be distributed.
type family interface {
	// first returns the belief after a case's first recording.
	first(t tally) *state
	// effects says what new scores mean under each move.
	effects(s *state, t tally, out *[moves]effect)
	// next returns the belief after a recording, given the chance of each move.
	next(s *state, t tally, chances *[moves]float64) *state
}

// Learn builds the model. accepted says, for each of the last recordings, whether it is known to follow a change.
func Learn(cases []Case, accepted []bool) *Model {
	m := &Model{states: make([]*state, len(cases))}
	low, high, depth := math.Inf(1), math.Inf(-1), 0
	for _, c := range cases {
		depth = max(depth, len(c.Recordings))
		for _, scores := range append(slices.Clip(c.Recordings), c.Now) {
			for _, v := range scores {
				low, high = min(low, v), max(high, v)
			}
		}
	}
	if m.low, m.span = low, high-low; m.span <= 0 {
		m.span = 1
	}
	m.family, m.stories = m.chooseFamily(cases)
	for ago := depth; ago > 0; ago-- {
		m.record(cases, ago, ago <= len(accepted) && accepted[len(accepted)-ago])
	}
	return m
}

func (m *Model) tally(scores []float64) (t tally) {
	if len(scores) == 0 {
		return t
	}
	if t.n, t.mean = float64(len(scores)), (scores[0]-m.low)/m.span; slices.Min(scores) == slices.Max(scores) {
		return t
	}
	sum, squares := 0.0, 0.0
	for _, v := range scores {
		v = (v - m.low) / m.span
		sum, squares = sum+v, squares+v*v
	}
	t.mean, t.squares = sum/t.n, max(squares-sum*sum/t.n, 1e-15)
	return t
}

// chooseFamily takes scores for coin flips if they scatter nearly as much as passes and failures do. Either family
// learns what the suite's cases are like from all their scores, as if nothing had changed, which favours that story.
func (m *Model) chooseFamily(cases []Case) (family, []story) {
	var pooled []counted
	index := map[tally]int{}
	scatter, most := 0.0, 0.0
	var all []float64
	for _, c := range cases {
		all = append(all[:0], c.Now...)
		for _, scores := range c.Recordings {
			all = append(all, scores...)
		}
		t := m.tally(all)
		scatter, most = scatter+t.squares, most+t.n*t.mean*(1-t.mean)
		i, seen := index[t]
		if !seen {
			i, index[t], pooled = len(pooled), len(pooled), append(pooled, counted{tally: t})
		}
		pooled[i].cases++
	}
	if scatter >= most/2 {
		return newCoins(pooled), coinStories
	}
	return newBells(pooled), bellStories
}

// record takes in one recording, counted back from the last, which is 1.
func (m *Model) record(cases []Case, ago int, changed bool) {
	var all groups
	firsts, members := map[tally]*state{}, make([]*group, len(cases))
	for i, c := range cases {
		if ago > len(c.Recordings) {
			continue
		}
		switch t := m.tally(c.Recordings[len(c.Recordings)-ago]); {
		case t.n == 0:
		case m.states[i] != nil:
			members[i] = all.add(m.family, m.states[i], t, 1)
		default:
			if firsts[t] == nil {
				firsts[t] = m.family.first(t)
			}
			m.states[i] = firsts[t]
		}
	}
	odds := 1.0
	if changed {
		odds = 1000
	}
	likely := all.weigh(m.stories, odds)
	for i, g := range members {
		if g == nil {
			continue
		}
		if g.next == nil {
			g.next = m.family.next(g.state, g.tally, g.moveChances(likely))
		}
		m.states[i] = g.next
	}
}

// counted is a tally, and how many cases have it.
type counted struct {
	tally
	cases float64
}

// fitShares finds the share of cases in each of some classes, by expectation maximization. likelihood fills in how likely a
// tally is in each class. A few imagined cases, spread as in usual, keep a small suite from ruling any class out.
func fitShares(pooled []counted, usual []float64, likelihood func(t tally, out []float64)) []float64 {
	const rounds, imagined = 20, 2
	k := len(usual)
	likely := make([]float64, k*len(pooled))
	for i, c := range pooled {
		likelihood(c.tally, likely[i*k:][:k])
	}
	shares := slices.Clone(usual)
	for range rounds {
		next := make([]float64, k)
		for j := range next {
			next[j] = imagined * usual[j]
		}
		for i, c := range pooled {
			row, total := likely[i*k:][:k], 0.0
			for j, l := range row {
				total += l * shares[j]
			}
			for j, l := range row {
				next[j] += c.cases / total * l * shares[j]
			}
		}
		shares = normalize(next)
	}
	return shares
}

func normalize(weights []float64) []float64 {
	total := 0.0
	for _, w := range weights {
		total += w
	}
	for i := range weights {
		weights[i] /= total
	}
	return weights
}

// fromLogs turns logarithms of weights into weights, of which the largest is 1.
func fromLogs(logs []float64) []float64 {
	top := slices.Max(logs)
	for i, l := range logs {
		logs[i] = math.Exp(l - top)
	}
	return logs
}
