package eval

import "slices"

// TraceOf returns the trace of a conversation. An assistant message that only calls tools adds no message step.
func TraceOf(messages []Message) Trace {
	var b traceBuilder
	for _, m := range messages {
		if m.Role == "tool" {
			b.addResult(m.ToolCallID, "", m.TextWithPlaceholders(), false)
		} else {
			b.addMessage(m.Role, m.TextWithPlaceholders(), m.ToolCalls)
		}
	}
	return b.steps
}

// traceBuilder makes a trace from messages, and pairs each tool's result with its call.
type traceBuilder struct {
	steps Trace
	// waiting has the index of each call with no result yet, grouped by the message that made it.
	waiting [][]int
}

func (b *traceBuilder) addMessage(role, text string, calls []ToolCall) {
	parent := 0
	if text != "" || len(calls) == 0 {
		b.steps = append(b.steps, Step{Kind: MessageStep, Role: role, Text: text})
		parent = len(b.steps)
	}
	for i, call := range calls {
		b.addCall(call, parent, i > 0)
	}
}

// addCall adds a call. sameMessage means that it was made together with the call before it.
func (b *traceBuilder) addCall(call ToolCall, parent int, sameMessage bool) {
	if !sameMessage || len(b.waiting) == 0 {
		b.waiting = append(b.waiting, nil)
	}
	latest := &b.waiting[len(b.waiting)-1]
	*latest = append(*latest, len(b.steps))
	b.steps = append(b.steps, Step{Kind: ToolCallStep, CallID: call.ID, Name: call.Name, Arguments: call.Arguments, Parent: parent})
}

// addResult gives a result to its call. Ids may repeat or be absent, so it takes the first waiting call that fits, in the latest
// message that has one. A result with no call shows that the start of the conversation was lost.
func (b *traceBuilder) addResult(id, name, result string, failed bool) {
	fits := func(i int) bool {
		if call := &b.steps[i]; id == "" || call.CallID == "" {
			return name == "" || name == call.Name
		}
		return id == b.steps[i].CallID
	}
	for g, group := range slices.Backward(b.waiting) {
		if at := slices.IndexFunc(group, fits); at >= 0 {
			b.steps[group[at]].Result, b.steps[group[at]].Failed = &result, failed
			if b.waiting[g] = slices.Delete(group, at, at+1); len(b.waiting[g]) == 0 {
				b.waiting = slices.Delete(b.waiting, g, g+1)
			}
			return
		}
	}
	b.steps = append(b.steps, Step{Kind: GapStep, Text: "a tool's result has no call: " + Quote(result)})
}
