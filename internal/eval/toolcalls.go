package eval

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"strings"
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

// validArguments returns a call's arguments as compact JSON, as a run file keeps them. Text that is not JSON becomes a JSON string.
func validArguments(text string) json.RawMessage {
	var compact bytes.Buffer
	if json.Compact(&compact, []byte(text)) == nil {
		return compact.Bytes()
	}
	quoted, _ := json.Marshal(text)
	return quoted
}
