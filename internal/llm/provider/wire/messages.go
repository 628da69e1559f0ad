package wire

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
)

// NewToolCall returns a model's call with its arguments as valid JSON: unchanged, or quoted as a string if they are malformed.
func NewToolCall(id, name, arguments string) eval.ToolCall {
	call := eval.ToolCall{ID: id, Name: name, Arguments: json.RawMessage(cmp.Or(arguments, "{}"))}
	if !gjson.ValidBytes(call.Arguments) {
		call.Arguments, _ = Marshal(arguments)
	}
	return call
}

// ArgumentsText returns a call's arguments as the model wrote them.
func ArgumentsText(call eval.ToolCall) string {
	if arguments := gjson.ParseBytes(call.Arguments); arguments.Type != gjson.Null {
		return arguments.String()
	}
	return "{}"
}

// ArgumentsObject returns a call's arguments for an API that takes nothing but an object.
func ArgumentsObject(call eval.ToolCall) any {
	text := ArgumentsText(call)
	if gjson.Valid(text) && gjson.Parse(text).IsObject() {
		return Raw(text)
	}
	return Object{"input": text}
}

// ToolSchema returns the schema of a tool's parameters. The default is that of an empty object.
func ToolSchema(tool llm.Tool) any {
	if tool.Parameters == nil {
		return Object{"type": "object", "properties": Object{}}
	}
	return UserValue(tool.Parameters)
}

// SplitSystem moves a conversation's system turns into the system prompt, for the APIs that keep it apart.
func SplitSystem(r *Request) (system string, turns []eval.Message) {
	system = r.System
	for _, m := range r.Messages {
		switch {
		case m.Role != "system":
			turns = append(turns, m)
		case system == "":
			system = m.Content
		default:
			system += "\n\n" + m.Content
		}
	}
	return system, turns
}

// PartFormat is how a protocol writes the parts of a message.
type PartFormat struct {
	Text func(text string) Object
	// Attachment is given the content in base64, or "" for an attachment that has a URL.
	Attachment func(a *eval.Attachment, data string) (Object, error)
}

// Encode returns a message's parts in order. Empty texts are left out, since most APIs reject them.
func (f PartFormat) Encode(m *eval.Message) ([]Object, error) {
	parts := m.Parts
	if parts == nil {
		parts = []eval.Part{{Text: m.Content}}
	}
	encoded := make([]Object, 0, len(parts))
	for _, part := range parts {
		if part.Attachment == nil {
			if part.Text != "" {
				encoded = append(encoded, f.Text(part.Text))
			}
			continue
		}
		data, err := encodeBase64(part.Attachment)
		if err != nil {
			return nil, err
		}
		object, err := f.Attachment(part.Attachment, data)
		if err != nil {
			return nil, err
		}
		encoded = append(encoded, object)
	}
	return encoded, nil
}

// Content returns a message's content for the APIs that take either plain text or a list of parts.
func (f PartFormat) Content(m *eval.Message) (any, error) {
	if m.Parts == nil {
		return m.Content, nil
	}
	return f.Encode(m)
}

func encodeBase64(a *eval.Attachment) (string, error) {
	if a.URL != "" {
		return "", nil
	}
	data, err := a.Bytes()
	return base64.StdEncoding.EncodeToString(data), err
}

// AttachmentsOnly returns a message that has only the attachments of m.
func AttachmentsOnly(m *eval.Message) *eval.Message {
	isText := func(part eval.Part) bool { return part.Attachment == nil }
	return &eval.Message{Role: m.Role, Parts: slices.DeleteFunc(slices.Clone(m.Parts), isText)}
}
