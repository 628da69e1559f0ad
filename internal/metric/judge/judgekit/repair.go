package judgekit

import (
	"strings"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/lazy"
)

var (
	escape     = lazy.Regexp(`\\(u[0-9a-fA-F]{4}|[a-zA-Z]+|.|$)`)
	jsonEscape = lazy.Regexp(`^\\(u[0-9a-fA-F]{4}|["\\/bfnrt])`)
	latex      = lazy.Regexp(`^\\([bf][a-z]+|times|text[a-z]*|theta|tfrac|tilde|triangle|` +
		`tau|tan|to|nabla|neq|notin|rho|right[a-z]*|rangle)$`)
	windowsPath = lazy.Regexp(`\b[A-Za-z]:\\[^\\]`)
	afterValue  = lazy.Regexp(`^ *(, *"\w+" *:|})`)
)

// leadingObject reads the JSON object that text starts with, or returns nil. It repairs two mistakes that judges make: bad
// escapes in a string, and a comma before a closing bracket. A repair never invents a key or a value.
func leadingObject(text string) (fields map[string]any, length int) {
	for _, paths := range []bool{false, true} {
		repaired, length := repairObject(text, paths)
		if eval.DecodeJSON([]byte(repaired), &fields) == nil {
			return fields, length
		}
	}
	return nil, 0
}

// repairObject repairs text up to the brace that closes its first one. If paths is set, a string may end with the backslash of
// a Windows path.
func repairObject(text string, paths bool) (repaired string, length int) {
	var out strings.Builder
	depth := 0
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '"':
			end := stringEnd(text[i+1:], paths)
			if end < 0 {
				return "", 0
			}
			out.WriteString(`"` + repairString(text[i+1:i+1+end]))
			i += 1 + end
		case ',':
			if next := strings.TrimLeft(text[i+1:], " "); strings.HasPrefix(next, "}") || strings.HasPrefix(next, "]") {
				continue
			}
		case '{':
			depth++
		case '}':
			depth--
		}
		if out.WriteByte(text[i]); depth == 0 {
			return out.String(), i + 1
		}
	}
	return "", 0
}

// stringEnd returns the index of the quote that ends a string, or -1.
func stringEnd(text string, paths bool) int {
	for i := 0; i < len(text); i++ {
		if text[i] == '"' {
			return i
		}
		if text[i] != '\\' {
			continue
		}
		if i++; paths && strings.HasPrefix(text[i:], `"`) {
			if windowsPath().MatchString(text[:i+1]) && afterValue().MatchString(text[i+1:]) {
				return i
			}
			paths = false // a string that escapes one quote would escape this one too
		}
	}
	return -1
}

// repairString doubles each backslash that is meant literally, as in \frac and C:\temp, even though JSON has the escapes \f
// and \t.
func repairString(content string) string {
	if !strings.Contains(content, `\`) {
		return content
	}
	path := windowsPath().MatchString(content)
	return escape().ReplaceAllStringFunc(content, func(found string) string {
		switch {
		case found == `\_`, found == `\'`: // as Markdown and Python escape them
			return found[1:]
		case !jsonEscape().MatchString(found), latex().MatchString(found), path && len(found) > 2 && found[1] != 'u':
			return `\` + found
		}
		return found
	})
}
