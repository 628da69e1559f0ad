package dataset

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"math"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/assay/assay/internal/document"
	"github.com/assay/assay/internal/eval"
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
	lines := bufio.NewScanner(text)
	lines.Buffer(make([]byte, bufferSize), document.MaxSize+len("\r\n"))
	var parser jsonParser
	line := 1
	for ; lines.Scan(); line++ {
		row := bytes.Trim(lines.Bytes(), jsonSpace)
		if len(row) == 0 {
			continue
		}
		if err := r.garbled(row, line); err != nil {
			return err
		}
		value, err := parser.parse(row)
		if err != nil {
			err = r.refuse(r.notJSON(err, line))
		} else {
			err = r.row(value, line)
		}
		if err != nil {
			return err
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return r.tooLarge(line)
	}
	return lines.Err()
}

// jsonStream reads arrays of cases, cases one after another, or {"cases": [...]}.
func (r *reader) jsonStream(text *bufio.Reader) error {
	head, _ := text.Peek(bufferSize)
	wrapped := wrapsCases(head)
	w := &window{from: text}
	s := jsonStream{reader: r, window: w, decoder: jsontext.NewDecoder(w)}
	err := s.all(wrapped)
	if _, ours := eval.AsProblems(err); ours || errors.Is(err, errStopped) || err == nil {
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
	if len(text) > document.MaxSize {
		return s.tooLarge(line)
	}
	if err := s.garbled(text, line); err != nil {
		return err
	}
	return s.row(value, line)
}
