package dataset

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"math"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/yamltree"
)

// jsonSpace is what may stand before a row. A byte-order mark lands there when files are joined.
const jsonSpace = " \t\r\n\ufeff"

// jsonLines parses each line by itself, so that a bad one costs no other.
func (r *reader) jsonLines(text *bufio.Reader) error {
	head, _ := text.Peek(bufferSize)
	first, _, _ := bytes.Cut(bytes.TrimLeft(head, jsonSpace), []byte("\n"))
	if bytes.HasPrefix(first, []byte("[")) || string(bytes.TrimSpace(first)) == "{" || bytes.Contains(first, []byte("\r{")) {
		return r.jsonStream(text) // an array, indented objects, or lines that end in CR alone
	}
	var parser jsonParser
	for line := 1; ; line++ {
		row, err := readLine(text)
		switch {
		case errors.Is(err, errTooLarge):
			return r.tooLarge(line)
		case errors.Is(err, io.EOF):
			return r.jsonLine(&parser, row, line)
		case err != nil:
			return r.unreadable(err)
		}
		if err := r.jsonLine(&parser, row, line); err != nil {
			return err
		}
	}
}

// readLine returns a line that is valid until the next read. A bufio.Scanner
// would search a long line again from its start each time that more arrives.
func readLine(text *bufio.Reader) ([]byte, error) {
	var long []byte
	for {
		part, err := text.ReadSlice('\n')
		full := errors.Is(err, bufio.ErrBufferFull)
		if !full && long == nil {
			return part, err
		}
		if long = append(long, part...); len(long) > yamltree.MaxSize+len("\r\n") {
			return nil, errTooLarge
		}
		if !full {
			return long, err
		}
	}
}

func (r *reader) jsonLine(parser *jsonParser, row []byte, line int) error {
	if row = bytes.TrimSpace(bytes.TrimPrefix(row, []byte("\ufeff"))); len(row) == 0 {
		return nil
	}
	value, fault := parser.parse(row)
	if fault != nil || r.encoding != "" { // what parses is valid UTF-8
		if err := r.garbled(row, line); err != nil {
			return err
		}
	}
	if fault != nil {
		return r.refuse(r.notJSON(fault, line))
	}
	return r.row(value, line)
}

// jsonStream reads arrays of cases, cases one after another, or {"cases": [...]}.
func (r *reader) jsonStream(text *bufio.Reader) error {
	head, _ := text.Peek(bufferSize)
	wrapped := wrapsCases(head)
	w := &window{from: text}
	s := jsonStream{reader: r, window: w, decoder: jsontext.NewDecoder(w)}
	err := s.all(wrapped)
	if _, ours := problem.As(err); ours || errors.Is(err, errStopped) || err == nil {
		return err
	}
	if fault, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		// What has been read may end inside a character.
		whole := w.kept[:bytes.LastIndexAny(w.kept, "\n\"")+1]
		if err := r.garbled(whole, w.lines+1); err != nil {
			return err
		}
		w.take(fault.ByteOffset, "")
		return r.notJSON(err, w.lines+1)
	}
	_, line := w.take(math.MaxInt64, jsonSpace+",")
	if errors.Is(err, errTooLarge) {
		return r.tooLarge(line)
	}
	return r.notJSON(err, line)
}

// holdsCases reports whether a key at the top of a file names its list of cases.
func holdsCases(key string) bool {
	return slices.Contains([]string{"cases", "tests", "examples", "data"}, key)
}

// wrapsCases reports whether a file starts with an object that lists cases rather than being one.
func wrapsCases(head []byte) (wraps bool) {
	decoder := jsontext.NewDecoder(bytes.NewReader(head))
	if token, _ := decoder.ReadToken(); token.Kind() != '{' {
		return false
	}
	for decoder.PeekKind() == '"' {
		token, _ := decoder.ReadToken()
		key := token.String()
		if eval.FieldName(key) == "input" {
			return false
		}
		wraps = wraps || holdsCases(key) && decoder.PeekKind() == '['
		if decoder.SkipValue() != nil {
			break
		}
	}
	return wraps
}

type jsonStream struct {
	*reader
	window  *window
	decoder *jsontext.Decoder
}

func (s jsonStream) all(wrapped bool) (err error) {
	if wrapped {
		err = s.inside(s.member)
	}
	for err == nil {
		if s.decoder.PeekKind() == '[' {
			err = s.inside(s.one)
		} else {
			err = s.one()
		}
	}
	if err == io.EOF { //nolint:errorlint // a wrapped EOF is a file that was cut short
		return nil
	}
	return err
}

// inside calls each for the entries of the array or object that comes next.
func (s jsonStream) inside(each func() error) error {
	_, err := s.decoder.ReadToken()
	for err == nil && s.decoder.PeekKind() != ']' && s.decoder.PeekKind() != '}' {
		s.window.take(s.decoder.InputOffset(), "")
		err = each()
	}
	if err == nil {
		_, err = s.decoder.ReadToken()
		s.window.take(s.decoder.InputOffset(), "")
	}
	return err
}

func (s jsonStream) member() error {
	key, err := s.decoder.ReadToken()
	if err != nil {
		return err
	}
	if holdsCases(key.String()) && s.decoder.PeekKind() == '[' {
		return s.inside(s.one)
	}
	return s.decoder.SkipValue()
}

func (s jsonStream) one() error {
	value, err := readValue(s.decoder, 0)
	if err != nil {
		return err
	}
	text, line := s.window.take(s.decoder.InputOffset(), jsonSpace+",")
	if len(text) > yamltree.MaxSize {
		return s.tooLarge(line)
	}
	if err := s.garbled(text, line); err != nil {
		return err
	}
	return s.row(value, line)
}
