package retrieval

import (
	"maps"
	"math"
	"slices"
)

// ranking is a list of retrieved documents, as the measures see it.
type ranking struct {
	// gains has the grade at each rank, and ideal the case's grades from the highest down.
	gains, ideal []float64
	minGrade     float64
}

// newRanking gives a repeated id no gain. It keeps its place, since it took up room in what the model was shown.
func newRanking(ids []string, known grades, minGrade float64) ranking {
	r := ranking{gains: make([]float64, len(ids)), ideal: slices.Sorted(maps.Values(known)), minGrade: minGrade}
	slices.Reverse(r.ideal)
	seen := make(map[string]bool, len(ids))
	for i, id := range ids {
		if !seen[id] {
			r.gains[i], seen[id] = known[id], true
		}
	}
	return r
}

// found counts the relevant documents among the first k.
func (r ranking) found(k int) (n int) {
	for _, gain := range r.gains[:min(k, len(r.gains))] {
		if gain >= r.minGrade {
			n++
		}
	}
	return n
}

// ndcg is trec_eval's ndcg_cut, whose gain is the grade itself. The case must have a grade above 0.
func (r ranking) ndcg(k int) float64 { return discountedGain(r.gains, k) / discountedGain(r.ideal, k) }

func discountedGain(gains []float64, k int) (sum float64) {
	for i, gain := range gains[:min(k, len(gains))] {
		sum += max(gain, 0) / math.Log2(float64(i+2))
	}
	return sum
}

func (r ranking) reciprocalRank() float64 {
	if i := slices.IndexFunc(r.gains, func(gain float64) bool { return gain >= r.minGrade }); i >= 0 {
		return 1 / float64(i+1)
	}
	return 0
}

// precisionSum adds up the precision at each rank that holds a relevant document.
func (r ranking) precisionSum() (sum float64) {
	found := 0.0
	for i, gain := range r.gains {
		if gain >= r.minGrade {
			found++
			sum += found / float64(i+1)
		}
	}
	return sum
}
