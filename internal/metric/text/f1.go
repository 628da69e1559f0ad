package text

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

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

// squadWords splits text by the rule of SQuAD 1.1: lower case, no ASCII
// punctuation, no articles.
func squadWords(s string) []string {
	s = strings.Map(func(r rune) rune {
		if r < utf8.RuneSelf && (unicode.IsPunct(r) || unicode.IsSymbol(r)) {
			return -1
		}
		return unicode.ToLower(r)
	}, NFC(s))
	return strings.FieldsFunc(withoutArticles(s), IsSpace)
}

// withoutArticles blanks a, an and the wherever no letter or digit touches
// them, which is also beside punctuation such as a dash.
func withoutArticles(s string) string {
	var kept strings.Builder
	kept.Grow(len(s))
	for s != "" {
		end := strings.IndexFunc(s, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsNumber(r) })
		switch {
		case end < 0:
			end = len(s)
		case end == 0:
			_, end = utf8.DecodeRuneInString(s)
		}
		switch word := s[:end]; word {
		case "a", "an", "the":
			kept.WriteByte(' ')
		default:
			kept.WriteString(word)
		}
		s = s[end:]
	}
	return kept.String()
}
