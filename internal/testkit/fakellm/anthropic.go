package fakellm

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
)

// messages is Anthropic's Messages.
var messages = protocol{anthropicCall, anthropicBody, anthropicEvents, func(c Call, r Reply) event {
	return event{"error", anthropicBody(c, r)}
}}

func anthropicCall(body gjson.Result) Call {
	call := Call{
		API: llm.Anthropic, Body: body, Model: body.Get("model").String(), System: contentText(body.Get("system")),
		Stream: body.Get("stream").Bool(), MaxTokens: int(body.Get("max_tokens").Int()),
		Tools: stringList(body.Get("tools.#.name")), Schema: body.Get("output_config.format.schema").Raw,
	}
	attachment := func(part gjson.Result) *eval.Attachment {
		switch source := part.Get("source"); source.Get("type").Str {
		case "base64":
			return inlineAttachment(source.Get("media_type").Str, source.Get("data").Str)
		case "url":
			return attachmentFromURL(source.Get("url").Str)
		}
		return nil
	}
	for _, m := range body.Get("messages").Array() {
		message := parseMessage(m.Get("role").String(), m.Get("content"), attachment)
		var results []eval.Message
		for _, block := range m.Get("content").Array() {
			switch block.Get("type").String() {
			case "tool_use":
				message.ToolCalls = append(message.ToolCalls, toolCall(block.Get("id"), block.Get("name"), block.Get("input").Raw))
			case "tool_result":
				result := parseMessage("tool", block.Get("content"), attachment)
				result.ToolCallID = block.Get("tool_use_id").String()
				results = append(results, result)
			}
		}
		call.Messages = appendTurn(call.Messages, message, results)
	}
	return call
}

func anthropicBody(call Call, r Reply) object {
	if r.Status != 0 {
		kind := map[int]string{
			401: "authentication_error", 404: "not_found_error", 429: "rate_limit_error", 500: "api_error", 529: "overloaded_error",
		}[r.Status]
		failure := object{"type": cmp.Or(kind, "invalid_request_error"), "message": r.Text, "details": object{"error_code": r.Code}}
		return object{"type": "error", "error": failure}
	}
	content := []object{}
	if r.Thinking != "" {
		content = append(content, object{"type": "thinking", "thinking": r.Thinking, "signature": cmp.Or(r.Signature, "c2ln")})
	}
	if r.Text != "" {
		content = append(content, object{"type": "text", "text": r.Text})
	}
	for _, c := range r.ToolCalls {
		content = append(content, object{
			"type": "tool_use", "id": c.ID, "name": c.Name, "input": c.Arguments, "caller": object{"type": "direct"},
		})
	}
	body := object{"id": "msg_1", "type": "message", "role": "assistant", "model": call.Model, "content": content}
	if body["stop_reason"] = r.ending("end_turn", "max_tokens", "refusal", "tool_use"); !r.NoUsage {
		body["usage"] = object{
			"input_tokens": r.Tokens.Input - r.Tokens.CacheRead - r.Tokens.CacheWrite, "output_tokens": r.Tokens.Output,
			"cache_read_input_tokens": r.Tokens.CacheRead, "cache_creation_input_tokens": r.Tokens.CacheWrite,
		}
	}
	return body
}

func anthropicEvents(call Call, r Reply) []event {
	whole := anthropicBody(call, r)
	start := merged(whole, object{"content": []object{}, "stop_reason": nil})
	end := object{"delta": object{"stop_reason": whole["stop_reason"]}}
	if usage, counted := whole["usage"].(object); counted {
		start["usage"], end["usage"] = merged(usage, object{"output_tokens": 1}), object{"output_tokens": r.Tokens.Output}
	}
	events := []event{typedEvent("message_start", object{"message": start}), typedEvent("ping", object{})}
	for i, block := range whole["content"].([]object) {
		add := func(empty object, kind, member, text string) {
			events = append(events, typedEvent("content_block_start", object{"index": i, "content_block": merged(block, empty)}))
			for _, piece := range splitChunks(text) {
				events = append(events, typedEvent("content_block_delta", object{"index": i, "delta": object{"type": kind, member: piece}}))
			}
			events = append(events, typedEvent("content_block_stop", object{"index": i}))
		}
		switch block["type"] {
		case "thinking":
			add(object{"thinking": "", "signature": ""}, "thinking_delta", "thinking", r.Thinking)
			signature := object{"index": i, "delta": object{"type": "signature_delta", "signature": block["signature"]}}
			events = slices.Insert(events, len(events)-1, typedEvent("content_block_delta", signature))
		case "text":
			add(object{"text": ""}, "text_delta", "text", r.Text)
		default:
			add(object{"input": object{}}, "input_json_delta", "partial_json", string(block["input"].(json.RawMessage)))
		}
	}
	return append(events, typedEvent("message_delta", end), typedEvent("message_stop", object{}))
}
