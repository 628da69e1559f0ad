package event

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"github.com/assay/assay/internal/problem"
)

// Read calls each for every event in a body: one object, an array, or JSON
// Lines. It stops at the first invalid event, and its error gives the line.
func Read(body []byte, each func(*Event)) error {
	body = bytes.TrimPrefix(body, []byte("\ufeff"))
	if !utf8.Valid(body) {
		return errors.New("the body is not UTF-8: encode it as UTF-8")
	}
	start := bytes.TrimSpace(body)
	if len(start) == 0 {
		return errors.New("the body is empty: send an event as a JSON object, an array of them, or JSON Lines")
	}
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.UseNumber()
	outer := 0
	if start[0] == '[' {
		outer = 1
		_, _ = decoder.Token() // the bracket just seen
	}
	var counter Counter
	if offset, err := counter.AddJSON(body, outer); err != nil {
		return fmt.Errorf("event %d, on line %d: %w", counter.events, lineAt(body, int64(offset)), err)
	}
	for n := 1; decoder.More(); n++ {
		offset := decoder.InputOffset()
		e, err := decodeEvent(decoder)
		if err != nil {
			return fmt.Errorf("event %d, on line %d: %w", n, lineAt(body, offset), err)
		}
		each(e)
	}
	if start[0] == '[' {
		if end, _ := decoder.Token(); end != json.Delim(']') {
			return errors.New("the array of events is not closed: the body may be cut off")
		}
	}
	offset := decoder.InputOffset()
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return fmt.Errorf("line %d: there is more text after the last event", lineAt(body, offset))
	}
	return nil
}

func decodeEvent(decoder *json.Decoder) (*Event, error) {
	var value any
	if err := decoder.Decode(&value); err != nil {
		return nil, fmt.Errorf("it is not valid JSON: %w", err)
	}
	fields, ok := value.(map[string]any)
	if !ok {
		return nil, errors.New("it is not a JSON object")
	}
	return FromFields(fields)
}

// lineAt returns the line of the first value at or after offset.
func lineAt(body []byte, offset int64) int {
	rest := bytes.TrimLeft(body[offset:], ", \t\r\n")
	return problem.LineAt(body, int64(len(body)-len(rest)))
}
