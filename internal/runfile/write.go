// Package runfile reads and writes run files, baselines and the other files
// that commands leave behind. A file appears whole or not at all.
package runfile

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"io"
	"iter"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/assay/assay/internal/atomicfile"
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
	return write(path, run, lines, func(*bufio.Writer) error { return nil })
}

// write is Write with a function that may add keys after the results.
func write(path string, run *eval.Run, lines Lines, more func(*bufio.Writer) error) error {
	header := *run
	header.Results = nil
	encoded, err := new(Encoder).Encode(&header)
	if err != nil {
		return err
	}
	head, err := indentLevels(encoded, 2, "\n")
	if err != nil {
		return err
	}
	return atomicfile.Write(path, func(file io.Writer) error {
		w := bufio.NewWriterSize(file, 1<<16)
		separator, rows := "\n    ", rowChecker{run: run}
		_, _ = w.WriteString(strings.TrimSuffix(head, "\n}") + ",\n  " + resultsKey + ": [")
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
		_, _ = w.WriteString("\n  ]")
		if err := more(w); err != nil {
			return err
		}
		_, _ = w.WriteString("\n}\n")
		return w.Flush() // reports the first failed write
	})
}

// indentLevels indents the outer levels of a compact JSON value, and leaves the deeper ones compact.
// newline is a line break followed by the value's own indentation.
func indentLevels(value []byte, levels int, newline string) (string, error) {
	if levels == 0 || len(value) <= len("{}") || value[0] != '{' && value[0] != '[' {
		return string(value), nil
	}
	var lines []string
	decoder := json.NewDecoder(bytes.NewReader(value))
	_, err := decoder.Token()
	for err == nil && decoder.More() {
		line := newline + "  "
		if value[0] == '{' {
			start := decoder.InputOffset()
			_, err = decoder.Token()
			line += strings.TrimPrefix(string(value[start:decoder.InputOffset()]), ",") + ": "
		}
		var member json.RawMessage
		errMember := decoder.Decode(&member)
		text, errInner := indentLevels(member, levels-1, newline+"  ")
		lines, err = append(lines, line+text), cmp.Or(err, errMember, errInner)
	}
	return string(value[:1]) + strings.Join(lines, ",") + newline + string(value[len(value)-1:]), err
}

// WriteJSON writes any value as an indented JSON file.
func WriteJSON(path string, value any) error {
	return atomicfile.Write(path, func(w io.Writer) error {
		encoder := json.NewEncoder(w)
		encoder.SetEscapeHTML(false)
		encoder.SetIndent("", "  ")
		return encoder.Encode(value)
	})
}
