package otlp

import (
	"cmp"
	"encoding/json"
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	trace "go.opentelemetry.io/proto/otlp/trace/v1"

	"github.com/assay/assay/internal/event"
)

// Batch is what one export holds.
type Batch struct {
	Events []*event.Event
	// Rejected counts the model calls that could not become events, and Reason explains the first.
	Rejected int
	Reason   string
}

var errNoText = errors.New("a model's span has no prompt or no reply to score: turn on content capture in the instrumentation " +
	"(for OpenTelemetry's own, OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=span_only, " +
	"and in its older packages also OTEL_SEMCONV_STABILITY_OPT_IN=gen_ai_latest_experimental)")

type span struct {
	*trace.Span
	attributes
	decoder             *jsonDecoder
	traceID, id, parent string // the last two start with traceID
}

// Read maps an export to events. Only a model's own span becomes one, so the
// usage that an agent's or a chain's span sums up is not counted again.
func (enc Encoding) Read(body []byte) (Batch, error) {
	data, err := enc.decode(body)
	if err != nil {
		return Batch{}, err
	}
	var calls []span
	decoder := new(jsonDecoder)
	retrieved := map[string][]any{} // by trace
	for _, resource := range data.GetResourceSpans() {
		for _, scope := range resource.GetScopeSpans() {
			for _, raw := range scope.GetSpans() {
				s := newSpan(raw, decoder)
				if s.callsModel() && raw.GetStatus().GetCode() != trace.Status_STATUS_CODE_ERROR {
					calls = append(calls, s)
				}
				retrieved[s.traceID] = append(retrieved[s.traceID], s.documents()...)
			}
		}
	}
	var batch Batch
	for _, s := range dropDuplicates(calls) {
		e, err := s.event(retrieved[s.traceID])
		if err != nil {
			batch.Rejected, batch.Reason = batch.Rejected+1, cmp.Or(batch.Reason, err.Error())
			continue
		}
		batch.Events = append(batch.Events, e)
	}
	return batch, decoder.err
}

func newSpan(raw *trace.Span, decoder *jsonDecoder) span {
	s := span{Span: raw, decoder: decoder, attributes: readAttributes(raw.GetAttributes()), traceID: hexID(raw.GetTraceId(), 16)}
	if id := hexID(raw.GetSpanId(), 8); id != "" && s.traceID != "" {
		s.id, s.parent = s.traceID+"-"+id, s.traceID+"-"+hexID(raw.GetParentSpanId(), 8)
	}
	return s
}

func (s span) callsModel() bool {
	if kind := s.text("openinference.span.kind"); kind != "" {
		return strings.EqualFold(kind, "LLM")
	}
	if operation := s.text("gen_ai.operation.name", "llm.request.type"); operation != "" {
		return slices.Contains([]string{"chat", "completion", "text_completion", "generate_content"}, operation)
	}
	if kind := s.text("traceloop.span.kind"); kind != "" {
		return kind == "llm"
	}
	return s.first("gen_ai.agent.name", "gen_ai.agent.id") == nil && s.first(
		"gen_ai.output.messages", "gen_ai.completion", "gen_ai.completion.0.content", "gen_ai.completion.0.role",
		"llm.output_messages.0.message.content", "llm.output_messages.0.message.role") != nil
}

// dropDuplicates keeps one span of a call that two instrumentations both traced: the inner
// one, unless only the outer has the text.
func dropDuplicates(calls []span) []span {
	traced, duplicate := map[string]bool{}, map[string]bool{}
	for _, s := range calls {
		traced[s.id] = true
	}
	for _, s := range calls {
		if s.id == "" || s.id == s.parent || !traced[s.parent] {
			continue
		}
		if _, hasText := s.output(); hasText {
			duplicate[s.parent] = true
		} else {
			duplicate[s.id] = true
		}
	}
	return slices.DeleteFunc(calls, func(s span) bool { return duplicate[s.id] })
}

// documents returns the passages that a retriever's span found.
func (s span) documents() (passages []any) {
	genAI := s.decoder.objects(s.attributes["gen_ai.retrieval.documents"])
	for _, document := range slices.Concat(s.indexed("retrieval.documents"), genAI) {
		if text := document.text("document.content", "content"); text != "" {
			passages = append(passages, text)
		}
	}
	return passages
}

// maxPassages limits the retrieved passages that are copied into each event of a trace.
const maxPassages = 100

func (s span) event(retrieved []any) (*event.Event, error) {
	input := s.input()
	answer, answered := s.output()
	switch {
	case s.id == "":
		return nil, errors.New("a span lacks a trace id of 16 bytes or a span id of 8")
	case input == nil || !answered:
		return nil, errNoText
	}
	fields := map[string]any{
		"request_id": s.id, "input": input, "output": answer.text(),
		"model":           s.first("gen_ai.response.model", "gen_ai.request.model", "llm.model_name"),
		"conversation_id": cmp.Or(s.text("gen_ai.conversation.id", "session.id"), s.traceID),
		"input_tokens":    s.number("gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens", "llm.token_count.prompt"),
		"output_tokens":   s.number("gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens", "llm.token_count.completion"),
		"cost_usd":        s.number("llm.cost.total", "gen_ai.usage.cost"),
		"tags":            s.decoder.decode(s.first("assay.tags", "tag.tags")),
		"force":           s.first("assay.force") == true,
		"context":         retrieved[:min(len(retrieved), maxPassages)],
	}
	if context := s.first("assay.context"); context != nil {
		fields["context"] = context
	}
	if answer.toolCalls != nil {
		fields["tool_calls"] = answer.toolCalls
	}
	start, end := s.GetStartTimeUnixNano(), s.GetEndTimeUnixNano()
	if start > 0 && end >= start {
		fields["latency_ms"] = json.Number(strconv.FormatFloat(float64(end-start)/1e6, 'f', -1, 64))
	}
	e, err := event.FromFields(fields)
	if end > 0 && end <= math.MaxInt64 {
		e.Time = time.Unix(0, int64(end)).UTC()
	}
	return e, err
}
