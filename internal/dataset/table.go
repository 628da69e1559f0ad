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
	columns []string
	// mapped holds the field that Fields reads from each whole column, or "".
	mapped     []string
	headerLine int
}

func isBlank(cell string) bool { return strings.TrimSpace(cell) == "" }

func allBlank(cells []string) bool {
	return !slices.ContainsFunc(cells, func(cell string) bool { return !isBlank(cell) })
}

func (r *reader) newTable(header []string, line int) (*table, error) {
	if r.Fields.byPosition() {
		header = positionalHeader(len(header))
	}
	t := &table{reader: r, headerLine: line}
	for _, cell := range header {
		name := columnName(cell)
		if name != "" && slices.Contains(t.columns, name) {
			return nil, r.problem(line, "rename or remove one of them", "two columns are named %s", eval.Quote(name))
		}
		t.columns, t.mapped = append(t.columns, name), append(t.mapped, "")
	}
	r.header = slices.DeleteFunc(slices.Clone(header), isBlank)
	return t, t.mapColumns()
}

// mapColumns finds the column of each entry of Fields. Unlike other formats, a table shows at once that it lacks one.
func (t *table) mapColumns() error {
	if t.mapping == nil {
		return nil
	}
	positions := map[string]any{}
	for i, name := range t.columns {
		positions[name] = i
	}
	for _, m := range slices.Backward(t.mapping) { // the input decides how a column with two fields is read
		column, rest := m.locate(positions)
		if m.found = column != ""; m.found && len(rest) == 0 {
			t.mapped[positions[column].(int)] = m.field
		}
	}
	problems := t.unmatchedFields(t.header, t.headerLine)
	for _, m := range t.mapping {
		m.found = len(m.path) == 1 // a path has yet to lead to a value
	}
	return problems.Err()
}

// addCells converts a row below the header to a case. overrides gives, by column, values to use instead of parsing the cell.
func (t *table) addCells(cells []string, line int, overrides map[int]any) error {
	if allBlank(cells) || t.repeatsHeader(cells) && !t.Fields.byPosition() {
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
			if value, err = t.parseColumn(i, cell, line); err != nil {
				return t.rejectRow(err)
			}
		}
		if value != nil || t.mapped[i] != "" {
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
