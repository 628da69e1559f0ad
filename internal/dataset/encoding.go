package dataset

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/yamltree"
)

const bufferSize = 64 << 10

// pythonEncodings maps Python's names for encodings to the web's, where they differ.
var pythonEncodings = map[string]string{
	"cp949": "euc-kr", "ms949": "euc-kr", "uhc": "euc-kr", "cp932": "shift-jis", "cp936": "gbk", "cp950": "big5",
	"latin-1": "latin1", "utf-16-le": "utf-16le", "utf-16-be": "utf-16be", "mac-roman": "macintosh",
}

// CheckEncoding returns a problem.Problem unless Read supports the encoding.
func CheckEncoding(name string) error {
	_, err := encodingNamed(name)
	return err
}

// encodingNamed accepts the web's and Python's names for encodings. It leaves UTF-8 undecoded, so that an invalid byte is reported
// instead of replaced.
func encodingNamed(name string) (encoding.Encoding, error) {
	label := strings.ReplaceAll(strings.ToLower(strings.TrimSpace(name)), "_", "-")
	if slices.Contains([]string{"", "utf-8", "utf8", "utf-8-sig"}, label) {
		return encoding.Nop, nil
	}
	found, err := htmlindex.Get(cmp.Or(pythonEncodings[label], label))
	if err != nil {
		common := []string{"utf-8", "cp949", "shift_jis", "gbk", "big5", "windows-1252", "utf-16le"}
		return nil, problem.AtKey("encoding", "there is no encoding "+eval.Quote(name), eval.Suggest(name, common))
	}
	return found, nil
}

func newTextReader(file io.Reader, name string) (*bufio.Reader, error) {
	stated, err := encodingNamed(name)
	if err != nil {
		return nil, err
	}
	decoded := transform.NewReader(bufio.NewReaderSize(file, bufferSize), unicode.BOMOverride(stated.NewDecoder()))
	return bufio.NewReaderSize(decoded, bufferSize), nil
}

// checkEncoding reports decoded text that was not in the expected encoding. line is where the text starts. Callers stop at the first
// such error, since the other lines would fail too.
func (r *reader) checkEncoding(text []byte, line int) error {
	stated, _ := encodingNamed(r.Encoding)
	bad := func(text []byte) bool {
		return !utf8.Valid(text) || bytes.IndexByte(text, 0) >= 0 || stated != encoding.Nop && bytes.ContainsRune(text, utf8.RuneError)
	}
	if !bad(text) {
		return nil
	}
	if bytes.HasPrefix(text, []byte("PK\x03\x04")) {
		return r.problem(0, "if it is a workbook, rename it to .xlsx", "this is a zip archive, not text")
	}
	if bytes.HasPrefix(text, []byte("\x1f\x8b")) {
		return r.problem(0, "add .gz to its name", "this file is gzipped")
	}
	if bytes.HasPrefix(text, []byte("PAR1")) {
		return r.problem(0, "rename it to .parquet", "this is a Parquet file, not text")
	}
	for each := range bytes.Lines(text) {
		if bad(each) {
			break
		}
		line++
	}
	switch {
	case stated != encoding.Nop:
		return r.problem(line, `correct "encoding" in the suite, or remove it if the file is UTF-8`, "this line is not %s text", r.Encoding)
	case bytes.IndexByte(text, 0) >= 0:
		return r.problem(line, "save the file as UTF-8, or name its encoding in the suite, such as encoding: utf-16le",
			"this line has NUL bytes, so it is not UTF-8 text")
	}
	return r.problem(line, "save the file as UTF-8, or name its encoding in the suite, such as encoding: cp949 or encoding: windows-1252",
		"this line is not UTF-8 text")
}

var errTooLarge = errors.New("too large")

// rowTracker sits between a file and a parser that reads ahead. It buffers the text of the current row, to tell that row's line number
// and to limit its size.
type rowTracker struct {
	from     io.Reader
	buffered []byte
	offset   int64 // of buffered[0] in the stream
	lines    int   // before buffered[0]
}

func (w *rowTracker) Read(p []byte) (int, error) {
	if len(w.buffered) > yamltree.MaxSize+bufferSize {
		return 0, errTooLarge
	}
	n, err := w.from.Read(p[:min(len(p), bufferSize)])
	w.buffered = append(w.buffered, p[:n]...)
	return n, err
}

// consume discards the buffered text up to an offset in the stream. It returns that text without any leading characters that are in
// skip, and the line on which the returned text starts.
func (w *rowTracker) consume(offset int64, skip string) (text []byte, line int) {
	all := w.buffered[:max(0, min(offset-w.offset, int64(len(w.buffered))))]
	text = bytes.TrimLeft(all, skip)
	line = w.lines + 1 + bytes.Count(all[:len(all)-len(text)], []byte("\n"))
	w.buffered, w.offset, w.lines = w.buffered[len(all):], w.offset+int64(len(all)), line-1+bytes.Count(text, []byte("\n"))
	return text, line
}
