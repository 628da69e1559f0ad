package stats

import (
	"errors"
	"math"
	"slices"
)

// ErrDisconnected says that some candidates were never compared with the others, even indirectly.
var ErrDisconnected = errors.New("some candidates were never compared with the others, so they cannot be ranked together")

// WinRateTest returns the one-sided p that the win rate is below a half, by the sign-flip
// test. Each outcome is a case's score, from 0 for a loss to 1 for a win.
func WinRateTest(outcomes []float64) float64 {
	cases, tie := make([]CaseScores, len(outcomes)), []float64{0.5}
	for i := range outcomes {
		cases[i] = CaseScores{Baseline: tie, Current: outcomes[i : i+1]}
	}
	return WithinCaseTest(cases)
}

// Match is one comparison of two candidates, which are numbered from 0.
type Match struct {
	Case    int // matches on one case are resampled together
	A, B    int
	Outcome float64 // 1 if A won, 0.5 for a tie, 0 if B won
	Gap     float64 // LengthGap of the two outputs
}

// LengthGap returns (a−b)/(a+b) for two lengths, and 0 if both are 0.
func LengthGap(a, b int) float64 { return float64(a-b) / float64(max(1, a+b)) }

// Ratings is a Bradley–Terry fit, in log odds.
type Ratings struct {
	Theta []float64 // each candidate's rating, summing to 0
	Beta  float64   // the coefficient of the length gap; 0 without length control
}

// BradleyTerry rates the candidates by penalised maximum likelihood. The penalty
// keeps an unbeaten candidate finite, so its rating says little. With
// lengthControl, the ratings compare outputs of equal length.
func BradleyTerry(candidates int, matches []Match, lengthControl bool) (Ratings, error) {
	if !connected(candidates, matches) {
		return Ratings{}, ErrDisconnected
	}
	fit := newtonFit(make([]float64, candidates+1), matches, func(Match) float64 { return 1 }, lengthControl)
	return Ratings{fit[:candidates], fit[candidates]}, nil
}

// RatingSamples holds Bradley–Terry fits to resampled cases.
type RatingSamples []Ratings

// BootstrapRatings refits on whole cases drawn with replacement, resamples times.
// A resample that leaves the candidates disconnected is dropped.
func BootstrapRatings(candidates int, matches []Match, lengthControl bool, resamples int, seed uint64) (RatingSamples, error) {
	whole, err := BradleyTerry(candidates, matches, lengthControl)
	if err != nil {
		return nil, err
	}
	// Equal matches are fitted as one, with their weights summed. Case then numbers these distinct matches.
	type place struct{ caseNumber, distinct int }
	var distinct, drawn []Match
	numbers, known, places := map[int]int{}, map[Match]int{}, make([]place, len(matches))
	for i, m := range matches {
		if _, seen := numbers[m.Case]; !seen {
			numbers[m.Case] = len(numbers)
		}
		key := Match{A: m.A, B: m.B, Outcome: m.Outcome}
		if lengthControl {
			key.Gap = m.Gap
		}
		if _, seen := known[key]; !seen {
			known[key] = len(distinct)
			distinct = append(distinct, Match{len(distinct), key.A, key.B, key.Outcome, key.Gap})
		}
		places[i] = place{numbers[m.Case], known[key]}
	}
	random, times, weights := newRand(seed), make([]float64, len(numbers)), make([]float64, len(distinct))
	var fits RatingSamples
	for range resamples {
		clear(times)
		clear(weights)
		for range times {
			times[random.IntN(len(times))]++
		}
		for _, p := range places {
			weights[p.distinct] += times[p.caseNumber]
		}
		drawn = slices.DeleteFunc(append(drawn[:0], distinct...), func(m Match) bool { return weights[m.Case] == 0 })
		if connected(candidates, drawn) {
			start := append(slices.Clone(whole.Theta), whole.Beta)
			fit := newtonFit(start, drawn, func(m Match) float64 { return weights[m.Case] }, lengthControl)
			fits = append(fits, Ratings{fit[:candidates], fit[candidates]})
		}
	}
	return fits, nil
}

// Rating returns the percentile interval of a candidate's rating.
func (s RatingSamples) Rating(candidate int) (Interval, bool) {
	values := make([]float64, len(s))
	for i, r := range s {
		values[i] = r.Theta[candidate]
	}
	return percentileInterval(values)
}

// newtonFit moves x, the ratings followed by the length coefficient, to the maximum.
func newtonFit(x []float64, matches []Match, weight func(Match) float64, lengthControl bool) []float64 {
	const penalty = 0.1 // the derivative of 0.05·x²
	size := len(x)
	gradient, curvature := make([]float64, size), make([]float64, size*size)
	for range 200 {
		clear(curvature)
		for i := range x {
			gradient[i], curvature[i*size+i] = -penalty*x[i], penalty
		}
		for _, m := range matches {
			at, by := [3]int{m.A, m.B, size - 1}, [3]float64{1, -1, 0}
			if lengthControl {
				by[2] = m.Gap
			}
			p, w := 1/(1+math.Exp(x[m.B]-x[m.A]-x[size-1]*by[2])), weight(m)
			for i := range at {
				gradient[at[i]] += w * (m.Outcome - p) * by[i]
				for j := range at {
					curvature[at[i]*size+at[j]] += w * p * (1 - p) * by[i] * by[j]
				}
			}
		}
		// The penalty makes the matrix positive definite, so it always has a solution.
		step := solve(curvature, gradient)
		// A full step can overshoot where the likelihood is nearly flat.
		longest := max(slices.Max(step), -slices.Min(step))
		for i := range x {
			x[i] += step[i] / max(1, longest)
		}
		if longest < 1e-7 {
			break
		}
	}
	return x
}

func connected(candidates int, matches []Match) bool {
	group := make([]int, candidates)
	for i := range group {
		group[i] = i
	}
	groups := candidates
	for _, m := range matches {
		from, to := group[m.A], group[m.B]
		if from == to {
			continue
		}
		for i := range group {
			if group[i] == from {
				group[i] = to
			}
		}
		groups--
	}
	return groups == 1
}
