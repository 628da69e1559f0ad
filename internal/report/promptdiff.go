package report

import (
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/sergi/go-diff/diffmatchpatch"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/gate"
)

const (
	// A changed line of more than longLine characters keeps only diffContext characters on each side of a change.
	longLine    = 160
	diffContext = 30
	// contextLength cuts an unchanged line, which only says where a change is.
	contextLength = 76
)

// ChangedPrompts returns the name, the old text and the new text of each prompt that differs from the baseline's.
func ChangedPrompts(report *gate.Report) [][3]string {
	before, after := report.Baseline, report.Current
	if before == nil {
		return nil
	}
	prompts := [][3]string{{"system prompt", before.SystemPrompt, after.SystemPrompt}, {"prompt", before.Prompt, after.Prompt}}
	// A run file with no setup has no prompts, which is not the same as empty ones.
	return slices.DeleteFunc(prompts, func(text [3]string) bool { return text[1] == text[2] || !slices.Contains(report.Changes, text[0]) })
}

func (p *Page) addPromptDiffs(report *gate.Report, limits displayLimits) {
	for _, text := range ChangedPrompts(report) {
		p.blocks = append(p.blocks, diffBlock{text[0], clipDiff(diffLines(text[1], text[2]), limits)})
	}
}

// diffLines compares two texts as diff does, with one line of context. Each line starts with "- ", "+ " or two spaces.
func diffLines(before, after string) (lines []string) {
	// A missing final newline is shown only if it is the whole difference.
	if a, b := strings.TrimSuffix(before, "\n"), strings.TrimSuffix(after, "\n"); a != b {
		before, after = endLine(a), endLine(b)
	}
	differ := diffmatchpatch.New()
	a, b, texts := differ.DiffLinesToRunes(before, after)
	parts := differ.DiffCharsToLines(differ.DiffMainRunes(a, b, false), texts)
	var removed, added string
	for i, part := range parts {
		switch part.Type {
		case diffmatchpatch.DiffDelete:
			removed += part.Text
		case diffmatchpatch.DiffInsert:
			added += part.Text
		default:
			lines = slices.Concat(lines, changedLines(removed, added), contextLines(part.Text, i > 0, i < len(parts)-1))
			removed, added = "", ""
		}
	}
	return append(lines, changedLines(removed, added)...)
}

func endLine(text string) string {
	if text == "" {
		return ""
	}
	return text + "\n"
}

// contextLines keeps the lines of an unchanged stretch that are next to a change.
func contextLines(text string, afterChange, beforeChange bool) (lines []string) {
	all := marked("", text)
	for i, line := range all {
		if afterChange && i == 0 || beforeChange && i == len(all)-1 {
			lines = append(lines, "  "+eval.Clip(line, contextLength))
		} else if afterChange && beforeChange && i == 1 {
			lines = append(lines, "  …")
		}
	}
	return lines
}

func changedLines(removed, added string) []string {
	spacingOnly := removed != "" && added != "" && slices.Equal(strings.Fields(removed), strings.Fields(added))
	if slices.ContainsFunc(marked("", removed+added), func(line string) bool { return utf8.RuneCountInString(line) > longLine }) {
		removed, added = elideUnchanged(removed, added)
	}
	if spacingOnly { // Quotes make it visible.
		removed, added = strconv.Quote(removed), strconv.Quote(added)
	}
	return append(marked("- ", removed), marked("+ ", added)...)
}

// elideUnchanged shortens what two texts have in common, so that each of their differences is in view.
func elideUnchanged(before, after string) (string, string) {
	differ := diffmatchpatch.New()
	parts := differ.DiffCleanupSemantic(differ.DiffMain(before, after, false))
	for i, part := range parts {
		if text := []rune(part.Text); part.Type == diffmatchpatch.DiffEqual && len(text) > 3*diffContext {
			head, tail := string(text[:diffContext]), string(text[len(text)-diffContext:])
			if i == 0 {
				head = ""
			} else if i == len(parts)-1 {
				tail = ""
			}
			parts[i].Text = head + "…" + tail
		}
	}
	return differ.DiffText1(parts), differ.DiffText2(parts)
}

func marked(mark, text string) (lines []string) {
	for line := range strings.Lines(text) {
		lines = append(lines, mark+strings.TrimRight(line, "\r\n"))
	}
	return lines
}

// clipDiff fits a diff to the limits. Of one that is too long it keeps removed and added lines alike, since a rewrite lists all
// that it removed first.
func clipDiff(lines []string, limits displayLimits) (kept []string) {
	shown, omitted := map[byte]int{}, 0
	for _, line := range lines {
		switch mark := line[0]; {
		case len(lines) <= limits.diffLines || mark != ' ' && shown[mark] < limits.diffLines/2:
			shown[mark]++
			kept = append(kept, eval.Clip(line, 2*limits.textLength))
		case mark != ' ':
			omitted++
		}
	}
	if omitted > 0 {
		kept = append(kept, "  … and "+eval.Count(omitted, "more changed line"))
	}
	return kept
}
