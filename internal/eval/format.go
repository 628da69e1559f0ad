package eval

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// quoteLength is how many characters of a text Quote shows.
const quoteLength = 60

// Quote shows a user's value in a message: quoted, on one line, and cut if long.
func Quote(text string) string {
	quoted := fmt.Sprintf("%.*q", quoteLength, text)
	if len(text) > quoteLength && quoted != fmt.Sprintf("%.*q", quoteLength+1, text) {
		quoted += "…"
	}
	return quoted
}

// Mismatch says that a text is not the expected one. Long texts are quoted where they differ.
func Mismatch(expected, got string) string {
	expected, got = skipSharedStart(expected, got, quoteLength)
	return "expected " + Quote(expected) + ", got " + Quote(got)
}

// ClipPair shortens two texts as Clip does, and keeps the place where they first differ.
func ClipPair(a, b string, limit int) (string, string) {
	a, b = skipSharedStart(a, b, limit)
	return Clip(a, limit), Clip(b, limit)
}

// skipSharedStart replaces the start that two texts share with an ellipsis, if cutting them at limit would hide how they differ.
func skipSharedStart(a, b string, limit int) (string, string) {
	same := sharedStartLength(a, b)
	if same < limit*3/4 || max(utf8.RuneCountInString(a), utf8.RuneCountInString(b)) <= limit || a == b {
		return a, b
	}
	from := same - limit/4
	return "…" + string([]rune(a)[from:]), "…" + string([]rune(b)[from:])
}

// sharedStartLength counts the characters before two texts first differ. It copies neither, since it runs for each failed sample.
func sharedStartLength(a, b string) (n int) {
	for _, r := range a {
		other, size := utf8.DecodeRuneInString(b)
		if size == 0 || other != r {
			break
		}
		b, n = b[size:], n+1
	}
	return n
}

// Clip shortens s to at most limit characters and an ellipsis.
func Clip(s string, limit int) string {
	for i := range s {
		if limit--; limit < 0 {
			return s[:i] + "…"
		}
	}
	return s
}

// ListFirst joins the first few of some names with commas, and counts the rest. show, if not nil, formats each name.
func ListFirst(names []string, limit int, show func(string) string) string {
	shown := slices.Clone(names[:min(len(names), limit)])
	if show != nil {
		for i, name := range shown {
			shown[i] = show(name)
		}
	}
	if len(names) > limit {
		return fmt.Sprintf("%s and %d more", strings.Join(shown, ", "), len(names)-limit)
	}
	return strings.Join(shown, ", ")
}

// Count formats a count with its noun, such as "1 case" or "1,200 cases".
func Count(n int, noun string) string {
	stem, endsInY := strings.CutSuffix(noun, "y")
	switch {
	case n == 1:
	case endsInY && strings.TrimRight(stem, "aeiou") == stem: // retries, but days
		noun = stem + "ies"
	default:
		noun += "s"
	}
	return Thousands(n) + " " + noun
}

// Thousands formats a count with separators.
func Thousands(n int) string {
	if n < 1000 {
		return strconv.Itoa(n)
	}
	return fmt.Sprintf("%s,%03d", Thousands(n/1000), n%1000)
}
