package jinja

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/language"
)

// This file has Python's rules for text where Go's differ.

func isSpace(c rune) bool { return unicode.IsSpace(c) || c >= 0x1c && c <= 0x1f }

// isWord is \w in Python's regular expressions.
func isWord(c rune) bool { return c == '_' || unicode.IsLetter(c) || unicode.IsNumber(c) }

func isLower(c rune) bool { return unicode.IsLower(c) || unicode.Is(unicode.Other_Lowercase, c) }
func isUpper(c rune) bool { return unicode.IsUpper(c) || unicode.Is(unicode.Other_Uppercase, c) }
func isCased(c rune) bool { return isLower(c) || isUpper(c) || unicode.IsTitle(c) }

func isASCII(text string) bool {
	return !strings.ContainsFunc(text, func(c rune) bool { return c > unicode.MaxASCII })
}

func allOfCase(text string, ofCase func(rune) bool) bool {
	return strings.ContainsFunc(text, ofCase) && !strings.ContainsFunc(text, func(c rune) bool { return isCased(c) && !ofCase(c) })
}

func upper(text string) string {
	if isASCII(text) {
		return strings.ToUpper(text)
	}
	return cases.Upper(language.Und).String(text)
}

func lower(text string) string {
	if !strings.ContainsAny(text, "İΣ") {
		return strings.ToLower(text)
	}
	return mapCased(text, lowerAt)
}

// mapCased replaces each cased character with rule's result, which may be several characters and depend on its neighbours.
func mapCased(text string, rule func(all []rune, i int) string) string {
	var out strings.Builder
	all := []rune(text)
	for i, c := range all {
		if isCased(c) {
			out.WriteString(rule(all, i))
		} else {
			out.WriteRune(c)
		}
	}
	return out.String()
}

func lowerAt(all []rune, i int) string {
	casedBeside := func(step int) bool {
		j := i + step
		for j >= 0 && j < len(all) && (unicode.In(all[j], unicode.Mn, unicode.Me, unicode.Cf, unicode.Lm, unicode.Sk) ||
			strings.ContainsRune("'.:·‘’", all[j])) {
			j += step
		}
		return j >= 0 && j < len(all) && isCased(all[j])
	}
	switch {
	case all[i] == 'İ':
		return "i\u0307"
	case all[i] == 'Σ' && casedBeside(-1) && !casedBeside(1):
		return "ς"
	}
	return string(unicode.ToLower(all[i]))
}

// titleWhere puts the characters that begin something in title case, and the rest in lower case.
func titleWhere(text string, begins func(all []rune, i int) bool) string {
	return mapCased(text, func(all []rune, i int) string {
		switch {
		case !begins(all, i):
			return lowerAt(all, i)
		case all[i] <= unicode.MaxASCII:
			return string(unicode.ToUpper(all[i]))
		}
		return cases.Title(language.Und).String(string(all[i]))
	})
}

func capitalize(text string) string {
	return titleWhere(text, func(_ []rune, i int) bool { return i == 0 })
}

func splitLines(text string, keepEnds bool) (lines []string) {
	for text != "" {
		end := strings.IndexAny(text, "\n\r\v\f\x1c\x1d\x1e\u0085\u2028\u2029")
		if end < 0 {
			return append(lines, text)
		}
		_, width := utf8.DecodeRuneInString(text[end:])
		if strings.HasPrefix(text[end:], "\r\n") {
			width = 2
		}
		if keepEnds {
			lines = append(lines, text[:end+width])
		} else {
			lines = append(lines, text[:end])
		}
		text = text[end+width:]
	}
	return lines
}

func reverseText(text string) string {
	characters := []rune(text)
	slices.Reverse(characters)
	return string(characters)
}

// strip removes characters, or white space if they are none, by one of the strings.TrimFunc functions.
func (r *renderer) strip(text string, characters any, trim func(string, func(rune) bool) string) string {
	if isNone(characters) {
		return trim(text, isSpace)
	}
	set := needText(characters)
	return trim(text, func(c rune) bool {
		r.spend(1, len(set)/itemCost)
		return strings.ContainsRune(set, c)
	})
}

func (r *renderer) replace(text, old, replacement string, count int) string {
	matches := strings.Count(text, old)
	if count >= 0 {
		matches = min(matches, count)
	}
	r.spend(matches, len(replacement))
	return strings.Replace(text, old, replacement, count)
}

func (r *renderer) join(texts []string, separator string) string {
	r.spend(len(texts), len(separator))
	for _, text := range texts {
		r.spend(1, len(text))
	}
	return strings.Join(texts, separator)
}

// pad widens a text. align is <, >, ^, or c for str.center, which sometimes differs from ^ in where an odd space goes.
func (r *renderer) pad(text string, width int, align byte, fill string) string {
	if utf8.RuneCountInString(fill) != 1 {
		fail("the fill must be one character")
	}
	margin, left := max(width, 0)-utf8.RuneCountInString(text), 0
	if margin <= 0 {
		return text
	}
	switch align {
	case '>':
		left = margin
	case '^':
		left = margin / 2
	case 'c':
		left = margin/2 + margin&width&1
	}
	return r.repeat(fill, left) + text + r.repeat(fill, margin-left)
}
