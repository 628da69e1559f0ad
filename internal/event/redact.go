package event

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/problem"
)

// Mask replaces redacted text.
const Mask = "[redacted]"

// Redactor removes what its patterns match. The zero value removes nothing.
type Redactor []*regexp.Regexp

// NewRedactor compiles patterns in RE2's syntax. The error is a problem.List.
func NewRedactor(patterns []string) (Redactor, error) {
	var r Redactor
	var problems problem.List
	for _, pattern := range patterns {
		compiled, err := regexp.Compile(pattern)
		switch {
		case err != nil:
			problems = append(problems, problem.New(fmt.Sprintf("a redact pattern cannot be read: %v", err),
				"write it in RE2's syntax, which has no look-around or back-references, inside single quotes"))
		case compiled.MatchString(""):
			problems = append(problems, problem.New(fmt.Sprintf("the redact pattern %s matches empty text", eval.Quote(pattern)),
				"make it need at least one character, with + in place of *"))
		}
		r = append(r, compiled)
	}
	return r, problems.Err()
}

// Redact masks every part of an event but its request id, which must stay unique.
func (r Redactor) Redact(e *Event) {
	if len(r) == 0 {
		return
	}
	e.Input, e.Output, e.Model = r.redactValue(e.Input), r.Text(e.Output), r.Text(e.Model)
	e.Conversation = r.ID(e.Conversation)
	r.Texts(e.Context)
	r.Texts(e.Tags)
	r.Calls(e.ToolCalls)
	for i := range e.Trace {
		r.Step(&e.Trace[i])
	}
	e.Fields, _ = r.redactValue(e.Fields).(map[string]any)
}

// ID replaces an id that a pattern matches with its fingerprint, since the mask would make different ids the same.
func (r Redactor) ID(id string) string {
	if r.Text(id) != id {
		return eval.Fingerprint(id)
	}
	return id
}

// Texts masks each text in place.
func (r Redactor) Texts(texts []string) {
	for i := range texts {
		texts[i] = r.Text(texts[i])
	}
}

// Calls masks each tool call in place.
func (r Redactor) Calls(calls []eval.ToolCall) {
	for i := range calls {
		call := &calls[i]
		call.ID, call.Name, call.Arguments = r.ID(call.ID), r.Text(call.Name), r.redactJSON(call.Arguments)
	}
}

// Step masks a step of a trace in place.
func (r Redactor) Step(s *eval.Step) {
	s.Text, s.CallID, s.Name, s.Arguments = r.Text(s.Text), r.ID(s.CallID), r.Text(s.Name), r.redactJSON(s.Arguments)
	if s.Result != nil {
		s.Result = new(r.Text(*s.Result))
	}
	for i := range s.Documents {
		d := &s.Documents[i]
		d.ID, d.Text = r.ID(d.ID), r.Text(d.Text)
	}
}

// Text masks a text. If that is JSON, as a tool's result or a call's arguments are, its values are masked instead, since an
// escape such as \u0040 would hide a match, and a match could take in half of an escape.
func (r Redactor) Text(text string) string {
	var value any
	if len(r) == 0 || !strings.Contains(text, `\`) || !json.Valid([]byte(text)) || eval.DecodeJSON([]byte(text), &value) != nil {
		return r.mask(text)
	}
	if before, masked := eval.Text(value), eval.Text(r.redactValue(value)); masked != before {
		text = masked
	}
	return r.mask(text) // A pattern may also span a key and its value.
}

// mask finds every pattern's matches in the original, so that masking one cannot hide the rest of an overlapping other.
func (r Redactor) mask(text string) string {
	var matches [][]int
	for _, pattern := range r {
		matches = append(matches, pattern.FindAllStringIndex(text, -1)...)
	}
	if matches == nil {
		return text
	}
	slices.SortFunc(matches, slices.Compare)
	var masked []byte
	done := 0
	for _, m := range matches {
		if m[0] >= done {
			masked = append(append(masked, text[done:m[0]]...), Mask...)
		}
		done = max(done, m[1])
	}
	return string(masked) + text[done:]
}

func (r Redactor) redactValue(value any) any {
	switch v := value.(type) {
	case string:
		return r.Text(v)
	case json.Number:
		if masked := r.Text(string(v)); masked != string(v) {
			return masked
		}
	case []any:
		for i := range v {
			v[i] = r.redactValue(v[i])
		}
	case map[string]any:
		masked := make(map[string]any, len(v))
		for key, entry := range v {
			masked[r.Text(key)] = r.redactValue(entry)
		}
		return masked
	}
	return value
}

// redactJSON masks the decoded values, since an escape in the raw text would hide a match.
func (r Redactor) redactJSON(raw json.RawMessage) json.RawMessage {
	var value any
	if eval.DecodeJSON(raw, &value) != nil {
		return nil
	}
	masked, _ := json.Marshal(r.redactValue(value)) // What was decoded can be encoded.
	return masked
}
