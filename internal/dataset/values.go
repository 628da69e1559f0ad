package dataset

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/yamltree"
)

// EachValue streams a file of JSON values that are not cases, such as a log, whatever its extension. It calls each for every line,
// or for every entry of an array. A line that cannot be read comes with the reason, and reading goes on.
// The error is each's own, or a problem.List if the rest of the file cannot be read.
func (s Source) EachValue(file io.Reader, each func(value any, line int, unreadable string) error) error {
	r := s.newReader(nil)
	r.takeValue = func(value any, line int) error { return each(value, line, "") }
	file, err := r.unzip(file)
	if err != nil {
		return err
	}
	text, err := newTextReader(file, s.Encoding)
	if err != nil {
		return err
	}
	head, _ := text.Peek(bufferSize)
	if isOneDocument(head) && !bytes.HasPrefix(bytes.TrimLeft(head, jsonSpace+"["), []byte("20")) { // That is a log's timestamp.
		return r.readJSON(text)
	}
	var parser jsonParser
	for line := 1; ; line++ {
		row, readErr := readLine(text)
		switch row = bytes.Trim(row, jsonSpace); {
		case errors.Is(readErr, errTooLarge):
			readErr, err = skipLine(text), each(nil, line, fmt.Sprintf("it is larger than %d MiB", yamltree.MaxSize>>20))
		case readErr != nil && !errors.Is(readErr, io.EOF):
			return r.readProblem(readErr)
		case len(row) > 0:
			value, syntaxErr := parser.parse(row)
			if line == 1 && syntaxErr != nil && (bytes.HasPrefix(row, []byte("\x1f\x8b")) || bytes.IndexByte(row, 0) >= 0) {
				return r.checkEncoding(row, line)
			}
			err = each(value, line, r.whyUnreadable(row, syntaxErr))
		}
		if err != nil || readErr != nil {
			return err
		}
	}
}

func (r *reader) whyUnreadable(row []byte, syntaxErr error) string {
	switch {
	case syntaxErr == nil:
		return ""
	case errors.Is(syntaxErr, io.ErrUnexpectedEOF):
		return "its JSON ends too soon"
	}
	if found, ok := problem.As(r.checkEncoding(row, 0)); ok {
		return found[0].Cause
	}
	if start := bytes.IndexByte(row, '{'); start > 0 && json.Valid(row[start:]) {
		return "it has other text before its JSON; remove that, as grep -o '{.*' does"
	}
	return "it is not valid JSON"
}

// skipLine reads to the end of the line that readLine gave up on.
func skipLine(text *bufio.Reader) error {
	if text.UnreadByte() != nil {
		return nil
	}
	for {
		if _, err := text.ReadSlice('\n'); !errors.Is(err, bufio.ErrBufferFull) {
			return err
		}
	}
}
