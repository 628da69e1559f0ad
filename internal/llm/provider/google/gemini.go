// Package google speaks Gemini's protocol, which the Gemini API and Vertex AI share, and the embeddings calls of both.
package google

import (
	"net/http"
	"net/url"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/llm/provider/wire"
)

// Gemini is the generateContent protocol.
type Gemini struct{ Model string }

// modelPath returns a model's path. A name such as tunedModels/x is one already.
func modelPath(name string) string {
	if collection, id, ok := strings.Cut(name, "/"); ok && (collection == "models" || collection == "tunedModels") {
		return collection + "/" + url.PathEscape(id)
	}
	return "models/" + url.PathEscape(name)
}

// Encode writes a request.
func (c Gemini) Encode(r *wire.Request) (string, any, error) {
	system, turns := wire.SplitSystem(r)
	encoded, err := encodeContents(turns)
	config := wire.Object{}
	body := wire.Object{"contents": encoded, "generationConfig": config}
	if system != "" {
		body["systemInstruction"] = wire.Object{"parts": []wire.Object{{"text": system}}}
	}
	var tools []wire.Object
	for _, tool := range r.Tools {
		tools = append(tools, wire.Object{
			"name": tool.Name, "description": tool.Description, "parametersJsonSchema": wire.ToolSchema(tool),
		})
		body["tools"] = []wire.Object{{"functionDeclarations": tools}}
	}
	if r.Schema != nil {
		config["responseMimeType"], config["responseJsonSchema"] = "application/json", wire.Raw(r.Schema)
	}
	for name, value := range r.Params {
		switch name {
		case "generationConfig", "safetySettings", "safety_settings", "toolConfig", "tool_config", "tools",
			"cachedContent", "cached_content", "labels":
			wire.Merge(body, map[string]any{name: value})
		default:
			config[name] = wire.UserValue(value)
		}
	}
	// The cap that the budget was reserved for overrides one nested in generationConfig.
	if limit, ok := r.Params["maxOutputTokens"]; ok {
		config["maxOutputTokens"] = wire.UserValue(limit)
	}
	if r.Stream {
		return modelPath(c.Model) + ":streamGenerateContent?alt=sse", body, err
	}
	return modelPath(c.Model) + ":generateContent", body, err
}

type content struct {
	Role  string        `json:"role"`
	Parts []wire.Object `json:"parts"`
}

// placeholderSignature is what Gemini takes in place of the signature on a call that it did not make itself.
const placeholderSignature = "skip_thought_signature_validator"

func encodeContents(turns []eval.Message) ([]content, error) {
	var all []content
	names := map[string]string{}
	omitIDs := false // whether the latest calls go back as they came, and came without ids
	for i := range turns {
		turn := &turns[i]
		// The results of one round of calls must come in a single turn.
		if turn.Role != "tool" || i == 0 || turns[i-1].Role != "tool" {
			all = append(all, content{Role: "user"})
		}
		last := &all[len(all)-1]
		switch turn.Role {
		case "assistant":
			last.Role = "model"
		case "tool":
			result := wire.Object{"id": turn.ToolCallID, "name": names[turn.ToolCallID], "response": wire.Object{"output": turn.Content}}
			if omitIDs {
				delete(result, "id")
			}
			last.Parts, turn = append(last.Parts, wire.Object{"functionResponse": result}), wire.AttachmentsOnly(turn)
		}
		encoded, err := partFormat.Encode(turn)
		if err != nil {
			return nil, err
		}
		last.Parts = append(last.Parts, encoded...)
		for _, call := range turn.ToolCalls {
			names[call.ID] = call.Name
			function := wire.Object{"id": call.ID, "name": call.Name, "args": wire.ArgumentsObject(call)}
			last.Parts = append(last.Parts, wire.Object{"functionCall": function, "thoughtSignature": placeholderSignature})
		}
		if turn.Role == "assistant" {
			parts := wire.ReasoningOf(turn, llm.Google)
			if omitIDs = parts.Exists() && !parts.Get("#.functionCall.id|0").Exists(); parts.Exists() {
				last.Parts = wire.Objects(parts)
			}
		}
		if len(last.Parts) == 0 {
			last.Parts = []wire.Object{{"text": ""}}
		}
	}
	return all, nil
}

var partFormat = wire.PartFormat{
	Text: func(text string) wire.Object { return wire.Object{"text": text} },
	Attachment: func(a *eval.Attachment, data string) (wire.Object, error) {
		if a.URL == "" {
			return wire.Object{"inlineData": wire.Object{"mimeType": a.MediaType, "data": data}}, nil
		}
		file := wire.Object{"fileUri": a.URL}
		if a.MediaType != "" {
			file["mimeType"] = a.MediaType
		}
		return wire.Object{"fileData": file}, nil
	},
}

// Decode reads a reply.
func (Gemini) Decode(body gjson.Result) (llm.Reply, error) {
	if !isPromptBlocked(body) {
		if err := wire.RequireMember(body, "candidates.0"); err != nil {
			return llm.Reply{}, err
		}
	}
	var r llm.Reply
	r.Reasoning = reasoningOf(addParts(&r, body))
	return completeReply(r, body, body.Get("usageMetadata"))
}

// DecodeStream reads a streamed reply, in which each event has the form of an unstreamed reply.
func (Gemini) DecodeStream(s *wire.Stream) (llm.Reply, error) {
	var r llm.Reply
	var parts []gjson.Result
	var last, usage gjson.Result // last is the event that says how the reply ended
	for event, err := range s.Events() {
		if err != nil {
			return llm.Reply{}, err
		}
		if failure := event.Get("error"); failure.Exists() {
			return llm.Reply{}, s.EventError(max(int(failure.Get("code").Int()), http.StatusBadRequest), event.Raw)
		}
		if counted := event.Get("usageMetadata"); counted.Get("promptTokenCount").Exists() {
			usage = counted
		}
		if event.Get("candidates.0.index").Int() != 0 {
			continue
		}
		had := len(r.Text)
		parts = append(parts, addParts(&r, event)...)
		if s.AddText(r.Text[had:]); r.ToolCalls != nil {
			s.MarkStarted()
		}
		if event.Get("candidates.0.finishReason").Str != "" || isPromptBlocked(event) {
			last = event
		}
	}
	if !last.Exists() {
		return llm.Reply{}, wire.ErrUnfinished
	}
	r.Reasoning = reasoningOf(parts)
	return completeReply(r, last, usage)
}

// isPromptBlocked reports whether the prompt was refused, so that there is no candidate.
func isPromptBlocked(body gjson.Result) bool { return body.Get("promptFeedback.blockReason").Str != "" }

// addParts adds the parts of a body to a reply, and returns them.
func addParts(r *llm.Reply, body gjson.Result) []gjson.Result {
	parts := body.Get("candidates.0.content.parts").Array()
	for _, part := range parts {
		if part.Get("thought").Bool() {
			r.Thoughts += part.Get("text").Str
			continue
		}
		r.Text += part.Get("text").Str
		if call := part.Get("functionCall"); call.IsObject() {
			r.ToolCalls = append(r.ToolCalls, wire.NewToolCall(call.Get("id").Str, call.Get("name").Str, call.Get("args|@ugly").Raw))
		}
	}
	return parts
}

// completeReply adds the finish reason and the token counts.
func completeReply(r llm.Reply, body, usage gjson.Result) (llm.Reply, error) {
	r.Tokens = llm.Tokens{
		Input:     wire.IntAt(usage, "promptTokenCount") + wire.IntAt(usage, "toolUsePromptTokenCount"),
		CacheRead: wire.IntAt(usage, "cachedContentTokenCount"),
		Output:    wire.IntAt(usage, "candidatesTokenCount") + wire.IntAt(usage, "thoughtsTokenCount"),
	}
	// Gemini leaves out a count of 0, which only a reply with nothing in it can have.
	r.Uncounted = r.Tokens.Output == 0 && (r.Text != "" || r.ToolCalls != nil)
	if isPromptBlocked(body) {
		r.Finish = llm.Refused
		return r, nil
	}
	return wire.SetFinishReason(r, body.Get("candidates.0.finishReason").Str)
}
