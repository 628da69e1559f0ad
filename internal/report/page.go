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
type Page struct{ blocks []any }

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
