package otlp

import (
	"cmp"
	"strings"

	"github.com/assay/assay/internal/eval"
)

// message is one turn, whichever convention described it.
type message struct {
	role      string
	texts     []string
	toolCalls []any
	// toolCallID is the id of the tool call whose result this is.
	toolCallID string
}

func (m *message) addText(text string) {
	if text != "" {
		m.texts = append(m.texts, text)
	}
}

func (m *message) addToolCall(id, name string, arguments any) {
	m.toolCalls = append(m.toolCalls, map[string]any{"id": id, "name": name, "arguments": arguments})
}

func (m *message) text() string { return strings.Join(m.texts, "\n") }

// addParts adds the parts of a GenAI message. Images and reasoning are left out.
func (m *message) addParts(j *jsonDecoder, parts []attributes) {
	for _, part := range parts {
		switch part.text("type") {
		case "text", "input_text", "output_text", "refusal":
			m.addText(part.text("content", "text"))
		case "tool_call":
			m.addToolCall(part.text("id"), part.text("name"), j.decode(part["arguments"]))
		case "tool_call_response":
			m.addText(part.text("response", "result"))
			m.toolCallID = part.text("id")
		}
	}
}

// addContent adds plain text, or the list of parts that a provider's API has in its place.
func (m *message) addContent(j *jsonDecoder, content any) {
	before := len(m.texts)
	if m.addParts(j, j.objects(content)); len(m.texts) == before {
		m.addText(eval.Text(content))
	}
}

// genAIMessages reads gen_ai.input.messages or gen_ai.output.messages.
func genAIMessages(j *jsonDecoder, value any) (messages []message) {
	for _, entry := range j.objects(value) {
		m := message{role: entry.text("role")}
		m.addParts(j, j.objects(entry["parts"]))
		m.addContent(j, entry["content"])
		messages = append(messages, m)
	}
	return messages
}

// openLLMetryMessages reads gen_ai.prompt.N or gen_ai.completion.N.
func openLLMetryMessages(j *jsonDecoder, entries []attributes) (messages []message) {
	for _, entry := range entries {
		m := message{role: entry.text("role"), toolCallID: entry.text("tool_call_id")}
		if m.role == "user" || m.role == "system" {
			m.addContent(j, entry["content"])
		} else { // An answer that is a JSON list stays as the model wrote it.
			m.addText(entry.text("content", "refusal"))
		}
		for _, call := range entry.indexed("tool_calls") {
			m.addToolCall(call.text("id"), call.text("name"), j.decode(call["arguments"]))
		}
		if entry.first("content", "refusal") != nil || m.toolCalls != nil {
			messages = append(messages, m)
		}
	}
	return messages
}

// redactedText is what OpenInference sends in place of text that it was told to hide.
const redactedText = "__REDACTED__"

// openInferenceMessages reads llm.input_messages.N or llm.output_messages.N.
func openInferenceMessages(j *jsonDecoder, entries []attributes) (messages []message) {
	for _, entry := range entries {
		m := message{role: entry.text("message.role"), toolCallID: entry.text("message.tool_call_id")}
		m.addText(entry.text("message.content"))
		for _, part := range entry.indexed("message.contents") {
			if part.text("message_content.type") != "reasoning" {
				m.addText(part.text("message_content.text"))
			}
		}
		for _, call := range entry.indexed("message.tool_calls") {
			arguments := j.decode(call["tool_call.function.arguments"])
			m.addToolCall(call.text("tool_call.id"), call.text("tool_call.function.name"), arguments)
		}
		messages = append(messages, m)
	}
	return messages
}

// messages returns the input or the output messages of a call, from whichever convention's key has them.
func (s span) messages(genAIKey, openLLMetryKey, openInferenceKey, plainKey string) []message {
	messages := genAIMessages(s.decoder, s.attributes[genAIKey])
	if messages == nil {
		messages = openLLMetryMessages(s.decoder, s.indexed(openLLMetryKey))
	}
	if messages == nil {
		messages = openInferenceMessages(s.decoder, s.indexed(openInferenceKey))
	}
	if messages == nil {
		messages = genAIMessages(s.decoder, s.attributes[openLLMetryKey])
	}
	if text := s.text(plainKey, openLLMetryKey); messages == nil && text != "" {
		messages = []message{{texts: []string{text}}}
	}
	for _, m := range messages {
		if m.text() == redactedText {
			return nil
		}
	}
	return messages
}

// input returns a lone question as text and anything longer as chat messages, or nil.
func (s span) input() any {
	messages := s.messages("gen_ai.input.messages", "gen_ai.prompt", "llm.input_messages", "input.value")
	if messages == nil {
		return nil
	}
	system := message{role: "system"}
	if system.addContent(s.decoder, s.attributes["gen_ai.system_instructions"]); system.texts != nil {
		messages = append([]message{system}, messages...)
	}
	if len(messages) == 1 && cmp.Or(messages[0].role, "user") == "user" {
		return messages[0].text()
	}
	turns := make([]any, len(messages))
	for i, m := range messages {
		turn := map[string]any{"role": normalizeRole(m.role), "content": m.text()}
		if m.toolCalls != nil {
			turn["tool_calls"] = m.toolCalls
		}
		if m.toolCallID != "" {
			turn["tool_call_id"] = m.toolCallID
		}
		turns[i] = turn
	}
	return turns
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

// output returns the first answer that has text, or else the first, with every tool call before it.
func (s span) output() (answer message, found bool) {
	messages := s.messages("gen_ai.output.messages", "gen_ai.completion", "llm.output_messages", "output.value")
	for _, m := range messages {
		if answer.texts, answer.toolCalls = m.texts, append(answer.toolCalls, m.toolCalls...); m.texts != nil {
			break
		}
	}
	return answer, messages != nil
}
