// Package belief estimates how far a suite's true mean has dropped, from each case's earlier scores and its new ones.
//
// A case's history gives a posterior for its true score and its noise. What a change did to the cases is one of many
// hypotheses, such as "nothing changed" or "a tenth of the cases broke". Bayes' rule gives each hypothesis a probability
// from the new scores, and each implies a drop. The same hypotheses are weighed between one recording and the next, so a
// case that changed at an earlier merge is judged by what it has done since. Lower scores are worse throughout.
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

// Model holds a posterior for each case of a suite, as of its last recording.
type Model struct {
	family     family
	hypotheses []hypothesis
	// low and span map the scores that were seen to the range from 0 to 1, in which the model works.
	low, span  float64
	posteriors []*posterior
}

// summary holds the sufficient statistics of some scores of one case: their number, mean and sum of squared deviations.
type summary struct{ n, mean, squares float64 }

// posterior is what is known of a case's true score. Cases with the same scores share one.
type posterior struct {
	last summary // the case's last recording
	// The binomial family keeps the probability of each pass rate.
	chances *[rates]float64
	// The normal family keeps the mean, its effective sample size, and a sum of squared deviations with its degrees of freedom.
	mean, effectiveN, squares, df float64
}

// family is a way in which the scores of a case may be distributed.
type family interface {
	// first returns the posterior after a case's first recording.
	first(t summary) *posterior
	// moments fills in the likelihood of new scores, and the posterior moments, under each change.
	moments(s *posterior, t summary, out *[changes]moments)
	// next returns the posterior after a recording, given the chance of each change.
	next(s *posterior, t summary, chances *[changes]float64) *posterior
}

// Fit builds the model. accepted says, for each of the last recordings, whether it is known to follow a change.
func Fit(cases []Case, accepted []bool) *Model {
	m := &Model{posteriors: make([]*posterior, len(cases))}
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
	m.family, m.hypotheses = m.chooseFamily(cases)
	for ago := depth; ago > 0; ago-- {
		m.record(cases, ago, ago <= len(accepted) && accepted[len(accepted)-ago])
	}
	return m
}

// Binomial reports whether the scores are modelled as passes and failures. Otherwise they are modelled as normal.
func (m *Model) Binomial() bool {
	_, is := m.family.(binomial)
	return is
}

func (m *Model) summarize(scores []float64) (t summary) {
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

// chooseFamily picks the binomial if the scores vary at least half as much as passes and failures would. Either
// family fits its prior to all the suite's scores, as if nothing had changed, which favours that hypothesis.
func (m *Model) chooseFamily(cases []Case) (family, []hypothesis) {
	var pooled []summaryCount
	index := map[summary]int{}
	squares, most := 0.0, 0.0
	var all []float64
	for _, c := range cases {
		all = append(all[:0], c.Now...)
		for _, scores := range c.Recordings {
			all = append(all, scores...)
		}
		t := m.summarize(all)
		squares, most = squares+t.squares, most+t.n*t.mean*(1-t.mean)
		i, seen := index[t]
		if !seen {
			i, index[t], pooled = len(pooled), len(pooled), append(pooled, summaryCount{summary: t})
		}
		pooled[i].cases++
	}
	if squares >= most/2 {
		return newBinomial(pooled), binomialHypotheses
	}
	return newNormal(pooled), normalHypotheses
}

// record takes in one recording, counted back from the last, which is 1.
func (m *Model) record(cases []Case, ago int, changed bool) {
	var all groups
	firsts, members := map[summary]*posterior{}, make([]*group, len(cases))
	for i, c := range cases {
		if ago > len(c.Recordings) {
			continue
		}
		switch t := m.summarize(c.Recordings[len(c.Recordings)-ago]); {
		case t.n == 0:
		case m.posteriors[i] != nil:
			members[i] = all.add(m.family, m.posteriors[i], t, 1)
		default:
			if firsts[t] == nil {
				firsts[t] = m.family.first(t)
			}
			m.posteriors[i] = firsts[t]
		}
	}
	priorOdds := 1.0
	if changed {
		priorOdds = 1000
	}
	likely := all.likelyHypotheses(m.hypotheses, priorOdds)
	for i, g := range members {
		if g == nil {
			continue
		}
		if g.next == nil {
			g.next = m.family.next(g.posterior, g.summary, g.changeChances(likely))
		}
		m.posteriors[i] = g.next
	}
}

// summaryCount is a summary, and how many cases have it.
type summaryCount struct {
	summary
	cases float64
}

// fitPrior finds the share of cases in each of some classes, by expectation maximization. likelihood fills in how likely a
// summary is in each class. A pseudocount, spread as in defaultPrior, keeps a small suite from ruling any class out.
func fitPrior(pooled []summaryCount, defaultPrior []float64, likelihood func(t summary, out []float64)) []float64 {
	const rounds, pseudocount = 20, 2
	k := len(defaultPrior)
	likely := make([]float64, k*len(pooled))
	for i, c := range pooled {
		likelihood(c.summary, likely[i*k:][:k])
	}
	prior := slices.Clone(defaultPrior)
	for range rounds {
		next := make([]float64, k)
		for j := range next {
			next[j] = pseudocount * defaultPrior[j]
		}
		for i, c := range pooled {
			row, total := likely[i*k:][:k], 0.0
			for j, l := range row {
				total += l * prior[j]
			}
			for j, l := range row {
				next[j] += c.cases / total * l * prior[j]
			}
		}
		prior = normalize(next)
	}
	return prior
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
