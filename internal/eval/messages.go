package eval

import (
	"encoding/json"
	"fmt"
	"strings"
)

// messages reads a conversation as OpenAI's or Anthropic's API has it.
func (r *row) messages(turns []any) []Message {
	if len(turns) == 0 {
		r.fail("add a message, or write the input as text", `has an empty list as its "input"`)
	}
	var messages []Message
	for i, turn := range turns {
		read, fault := readTurn(turn)
		if fault != nil {
			r.fail(fault.Fix, `has an "input" whose message %d %s`, i+1, fault.Cause)
			return nil
		}
		messages = append(messages, read...)
	}
	return messages
}

// readTurn returns several messages for a turn that carries tool results.
func readTurn(turn any) ([]Message, *Problem) {
	const example = `write each message as {"role": "user", "content": "…"}`
	fields, ok := turn.(map[string]any)
	if !ok {
		return nil, &Problem{Cause: "is " + describe(turn), Fix: example}
	}
	m := Message{Role: role(Text(fields["role"])), ToolCallID: Text(fields["tool_call_id"])}
	if m.Role == "" {
		return nil, &Problem{Cause: "has the role " + describe(fields["role"]), Fix: `give it a "role": system, user, assistant or tool`}
	}
	results, fault := m.readContent(fields["content"])
	if fault != nil {
		return nil, fault
	}
	calls, ok := fields["tool_calls"].([]any)
	if !ok && fields["tool_calls"] != nil {
		calls = []any{fields["tool_calls"]}
	}
	for _, call := range calls {
		if fault := m.readCall(call); fault != nil {
			return nil, fault
		}
	}
	switch {
	case fields["content"] == nil && m.ToolCalls == nil:
		return nil, &Problem{Cause: `has no "content"`, Fix: example}
	case m.Role == "tool" && m.ToolCallID == "":
		return nil, &Problem{Cause: `is a tool's result with no "tool_call_id"`, Fix: `give it the "id" of the call that it answers`}
	case results != nil && m.Content == "":
		return results, nil
	}
	return append(results, m), nil
}

func role(name string) string {
	switch name = strings.ToLower(strings.TrimSpace(name)); name {
	case "system", "user", "assistant", "tool":
		return name
	case "developer":
		return "system"
	case "human":
		return "user"
	case "ai", "model":
		return "assistant"
	}
	return ""
}

// readContent takes text or a list of parts, and returns the tool results among them.
func (m *Message) readContent(content any) (results []Message, fault *Problem) {
	parts, ok := content.([]any)
	if !ok || m.Role == "tool" && !allTyped(parts) { // a tool may well answer with a JSON list
		m.Content = Text(content)
		return nil, nil
	}
	var texts []string
	for _, part := range parts {
		fields, _ := part.(map[string]any)
		switch kind := Text(fields["type"]); {
		case isScalar(part):
			texts = append(texts, Text(part))
		case isScalar(fields["text"]):
			texts = append(texts, Text(fields["text"]))
		case kind == "tool_use":
			fault = m.readCall(part)
		case kind == "tool_result":
			result := Message{Role: "tool", ToolCallID: Text(fields["tool_use_id"])}
			_, fault = result.readContent(fields["content"])
			results = append(results, result)
		default:
			fault = &Problem{Cause: fmt.Sprintf("has a part of type %s, and only text and tool turns can be sent", Quote(kind)), Fix: "remove the part, or describe it in words"}
		}
		if fault != nil {
			return nil, fault
		}
	}
	m.Content = strings.Join(texts, "\n")
	return results, nil
}

func allTyped(parts []any) bool {
	for _, part := range parts {
		if fields, _ := part.(map[string]any); fields["type"] != "text" {
			return false
		}
	}
	return len(parts) > 0
}

func (m *Message) readCall(call any) *Problem {
	fields, _ := call.(map[string]any)
	id := Text(fields["id"])
	if function, ok := fields["function"].(map[string]any); ok {
		fields = function
	}
	if Text(fields["name"]) == "" {
		return &Problem{Cause: `has a tool call with no "name"`, Fix: `write it as {"id": "call_1", "name": "lookup", "arguments": {…}}`}
	}
	arguments := "{}"
	for _, key := range []string{"input", "arguments"} {
		if fields[key] != nil {
			arguments = Text(fields[key])
		}
	}
	if !json.Valid([]byte(arguments)) {
		return &Problem{Cause: "has a tool call whose arguments are not JSON", Fix: `write them as a map, such as {"city": "Seoul"}`}
	}
	m.ToolCalls = append(m.ToolCalls, ToolCall{ID: id, Name: Text(fields["name"]), Arguments: json.RawMessage(arguments)})
	return nil
}
