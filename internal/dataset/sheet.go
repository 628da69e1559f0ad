package dataset

import (
	"bytes"
	"encoding/csv"
	"path/filepath"
	"slices"
	"strings"

	"github.com/assay/assay/internal/eval"
)

// Sheet is a table for people to read or fill in. Read can read it back if it has an input column.
type Sheet struct {
	// Title holds a few paragraphs to show above the header, such as instructions.
	Title   []string
	Columns []string
	// Rows hold JSON values by column. A list or map is written as JSON, and nil as an empty cell.
	Rows []map[string]any
	// Choices lists the values that a workbook offers in a column.
	Choices map[string][]string
}

// WriteSheet atomically writes an xlsx workbook, or a CSV or TSV file that Excel opens as UTF-8. No cell becomes a formula.
func WriteSheet(path string, sheet Sheet) error {
	r := &reader{Source: Source{Path: path}}
	switch format := formatOf(path); {
	case isGzipped(path):
	case format == formatXLSX:
		data, err := r.newWorkbook(sheet)
		if err != nil {
			return err
		}
		return writeAtomically(path, data)
	case format == formatCSV:
		var records [][]string
		for _, paragraph := range sheet.Title {
			records = append(records, []string{strings.Join(strings.Fields(paragraph), " ")})
		}
		records = append(records, sheet.Columns)
		for _, row := range sheet.Rows {
			records = append(records, cellsOf(row, sheet.Columns))
		}
		return writeAtomically(path, []byte("\ufeff"+formatRecords(separatorOf(path), records)))
	}
	return r.problem(0, "name it .xlsx or .csv", "a sheet cannot be a %q file", filepath.Ext(path))
}

// separatorOf is the separator that a file's name implies.
func separatorOf(name string) rune {
	if extensionOf(name) == ".csv" {
		return ','
	}
	return '\t'
}

// cellsOf converts a row's fields to cells. It is the inverse of table.parseCell.
func cellsOf(fields map[string]any, columns []string) []string {
	cells := make([]string, len(columns))
	for i, column := range columns {
		value := fields[column]
		name, aliased := map[string]string{"expected_output": "expected", "messages": "input"}[column]
		if aliased && value == nil && !slices.Contains(columns, name) {
			value = fields[name]
		}
		cells[i] = eval.Text(value)
		if value == "" && slices.Contains([]string{"input", "output", "expected", "expected_output"}, column) {
			cells[i] = emptyStringCell
		}
	}
	return cells
}

// EncodeCSV encodes records so that Excel opens them as UTF-8 and runs no cell as a formula.
func EncodeCSV(records [][]string) []byte { return []byte("\ufeff" + formatRecords(',', records)) }

// formatRecords writes records as CSV text, escaping every cell that a spreadsheet would run as a formula.
func formatRecords(separator rune, records [][]string) string {
	var text strings.Builder
	writer := csv.NewWriter(&text)
	writer.Comma = separator
	for _, record := range records {
		cells := make([]string, len(record))
		for i, cell := range record {
			cells[i] = escapeFormula(cell)
		}
		_ = writer.Write(cells) // a Builder cannot fail
	}
	writer.Flush()
	return text.String()
}

// columnsFor returns the columns that a table needs to hold the cases, and those of them that its header lacks.
func columnsFor(header []string, cases []*eval.Case) (columns, added []string) {
	for _, cell := range header {
		columns = append(columns, columnName(cell))
	}
	for _, name := range fieldOrder(cases...) {
		if !slices.Contains(columns, name) && (name != "expected" || !slices.Contains(columns, "expected_output")) {
			added = append(added, name)
		}
	}
	return append(columns, added...), added
}

func (r *reader) appendCSV(text string, cases []*eval.Case) string {
	// Offsets are the same whether a line ends in CR or in LF.
	parsed := text
	if lineEnding(text) == "\r" {
		parsed = strings.ReplaceAll(text, "\r", "\n")
	}
	d, found := r.findHeader([]byte(parsed))
	if !found {
		d = dialect{separator: separatorOf(r.Path)}
	}
	columns, added := columnsFor(d.header, cases)
	var records [][]string
	if !found {
		text, records = "", [][]string{columns}
	} else if len(added) > 0 {
		text = addColumns(text, parsed, d, added)
	}
	for _, c := range cases {
		records = append(records, cellsOf(c.Fields, columns))
	}
	return appendLines(text, strings.ReplaceAll(formatRecords(d.separator, records), "\r\n", "\n"))
}

// addColumns adds columns at the end of each record, and changes nothing else.
func addColumns(text, parsed string, d dialect, added []string) string {
	separator := string(d.separator)
	if d.padded {
		separator += " "
	}
	suffix := ""
	for _, name := range added {
		suffix += separator + strings.TrimSuffix(formatRecords(d.separator, [][]string{{name}}), "\n")
	}
	var wide bytes.Buffer
	done := 0
	for records := d.newReader(strings.NewReader(parsed[d.start:])); ; suffix = strings.Repeat(separator, len(added)) {
		if _, err := records.Read(); err != nil {
			return wide.String() + text[done:]
		}
		end := len(strings.TrimRight(text[:d.start+int(records.InputOffset())], "\r\n"))
		wide.WriteString(text[done:max(done, end)] + suffix)
		done = max(done, end)
	}
}
