// Package runfile reads and writes run files, baselines and the other files
// that commands leave behind. A file appears whole or not at all.
package runfile

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"github.com/assay/assay/internal/eval"
)

// Lines yields results that Encoder has encoded. A line is valid until the next.
type Lines = iter.Seq2[[]byte, error]

// Encoder turns results into the lines that run files and the store keep.
type Encoder struct {
	buffer  bytes.Buffer
	encoder *json.Encoder
}

// Encode returns value as one line of JSON with no newline, valid until the next call.
func (e *Encoder) Encode(value any) ([]byte, error) {
	if e.encoder == nil {
		e.encoder = json.NewEncoder(&e.buffer)
		e.encoder.SetEscapeHTML(false)
	}
	e.buffer.Reset()
	if err := e.encoder.Encode(value); err != nil {
		return nil, err
	}
	return e.buffer.Bytes()[:e.buffer.Len()-1], nil
}

// Write writes a run whose results are lines; run.Results is ignored. Each
// result, statistic and setting has a line of its own, so the file diffs well.
// If the lines fail Check, nothing is replaced.
func Write(path string, run *eval.Run, lines Lines) error {
	header := *run
	header.Results = nil
	encoded, err := new(Encoder).Encode(&header)
	if err != nil {
		return err
	}
	return Replace(path, func(file io.Writer) error {
		w := bufio.NewWriterSize(file, 1<<16)
		if err := spread(w, encoded); err != nil {
			return err
		}
		separator, rows := "\n    ", rowChecker{run: run}
		_, _ = w.WriteString(`  "per_case_results": [`)
		for line, err := range lines {
			if err == nil {
				err = rows.add(gjson.GetBytes(line, "case_id").Str, int(gjson.GetBytes(line, "draw").Int()))
			}
			if err != nil {
				return err
			}
			_, _ = w.WriteString(separator)
			_, _ = w.Write(line)
			separator = ",\n    "
		}
		if err := rows.finish(); err != nil {
			return err
		}
		_, _ = w.WriteString("\n  ]\n}\n")
		return w.Flush() // reports the first failed write
	})
}

// spread writes an object's members, and their own members, a line each. It
// leaves the object open for one more member.
func spread(w *bufio.Writer, object []byte) error {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(object), jsontext.AllowDuplicateNames(true))
	if _, err := decoder.ReadToken(); err != nil {
		return err
	}
	_, _ = w.WriteString("{\n")
	for decoder.PeekKind() != '}' {
		_, _ = w.WriteString("  ")
		if err := copyValue(w, decoder, ": "); err != nil {
			return err
		}
		if err := spreadValue(w, decoder); err != nil {
			return err
		}
		_, _ = w.WriteString(",\n")
	}
	return nil
}

func spreadValue(w *bufio.Writer, decoder *jsontext.Decoder) error {
	kind := decoder.PeekKind()
	if kind != '{' && kind != '[' {
		return copyValue(w, decoder, "")
	}
	_, err := decoder.ReadToken()
	_ = w.WriteByte(byte(kind))
	separator, indent := "\n    ", ""
	for err == nil && decoder.PeekKind() != '}' && decoder.PeekKind() != ']' {
		_, _ = w.WriteString(separator)
		if kind == '{' {
			err = copyValue(w, decoder, ": ")
		}
		err = errors.Join(err, copyValue(w, decoder, ""))
		separator, indent = ",\n    ", "\n  "
	}
	if err != nil {
		return err
	}
	end, err := decoder.ReadToken()
	_, _ = fmt.Fprint(w, indent, end.String())
	return err
}

func copyValue(w *bufio.Writer, decoder *jsontext.Decoder, after string) error {
	value, err := decoder.ReadValue()
	_, _ = w.Write(value)
	_, _ = w.WriteString(after)
	return err
}

// WriteJSON writes any value as an indented JSON file.
func WriteJSON(path string, value any) error {
	return Replace(path, func(w io.Writer) error {
		encoder := json.NewEncoder(w)
		encoder.SetEscapeHTML(false)
		encoder.SetIndent("", "  ")
		return encoder.Encode(value)
	})
}
