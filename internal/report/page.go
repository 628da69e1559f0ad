// Package report renders a run and its verdict as terminal text, Markdown,
// JUnit and CSV. The first three render the same Page, so they agree. Text from a user
// or a model is escaped in every format, so that it cannot act as markup or as a command.
package report

import (
	"fmt"
	"strings"
)

// Tone is what a piece of text means for the reader. It adds colour, and never
// says anything that the words do not.
type Tone int

// The tones.
const (
	Plain Tone = iota
	Good
	Bad
	Warning
	Faint
)

// Cell is one cell of a table.
type Cell struct {
	Text string
	Tone Tone
}

// Page is a report's content, before it has a format.
type Page struct {
	blocks []any
	// ending follows the blocks, and is kept when they are cut to fit a limit.
	ending []any
}

type (
	title   Cell
	heading string
	line    Cell
	table   struct {
		header []string
		rows   [][]Cell
	}
	// caseBlock shows one case: a caption, labelled texts, and texts side by side.
	caseBlock struct {
		caption string
		fields  []field
		columns []field
	}
	field struct{ label, text string }
	// diffBlock shows how a text changed. Each line starts with "- ", "+ " or two spaces.
	diffBlock struct {
		name  string
		lines []string
	}
	// conclusion is the sentence that ends a report.
	conclusion Cell
	commands   []NextStep
	// folded holds blocks that Markdown hides behind a summary until it is clicked.
	folded struct {
		summary string
		blocks  []any
	}
	// gap separates two groups of lines.
	gap struct{}
)

// Title adds the line that a reader sees first.
func (p *Page) Title(tone Tone, text string) { p.blocks = append(p.blocks, title{text, tone}) }

// Heading starts a section.
func (p *Page) Heading(format string, args ...any) {
	p.blocks = append(p.blocks, heading(fmt.Sprintf(format, args...)))
}

// Line adds a sentence.
func (p *Page) Line(tone Tone, format string, args ...any) {
	p.blocks = append(p.blocks, line{fmt.Sprintf(format, args...), tone})
}

// Table adds a table, unless it has no rows. Columns of numbers are aligned right.
func (p *Page) Table(header []string, rows [][]Cell) {
	if len(rows) > 0 {
		p.blocks = append(p.blocks, table{header, rows})
	}
}

// endWith gives the page its last words: a verdict, unless that is empty, and what to type next.
func (p *Page) endWith(tone Tone, verdict string, next []NextStep) {
	if verdict != "" {
		p.ending = append(p.ending, conclusion{verdict, tone})
	}
	if len(next) > 0 {
		p.ending = append(p.ending, commands(next))
	}
}

// newGroup sets the lines that follow apart from those before.
func (p *Page) newGroup() { p.blocks = append(p.blocks, gap{}) }

// Row makes a row of plain cells.
func Row(texts ...string) []Cell {
	cells := make([]Cell, len(texts))
	for i, text := range texts {
		cells[i].Text = text
	}
	return cells
}

// numeric reports whether every cell of a column starts like a number.
func (t table) numeric(column int) bool {
	for _, row := range t.rows {
		if text := row[column].Text; text != "" && text != noValue && !strings.ContainsAny(text[:1], "0123456789+-$") {
			return false
		}
	}
	return column > 0
}
