package dataset

import (
	"io"
	"slices"
	"strings"

	"github.com/xuri/excelize/v2"

	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/yamltree"
)

// maxWorkbook bounds a workbook once unzipped.
const maxWorkbook = 1 << 30

// worksheet is the sheet of a workbook that holds the cases.
type worksheet struct {
	book   *excelize.File
	name   string
	header []string
	line   int // of the header
}

func (r *reader) openWorkbook(file io.Reader) (*excelize.File, error) {
	book, err := excelize.OpenReader(file, excelize.Options{UnzipSizeLimit: maxWorkbook, ShortDatePattern: "yyyy-mm-dd"})
	if err != nil {
		return nil, r.notWorkbook(err)
	}
	return book, nil
}

func (r *reader) notWorkbook(cause any) error {
	return r.problem(0, "save it again as .xlsx, with no password and under 1 GiB unzipped; if it is text, name it .csv", "this workbook cannot be read: %v", cause)
}

// workbook reads cells as the sheet shows them: 007, 50% and 2026-03-01 rather than 7, 0.5 and 46082.
func (r *reader) workbook(file io.Reader) error {
	book, err := r.openWorkbook(file)
	if err != nil {
		return err
	}
	defer book.Close()
	sheet, err := r.findSheet(book)
	if err != nil || sheet == nil {
		return err
	}
	t, err := r.newTable(sheet.header, sheet.line)
	if err != nil {
		return err
	}
	merged, err := book.GetMergeCells(sheet.name)
	if err != nil {
		return r.notWorkbook(err)
	}
	fill := newFiller(merged)
	return r.eachRow(book, sheet.name, func(cells []string, line int) error {
		if line <= sheet.line || allBlank(cells) {
			return nil
		}
		return t.sheetRow(sheet, fill.down(cells, line), line)
	})
}

func (r *reader) eachRow(book *excelize.File, sheet string, each func(cells []string, line int) error) error {
	rows, err := book.Rows(sheet)
	if err != nil {
		return r.notWorkbook(err)
	}
	defer rows.Close()
	for line := 1; rows.Next(); line++ {
		cells, err := rows.Columns()
		if err != nil {
			return r.notWorkbook(err)
		}
		if err := each(cells, line); err != nil {
			return err
		}
	}
	if err := rows.Error(); err != nil {
		return r.notWorkbook(err)
	}
	return nil
}

// findSheet returns the one visible sheet that has a header, or nil for an empty workbook.
func (r *reader) findSheet(book *excelize.File) (found *worksheet, headless error) {
	for _, name := range book.GetSheetList() {
		if visible, _ := book.GetSheetVisible(name); !visible {
			continue
		}
		sheet := &worksheet{book: book, name: name}
		err := r.eachRow(book, name, func(cells []string, line int) error {
			switch {
			case line > headerSearch:
				return errStopped
			case isHeader(cells):
				sheet.header, sheet.line = cells, line
				return errStopped
			case headless == nil && !allBlank(cells):
				headless = r.noHeader(strings.Join(cells, ", "), line)
			}
			return nil
		})
		if _, broken := problem.As(err); broken {
			return nil, err
		}
		if sheet.header != nil && found != nil {
			return nil, r.problem(0, "put all cases on one sheet, or hide the others", "the sheets %q and %q both hold cases", found.name, name)
		}
		if sheet.header != nil {
			found = sheet
		}
	}
	if found != nil {
		return found, nil
	}
	return nil, headless
}

func (t *table) sheetRow(sheet *worksheet, cells []string, line int) error {
	given, size := map[int]any{}, 0
	for i, cell := range cells {
		size += len(cell)
		cells[i] = strings.ReplaceAll(cell, "\r\n", "\n")
		if cell != "TRUE" && cell != "FALSE" && !strings.HasPrefix(cell, "#") {
			continue
		}
		name, _ := excelize.CoordinatesToCellName(i+1, line)
		switch kind, _ := sheet.book.GetCellType(sheet.name, name); kind {
		case excelize.CellTypeBool:
			given[i] = cell == "TRUE"
		case excelize.CellTypeError:
			return t.refuse(t.problem(line, "mend its formula, or put an apostrophe before text that starts with =, + or -", "cell %s shows the error %s", name, cell))
		}
	}
	if size > yamltree.MaxSize {
		return t.tooLarge(line)
	}
	return t.add(cells, line, given)
}

// filler gives the value of a cell merged down a column to each row that it spans.
type filler struct{ ahead, open []span }

type span struct {
	column, first, last int
	value               string
}

func newFiller(merged []excelize.MergeCell) *filler {
	f := &filler{}
	for _, m := range merged {
		column, first, err := excelize.CellNameToCoordinates(m.GetStartAxis())
		if _, last, _ := excelize.CellNameToCoordinates(m.GetEndAxis()); err == nil && last > first {
			f.ahead = append(f.ahead, span{column: column - 1, first: first, last: last, value: m.GetCellValue()})
		}
	}
	slices.SortFunc(f.ahead, func(a, b span) int { return a.first - b.first })
	return f
}

// down takes the rows in order.
func (f *filler) down(cells []string, line int) []string {
	for len(f.ahead) > 0 && f.ahead[0].first < line {
		f.open, f.ahead = append(f.open, f.ahead[0]), f.ahead[1:]
	}
	f.open = slices.DeleteFunc(f.open, func(s span) bool { return s.last < line })
	for _, s := range f.open {
		cells = append(cells, make([]string, max(0, s.column+1-len(cells)))...)
		cells[s.column] = s.value
	}
	return cells
}
