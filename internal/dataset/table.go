package dataset

import (
	"slices"
	"strings"

	"github.com/assay/assay/internal/eval"
)

// maxHeaderLine is the last line on which a table's header may be. The lines above it may hold a title or a rubric.
const maxHeaderLine = 50

// table turns the rows of a CSV file or a worksheet into cases.
type table struct {
	*reader
	// columns holds the field of each column, or "" for one with no name.
	columns    []string
	headerLine int
}

func columnName(cell string) string {
	if eval.Fold(cell) == "messages" {
		return "messages"
	}
	return eval.FieldName(strings.Trim(strings.TrimSpace(cell), "\ufeff\u200b"))
}

// isHeader reports whether a row names a column that can hold a case's input.
func isHeader(cells []string) bool {
	return slices.ContainsFunc(cells, func(cell string) bool {
		return len(cell) < 100 && slices.Contains([]string{"input", "messages", "transcript", "scenario"}, eval.Fold(columnName(cell)))
	})
}

func isBlank(cell string) bool { return strings.TrimSpace(cell) == "" }

func allBlank(cells []string) bool {
	return !slices.ContainsFunc(cells, func(cell string) bool { return !isBlank(cell) })
}

func (r *reader) noHeaderProblem(first string, line int) error {
	return r.problem(line, `start the table with a row of column names, and name the column that is sent to the model "input"`,
		`no row names an "input" column; the first is %s`, eval.Quote(first))
}

func (r *reader) newTable(header []string, line int) (*table, error) {
	t := &table{reader: r, headerLine: line}
	for _, cell := range header {
		name := columnName(cell)
		if name != "" && slices.Contains(t.columns, name) {
			return nil, r.problem(line, "rename or remove one of them", "two columns are named %s", eval.Quote(name))
		}
		t.columns = append(t.columns, name)
	}
	return t, nil
}

// addCells converts a row below the header to a case. overrides gives, by column, values to use instead of parsing the cell.
func (t *table) addCells(cells []string, line int, overrides map[int]any) error {
	if allBlank(cells) || t.repeatsHeader(cells) {
		return nil
	}
	fields := make(map[string]any, len(t.columns))
	for i := range max(len(cells), len(t.columns)) {
		cell := ""
		if i < len(cells) {
			cell = cells[i]
		}
		if i >= len(t.columns) || t.columns[i] == "" {
			if i > 0 && !isBlank(cell) { // a nameless first column is a data frame's index
				return t.rejectRow(t.problem(line, "name the column in the header, or empty the cell",
					"column %d holds %s but has no name on line %d", i+1, eval.Quote(cell), t.headerLine))
			}
			continue
		}
		value, overridden := overrides[i]
		if !overridden {
			var err error
			if value, err = t.parseCell(t.columns[i], cell, line); err != nil {
				return t.rejectRow(err)
			}
		}
		if value != nil {
			fields[t.columns[i]] = value
		}
	}
	return t.addRow(fields, line)
}

// repeatsHeader reports whether a row is the header again, as happens when two files are concatenated.
func (t *table) repeatsHeader(cells []string) bool {
	isName := func(cell, name string) bool { return len(cell) < 100 && columnName(cell) == name }
	return len(cells) > 1 && slices.EqualFunc(cells, t.columns, isName)
}
