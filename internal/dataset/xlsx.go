package dataset

import (
	"io"
	"slices"
	"strings"

	"github.com/xuri/excelize/v2"

	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/yamltree"
)

// maxWorkbookBytes limits the unzipped size of a workbook.
const maxWorkbookBytes = 1 << 30

// worksheet is the sheet of a workbook that holds the cases.
type worksheet struct {
	book       *excelize.File
	name       string
	header     []string
	headerLine int
}

func (r *reader) openWorkbook(file io.Reader) (*excelize.File, error) {
	book, err := excelize.OpenReader(file, excelize.Options{UnzipSizeLimit: maxWorkbookBytes, ShortDatePattern: "yyyy-mm-dd"})
	return book, r.workbookProblem(err)
}

// workbookProblem explains an error of the xlsx library. It returns nil for nil.
func (r *reader) workbookProblem(err error) error {
	if err == nil {
		return nil
	}
	return r.problem(0, "save it again as .xlsx, with no password and under 1 GiB unzipped; if it is text, name it .csv",
		"this workbook cannot be read: %v", err)
}

// readWorkbook reads cells as the sheet shows them: 007, 50% and 2026-03-01 rather than 7, 0.5 and 46082.
func (r *reader) readWorkbook(file io.Reader) error {
	book, err := r.openWorkbook(file)
	if err != nil {
		return err
	}
	defer book.Close()
	sheet, err := r.findSheet(book)
	if err != nil || sheet == nil {
		return err
	}
	t, err := r.newTable(sheet.header, sheet.headerLine)
	if err != nil {
		return err
	}
	merged, err := book.GetMergeCells(sheet.name)
	if err != nil {
		return r.workbookProblem(err)
	}
	fill := newMergedCells(merged)
	return r.eachRow(book, sheet.name, func(cells []string, line int) error {
		if line < sheet.headerLine || line == sheet.headerLine && !r.Fields.byPosition() || allBlank(cells) {
			return nil
		}
		return t.addSheetRow(sheet, fill.fillRow(cells, line), line)
	})
}

func (r *reader) eachRow(book *excelize.File, sheet string, each func(cells []string, line int) error) error {
	rows, err := book.Rows(sheet)
	if err != nil {
		return r.workbookProblem(err)
	}
	defer rows.Close()
	for line := 1; rows.Next(); line++ {
		cells, err := rows.Columns()
		if err != nil {
			return r.workbookProblem(err)
		}
		if err := each(cells, line); err != nil {
			return err
		}
	}
	return r.workbookProblem(rows.Error())
}

// findSheet returns the one visible sheet that has a header, or nil for an empty workbook.
func (r *reader) findSheet(book *excelize.File) (found *worksheet, err error) {
	for _, isHeader := range r.headerTests() {
		var noHeader error
		if found, noHeader, err = r.findSheetWith(book, isHeader); found != nil || err != nil {
			break
		}
		err = noHeader
	}
	return found, err
}

func (r *reader) findSheetWith(book *excelize.File, isHeader headerTest) (found *worksheet, noHeader, failure error) {
	for _, name := range book.GetSheetList() {
		if visible, _ := book.GetSheetVisible(name); !visible {
			continue
		}
		sheet := &worksheet{book: book, name: name}
		err := r.eachRow(book, name, func(cells []string, line int) error {
			switch {
			case line > maxHeaderLine:
				return errStopped
			case isHeader(cells):
				sheet.header, sheet.headerLine = cells, line
				return errStopped
			case noHeader == nil && !allBlank(cells):
				noHeader = r.noHeaderProblem(cells, line)
			}
			return nil
		})
		if _, broken := problem.As(err); broken {
			return nil, nil, err
		}
		if sheet.header == nil {
			continue
		}
		if found != nil {
			return nil, nil, r.problem(0, "put all cases on one sheet, or hide the others",
				"the sheets %q and %q both hold cases", found.name, name)
		}
		found = sheet
	}
	return found, noHeader, nil
}

func (t *table) addSheetRow(sheet *worksheet, cells []string, line int) error {
	overrides, size := map[int]any{}, 0
	for i, cell := range cells {
		size += len(cell)
		cells[i] = strings.ReplaceAll(cell, "\r\n", "\n")
		if cell != "TRUE" && cell != "FALSE" && !strings.HasPrefix(cell, "#") {
			continue
		}
		name := cellName(i, line)
		switch kind, _ := sheet.book.GetCellType(sheet.name, name); kind {
		case excelize.CellTypeBool:
			overrides[i] = cell == "TRUE"
		case excelize.CellTypeError:
			return t.rejectRow(t.problem(line, "fix its formula, or put an apostrophe before text that starts with =, + or -",
				"cell %s shows the error %s", name, cell))
		}
	}
	if size > yamltree.MaxSize {
		return t.sizeProblem(line)
	}
	return t.addCells(cells, line, overrides)
}

// mergedCells copies the value of a vertically merged cell to each row that it spans.
type mergedCells struct{ upcoming, active []mergedRange }

type mergedRange struct {
	column, first, last int
	value               string
}

func newMergedCells(merged []excelize.MergeCell) *mergedCells {
	f := &mergedCells{}
	for _, m := range merged {
		column, first, err := excelize.CellNameToCoordinates(m.GetStartAxis())
		if _, last, _ := excelize.CellNameToCoordinates(m.GetEndAxis()); err == nil && last > first {
			f.upcoming = append(f.upcoming, mergedRange{column: column - 1, first: first, last: last, value: m.GetCellValue()})
		}
	}
	slices.SortFunc(f.upcoming, func(a, b mergedRange) int { return a.first - b.first })
	return f
}

// fillRow fills in a row's merged cells. Call it for the rows in order.
func (f *mergedCells) fillRow(cells []string, line int) []string {
	for len(f.upcoming) > 0 && f.upcoming[0].first < line {
		f.active, f.upcoming = append(f.active, f.upcoming[0]), f.upcoming[1:]
	}
	f.active = slices.DeleteFunc(f.active, func(s mergedRange) bool { return s.last < line })
	for _, s := range f.active {
		cells = append(cells, make([]string, max(0, s.column+1-len(cells)))...)
		cells[s.column] = s.value
	}
	return cells
}
