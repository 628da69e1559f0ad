package fakellm

import (
	"cmp"
	"encoding/json"

	"github.com/tidwall/gjson"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/model"
)

func toolCall(id, name gjson.Result, arguments string) eval.ToolCall {
	return eval.ToolCall{ID: id.String(), Name: name.String(), Arguments: json.RawMessage(arguments)}
}

// appendTurn adds a turn unless all that it held was tool results.
func appendTurn(messages []eval.Message, turn eval.Message, results []eval.Message) []eval.Message {
	messages = append(messages, results...)
	if len(results) > 0 && turn.Content == "" {
		return messages
	}
	return append(messages, turn)
}

func openAICall(body gjson.Result) Call {
	call := Call{
		API: model.OpenAI, Body: body, Model: body.Get("model").String(), Embed: texts(body.Get("input")),
		Tools: texts(body.Get("tools.#.function.name")), Schema: body.Get("response_format.json_schema.schema").Raw,
		MaxTokens: int(cmp.Or(body.Get("max_completion_tokens").Int(), body.Get("max_tokens").Int())),
	}
	for _, m := range body.Get("messages").Array() {
		turn := eval.Message{Role: m.Get("role").String(), Content: flat(m.Get("content")), ToolCallID: m.Get("tool_call_id").String()}
		for _, c := range m.Get("tool_calls").Array() {
			turn.ToolCalls = append(turn.ToolCalls, toolCall(c.Get("id"), c.Get("function.name"), c.Get("function.arguments").String()))
		}
		if turn.Role == "system" {
			call.System += turn.Content
			continue
		}
		call.Messages = append(call.Messages, turn)
	}
	return call
}

func openAIBody(call Call, r Reply) object {
	if r.Status != 0 {
		return object{"error": object{"message": r.Text, "type": cmp.Or(r.Code, "invalid_request_error"), "code": r.Code}}
	}
	body := object{"id": "chatcmpl-1", "object": "chat.completion", "model": call.Model}
	if !r.NoUsage {
		body["usage"] = object{
			"prompt_tokens": r.Tokens.Input, "completion_tokens": r.Tokens.Output, "total_tokens": r.Tokens.Input + r.Tokens.Output,
			"prompt_tokens_details": object{"cached_tokens": r.Tokens.CacheRead, "cache_write_tokens": r.Tokens.CacheWrite},
		}
	}
	if call.Embed != nil {
		var data []object
		for i := len(r.Vectors) - 1; i >= 0; i-- {
			data = append(data, object{"index": i, "embedding": r.Vectors[i]})
		}
		body["object"], body["data"] = "list", data
		return body
	}
	message := object{"role": "assistant", "content": r.Text, "reasoning_content": r.Thinking}
	finish := map[model.Finish]string{model.Finished: "stop", model.CutOff: "length", model.Refused: "content_filter"}[r.Finish]
	var calls []object
	for _, c := range r.ToolCalls {
		calls = append(calls, object{"id": c.ID, "type": "function", "function": object{"name": c.Name, "arguments": string(c.Arguments)}})
		message["tool_calls"], finish = calls, "tool_calls"
	}
	body["choices"] = []object{{"index": 0, "message": message, "finish_reason": finish}}
	return body
}

func anthropicCall(body gjson.Result) Call {
	call := Call{
		API: model.Anthropic, Body: body, Model: body.Get("model").String(), System: flat(body.Get("system")),
		Tools: texts(body.Get("tools.#.name")), Schema: body.Get("output_config.format.schema").Raw, MaxTokens: int(body.Get("max_tokens").Int()),
	}
	for _, m := range body.Get("messages").Array() {
		turn := eval.Message{Role: m.Get("role").String(), Content: flat(m.Get("content"))}
		var results []eval.Message
		for _, block := range m.Get("content").Array() {
			switch block.Get("type").String() {
			case "tool_use":
				turn.ToolCalls = append(turn.ToolCalls, toolCall(block.Get("id"), block.Get("name"), block.Get("input").Raw))
			case "tool_result":
				results = append(results, eval.Message{Role: "tool", Content: flat(block.Get("content")), ToolCallID: block.Get("tool_use_id").String()})
			}
		}
		call.Messages = appendTurn(call.Messages, turn, results)
	}
	return call
}

func anthropicBody(call Call, r Reply) object {
	if r.Status != 0 {
		kind := map[int]string{401: "authentication_error", 404: "not_found_error", 429: "rate_limit_error", 500: "api_error", 529: "overloaded_error"}[r.Status]
		return object{"type": "error", "error": object{"type": cmp.Or(kind, "invalid_request_error"), "message": r.Text, "details": object{"error_code": r.Code}}}
	}
	content := []object{}
	if r.Thinking != "" {
		content = append(content, object{"type": "thinking", "thinking": r.Thinking, "signature": "c2ln"})
	}
	if r.Text != "" {
		content = append(content, object{"type": "text", "text": r.Text})
	}
	finish := map[model.Finish]string{model.Finished: "end_turn", model.CutOff: "max_tokens", model.Refused: "refusal"}[r.Finish]
	for _, c := range r.ToolCalls {
		content, finish = append(content, object{"type": "tool_use", "id": c.ID, "name": c.Name, "input": c.Arguments}), "tool_use"
	}
	body := object{"id": "msg_1", "type": "message", "role": "assistant", "model": call.Model, "content": content, "stop_reason": finish}
	if !r.NoUsage {
		body["usage"] = object{
			"input_tokens": r.Tokens.Input - r.Tokens.CacheRead - r.Tokens.CacheWrite, "output_tokens": r.Tokens.Output,
			"cache_read_input_tokens": r.Tokens.CacheRead, "cache_creation_input_tokens": r.Tokens.CacheWrite,
		}
	}
	return body
}

func googleCall(body gjson.Result) Call {
	call := Call{
		API: model.Google, Body: body, System: flat(body.Get("systemInstruction.parts")), Embed: texts(body.Get("requests.#.content.parts.0.text")),
		Tools: texts(body.Get("tools.0.functionDeclarations.#.name")), Schema: body.Get("generationConfig.responseJsonSchema").Raw,
		MaxTokens: int(body.Get("generationConfig.maxOutputTokens").Int()),
	}
	for _, m := range body.Get("contents").Array() {
		turn := eval.Message{Role: map[string]string{"user": "user", "model": "assistant"}[m.Get("role").String()], Content: flat(m.Get("parts"))}
		var results []eval.Message
		for _, c := range m.Get("parts.#.functionCall").Array() {
			turn.ToolCalls = append(turn.ToolCalls, toolCall(c.Get("id"), c.Get("name"), c.Get("args").Raw))
		}
		for _, c := range m.Get("parts.#.functionResponse").Array() {
			results = append(results, eval.Message{Role: "tool", Content: c.Get("response.output").String(), ToolCallID: c.Get("id").String()})
		}
		call.Messages = appendTurn(call.Messages, turn, results)
	}
	return call
}

func googleBody(call Call, r Reply) object {
	if r.Status != 0 {
		return object{"error": object{"code": r.Status, "message": r.Text, "status": r.Code}}
	}
	if call.Embed != nil {
		var embeddings []object
		for _, vector := range r.Vectors {
			embeddings = append(embeddings, object{"values": vector})
		}
		return object{"embeddings": embeddings}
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
	finish := map[model.Finish]string{model.Finished: "STOP", model.CutOff: "MAX_TOKENS", model.Refused: "SAFETY"}[r.Finish]
	body := object{"candidates": []object{{"content": object{"role": "model", "parts": parts}, "finishReason": finish}}}
	if !r.NoUsage {
		body["usageMetadata"] = object{
			"promptTokenCount": r.Tokens.Input, "cachedContentTokenCount": r.Tokens.CacheRead,
			"candidatesTokenCount": r.Tokens.Output - thoughts, "thoughtsTokenCount": thoughts,
		}
	}
	return body
}
