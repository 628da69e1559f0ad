// Package openai speaks OpenAI's protocols: chat completions, Responses,
// embeddings and batches. It tolerates what compatible servers add or leave out.
package openai

import (
	"cmp"
	"errors"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/llm/provider/wire"
)

// Chat is the chat-completions protocol.
type Chat struct{ Model string }

// chatRequest has the members of every request as fields, which are cheaper to encode than a map's.
type chatRequest struct {
	Model    string      `json:"model"`
	Messages []message   `json:"messages"`
	Rest     wire.Object `json:",embed"` //nolint:staticcheck // it does not know this option of json v2
}

type message struct {
	Role       string        `json:"role"`
	Content    any           `json:"content,omitzero"`
	ToolCalls  []wire.Object `json:"tool_calls,omitempty"`
	ToolCallID string        `json:"tool_call_id,omitempty"`
	Rest       wire.Object   `json:",embed"` //nolint:staticcheck // as in chatRequest
}

// Encode writes a request.
func (c Chat) Encode(r *wire.Request) (string, any, error) {
	messages, err := chatMessages(r)
	body := wire.Object{}
	var tools []wire.Object
	for _, tool := range r.Tools {
		function := wire.Object{"name": tool.Name, "description": tool.Description, "parameters": wire.ToolSchema(tool)}
		tools = append(tools, wire.Object{"type": "function", "function": function})
		body["tools"] = tools
	}
	// The user's own format replaces this one whole: a mix of the two is valid nowhere.
	if r.Schema != nil && r.Params["response_format"] == nil {
		schema := wire.Object{"name": "reply", "strict": true, "schema": wire.Raw(r.Schema)}
		body["response_format"] = wire.Object{"type": "json_schema", "json_schema": schema}
	}
	if r.Stream && r.StreamUsage {
		body["stream_options"] = wire.Object{"include_usage": true}
	}
	if wire.Merge(body, r.Params); r.Stream {
		body["stream"] = true
	}
	return "chat/completions", &chatRequest{Model: c.Model, Messages: messages, Rest: body}, err
}

func chatMessages(r *wire.Request) ([]message, error) {
	messages := make([]message, 0, len(r.Messages)+1)
	if r.System != "" {
		messages = append(messages, message{Role: "system", Content: r.System})
	}
	// A tool's result can hold only text here, so its attachments follow the round's results in a user turn.
	var fromTools []eval.Part
	for i, m := range r.Messages {
		if m.Role == "tool" {
			fromTools, m.Parts = append(fromTools, wire.AttachmentsOnly(&m).Parts...), nil
		}
		content, err := chatParts.Content(&m)
		if err != nil {
			return nil, err
		}
		turn := message{Role: m.Role, Content: content, ToolCallID: m.ToolCallID}
		for _, call := range m.ToolCalls {
			function := wire.Object{"name": call.Name, "arguments": wire.ArgumentsText(call)}
			turn.ToolCalls = append(turn.ToolCalls, wire.Object{"id": call.ID, "type": "function", "function": function})
		}
		turn.addReasoning(&m, len(r.Tools) > 0)
		messages = append(messages, turn)
		if fromTools != nil && (i+1 == len(r.Messages) || r.Messages[i+1].Role != "tool") {
			if content, err = chatParts.Encode(&eval.Message{Parts: fromTools}); err != nil {
				return nil, err
			}
			messages, fromTools = append(messages, message{Role: "user", Content: content}), nil
		}
	}
	return messages, nil
}

var chatParts = wire.PartFormat{
	Text: func(text string) wire.Object { return wire.Object{"type": "text", "text": text} },
	Attachment: func(a *eval.Attachment, data string) (wire.Object, error) {
		switch {
		case a.IsPDF() && a.URL != "":
			return nil, errors.New("chat completions cannot take a PDF by its URL; give its path, or set the provider's api to responses")
		case a.IsPDF():
			return wire.Object{"type": "file", "file": wire.Object{"filename": fileName(a), "file_data": attachmentURL(a, data)}}, nil
		}
		image := wire.Object{"url": attachmentURL(a, data)}
		if a.Detail != "" {
			image["detail"] = a.Detail
		}
		return wire.Object{"type": "image_url", "image_url": image}, nil
	},
}

// attachmentURL returns an attachment's URL, or else a data URL.
func attachmentURL(a *eval.Attachment, data string) string {
	return cmp.Or(a.URL, "data:"+a.MediaType+";base64,"+data)
}

func fileName(a *eval.Attachment) string { return cmp.Or(a.Name, "document.pdf") }

// Decode reads a reply.
func (Chat) Decode(body gjson.Result) (llm.Reply, error) {
	choice := body.Get("choices.0")
	answer := choice.Get("message")
	if err := cmp.Or(wire.EmbeddedError(choice), wire.RequireMember(body, "choices.0.message")); err != nil {
		return llm.Reply{}, err
	}
	r := llm.Reply{Text: contentText(answer.Get("content")), Thoughts: reasoningText(answer)}
	for _, call := range answer.Get("tool_calls").Array() {
		r.ToolCalls = append(r.ToolCalls,
			wire.NewToolCall(call.Get("id").String(), call.Get("function.name").Str, call.Get("function.arguments").String()))
	}
	if call := answer.Get("function_call"); call.Get("name").Str != "" && r.ToolCalls == nil { // the reply to params.functions
		r.ToolCalls = []eval.ToolCall{wire.NewToolCall("", call.Get("name").Str, call.Get("arguments").String())}
	}
	var reasoning chatReasoning
	reasoning.add(answer, false)
	r.Reasoning = reasoning.reasoning()
	return completeChatReply(r, choice, answer.Get("refusal").Str, body.Get("usage"))
}

// DecodeStream reads a streamed reply. The reply is complete if it has a finish reason, or a token count and then
// [DONE]. [DONE] alone is not enough, since gateways also send it after their upstream has failed.
func (Chat) DecodeStream(s *wire.Stream) (llm.Reply, error) {
	var last, usage gjson.Result // last is the choice that has the finish reason
	var reasoning chatReasoning
	refusal, done := "", false
	for event, err := range s.Events() {
		if err != nil {
			return llm.Reply{}, err
		}
		if done = event.Raw == wire.DoneEvent; done {
			break
		}
		if failure := event.Get("error"); failure.Type != gjson.Null {
			return llm.Reply{}, s.EventError(errorStatus(failure), event.Raw)
		}
		for _, path := range [...]string{"x_groq.usage", "usage"} {
			if counted := event.Get(path); counted.IsObject() {
				usage = counted
			}
		}
		for _, choice := range event.Get("choices").Array() {
			if choice.Get("index").Int() != 0 {
				continue
			}
			if err := wire.EmbeddedError(choice); err != nil {
				return llm.Reply{}, err
			}
			if choice.Get("finish_reason").Str != "" {
				last = choice
			}
			if s.KeepReasoning {
				reasoning.add(choice.Get("delta"), true)
			}
			refusal += addDelta(s, choice.Get("delta"))
		}
	}
	if !last.Exists() && (!done || !usage.Exists()) {
		return llm.Reply{}, wire.ErrUnfinished
	}
	reply := s.Reply()
	reply.Reasoning = reasoning.reasoning()
	return completeChatReply(reply, last, refusal, usage)
}

// addDelta adds a piece to the stream's reply, and returns the piece of a refusal that it has.
func addDelta(s *wire.Stream, delta gjson.Result) (refusal string) {
	s.AddThoughts(reasoningText(delta))
	s.AddText(contentText(delta.Get("content")))
	for _, call := range delta.Get("tool_calls").Array() {
		index := int(call.Get("index").Int())
		s.StartCall(index, call.Get("id").String(), call.Get("function.name").Str)
		s.AddArguments(index, call.Get("function.arguments").String())
	}
	refusal = delta.Get("refusal").Str
	s.MarkStartedIfVisible(refusal)
	return refusal
}

// completeChatReply adds the finish reason, the token counts and the reported cost.
func completeChatReply(r llm.Reply, choice gjson.Result, refusal string, usage gjson.Result) (llm.Reply, error) {
	r.Tokens, r.ReportedUSD = chatTokens(usage), reportedCost(usage)
	r.Uncounted = r.Tokens.Output == 0 && usage.Get("completion_tokens").Type == gjson.Null
	reason := choice.Get("finish_reason").Str
	// OpenRouter may report "stop" for a reply that the upstream provider reported as failed.
	if native := choice.Get("native_finish_reason").Str; native != "" {
		if finish, _ := llm.ParseFinishReason(native); finish.Failed() {
			reason = native
		}
	}
	r, err := wire.SetFinishReason(r, reason)
	if err == nil && refusal != "" {
		r.Text, r.Finish = refusal, llm.Refused
	}
	return r, err
}

// errorStatus returns the status that an error in a stream or a batch would have had as the answer to a call.
func errorStatus(failure gjson.Result) int {
	if code := int(failure.Get("code").Int()); code >= http.StatusBadRequest && code < 600 {
		return code
	}
	switch kind := failure.Get("code").Str + " " + failure.Get("type").Str; {
	case strings.Contains(kind, "rate_limit"), strings.Contains(kind, "too_many_requests"), strings.Contains(kind, "quota"):
		return http.StatusTooManyRequests
	case strings.Contains(kind, "invalid"), strings.Contains(kind, "image"), strings.Contains(kind, "policy"),
		strings.Contains(kind, "content_filter"), strings.Contains(kind, "context_length"):
		return http.StatusBadRequest
	}
	return http.StatusInternalServerError
}

// contentText reads content, which some compatible servers give as a list of parts.
func contentText(content gjson.Result) string {
	if !content.IsArray() {
		return content.String()
	}
	var all strings.Builder
	for _, part := range content.Get(`#(type=="text")#.text`).Array() {
		all.WriteString(part.Str)
	}
	return all.String()
}

// reasoningText reads the reasoning of a message or a delta. Some servers give the same under two names.
func reasoningText(message gjson.Result) string {
	if text := cmp.Or(message.Get("reasoning_content").Str, message.Get("reasoning").Str); text != "" {
		return text
	}
	var all strings.Builder
	for _, part := range message.Get(`content.#(type!="text")#`).Array() {
		all.WriteString(cmp.Or(contentText(part.Get("thinking")), part.Get("text").Str))
	}
	if all.Len() == 0 {
		for _, detail := range message.Get("reasoning_details").Array() {
			all.WriteString(detail.Get("text").Str + detail.Get("summary").Str)
		}
	}
	return all.String()
}

func chatTokens(usage gjson.Result) llm.Tokens {
	t := llm.Tokens{Input: wire.IntAt(usage, "prompt_tokens"), Output: wire.IntAt(usage, "completion_tokens")}
	if details := usage.Get("prompt_tokens_details"); details.Exists() {
		t.CacheRead, t.CacheWrite = wire.IntAt(details, "cached_tokens"), wire.IntAt(details, "cache_write_tokens")
	}
	// Some compatible servers count reasoning in the total alone.
	if t.Input > 0 {
		t.Output = max(t.Output, wire.IntAt(usage, "total_tokens")-t.Input)
	}
	return t
}

// reportedCost returns what OpenRouter or Perplexity says that a call cost, or nil.
func reportedCost(usage gjson.Result) *float64 {
	cost := usage.Get("cost")
	if cost.IsObject() {
		cost = cost.Get("total_cost")
	}
	if cost.Type != gjson.Number || cost.Num < 0 {
		return nil
	}
	// With the user's own key for the upstream provider, cost is only OpenRouter's fee.
	if usage.Get("is_byok").Bool() {
		return new(cost.Num + usage.Get("cost_details.upstream_inference_cost").Num)
	}
	return new(cost.Num)
}
