package index

import (
	"iter"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// longestWord keeps an encoded blob from becoming a term as long as itself.
const longestWord = 48

// Unspaced reports whether r is of a script whose words spaces do not set apart.
// Hangul counts, since its particles join the word before them.
func Unspaced(r rune) bool {
	return r >= 0xe00 && unicode.In(r, unicode.Han, unicode.Hangul, unicode.Hiragana, unicode.Katakana, unicode.Thai)
}

// InWord reports whether r can be part of a word.
func InWord(r rune) bool {
	return unicode.IsLetter(r) || unicode.IsNumber(r) || r > 0x2ff && unicode.IsMark(r)
}

// Fold gives text the form in which searches compare it.
func Fold(text string) string { return strings.ToLower(norm.NFKC.String(text)) }

// words yields the folded words of a text. In an unspaced script a word starts
// at every character and takes in the next, so any stretch of it can be found.
func words(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for rest := Fold(text); rest != ""; {
			r, step := utf8.DecodeRuneInString(rest)
			length := 0
			switch {
			case Unspaced(r):
				length = step
				if next, width := utf8.DecodeRuneInString(rest[step:]); Unspaced(next) {
					length += width
				}
			case InWord(r):
				if step = strings.IndexFunc(rest, func(r rune) bool { return !InWord(r) || Unspaced(r) }); step < 0 {
					step = len(rest)
				}
				length = min(step, longestWord)
			}
			if length > 0 && !yield(rest[:length]) {
				return
			}
			rest = rest[step:]
		}
	}
}
