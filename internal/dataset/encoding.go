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

// CheckEncoding returns an problem.Problem unless Read knows the encoding.
func CheckEncoding(name string) error {
	_, err := encodingNamed(name)
	return err
}

// encodingNamed takes the web's names for encodings, and Python's. UTF-8 is
// left as it is, so that a stray byte is found rather than replaced.
func encodingNamed(name string) (encoding.Encoding, error) {
	label := strings.ReplaceAll(strings.ToLower(strings.TrimSpace(name)), "_", "-")
	if slices.Contains([]string{"", "utf-8", "utf8", "utf-8-sig"}, label) {
		return encoding.Nop, nil
	}
	found, err := htmlindex.Get(cmp.Or(pythonEncodings[label], label))
	if err != nil {
		common := []string{"utf-8", "cp949", "shift_jis", "gbk", "big5", "windows-1252", "utf-16le"}
		return nil, problem.Problem{Key: "encoding", Cause: "there is no encoding " + eval.Quote(name), Fix: eval.Suggest(name, common)}
	}
	return found, nil
}

func newTextReader(file io.Reader, name string) (*bufio.Reader, error) {
	stated, err := encodingNamed(name)
	if err != nil {
		return nil, err
	}
	return bufio.NewReaderSize(transform.NewReader(bufio.NewReaderSize(file, bufferSize), unicode.BOMOverride(stated.NewDecoder())), bufferSize), nil
}

// checkEncoding refuses decoded text that was not in the encoding it was read in.
// line is where it starts. One such line ends the reading, as all would fail.
func (r *reader) checkEncoding(text []byte, line int) error {
	stated, _ := encodingNamed(r.encoding)
	bad := func(text []byte) bool {
		return !utf8.Valid(text) || bytes.IndexByte(text, 0) >= 0 || stated != encoding.Nop && bytes.ContainsRune(text, utf8.RuneError)
	}
	if !bad(text) {
		return nil
	}
	if bytes.HasPrefix(text, []byte("PK\x03\x04")) {
		return r.problem(0, "if it is a workbook, rename it to .xlsx", "this is a zip archive, not text")
	}
	for each := range bytes.Lines(text) {
		if bad(each) {
			break
		}
		line++
	}
	switch {
	case stated != encoding.Nop:
		return r.problem(line, "correct encoding: in the suite, or remove it if the file is UTF-8", "this line is not %s text", r.encoding)
	case bytes.IndexByte(text, 0) >= 0:
		return r.problem(line, "save the file as UTF-8, or name its encoding in the suite, such as encoding: utf-16le", "this line has NUL bytes, so it is not UTF-8 text")
	}
	return r.problem(line, "save the file as UTF-8, or name its encoding in the suite, such as encoding: cp949 or encoding: windows-1252", "this line is not UTF-8 text")
}

var errTooLarge = errors.New("too large")

// rowTracker stands between a file and a parser that reads ahead. It keeps the text
// of the row being parsed, which gives that row's line and bounds its size.
type rowTracker struct {
	from     io.Reader
	buffered []byte
	offset   int64 // of kept[0] in the stream
	lines    int   // before kept[0]
}

func (w *rowTracker) Read(p []byte) (int, error) {
	if len(w.buffered) > yamltree.MaxSize+bufferSize {
		return 0, errTooLarge
	}
	n, err := w.from.Read(p[:min(len(p), bufferSize)])
	w.buffered = append(w.buffered, p[:n]...)
	return n, err
}

// consume lets go of the text up to an offset in the stream. It returns that text
// without the leading characters in skip, and the line on which the rest starts.
func (w *rowTracker) consume(offset int64, skip string) (text []byte, line int) {
	all := w.buffered[:max(0, min(offset-w.offset, int64(len(w.buffered))))]
	text = bytes.TrimLeft(all, skip)
	line = w.lines + 1 + bytes.Count(all[:len(all)-len(text)], []byte("\n"))
	w.buffered, w.offset, w.lines = w.buffered[len(all):], w.offset+int64(len(all)), line-1+bytes.Count(text, []byte("\n"))
	return text, line
}
