package bertscore

import (
	"fmt"
	"math"
	"strings"

	"github.com/assay/assay/internal/eval"
)

// The reasons for a score of 0.
const (
	blankOutput    = "the output is blank"
	blankReference = "expected is blank"
)

const undefinedScore = "undefined: no token of a text has any weight, which happens with idf when every reference has all of its tokens"

// truncationReason says which of the two texts were too long for the model, or returns "".
func truncationReason(output, reference *embedding) string {
	var reasons []string
	for i, e := range []*embedding{output, reference} {
		if e.fullLength != len(e.ids) {
			name := []string{"the output", "expected"}[i]
			reasons = append(reasons, fmt.Sprintf("%s was cut from %d tokens to %d", name, e.fullLength, len(e.ids)))
		}
	}
	return strings.Join(reasons, "; ")
}

// bestScore is a sample's best values so far.
type bestScore struct {
	values    []float64
	reason    string
	truncated bool
}

// update merges in the values for one more reference. A NaN is kept, so that it is reported as an error.
func (b *bestScore) update(values []float64, reason string, truncated bool) {
	if b.values == nil {
		*b = bestScore{values, reason, truncated}
		return
	}
	if !b.truncated && (truncated || values[0] > b.values[0]) {
		b.reason, b.truncated = reason, truncated
	}
	for i, value := range values {
		b.values[i] = max(b.values[i], value)
	}
}

func (b *bestScore) scores(count int) []eval.Score {
	scores := make([]eval.Score, count)
	for i := range scores {
		switch {
		case b.values == nil:
			scores[i].Note = eval.Note{Status: eval.Skipped, Reason: "the case has no expected"}
		case math.IsNaN(b.values[i]):
			scores[i].Note = eval.Note{Status: eval.Errored, Reason: undefinedScore}
		default:
			scores[i].Value = min(b.values[i], 1) // Rounding can carry a perfect match just past it.
		}
	}
	if scores[0].Status == "" {
		scores[0].Reason = b.reason
	}
	return scores
}
