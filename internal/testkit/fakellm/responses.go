package fakellm

import (
	"cmp"
	"fmt"
	"maps"

	"github.com/tidwall/gjson"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
)

// responses is OpenAI's Responses.
var responses = protocol{responsesCall, responsesBody, responsesEvents, func(_ Call, r Reply) event {
	return typedEvent("error", object{"code": openAIError(r)["error"].(object)["type"], "message": r.Text, "sequence_number": 0})
}}

func responsesCall(body gjson.Result) Call {
	call := Call{
		API: llm.Responses, Body: body, Model: body.Get("model").String(), System: body.Get("instructions").Str,
		Stream: body.Get("stream").Bool(), MaxTokens: int(body.Get("max_output_tokens").Int()),
		Tools: stringList(body.Get("tools.#.name")), Schema: body.Get("text.format.schema").Raw,
	}
	attachment := func(part gjson.Result) *eval.Attachment {
		if address := cmp.Or(part.Get("image_url").Str, part.Get("file_data").Str, part.Get("file_url").Str); address != "" {
			return attachmentFromURL(address)
		}
		return nil
	}
	if input := body.Get("input"); input.Type == gjson.String {
		call.Messages = []eval.Message{{Role: "user", Content: input.Str}}
		return call
	}
	for _, item := range body.Get("input").Array() {
		switch item.Get("type").Str {
		case "reasoning":
		case "function_call":
			if n := len(call.Messages); n == 0 || call.Messages[n-1].Role != "assistant" {
				call.Messages = append(call.Messages, eval.Message{Role: "assistant"})
			}
			last := &call.Messages[len(call.Messages)-1]
			last.ToolCalls = append(last.ToolCalls, toolCall(item.Get("call_id"), item.Get("name"), item.Get("arguments").Str))
		case "function_call_output":
			result := parseMessage("tool", item.Get("output"), attachment)
			result.ToolCallID = item.Get("call_id").Str
			call.Messages = append(call.Messages, result)
		default:
			call.Messages = append(call.Messages, parseMessage(item.Get("role").Str, item.Get("content"), attachment))
		}
	}
	return call
}

func outputText(text string) object {
	return object{"type": "output_text", "text": text, "annotations": []object{}}
}

func responsesBody(call Call, r Reply) object {
	if r.Status != 0 {
		return openAIError(r)
	}
	output := []object{}
	if r.Thinking != "" {
		summary := []object{{"type": "summary_text", "text": r.Thinking}}
		output = append(output, object{"type": "reasoning", "id": "rs_1", "summary": summary})
		if r.Signature != "" {
			output[0]["encrypted_content"] = r.Signature
		}
	}
	if r.Text != "" {
		output = append(output, object{
			"type": "message", "id": "msg_1", "role": "assistant", "status": "completed", "content": []object{outputText(r.Text)},
		})
	}
	for i, c := range r.ToolCalls {
		output = append(output, object{
			"type": "function_call", "id": fmt.Sprint("fc_", i), "call_id": c.ID, "name": c.Name, "arguments": string(c.Arguments),
		})
	}
	body := object{
		"id": "resp_1", "object": "response", "created_at": 1, "model": call.Model, "status": cmp.Or(r.Ending, "completed"),
		"output": output, "parallel_tool_calls": true, "tool_choice": "auto", "tools": []object{},
	}
	if r.Finish != llm.Finished {
		body["status"], body["incomplete_details"] = "incomplete", object{"reason": r.ending("", "max_output_tokens", "content_filter", "")}
	}
	if !r.NoUsage {
		body["usage"] = object{
			"input_tokens": r.Tokens.Input, "output_tokens": r.Tokens.Output, "total_tokens": r.Tokens.Input + r.Tokens.Output,
			"input_tokens_details":  object{"cached_tokens": r.Tokens.CacheRead, "cache_write_tokens": r.Tokens.CacheWrite},
			"output_tokens_details": object{"reasoning_tokens": 0},
		}
	}
	return body
}

// merged returns a copy of an object with some members replaced.
func merged(original, changes object) object {
	changed := maps.Clone(original)
	maps.Copy(changed, changes)
	return changed
}

func responsesEvents(call Call, r Reply) (events []event) {
	add := func(name string, data object) {
		data["sequence_number"] = len(events)
		events = append(events, typedEvent("response."+name, data))
	}
	whole := responsesBody(call, r)
	add("created", object{"response": merged(whole, object{"status": "in_progress", "output": []object{}, "usage": nil})})
	for i, item := range whole["output"].([]object) {
		at := object{"output_index": i, "item_id": item["id"]}
		switch item["type"] {
		case "message":
			add("output_item.added", object{"output_index": i, "item": merged(item, object{"content": []object{}})})
			add("content_part.added", merged(at, object{"content_index": 0, "part": outputText("")}))
			for _, piece := range splitChunks(r.Text) {
				add("output_text.delta", merged(at, object{"content_index": 0, "delta": piece, "logprobs": []object{}}))
			}
		case "function_call":
			add("output_item.added", object{"output_index": i, "item": merged(item, object{"arguments": ""})})
			for _, piece := range splitChunks(item["arguments"].(string)) {
				add("function_call_arguments.delta", merged(at, object{"delta": piece}))
			}
		default:
			add("output_item.added", object{"output_index": i, "item": item})
		}
		add("output_item.done", object{"output_index": i, "item": item})
	}
	if r.Finish == llm.Finished {
		add("completed", object{"response": whole})
	} else {
		add("incomplete", object{"response": whole})
	}
	return events
}
