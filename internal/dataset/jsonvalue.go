package dataset

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/yamltree"
)

var (
	errTooDeep  = errors.New("too deep")
	errTrailing = errors.New("there is more text on the line after the case ends")
)

// jsonParser parses complete values from memory. It reuses its decoder, which makes reading JSONL measurably faster.
type jsonParser struct {
	// depth is how many lists and maps of the case enclose the value.
	depth   int
	buffer  bytes.Buffer
	decoder jsontext.Decoder
}

func (p *jsonParser) parse(text []byte) (any, error) {
	p.buffer = *bytes.NewBuffer(text) // the decoder reads a bytes.Buffer in place
	p.decoder.Reset(&p.buffer)
	value, err := readValue(&p.decoder, p.depth)
	if err == nil && len(bytes.TrimSpace(text[p.decoder.InputOffset():])) > 0 {
		err = errTrailing
	}
	return value, err
}

// readValue reads the next value, keeping numbers exactly as they were written.
func readValue(decoder *jsontext.Decoder, depth int) (any, error) {
	if decoder.PeekKind() == '"' {
		return readString(decoder)
	}
	token, err := decoder.ReadToken()
	if err != nil {
		return nil, err
	}
	switch kind := token.Kind(); {
	case kind == '0':
		return json.Number(token.String()), nil
	case kind == 't', kind == 'f':
		return token.Bool(), nil
	case kind == 'n':
		return nil, nil
	case depth > yamltree.MaxDepth:
		return nil, errTooDeep
	case kind == '[':
		return readList(decoder, depth)
	}
	return readMap(decoder, depth)
}

// readString copies a string that has no escapes without scanning it again. That is measurably faster, since datasets are mostly text.
func readString(decoder *jsontext.Decoder) (any, error) {
	quoted, err := decoder.ReadValue()
	if err != nil {
		return nil, err
	}
	if bytes.IndexByte(quoted, '\\') < 0 {
		return string(quoted[1 : len(quoted)-1]), nil
	}
	text, err := jsontext.AppendUnquote(make([]byte, 0, len(quoted)), quoted)
	return string(text), err
}

func readList(decoder *jsontext.Decoder, depth int) (any, error) {
	list := []any{}
	for decoder.PeekKind() != ']' {
		value, err := readValue(decoder, depth+1)
		if err != nil {
			return nil, err
		}
		list = append(list, value)
	}
	_, err := decoder.ReadToken()
	return list, err
}

func readMap(decoder *jsontext.Decoder, depth int) (any, error) {
	fields := map[string]any{}
	for {
		token, err := decoder.ReadToken()
		if err != nil || token.Kind() == '}' {
			return fields, err
		}
		key := token.String()
		if fields[key], err = readValue(decoder, depth+1); err != nil {
			return nil, err
		}
	}
}

func (r *reader) jsonProblem(err error, line int) error {
	if errors.Is(err, errTooDeep) {
		return problem.List{yamltree.DepthProblem(r.at(line))}
	}
	cause := err.Error()
	if syntaxErr, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		cause = syntaxErr.Err.Error()
		if key := syntaxErr.JSONPointer.LastToken(); errors.Is(err, jsontext.ErrDuplicateName) {
			return r.problem(line, "keep one of them", "the field %s is given twice", eval.Quote(key))
		}
		if syntaxErr.JSONPointer != "" {
			cause += ", at " + eval.Quote(string(syntaxErr.JSONPointer)[1:])
		}
	}
	fix := `put names and texts in "double quotes", with a comma between fields and none after the last; JSON has no comments, None or NaN`
	switch {
	case errors.Is(err, errTrailing):
		fix = "write one case a line, with no comma after it"
	case errors.Is(err, io.ErrUnexpectedEOF):
		cause = "it ends before its quotes and brackets are closed"
		fix = `close them; in JSONL a case takes one line, with \n for a line break in a text`
	case strings.Contains(cause, "surrogate"):
		fix = "remove this escape, which is only half of an emoji"
	case strings.Contains(cause, "in string"):
		fix = `inside a text, write \\ for a backslash, \t for a tab and \n for a line break`
	}
	return r.problem(line, fix, "not valid JSON: %s", cause)
}
