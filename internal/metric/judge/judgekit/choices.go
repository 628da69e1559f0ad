package judgekit

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/problem"
)

// Choices maps the answers that a user's own prompt asks for to values.
type Choices[V any] map[string]V

// NewChoices validates a suite's choices, which are the answers to prompt. Its error is a problem.Problem.
func NewChoices[V any](given map[string]V, prompt *eval.Source) (Choices[V], error) {
	if prompt == nil {
		return nil, problem.AtKey("choices", "choices are the answers to your own prompt, and this judge has none",
			`add "prompt", or remove "choices"`)
	}
	choices := make(Choices[V], len(given))
	for _, answer := range slices.Sorted(maps.Keys(given)) {
		key := fold(answer)
		if key == "" {
			return nil, problem.AtKey("choices", "a choice is empty", "write the words that the judge answers with")
		}
		if _, twice := choices[key]; twice {
			return nil, problem.AtKey("choices",
				fmt.Sprintf("the choice %q is there twice; letter case does not tell choices apart", answer), "remove one")
		}
		choices[key] = given[answer]
	}
	if len(choices) < 2 {
		return nil, problem.AtKey("choices", "a judge needs at least two choices", "list every answer that the prompt asks for")
	}
	return choices, nil
}

// Read returns the value of the choice that a reply names last, as whole words in any letter case. If several choices
// overlap there, the longest counts. text must be free of thoughts, as Ask passes it.
func (c Choices[V]) Read(text string) (V, error) {
	text = fold(text)
	spans := c.lastMatches(text)
	if len(spans) == 0 {
		return *new(V), errors.New("it names none of the choices")
	}
	last := slices.MaxFunc(spans, func(a, b span) int { return cmp.Or(a.end-b.end, b.start-a.start) })
	best := last
	for _, s := range spans {
		if s.end > last.start && s.end-s.start > best.end-best.start {
			best = s
		}
	}
	return c[text[best.start:best.end]], nil
}

type span struct{ start, end int }

// lastMatches finds the last place where each choice appears as whole words.
func (c Choices[V]) lastMatches(text string) []span {
	var found []span
	for _, choice := range slices.Sorted(maps.Keys(c)) {
		for limit := len(text); ; {
			start := strings.LastIndex(text[:limit], choice)
			if start < 0 {
				break
			}
			end := start + len(choice)
			if !splitsWord(text[:start], choice) && !splitsWord(choice, text[end:]) && !endsKoreanWord(text[:start], choice) {
				found = append(found, span{start, end})
				break
			}
			limit = end - 1
		}
	}
	return found
}

// splitsWord reports whether one word or number runs from left into right.
func splitsWord(left, right string) bool {
	before, size := utf8.DecodeLastRuneInString(left)
	after, _ := utf8.DecodeRuneInString(right)
	if inWord(before) && inWord(after) {
		return true
	}
	// Neither half of 4.5 is a choice.
	digit := func(s string, i int) bool { return i >= 0 && i < len(s) && '0' <= s[i] && s[i] <= '9' }
	return digit(left, len(left)-1) && after == '.' && digit(right, 1) ||
		before == '.' && digit(left, len(left)-size-1) && digit(right, 0)
}

// endsKoreanWord reports whether a Korean choice is only the end of a word, as 합격 (pass) is of 불합격 (fail).
func endsKoreanWord(left, choice string) bool {
	before, _ := utf8.DecodeLastRuneInString(left)
	first, _ := utf8.DecodeRuneInString(choice)
	return unicode.Is(unicode.Hangul, before) && unicode.Is(unicode.Hangul, first)
}

// inWord reports whether r continues a word. It is false for scripts that put no space between words, and for Hangul, whose
// endings attach to the word: 합격입니다 names the choice 합격.
func inWord(r rune) bool {
	return (unicode.IsLetter(r) || unicode.IsDigit(r)) &&
		!unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai, unicode.Hangul)
}

func fold(text string) string {
	return strings.Join(strings.Fields(norm.NFC.String(cases.Fold().String(text))), " ")
}
