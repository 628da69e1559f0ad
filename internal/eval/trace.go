package eval

import (
	"encoding/json"
	"slices"
)

// StepKind says what a step of a trace is.
type StepKind string

// The kinds of step.
const (
	MessageStep   StepKind = "message"
	ToolCallStep  StepKind = "tool_call"
	RetrievalStep StepKind = "retrieval"
)

// Step is one thing that happened while a target answered a case.
type Step struct {
	Kind StepKind `json:"kind"`
	// Role is who wrote a message: system, user or assistant.
	Role string `json:"role,omitempty"`
	// Text is a message's text, or a retrieval's query.
	Text string `json:"text,omitempty"`
	// CallID, Name and Arguments are those of a tool call, as in ToolCall.
	CallID    string          `json:"call_id,omitempty"`
	Name      string          `json:"name,omitempty"`
	Arguments json.RawMessage `json:"arguments,omitzero"`
	// Result is what the tool answered, or nil if that is not known.
	Result *string `json:"result,omitempty"`
	// Failed means that the source of the trace marked the step as an error.
	Failed    bool       `json:"failed,omitzero"`
	Documents []Document `json:"documents,omitzero"`
	// Parent is the number, from 1, of the step that this one is part of, or 0. A tool call's parent is the message that asked for it.
	Parent int `json:"parent,omitzero"`
	// Turn is the number, from 1, of the turn of a live conversation that the step belongs to, or 0.
	Turn int `json:"turn,omitzero"`
	// StartMS counts from the start of the trace. It and DurationMS are nil where they are not known.
	StartMS    *float64 `json:"start_ms,omitempty"`
	DurationMS *float64 `json:"duration_ms,omitempty"`
}

// Trace is the steps of one sample, in the order in which they started.
type Trace []Step

// TraceEnd says why a conversation or a tool loop stopped.
type TraceEnd string

// The ways in which a trace ends.
const (
	EndDone     TraceEnd = "done"
	EndMaxTurns TraceEnd = "max_turns"
	EndMaxSteps TraceEnd = "max_steps"
)

// TraceOf returns the trace of a conversation. An assistant message that only calls tools adds no message step. Since call ids
// may repeat, a tool's result goes to the first call with its id that has no result yet, among the latest message's calls.
func TraceOf(messages []Message) Trace {
	var trace Trace
	latestCalls := 0
	for _, m := range messages {
		if m.Role == "tool" {
			waiting := func(s Step) bool { return s.Kind == ToolCallStep && s.Result == nil && s.CallID == m.ToolCallID }
			if i := slices.IndexFunc(trace[latestCalls:], waiting); i >= 0 {
				trace[latestCalls+i].Result = new(m.TextWithPlaceholders())
			}
			continue
		}
		parent := 0
		if text := m.TextWithPlaceholders(); text != "" || len(m.ToolCalls) == 0 {
			trace = append(trace, Step{Kind: MessageStep, Role: m.Role, Text: text})
			parent = len(trace)
		}
		if len(m.ToolCalls) > 0 {
			latestCalls = len(trace)
		}
		for _, call := range m.ToolCalls {
			trace = append(trace, Step{Kind: ToolCallStep, CallID: call.ID, Name: call.Name, Arguments: call.Arguments, Parent: parent})
		}
	}
	return trace
}

// SetTrace records a trace, and derives from it what the output does not have yet: its text, its tool calls and its documents.
func (o *Output) SetTrace(trace Trace) {
	var text string
	var calls []ToolCall
	var documents []Document
	for _, step := range trace {
		switch {
		case step.Kind == ToolCallStep:
			calls = append(calls, ToolCall{ID: step.CallID, Name: step.Name, Arguments: step.Arguments})
		case step.Kind == RetrievalStep && documents == nil:
			documents = append([]Document{}, step.Documents...)
		case step.Kind == RetrievalStep:
			documents = append(documents, step.Documents...)
		case step.Role == "assistant" && step.Text != "":
			text = step.Text
		}
	}
	if o.Trace = trace; o.Text == "" {
		o.Text = text
	}
	if o.ToolCalls == nil {
		o.ToolCalls = calls
	}
	if o.Documents == nil {
		o.SetDocuments(documents)
	}
}
