package dataset

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/assay/assay/internal/eval"
)

// anyEncoding can decode every byte, so a file's structure can be detected whatever its real encoding.
const anyEncoding = "windows-1252"

// maxInvalidRows is how many rows at the start of a file are tried before it is taken not to be a dataset.
const maxInvalidRows = 20

// Detect reports whether a file clearly holds cases, and whether it has a field for people's labels. It reads only the start of the
// file. A run's CSV export does not count as holding cases.
func Detect(path string) (cases, labels bool) {
	switch formatOf(path) {
	case formatUnknown:
		return false, false
	case formatParquet:
		return bytes.HasPrefix(readHead(path), []byte("PAR1")), false
	case formatCSV:
		columns := readColumnNames(path)
		labels = slices.Contains(columns, "label") && !slices.Contains(columns, "label_note") // an export has both for a metric "label"
		export := len(columns) > 1 && columns[0] == "case_id" && columns[1] == "draw"
		return isHeader(columns) && !export, labels
	case formatXLSX:
		// The only workbooks that assay writes are label sheets and datasets, and an archive is slow to open.
		return false, bytes.HasPrefix(readHead(path), []byte("PK"))
	}
	source := Source{Path: path, Encoding: anyEncoding, DuplicateIDs: true, Find: func(*eval.Attachment) error { return nil }}
	tried := 0
	for c, err := range source.Cases() {
		if err == nil {
			return true, c.Has("label")
		}
		if tried++; tried == maxInvalidRows {
			break
		}
	}
	return false, false
}

// readColumnNames returns the names in a delimited file's header, or else in its first line.
func readColumnNames(path string) (columns []string) {
	head := bytes.ReplaceAll(bytes.ReplaceAll(readHead(path), []byte("\r\n"), []byte("\n")), []byte("\r"), []byte("\n"))
	d, found := findHeader(head, path, isHeader)
	// A .txt file may be a report, some line of which happens to look like a header.
	if prose := strings.EqualFold(filepath.Ext(path), ".txt") && (d.separator != '\t' || len(d.header) < 2); !found || prose {
		first, _, _ := strings.Cut(string(head), "\n")
		d.header = strings.FieldsFunc(first, func(r rune) bool { return strings.ContainsRune(",;\t\"", r) })
	}
	for _, cell := range d.header {
		columns = append(columns, columnName(cell))
	}
	return columns
}

func readHead(path string) []byte {
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	content, err := Source{Path: path}.newReader(nil).unzip(file)
	if err != nil {
		return nil
	}
	text, err := newTextReader(content, anyEncoding)
	if err != nil {
		return nil
	}
	head, _ := text.Peek(bufferSize)
	return head
}
