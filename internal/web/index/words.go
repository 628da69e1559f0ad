package index

import (
	"iter"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// maxWordBytes keeps an encoded blob from becoming a term as long as itself.
const maxWordBytes = 48

// IsUnspaced reports whether r is of a script whose words spaces do not set apart.
// Hangul counts, since its particles join the word before them.
func IsUnspaced(r rune) bool {
	return r >= 0xe00 && unicode.In(r, unicode.Han, unicode.Hangul, unicode.Hiragana, unicode.Katakana, unicode.Thai)
}

// IsWordRune reports whether r can be part of a word.
func IsWordRune(r rune) bool {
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
			case IsUnspaced(r):
				length = step
				if next, width := utf8.DecodeRuneInString(rest[step:]); IsUnspaced(next) {
					length += width
				}
			case IsWordRune(r):
				if step = strings.IndexFunc(rest, func(r rune) bool { return !IsWordRune(r) || IsUnspaced(r) }); step < 0 {
					step = len(rest)
				}
				length = min(step, maxWordBytes)
			}
			if length > 0 && !yield(rest[:length]) {
				return
			}
			rest = rest[step:]
		}
	}
}
