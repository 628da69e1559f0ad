package eval

import "encoding/json"

// ToolCall is a model's request to call one of the suite's tools.
type ToolCall struct {
	ID   string `json:"id,omitempty"`
	Name string `json:"name"`
	// Arguments is always valid JSON: what a model garbled is kept as a JSON string.
	Arguments json.RawMessage `json:"arguments,omitempty"`
}

// Output is what a target answered, and what the answer took.
type Output struct {
	Text      string     `json:"output"`
	ToolCalls []ToolCall `json:"tool_calls,omitempty"`
	// Context is what the target retrieved, or else the case's own context. It is empty, and not nil, when the target retrieved nothing.
	Context []string `json:"context,omitzero"`
	// CutOff marks an answer that hit the token limit; Refused, one that the provider withheld.
	CutOff  bool `json:"cut_off,omitzero"`
	Refused bool `json:"refused,omitzero"`
	// Masked marks an answer in which a secret was replaced before it was scored.
	Masked bool `json:"masked,omitzero"`
	// Tokens is InputTokens plus OutputTokens.
	Tokens       int `json:"tokens"`
	InputTokens  int `json:"input_tokens,omitzero"`
	OutputTokens int `json:"output_tokens,omitzero"`
	// CostUSD is the answer's list price, or nil where that is unknown.
	CostUSD *float64 `json:"cost_usd,omitempty"`
	// LatencyMS is nil where nothing was timed: recorded, cached and batched answers.
	LatencyMS *float64 `json:"latency_ms,omitempty"`
	// FirstTokenMS is the time to the first token of a streamed answer, and otherwise nil.
	FirstTokenMS *float64 `json:"first_token_ms,omitempty"`
}

// Sample is one answer to a case.
type Sample struct {
	Case *Case
	// Draw counts a case's answers from 0.
	Draw int
	// Fresh marks one of the gate's extra draws, which no cache may serve or keep.
	Fresh bool
	Output
}
