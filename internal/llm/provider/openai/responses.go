package openai

import (
	"cmp"
	"maps"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/llm/provider/wire"
)

// Responses is the Responses protocol.
type Responses struct{ Model string }

// Encode writes a request, which asks the server not to store the reply.
func (c Responses) Encode(r *wire.Request) (string, any, error) {
	input, err := inputItems(r.Messages)
	body := wire.Object{"model": c.Model, "input": input, "store": false}
	if r.System != "" {
		body["instructions"] = r.System
	}
	var tools []wire.Object
	for _, tool := range r.Tools {
		// Strict is the default here, and would make every optional argument required.
		tools = append(tools, wire.Object{
			"type": "function", "name": tool.Name, "description": tool.Description, "parameters": wire.ToolSchema(tool), "strict": false,
		})
		body["tools"] = tools
	}
	params := responsesParams(r.Params)
	if text, _ := params["text"].(map[string]any); r.Schema != nil && text["format"] == nil {
		format := wire.Object{"type": "json_schema", "name": "reply", "strict": true, "schema": wire.Raw(r.Schema)}
		body["text"] = wire.Object{"format": format}
	}
	if wire.Merge(body, params); r.Stream {
		body["stream"] = true
	}
	return "responses", body, err
}

func inputItems(messages []eval.Message) ([]wire.Object, error) {
	items := make([]wire.Object, 0, len(messages))
	for _, m := range messages {
		if output := wire.ReasoningOf(&m, llm.Responses); output.Exists() {
			items = append(items, wire.Objects(output)...)
			continue
		}
		content, err := responsesParts.Content(&m)
		switch {
		case err != nil:
			return nil, err
		case m.Role == "tool":
			items = append(items, wire.Object{"type": "function_call_output", "call_id": m.ToolCallID, "output": content})
		case m.Content != "" || len(m.ToolCalls) == 0:
			items = append(items, wire.Object{"role": m.Role, "content": content})
		}
		for _, call := range m.ToolCalls {
			items = append(items, wire.Object{
				"type": "function_call", "call_id": call.ID, "name": call.Name, "arguments": wire.ArgumentsText(call),
			})
		}
	}
	return items, nil
}

var responsesParts = wire.PartFormat{
	Text: func(text string) wire.Object { return wire.Object{"type": "input_text", "text": text} },
	Attachment: func(a *eval.Attachment, data string) (wire.Object, error) {
		switch {
		case a.IsPDF() && a.URL != "":
			return wire.Object{"type": "input_file", "file_url": a.URL}, nil
		case a.IsPDF():
			return wire.Object{"type": "input_file", "filename": fileName(a), "file_data": attachmentURL(a, data)}, nil
		}
		return wire.Object{"type": "input_image", "image_url": attachmentURL(a, data), "detail": cmp.Or(a.Detail, "auto")}, nil
	},
}

// responsesParams moves the params of chat completions to where Responses has them, since a suite need not know which is used.
func responsesParams(given map[string]any) map[string]any {
	params := maps.Clone(given)
	move := func(from, to, key string, value any) {
		if value == nil {
			return
		}
		inner := map[string]any{key: value}
		own, _ := params[to].(map[string]any)
		maps.Copy(inner, own)
		params[to] = inner
		delete(params, from)
	}
	move("reasoning_effort", "reasoning", "effort", params["reasoning_effort"])
	move("verbosity", "text", "verbosity", params["verbosity"])
	move("response_format", "text", "format", flattenTyped(params["response_format"]))
	if choice := params["tool_choice"]; choice != nil {
		params["tool_choice"] = flattenTyped(choice)
	}
	if tools, ok := params["tools"].([]any); ok {
		flat := make([]any, len(tools))
		for i, tool := range tools {
			flat[i] = flattenTyped(tool)
		}
		params["tools"] = flat
	}
	return params
}

// flattenTyped turns {type: T, T: {…}}, as chat completions write tools and formats, into {type: T, …}.
func flattenTyped(value any) any {
	outer, _ := value.(map[string]any)
	kind, _ := outer["type"].(string)
	inner, ok := outer[kind].(map[string]any)
	if !ok {
		return value
	}
	flat := map[string]any{"type": kind}
	if inner["parameters"] != nil {
		flat["strict"] = false
	}
	maps.Copy(flat, inner)
	return flat
}

// Decode reads a reply.
func (Responses) Decode(body gjson.Result) (llm.Reply, error) {
	if body.Get("status").Str == "failed" {
		return llm.Reply{}, &wire.HTTPError{Status: errorStatus(body.Get("error")), Body: body.Raw, MidStream: true}
	}
	if err := wire.RequireMember(body, "output"); err != nil {
		return llm.Reply{}, err
	}
	usage := body.Get("usage")
	r := llm.Reply{ReportedUSD: reportedCost(usage), Tokens: llm.Tokens{
		Input: wire.IntAt(usage, "input_tokens"), Output: wire.IntAt(usage, "output_tokens"),
		CacheRead:  wire.IntAt(usage, "input_tokens_details.cached_tokens"),
		CacheWrite: wire.IntAt(usage, "input_tokens_details.cache_write_tokens"),
	}}
	r.Reasoning = responsesReasoning(body.Get("output"))
	r.Uncounted = usage.Get("output_tokens").Type == gjson.Null
	ending := body.Get("status").Str
	incomplete := ending == "incomplete"
	if incomplete {
		ending = body.Get("incomplete_details.reason").Str
	}
	r, err := wire.SetFinishReason(r, ending)
	if err != nil {
		return r, err
	}
	if incomplete && r.Finish == llm.Finished {
		r.Finish, r.UnknownEnding = llm.CutOff, ""
	}
	for _, item := range body.Get("output").Array() {
		switch item.Get("type").Str {
		case "function_call":
			r.ToolCalls = append(r.ToolCalls,
				wire.NewToolCall(item.Get("call_id").Str, item.Get("name").Str, item.Get("arguments").String()))
		case "reasoning":
			for _, part := range append(item.Get("summary").Array(), item.Get("content").Array()...) {
				r.Thoughts = eval.JoinThoughts(r.Thoughts, part.Get("text").Str)
			}
		case "message":
			for _, part := range item.Get("content").Array() {
				if r.Text += part.Get("text").Str + part.Get("refusal").Str; part.Get("type").Str == "refusal" {
					r.Finish = llm.Refused
				}
			}
		}
	}
	return r, nil
}

// DecodeStream reads a streamed reply, whose last event repeats the whole of it.
func (c Responses) DecodeStream(s *wire.Stream) (llm.Reply, error) {
	var items []string
	for event, err := range s.Events() {
		if err != nil {
			return llm.Reply{}, err
		}
		switch kind := event.Get("type").Str; kind {
		case "response.output_text.delta":
			s.AddText(event.Get("delta").Str)
		case "response.refusal.delta", "response.function_call_arguments.delta":
			s.MarkStartedIfVisible(event.Get("delta").Str)
		case "response.output_item.done":
			items = append(items, event.Get("item").Raw)
		case "response.completed", "response.incomplete", "response.failed":
			response := event.Get("response")
			// Some gateways do not repeat the items.
			if !response.Get("output.0").Exists() && response.IsObject() {
				response = gjson.Parse(`{"output":[` + strings.Join(items, ",") + "]," + response.Raw[1:])
			}
			if !response.Get("status").Exists() && response.IsObject() {
				response = gjson.Parse(`{"status":"` + strings.TrimPrefix(kind, "response.") + `",` + response.Raw[1:])
			}
			return c.Decode(response)
		case "error":
			failure := event.Get("error")
			if !failure.IsObject() {
				failure = event
			}
			return llm.Reply{}, s.EventError(errorStatus(failure), event.Raw)
		default:
			if err := wire.EmbeddedError(event); err != nil && kind == "" {
				return llm.Reply{}, err
			}
		}
	}
	return llm.Reply{}, wire.ErrUnfinished
}
