package fakellm

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
)

// protocol is the server's side of a protocol.
type protocol struct {
	parse func(body gjson.Result) Call
	// body renders a reply, or with Status an error.
	body func(Call, Reply) object
	// events renders a reply as a stream, and errorEvent an error within one.
	events     func(Call, Reply) []event
	errorEvent func(Call, Reply) event
}

// event is one event of a stream. Its data is text, or a value to send as JSON.
type event struct {
	name string
	data any
}

// typedEvent returns an event that has its name in its data too.
func typedEvent(name string, data object) event {
	data["type"] = name
	return event{name, data}
}

// splitChunks splits a text as a stream would.
func splitChunks(text string) (all []string) {
	for piece := range slices.Chunk([]rune(text), 3) {
		all = append(all, string(piece))
	}
	return all
}

// ending returns the protocol's name for how a reply ends, given its names for each way.
func (r Reply) ending(finished, cutOff, refused, toolCalls string) string {
	if len(r.ToolCalls) > 0 {
		finished = toolCalls
	}
	return cmp.Or(r.Ending, map[llm.Finish]string{llm.Finished: finished, llm.CutOff: cutOff, llm.Refused: refused}[r.Finish])
}

func toolCall(id, name gjson.Result, arguments string) eval.ToolCall {
	return eval.ToolCall{ID: id.String(), Name: name.String(), Arguments: json.RawMessage(arguments)}
}

// parseMessage reads content that is a text or a list of parts. attachment returns nil for a part that is not an attachment.
func parseMessage(role string, content gjson.Result, attachment func(part gjson.Result) *eval.Attachment) eval.Message {
	m := eval.Message{Role: role, Content: contentText(content)}
	if !content.IsArray() {
		return m
	}
	attached := false
	for _, part := range content.Array() {
		if a := attachment(part); a != nil {
			m.Parts, attached = append(m.Parts, eval.Part{Attachment: a}), true
		} else if text := part.Get("text"); text.Exists() {
			m.Parts = append(m.Parts, eval.Part{Text: text.Str})
		}
	}
	if !attached {
		m.Parts = nil
	}
	return m
}

func inlineAttachment(mediaType, data string) *eval.Attachment {
	decoded, _ := base64.StdEncoding.DecodeString(data)
	return &eval.Attachment{MediaType: mediaType, Data: decoded}
}

// attachmentFromURL reads an attachment's address, which may be a data URL.
func attachmentFromURL(address string) *eval.Attachment {
	if mediaType, data, ok := strings.Cut(strings.TrimPrefix(address, "data:"), ";base64,"); ok {
		return inlineAttachment(mediaType, data)
	}
	return &eval.Attachment{URL: address}
}

// appendTurn adds a turn after its tool results, unless they are all that it held.
func appendTurn(messages []eval.Message, turn eval.Message, results []eval.Message) []eval.Message {
	messages = append(messages, results...)
	if len(results) > 0 && turn.Content == "" && turn.Parts == nil {
		return messages
	}
	return append(messages, turn)
}

func stringList(list gjson.Result) []string {
	var all []string
	for _, entry := range list.Array() {
		all = append(all, entry.String())
	}
	return all
}

// contentText returns the text of content that is either a string or a list of parts.
func contentText(content gjson.Result) string {
	if content.IsArray() {
		return strings.Join(stringList(content.Get("#.text")), "")
	}
	return content.String()
}
