package text

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/metric"
)

func newF1(o Reference, _ metric.Env) (metric.Metric, error) {
	return &metric.Stateless{Name: "f1", Settings: o, Fields: o.Fields(), Grade: func(in *metric.Input) (eval.Score, error) {
		var best eval.Score
		got := f1Tokens(in.Text)
		for i, answer := range o.Answers(in.Case) {
			score := f1(f1Tokens(answer), got)
			// An answer such as "A" has no token left, so only equality can tell.
			if len(got) == 0 && NormalizeLabel(answer) == NormalizeLabel(in.Text) {
				score = metric.Pass()
			}
			if i == 0 || score.Value > best.Value {
				best = score
			}
		}
		return best, nil
	}}, nil
}

func f1(want, got []string) eval.Score {
	unused := make(map[string]int, len(got))
	for _, token := range got {
		unused[token]++
	}
	var missing []string
	for _, token := range want {
		if unused[token]--; unused[token] < 0 {
			missing = append(missing, token)
		}
	}
	shared := len(want) - len(missing)
	value := 2 * float64(shared) / float64(max(1, len(want)+len(got)))
	switch {
	case value == 1:
		return metric.Pass()
	case len(missing) > 0:
		return metric.Partial(value, "missing "+QuoteAll(missing))
	}
	return metric.Partial(value, fmt.Sprintf("%d tokens, against %d expected", len(got), len(want)))
}

// f1Tokens splits text into words as SQuAD does, and extends that to other scripts. Where words are not separated by spaces,
// each character is a token, and those scripts' punctuation is dropped too.
func f1Tokens(s string) []string {
	if isASCII(s) {
		return squadWords(s)
	}
	var spaced strings.Builder
	for _, r := range NFC(s) {
		switch {
		case IsSingleCharToken(r):
			spaced.WriteString(" " + string(r) + " ")
		case r >= firstOtherPunctuation && unicode.IsPunct(r) && !unicode.Is(generalPunctuation, r):
			spaced.WriteByte(' ')
		default:
			spaced.WriteRune(r)
		}
	}
	return squadWords(spaced.String())
}

// SQuAD keeps the dashes and quotation marks of Latin text, and so must f1 to equal it.
const firstOtherPunctuation = 0x370

var generalPunctuation = &unicode.RangeTable{R16: []unicode.Range16{{Lo: 0x2000, Hi: 0x206F, Stride: 1}}}
