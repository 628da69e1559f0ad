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

// jsonSpace holds the characters that may come before a row. A byte-order mark ends up there when files are concatenated.
const jsonSpace = " \t\r\n\ufeff"

// readJSONLines parses each line separately, so that an invalid line does not hide the others.
func (r *reader) readJSONLines(text *bufio.Reader) error {
	head, _ := text.Peek(bufferSize)
	if isOneDocument(head) {
		return r.readJSON(text)
	}
	var parser jsonParser
	for line := 1; ; line++ {
		row, err := readLine(text)
		switch {
		case errors.Is(err, errTooLarge):
			return r.sizeProblem(line)
		case errors.Is(err, io.EOF):
			return r.addJSONLine(&parser, row, line)
		case err != nil:
			return r.readProblem(err)
		}
		if err := r.addJSONLine(&parser, row, line); err != nil {
			return err
		}
	}
}

// isOneDocument reports whether a file starts with an array, an indented object, or lines that end in CR alone.
func isOneDocument(head []byte) bool {
	first, _, _ := bytes.Cut(bytes.TrimLeft(head, jsonSpace), []byte("\n"))
	return bytes.HasPrefix(first, []byte("[")) || string(bytes.TrimSpace(first)) == "{" || bytes.Contains(first, []byte("\r{"))
}

// readLine returns the next line, which is valid until the next read. A bufio.Scanner would be slow on a long line, since it searches
// the line from its start each time that more data arrives.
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

func (r *reader) addJSONLine(parser *jsonParser, row []byte, line int) error {
	if row = bytes.TrimSpace(bytes.TrimPrefix(row, []byte("\ufeff"))); len(row) == 0 {
		return nil
	}
	value, syntaxErr := parser.parse(row)
	if syntaxErr != nil || r.Encoding != "" { // what parses is valid UTF-8
		if err := r.checkEncoding(row, line); err != nil {
			return err
		}
	}
	if syntaxErr != nil {
		return r.rejectRow(r.jsonProblem(syntaxErr, line))
	}
	return r.addRow(value, line)
}

// readJSON reads arrays of cases, cases one after another, or {"cases": [...]}.
func (r *reader) readJSON(text *bufio.Reader) error {
	head, _ := text.Peek(bufferSize)
	wrapped := wrapsCases(head)
	w := &rowTracker{from: text}
	s := jsonStream{reader: r, tracker: w, decoder: jsontext.NewDecoder(w)}
	err := s.readAll(wrapped)
	if _, ours := problem.As(err); ours || errors.Is(err, errStopped) || err == nil {
		return err
	}
	if syntaxErr, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		// What has been read may end inside a character.
		whole := w.buffered[:bytes.LastIndexAny(w.buffered, "\n\"")+1]
		if err := r.checkEncoding(whole, w.lines+1); err != nil {
			return err
		}
		w.consume(syntaxErr.ByteOffset, "")
		return r.jsonProblem(err, w.lines+1)
	}
	_, line := w.consume(math.MaxInt64, jsonSpace+",")
	if errors.Is(err, errTooLarge) {
		return r.sizeProblem(line)
	}
	return r.jsonProblem(err, line)
}

// isCasesKey reports whether a key at the top of a file names its list of cases.
func isCasesKey(key string) bool {
	return slices.Contains([]string{"cases", "tests", "examples", "data"}, key)
}

// wrapsCases reports whether a file starts with an object that holds a list of cases, as opposed to being a case itself.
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
		wraps = wraps || isCasesKey(key) && decoder.PeekKind() == '['
		if decoder.SkipValue() != nil {
			break
		}
	}
	return wraps
}

// jsonStream reads cases from JSON that need not have one case per line.
type jsonStream struct {
	*reader
	tracker *rowTracker
	decoder *jsontext.Decoder
}

func (s jsonStream) readAll(wrapped bool) (err error) {
	if wrapped {
		err = s.eachEntry(s.readMember)
	}
	for err == nil {
		if s.decoder.PeekKind() == '[' {
			err = s.eachEntry(s.readCase)
		} else {
			err = s.readCase()
		}
	}
	if err == io.EOF { //nolint:errorlint // a wrapped EOF is a file that was cut short
		return nil
	}
	return err
}

// eachEntry calls each for the entries of the array or object that comes next.
func (s jsonStream) eachEntry(each func() error) error {
	_, err := s.decoder.ReadToken()
	for err == nil && s.decoder.PeekKind() != ']' && s.decoder.PeekKind() != '}' {
		s.tracker.consume(s.decoder.InputOffset(), "")
		err = each()
	}
	if err == nil {
		_, err = s.decoder.ReadToken()
		s.tracker.consume(s.decoder.InputOffset(), "")
	}
	return err
}

func (s jsonStream) readMember() error {
	key, err := s.decoder.ReadToken()
	if err != nil {
		return err
	}
	if isCasesKey(key.String()) && s.decoder.PeekKind() == '[' {
		return s.eachEntry(s.readCase)
	}
	return s.decoder.SkipValue()
}

func (s jsonStream) readCase() error {
	value, err := readValue(s.decoder, 0)
	if err != nil {
		return err
	}
	text, line := s.tracker.consume(s.decoder.InputOffset(), jsonSpace+",")
	if len(text) > yamltree.MaxSize {
		return s.sizeProblem(line)
	}
	if err := s.checkEncoding(text, line); err != nil {
		return err
	}
	if s.takeValue != nil {
		return s.takeValue(value, line)
	}
	return s.addRow(value, line)
}
