package calibrate

import (
	"math"
	"slices"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/metric/judge"
	"github.com/assay/assay/internal/stats"
)

// DefaultTarget is the agreement with the strong judge that a cascade must keep.
const DefaultTarget = 0.9

// CascadeScores holds the main scores that a cascade's small and strong models gave one sample.
type CascadeScores struct{ Small, Strong eval.Score }

// Proposal is the narrowest range to escalate that keeps a target agreement.
type Proposal struct {
	Format int     `json:"format"`
	Metric string  `json:"metric"`
	Small  string  `json:"small"`
	Strong string  `json:"strong"`
	Target float64 `json:"target"`
	// N counts the samples that the strong judge scored, and Errored those that it failed on.
	N       int `json:"n"`
	Errored int `json:"errored"`
	// Escalate is the range to put in the suite; empty means that only unreadable
	// verdicts are escalated. If Proven is false, it is the whole scale.
	Escalate []float64 `json:"escalate"`
	Proven   bool      `json:"proven"`
	// Ranges are the ones tried, the widest first.
	Ranges []Range `json:"ranges"`
}

// Range is how a cascade would have done with one range.
type Range struct {
	Escalate []float64 `json:"escalate"`
	// Escalated counts the samples that would be sent to the strong judge.
	Escalated int `json:"escalated"`
	// Disagreements counts the others that the two judges put on different levels.
	Disagreements int `json:"disagreements"`
	// P is the chance of so few disagreements if the true agreement were exactly the target.
	P      float64 `json:"p"`
	Passed bool    `json:"passed"`
}

// ProposeCascade tests ever narrower ranges, in an order that depends on the scale
// alone, and keeps the last one before the first that fails at 95% confidence
// (Jung et al., Trust or Escalate). The samples must be picked at random.
func ProposeCascade(samples []CascadeScores, d eval.Definition, target float64) *Proposal {
	p := &Proposal{Format: eval.Format, Metric: d.Name, Target: target, Escalate: []float64{d.Min, d.Max}}
	var usable []CascadeScores
	for _, s := range samples {
		switch s.Strong.Status {
		case eval.Scored:
			usable = append(usable, s)
		case eval.Errored:
			p.Errored++
		}
	}
	p.N = len(usable)
	levels := cascadeLevels(usable, d)
	passing := true
	for _, escalate := range nestedRanges(levels) {
		r := Range{Escalate: escalate}
		for _, s := range usable {
			if judge.Escalates(escalate, s.Small) {
				r.Escalated++
			} else if nearestLevel(levels, s.Small.Value) != nearestLevel(levels, s.Strong.Value) {
				r.Disagreements++
			}
		}
		r.P = stats.BinomialAtMost(r.Disagreements, p.N, 1-target)
		if passing = passing && r.P <= 0.05; passing {
			r.Passed, p.Escalate, p.Proven = true, escalate, true
		}
		p.Ranges = append(p.Ranges, r)
	}
	return p
}

// cascadeLevels gives a yes-or-no judge two levels, since ranges between them would all be alike.
func cascadeLevels(samples []CascadeScores, d eval.Definition) []float64 {
	between := func(s eval.Score) bool { return s.Status == eval.Scored && s.Value != d.Min && s.Value != d.Max }
	if d.Max-d.Min == 1 && !slices.ContainsFunc(samples, func(s CascadeScores) bool { return between(s.Small) || between(s.Strong) }) {
		return []float64{d.Min, d.Max}
	}
	return Scale{Kind: Graded, Min: d.Min, Max: d.Max}.Levels()
}

// nestedRanges lists nested ranges down to the empty one. It first accepts the small
// judge's top score, then always the end farther from the middle, the lower on a tie.
func nestedRanges(levels []float64) [][]float64 {
	var ranges [][]float64
	middle := float64(len(levels)-1) / 2
	for low, high := 0, len(levels)-2; low <= high; {
		ranges = append(ranges, []float64{levels[low], levels[high]})
		if math.Abs(float64(low)-middle) >= math.Abs(float64(high)-middle) {
			low++
		} else {
			high--
		}
	}
	return append(ranges, []float64{})
}
