package dataset

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"
	"unicode"

	"github.com/assay/assay/internal/yamltree"
)

// dialect describes how a CSV or TSV file is written, as inferred from its header.
type dialect struct {
	separator rune
	// padded means that a space follows each separator, and belongs to no cell.
	padded bool
	// quotesAll means that even the header is in quotes, so "" is just an empty cell.
	quotesAll bool
	header    []string
	// start is the offset of the header in the file, and line its line.
	start, line int
}

func (d dialect) newReader(text io.Reader) *csv.Reader {
	records := csv.NewReader(text)
	records.Comma, records.TrimLeadingSpace, records.FieldsPerRecord, records.LazyQuotes = d.separator, d.padded, -1, true
	return records
}

// findHeader searches the start of a file for the header.
func (r *reader) findHeader(head []byte) (d dialect, found bool) {
	for _, isHeader := range r.headerTests() {
		if d, found = findHeader(head, r.Path, isHeader); found {
			break
		}
	}
	if found && r.Fields.byPosition() { // The first row is a case, whose cells may hold any separator and several lines.
		text := bytes.TrimLeft(head, "\r\n")
		start := len(head) - len(text)
		d = dialect{separator: separatorOf(r.Path), line: 1 + bytes.Count(head[:start], []byte("\n")), start: start}
		if first, _ := d.newReader(bytes.NewReader(text)).Read(); len(first) == 1 {
			d.separator = ';'
		}
	}
	return d, found
}

// findHeader returns the first row that isHeader accepts, trying each separator on each line.
func findHeader(head []byte, name string, isHeader headerTest) (dialect, bool) {
	var d dialect
	var singleColumn *dialect
	for text := range bytes.Lines(head) {
		if d.line++; d.line > maxHeaderLine {
			break
		}
		for _, d.separator = range ",;\t|" {
			trimmed := bytes.TrimSpace(text)
			separators := bytes.Count(trimmed, []byte{byte(d.separator)})
			d.padded = d.separator != '\t' && separators > 0 && separators == bytes.Count(trimmed, []byte{byte(d.separator), ' '})
			d.header, _ = d.newReader(bytes.NewReader(text)).Read()
			d.quotesAll = bytes.Contains(bytes.ToLower(text), []byte(`"input"`)) ||
				len(d.header) > 0 && bytes.Count(text, []byte(`"`)) == 2*len(d.header)
			if isHeader(d.header) && len(d.header) > 1 {
				return d, true
			}
			if isHeader(d.header) && singleColumn == nil && d.separator == separatorOf(name) {
				singleColumn = new(d)
			}
		}
		if singleColumn != nil {
			return *singleColumn, true
		}
		d.start += len(text)
	}
	return d, false
}

func (r *reader) readCSV(text *bufio.Reader) error {
	head, _ := text.Peek(bufferSize)
	if lineEnding(string(head)) == "\r" {
		// Excel's "CSV (Macintosh)" ends its lines with CR alone.
		text = bufio.NewReaderSize(crToLFReader{text}, bufferSize)
		head, _ = text.Peek(bufferSize)
	}
	d, found := r.findHeader(head)
	if !found {
		return r.missingCSVHeader(head)
	}
	w := &rowTracker{from: text, lines: d.line - 1}
	_, _ = text.Discard(d.start) // it is in the buffer
	records := d.newReader(w)
	var t *table
	for {
		cells, err := records.Read()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case errors.Is(err, errTooLarge):
			_, line := w.consume(math.MaxInt64, "\r\n")
			return r.sizeProblem(line)
		case err != nil:
			return r.readProblem(err)
		}
		raw, line := w.consume(records.InputOffset(), "\r\n")
		if len(raw) > yamltree.MaxSize {
			return r.sizeProblem(line)
		}
		if err := r.checkEncoding(raw, line); err != nil {
			return err
		}
		if t == nil {
			if t, err = r.newTable(cells, line); err == nil && !r.Fields.byPosition() {
				continue
			}
		}
		if err == nil {
			err = t.addCSVRecord(d, cells, raw, line)
		}
		if err != nil {
			return err
		}
	}
}

// missingCSVHeader explains why a file has no header. It returns nil for a blank file.
func (r *reader) missingCSVHeader(head []byte) error {
	text := bytes.TrimSpace(head)
	if len(text) == 0 {
		return nil
	}
	blank, _, _ := bytes.Cut(head, text)
	line := 1 + bytes.Count(blank, []byte("\n"))
	first, _, _ := bytes.Cut(text, []byte("\n"))
	if err := r.checkEncoding(first, line); err != nil {
		return err
	}
	var widest []string
	for _, separator := range ",;\t|" {
		if cells, _ := (dialect{separator: separator}).newReader(bytes.NewReader(text)).Read(); len(cells) > len(widest) {
			widest = cells
		}
	}
	return r.noHeaderProblem(widest, line)
}

// crToLFReader reads CR as LF.
type crToLFReader struct{ from io.Reader }

func (c crToLFReader) Read(p []byte) (int, error) {
	n, err := c.from.Read(p)
	copy(p, bytes.ReplaceAll(p[:n], []byte("\r"), []byte("\n")))
	return n, err
}

// addCSVRecord checks a parsed row against its raw text, then adds it. The parser allows stray quotes, which is right for a cell such
// as 27" screen, but it would also let an unclosed quote swallow the rows below.
func (t *table) addCSVRecord(d dialect, cells []string, raw []byte, line int) error {
	overrides := map[int]any{}
	rest := strings.ReplaceAll(string(raw), "\r\n", "\n")
	for i, cell := range cells {
		if d.padded {
			rest = strings.TrimLeftFunc(rest, unicode.IsSpace)
		}
		written := cell
		if strings.HasPrefix(rest, `"`) {
			written = `"` + strings.ReplaceAll(cell, `"`, `""`) + `"`
			if cell == "" && !d.quotesAll {
				overrides[i] = ""
			}
		}
		after, ok := strings.CutPrefix(rest, written)
		if !ok {
			return t.rejectRow(t.problem(line, `put the whole cell in quotes and double each quote inside it: "say ""hi"" first"`,
				"cell %d starts with a quote, but does not end with one", i+1))
		}
		rest = strings.TrimPrefix(after, string(d.separator))
	}
	if len(cells) == len(t.columns) || allBlank(cells) {
		return t.addCells(cells, line, overrides)
	}
	fix := fmt.Sprintf("put quotes around a cell that holds %q, such as \"1%c250\"", d.separator, d.separator)
	if len(cells) < len(t.columns) {
		fix = fmt.Sprintf("write a %q for each empty cell, and put quotes around a cell of several lines", d.separator)
	}
	return t.rejectRow(t.problem(line, fix,
		"this row has %d fields, but the header on line %d has %d", len(cells), t.headerLine, len(t.columns)))
}
