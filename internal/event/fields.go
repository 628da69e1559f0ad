package event

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/assay/assay/internal/eval"
)

// MaxIDBytes is the longest request id.
const MaxIDBytes = 512

// FromFields makes an event of a JSON object, which it modifies and keeps. Numbers must be json.Number.
func FromFields(fields map[string]any) (*Event, error) {
	r := fieldReader{fields: fields}
	e := &Event{
		RequestID: r.id(), Input: r.required("input"), Output: eval.Text(r.required("output")),
		Time: r.time(), Model: r.text("model"), Conversation: r.text("conversation_id"),
		Context: r.texts("context"), Tags: r.texts("tags"), ToolCalls: r.toolCalls(), Force: r.force(),
		LatencyMS: r.number("latency_ms"), CostUSD: r.number("cost_usd"),
		InputTokens: r.count("input_tokens"), OutputTokens: r.count("output_tokens"),
	}
	e.Trace = traceOf(fields["transcript"])
	e.Tokens = cmp.Or(e.InputTokens+e.OutputTokens, r.count("tokens"))
	// Checks and tests are code, which only a suite's own dataset may supply, however
	// they are spelled. The others mean something else in a case than they would to a sender.
	maps.DeleteFunc(fields, func(name string, _ any) bool {
		return slices.Contains([]string{"checks", "test", "id", "label", "must_pass", "difficulty"}, eval.FieldName(name))
	})
	if len(fields) > 0 {
		e.Fields = fields
	}
	return e, r.err
}

// traceOf returns the steps of a transcript of chat messages, or nil for any other value, which is the sender's own field.
// Messages that cannot be read make a partial trace, so that only the metrics that need the steps are errored.
func traceOf(transcript any) eval.Trace {
	trace, err := eval.ParseTranscript(transcript)
	if err != nil && eval.IsChat(transcript) {
		cause, _, _ := strings.Cut(err.Error(), "\n") // without the fix
		return eval.Trace{{Kind: eval.GapStep, Text: cause}}
	}
	return trace
}

// fieldReader removes the known keys from an object, and keeps the first error.
type fieldReader struct {
	fields map[string]any
	err    error
}

func (r *fieldReader) pop(name string) any {
	value := r.fields[name]
	delete(r.fields, name)
	return value
}

func (r *fieldReader) fail(name, cause string) {
	if r.err == nil {
		r.err = fmt.Errorf("%q %s", name, cause)
	}
}

func (r *fieldReader) required(name string) any {
	value := r.pop(name)
	if value == nil {
		r.fail(name, "is missing: every event needs request_id, input and output")
	}
	return value
}

func (r *fieldReader) id() string {
	value := r.required("request_id")
	id := eval.Text(value)
	switch value.(type) {
	case string, json.Number:
		if id != "" && len(id) <= MaxIDBytes && !strings.ContainsFunc(id, unicode.IsControl) {
			return id
		}
	}
	r.fail("request_id", fmt.Sprintf("must be text of 1 to %d bytes with no control characters", MaxIDBytes))
	return ""
}

func (r *fieldReader) text(name string) string { return eval.Text(r.pop(name)) }

func (r *fieldReader) texts(name string) (texts []string) {
	value := r.pop(name)
	list, isList := value.([]any)
	if !isList && value != nil {
		list = []any{value}
	}
	for _, entry := range list {
		texts = append(texts, eval.Text(entry))
	}
	return texts
}

func (r *fieldReader) force() bool {
	value := r.pop("force")
	force, ok := value.(bool)
	if !ok && value != nil {
		r.fail("force", "must be true or false")
	}
	return force
}

// maxNumber keeps sums and squares of amounts finite.
const maxNumber = 1e12

func (r *fieldReader) number(name string) *float64 {
	value := r.pop(name)
	if value == nil {
		return nil
	}
	amount, err := strconv.ParseFloat(eval.Text(value), 64)
	if err != nil || math.IsNaN(amount) || amount < 0 || amount > maxNumber {
		r.fail(name, "must be a number from 0 to 1e12")
		return nil
	}
	return &amount
}

func (r *fieldReader) count(name string) int {
	if amount := r.number(name); amount != nil {
		return int(*amount)
	}
	return 0
}

// maxUnixSeconds is in the year 5138; a larger number is milliseconds or finer.
const maxUnixSeconds = 1e11

func (r *fieldReader) time() time.Time {
	switch value := r.pop("time").(type) {
	case nil:
		return time.Time{}
	case json.Number:
		if seconds, err := value.Float64(); err == nil && seconds >= 0 && seconds < maxUnixSeconds {
			return time.UnixMicro(int64(math.Round(seconds * 1e6))).UTC()
		}
	case string:
		for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05Z0700"} { // The second is strftime's %z.
			if t, err := time.Parse(layout, strings.Replace(value, " ", "T", 1)); err == nil && t.Unix() >= 0 {
				return t.UTC()
			}
		}
	}
	r.fail("time", "must have a time zone, as in 2026-03-02T12:00:00Z, or be seconds since 1970")
	return time.Time{}
}

func (r *fieldReader) toolCalls() (calls []eval.ToolCall) {
	value := r.pop("tool_calls")
	if value != nil && json.Unmarshal([]byte(eval.Text(value)), &calls) != nil {
		r.fail("tool_calls", `must be a list of {"name", "arguments"}`)
	}
	return calls
}
