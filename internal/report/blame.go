package report

import (
	"fmt"
	"strings"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/gate"
)

// The halves of a RAG application.
const (
	retrievalHalf = "retrieval"
	answerHalf    = "the answer"
)

// blame says which half of a RAG application broke a case, and how that is known. Both are empty if the scores do not tell.
// With an old score it asks what changed, so a case that never found its document is not blamed on retrieval now.
func blame(split *eval.WrongAnswers, c gate.CaseChange) (half, why string) {
	if split == nil {
		return "", ""
	}
	was, compared := c.OldValues[split.Recall]
	now, scored := c.NewValues[split.Recall]
	wrong := split.Blame(&eval.Result{Scores: c.NewValues})
	switch {
	case !scored:
		return "", ""
	case compared && now < was && (wrong != "" || c.Metric == split.Recall):
		return retrievalHalf, fmt.Sprintf("%s fell from %s to %s", split.Recall, Score(was), Score(now))
	case wrong == eval.RetrievedButWrong && now == 1:
		return answerHalf, fmt.Sprintf("every relevant document is in the top %d, and the answer is still wrong", split.K)
	case wrong != "" && compared:
		return answerHalf, fmt.Sprintf("%s was %s and is %s, so retrieval got no worse", split.Recall, Score(was), Score(now))
	case wrong == eval.NotRetrieved:
		return retrievalHalf, fmt.Sprintf("no relevant document is in the top %d", split.K)
	case wrong != "":
		return answerHalf, fmt.Sprintf("a relevant document is in the top %d, and the answer is still wrong", split.K)
	}
	return "", ""
}

// BlameSentence says which half is to blame for some cases. It is empty unless the suite scores both.
func BlameSentence(run *eval.Run, cases []gate.CaseChange) string {
	split, counts := eval.NewWrongAnswers(run.Definitions), map[string]int{}
	for _, c := range cases {
		half, _ := blame(split, c)
		counts[half]++
	}
	var parts []string
	for _, half := range []string{retrievalHalf, answerHalf} {
		switch n := counts[half]; {
		case n == 0:
		case n == len(cases):
			parts = append(parts, half+" is to blame")
		case parts == nil:
			parts = append(parts, half+" is to blame for "+eval.Count(n, "case"))
		default:
			parts = append(parts, half+" for "+eval.Thousands(n))
		}
	}
	if parts == nil {
		return ""
	}
	sentence := strings.Join(parts, ", and ") + "."
	return strings.ToUpper(sentence[:1]) + sentence[1:]
}

// Cause is one finding on where a case went wrong.
type Cause struct{ Label, Text string }

// Causes says where a case went wrong: in which half, with which documents, and at which step.
func Causes(run *eval.Run, c gate.CaseChange) (causes []Cause) {
	if half, why := blame(eval.NewWrongAnswers(run.Definitions), c); half != "" {
		causes = append(causes, Cause{"to blame", half + ": " + why})
	}
	if len(c.OldScores) == 0 {
		return causes
	}
	before, after := c.Outputs()
	// An output that is a JSON list is a ranking only to a suite that scores retrieval.
	if k := eval.TopK(run.Definitions); k > 0 || after.Documents != nil {
		if moved := eval.CompareTopK(before, after, k); moved != nil {
			causes = append(causes, Cause{"documents", moved.String()})
		}
	}
	if step, differ := eval.FirstDivergence(after, before); differ && HasSteps(before, after) {
		causes = append(causes, Cause{"diverges", step.String()})
	}
	return causes
}

// HasSteps reports whether two outputs can differ in more than their last answer: one has a tool call, or after has several replies.
func HasSteps(before, after *eval.Output) bool {
	return len(before.ToolCalls)+len(after.ToolCalls) > 0 || len(after.Trace.Replies()) > 1
}
