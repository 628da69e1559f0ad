package code

import (
	"slices"
	"strings"
)

// fencedBlock is a fenced block of Markdown.
type fencedBlock struct{ tag, text string }

// extractCode returns the code in a model's output. It looks at the fenced blocks in the language, or else at the unlabelled
// ones. It keeps those that define something, and so leaves out usage examples. An output with no fence is all code.
func extractCode(output string, lang language) string {
	before, blocks := fencedBlocks(output)
	if len(blocks) == 0 {
		return output
	}
	if lang.definition.MatchString(before) || (startsIndented(before) && blocks[0].tag == "") {
		// The output began as code, so its first fence either closes one that the prompt opened or is inside a comment.
		code, _, _ := strings.Cut(output, "\n```")
		return code
	}
	candidates := blocks
	for _, tags := range [][]string{{""}, lang.fenceTags} {
		matching := slices.DeleteFunc(slices.Clone(blocks), func(b fencedBlock) bool { return !slices.Contains(tags, b.tag) })
		if len(matching) > 0 {
			candidates = matching
		}
	}
	var parts []string
	for _, b := range candidates {
		// A second Go file would be another version or an example, not a continuation.
		if lang.definition.MatchString(b.text) && (len(parts) == 0 || !strings.HasPrefix(b.text, "package ")) {
			parts = append(parts, b.text)
		}
	}
	if len(parts) == 0 {
		return candidates[0].text
	}
	return strings.Join(parts, "\n")
}

func startsIndented(text string) bool {
	text = strings.TrimLeft(text, "\r\n")
	return strings.TrimSpace(text) != "" && (strings.HasPrefix(text, "  ") || strings.HasPrefix(text, "\t"))
}

// fencedBlocks returns the text before the first fence, and the blocks. A fence may be
// indented, as in a list, and the last may be left open, as in a cut-off answer.
func fencedBlocks(text string) (before string, blocks []fencedBlock) {
	var body strings.Builder
	var fence, indent, tag string
	for line := range strings.Lines(text) {
		bare := strings.TrimSpace(line)
		margin := line[:len(line)-len(strings.TrimLeft(line, " \t"))]
		info := strings.TrimLeft(bare, "`~")
		marks := bare[:len(bare)-len(info)]
		switch {
		case fence == "" && len(marks) >= 3 && !strings.Contains(info, "`"):
			if blocks == nil {
				before = body.String()
			}
			fence, indent = marks, margin
			tag, _, _ = strings.Cut(strings.ToLower(strings.TrimSpace(info)), " ")
			body.Reset()
		case fence != "" && info == "" && strings.HasPrefix(marks, fence) &&
			len(margin) < len(indent)+4 && !strings.HasPrefix(margin, indent+"\t"):
			blocks = append(blocks, fencedBlock{tag, body.String()})
			fence, indent = "", ""
		default:
			body.WriteString(strings.TrimPrefix(line, indent))
		}
	}
	if fence != "" {
		blocks = append(blocks, fencedBlock{tag, body.String()})
	}
	return before, blocks
}
