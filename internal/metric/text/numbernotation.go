package text

import (
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/assay/assay/internal/lazy"
)

// lastBoxed returns what the last \boxed{} holds, or "".
func lastBoxed(s string) string {
	const command = `\boxed{`
	start := strings.LastIndex(s, command)
	if start < 0 {
		return ""
	}
	s = s[start+len(command):]
	depth := 1
	for i, r := range s {
		switch r {
		case '{':
			depth++
		case '}':
			if depth--; depth == 0 {
				return s[:i]
			}
		}
	}
	return s
}

var (
	latexFraction = lazy.Regexp(`(?:(\d)\s*)?\\[dt]?frac\s*(?:\{\s*(-?)([\d.,]+)\s*\}\s*\{\s*([\d.,]+)\s*\}|(\d)(\d))`)
	latexExponent = lazy.Regexp(`\^\{\s*(-?\d+)\s*\}`)
	// markupWithDigits matches a Markdown link's address, and a terminal's colour code.
	markupWithDigits = lazy.Regexp(`(\])\([a-z]+://[^)\s]*\)|\x1b\[[\d;]*m`)
)

// plainNotation rewrites the numbers of a text in ASCII, without LaTeX.
func plainNotation(s string) string {
	if !isASCII(s) {
		s = asciiNumbers(s)
	}
	if strings.ContainsAny(s, `\{`) {
		s = strings.NewReplacer(`{,}`, ",", `\,`, " ", `\!`, "", `\$`, "$", `\%`, "%", `\times`, "×", `\cdot`, "×").Replace(s)
		s = latexFraction().ReplaceAllStringFunc(latexExponent().ReplaceAllString(s, "^$1"), func(fraction string) string {
			// The space parts a whole number from its fraction.
			return strings.TrimSpace(latexFraction().ReplaceAllString(fraction, "$1 $2$3$5/$4$6"))
		})
	}
	if strings.ContainsAny(s, "]\x1b") {
		s = markupWithDigits().ReplaceAllString(s, "$1")
	}
	return s
}

// asciiNumbers converts the digits and marks of other scripts. NFKC would not do, since it turns 5 m² into 5 m2 and 1½ into 11⁄2.
func asciiNumbers(s string) string {
	const superscripts = "⁰¹²³⁴⁵⁶⁷⁸⁹⁻"
	var plain strings.Builder
	runes := []rune(s)
	for i, r := range runes {
		var previous, next rune
		if i > 0 && i+1 < len(runes) {
			previous, next = runes[i-1], runes[i+1]
		}
		switch {
		case r <= unicode.MaxASCII:
			plain.WriteRune(r)
		case unicode.IsDigit(r):
			plain.WriteRune('0' + digitValue(r))
		case r == '−' || r == '－' || r == '‑':
			plain.WriteByte('-')
		case r == '⁄' || r == '／':
			plain.WriteByte('/')
		case r == '．' || r == '٫':
			plain.WriteByte('.')
		// Between ASCII digits, a full-width comma ends a Chinese clause.
		case r == '٬' || r == '，' && previous > unicode.MaxASCII && unicode.IsDigit(previous) && unicode.IsDigit(next):
			plain.WriteByte(',')
		case unicode.Is(unicode.Zs, r):
			plain.WriteByte(' ')
		case unicode.Is(unicode.Cf, r): // marks of direction, and spaces of no width
		case r == '’':
			plain.WriteByte('\'')
		case strings.ContainsRune(superscripts, r):
			if !strings.ContainsRune(superscripts, runes[max(i-1, 0)]) {
				plain.WriteByte('^')
			}
			plain.WriteString(strings.ReplaceAll(norm.NFKC.String(string(r)), "−", "-"))
		case r >= '¼' && r <= '¾' || r >= '⅐' && r <= '⅞':
			if i > 0 && unicode.IsDigit(runes[i-1]) {
				plain.WriteByte(' ')
			}
			plain.WriteString(strings.ReplaceAll(norm.NFKC.String(string(r)), "⁄", "/"))
		default:
			plain.WriteRune(r)
		}
	}
	return plain.String()
}

// digitValue relies on Unicode keeping each script's digits together, from zero to nine.
func digitValue(r rune) rune {
	first := r
	for unicode.IsDigit(first - 1) {
		first--
	}
	return (r - first) % 10
}
