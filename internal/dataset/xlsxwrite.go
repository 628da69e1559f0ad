package dataset

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/xuri/excelize/v2"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/lazy"
)

// textFormat is the built-in number format @, under which a cell stays text even when it is edited.
const textFormat = 49

func cellName(column, line int) string {
	name, _ := excelize.CoordinatesToCellName(column+1, line) // a name out of range fails where it is used
	return name
}

// escapeCell writes characters that XML cannot hold as _xHHHH_, which the xlsx library does not do itself.
func escapeCell(text string) string {
	return needsEscape().ReplaceAllStringFunc(text, func(match string) string {
		first, size := utf8.DecodeRuneInString(match)
		return fmt.Sprintf("_x%04X_%s", first, match[size:])
	})
}

var needsEscape = lazy.Regexp(`_x[[:xdigit:]]{4}|[\x00-\x08\x0B-\x1F\x{FFFE}\x{FFFF}]`)

// writeRow writes text cells in one row, starting at a column that counts from 0.
func (r *reader) writeRow(sheet *worksheet, column, line int, cells []string, style excelize.Style) error {
	style.NumFmt = textFormat
	id, err := sheet.book.NewStyle(&style)
	for i, cell := range cells {
		cell = escapeCell(cell)
		if len(cell) > excelize.TotalCellChars && len(utf16.Encode([]rune(cell))) > excelize.TotalCellChars {
			return r.problem(line, "use a .csv file, which has no such limit",
				"a cell of a workbook holds at most %d characters, and %s has more", excelize.TotalCellChars, eval.Quote(cell))
		}
		name := cellName(column+i, line)
		if cell != "" {
			err = errors.Join(err, sheet.book.SetCellStr(sheet.name, name, cell))
		}
		err = errors.Join(err, sheet.book.SetCellStyle(sheet.name, name, name, id))
	}
	return err
}

func bodyStyle() excelize.Style {
	return excelize.Style{Alignment: &excelize.Alignment{WrapText: true, Vertical: "top"}}
}

func headerStyle() excelize.Style { return excelize.Style{Font: &excelize.Font{Bold: true}} }

func (r *reader) newWorkbook(s Sheet) ([]byte, error) {
	book := excelize.NewFile()
	defer book.Close()
	sheet := &worksheet{book: book, name: book.GetSheetName(0), headerLine: len(s.Title) + 1}
	err := r.writeRow(sheet, 0, sheet.headerLine, s.Columns, headerStyle())
	widths := make([]int, len(s.Columns))
	for i, row := range s.Rows {
		cells := cellsOf(row, s.Columns)
		for column, cell := range cells {
			widths[column] = max(widths[column], len(cell))
		}
		if err := r.writeRow(sheet, 0, sheet.headerLine+1+i, cells, bodyStyle()); err != nil {
			return nil, err
		}
	}
	err = errors.Join(err, r.formatSheet(sheet, s, widths))
	return encodeWorkbook(book, err)
}

// formatSheet makes a sheet easy to fill in: wide text columns, a header that stays in view, and drop-down menus.
func (r *reader) formatSheet(sheet *worksheet, s Sheet, widths []int) (err error) {
	const narrowest, widest, lineHeight = 14, 60, 15
	book, total := sheet.book, narrowest
	for i, column := range s.Columns {
		letter, _ := excelize.ColumnNumberToName(i + 1)
		width := min(max(widths[i]+2, len(column)+2, narrowest), widest)
		total += width
		err = errors.Join(err, book.SetColWidth(sheet.name, letter, letter, float64(width)))
		menu := excelize.NewDataValidation(true)
		menu.SetSqref(cellName(i, sheet.headerLine+1) + ":" + cellName(i, sheet.headerLine+max(1, len(s.Rows))))
		// If the choices are too long for a menu, people type them instead.
		if choices := s.Choices[column]; len(choices) > 0 && menu.SetDropList(choices) == nil {
			err = errors.Join(err, book.AddDataValidation(sheet.name, menu))
		}
	}
	for i, paragraph := range s.Title {
		lines := 1 + strings.Count(paragraph, "\n") + len(paragraph)/total
		err = errors.Join(err,
			r.writeRow(sheet, 0, i+1, []string{paragraph}, bodyStyle()),
			book.MergeCell(sheet.name, cellName(0, i+1), cellName(len(s.Columns)-1, i+1)),
			book.SetRowHeight(sheet.name, i+1, min(float64(lines*lineHeight), excelize.MaxRowHeight)))
	}
	if len(s.Title) > 0 {
		return err // freezing a long title would leave no room to scroll
	}
	frozenHeader := &excelize.Panes{Freeze: true, YSplit: 1, TopLeftCell: "A2", ActivePane: "bottomLeft"}
	return errors.Join(err, book.SetPanes(sheet.name, frozenHeader))
}

func encodeWorkbook(book *excelize.File, err error) ([]byte, error) {
	var data bytes.Buffer
	if err == nil {
		err = book.Write(&data)
	}
	return data.Bytes(), err
}

func (r *reader) appendWorkbook(old []byte, cases []*eval.Case) ([]byte, error) {
	book, err := excelize.NewFile(), error(nil)
	if len(old) > 0 {
		if book, err = r.openWorkbook(bytes.NewReader(old)); err != nil {
			return nil, err
		}
	}
	defer book.Close()
	sheet, err := r.findSheet(book)
	if err != nil {
		return nil, err
	}
	if sheet == nil {
		sheet = &worksheet{book: book, name: book.GetSheetName(0), headerLine: 1}
	}
	last := sheet.headerLine
	err = r.eachRow(book, sheet.name, func(cells []string, line int) error {
		if slices.ContainsFunc(cells, func(cell string) bool { return cell != "" }) {
			last = line
		}
		return nil
	})
	columns, added := columnsFor(sheet.header, cases)
	err = errors.Join(err, r.writeRow(sheet, len(sheet.header), sheet.headerLine, added, headerStyle()))
	for i, c := range cases {
		err = errors.Join(err, r.writeRow(sheet, 0, last+1+i, cellsOf(c.Fields, columns), bodyStyle()))
	}
	return encodeWorkbook(book, err)
}
