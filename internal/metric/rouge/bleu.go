package rouge

import (
	"fmt"
	"math"
	"strings"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/metric"
	"github.com/assay/assay/internal/metric/text"
)

const bleuOrder = 4

type bleuOptions struct {
	text.Reference
	Tokenize   string `json:"tokenize,omitempty" enum:"13a,char,none" doc:"Chooses sacrebleu's tokenizer. Use \"char\" for Korean, Japanese, Chinese and Thai. Default: 13a."` //nolint:lll
	Smooth     string `json:"smooth,omitempty" enum:"exp,none" doc:"Chooses sacrebleu's smoothing method. Default: exp."`
	IgnoreCase bool   `json:"ignore_case,omitzero" doc:"If true, letter case is ignored. Default: false."`
}

func newBLEU(o bleuOptions, _ metric.Env) (metric.Metric, error) {
	return &metric.Stateless{Name: "bleu", Settings: o, Fields: o.Fields(), Grade: o.grade}, nil
}

func (o bleuOptions) tokenize(s string) sequence {
	s = strings.TrimRightFunc(normalize(s, o.IgnoreCase), text.IsSpace)
	switch o.Tokenize {
	case "char":
		return characters(s)
	case "none":
		return spacedWords(s)
	}
	return spacedWords(mteval(s))
}

func (o bleuOptions) grade(in *metric.Input) (eval.Score, error) {
	got := o.tokenize(in.Text)
	var references []sequence
	for _, answer := range o.Answers(in.Case) {
		references = append(references, o.tokenize(answer))
	}
	// A text too short for an order is scored on the orders that it has.
	shared := make([]int, min(bleuOrder, got.len()))
	for i := range shared {
		most := map[string]int{}
		for _, reference := range references {
			for gram, count := range reference.ngrams(i + 1) {
				most[gram] = max(most[gram], count)
			}
		}
		shared[i] = got.countShared(i+1, most)
	}
	expected := closestLength(references, got.len())
	value := o.combine(shared, got.len(), expected)
	if value >= reasonThreshold {
		return eval.Score{Value: value}, nil
	}
	reason := fmt.Sprintf("%d tokens, against %d expected; shared n-grams of length 1 to %d: %v", got.len(), expected, bleuOrder, shared)
	if o.Tokenize != "char" && strings.ContainsFunc(in.Text, text.IsSingleCharToken) {
		reason += "; this language may need tokenize: char"
	}
	return metric.Partial(value, reason), nil
}

// combine is the geometric mean of the precisions, with the brevity penalty.
func (o bleuOptions) combine(shared []int, length, expected int) float64 {
	if len(shared) == 0 || shared[0] == 0 {
		return 0
	}
	logSum, floor := 0.0, 1.0
	for i, count := range shared {
		hits := float64(count)
		if count == 0 && o.Smooth != "none" {
			floor /= 2
			hits = floor
		}
		logSum += math.Log(hits / float64(length-i))
	}
	return math.Exp(logSum/float64(len(shared)) + min(0, 1-float64(expected)/float64(length)))
}

// closestLength prefers the shorter of two references that are equally close.
func closestLength(references []sequence, length int) (closest int) {
	distance := func(n int) int { return max(n-length, length-n) }
	for i, reference := range references {
		if n := reference.len(); i == 0 || distance(n) < distance(closest) || distance(n) == distance(closest) && n < closest {
			closest = n
		}
	}
	return closest
}
