package eval

import (
	"fmt"
	"slices"
)

// Blame says which half of a RAG application a wrong answer is due to.
type Blame string

// A sample whose answer is right, or that lacks either score, has no Blame.
const (
	NotRetrieved      Blame = "not_retrieved"       // no relevant document was in the top k
	RetrievedButWrong Blame = "retrieved_but_wrong" // one was, and the answer is still wrong
)

// WrongAnswers splits a run's wrong answers by whether a relevant document was retrieved. It counts samples.
type WrongAnswers struct {
	// Answer and Recall name the values that the split is made from.
	Answer string `json:"answer"`
	Recall string `json:"recall"`
	K      int    `json:"k"`
	// WrongBelow is the value of Answer under which an answer is wrong.
	WrongBelow float64 `json:"wrong_below"`
	// Samples counts those that have a value for Answer.
	Samples           int `json:"samples"`
	NotRetrieved      int `json:"not_retrieved"`
	RetrievedButWrong int `json:"retrieved_but_wrong"`
	// PartlyRetrieved counts those of RetrievedButWrong that had only some of their relevant documents in the top K.
	PartlyRetrieved int `json:"partly_retrieved"`
	// Unknown counts the wrong answers with no value for Recall: the case has no relevant document, or the metric failed.
	Unknown int `json:"unknown"`
}

// answerTypes are the metric types that can say whether an answer is right. Others measure its form, its tone or its overlap.
var answerTypes = []string{
	"exact_match", "contains", "number", "classify", "f1", "json_equal", "json_fields", "llm_judge", "by_type", "checks",
}

// userTypes hold a rule of the user's own, which may be about anything.
var userTypes = []string{"python", "node", "expr", "regex"}

// NewWrongAnswers starts a split for a run with these values. It uses the first retrieval metric, and the first metric that can
// say whether an answer is right. It returns nil unless the run has both.
func NewWrongAnswers(definitions []Definition) *WrongAnswers {
	firstOf := func(types []string) int {
		return slices.IndexFunc(definitions, func(d Definition) bool {
			// A prefilter leaves most good answers unscored.
			usable := d.Main && !d.Negated && !d.LowerIsBetter && d.Audit == 0 && d.Trust != Untrusted
			return usable && slices.Contains(types, d.Type)
		})
	}
	recall := slices.IndexFunc(definitions, func(d Definition) bool { return d.Main && d.TopK > 0 && !d.Negated })
	answer := firstOf(answerTypes)
	if answer < 0 {
		answer = firstOf(userTypes)
	}
	if recall < 0 || answer < 0 {
		return nil
	}
	return &WrongAnswers{
		Answer: definitions[answer].Name, WrongBelow: wrongBelow(definitions[answer]),
		Recall: definitions[recall].Name, K: definitions[recall].TopK,
	}
}

func wrongBelow(d Definition) float64 {
	switch {
	case d.PassAt != nil:
		return *d.PassAt
	case d.Type == "f1": // A right answer seldom has exactly the expected words.
		return 0.5
	case d.Max > 1 || d.Type == "by_type" && d.Judge != "":
		return d.Min + passMark*(d.Max-d.Min)
	}
	return d.Max
}

// Add counts results. w may be nil.
func (w *WrongAnswers) Add(results []Result) {
	if w == nil {
		return
	}
	for i := range results {
		r := &results[i]
		if _, scored := r.Scores[w.Answer]; scored {
			w.Samples++
		}
		switch blame := w.Blame(r); {
		case blame == NotRetrieved:
			w.NotRetrieved++
		case blame == RetrievedButWrong:
			if w.RetrievedButWrong++; r.Scores[w.Recall] < 1 {
				w.PartlyRetrieved++
			}
		case w.isWrong(r):
			w.Unknown++
		}
	}
}

func (w *WrongAnswers) isWrong(r *Result) bool {
	answer := r.Score(w.Answer)
	return answer.Status.HasValue() && answer.Value < w.WrongBelow-1e-9
}

// Blame returns the half that a result's wrong answer is due to, or "". w may be nil.
func (w *WrongAnswers) Blame(r *Result) Blame {
	if w == nil || !w.isWrong(r) {
		return ""
	}
	switch recall, scored := r.Scores[w.Recall]; {
	case !scored:
		return ""
	case recall == 0:
		return NotRetrieved
	}
	return RetrievedButWrong
}

// Wrong returns the number of wrong answers. w may be nil.
func (w *WrongAnswers) Wrong() int {
	if w == nil {
		return 0
	}
	return w.NotRetrieved + w.RetrievedButWrong + w.Unknown
}

// Describe says what a Blame means in this run, or returns "" for none.
func (w *WrongAnswers) Describe(blame Blame) string {
	switch blame {
	case NotRetrieved:
		return fmt.Sprintf("not retrieved: no relevant document in the top %d", w.K)
	case RetrievedButWrong:
		return "retrieved, and the answer is still wrong"
	}
	return ""
}
