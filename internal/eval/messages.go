package eval

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/assay/assay/internal/problem"
)

// parseMessages reads a conversation in the format of OpenAI's or Anthropic's API.
func (p *caseParser) parseMessages(turns []any) []Message {
	if len(turns) == 0 {
		p.addProblem("add a message, or write the input as text", `has an empty list as its "input"`)
	}
	var messages []Message
	attached := make([]any, len(turns))
	for i, turn := range turns {
		fields, _ := turn.(map[string]any)
		var read []Message
		var err error
		if attached[i], err = p.parseAttachments(turn, normalizeRole(Text(fields["role"])) == "tool"); err == nil {
			read, err = parseTurn(attached[i])
		}
		if err != nil {
			invalid := asProblem(err)
			p.addProblem(invalid.Fix, `has an "input" whose message %d %s`, i+1, invalid.Cause)
			return nil
		}
		messages = append(messages, read...)
	}
	if p.attachments != nil {
		p.turns = attached
	}
	return messages
}

// parseTurn reads one entry of a conversation. An entry that carries tool results gives several messages.
// Its error is a problem.Problem whose Cause is meant to follow the message's number.
func parseTurn(turn any) ([]Message, error) {
	const example = `write each message as {"role": "user", "content": "…"}`
	fields, ok := turn.(map[string]any)
	if !ok {
		return nil, problem.New("is "+describeValue(turn), example)
	}
	m := Message{Role: normalizeRole(Text(fields["role"])), ToolCallID: Text(fields["tool_call_id"])}
	if m.Role == "" {
		return nil, problem.New("has the role "+describeValue(fields["role"]), `give it a "role": system, user, assistant or tool`)
	}
	results, err := m.readContent(fields["content"])
	if err != nil {
		return nil, err
	}
	for _, call := range asList(fields["tool_calls"]) {
		if err := m.readCall(call); err != nil {
			return nil, err
		}
	}
	switch {
	case fields["content"] == nil && m.ToolCalls == nil:
		return nil, problem.New(`has no "content"`, example)
	case m.Role == "tool" && m.ToolCallID == "":
		return nil, problem.New(`is a tool's result with no "tool_call_id"`, `give it the "id" of the call that it answers`)
	case m.Parts != nil && m.Role != "user" && m.Role != "tool":
		return nil, problem.New(
			"has an attachment and the role "+Quote(m.Role)+", and models take attachments only from the user and from tools",
			"move it to a user message")
	case results != nil && m.Content == "" && m.Parts == nil:
		return results, nil
	}
	return append(results, m), nil
}

func normalizeRole(name string) string {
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
func (m *Message) readContent(content any) (results []Message, err error) {
	parts, ok := content.([]any)
	if !ok || m.Role == "tool" && !allTextOrAttachments(parts) { // a tool may well answer with a JSON list
		m.Content = Text(content)
		return nil, nil
	}
	var read []Part
	for _, part := range parts {
		fields, _ := part.(map[string]any)
		attachment, _ := part.(*Attachment)
		switch kind := Text(fields["type"]); {
		case attachment != nil:
			read = append(read, Part{Attachment: attachment})
		case isScalar(part):
			read = append(read, Part{Text: Text(part)})
		case isScalar(fields["text"]):
			read = append(read, Part{Text: Text(fields["text"])})
		case kind == "tool_use":
			err = m.readCall(part)
		case kind == "tool_result":
			result := Message{Role: "tool", ToolCallID: Text(fields["tool_use_id"])}
			_, err = result.readContent(fields["content"])
			results = append(results, result)
		default:
			err = problem.New(fmt.Sprintf("has a part of type %s, and only text, images, PDFs and tool turns can be sent", Quote(kind)),
				"remove the part, or describe it in words")
		}
		if err != nil {
			return nil, err
		}
	}
	m.SetParts(read)
	return results, nil
}

// SetParts sets Content and Parts together. If there is an attachment it drops the empty texts, which providers refuse.
func (m *Message) SetParts(parts []Part) {
	m.Parts = nil
	if slices.ContainsFunc(parts, func(p Part) bool { return p.Attachment != nil }) {
		parts = slices.DeleteFunc(slices.Clone(parts), func(p Part) bool { return p.Attachment == nil && strings.TrimSpace(p.Text) == "" })
		m.Parts = parts
	}
	var texts []string
	for _, part := range parts {
		if part.Attachment == nil {
			texts = append(texts, part.Text)
		}
	}
	m.Content = strings.Join(texts, "\n")
}

// SetText replaces a message's text and keeps its attachments. If the old text was one piece, or the new text
// contains it, the text keeps its place among the attachments. Otherwise it comes after them.
func (m *Message) SetText(text string) {
	if m.Parts == nil {
		m.Content = text
		return
	}
	var pieces []int
	for i, part := range m.Parts {
		if part.Attachment == nil {
			pieces = append(pieces, i)
		}
	}
	parts := slices.Clone(m.Parts)
	switch before, after, wraps := strings.Cut(text, m.Content); {
	case len(pieces) == 1:
		parts[pieces[0]].Text = text
	case len(pieces) > 1 && wraps:
		parts[pieces[0]].Text = before + parts[pieces[0]].Text
		parts[pieces[len(pieces)-1]].Text += after
	default:
		parts = append(slices.DeleteFunc(parts, func(p Part) bool { return p.Attachment == nil }), Part{Text: text})
	}
	m.SetParts(parts)
}

// TextWithPlaceholders returns the content with a placeholder for each attachment.
func (m *Message) TextWithPlaceholders() string {
	if m.Parts == nil {
		return m.Content
	}
	texts := make([]string, len(m.Parts))
	for i, part := range m.Parts {
		if texts[i] = part.Text; part.Attachment != nil {
			texts[i] = part.Attachment.Placeholder()
		}
	}
	return strings.Join(texts, "\n")
}

func allTextOrAttachments(parts []any) bool {
	return len(parts) > 0 && !slices.ContainsFunc(parts, func(part any) bool {
		_, attached := part.(*Attachment)
		return !attached && !isTextPart(part)
	})
}

func (m *Message) readCall(written any) error {
	call := parseCall(written)
	if call.Name == "" {
		return problem.New(`has a tool call with no "name"`, "write it as "+callExample)
	}
	if !json.Valid(call.Arguments) {
		return problem.New("has a tool call whose arguments are not JSON", `write them as a map, such as {"city": "Seoul"}`)
	}
	m.ToolCalls = append(m.ToolCalls, call)
	return nil
}

// LeadingSystemTurns counts the system turns that a conversation starts with.
func LeadingSystemTurns(input any) int {
	turns, _ := input.([]any)
	return max(0, slices.IndexFunc(turns, func(turn any) bool {
		fields, _ := turn.(map[string]any)
		return normalizeRole(Text(fields["role"])) != "system"
	}))
}
