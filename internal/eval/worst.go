package eval

import "slices"

// maxWorstCases is how many cases a summary has room for.
const maxWorstCases = 5

// WorstCases keeps the few worst cases among the results that stream past it.
type WorstCases struct {
	Definitions []Definition
	kept        []rankedResult
}

type rankedResult struct {
	result Result
	score  float64
}

// Add considers results. Each case is ranked by its worst sample, and a case with perfect scores is never kept.
func (w *WorstCases) Add(results ...Result) {
	for i := range results {
		r := &results[i]
		score := r.NormalizedScore(w.Definitions)
		rank := len(w.kept)
		for rank > 0 && score < w.kept[rank-1].score {
			rank--
		}
		sameCase := func(k rankedResult) bool { return k.result.CaseID == r.CaseID }
		if score >= 1 || rank >= maxWorstCases || slices.ContainsFunc(w.kept[:rank], sameCase) {
			continue
		}
		w.kept = slices.Insert(slices.DeleteFunc(w.kept, sameCase), rank, rankedResult{*r, score})
		w.kept = w.kept[:min(len(w.kept), maxWorstCases)]
	}
}

// Results returns the cases kept, the worst first.
func (w *WorstCases) Results() []Result {
	results := make([]Result, len(w.kept))
	for i, k := range w.kept {
		results[i] = k.result
	}
	return results
}

// NormalizedScore averages a result's main values, each normalized to the range from 0 to 1. It is only for
// ranking: a perfect or unscored result gives 1, and an errored one -1, below any score.
func (r *Result) NormalizedScore(definitions []Definition) float64 {
	if r.Errored() {
		return -1
	}
	sum, n := 0.0, 0.0
	for i := range definitions {
		d := &definitions[i]
		if value, ok := r.Scores[d.Name]; ok && d.Main && d.Max > d.Min {
			sum, n = sum+d.Normalize(value), n+1
		}
	}
	if n == 0 {
		return 1
	}
	return sum / n
}
