package eval

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/assay/assay/internal/problem"
)

// recordedFields are the fields beside output in which a row records what a system did.
var recordedFields = []string{"tool_calls", "transcript", "documents", "finished"}

// recordedField returns a field's value and the name under which the row has it, since a spreadsheet may spell it "Tool Calls".
// The name is empty if the field is absent or blank.
func (c *Case) recordedField(folded string) (name string, value any) {
	for field, value := range c.Fields {
		if text, isText := value.(string); Fold(field) == folded && value != nil && (!isText || strings.TrimSpace(text) != "") {
			name = max(name, field)
		}
	}
	if name == "" {
		return "", nil
	}
	return name, c.Fields[name]
}

// RecordedCalls reads the row's tool_calls. They are nil if it has no such field, and
// empty if it says that no call was made. The error is a problem.Problem.
func (c *Case) RecordedCalls() ([]ToolCall, error) {
	name, value := c.recordedField("tool_calls")
	if name == "" {
		return nil, nil
	}
	invalid := func(what string) error {
		return problem.At(c.Position, fmt.Sprintf("case %s has %s in its %q", Quote(c.ID), what, name),
			"write a list of calls, such as ["+callExample+"], or rename the field")
	}
	if text, isText := value.(string); isText {
		if !json.Valid([]byte(text)) || DecodeJSON([]byte(text), &value) != nil {
			return nil, invalid("text that is not JSON")
		}
	}
	entries := asList(value)
	calls := make([]ToolCall, len(entries))
	for i, entry := range entries {
		if tool, isName := entry.(string); isName {
			entry = map[string]any{"name": tool}
		}
		if isScalar(entry) {
			return nil, invalid(describeValue(entry))
		}
		if calls[i] = parseCall(entry); calls[i].Name == "" {
			return nil, invalid(`a call with no "name"`)
		}
		calls[i].Arguments = validArguments(string(calls[i].Arguments))
	}
	return calls, nil
}

// RecordedTrace reads the row's transcript. It is nil if the row has none. The error is a problem.Problem.
func (c *Case) RecordedTrace() (Trace, error) {
	name, value := c.recordedField("transcript")
	if name == "" {
		return nil, nil
	}
	trace, err := ParseTranscript(value)
	if err != nil {
		p := asProblem(err)
		return nil, problem.At(c.Position, fmt.Sprintf("case %s: %s", Quote(c.ID), p.Cause), p.Fix)
	}
	return trace, nil
}

func (c *Case) recordedDocuments() ([]Document, error) {
	_, value := c.recordedField("documents")
	documents, err := ParseDocuments(decodeCell(value))
	if err != nil {
		return nil, problem.At(c.Position, fmt.Sprintf("case %s: %s", Quote(c.ID), err),
			`write "documents" as a list of ids, or of {"id": "d1", "text": "…", "score": 0.9}`)
	}
	return documents, nil
}

// recordedEnd reads the row's finished. It is empty if the row has none.
func (c *Case) recordedEnd() (TraceEnd, error) {
	name, value := c.recordedField("finished")
	switch finished, ok := ParseBool(Text(value)); {
	case name == "":
		return "", nil
	case !ok:
		return "", problem.At(c.Position, fmt.Sprintf("case %s has %s as its %q", Quote(c.ID), describeValue(value), name),
			"write true or false")
	case finished:
		return EndDone, nil
	}
	return EndMaxSteps, nil
}

// RecordedOutput returns what the row records of a system's answer: output, tool_calls, transcript, documents and finished. A field
// that cannot be read is left out, since it may be the user's own. unread has a problem.Problem for each such field, by its name.
func (c *Case) RecordedOutput() (output Output, unread map[string]error) {
	output = Output{Text: c.Text("output"), Structured: IsNested(c.Fields["output"]), Context: c.Context}
	calls, callsErr := c.RecordedCalls()
	trace, traceErr := c.RecordedTrace()
	documents, documentsErr := c.recordedDocuments()
	end, endErr := c.recordedEnd()
	for i, err := range [...]error{callsErr, traceErr, documentsErr, endErr} {
		if err != nil && unread == nil {
			unread = map[string]error{}
		}
		if err != nil {
			unread[recordedFields[i]] = err
		}
	}
	output.ToolCalls, output.Ended = calls, end
	if output.SetDocuments(documents); trace != nil {
		if output.SetTrace(trace); end == "" {
			output.Ended = EndDone
		}
	}
	return output, unread
}

// CheckRecorded returns the problems of the named fields, if they are among those that RecordedOutput cannot read.
func (c *Case) CheckRecorded(fields []string) (problems problem.List) {
	if !slices.ContainsFunc(recordedFields, func(name string) bool { return slices.Contains(fields, name) }) {
		return nil
	}
	_, unread := c.RecordedOutput()
	for _, name := range recordedFields {
		if slices.Contains(fields, name) {
			problems.AddAt(c.Position, unread[name])
		}
	}
	return problems
}

// TreatCallsAsOutput leaves the fields that RecordedOutput can read out of Hash, along with any that also names, since they are part
// of the output when a suite scores recorded outputs. Call it once, before goroutines share the case.
func (c *Case) TreatCallsAsOutput(also ...string) {
	outputs := slices.DeleteFunc(slices.Concat(recordedFields, also), func(folded string) bool {
		name, _ := c.recordedField(folded)
		return name == ""
	})
	if len(outputs) == 0 {
		return
	}
	_, unread := c.RecordedOutput()
	if outputs = slices.DeleteFunc(outputs, func(name string) bool { return unread[name] != nil }); len(outputs) == 0 {
		return
	}
	fields := c.fieldsWithInput(c.identityInput())
	maps.DeleteFunc(fields, func(name string, _ any) bool { return slices.Contains(outputs, Fold(name)) })
	c.Hash, c.Hashes.WithCalls = contentHash(fields), c.Hash
}

// decodeCell returns the list or object that a text holds as JSON, as a spreadsheet's cell does. Any other value is returned as it is.
func decodeCell(value any) any {
	text, _ := value.(string)
	var decoded any
	if text = strings.TrimSpace(text); strings.IndexAny(text, "[{") == 0 && json.Valid([]byte(text)) {
		if DecodeJSON([]byte(text), &decoded) == nil {
			return decoded
		}
	}
	return value
}
