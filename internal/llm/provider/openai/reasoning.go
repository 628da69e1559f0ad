package openai

import (
	"github.com/tidwall/gjson"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/llm/provider/wire"
)

// responsesReasoning returns a reply's output items if it has reasoning, or a message with a phase. Both must go back as they came.
func responsesReasoning(output gjson.Result) *eval.Reasoning {
	var items []wire.Object
	needed, dropped := false, false
	for _, item := range output.Array() {
		isReasoning := item.Get("type").Str == "reasoning"
		// Nothing is stored at the server, so it would not find reasoning that only an id stands for.
		if isReasoning && item.Get("encrypted_content").Str == "" && !item.Get("content.0").Exists() {
			dropped = true
			continue
		}
		members := wire.Members(item)
		if dropped {
			delete(members, "id") // With its id, an item is refused unless its reasoning comes too.
		}
		items, needed = append(items, members), needed || isReasoning || item.Get("phase").Str != ""
	}
	if !needed {
		return nil
	}
	return wire.NewReasoning(llm.Responses, items)
}

// chatReasoning gathers what compatible servers add to a chat message and want back under the same names: reasoning_content (DeepSeek
// and others), reasoning (vLLM, Ollama), reasoning_details (OpenRouter) and extra_content (Gemini's thought signatures).
type chatReasoning struct {
	texts, details wire.Blocks
	extra          wire.Raw
	// callExtras has the extra_content of the tool calls that have any, by the call's id.
	callExtras wire.Object
}

// add reads a whole message, or one delta of a stream.
func (c *chatReasoning) add(message gjson.Result, isDelta bool) {
	c.texts.At(0).Add(message, "reasoning_content", "reasoning")
	for _, detail := range message.Get("reasoning_details").Array() {
		if !isDelta || !c.continuesDetail(detail) {
			c.details.Start(0, detail)
		}
		c.details.At(0).Add(detail, "text", "summary", "signature")
	}
	if extra := message.Get("extra_content"); extra.IsObject() {
		c.extra = wire.Raw(extra.Raw)
	}
	for _, call := range message.Get("tool_calls").Array() {
		if extra := call.Get("extra_content"); extra.IsObject() {
			if c.callExtras == nil {
				c.callExtras = wire.Object{}
			}
			c.callExtras[call.Get("id").String()] = wire.Raw(extra.Raw)
		}
	}
}

// continuesDetail reports whether an entry of a delta's reasoning_details is a further piece of the latest one.
func (c *chatReasoning) continuesDetail(detail gjson.Result) bool {
	if len(c.details) == 0 || detail.Get("data").Exists() {
		return false
	}
	latest := c.details.At(0).Start
	return latest.Get("type").Str == detail.Get("type").Str && latest.Get("index").Int() == detail.Get("index").Int()
}

func (c *chatReasoning) reasoning() *eval.Reasoning {
	members := c.texts.At(0).Object()
	var details []wire.Object
	for _, detail := range c.details {
		details = append(details, detail.Object())
		members["reasoning_details"] = details
		delete(members, "reasoning") // It repeats the details.
	}
	if c.extra != nil {
		members["extra_content"] = c.extra
	}
	if len(members)+len(c.callExtras) == 0 {
		return nil
	}
	return wire.NewReasoning(llm.OpenAI, wire.Object{"message": members, "calls": c.callExtras})
}

// addReasoning puts back into a turn what chatReasoning gathered. Plain reasoning is needed only beside tools, and older models
// refuse it elsewhere.
func (turn *message) addReasoning(m *eval.Message, hasTools bool) {
	kept := wire.ReasoningOf(m, llm.OpenAI)
	if !kept.Exists() {
		return
	}
	if turn.Rest = wire.Members(kept.Get("message")); !hasTools {
		delete(turn.Rest, "reasoning_content")
		delete(turn.Rest, "reasoning")
	}
	extras := wire.Members(kept.Get("calls"))
	for i, call := range m.ToolCalls {
		extra := extras[call.ID]
		if extra == nil && i == 0 {
			extra = extras[""] // The server gave no ids, and Gemini signs only the first of parallel calls.
		}
		if extra != nil {
			turn.ToolCalls[i]["extra_content"] = extra
		}
	}
}
