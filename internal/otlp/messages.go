package otlp

import (
	"slices"
	"strings"

	"github.com/assay/assay/internal/eval"
)

// turn gathers one message, whichever convention described it.
type turn struct {
	eval.Message
	decoder *jsonDecoder
	// results are the tools' results among the message's parts. Each becomes a message of its own.
	results []eval.Message
}

func (j *jsonDecoder) newTurn(role, toolCallID string) *turn {
	return &turn{Message: eval.Message{Role: normalizeRole(role), ToolCallID: toolCallID}, decoder: j}
}

// normalizeRole maps a provider's or a framework's name for a role to one of the four that a case has.
func normalizeRole(name string) string {
	switch strings.ToLower(name) {
	case "system", "developer":
		return "system"
	case "assistant", "model", "ai":
		return "assistant"
	case "tool", "function":
		return "tool"
	}
	return "user"
}

func (t *turn) addText(text string) {
	if t.Content != "" && text != "" {
		t.Content += "\n"
	}
	t.Content += text
}

func (t *turn) addCall(id, name string, arguments any) {
	t.ToolCalls = append(t.ToolCalls, eval.ToolCall{ID: id, Name: name, Arguments: t.decoder.arguments(arguments)})
}

// addCallObject adds a tool call in the form of any provider or framework.
func (t *turn) addCallObject(call attributes) {
	function := call.object("function")
	if function == nil {
		function = call
	}
	t.addCall(call.text("call_id", "id", "toolCallId", "toolUseId"), function.text("name", "toolName", "tool.name"),
		function.first("arguments", "args", "input", "tool.args"))
}

func (t *turn) addResult(part attributes) {
	result := part.first("response", "result", "output", "content")
	if typed := part.object("output"); typed["type"] != nil && typed["value"] != nil { // the Vercel AI SDK
		result = typed["value"]
	}
	id := part.text("call_id", "tool_use_id", "toolCallId", "toolUseId", "id")
	t.results = append(t.results, eval.Message{Role: "tool", Content: eval.Text(result), ToolCallID: id})
}

// addPart adds one part of a message, and reports whether it knew the part's form. Images and reasoning are left out.
func (t *turn) addPart(part attributes) bool {
	call := part.object("function_call", "functionCall", "toolUse")
	result := part.object("function_response", "functionResponse", "toolResult")
	switch kind := part.text("type"); {
	case slices.Contains([]string{"text", "input_text", "output_text", "refusal"}, kind):
		t.addText(part.text("content", "text", "refusal"))
	case slices.Contains([]string{"tool_call", "tool-call", "tool_use", "function_call"}, kind):
		t.addCallObject(part)
	case slices.Contains([]string{"tool_call_response", "tool-result", "tool_result", "function_call_output"}, kind):
		t.addResult(part)
	case slices.Contains([]string{"reasoning", "thinking", "redacted_thinking"}, kind) || part["thought"] == true:
	case call != nil:
		t.addCallObject(call)
	case result != nil:
		t.addResult(result)
	case kind == "" && part["text"] != nil:
		t.addText(part.text("text"))
	default:
		return false
	}
	return true
}

// addContent adds plain text, a list of parts, or Gemini's object that holds the parts.
func (t *turn) addContent(content any) {
	if object, _ := content.(map[string]any); object["parts"] != nil {
		content = object["parts"]
	}
	_, isText := content.(string)
	parts := t.decoder.objects(content)
	if isText && slices.ContainsFunc(parts, func(part attributes) bool { return part["type"] == nil && len(part) > 1 }) {
		parts = nil // The text is a JSON list of the user's own.
	}
	known := false
	for _, part := range parts {
		known = t.addPart(part) || known
	}
	if !known && (isText || parts == nil && eval.Text(content) != "[]") {
		t.addText(eval.Text(content))
	}
}

// addBody is addContent, except that an answer or a result which is a JSON list stays as it was written.
func (t *turn) addBody(content any) {
	if text, isText := content.(string); isText && (t.Role == "assistant" || t.Role == "tool") {
		t.addText(text)
	} else {
		t.addContent(content)
	}
}

func (t *turn) messages() []eval.Message {
	if t.results != nil && t.Content == "" && t.ToolCalls == nil {
		return t.results
	}
	return append(t.results, t.Message)
}

// chatMessage reads a message in the form of the GenAI conventions, a provider's API or the Vercel AI SDK.
func (j *jsonDecoder) chatMessage(entry attributes, defaultRole string) []eval.Message {
	role := entry.text("role")
	if role == "" {
		role = defaultRole
	}
	t := j.newTurn(role, entry.text("tool_call_id"))
	if entry["role"] == nil && entry["type"] != nil && t.addPart(entry) { // an item of OpenAI's Responses API
		t.Role = "assistant"
		return t.messages()
	}
	for _, part := range j.objects(entry["parts"]) {
		t.addPart(part)
	}
	t.addBody(entry["content"])
	for _, call := range j.objects(entry["tool_calls"]) {
		t.addCallObject(call)
	}
	return t.messages()
}

// chatMessages reads a list of messages, which may be JSON text. It returns nil for a list of anything else.
func (j *jsonDecoder) chatMessages(value any, defaultRole string) (messages []eval.Message) {
	entries := j.objects(value)
	if !slices.ContainsFunc(entries, func(entry attributes) bool { return entry.first("role", "parts", "content", "call_id") != nil }) {
		return nil
	}
	for _, entry := range entries {
		messages = append(messages, j.chatMessage(entry, defaultRole)...)
	}
	return messages
}

// openLLMetryMessages reads gen_ai.prompt.N or gen_ai.completion.N.
func (j *jsonDecoder) openLLMetryMessages(entries []attributes, defaultRole string) (messages []eval.Message) {
	for _, entry := range entries {
		t := j.newTurn(entry.text("role"), entry.text("tool_call_id"))
		if entry["role"] == nil {
			t.Role = defaultRole
		}
		t.addBody(entry.first("content", "refusal"))
		for _, call := range entry.indexed("tool_calls") {
			t.addCallObject(call)
		}
		if entry.first("content", "refusal") != nil || t.ToolCalls != nil {
			messages = append(messages, t.messages()...)
		}
	}
	return messages
}

// openInferenceMessages reads llm.input_messages.N or llm.output_messages.N.
func (j *jsonDecoder) openInferenceMessages(entries []attributes) (messages []eval.Message) {
	for _, entry := range entries {
		t := j.newTurn(entry.text("message.role"), entry.text("message.tool_call_id"))
		t.addText(entry.text("message.content"))
		for _, part := range entry.indexed("message.contents") {
			// Some instrumentations give the same text in both places.
			text := part.text("message_content.text")
			if part.text("message_content.type") != "reasoning" && text != entry["message.content"] {
				t.addText(text)
			}
		}
		for _, call := range entry.indexed("message.tool_calls") {
			t.addCall(call.text("tool_call.id"), call.text("tool_call.function.name"), call["tool_call.function.arguments"])
		}
		messages = append(messages, t.Message)
	}
	return messages
}
