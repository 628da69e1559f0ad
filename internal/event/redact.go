package event

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"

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
	if masked := r.Text(e.Conversation); masked != e.Conversation {
		e.Conversation = eval.Fingerprint(e.Conversation) // The mask would give every conversation the same id.
	}
	for _, texts := range [][]string{e.Context, e.Tags} {
		for i := range texts {
			texts[i] = r.Text(texts[i])
		}
	}
	for i := range e.ToolCalls {
		call := &e.ToolCalls[i]
		call.ID, call.Name, call.Arguments = r.Text(call.ID), r.Text(call.Name), r.redactJSON(call.Arguments)
	}
	e.Fields, _ = r.redactValue(e.Fields).(map[string]any)
}

// Text masks a text. It finds every pattern's matches in the original, so that masking one
// cannot hide the rest of an overlapping other.
func (r Redactor) Text(text string) string {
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
