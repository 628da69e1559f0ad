package otlp

import (
	"cmp"
	"strings"

	"github.com/assay/assay/internal/eval"
)

// message is one turn, whichever convention described it.
type message struct {
	role  string
	texts []string
	calls []any
	// answers is the id of the tool call whose result this is.
	answers string
}

func (m *message) say(text string) {
	if text != "" {
		m.texts = append(m.texts, text)
	}
}

func (m *message) call(id, name string, arguments any) {
	m.calls = append(m.calls, map[string]any{"id": id, "name": name, "arguments": arguments})
}

func (m *message) text() string { return strings.Join(m.texts, "\n") }

// addParts takes the parts of a GenAI message. Images and reasoning are left out.
func (m *message) addParts(j *jsonText, parts []attributes) {
	for _, part := range parts {
		switch part.text("type") {
		case "text", "input_text", "output_text", "refusal":
			m.say(part.text("content", "text"))
		case "tool_call":
			m.call(part.text("id"), part.text("name"), j.structured(part["arguments"]))
		case "tool_call_response":
			m.say(part.text("response", "result"))
			m.answers = part.text("id")
		}
	}
}

// addContent takes plain text, or the list of parts that a provider's API has in its place.
func (m *message) addContent(j *jsonText, content any) {
	before := len(m.texts)
	if m.addParts(j, j.objects(content)); len(m.texts) == before {
		m.say(eval.Text(content))
	}
}

// genAI reads gen_ai.input.messages or gen_ai.output.messages.
func genAI(j *jsonText, value any) (messages []message) {
	for _, entry := range j.objects(value) {
		m := message{role: entry.text("role")}
		m.addParts(j, j.objects(entry["parts"]))
		m.addContent(j, entry["content"])
		messages = append(messages, m)
	}
	return messages
}

// openLLMetry reads gen_ai.prompt.N or gen_ai.completion.N.
func openLLMetry(j *jsonText, entries []attributes) (messages []message) {
	for _, entry := range entries {
		m := message{role: entry.text("role"), answers: entry.text("tool_call_id")}
		if m.role == "user" || m.role == "system" {
			m.addContent(j, entry["content"])
		} else { // An answer that is a JSON list stays as the model wrote it.
			m.say(entry.text("content", "refusal"))
		}
		for _, call := range entry.indexed("tool_calls") {
			m.call(call.text("id"), call.text("name"), j.structured(call["arguments"]))
		}
		if entry.first("content", "refusal") != nil || m.calls != nil {
			messages = append(messages, m)
		}
	}
	return messages
}

// hidden is what OpenInference sends in place of text that it was told to hide.
const hidden = "__REDACTED__"

// openInference reads llm.input_messages.N or llm.output_messages.N.
func openInference(j *jsonText, entries []attributes) (messages []message) {
	for _, entry := range entries {
		m := message{role: entry.text("message.role"), answers: entry.text("message.tool_call_id")}
		m.say(entry.text("message.content"))
		for _, part := range entry.indexed("message.contents") {
			if part.text("message_content.type") != "reasoning" {
				m.say(part.text("message_content.text"))
			}
		}
		for _, call := range entry.indexed("message.tool_calls") {
			arguments := j.structured(call["tool_call.function.arguments"])
			m.call(call.text("tool_call.id"), call.text("tool_call.function.name"), arguments)
		}
		messages = append(messages, m)
	}
	return messages
}

// side returns the messages on one side of a call, by whichever convention has them.
func (s span) side(genAIKey, openLLMetryKey, openInferenceKey, plainKey string) []message {
	messages := genAI(s.texts, s.attributes[genAIKey])
	if messages == nil {
		messages = openLLMetry(s.texts, s.indexed(openLLMetryKey))
	}
	if messages == nil {
		messages = openInference(s.texts, s.indexed(openInferenceKey))
	}
	if messages == nil {
		messages = genAI(s.texts, s.attributes[openLLMetryKey])
	}
	if text := s.text(plainKey, openLLMetryKey); messages == nil && text != "" {
		messages = []message{{texts: []string{text}}}
	}
	for _, m := range messages {
		if m.text() == hidden {
			return nil
		}
	}
	return messages
}

// input returns a lone question as text and anything longer as chat messages, or nil.
func (s span) input() any {
	messages := s.side("gen_ai.input.messages", "gen_ai.prompt", "llm.input_messages", "input.value")
	if messages == nil {
		return nil
	}
	system := message{role: "system"}
	if system.addContent(s.texts, s.attributes["gen_ai.system_instructions"]); system.texts != nil {
		messages = append([]message{system}, messages...)
	}
	if len(messages) == 1 && cmp.Or(messages[0].role, "user") == "user" {
		return messages[0].text()
	}
	turns := make([]any, len(messages))
	for i, m := range messages {
		turn := map[string]any{"role": role(m.role), "content": m.text()}
		if m.calls != nil {
			turn["tool_calls"] = m.calls
		}
		if m.answers != "" {
			turn["tool_call_id"] = m.answers
		}
		turns[i] = turn
	}
	return turns
}

// role gives a provider's or framework's name for a speaker as one of a case's four.
func role(name string) string {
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
	messages := s.side("gen_ai.output.messages", "gen_ai.completion", "llm.output_messages", "output.value")
	for _, m := range messages {
		if answer.texts, answer.calls = m.texts, append(answer.calls, m.calls...); m.texts != nil {
			break
		}
	}
	return answer, messages != nil
}
