package target

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// streamFormat is a well-known way to stream an answer as JSON events.
type streamFormat struct {
	// matches is true only of events that no other format sends.
	matches func(e event) bool
	read    func(a *streamedAnswer, e event) error
	// endMark names, for an error, the event that ends a complete stream. It is "" if the format has none.
	endMark string
}

var providerFormats = []streamFormat{
	{isChat, readChat, "a finish_reason or " + doneMark},
	{isResponses, readResponses, "response.completed"},
	{isAnthropic, readAnthropic, "message_stop"},
	{isGemini, readGemini, "a finishReason"},
	{isVercel, readVercel, "a finish event or " + doneMark},
}

// detectFormat returns the format of a stream, or nil. As in an unstreamed reply, the keys
// of a function's result count only if the suite gives no output path.
func detectFormat(events []event, hasPath bool) *streamFormat {
	for i, f := range providerFormats {
		if slices.ContainsFunc(events, f.matches) {
			return &providerFormats[i]
		}
	}
	if !hasPath && slices.ContainsFunc(events, isFunctionResult) {
		return &streamFormat{read: readFunctionResult}
	}
	return nil
}

func (f *streamFormat) readAll(st *stream, a *streamedAnswer) error {
	for _, e := range st.events {
		if err := f.read(a, e); err != nil {
			return err
		}
	}
	if f.endMark != "" && !a.ended && (!st.done || a.needsEndMark) {
		return fmt.Errorf("the stream ended without %s, so the answer may be cut short", f.endMark)
	}
	return nil
}

// OpenAI's chat completions, and the older completions.

func isChat(e event) bool {
	choice := e.json.Get("choices.0")
	return choice.Get("delta").IsObject() || choice.Get("finish_reason").Exists()
}

func readChat(a *streamedAnswer, e event) error {
	a.setTokens(e.json.Get("usage.prompt_tokens").Int(), e.json.Get("usage.completion_tokens").Int())
	for _, choice := range e.json.Get("choices").Array() {
		if choice.Get("index").Int() != 0 {
			continue
		}
		delta := choice.Get("delta")
		a.thoughts.WriteString(cmp.Or(delta.Get("reasoning_content").Str, delta.Get("reasoning").Str))
		a.addText(e, cmp.Or(delta.Get("content").Str, choice.Get("text").Str))
		for _, text := range delta.Get(`content.#(type=="text")#.text`).Array() {
			a.addText(e, text.Str)
		}
		if refusal := delta.Get("refusal").Str; refusal != "" {
			a.Refused = true
			a.addText(e, refusal)
		}
		for _, part := range delta.Get("tool_calls").Array() {
			c := a.findOrStartCall(e, part.Get("index").Raw, part.Get("id").Str)
			c.name, c.arguments = cmp.Or(c.name, part.Get("function.name").Str), append(c.arguments, asText(part.Get("function.arguments")))
		}
		if reason := choice.Get("finish_reason").Str; reason != "" {
			a.ended = true
			return a.setFinishReason(reason)
		}
	}
	return nil
}

// OpenAI's Responses.

func isResponses(e event) bool {
	kind := e.kind()
	return kind == "response.output_text.delta" || strings.HasPrefix(kind, "response.") && e.json.Get("response").IsObject()
}

func readResponses(a *streamedAnswer, e event) error {
	switch kind, item, response := e.kind(), e.json.Get("item"), e.json.Get("response"); kind {
	case "response.created":
		a.needsEndMark, a.ended = true, false
	case "response.output_text.delta", "response.refusal.delta":
		a.Refused = a.Refused || kind == "response.refusal.delta"
		a.addText(e, e.json.Get("delta").Str)
	case "response.reasoning_text.delta", "response.reasoning_summary_text.delta":
		a.thoughts.WriteString(e.json.Get("delta").Str)
	case "response.output_item.added", "response.output_item.done":
		if item.Get("type").Str == "function_call" {
			c := a.findOrStartCall(e, "", item.Get("call_id").Str)
			c.name, c.arguments = item.Get("name").Str, []string{item.Get("arguments").Str}
		}
	case "response.completed", "response.incomplete":
		a.ended = true
		a.setTokens(response.Get("usage.input_tokens").Int(), response.Get("usage.output_tokens").Int())
		if kind == "response.incomplete" {
			return a.setFinishReason(cmp.Or(response.Get("incomplete_details.reason").Str, "length"))
		}
	case "response.failed":
		return fmt.Errorf("the stream reported an error: %s", cmp.Or(response.Get("error.message").Str, kind))
	}
	return nil
}

// Anthropic's Messages.

func isAnthropic(e event) bool {
	return e.kind() == "message_start" && e.json.Get("message").IsObject() || e.kind() == "content_block_delta"
}

func readAnthropic(a *streamedAnswer, e event) error {
	for _, usage := range []gjson.Result{e.json.Get("message.usage"), e.json.Get("usage")} {
		cached := usage.Get("cache_read_input_tokens").Int() + usage.Get("cache_creation_input_tokens").Int()
		a.setTokens(usage.Get("input_tokens").Int()+cached, usage.Get("output_tokens").Int())
	}
	switch index, block, delta := e.json.Get("index").Raw, e.json.Get("content_block"), e.json.Get("delta"); e.kind() {
	case "message_start":
		a.needsEndMark, a.ended = true, false
		for _, c := range a.calls {
			c.key = "" // each message numbers its blocks from 0
		}
	case "content_block_start":
		a.addText(e, block.Get("text").Str)
		if block.Get("type").Str == "tool_use" {
			c := a.newCall(e, index, block.Get("id").Str)
			c.name, c.arguments = block.Get("name").Str, []string{asText(block.Get("input"))}
		}
	case "content_block_delta":
		a.thoughts.WriteString(delta.Get("thinking").Str)
		a.addText(e, delta.Get("text").Str)
		// The input of a tool that Anthropic runs itself comes the same way, and has no call here.
		i := slices.IndexFunc(a.calls, func(c *partialCall) bool { return c.key == index })
		if part := delta.Get("partial_json").Str; part != "" && i >= 0 {
			c := a.calls[i]
			c.arguments[0] = "" // the {} that the block began with
			c.arguments = append(c.arguments, part)
		}
	case "message_delta":
		return a.setFinishReason(delta.Get("stop_reason").Str)
	case "message_stop":
		a.ended = true
	}
	return nil
}

// Gemini's streamGenerateContent.

func isGemini(e event) bool {
	return e.json.Get("candidates.0.content.parts").Exists() || e.json.Get("candidates.0.finishReason").Exists() ||
		e.json.Get("promptFeedback.blockReason").Exists()
}

func readGemini(a *streamedAnswer, e event) error {
	usage := e.json.Get("usageMetadata")
	a.setTokens(usage.Get("promptTokenCount").Int(), usage.Get("candidatesTokenCount").Int()+usage.Get("thoughtsTokenCount").Int())
	if e.json.Get("promptFeedback.blockReason").Exists() {
		a.Refused, a.ended = true, true
	}
	for _, candidate := range e.json.Get("candidates").Array() {
		if candidate.Get("index").Int() != 0 {
			continue
		}
		for _, part := range candidate.Get("content.parts").Array() {
			if call := part.Get("functionCall"); call.Exists() {
				c := a.newCall(e, "", call.Get("id").Str)
				c.name, c.arguments = call.Get("name").Str, []string{asText(call.Get("args"))}
			} else if part.Get("thought").Bool() {
				a.thoughts.WriteString(part.Get("text").Str)
			} else {
				a.addText(e, part.Get("text").Str)
			}
		}
		if reason := candidate.Get("finishReason").Str; reason != "" {
			a.ended = true
			return a.setFinishReason(reason)
		}
	}
	return nil
}

// The UI message stream of Vercel's AI SDK.

func isVercel(e event) bool {
	kind := e.kind()
	return kind == "text-delta" && e.json.Get("delta").Exists() ||
		slices.Contains([]string{"start-step", "text-start", "reasoning-start", "tool-input-available"}, kind)
}

func readVercel(a *streamedAnswer, e event) error {
	switch kind := e.kind(); kind {
	case "text-delta":
		a.addText(e, e.json.Get("delta").Str)
	case "reasoning-delta":
		a.thoughts.WriteString(e.json.Get("delta").Str)
	case "tool-input-start", "tool-input-available", "tool-input-error":
		c := a.findOrStartCall(e, "", e.json.Get("toolCallId").Str)
		c.name, c.arguments = e.json.Get("toolName").Str, []string{asText(e.json.Get("input"))}
	case "abort":
		return errors.New("the stream reported an error: the answer was aborted")
	case "finish":
		a.ended = true
		return a.setFinishReason(e.json.Get("finishReason").Str)
	}
	return nil
}

// The keys of a function's result, spread over events.

// isFunctionResult is false of an event with a type, whose "output" may well be a tool's.
func isFunctionResult(e event) bool {
	output := e.json.Get("output")
	isText := output.Type == gjson.String || output.Type == gjson.Null && output.Exists()
	return isText && e.mayHoldAnswer() && !e.json.Get("type").Exists()
}

func readFunctionResult(a *streamedAnswer, e event) error {
	if isFunctionResult(e) {
		a.addText(e, e.json.Get("output").Str)
	}
	calls, err := readToolCalls(e.json)
	if err != nil {
		return err
	}
	for _, call := range calls {
		c := a.newCall(e, "", call.ID)
		c.name, c.arguments = call.Name, []string{string(call.Arguments)}
	}
	a.Context = appendNewPassages(a.Context, e.json.Get("context"))
	return readUsage(e.json, &a.Output)
}
