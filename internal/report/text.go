package report

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/assay/assay/internal/eval"
)

// EscapeControls makes text safe to show: control characters, which could move a
// cursor or end an XML document, and marks that reorder a line are spelt out.
// Newlines stay.
func EscapeControls(text string) string { return EscapeControlsExcept(text, "\n") }

// EscapeControlsExcept is EscapeControls, but leaves the characters in kept as they are.
func EscapeControlsExcept(text, kept string) string {
	var out strings.Builder
	out.Grow(len(text))
	for _, r := range strings.ReplaceAll(text, "\r\n", "\n") {
		switch {
		case r >= ' ' && r < 0x7f || strings.ContainsRune(kept, r):
			out.WriteRune(r)
		case r == '\t':
			out.WriteString("    ")
		case unicode.IsControl(r):
			fmt.Fprintf(&out, `\x%02x`, r)
		case unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp, unicode.Noncharacter_Code_Point):
			fmt.Fprintf(&out, `\u%04x`, r)
		default:
			out.WriteRune(r)
		}
	}
	return out.String()
}

// OneLine is EscapeControls with each newline shown as a mark.
func OneLine(text string) string { return strings.ReplaceAll(EscapeControls(text), "\n", " ⏎ ") }

// EscapeCICommands keeps a CI runner from obeying printed text. GitHub Actions takes a
// line that starts with "::", or holds "##[", as a command; a zero-width space
// breaks both and shows the same.
func EscapeCICommands(text string) string {
	lines := strings.Split(strings.ReplaceAll(text, "##[", "##\u200b["), "\n")
	for i, line := range lines {
		if strings.HasPrefix(strings.TrimSpace(line), "::") {
			lines[i] = strings.Replace(line, "::", ":\u200b:", 1)
		}
	}
	return strings.Join(lines, "\n")
}

func listNames(names []string, limit int) string {
	return eval.ListFirst(names, limit, func(name string) string { return eval.Clip(name, 60) })
}
