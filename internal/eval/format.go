package eval

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Quote shows a user's value in a message: quoted, on one line, and cut if long.
func Quote(text string) string {
	const shown = 60
	quoted := fmt.Sprintf("%.*q", shown, text)
	if len(text) > shown && quoted != fmt.Sprintf("%.*q", shown+1, text) {
		quoted += "…"
	}
	return quoted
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
