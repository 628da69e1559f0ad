package fakellm

import (
	"cmp"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
)

// chat is OpenAI's chat completions, and its embeddings.
var chat = protocol{chatCall, chatBody, chatEvents, func(_ Call, r Reply) event { return event{data: openAIError(r)} }}

func chatCall(body gjson.Result) Call {
	call := Call{
		API: llm.OpenAI, Body: body, Model: body.Get("model").String(), Embed: stringList(body.Get("input")),
		Tools: stringList(body.Get("tools.#.function.name")), Schema: body.Get("response_format.json_schema.schema").Raw,
		MaxTokens: int(cmp.Or(body.Get("max_completion_tokens").Int(), body.Get("max_tokens").Int())), Stream: body.Get("stream").Bool(),
	}
	for _, m := range body.Get("messages").Array() {
		message := parseMessage(m.Get("role").String(), m.Get("content"), func(part gjson.Result) *eval.Attachment {
			if address := cmp.Or(part.Get("image_url.url").Str, part.Get("file.file_data").Str); address != "" {
				return attachmentFromURL(address)
			}
			return nil
		})
		message.ToolCallID = m.Get("tool_call_id").String()
		for _, c := range m.Get("tool_calls").Array() {
			arguments := c.Get("function.arguments").String()
			message.ToolCalls = append(message.ToolCalls, toolCall(c.Get("id"), c.Get("function.name"), arguments))
		}
		if message.Role == "system" {
			call.System += message.Content
			continue
		}
		call.Messages = append(call.Messages, message)
	}
	return call
}

func openAIError(r Reply) object {
	kind := map[int]string{429: "rate_limit_exceeded", 500: "server_error"}[r.Status]
	return object{"error": object{"message": r.Text, "type": cmp.Or(r.Code, kind, "invalid_request_error"), "code": r.Code}}
}

func chatUsage(r Reply) object {
	usage := object{
		"prompt_tokens": r.Tokens.Input, "completion_tokens": r.Tokens.Output, "total_tokens": r.Tokens.Input + r.Tokens.Output,
		"prompt_tokens_details": object{"cached_tokens": r.Tokens.CacheRead, "cache_write_tokens": r.Tokens.CacheWrite},
	}
	if r.CostUSD != nil {
		usage["cost"] = *r.CostUSD
	}
	return usage
}

func chatEnding(r Reply) string { return r.ending("stop", "length", "content_filter", "tool_calls") }

func chatBody(call Call, r Reply) object {
	if r.Status != 0 {
		return openAIError(r)
	}
	body := object{"id": "chatcmpl-1", "object": "chat.completion", "created": 1, "model": call.Model}
	if !r.NoUsage {
		body["usage"] = chatUsage(r)
	}
	if call.Embed != nil {
		var data []object
		for i, vector := range slices.Backward(r.Vectors) {
			data = append(data, object{"object": "embedding", "index": i, "embedding": vector})
		}
		body["object"], body["data"] = "list", data
		return body
	}
	message := object{"role": "assistant", "content": r.Text, "reasoning_content": r.Thinking}
	var calls []object
	for _, c := range r.ToolCalls {
		calls = append(calls, object{"id": c.ID, "type": "function", "function": object{"name": c.Name, "arguments": string(c.Arguments)}})
		message["tool_calls"] = calls
	}
	if r.Signature != "" {
		message["reasoning_details"] = []object{reasoningDetail(object{"text": r.Thinking, "signature": r.Signature})}
	}
	body["choices"] = []object{{"index": 0, "message": message, "finish_reason": chatEnding(r)}}
	return body
}

// reasoningDetail is an entry of OpenRouter's reasoning_details.
func reasoningDetail(members object) object {
	return merged(members, object{"type": "reasoning.text", "index": 0})
}

func chatEvents(call Call, r Reply) (events []event) {
	chunk := func(choices ...object) object {
		body := object{"id": "chatcmpl-1", "object": "chat.completion.chunk", "created": 1, "model": call.Model}
		body["choices"] = append([]object{}, choices...)
		events = append(events, event{data: body})
		return body
	}
	delta := func(d object) { chunk(object{"index": 0, "delta": d, "finish_reason": nil}) }
	delta(object{"role": "assistant", "content": ""})
	for _, piece := range splitChunks(r.Thinking) {
		if r.Signature == "" {
			delta(object{"reasoning_content": piece})
		} else {
			delta(object{"reasoning_content": piece, "reasoning_details": []object{reasoningDetail(object{"text": piece})}})
		}
	}
	if r.Signature != "" {
		delta(object{"reasoning_details": []object{reasoningDetail(object{"signature": r.Signature})}})
	}
	for _, piece := range splitChunks(r.Text) {
		delta(object{"content": piece})
	}
	for i, c := range r.ToolCalls {
		function := object{"name": c.Name, "arguments": ""}
		delta(object{"tool_calls": []object{{"index": i, "id": c.ID, "type": "function", "function": function}}})
		for _, piece := range splitChunks(string(c.Arguments)) {
			delta(object{"tool_calls": []object{{"index": i, "function": object{"arguments": piece}}}})
		}
	}
	chunk(object{"index": 0, "delta": object{}, "finish_reason": chatEnding(r)})
	if !r.NoUsage && call.Body.Get("stream_options.include_usage").Bool() {
		chunk()["usage"] = chatUsage(r)
	}
	return append(events, event{data: "[DONE]"})
}
