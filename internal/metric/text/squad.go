package text

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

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
