package fakellm

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
)

// gemini is generateContent, and the embeddings of the Gemini API and of Vertex AI.
var gemini = protocol{geminiCall, geminiBody, geminiEvents, func(c Call, r Reply) event { return event{data: geminiBody(c, r)} }}

func geminiCall(body gjson.Result) Call {
	call := Call{
		API: llm.Google, Body: body, System: contentText(body.Get("systemInstruction.parts")),
		Tools: stringList(body.Get("tools.0.functionDeclarations.#.name")), Schema: body.Get("generationConfig.responseJsonSchema").Raw,
		MaxTokens: int(body.Get("generationConfig.maxOutputTokens").Int()),
		Embed: slices.Concat(stringList(body.Get("requests.#.content.parts.0.text")),
			stringList(body.Get("instances.#.content")), stringList(body.Get("content.parts.#.text"))),
	}
	for _, m := range body.Get("contents").Array() {
		role := map[string]string{"user": "user", "model": "assistant"}[m.Get("role").String()]
		message := parseMessage(role, m.Get("parts"), func(part gjson.Result) *eval.Attachment {
			if data := part.Get("inlineData"); data.Exists() {
				return inlineAttachment(data.Get("mimeType").Str, data.Get("data").Str)
			}
			if address := part.Get("fileData.fileUri"); address.Exists() {
				return attachmentFromURL(address.Str)
			}
			return nil
		})
		var results []eval.Message
		for _, c := range m.Get("parts.#.functionCall").Array() {
			message.ToolCalls = append(message.ToolCalls, toolCall(c.Get("id"), c.Get("name"), c.Get("args").Raw))
		}
		for _, c := range m.Get("parts.#.functionResponse").Array() {
			output := c.Get("response.output").String()
			results = append(results, eval.Message{Role: "tool", Content: output, ToolCallID: c.Get("id").String()})
		}
		call.Messages = appendTurn(call.Messages, message, results)
	}
	return call
}

func geminiBody(call Call, r Reply) object {
	switch {
	case r.Status != 0:
		return object{"error": object{"code": r.Status, "message": r.Text, "status": cmp.Or(r.Code, "UNKNOWN")}}
	case call.Embed != nil:
		return geminiEmbeddings(call, r)
	}
	parts, thoughts := []object{}, 0
	if r.Thinking != "" {
		parts, thoughts = append(parts, object{"text": r.Thinking, "thought": true}), r.Tokens.Output/2
	}
	if r.Text != "" {
		parts = append(parts, object{"text": r.Text})
	}
	for _, c := range r.ToolCalls {
		parts = append(parts, object{"functionCall": object{"id": c.ID, "name": c.Name, "args": c.Arguments}})
	}
	if r.Signature != "" { // It is on the first call, or else on a last part with no text.
		if len(r.ToolCalls) == 0 {
			parts = append(parts, object{"text": ""})
		}
		parts[len(parts)-max(1, len(r.ToolCalls))]["thoughtSignature"] = r.Signature
	}
	reason := r.ending("STOP", "MAX_TOKENS", "SAFETY", "STOP")
	body := object{"candidates": []object{{"content": object{"role": "model", "parts": parts}, "finishReason": reason}}}
	if !r.NoUsage {
		body["usageMetadata"] = object{
			"promptTokenCount": r.Tokens.Input, "cachedContentTokenCount": r.Tokens.CacheRead,
			"candidatesTokenCount": r.Tokens.Output - thoughts, "thoughtsTokenCount": thoughts,
		}
	}
	return body
}

func geminiEmbeddings(call Call, r Reply) object {
	var embeddings []object
	for _, vector := range r.Vectors {
		embeddings = append(embeddings, object{"values": vector})
	}
	switch {
	case strings.HasSuffix(call.Path, ":embedContent"):
		return object{"embedding": embeddings[0], "usageMetadata": object{"promptTokenCount": r.Tokens.Input}}
	case strings.HasSuffix(call.Path, ":predict"):
		embeddings[0]["statistics"] = object{"token_count": r.Tokens.Input}
		return object{"predictions": []object{{"embeddings": embeddings[0]}}}
	}
	return object{"embeddings": embeddings}
}

func geminiEvents(call Call, r Reply) (events []event) {
	add := func(part object) {
		events = append(events, event{data: object{"candidates": []object{{"content": object{"role": "model", "parts": []object{part}}}}}})
	}
	for _, piece := range splitChunks(r.Thinking) {
		add(object{"text": piece, "thought": true})
	}
	for _, piece := range splitChunks(r.Text) {
		add(object{"text": piece})
	}
	// Calls come whole, here with the ending and the counts.
	last := geminiBody(call, r)
	content := last["candidates"].([]object)[0]["content"].(object)
	content["parts"] = slices.DeleteFunc(content["parts"].([]object), func(part object) bool {
		return part["text"] != nil && part["thoughtSignature"] == nil
	})
	return append(events, event{data: last})
}
