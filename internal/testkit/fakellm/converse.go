package fakellm

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
)

// converse is Bedrock's Converse, and Titan's embeddings.
var converse = protocol{converseCall, converseBody, converseEvents, func(c Call, r Reply) event {
	name := map[int]string{400: "validationException", 429: "throttlingException"}[r.Status]
	return event{cmp.Or(name, "modelStreamErrorException"), converseBody(c, r)}
}}

func converseCall(body gjson.Result) Call {
	call := Call{
		API: llm.Converse, Body: body, System: contentText(body.Get("system")), Embed: stringList(body.Get("inputText")),
		Tools: stringList(body.Get("toolConfig.tools.#.toolSpec.name")), MaxTokens: int(body.Get("inferenceConfig.maxTokens").Int()),
		Schema: body.Get("outputConfig.textFormat.structure.jsonSchema.schema").Str,
	}
	attachment := func(part gjson.Result) *eval.Attachment {
		if image := part.Get("image"); image.Exists() {
			return inlineAttachment("image/"+image.Get("format").Str, image.Get("source.bytes").Str)
		}
		if document := part.Get("document"); document.Exists() {
			return inlineAttachment("application/"+document.Get("format").Str, document.Get("source.bytes").Str)
		}
		return nil
	}
	for _, m := range body.Get("messages").Array() {
		message := parseMessage(m.Get("role").Str, m.Get("content"), attachment)
		for _, c := range m.Get("content.#.toolUse").Array() {
			message.ToolCalls = append(message.ToolCalls, toolCall(c.Get("toolUseId"), c.Get("name"), c.Get("input").Raw))
		}
		var results []eval.Message
		for _, c := range m.Get("content.#.toolResult").Array() {
			result := parseMessage("tool", c.Get("content"), attachment)
			result.ToolCallID = c.Get("toolUseId").Str
			results = append(results, result)
		}
		call.Messages = appendTurn(call.Messages, message, results)
	}
	return call
}

func converseBody(call Call, r Reply) object {
	switch {
	case r.Status != 0:
		return object{"message": r.Text, "__type": r.Code}
	case call.Embed != nil:
		return object{"embedding": r.Vectors[0], "inputTextTokenCount": r.Tokens.Input}
	}
	content := []object{}
	if r.Thinking != "" {
		thinking := object{"text": r.Thinking}
		if r.Signature != "" {
			thinking["signature"] = r.Signature
		}
		content = append(content, object{"reasoningContent": object{"reasoningText": thinking}})
	}
	if r.Text != "" {
		content = append(content, object{"text": r.Text})
	}
	for _, c := range r.ToolCalls {
		content = append(content, object{"toolUse": object{"toolUseId": c.ID, "name": c.Name, "input": c.Arguments}})
	}
	body := object{
		"output": object{"message": object{"role": "assistant", "content": content}}, "metrics": object{"latencyMs": 1},
		"stopReason": r.ending("end_turn", "max_tokens", "content_filtered", "tool_use"),
	}
	if t := r.Tokens; !r.NoUsage {
		body["usage"] = object{
			"inputTokens": t.Input - t.CacheRead - t.CacheWrite, "outputTokens": t.Output, "totalTokens": t.Input + t.Output,
			"cacheReadInputTokens": t.CacheRead, "cacheWriteInputTokens": t.CacheWrite,
		}
	}
	return body
}

func converseEvents(call Call, r Reply) []event {
	whole := converseBody(call, r)
	events := []event{{"messageStart", object{"role": "assistant"}}}
	for i, block := range whole["output"].(object)["message"].(object)["content"].([]object) {
		deltas := func(text string, delta func(piece string) object) {
			for _, piece := range splitChunks(text) {
				events = append(events, event{"contentBlockDelta", object{"contentBlockIndex": i, "delta": delta(piece)}})
			}
			events = append(events, event{"contentBlockStop", object{"contentBlockIndex": i}})
		}
		switch use, isCall := block["toolUse"].(object); {
		case isCall:
			start := object{"toolUse": object{"toolUseId": use["toolUseId"], "name": use["name"]}}
			events = append(events, event{"contentBlockStart", object{"contentBlockIndex": i, "start": start}})
			deltas(string(use["input"].(json.RawMessage)), func(piece string) object { return object{"toolUse": object{"input": piece}} })
		case block["text"] != nil:
			deltas(r.Text, func(piece string) object { return object{"text": piece} })
		default:
			deltas(r.Thinking, func(piece string) object { return object{"reasoningContent": object{"text": piece}} })
			if r.Signature != "" {
				signature := object{"contentBlockIndex": i, "delta": object{"reasoningContent": object{"signature": r.Signature}}}
				events = slices.Insert(events, len(events)-1, event{"contentBlockDelta", signature})
			}
		}
	}
	return append(events,
		event{"messageStop", object{"stopReason": whole["stopReason"]}},
		event{"metadata", object{"usage": whole["usage"], "metrics": whole["metrics"]}})
}
