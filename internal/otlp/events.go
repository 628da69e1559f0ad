package otlp

import (
	"cmp"
	"encoding/json"
	"slices"
	"time"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/event"
)

// NotWhole starts the error of an event whose trace is partial.
const NotWhole = "the trace is not whole: "

// maxPassages limits the retrieved passages that are copied into each event of a trace.
const maxPassages = 100

// CallEvent returns one of the trace's calls, which must have text, as an event. Its context is what had been retrieved by then.
func (t *Trace) CallEvent(c *Call) *event.Event {
	e := &event.Event{
		RequestID: t.ID + "-" + c.ID, TraceID: t.ID, Time: eventTime(c.End), Input: eventInput(c.Input), Output: answer(c.Reply),
		ToolCalls: c.Reply.ToolCalls, Model: c.Model, LatencyMS: milliseconds(c.Start, c.End), CostUSD: c.CostUSD,
		InputTokens: c.Tokens.Input, OutputTokens: c.Tokens.Output, Tokens: c.Tokens.Input + c.Tokens.Output, Fields: c.ending(),
	}
	labels := c.Span
	for s, depth := t.byID[c.Parent], 0; s != nil && depth < maxDepth; s, depth = t.byID[s.Parent], depth+1 {
		labels.fillFrom(s)
	}
	e.Conversation, e.Tags, e.Context, e.Force = cmp.Or(labels.Conversation, t.ID), labels.Tags, labels.Context, labels.Force
	for _, s := range t.steps {
		if labels.Context != nil || s.start > c.End && c.End > 0 {
			break
		}
		for _, d := range s.Documents {
			if d.Text != "" && len(e.Context) < maxPassages {
				e.Context = append(e.Context, d.Text)
			}
		}
	}
	return e
}

// Event returns the whole trace as one event, whose request id is the trace's. If the trace cannot be scored, the event's
// Error says why. It returns nil for an empty trace.
func (t *Trace) Event(prices Prices) *event.Event {
	if t.IsEmpty() {
		return nil
	}
	var labels Span
	for _, s := range t.spans {
		labels.fillFrom(s)
	}
	start, end := t.bounds()
	input := t.input()
	e := &event.Event{
		RequestID: t.ID, TraceID: t.ID, Time: eventTime(end), Input: eventInput(input), Trace: t.Steps(opening(input)),
		Error: t.unscorable(input), Conversation: cmp.Or(labels.Conversation, t.ID), Tags: labels.Tags, Force: labels.Force,
	}
	if err := e.Trace.CheckSize(); err != nil {
		e.Trace, e.Error = nil, err.Error()
		return e
	}
	output := eval.Output{Context: labels.Context}
	output.SetTrace(t.Steps(nil))
	if len(t.Calls) > 0 {
		last := slices.MaxFunc(t.Calls, func(a, b *Call) int { return cmp.Or(cmp.Compare(a.End, b.End), -1) })
		e.Model, e.Fields, output.Text = last.Model, last.ending(), cmp.Or(answer(last.Reply), output.Text)
	}
	e.Output, e.ToolCalls, e.Context = output.Text, output.ToolCalls, output.Context
	if t.Partial == "" { // The time and usage of a part would pass for the whole.
		tokens, cost := t.Usage(prices)
		e.InputTokens, e.OutputTokens, e.Tokens, e.CostUSD = tokens.Input, tokens.Output, tokens.Input+tokens.Output, cost
		e.LatencyMS = milliseconds(start, end)
	}
	return e
}

// ending returns the fields by which an event says that its answer was cut off or refused, or nil.
func (c *Call) ending() map[string]any {
	if c.FinishReason == "" {
		return nil
	}
	return map[string]any{"finish_reason": c.FinishReason}
}

func (t *Trace) unscorable(input []eval.Message) string {
	switch {
	case t.Partial != "":
		return NotWhole + t.Partial
	case len(t.Calls) == 0:
		return "the trace has no model call: add the instrumentation of the model's SDK"
	case t.Calls[len(t.Calls)-1].Failed:
		return "the trace's last model call failed, so it has no answer"
	case t.Unread() != nil || input == nil:
		return ErrNoText.Error()
	}
	return ""
}

// input returns what the application was asked. That is the first prompt, unless an agent's or a chain's span around it shows
// that the application had already worked the question into a template.
func (t *Trace) input() (prompt []eval.Message) {
	i := slices.IndexFunc(t.Calls, func(c *Call) bool { return c.Input != nil })
	if i < 0 {
		return nil
	}
	prompt = t.Calls[i].Input
	var question []eval.Message
	for s, depth := t.byID[t.Calls[i].Parent], 0; s != nil && depth < maxDepth; s, depth = t.byID[s.Parent], depth+1 {
		if s.Kind != ModelSpan && lastUserMessage(s.Input) >= 0 {
			question = s.Input
		}
	}
	if at := lastUserMessage(prompt); question == nil || at >= 0 && prompt[at].Content == question[lastUserMessage(question)].Content {
		return prompt
	}
	return question
}

// opening returns the input as steps, for a judge to read before the rest. Tool calls that came before the trace are not its own.
func opening(input []eval.Message) (steps eval.Trace) {
	for _, m := range input {
		if m.Role != "tool" && m.Content != "" {
			steps = append(steps, eval.Step{Kind: eval.MessageStep, Role: m.Role, Text: m.Content})
		}
	}
	return steps
}

// IsAnswerTool reports whether a tool is one through which smolagents, any-agent or Pydantic AI make a model give its final answer.
func IsAnswerTool(name string) bool {
	return name == "final_answer" || name == "final_output" || name == "final_result"
}

// answer returns a reply's text, or else the answer that it gave through a tool.
func answer(reply *eval.Message) string {
	if reply == nil {
		return ""
	}
	for _, call := range reply.ToolCalls {
		if reply.Content == "" && IsAnswerTool(call.Name) {
			var arguments map[string]any
			if eval.DecodeJSON(call.Arguments, &arguments) == nil && len(arguments) == 1 && arguments["answer"] != nil {
				return eval.Text(arguments["answer"])
			}
			return string(call.Arguments)
		}
	}
	return reply.Content
}

// eventInput returns a lone question as text, and anything longer as the JSON value of chat messages.
func eventInput(messages []eval.Message) (input any) {
	switch {
	case messages == nil:
		return ""
	case len(messages) == 1 && messages[0].Role == "user":
		return messages[0].Content
	}
	encoded, _ := json.Marshal(messages) // Arguments are valid JSON, so messages can be encoded and decoded.
	_ = eval.DecodeJSON(encoded, &input)
	return input
}

func eventTime(unixNano int64) time.Time {
	if unixNano == 0 {
		return time.Time{}
	}
	return time.Unix(0, unixNano).UTC()
}
