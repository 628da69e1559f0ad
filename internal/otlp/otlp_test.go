package otlp

import (
	"encoding/hex"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	trace "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/assay/assay/internal/event"
	"github.com/assay/assay/internal/testkit"
)

const traceID = "5b8efff798038103d269b633813fc60c"

// spanJSON writes a span whose id and parent end in these digits. Attributes
// are pairs of a key and a text, a number, or an AnyValue as raw JSON.
func spanJSON(id, parent int, pairs ...any) string {
	var attributes []any
	for i := 0; i < len(pairs); i += 2 {
		value := pairs[i+1]
		switch v := value.(type) {
		case string:
			value = map[string]string{"stringValue": v}
		case int:
			value = map[string]string{"intValue": fmt.Sprint(v)}
		}
		attributes = append(attributes, map[string]any{"key": pairs[i], "value": value})
	}
	return asJSON(map[string]any{
		"traceId": strings.ToUpper(traceID), "kind": 3,
		"spanId": fmt.Sprintf("eee19b7ec3c1b1%02d", id), "parentSpanId": fmt.Sprintf("eee19b7ec3c1b1%02d", parent),
		"startTimeUnixNano": "1772452800000000000", "endTimeUnixNano": 1772452800250000000,
		"attributes": attributes, "newField": 1,
	})
}

func export(spans ...string) []byte {
	return []byte(`{"resourceSpans": [{"scopeSpans": [{"spans": [` + strings.Join(spans, ",") + `]}]}]}`)
}

func asJSON(value any) string {
	return string(testkit.Must(json.Marshal(value)))
}

// asProtobuf encodes the same export as an SDK would, with ids as bytes.
func asProtobuf(tb testing.TB, body []byte) []byte {
	tb.Helper()
	data := new(trace.TracesData)
	if err := JSON.decode(body, "trace", data); err != nil {
		tb.Fatal(err)
	}
	for _, s := range data.ResourceSpans[0].ScopeSpans[0].Spans {
		s.TraceId, _ = hex.DecodeString(traceID)
		s.SpanId, _ = hex.DecodeString(hexID(s.SpanId, 8))
		s.ParentSpanId, _ = hex.DecodeString(hexID(s.ParentSpanId, 8))
	}
	body, err := proto.Marshal(data)
	if err != nil {
		tb.Fatal(err)
	}
	return body
}

// batch is what the calls of one export give.
type batch struct {
	Events   []*event.Event
	Rejected int
}

func read(spans []Span) (b batch) {
	ids, byTrace := Group(spans)
	for _, id := range ids {
		t := Join(byTrace[id])
		for _, c := range t.Calls {
			if c.HasText() && !c.Failed && id != "" {
				b.Events = append(b.Events, t.CallEvent(c))
			} else if !c.Failed {
				b.Rejected++
			}
		}
	}
	return b
}

func mustRead(t *testing.T, enc Encoding, body []byte) batch {
	t.Helper()
	spans, err := enc.Spans(body)
	if err != nil {
		t.Fatal(err)
	}
	return read(spans)
}

var conventions = map[string][]any{
	"GenAI as JSON text": {
		"gen_ai.operation.name", "chat", "gen_ai.request.model", "alias", "gen_ai.response.model", "m",
		"gen_ai.system_instructions", `[{"type": "text", "content": "Be brief."}]`,
		"gen_ai.input.messages", `[{"role": "user", "parts": [{"type": "text", "content": "환불?"}, {"type": "blob", "content": "AAAA"}]}]`,
		"gen_ai.output.messages", `[{"role": "assistant", "parts": [
			{"type": "reasoning", "content": "hm"}, {"type": "text", "content": "Yes."}]}]`,
		"gen_ai.usage.input_tokens", 310, "gen_ai.usage.output_tokens", json.RawMessage(`{"intValue": 7}`),
	},
	"GenAI structured": {
		"gen_ai.request.model", "m", "gen_ai.system_instructions", "Be brief.",
		"gen_ai.input.messages", `[{"role": "user", "content": "환불?"}]`,
		"gen_ai.output.messages", json.RawMessage(`{"arrayValue": {"values": [{"kvlistValue": {"values": [
			{"key": "parts", "value": {"arrayValue": {"values": [
			{"kvlistValue": {"values": [{"key": "type", "value": {"stringValue": "text"}},
			{"key": "content", "value": {"stringValue": "Yes."}}]}}]}}}]}}]}}`),
		"gen_ai.usage.input_tokens", "310", "gen_ai.usage.output_tokens", json.RawMessage(`{"doubleValue": 7}`),
	},
	"OpenLLMetry": {
		"llm.request.type", "chat", "gen_ai.request.model", "m",
		"gen_ai.prompt.10.role", "user", "gen_ai.prompt.10.content", `[{"type": "text", "text": "환불?"}]`,
		"gen_ai.prompt.2.role", "system", "gen_ai.prompt.2.content", "Be brief.", "gen_ai.completion.0.content", "Yes.",
		"gen_ai.usage.prompt_tokens", 310, "gen_ai.usage.completion_tokens", 7,
	},
	"the Vercel AI SDK": {
		"ai.operationId", "ai.generateText.doGenerate", "ai.model.id", "m", "ai.response.text", "Yes.",
		"ai.prompt.messages",
		`[{"role": "system", "content": "Be brief."}, {"role": "user", "content": [{"type": "text", "text": "환불?"}]}]`,
		"ai.usage.inputTokens", 310, "ai.usage.outputTokens", 7,
	},
	"Google ADK": {
		"gen_ai.system", "gcp.vertex.agent", "gen_ai.request.model", "m", "gen_ai.usage.input_tokens", 310, "gen_ai.usage.output_tokens", 7,
		"gcp.vertex.agent.llm_request", `{"config": {"system_instruction": "Be brief."},
			"contents": [{"role": "user", "parts": [{"text": "환불?"}]}]}`,
		"gcp.vertex.agent.llm_response", `{"content": {"role": "model", "parts": [{"text": "hm", "thought": true}, {"text": "Yes."}]}}`,
	},
	"OpenInference": {
		"openinference.span.kind", "LLM", "llm.model_name", "m", "input.value", "{}", "output.value", "{}",
		"llm.input_messages.0.message.role", "developer", "llm.input_messages.0.message.content", "Be brief.",
		"llm.input_messages.1.message.role", "user", "llm.input_messages.1.message.contents.0.message_content.text", "환불?",
		"llm.output_messages.0.message.content", "Yes.", "llm.token_count.prompt", 310, "llm.token_count.completion", 7,
	},
}

func TestEveryConventionAndEncodingGivesTheSameEvent(t *testing.T) {
	const want = `[{"request_id":"` + traceID + `-eee19b7ec3c1b101","time":"2026-03-02T12:00:00.25Z",` +
		`"input":[{"content":"Be brief.","role":"system"},{"content":"환불?","role":"user"}],"output":"Yes.","model":"m",` +
		`"conversation_id":"` + traceID + `","latency_ms":250,"input_tokens":310,"output_tokens":7,"tokens":317,` +
		`"trace_id":"` + traceID + `"}]`
	for name, attributes := range conventions {
		body := export(spanJSON(1, 0, attributes...))
		for enc, body := range map[Encoding][]byte{JSON: body, Protobuf: asProtobuf(t, body)} {
			if batch := mustRead(t, enc, body); asJSON(batch.Events) != want {
				t.Errorf("%s in %s:\n got %s\nwant %s", name, enc, asJSON(batch.Events), want)
			}
		}
	}
}

func TestUsageIsCountedOnce(t *testing.T) {
	call := func(id, parent int, marks ...any) string {
		marks = append(marks, "gen_ai.prompt.0.content", "q", "gen_ai.completion.0.content", "a", "gen_ai.usage.input_tokens", 100*id)
		return spanJSON(id, parent, marks...)
	}
	for name, outer := range map[string][]any{
		"a GenAI agent":          {"gen_ai.operation.name", "invoke_agent"},
		"an OpenInference agent": {"openinference.span.kind", "AGENT"},
		"an OpenLLMetry agent":   {"traceloop.span.kind", "agent"},
		"a second layer's span":  {"gen_ai.operation.name", "chat"},
	} {
		tokens := 0
		for _, e := range mustRead(t, JSON, export(call(1, 3), call(2, 3), call(3, 0, outer...))).Events {
			tokens += e.Tokens
		}
		if tokens != 300 {
			t.Errorf("%s over two calls of 100 and 200 tokens: %d tokens", name, tokens)
		}
	}
}

func TestToolCallsAndRetrieval(t *testing.T) {
	events := mustRead(t, JSON, export(
		spanJSON(1, 0, "openinference.span.kind", "RETRIEVER", "retrieval.documents.0.document.content", "Refunds take 5 days."),
		spanJSON(2, 0, "openinference.span.kind", "LLM", "input.value", "q",
			"llm.output_messages.0.message.tool_calls.0.tool_call.function.name", "refund",
			"llm.output_messages.0.message.tool_calls.0.tool_call.function.arguments", `{"order": 7}`),
	)).Events
	if len(events) != 1 || !events[0].OnlyCallsTools() ||
		asJSON([]any{events[0].ToolCalls, events[0].Context}) != `[[{"name":"refund","arguments":{"order":7}}],["Refunds take 5 days."]]` {
		t.Errorf("got %s", asJSON(events))
	}
}

func TestAToolsResultKeepsItsCall(t *testing.T) {
	for name, attributes := range map[string][]any{
		"GenAI": {
			"gen_ai.input.messages", `[{"role": "tool", "parts": [{"type": "tool_call_response", "id": "c1", "response": "7"}]}]`,
		},
		"OpenLLMetry": {"gen_ai.prompt.0.role", "tool", "gen_ai.prompt.0.content", "7", "gen_ai.prompt.0.tool_call_id", "c1"},
		"OpenInference": {
			"llm.input_messages.0.message.role", "tool", "llm.input_messages.0.message.content", "7",
			"llm.input_messages.0.message.tool_call_id", "c1",
		},
	} {
		body := export(spanJSON(1, 0, append(attributes, "gen_ai.completion.0.content", "a")...))
		sample, err := mustRead(t, JSON, body).Events[0].Sample()
		if err != nil || asJSON(sample.Case.Messages) != `[{"role":"tool","content":"7","tool_call_id":"c1"}]` {
			t.Errorf("%s: %s, %v", name, asJSON(sample), err)
		}
	}
}

func TestSpansWithoutTextAreReported(t *testing.T) {
	batch := mustRead(t, JSON, export(
		spanJSON(1, 0, "http.method", "GET"),
		spanJSON(2, 0, "gen_ai.operation.name", "chat", "gen_ai.usage.input_tokens", 5),
		spanJSON(3, 0, "openinference.span.kind", "LLM", "input.value", redactedText, "output.value", redactedText),
		strings.Replace(spanJSON(4, 0, conventions["OpenLLMetry"]...), `"kind"`, `"status":{"code":2},"kind"`, 1),
	))
	answer := string(JSON.Success(Rejection{Count: batch.Rejected, Reason: ErrNoText.Error()}))
	if batch.Events != nil || !strings.Contains(answer, `"rejectedSpans":"2"`) || !strings.Contains(answer, "content capture") {
		t.Errorf("got %s and the answer %s", asJSON(batch.Events), answer)
	}
}

// FuzzRead holds that whatever is accepted can be redacted, stored, read back and scored.
func FuzzRead(f *testing.F) {
	for _, attributes := range conventions {
		body := export(spanJSON(1, 2, attributes...), spanJSON(2, 0, attributes...))
		f.Add(body, true)
		f.Add(asProtobuf(f, body), false)
	}
	f.Fuzz(func(t *testing.T, body []byte, isJSON bool) {
		enc := map[bool]Encoding{true: JSON, false: Protobuf}[isJSON]
		spans, _ := enc.Spans(body)
		logs, _ := enc.Logs(body)
		checkUsable(t, read(append(spans, logs...)))
	})
}

// FuzzAttributes reaches the mapping past the wire formats, which few changed
// bodies survive. Its input is a span's attributes, a key=value a line.
func FuzzAttributes(f *testing.F) {
	for _, attributes := range conventions {
		var lines strings.Builder
		for i := 0; i < len(attributes); i += 2 {
			fmt.Fprintf(&lines, "%s=%v\n", attributes[i], attributes[i+1])
		}
		f.Add(lines.String())
	}
	f.Add(`gen_ai.input.messages=[{"role": "assistant", "parts": ` +
		`[{"type": "tool_call", "id": "1", "name": "f", "arguments": {"a": 1}}]}, ` +
		`{"role": "tool", "parts": [{"type": "tool_call_response", "response": 7}]}]
gen_ai.completion.0.content=a
gen_ai.completion.0.tool_calls.0.name=f
gen_ai.completion.0.tool_calls.0.arguments={"a": 1}
gen_ai.retrieval.documents=[{"content": "p"}]
assay.tags=["a", "b"]
llm.cost.total=0.5`)
	f.Fuzz(func(t *testing.T, lines string) {
		var attributes []any
		for line := range strings.SplitSeq(lines, "\n") {
			key, value, _ := strings.Cut(line, "=")
			attributes = append(attributes, key, value)
		}
		body := export(spanJSON(1, 0, attributes...))
		batch := mustRead(t, JSON, body)
		if got, want := asJSON(mustRead(t, Protobuf, asProtobuf(t, body))), asJSON(batch); got != want {
			t.Errorf("protobuf gives %s, and JSON %s", got, want)
		}
		checkUsable(t, batch)
	})
}

var digits, _ = event.NewRedactor([]string{`\d+`})

func checkUsable(t *testing.T, b batch) {
	for _, e := range b.Events {
		digits.Redact(e)
		var back event.Event
		err := json.Unmarshal([]byte(asJSON(e)), &back)
		if err == nil {
			_, err = back.Sample()
		}
		if err != nil || len(back.RequestID) != 49 || back.Tokens < 0 {
			t.Errorf("an event came back as %+v, %v", back, err)
		}
	}
}
