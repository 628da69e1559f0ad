package report

import (
	"io"
	"os"
	"slices"
	"strings"

	"github.com/charmbracelet/colorprofile"
	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"
)

const (
	defaultWidth = 110 // for a log, which has no width of its own
	columnGap    = "  "
)

// Print writes the page for a person: in colour on a terminal, unless NO_COLOR
// is set, and as plain lines anywhere else.
func (p *Page) Print(w io.Writer) error {
	width := defaultWidth
	if file, ok := w.(*os.File); ok {
		if columns, _, err := term.GetSize(int(file.Fd())); err == nil && columns > 0 {
			width = min(max(columns, 40), 160)
		}
	}
	styled := colorprofile.NewWriter(w, os.Environ())
	if os.Getenv("NO_COLOR") != "" {
		styled.Profile = colorprofile.NoTTY
	}
	_, err := io.WriteString(styled, p.terminal(width))
	return err
}

// Text returns the page as plain lines.
func (p *Page) Text() string { return ansi.Strip(p.terminal(defaultWidth)) }

func (p *Page) terminal(width int) string {
	return EscapeCICommands(strings.Join(terminalLines(slices.Concat(p.blocks, p.ending), width), "\n")) + "\n"
}

func terminalLines(blocks []any, width int) (out []string) {
	var previous any
	for _, block := range blocks {
		if _, empty := block.(gap); !empty && out != nil && !followsDirectly(previous, block) {
			out = append(out, "")
		}
		switch b := block.(type) {
		case title:
			out = append(out, styleLines(b.Tone, true, ansi.Wrap(OneLine(b.Text), width, ""))...)
		case conclusion: // It stays one line, for grep and tail.
			out = append(out, styleLines(b.Tone, true, OneLine(b.Text))...)
		case heading:
			out = append(out, styleLines(Plain, true, OneLine(string(b)))...)
		case line:
			out = append(out, styleLines(b.Tone, false, OneLine(b.Text))...)
		case table:
			out = append(out, b.terminal()...)
		case caseBlock:
			out = append(out, b.terminal(width)...)
		case diffBlock:
			out = append(out, b.terminal(width)...)
		case commands:
			for _, step := range b {
				out = append(out, styleLines(Faint, false, step.Purpose+": ")[0]+OneLine(step.Command))
			}
		case folded:
			out = append(out, terminalLines(append([]any{heading(b.summary)}, b.blocks...), width)...)
		}
		previous = block
	}
	return out
}

// followsDirectly reports whether a block follows the last with no blank line.
func followsDirectly(previous, block any) bool {
	switch previous.(type) {
	case heading, conclusion:
		return true
	case title, line:
		switch block.(type) {
		case line, diffBlock, conclusion, commands:
			return true
		}
	case diffBlock:
		_, another := block.(diffBlock)
		return another
	}
	return false
}

func (d diffBlock) terminal(width int) []string {
	lines := styleLines(Faint, false, columnGap+"@@ "+d.name+" @@")
	for _, text := range d.lines {
		mark, tone := text[:2], map[byte]Tone{'-': Bad, '+': Good, ' ': Faint}[text[0]]
		for part := range strings.SplitSeq(ansi.Wrap(OneLine(text[2:]), width-len(columnGap+mark), ""), "\n") {
			lines, mark = append(lines, styleLines(tone, false, strings.TrimRight(columnGap+mark+part, " "))...), "  "
		}
	}
	return lines
}

// styleLines styles each line of text. It calls EscapeCICommands first, because that
// cannot find the start of a line once an escape sequence precedes it.
func styleLines(tone Tone, bold bool, text string) []string {
	var style ansi.Style
	if bold {
		style = style.Bold()
	}
	switch tone {
	case Good:
		style = style.ForegroundColor(ansi.Green)
	case Bad:
		style = style.ForegroundColor(ansi.Red)
	case Warning:
		style = style.ForegroundColor(ansi.Yellow)
	case Faint:
		style = style.Faint()
	}
	lines := strings.Split(EscapeCICommands(text), "\n")
	for i := range lines {
		lines[i] = style.Styled(lines[i])
	}
	return lines
}

func (t table) terminal() []string {
	rows := append([][]Cell{Row(t.header...)}, t.rows...)
	lines := make([]string, len(rows))
	for column := range t.header {
		texts, width := make([]string, len(rows)), 0
		for i, row := range rows {
			texts[i] = OneLine(row[column].Text)
			width = max(width, ansi.StringWidth(texts[i]))
		}
		for i, row := range rows {
			tone, padding := row[column].Tone, strings.Repeat(" ", width-ansi.StringWidth(texts[i]))
			if i == 0 {
				tone = Faint
			}
			if text := styleLines(tone, false, texts[i])[0]; t.numeric(column) {
				lines[i] += padding + text + columnGap
			} else {
				lines[i] += text + padding + columnGap
			}
		}
	}
	for i := range lines {
		lines[i] = strings.TrimRight(lines[i], " ")
	}
	return lines
}

func (e caseBlock) terminal(width int) []string {
	const labelWidth = 10
	// Texts that fit on a line each are easier to compare one above the other.
	if !slices.ContainsFunc(e.columns, func(side field) bool {
		return strings.Contains(side.text, "\n") || ansi.StringWidth(side.text) > width-labelWidth-len(columnGap)
	}) {
		e.fields, e.columns = slices.Concat(e.fields, e.columns), nil
	}
	lines := styleLines(Plain, false, "▸ "+OneLine(e.caption))
	for _, fact := range e.fields {
		label := styleLines(Faint, false, fact.label)[0] + strings.Repeat(" ", max(1, labelWidth-len(fact.label)))
		for text := range strings.SplitSeq(ansi.Wrap(OneLine(fact.text), width-labelWidth-len(columnGap), ""), "\n") {
			lines, label = append(lines, columnGap+label+text), strings.Repeat(" ", labelWidth)
		}
	}
	if len(e.columns) == 0 {
		return lines
	}
	columns := make([][]string, len(e.columns))
	room, height := (width-len(columnGap))/len(e.columns)-3, 0
	for i, side := range e.columns {
		label, text := ansi.Wrap(side.label, room, ""), ansi.Wrap(EscapeControls(side.text), room, "")
		columns[i] = append(styleLines(Faint, false, label), strings.Split(text, "\n")...)
		height = max(height, len(columns[i]))
	}
	for row := range height {
		across := columnGap
		for _, column := range columns {
			text := ""
			if row < len(column) {
				text = column[row]
			}
			across += "│ " + text + strings.Repeat(" ", max(0, room+1-ansi.StringWidth(text)))
		}
		lines = append(lines, strings.TrimRight(across, " "))
	}
	return lines
}
