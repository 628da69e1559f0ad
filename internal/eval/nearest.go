package eval

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/agnivade/levenshtein"
)

// Fold converts a name to lower case with underscores: " Expected Output", "EXPECTED-OUTPUT" and
// "expectedOutput" all become expected_output.
func Fold(name string) string {
	if strings.IndexFunc(name, func(r rune) bool { return r != '_' && (r < 'a' || r > 'z') }) < 0 {
		return name
	}
	var spaced strings.Builder
	previous := ' '
	for _, r := range name {
		if unicode.IsUpper(r) && unicode.IsLower(previous) {
			spaced.WriteByte(' ')
		}
		spaced.WriteRune(unicode.ToLower(r))
		previous = r
	}
	return strings.Join(strings.FieldsFunc(spaced.String(), func(r rune) bool {
		return r == '-' || r == '_' || unicode.IsSpace(r) || unicode.Is(unicode.Cf, r)
	}), "_")
}

// Nearest returns the choice that name most likely misspells, or "" when none is close.
func Nearest(name string, choices []string) string {
	const longest = 100 // the distance takes quadratic time, and no name is this long
	name = Fold(name)
	if len(name) > longest {
		return ""
	}
	allowed := max(2, len(name)/3)
	best, least := "", allowed+2
	for _, choice := range choices {
		folded := Fold(choice)
		if len(folded) > longest {
			continue
		}
		distance := levenshtein.ComputeDistance(name, folded)
		if distance > allowed || distance >= len(name) {
			// "dataset" for dataset_path is not a typo, but its meaning is just as clear.
			if len(name) < 3 || !strings.Contains("_"+folded+"_", "_"+name+"_") && !strings.Contains("_"+name+"_", "_"+folded+"_") {
				continue
			}
			distance = allowed + 1
		}
		if distance < least {
			best, least = choice, distance
		}
	}
	return best
}

// Suggest returns the fix for a name that is not among choices: it offers the nearest choice, or else lists them all.
func Suggest(name string, choices []string) string {
	if nearest := Nearest(name, choices); nearest != "" {
		return fmt.Sprintf("did you mean %q?", nearest)
	}
	if len(choices) == 0 {
		return "remove it"
	}
	return "use one of " + strings.Join(choices, ", ")
}
