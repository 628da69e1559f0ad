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

// truncation says which of the two texts were too long for the model, or returns "".
func truncation(output, reference *embedded) string {
	var reasons []string
	for i, e := range []*embedded{output, reference} {
		if e.length != len(e.ids) {
			name := []string{"the output", "expected"}[i]
			reasons = append(reasons, fmt.Sprintf("%s was cut from %d tokens to %d", name, e.length, len(e.ids)))
		}
	}
	return strings.Join(reasons, "; ")
}

// outcome is a sample's best values so far.
type outcome struct {
	values    []float64
	reason    string
	truncated bool
}

// offer merges in the values for one more reference. A NaN is kept, so that it is reported as an error.
func (o *outcome) offer(values []float64, reason string, truncated bool) {
	if o.values == nil {
		*o = outcome{values, reason, truncated}
		return
	}
	if !o.truncated && (truncated || values[0] > o.values[0]) {
		o.reason, o.truncated = reason, truncated
	}
	for i, value := range values {
		o.values[i] = max(o.values[i], value)
	}
}

func (o *outcome) scores(count int) []eval.Score {
	scores := make([]eval.Score, count)
	for i := range scores {
		switch {
		case o.values == nil:
			scores[i].Note = eval.Note{Status: eval.Skipped, Reason: "the case has no expected"}
		case math.IsNaN(o.values[i]):
			scores[i].Note = eval.Note{Status: eval.Errored, Reason: undefinedScore}
		default:
			scores[i].Value = min(o.values[i], 1) // Rounding can carry a perfect match just past it.
		}
	}
	if scores[0].Status == "" {
		scores[0].Reason = o.reason
	}
	return scores
}
