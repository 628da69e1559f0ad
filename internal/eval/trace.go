package eval

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
)

// StepKind says what a step of a trace is.
type StepKind string

// The kinds of step.
const (
	MessageStep   StepKind = "message"
	ToolCallStep  StepKind = "tool_call"
	RetrievalStep StepKind = "retrieval"
	// GapStep stands for steps that happened and were not recorded. A trace that has one is partial.
	GapStep StepKind = "gap"
)

// Step is one thing that happened while a target answered a case.
type Step struct {
	Kind StepKind `json:"kind"`
	// Role is who wrote a message: system, user or assistant.
	Role string `json:"role,omitempty"`
	// Text is a message's text, a retrieval's query, or what a gap lacks.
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

// The limits on one trace. The bytes are those of its texts, arguments, results and documents.
const (
	MaxTraceSteps = 10_000
	MaxTraceBytes = 16 << 20
)

// ErrTraceDropped is the error of a metric that needs the trace of an output with TraceDropped.
var ErrTraceDropped = errors.New("the output's trace is needed, and a baseline or a labelling sheet does not keep it; use the run file")

// CheckSize returns an error if the trace is over a limit.
func (t Trace) CheckSize() error {
	if len(t) > MaxTraceSteps {
		return fmt.Errorf("the trace has more than %s steps, which is the limit", Thousands(MaxTraceSteps))
	}
	if t.Size() > MaxTraceBytes {
		return fmt.Errorf("the trace holds more than %d MiB of text, which is the limit", MaxTraceBytes>>20)
	}
	return nil
}

// Size counts the bytes of the trace's texts, arguments, results and documents.
func (t Trace) Size() (size int) {
	for i := range t {
		step := &t[i]
		size += len(step.Text) + len(step.Arguments) + len(step.ResultText())
		for _, d := range step.Documents {
			size += len(d.ID) + len(d.Text)
		}
	}
	return size
}

// Partial reports whether steps are missing from the trace, and what is known of them.
func (t Trace) Partial() (why string, partial bool) {
	if i := slices.IndexFunc(t, func(s Step) bool { return s.Kind == GapStep }); i >= 0 {
		return t[i].Text, true
	}
	return "", false
}

// Replies returns the index of each assistant message that calls no tool. Those are what the agent told the user.
func (t Trace) Replies() (indexes []int) {
	callers := map[int]bool{}
	for i := range t {
		if t[i].Kind == ToolCallStep {
			callers[t[i].Parent] = true
		}
	}
	for i := range t {
		if t[i].Kind == MessageStep && t[i].Role == "assistant" && !callers[i+1] {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

// ResultText returns what a tool answered, or "" if that is not known.
func (s *Step) ResultText() string {
	if s.Result == nil {
		return ""
	}
	return *s.Result
}

// Steps returns what is known of how the output came about: its trace, or else its tool calls and then its text.
// Step numbers in reasons and reports count these from 1.
func (o *Output) Steps() Trace {
	steps := slices.Clip(o.Trace)
	if !slices.ContainsFunc(steps, func(s Step) bool { return s.Kind == ToolCallStep }) {
		for _, call := range o.ToolCalls {
			steps = append(steps, Step{Kind: ToolCallStep, CallID: call.ID, Name: call.Name, Arguments: call.Arguments})
		}
	}
	isAnswer := func(s Step) bool {
		_, answer := SplitThoughts(s.Text)
		return s.Role == "assistant" && (s.Text == o.Text || answer == o.Text)
	}
	if o.Text != "" && !slices.ContainsFunc(steps, isAnswer) {
		steps = append(steps, Step{Kind: MessageStep, Role: "assistant", Text: o.Text})
	}
	return steps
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

// MapTraceTexts replaces each text of the output's trace and documents with what replace returns for it, as masking secrets needs.
// It works on copies, since a trace may share memory with a case or with earlier turns.
func (o *Output) MapTraceTexts(replace func(string) string) {
	documents := func(list []Document) []Document {
		list = slices.Clone(list)
		for i := range list {
			list[i].ID, list[i].Text = replace(list[i].ID), replace(list[i].Text)
		}
		return list
	}
	o.Documents, o.Trace = documents(o.Documents), slices.Clone(o.Trace)
	for i := range o.Trace {
		s := &o.Trace[i]
		s.Text, s.CallID, s.Name, s.Documents = replace(s.Text), replace(s.CallID), replace(s.Name), documents(s.Documents)
		if s.Result != nil {
			s.Result = new(replace(*s.Result))
		}
		if arguments := replace(string(s.Arguments)); arguments != string(s.Arguments) {
			s.Arguments = validArguments(arguments)
		}
	}
}
