package secret

import (
	"fmt"
	"regexp"
	"strings"
	"sync"
	"unicode/utf16"
	"unicode/utf8"
)

// entry is one secret, and the means to find it.
type entry struct {
	text  string
	scope scope
	// literalPart is the longest part of text that no escaping changes. A text without it cannot hold the secret.
	literalPart string
	// pattern matches every way to write text. It gives nil for a value too long to compile.
	pattern func() *regexp.Regexp
}

func newEntry(text string, where scope) *entry {
	v := &entry{text: text, scope: where}
	for part := range strings.FieldsFuncSeq(text, mayBeEscaped) {
		if len(part) > len(v.literalPart) {
			v.literalPart = part
		}
	}
	v.pattern = sync.OnceValue(func() *regexp.Regexp {
		var expression strings.Builder
		for _, r := range text {
			expression.WriteString(runePattern(r))
		}
		compiled, _ := regexp.Compile(expression.String())
		return compiled
	})
	return v
}

func (v *entry) mask(text string) string {
	switch {
	case !strings.Contains(text, v.literalPart):
		return text
	case v.literalPart == v.text || v.pattern() == nil:
		return strings.ReplaceAll(text, v.text, Mask)
	}
	return v.pattern().ReplaceAllLiteralString(text, Mask)
}

func mayBeEscaped(r rune) bool {
	return (r < '0' || r > '9') && (r < 'a' || r > 'z') && (r < 'A' || r > 'Z')
}

// namedEscapes are the escapes that name a character, where the others give its number.
var namedEscapes = map[rune]string{
	'\n': `|\\+n`, '\r': `|\\+r`, '\t': `|\\+t`, ' ': `|\+`, '&': `|&amp;`, '<': `|&lt;`, '>': `|&gt;`, '"': `|&quot;`,
	'\'': `|&apos;|'\\+''|'"'"'`,
	// Python's repr of what is not UTF-8, in bytes and in the environment.
	utf8.RuneError: `|\\+(?:x|udc)[0-9a-f]{2}`,
}

// runePattern returns an expression that matches a character as JSON, Python, JavaScript, a shell, a URL or HTML
// may write it. Each character is matched on its own, so mixed and nested escapes match too.
func runePattern(r rune) string {
	if !mayBeEscaped(r) {
		return string(r)
	}
	var percent, hex, units string
	for _, b := range []byte(string(r)) {
		percent += fmt.Sprintf(`%%(?:25)*%02x`, b)
		hex += fmt.Sprintf(`\\+x%02x`, b)
	}
	for _, unit := range utf16.AppendRune(nil, r) {
		units += fmt.Sprintf(`\\+u%04x`, unit)
	}
	// The character itself comes last, so that an escape which starts with it is taken whole.
	return fmt.Sprintf(`(?:(?i:%s|%s|%s|\\+x%02[4]x|\\+U%08[4]x|&#x0*%[4]x;|&#0*%[4]d;)%s|\\*%s)`,
		percent, hex, units, r, namedEscapes[r], regexp.QuoteMeta(string(r)))
}
