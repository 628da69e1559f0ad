package index

import (
	"iter"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// maxWordBytes truncates long words, so that a base64 blob does not become one huge term.
const maxWordBytes = 48

// IsUnspaced reports whether r belongs to a script that does not separate words with spaces.
// Hangul counts as one, because its particles attach to the word before them.
func IsUnspaced(r rune) bool {
	return r >= 0xe00 && unicode.In(r, unicode.Han, unicode.Hangul, unicode.Hiragana, unicode.Katakana, unicode.Thai)
}

// IsWordRune reports whether r can be part of a word.
func IsWordRune(r rune) bool {
	return unicode.IsLetter(r) || unicode.IsNumber(r) || r > 0x2ff && unicode.IsMark(r)
}

// Fold normalizes text for searching: NFKC, in lower case.
func Fold(text string) string { return strings.ToLower(norm.NFKC.String(text)) }

// words yields the folded words of a text. In an unspaced script it yields each character
// together with the next one, so that a search can find any substring.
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
