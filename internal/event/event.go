// Package event defines a production event, reads events from a request's body,
// and redacts them.
package event

import (
	"cmp"
	"maps"
	"strings"
	"time"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/problem"
)

// Event is one request that an application answered.
type Event struct {
	RequestID string `json:"request_id"`
	// Time is when the request was answered; if the sender did not say, it is zero until the event is stored.
	Time time.Time `json:"time"`
	// Input is a JSON value, as in a case: usually text, or a list of chat messages.
	Input     any             `json:"input"`
	Output    string          `json:"output"`
	ToolCalls []eval.ToolCall `json:"tool_calls,omitempty"`
	Model     string          `json:"model,omitempty"`
	Context   []string        `json:"context,omitempty"`
	Tags      []string        `json:"tags,omitempty"`
	// Conversation groups events whose scores are not independent.
	Conversation string   `json:"conversation_id,omitempty"`
	LatencyMS    *float64 `json:"latency_ms,omitempty"`
	InputTokens  int      `json:"input_tokens,omitzero"`
	OutputTokens int      `json:"output_tokens,omitzero"`
	// Tokens is InputTokens plus OutputTokens.
	Tokens  int      `json:"tokens,omitzero"`
	CostUSD *float64 `json:"cost_usd,omitempty"`
	// Force puts the event in the sample whatever the sample rate is.
	Force bool `json:"force,omitzero"`
	// TraceID is the OpenTelemetry trace that the event was read from, if any.
	TraceID string `json:"trace_id,omitempty"`
	// Trace is the steps of an event that stands for a whole trace, and otherwise nil.
	Trace eval.Trace `json:"trace,omitempty"`
	// Error says why the event cannot be scored, such as a trace that did not arrive whole.
	Error string `json:"error,omitempty"`
	// Fields holds the event's other keys, which reach metrics as a case's own fields do.
	Fields map[string]any `json:"fields,omitempty"`
}

// SampleKey returns what decides whether the event is in the random sample. The events of one trace are in it together.
func (e *Event) SampleKey() string { return cmp.Or(e.TraceID, e.RequestID) }

// OnlyCallsTools reports whether the model asked for tools and said nothing:
// a step on the way to an answer, which has no text to score.
func (e *Event) OnlyCallsTools() bool {
	_, answer := eval.SplitThoughts(e.Output)
	return answer == "" && len(e.ToolCalls) > 0 && e.Trace == nil
}

// CaseFields returns the event's input, context, tags and other fields as a new dataset row.
func (e *Event) CaseFields() map[string]any {
	fields := map[string]any{"input": caseInput(e.Input)}
	maps.Copy(fields, e.Fields)
	for name, texts := range map[string][]string{"context": e.Context, "tags": e.Tags} {
		var list []any
		for _, text := range texts {
			list = append(list, text)
		}
		if list != nil {
			fields[name] = list
		}
	}
	return fields
}

// Sample returns the event as metrics take it. The error is a problem.List.
func (e *Event) Sample() (*eval.Sample, error) {
	fields := e.CaseFields()
	fields["id"] = e.RequestID
	c, err := eval.NewCase(fields, problem.Position{})
	if err != nil {
		return nil, err
	}
	sample := &eval.Sample{Case: c, Output: eval.Output{
		Text: e.Output, ToolCalls: e.ToolCalls, Context: e.Context, LatencyMS: e.LatencyMS, CostUSD: e.CostUSD,
		InputTokens: e.InputTokens, OutputTokens: e.OutputTokens, Tokens: e.Tokens,
	}}
	llm.MarkEnding(&sample.Output, e.Fields)
	if e.Fields["documents"] != nil {
		documents, _ := eval.ParseDocuments(e.Fields["documents"]) // In another form they are the sender's own field.
		sample.SetDocuments(documents)
	}
	if e.Trace != nil {
		sample.SetTrace(e.Trace)
		sample.Text = e.Output // The trace's last text may be an answer from an earlier turn.
	}
	return sample, nil
}

// caseInput returns an input in a form that a case can hold. A case's conversation must be fit to send to a model, but
// production's may have audio, or tool results with no id. Such a conversation becomes a transcript, which can still be
// scored. So does one with attachments: redaction cannot see into them, and a path from the network must not reach a
// dataset, where it would name a local file.
func caseInput(input any) any {
	turns, isChat := input.([]any)
	if c, err := eval.NewCase(map[string]any{"input": input}, problem.Position{}); !isChat || err == nil && c.Attachments() == nil {
		return input
	}
	messages := make([]eval.Message, len(turns))
	for i, turn := range turns {
		fields, _ := turn.(map[string]any)
		if fields["content"] == nil && fields["tool_calls"] == nil {
			fields = map[string]any{"role": fields["role"], "content": eval.Text(turn)}
		}
		messages[i] = eval.Message{
			Role:    cmp.Or(eval.Text(fields["role"]), "user"),
			Content: strings.TrimSpace(contentText(fields["content"]) + "\n" + eval.Text(fields["tool_calls"])),
		}
	}
	return eval.Transcript(messages)
}

// contentText names a part that is not text in place of quoting it, since an image may be megabytes.
func contentText(content any) string {
	parts, isList := content.([]any)
	if !isList {
		return eval.Text(content)
	}
	texts := make([]string, len(parts))
	for i, part := range parts {
		fields, _ := part.(map[string]any)
		switch kind := eval.Text(fields["type"]); {
		case fields["text"] != nil:
			texts[i] = eval.Text(fields["text"])
		case kind == "" || strings.HasPrefix(kind, "tool_"):
			texts[i] = eval.Text(part)
		default:
			texts[i] = "[" + kind + "]"
		}
	}
	return strings.Join(texts, "\n")
}
