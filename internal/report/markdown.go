package report

import (
	"fmt"
	"html"
	"strings"
	"unicode"
)

// Markdown returns the page as GitHub-flavoured Markdown of at most limit
// bytes. If blocks must be left out, it says so.
func (p *Page) Markdown(limit int) string {
	const cut = "_The rest is left out to fit the size limit; the report file has it all._\n\n"
	var out strings.Builder
	ending := markdownBlocks(p.ending)
	if len(ending) > limit/2 {
		ending = ""
	}
	for _, block := range p.blocks {
		text := markdownBlocks([]any{block})
		if out.Len()+len(text)+len(cut)+len(ending) > limit {
			out.WriteString(cut)
			break
		}
		out.WriteString(text)
	}
	return strings.TrimSuffix(out.String()+ending, "\n")
}

func markdownBlocks(blocks []any) string {
	var out strings.Builder
	for _, block := range blocks {
		if text := markdownBlock(block); text != "" {
			out.WriteString(text + "\n\n")
		}
	}
	return out.String()
}

func markdownBlock(block any) string {
	switch b := block.(type) {
	case title:
		return "## " + emoji(b.Tone) + escape(b.Text)
	case heading:
		return "### " + escape(string(b))
	case line:
		if b.Tone == Bad || b.Tone == Warning {
			return "> " + emoji(b.Tone) + escape(b.Text)
		}
		return escape(b.Text)
	case table:
		return b.markdown()
	case caseBlock:
		return b.markdown()
	case conclusion:
		return emoji(b.Tone) + "**" + escape(b.Text) + "**"
	case commands:
		items := make([]string, len(b))
		for i, step := range b {
			items[i] = escape(step.Purpose) + ":\n\n" + fenced("sh", OneLine(step.Command))
		}
		return strings.Join(items, "\n\n")
	case diffBlock:
		return fenced("diff", "@@ "+b.name+" @@\n"+strings.Join(b.lines, "\n"))
	case folded:
		return "<details><summary>" + code(OneLine(b.summary)) + "</summary>\n\n" + markdownBlocks(b.blocks) + "</details>"
	}
	return ""
}

// fenced shows lines verbatim, in a fence that nothing in them can close.
func fenced(language, text string) string {
	fence := "```"
	for strings.Contains(text, fence) {
		fence += "`"
	}
	return fence + language + "\n" + EscapeCICommands(EscapeControls(text)) + "\n" + fence
}

func emoji(tone Tone) string {
	return map[Tone]string{Good: "✅ ", Bad: "❌ ", Warning: "⚠️ "}[tone]
}

func (t table) markdown() string {
	var out strings.Builder
	for _, name := range t.header {
		out.WriteString("| " + escape(name) + " ")
	}
	out.WriteString("|\n")
	for column := range t.header {
		out.WriteString(map[bool]string{false: "|---", true: "|--:"}[t.numeric(column)])
	}
	for _, row := range t.rows {
		out.WriteString("|\n")
		for _, cell := range row {
			out.WriteString("| " + emoji(cell.Tone) + escape(cell.Text) + " ")
		}
	}
	return out.String() + "|"
}

// markdown renders a case as one line of HTML, inside which Markdown is not interpreted.
func (e caseBlock) markdown() string {
	var out strings.Builder
	span := max(1, len(e.columns))
	fmt.Fprintf(&out, `<table><tr><th colspan="%d" align="left">%s</th></tr>`, span, code(e.caption))
	for _, fact := range e.fields {
		fmt.Fprintf(&out, `<tr><td colspan="%d"><b>%s</b> %s</td></tr>`, span, fact.label, code(fact.text))
	}
	if len(e.columns) > 0 {
		out.WriteString("<tr>")
		for _, side := range e.columns {
			fmt.Fprintf(&out, `<td width="%d%%" valign="top"><b>%s</b><br>%s</td>`, 100/span, side.label, code(side.text))
		}
		out.WriteString("</tr>")
	}
	return out.String() + "</table>"
}

// code shows text verbatim. GitHub makes no mention or link inside a code element.
func code(text string) string {
	entities := strings.NewReplacer("\n", "<br>", "|", "&#124;", "@", "&#64;", "`", "&#96;", "[", "&#91;")
	return "<code>" + entities.Replace(html.EscapeString(EscapeControls(text))) + "</code>"
}

// escape makes one line of Markdown that reads as text. A zero-width space
// stops what escaping cannot: mentions, issue references and bare links.
func escape(text string) string {
	runes := []rune(strings.NewReplacer("://", ":\u200b//", "www.", "www\u200b.").Replace(EscapeCICommands(OneLine(text))))
	var out strings.Builder
	for i, r := range runes {
		switch {
		case r == '<' || r == '>' || r == '&':
			out.WriteString(html.EscapeString(string(r)))
		case r == '@' || r == '#':
			out.WriteString("\\" + string(r) + "\u200b")
		case r == '_' && i > 0 && i+1 < len(runes) && inWord(runes[i-1]) && inWord(runes[i+1]):
			out.WriteRune(r) // means nothing inside a word, and names of metrics are full of it
		case strings.ContainsRune("\\`*_[]|~", r):
			out.WriteString("\\" + string(r))
		default:
			out.WriteRune(r)
		}
	}
	return out.String()
}

func inWord(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }
