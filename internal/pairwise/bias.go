package pairwise

import (
	"fmt"
	"strings"

	"github.com/assay/assay/internal/stats"
)

// MeasureBias measures how much position and length influenced the verdicts on matches.
// It leaves out the matches that were decided without the judge.
func MeasureBias(matches []Match, verdicts []Verdict) Bias {
	var b Bias
	var flips, choices, firsts, unequal, longer int
	var gaps, scores []float64
	for i, v := range verdicts {
		if v.Orders == nil || v.Errored() {
			continue
		}
		b.Judged++
		if v.Flip {
			flips++
		}
		toFirst, toSecond := countPositions(v.Orders)
		choices, firsts = choices+toFirst+toSecond, firsts+toFirst
		b.AlwaysFirst, b.AlwaysSecond = b.AlwaysFirst+toFirst/2, b.AlwaysSecond+toSecond/2
		g := lengthGap(matches[i])
		// Each match counts from both sides. Otherwise a candidate that is always the
		// longer and always wins would show no correlation at all.
		gaps, scores = append(gaps, g, -g), append(scores, v.Score(), 1-v.Score())
		if g != 0 && v.Winner != Tie {
			unequal++
			if (g > 0) == (v.Winner == A) {
				longer++
			}
		}
	}
	b.FlipRate, b.FirstShare, b.LongerShare = share(flips, b.Judged), share(firsts, choices), share(longer, unequal)
	b.LengthCorrelation = stats.OrNil(stats.Spearman(gaps, scores))
	return b
}

// countPositions counts the orders of one match that chose the output shown first, and the one shown second.
func countPositions(orders []Order) (toFirst, toSecond int) {
	for o, shownFirst := range []Side{A, B} {
		switch orders[o].Winner {
		case shownFirst:
			toFirst++
		case Tie:
		default:
			toSecond++
		}
	}
	return toFirst, toSecond
}

// String gives the figures that are defined as one line, or "" if the judge was never called.
func (b Bias) String() string {
	var parts []string
	if b.FlipRate != nil {
		parts = append(parts, fmt.Sprintf("%.0f%% of verdicts flipped when the outputs were swapped", 100**b.FlipRate))
	}
	if b.FirstShare != nil {
		parts = append(parts, fmt.Sprintf("%.0f%% of choices went to the output shown first", 100**b.FirstShare))
	}
	if b.LongerShare != nil {
		parts = append(parts, fmt.Sprintf("the longer output won %.0f%% of the time", 100**b.LongerShare))
	}
	return strings.Join(parts, "; ")
}
