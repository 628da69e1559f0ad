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

// dialect is how a delimited file is written, as its header shows.
type dialect struct {
	comma rune
	// padded means that a space follows each separator, and belongs to no cell.
	padded bool
	// quotesAll means that even the header is in quotes, so "" says no more than an empty cell.
	quotesAll bool
	header    []string
	// start is the offset of the header in the file, and line its line.
	start, line int
}

func (d dialect) reader(text io.Reader) *csv.Reader {
	records := csv.NewReader(text)
	records.Comma, records.TrimLeadingSpace, records.FieldsPerRecord, records.LazyQuotes = d.comma, d.padded, -1, true
	return records
}

// findHeader looks through the start of a file for the header, under each separator.
func findHeader(head []byte, name string) (dialect, bool) {
	var d dialect
	var lone *dialect
	for text := range bytes.Lines(head) {
		if d.line++; d.line > headerSearch {
			break
		}
		for _, d.comma = range ",;\t|" {
			trimmed := bytes.TrimSpace(text)
			separators := bytes.Count(trimmed, []byte{byte(d.comma)})
			d.padded = d.comma != '\t' && separators > 0 && separators == bytes.Count(trimmed, []byte{byte(d.comma), ' '})
			d.quotesAll = bytes.Contains(bytes.ToLower(text), []byte(`"input"`))
			d.header, _ = d.reader(bytes.NewReader(text)).Read()
			if isHeader(d.header) && len(d.header) > 1 {
				return d, true
			}
			if isHeader(d.header) && lone == nil && d.comma == separatorOf(name) {
				lone = new(d)
			}
		}
		if lone != nil {
			return *lone, true
		}
		d.start += len(text)
	}
	return d, false
}

func (r *reader) delimited(text *bufio.Reader) error {
	head, _ := text.Peek(bufferSize)
	if lineEnd(string(head)) == "\r" {
		// Excel's "CSV (Macintosh)" ends its lines with CR alone.
		text = bufio.NewReaderSize(carriageReturns{text}, bufferSize)
		head, _ = text.Peek(bufferSize)
	}
	d, found := findHeader(head, r.name)
	if !found {
		return r.headless(head)
	}
	w := &window{from: text, lines: d.line - 1}
	_, _ = text.Discard(d.start) // it is in the buffer
	records := d.reader(w)
	var t *table
	for {
		cells, err := records.Read()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case errors.Is(err, errTooLarge):
			_, line := w.take(math.MaxInt64, "\r\n")
			return r.tooLarge(line)
		case err != nil:
			return r.unreadable(err)
		}
		raw, line := w.take(records.InputOffset(), "\r\n")
		if len(raw) > yamltree.MaxSize {
			return r.tooLarge(line)
		}
		if err := r.garbled(raw, line); err != nil {
			return err
		}
		if t == nil {
			t, err = r.newTable(cells, line)
		} else {
			err = t.record(d, cells, raw, line)
		}
		if err != nil {
			return err
		}
	}
}

func (r *reader) headless(head []byte) error {
	text := bytes.TrimSpace(head)
	if len(text) == 0 {
		return nil
	}
	blank, _, _ := bytes.Cut(head, text)
	line := 1 + bytes.Count(blank, []byte("\n"))
	first, _, _ := bytes.Cut(text, []byte("\n"))
	if err := r.garbled(first, line); err != nil {
		return err
	}
	return r.noHeader(string(bytes.TrimSpace(first)), line)
}

// carriageReturns reads CR as LF.
type carriageReturns struct{ from io.Reader }

func (c carriageReturns) Read(p []byte) (int, error) {
	n, err := c.from.Read(p)
	copy(p, bytes.ReplaceAll(p[:n], []byte("\r"), []byte("\n")))
	return n, err
}

// record checks a parsed row against its text. The parser lets stray quotes
// pass, which is right for 27" screen, but would let one that is never closed
// swallow the rows below.
func (t *table) record(d dialect, cells []string, raw []byte, line int) error {
	given := map[int]any{}
	rest := strings.ReplaceAll(string(raw), "\r\n", "\n")
	for i, cell := range cells {
		if d.padded {
			rest = strings.TrimLeftFunc(rest, unicode.IsSpace)
		}
		written := cell
		if strings.HasPrefix(rest, `"`) {
			written = `"` + strings.ReplaceAll(cell, `"`, `""`) + `"`
			if cell == "" && !d.quotesAll {
				given[i] = ""
			}
		}
		after, ok := strings.CutPrefix(rest, written)
		if !ok {
			return t.refuse(t.problem(line, `put the whole cell in quotes and double each quote inside it: "say ""hi"" first"`, "cell %d starts with a quote, but does not end with one", i+1))
		}
		rest = strings.TrimPrefix(after, string(d.comma))
	}
	if len(cells) == len(t.columns) || allBlank(cells) {
		return t.add(cells, line, given)
	}
	fix := fmt.Sprintf("put quotes around a cell that holds %q, such as \"1%c250\"", d.comma, d.comma)
	if len(cells) < len(t.columns) {
		fix = fmt.Sprintf("write a %q for each empty cell, and put quotes around a cell of several lines", d.comma)
	}
	return t.refuse(t.problem(line, fix, "this row has %d fields, but the header on line %d has %d", len(cells), t.line, len(t.columns)))
}
