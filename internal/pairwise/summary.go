package pairwise

import (
	"cmp"
	"slices"
	"unicode/utf8"

	"github.com/assay/assay/internal/stats"
)

// seed fixes the bootstrap, so that equal verdicts give equal intervals.
const seed = 1

func (t *Tournament) summarizePair(a, b int, verdicts []Verdict) Pair {
	p := Pair{A: t.runs[a].Name, B: t.runs[b].Name, Cases: []CaseVerdict{}}
	scores := make([][]float64, t.cases)
	for i, v := range verdicts {
		s, m := t.indexes[i], t.Matches[i]
		if s.a != a || s.b != b {
			continue
		}
		p.count(v)
		if !v.Errored() {
			scores[s.caseIndex] = append(scores[s.caseIndex], v.Score())
		}
		if !v.Identical {
			p.Cases = append(p.Cases, CaseVerdict{m.Case.ID, m.B.Repeat, v, m.Case.Input(), m.A.TextWithCalls(), m.B.TextWithCalls()})
		}
	}
	p.Rate = winRate(scores)
	return p
}

func (p *Pair) count(v Verdict) {
	switch v.Winner {
	case A:
		p.Wins++
	case B:
		p.Losses++
	case Tie:
		p.Ties++
	default:
		p.Errored++
	}
	if v.Flip {
		p.Flips++
	}
	if v.Identical {
		p.Identical++
	}
}

// winRate averages each case's matches first: they share an input, so they are not independent.
func winRate(byCase [][]float64) Rate {
	var mean stats.Mean
	for _, scores := range byCase {
		mean.Add(scores...)
	}
	value, ok := mean.Value()
	interval, _ := stats.Wilson(value, mean.N())
	return Rate{stats.OrNil(value, ok), stats.OrNil(interval.Low, ok), stats.OrNil(interval.High, ok)}
}

func (t *Tournament) summarizeCandidate(index int, verdicts []Verdict) Candidate {
	run := t.runs[index].Run
	c := Candidate{Name: t.runs[index].Name, RunID: run.ID, Model: run.Model, Metrics: run.Metrics, Statistics: run.Statistics}
	scores := make([][]float64, t.cases)
	for i, v := range verdicts {
		switch s := t.indexes[i]; {
		case v.Errored():
		case s.a == index:
			scores[s.caseIndex] = append(scores[s.caseIndex], v.Score())
		case s.b == index:
			scores[s.caseIndex] = append(scores[s.caseIndex], 1-v.Score())
		}
	}
	c.Overall = winRate(scores)
	c.WonOrLostAll = c.Overall.WinRate != nil && (*c.Overall.WinRate == 0 || *c.Overall.WinRate == 1)
	length, cost := t.runs[index].length, t.runs[index].cost
	c.MeanLength, _ = length.Value()
	if cost.N() == length.N() {
		c.CostPerThousandUSD = stats.OrNil(cost.Value())
	}
	return c
}

func lengthGap(m Match) float64 {
	return stats.LengthGap(utf8.RuneCountInString(m.A.TextWithCalls()), utf8.RuneCountInString(m.B.TextWithCalls()))
}

// rank fills in the candidates' standings, with and without length control.
func (t *Tournament) rank(candidates []Candidate, verdicts []Verdict) error {
	var matches []stats.Match
	for i, v := range verdicts {
		if s := t.indexes[i]; !v.Errored() {
			matches = append(matches, stats.Match{Case: s.caseIndex, A: s.a, B: s.b, Outcome: v.Score(), Gap: lengthGap(t.Matches[i])})
		}
	}
	plain, plainErr := standings(len(candidates), matches, false)
	controlled, controlledErr := standings(len(candidates), matches, true)
	if err := cmp.Or(plainErr, controlledErr); err != nil {
		return err
	}
	for i := range candidates {
		candidates[i].Standing, candidates[i].LengthControlled = plain[i], controlled[i]
	}
	return nil
}

func standings(candidates int, matches []stats.Match, lengthControl bool) ([]Standing, error) {
	fit, err := stats.BradleyTerry(candidates, matches, lengthControl)
	if err != nil {
		return nil, err
	}
	samples, err := stats.BootstrapRatings(candidates, matches, lengthControl, stats.Resamples, seed)
	if first, ok := samples.Rating(0); err == nil && ok && first.High-first.Low < 1e-6 {
		samples, err = stats.BootstrapRatings(candidates, withPseudoCases(candidates, matches), lengthControl, stats.Resamples, seed)
	}
	if err != nil {
		return nil, err
	}
	all := make([]Standing, candidates)
	for i, rating := range fit.Theta {
		interval, ok := samples.Rating(i)
		low, high := min(interval.Low, rating), max(interval.High, rating)
		all[i] = Standing{Rank: 1, Rating: &rating, Low: stats.OrNil(low, ok), High: stats.OrNil(high, ok)}
		for _, other := range fit.Theta {
			if other > rating+1e-6 {
				all[i].Rank++
			}
		}
	}
	return all, nil
}

// withPseudoCases adds one case that each pair's first candidate wins and one that it loses.
// Otherwise, if all cases had the same outcome, the bootstrap would give an interval of zero width.
func withPseudoCases(candidates int, matches []stats.Match) []stats.Match {
	next := matches[len(matches)-1].Case + 1
	matches = slices.Clone(matches)
	for a := range candidates {
		for b := a + 1; b < candidates; b++ {
			matches = append(matches, stats.Match{Case: next, A: a, B: b, Outcome: 1}, stats.Match{Case: next + 1, A: a, B: b})
		}
	}
	return matches
}

func (t *Tournament) unreadableReplies(verdicts []Verdict) []Unreadable {
	replies := []Unreadable{}
	for i, v := range verdicts {
		names := [2]string{t.runs[t.indexes[i].a].Name, t.runs[t.indexes[i].b].Name}
		for o, order := range v.Orders {
			if m := t.Matches[i]; order.Unreadable {
				replies = append(replies, Unreadable{m.Case.ID, m.B.Repeat, names[o], names[1-o], order.Error, order.Raw})
			}
		}
	}
	return replies
}
