package eval

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/assay/assay/internal/problem"
)

// ReportText returns an output as reports show it: its text, then name(arguments) for each tool call, a line each.
func (o *Output) ReportText() string {
	return joinCalls(o.Text, o.ToolCalls, func(call ToolCall) string { return call.Name + "(" + string(call.Arguments) + ")" })
}

// toolCallMarkers are signs of a tool call written as text, by a model or in a whole message that was saved as the output.
var toolCallMarkers = []string{
	"<tool_call>", "[TOOL_CALLS]", "<function=", "<|python_tag|>", `"tool_calls":[{`, `"tool_calls": [{`, `"tool_use"`,
}

// HasCallAsText reports whether an output made no call, though its text seems to hold one.
func (o *Output) HasCallAsText() bool {
	has := func(mark string) bool { return strings.Contains(o.Text, mark) }
	return len(o.ToolCalls) == 0 &&
		(slices.ContainsFunc(toolCallMarkers, has) || o.ToolsOffered && has(`"name"`) && (has(`"arguments"`) || has(`"parameters"`)))
}

// TextWithCalls returns an output as judges read it: its text, then a line for each tool call.
// It leaves out the calls' ids, which differ from run to run and which nothing in an output refers to.
func (o *Output) TextWithCalls() string { return textWithCalls(o.Text, o.ToolCalls, false) }

// TextWithCalls returns the message's text with its tool calls, or, for a tool's result, with the id of the call that it answers.
func (m *Message) TextWithCalls() string {
	if m.Role == "tool" && m.ToolCallID != "" {
		return "[result for id " + m.ToolCallID + "] " + m.TextWithPlaceholders()
	}
	return textWithCalls(m.TextWithPlaceholders(), m.ToolCalls, true)
}

func textWithCalls(text string, calls []ToolCall, ids bool) string {
	return joinCalls(text, calls, func(call ToolCall) string {
		line := "[calls the tool " + call.Name + " with " + string(call.Arguments)
		if ids && call.ID != "" {
			line += ", id " + call.ID
		}
		return line + "]"
	})
}

// joinCalls returns text, followed by one line for each call.
func joinCalls(text string, calls []ToolCall, format func(ToolCall) string) string {
	lines := make([]string, 0, 1+len(calls))
	if text != "" {
		lines = append(lines, text)
	}
	for _, call := range calls {
		lines = append(lines, format(call))
	}
	return strings.Join(lines, "\n")
}

// ChatMessage returns the message in the format of OpenAI's chat completions, with the given content.
func (m *Message) ChatMessage(content any) map[string]any {
	chat := map[string]any{"role": m.Role, "content": content}
	if m.ToolCallID != "" {
		chat["tool_call_id"] = m.ToolCallID
	}
	var calls []any
	for _, call := range m.ToolCalls {
		function := map[string]any{"name": call.Name, "arguments": string(call.Arguments)}
		calls = append(calls, map[string]any{"id": call.ID, "type": "function", "function": function})
	}
	if calls != nil {
		chat["tool_calls"] = calls
	}
	return chat
}

const callExample = `{"id": "call_1", "name": "lookup", "arguments": {…}}`

// parseCall reads a call in assay's form or a provider's. Its name may be missing, and its arguments may not be JSON.
func parseCall(call any) ToolCall {
	fields, _ := call.(map[string]any)
	id := cmp.Or(Text(fields["call_id"]), Text(fields["id"]))
	if function, ok := fields["function"].(map[string]any); ok {
		fields = function
	}
	arguments := cmp.Or(Text(fields["arguments"]), Text(fields["input"]), Text(fields["args"]), Text(fields["parameters"]), "{}")
	return ToolCall{ID: id, Name: Text(fields["name"]), Arguments: json.RawMessage(arguments)}
}

// callsField returns the name under which the row has tool_calls, which a spreadsheet may spell "Tool Calls".
func (c *Case) callsField() (name string) {
	for field, value := range c.Fields {
		if text, isText := value.(string); Fold(field) == "tool_calls" && value != nil && (!isText || strings.TrimSpace(text) != "") {
			name = max(name, field)
		}
	}
	return name
}

// RecordedCalls reads the row's tool_calls. They are nil if it has no such field, and
// empty if it says that no call was made. The error is a problem.Problem.
func (c *Case) RecordedCalls() ([]ToolCall, error) {
	name := c.callsField()
	if name == "" {
		return nil, nil
	}
	value := c.Fields[name]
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
		// Compact, as a run file keeps them, so that a judge gets the same request when they are scored again.
		var arguments bytes.Buffer
		if json.Compact(&arguments, calls[i].Arguments) == nil {
			calls[i].Arguments = arguments.Bytes()
		} else {
			calls[i].Arguments, _ = json.Marshal(string(calls[i].Arguments))
		}
	}
	return calls, nil
}

// TreatCallsAsOutput leaves the row's tool_calls out of Hash, since they are part of the output when a suite scores recorded
// outputs. It does nothing if the field cannot be read as calls. Call it before goroutines share the case.
func (c *Case) TreatCallsAsOutput() {
	if calls, _ := c.RecordedCalls(); calls == nil {
		return
	}
	fields := c.fieldsWithInput(c.identityInput())
	maps.DeleteFunc(fields, func(name string, _ any) bool { return Fold(name) == "tool_calls" })
	c.Hash, c.Hashes.WithCalls = contentHash(fields), c.Hash
}
