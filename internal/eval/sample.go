package eval

import (
	"encoding/json"
	"strings"
)

// ToolCall is a model's request to call one of the suite's tools.
type ToolCall struct {
	ID   string `json:"id,omitempty"`
	Name string `json:"name"`
	// Arguments is always valid JSON: what a model garbled is kept as a JSON string.
	// With omitempty, the journal's encoder would drop {}.
	Arguments json.RawMessage `json:"arguments,omitzero"`
	// Turn is the conversation's turn in which the call was made. It is set only in a baseline, which has no trace to tell that.
	Turn int `json:"turn,omitzero"`
}

// Output is what a target answered, with the tokens, cost and time that it took.
type Output struct {
	Text string `json:"output"`
	// Structured marks an answer that was given as a JSON value and not as text. Text has that value as JSON.
	Structured bool `json:"structured,omitzero"`
	// Thoughts is the reasoning that came before the answer. No metric sees it.
	Thoughts  string     `json:"thoughts,omitempty"`
	ToolCalls []ToolCall `json:"tool_calls,omitempty"`
	// ToolsOffered marks the answer of a model that was given tools. Its text is therefore never read as a tool call.
	ToolsOffered bool `json:"tools_offered,omitzero"`
	// Context is what the target retrieved, or else the case's own context. It is empty, and not nil, when the target retrieved nothing.
	Context []string `json:"context,omitzero"`
	// ContextFromCase marks an application's answer whose Context is the case's own, since it gave none.
	ContextFromCase bool `json:"context_from_case,omitzero"`
	// Documents is what the target retrieved, best first. It is empty, and not nil, when the target retrieved nothing.
	Documents []Document `json:"documents,omitzero"`
	// Trace is every step that led to the answer, or nil if only the answer is known. Ended says why the steps stopped.
	Trace Trace    `json:"trace,omitempty"`
	Ended TraceEnd `json:"ended,omitempty"`
	// TraceDropped marks an output that had a trace before it was stored in a baseline. A metric that needs the trace cannot score it.
	TraceDropped bool `json:"trace_dropped,omitzero"`
	// CutOff marks an answer that hit the token limit. Refused marks one that the provider withheld.
	CutOff  bool `json:"cut_off,omitzero"`
	Refused bool `json:"refused,omitzero"`
	// UnknownEnding is the server's word for why the answer ended, if assay does not know that word, or else NoEnding.
	UnknownEnding string `json:"unknown_ending,omitempty"`
	// Masked marks an answer in which a secret was replaced before it was scored.
	Masked bool `json:"masked,omitzero"`
	// Tokens is InputTokens plus OutputTokens. A count that nobody reported is 0, which TokenCounts tells from a real 0.
	Tokens       int `json:"tokens"`
	InputTokens  int `json:"input_tokens,omitzero"`
	OutputTokens int `json:"output_tokens,omitzero"`
	// ZeroTokens means that both counts were reported and at least one is really 0.
	ZeroTokens bool `json:"zero_tokens,omitzero"`
	// CostUSD is the answer's list price, or nil where that is unknown.
	CostUSD *float64 `json:"cost_usd,omitempty"`
	// LatencyMS is nil where nothing was timed: recorded, cached and batched answers.
	LatencyMS *float64 `json:"latency_ms,omitempty"`
	// FirstTokenMS is the time to the first token of a streamed answer, and otherwise nil.
	FirstTokenMS *float64 `json:"first_token_ms,omitempty"`
}

// SeparateThoughts moves the thoughts that the text begins with to Thoughts.
func (o *Output) SeparateThoughts() {
	thoughts, answer := SplitThoughts(o.Text)
	if o.Text = answer; thoughts != "" {
		o.Thoughts = JoinThoughts(o.Thoughts, thoughts)
	}
}

// HasNoAnswer reports whether the output has neither a tool call nor any text beside its thoughts.
func (o *Output) HasNoAnswer() bool {
	_, answer := SplitThoughts(o.Text)
	return len(o.ToolCalls) == 0 && strings.TrimSpace(answer) == ""
}

// FinishReason returns "length" for an answer that was cut off, "refusal" for one that was refused, and otherwise "".
func (o *Output) FinishReason() string {
	switch {
	case o.CutOff:
		return "length"
	case o.Refused:
		return "refusal"
	}
	return ""
}

// SetTokens records the counts. both means that both of them were reported.
func (o *Output) SetTokens(input, output int, both bool) {
	o.InputTokens, o.OutputTokens, o.Tokens, o.ZeroTokens = input, output, input+output, both && min(input, output) == 0
}

// TokenCounts returns the counts, with nil for each that is unknown. If only one of input and output is known, the total is unknown.
func (o *Output) TokenCounts() (total, input, output *int) {
	known := func(count int) *int {
		if count == 0 && !o.ZeroTokens {
			return nil
		}
		return &count
	}
	if input, output = known(o.InputTokens), known(o.OutputTokens); (input == nil) == (output == nil) {
		total = known(o.Tokens)
	}
	return total, input, output
}

// Sample is one output for one case.
type Sample struct {
	Case *Case
	// Repeat is the repeat number: it counts a case's samples from 0.
	Repeat int
	// Fresh marks one of the gate's retries. Its calls neither read nor write the cache.
	Fresh bool
	Output
}
