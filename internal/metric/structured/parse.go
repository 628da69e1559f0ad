package structured

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/metric"
)

// parse reads one JSON value, keeping its numbers as they were written.
func parse(s string) (any, error) {
	value, end, err := parsePrefix(s)
	if rest := strings.TrimSpace(s[end:]); err == nil && rest != "" {
		return nil, fmt.Errorf("%s follows the value", eval.Quote(rest))
	}
	return value, err
}

// parsePrefix reads the JSON value that s starts with, and says where it ends.
func parsePrefix(s string) (value any, end int, err error) {
	decoder := json.NewDecoder(strings.NewReader(s))
	decoder.UseNumber()
	switch err = decoder.Decode(&value); {
	case errors.Is(err, io.EOF):
		err = errors.New("it is empty")
	case errors.Is(err, io.ErrUnexpectedEOF):
		err = errors.New("it ends too soon")
	}
	return value, int(decoder.InputOffset()), err
}

// parseOutput reads an output as JSON. Its error is the reason for a score of 0.
func parseOutput(output string, unfence bool) (any, error) {
	value, err := parse(strings.TrimSpace(output))
	if err == nil {
		return value, nil
	}
	inner, ok := metric.FirstCodeFence(output)
	if !ok {
		return nil, fmt.Errorf("the output is not JSON: %w", err)
	}
	if !unfence {
		return nil, errors.New("the output has a code fence; set unfence: true to read the JSON inside it")
	}
	if value, err = parse(inner); err != nil {
		return nil, fmt.Errorf("the code fence does not hold JSON: %w", err)
	}
	return value, nil
}

// SaysNotJSON reports whether the reason for a score says that the output could not be read as JSON.
func SaysNotJSON(reason string) bool {
	starts := []string{"the output is not JSON", "the output has a code fence", "the code fence does not hold", "the output holds no JSON"}
	return slices.ContainsFunc(starts, func(start string) bool { return strings.HasPrefix(reason, start) })
}

// decodeIfJSON returns a case's value as JSON data. A spreadsheet's cell can hold JSON only as text, so text that is valid JSON is
// parsed.
func decodeIfJSON(value any) (any, error) {
	s, ok := value.(string)
	if !ok {
		return value, nil
	}
	s = strings.TrimSpace(s)
	parsed, err := parse(s)
	switch {
	case err == nil:
		return parsed, nil
	case strings.HasPrefix(s, "{"), strings.HasPrefix(s, "["):
		return nil, err
	}
	return value, nil
}

// maxParseFailures limits the work on a text in which many values start and none parses.
const maxParseFailures = 200

// embeddedValues gives each outermost JSON value within a text that starts with one of the brackets: { for objects, [ for arrays.
func embeddedValues(s, brackets string) iter.Seq[any] {
	return func(yield func(any) bool) {
		for failures := 0; failures < maxParseFailures; {
			start := strings.IndexAny(s, brackets)
			if start < 0 {
				return
			}
			s = s[start:]
			end, mayFollow := 1, `"}`
			if s[0] == '[' {
				mayFollow = `"{[]-0123456789tfn`
			}
			if next := strings.TrimSpace(s[1:]); next != "" && strings.Contains(mayFollow, next[:1]) {
				value, length, err := parsePrefix(s)
				if err != nil {
					failures++
				} else if end = length; !yield(value) {
					return
				}
			}
			s = s[end:]
		}
	}
}

// oversizedNumber returns a number in value that would take megabytes to write out in full, which the schema validator would do.
// It returns "" if there is none.
func oversizedNumber(value any) string {
	var entries iter.Seq[any]
	switch v := value.(type) {
	case json.Number:
		_, exponent, _ := strings.Cut(strings.ToLower(string(v)), "e")
		if len(strings.TrimLeft(exponent, "+-0")) > 4 || len(v) > 10_000 {
			return string(v)
		}
		return ""
	case []any:
		entries = slices.Values(v)
	case map[string]any:
		entries = maps.Values(v)
	default:
		return ""
	}
	for entry := range entries {
		if number := oversizedNumber(entry); number != "" {
			return number
		}
	}
	return ""
}
