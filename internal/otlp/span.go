package otlp

import (
	"cmp"
	"time"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/event"
	"github.com/assay/assay/internal/llm"
)

// Kind says what a span did. It is empty for a span that matters only as the parent of others.
type Kind string

// The kinds of span.
const (
	ModelSpan     Kind = "model"
	ToolSpan      Kind = "tool"
	RetrievalSpan Kind = "retrieval"
	AgentSpan     Kind = "agent"
	// LogRecords is no span itself: it holds what log records said about the span with its ID.
	LogRecords Kind = "logs"
)

// Span is what assay reads from a span, in one form for every convention. The store keeps it as JSON.
type Span struct {
	// The ids are in lower-case hex. One that is missing or malformed is empty.
	TraceID string `json:"-"`
	ID      string `json:"id"`
	Parent  string `json:"parent,omitempty"`
	// Entry marks the first span of a service, whose parent is in the calling process.
	Entry bool `json:"entry,omitzero"`
	Kind  Kind `json:"kind,omitempty"`
	// Scope is a fingerprint of the instrumentation's name.
	Scope string `json:"scope,omitempty"`
	// Start and End are in nanoseconds since 1970, or 0.
	Start  int64 `json:"start,omitzero"`
	End    int64 `json:"end,omitzero"`
	Failed bool  `json:"failed,omitzero"`

	// Input is a model's prompt, or what an agent or a chain was asked. It and Reply are nil if they were not captured.
	Input []eval.Message `json:"input,omitempty"`
	Reply *eval.Message  `json:"reply,omitempty"`
	// Model is the name in the response if there is one, and RequestModel the name that was asked for.
	Model        string     `json:"model,omitempty"`
	RequestModel string     `json:"request_model,omitempty"`
	ResponseID   string     `json:"response_id,omitempty"`
	Tokens       llm.Tokens `json:"tokens,omitzero"`
	// FinishReason is set only if the reply was cut off or refused.
	FinishReason string `json:"finish_reason,omitempty"`
	// CostUSD is what the span reported, or what SetCost worked out.
	CostUSD *float64 `json:"cost_usd,omitempty"`

	// Step is a tool's call or a retrieval, without its times.
	Step *eval.Step `json:"step,omitempty"`

	Conversation string   `json:"conversation,omitempty"`
	Tags         []string `json:"tags,omitempty"`
	Context      []string `json:"context,omitempty"`
	Force        bool     `json:"force,omitzero"`

	// logIDs identifies the log records that Join added to the span.
	logIDs []string
}

// Prices looks up a model's price, as llm.Catalog does.
type Prices interface {
	Price(model string) (llm.Price, bool)
}

// SetCost gives a model call that reported no cost its list price, if its tokens and its model's price are known.
func (s *Span) SetCost(prices Prices) {
	if s.CostUSD != nil || s.Tokens.Input+s.Tokens.Output == 0 {
		return
	}
	at := llm.Now()
	if s.End > 0 && s.End < at.UnixNano() {
		at = time.Unix(0, s.End)
	}
	for _, model := range []string{s.Model, s.RequestModel} {
		if price, known := prices.Price(model); known && model != "" {
			s.CostUSD = new(price.At(at).Cost(s.Tokens))
			return
		}
	}
}

// fillFrom takes what s lacks from another record of the same model call.
func (s *Span) fillFrom(other *Span) {
	if s.Input == nil {
		s.Input = other.Input
	}
	if s.Tags == nil {
		s.Tags = other.Tags
	}
	if s.Context == nil {
		s.Context = other.Context
	}
	s.Reply, s.ResponseID = cmp.Or(s.Reply, other.Reply), cmp.Or(s.ResponseID, other.ResponseID)
	s.Model, s.RequestModel = cmp.Or(s.Model, other.Model), cmp.Or(s.RequestModel, other.RequestModel)
	s.Tokens, s.CostUSD = cmp.Or(s.Tokens, other.Tokens), cmp.Or(s.CostUSD, other.CostUSD)
	s.FinishReason = cmp.Or(s.FinishReason, other.FinishReason)
	s.Conversation, s.Force = cmp.Or(s.Conversation, other.Conversation), s.Force || other.Force
}

// Redact masks every text of the span but its ids.
func (s *Span) Redact(r event.Redactor) {
	if len(r) == 0 {
		return
	}
	redactMessage := func(m *eval.Message) {
		m.Content, m.ToolCallID = r.Text(m.Content), r.ID(m.ToolCallID)
		r.Calls(m.ToolCalls)
	}
	for i := range s.Input {
		redactMessage(&s.Input[i])
	}
	if s.Reply != nil {
		redactMessage(s.Reply)
	}
	if s.Step != nil {
		r.Step(s.Step)
	}
	s.Model, s.RequestModel = r.Text(s.Model), r.Text(s.RequestModel)
	s.ResponseID, s.Conversation = r.ID(s.ResponseID), r.ID(s.Conversation)
	r.Texts(s.Tags)
	r.Texts(s.Context)
}

// milliseconds returns the time between two instants, or nil if it is not known.
func milliseconds(from, to int64) *float64 {
	if from <= 0 || to < from {
		return nil
	}
	return new(float64(to-from) / 1e6)
}
