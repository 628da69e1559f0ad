package index

import (
	"iter"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

// The script of the HTML file, assets/words.js, splits a search into words as this file does. A browser test compares the two.

// IsUnspaced reports whether r belongs to a script that does not separate words with spaces.
// Hangul counts as one, because its particles attach to the word before them.
func IsUnspaced(r rune) bool {
	return r >= 0xe00 && (r == 'ー' ||
		unicode.In(r, unicode.Han, unicode.Hangul, unicode.Hiragana, unicode.Katakana, unicode.Thai, unicode.Lao, unicode.Khmer,
			unicode.Myanmar))
}

// IsWordRune reports whether r can be part of a word.
func IsWordRune(r rune) bool {
	return unicode.IsLetter(r) || unicode.IsNumber(r) || r > 0x2ff && unicode.IsMark(r)
}

// isOptionalMark reports whether people leave a mark out when they type: an accent, a vowel of Hebrew or Arabic, or an emoji's variant.
// The marks of other scripts are part of the spelling.
func isOptionalMark(r rune) bool {
	return r == '\u0640' || unicode.Is(unicode.Mn, r) && (r < 0x700 || r >= 0x1ab0 && r < 0x2100 || r >= 0xfe00 && r < 0xfe30)
}

// fold takes away letter case, accents and the differences between compatible forms, such as full-width letters.
func fold(text string) string {
	if utf8.RuneCountInString(text) == len(text) {
		return strings.ToLower(text)
	}
	bare := strings.Map(func(r rune) rune {
		if isOptionalMark(r) {
			return -1
		}
		return r
	}, norm.NFKD.String(text))
	return norm.NFC.String(strings.ToLower(strings.ToUpper(cases.Fold().String(bare))))
}

// Words yields the folded words of a text. In an unspaced script it yields each character together with the next one,
// so that a search can find any substring. An emoji is a word, and so are C++ and C#.
func Words(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for rest := fold(text); rest != ""; {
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
				if strings.HasPrefix(rest[step:], "++") {
					step += 2
				} else if step == 1 && strings.HasPrefix(rest[step:], "#") {
					step++
				}
				length = step
			case r > 0x7f && unicode.Is(unicode.So, r):
				length = step
			}
			if length > 0 && !yield(rest[:length]) {
				return
			}
			rest = rest[step:]
		}
	}
}

// termOf truncates a long word, so that a base64 blob does not become one huge term.
func termOf(word string) string {
	const maxBytes = 48
	return word[:min(len(word), maxBytes)]
}
