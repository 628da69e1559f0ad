package production

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/otlp"
	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/internal/testkit"
	"github.com/assay/assay/internal/testkit/pgtest"
)

const (
	traceID     = "5b8efff798038103d269b633813fc60c"
	wholeTraces = "online: {sample_rate: 1, unit: trace}\n"
)

func keyValues(pairs ...any) (list []any) {
	for i := 0; i < len(pairs); i += 2 {
		kind := map[string]string{"string": "stringValue", "int": "intValue", "bool": "boolValue"}[fmt.Sprintf("%T", pairs[i+1])]
		list = append(list, map[string]any{"key": pairs[i], "value": map[string]any{kind: pairs[i+1]}})
	}
	return list
}

// span returns a span that starts id seconds into the trace and lasts half a second. A parent of 0 is none.
func span(id, parent int, pairs ...any) map[string]any {
	start := int64(1772452800+id) * 1e9
	return map[string]any{
		"traceId": traceID, "spanId": fmt.Sprintf("%016x", id), "parentSpanId": fmt.Sprintf("%016x", parent),
		"startTimeUnixNano": start, "endTimeUnixNano": start + 5e8, "attributes": keyValues(pairs...),
	}
}

func chat(id, parent int, reply string, more ...any) map[string]any {
	return span(id, parent, append(more, "gen_ai.operation.name", "chat", "gen_ai.request.model", "app", "gen_ai.usage.input_tokens", 100,
		"gen_ai.input.messages", `[{"role": "user", "content": "Where is my order? I am kim@example.com"}]`,
		"gen_ai.output.messages", `[{"role": "assistant", "parts": [`+reply+`]}]`)...)
}

const (
	asksForOrder = `{"type": "tool_call", "id": "c1", "name": "get_order", "arguments": {"email": "kim@example.com"}}`
	saysShipped  = `{"type": "text", "content": "It has shipped."}`
)

// agentSpans are a root, a retrieval, a model call that asks for a tool, that tool, and the model call that answers.
func agentSpans() []any {
	return []any{
		span(1, 0),
		span(2, 1, "gen_ai.operation.name", "retrieval", "gen_ai.retrieval.documents", `[{"id": "d1", "content": "Ask kim@example.com."}]`),
		chat(3, 1, asksForOrder),
		span(4, 1, "gen_ai.operation.name", "execute_tool", "gen_ai.tool.name", "get_order",
			"gen_ai.tool.call.result", `{"status": "shipped", "to": "kim\u0040example.com"}`),
		chat(5, 1, saysShipped),
	}
}

func (n *testServer) post(path, body string) string {
	n.Helper()
	status, answer := n.request(http.MethodPost, path, body, "Content-Type", "application/json")
	if status != http.StatusOK {
		n.Fatalf("POST %s: %d %s", path, status, answer)
	}
	return answer
}

func (n *testServer) export(spans ...any) string {
	n.Helper()
	return n.post("/v1/traces", `{"resourceSpans": [{"scopeSpans": [{"spans": `+eval.Text(spans)+`}]}]}`)
}

// joinAfter joins the traces that will be due after this long, and returns the events that are stored by then. None is scored.
func (n *testServer) joinAfter(wait time.Duration) []Sample {
	testkit.Check(n.joinDueTraces(n.Context(), time.Now().Add(wait)))
	return testkit.Must(DecodeSamples(n.Env.Store.UnscoredEvents(n.Context(), "support", 0, 20_000)))
}

const afterWait, afterTimeout = defaultTraceWait + time.Second, defaultTraceTimeout + time.Second

func TestRealTracesGiveEachCallOrEachTraceOnce(t *testing.T) {
	t.Parallel()
	var exports []json.RawMessage
	compressed := bytes.NewReader(testkit.Must(os.ReadFile(testkit.Shared(t, "agents/traces.jsonl.gz"))))
	for decoder := json.NewDecoder(testkit.Must(gzip.NewReader(compressed))); decoder.More(); {
		var row struct{ Exports []json.RawMessage }
		testkit.Check(decoder.Decode(&row))
		exports = append(exports, row.Exports...)
	}
	for online, want := range map[string][]int{sampleAll: {32, 29, 1}, wholeTraces: {11, 10, 1}} {
		n := newHarness(t, "").listen(judgedSuite + online)
		for _, export := range slices.Backward(slices.Concat(exports, exports)) {
			testkit.Equal(t, "the answer", n.post("/v1/traces", string(export)), "{}")
		}
		got := []int{0, 0, 0}
		for _, s := range n.joinAfter(afterWait) {
			for i, has := range []bool{s.Error == "", s.CostUSD != nil, s.Context != nil} {
				if has {
					got[i]++
				}
			}
		}
		testkit.Equal(t, online+"events, those with a cost and those with context", got, want)
	}
}

func TestATraceIsJoinedAcrossExportsServersAndARestart(t *testing.T) {
	t.Parallel()
	pgtest.OnBothStores(t, func(t *testing.T, location string) {
		r, spans := newHarness(t, location), agentSpans()
		first := r.listen(judgedSuite + wholeTraces)
		first.export(spans[4], spans[3])
		testkit.Equal(t, "events while the root is missing", len(first.joinAfter(afterWait)), 0)
		first.expectMetrics(`assay_queue_traces{suite="support"} 1`)
		testkit.Check(first.Env.Store.Close())

		a, b := r.listen(judgedSuite+wholeTraces), r.listen(judgedSuite+wholeTraces)
		a.export(spans[0], spans[3])
		b.export(spans[1], spans[2])
		testkit.Equal(t, "events before the wait is over", len(a.joinAfter(0)), 0)
		var joining sync.WaitGroup
		joining.Go(func() { a.joinAfter(afterWait) })
		joining.Go(func() { b.joinAfter(afterWait) })
		joining.Wait()
		a.export(append(spans, chat(6, 1, saysShipped))...)
		testkit.Equal(t, "events after a repeat and a late span", len(a.joinAfter(afterWait)), 1)
		a.expectMetrics(`assay_spans_late_total{suite="support"} 1`, `assay_queue_traces{suite="support"} 0`)

		r.background(a.Run)
		s := a.awaitScored(1)[traceID]
		r.equalJSON("the sample", []any{s.Output, s.Context, s.Tokens, s.CostUSD, s.LatencyMS, len(s.Trace), s.Scores},
			[]any{"It has shipped.", []string{"Ask kim@example.com."}, 200, 0.2, 4500, 4, map[string]int{"helpfulness": 5}})
		stored := store.Trace{ID: traceID, Parts: 4}
		testkit.Equal(t, "parts kept", len(testkit.Must(a.Env.Store.TraceParts(t.Context(), "support", stored))), 4)
		testkit.Check(a.deleteExpired(t.Context(), time.Now().Add(maxTraceAge+time.Minute)))
		testkit.Equal(t, "spans kept after an hour", len(testkit.Must(a.Env.Store.TraceParts(t.Context(), "support", stored))), 0)
	})
}

func TestAPartialTraceIsAnErrorAndNoScore(t *testing.T) {
	t.Parallel()
	n := newHarness(t, "").listen(judgedSuite + wholeTraces)
	n.export(agentSpans()[1:4]...)
	n.joinAfter(afterWait)
	n.joinAfter(afterTimeout)
	n.background(n.Run)
	s := n.awaitScored(1)[traceID]
	n.equalJSON("the sample", []any{len(s.Scores), s.Notes["helpfulness"], s.CostUSD, s.LatencyMS, len(n.judgePrompts())}, []any{
		0, eval.Note{Status: eval.Errored, Reason: "the trace is not whole: its root span has not arrived"}, nil, nil, 0,
	})
}

func TestALateWrapperOrLogDoesNotCountACallAgain(t *testing.T) {
	t.Parallel()
	n := newHarness(t, "").listen(judgedSuite + sampleAll)
	failed := chat(4, 1, saysShipped)
	failed["status"] = map[string]int{"code": 2}
	answer := n.export(chat(2, 1, saysShipped), span(3, 9, "gen_ai.operation.name", "chat"), failed)
	if !strings.Contains(answer, `"rejectedSpans":"1"`) {
		t.Errorf("the answer to a span with no text: %s", answer)
	}
	testkit.Equal(t, "events", len(n.joinAfter(afterWait)), 1)
	n.export(chat(1, 0, saysShipped))
	testkit.Equal(t, "events after the wrapper", len(n.joinAfter(afterWait)), 1)
	n.expectMetrics(`assay_spans_rejected_total{suite="support"} 1`, `assay_model_calls_failed_total{suite="support"} 1`)
	if !n.hasLogged("content capture") {
		t.Error("the log does not say why a span was rejected")
	}

	logged := func(id int) string {
		record := chat(id, 0, saysShipped)
		record["eventName"] = "gen_ai.client.inference.operation.details"
		return `{"resourceLogs": [{"scopeLogs": [{"logRecords": [{"body": {"stringValue": "started"}}, ` + eval.Text(record) + `]}]}]}`
	}
	n.post("/v1/logs", logged(3))
	n.post("/v1/logs", logged(3))
	testkit.Equal(t, "events after the missing text was logged", len(n.joinAfter(afterWait)), 2)
	n.post("/v1/logs", strings.ReplaceAll(logged(7), "shipped", "left"))
	testkit.Equal(t, "events after a log that comes before its span", len(n.joinAfter(afterWait)), 3)
	testkit.Equal(t, "the answer to its span", n.export(span(7, 9, "gen_ai.operation.name", "chat")), "{}")
	testkit.Equal(t, "events after that span", len(n.joinAfter(afterWait)), 3)
	n.expectMetrics(`assay_spans_rejected_total{suite="support"} 1`)
}

func TestATraceIsRedactedBeforeItIsStoredAndBecomesACaseWithMocks(t *testing.T) {
	t.Parallel()
	n := newHarness(t, "").serve(judgedSuite + `online: {sample_rate: 1, unit: trace, trace_wait: 1ms, redact: ['\w+@[\w.]+\w']}`)
	n.export(agentSpans()...)
	s := n.awaitScored(1)[traceID]
	seen := strings.Join(n.judgePrompts(), "")
	for _, file := range testkit.Must(filepath.Glob(n.location + "*")) {
		seen += string(testkit.Must(os.ReadFile(file)))
	}
	if strings.Contains(seen, "example.com") || !strings.Contains(seen, "Ask [redacted].") {
		t.Error("the judge or the store has the address, or lacks the redacted text")
	}
	s.Trace = append(s.Trace, eval.Step{Kind: eval.ToolCallStep, Name: "refund"},
		eval.Step{Kind: eval.ToolCallStep, Name: "final_answer", Result: new("It has shipped.")})
	row := s.DatasetRow("", "", time.Now())
	testkit.Equal(t, "the case", eval.Text([]any{row["input"], row["mocks"], row["notes"]}), `["Where is my order? I am [redacted]",`+
		`[{"arguments":{"email":"[redacted]"},"name":"get_order","result":{"status":"shipped","to":"[redacted]"}}],`+
		`"The trace has no result of refund, so write its mock."]`)
}

func TestOnlyAForcedTraceIsStoredOutsideTheSample(t *testing.T) {
	t.Parallel()
	spans, forced := agentSpans(), chat(3, 1, asksForOrder, "assay.force", true)
	calls := newHarness(t, "").listen(judgedSuite + "online: {sample_rate: 0}")
	calls.export(spans[4])
	calls.expectMetrics(`assay_events_total{outcome="unsampled",suite="support"} 1`, `assay_queue_traces{suite="support"} 0`)
	calls.export(forced, chat(6, 1, saysShipped))
	testkit.Equal(t, "forced calls", len(calls.joinAfter(afterWait)), 1)
	calls.expectMetrics(`assay_events_total{outcome="unsampled",suite="support"} 2`)

	early := newHarness(t, "").listen(judgedSuite + "online: {sample_rate: 0, unit: trace}")
	early.export(spans[1], forced)
	early.export(spans[3], spans[4], spans[0])
	testkit.Equal(t, "a trace forced in its first export", early.joinAfter(afterWait)[0].Error, "")
	late := newHarness(t, "").listen(judgedSuite + "online: {sample_rate: 0, unit: trace}")
	late.export(spans[1:4]...)
	late.export(spans[4], span(1, 0, "assay.force", true))
	if got := late.joinAfter(afterTimeout)[0].Error; !strings.Contains(got, "set it on every span") {
		t.Errorf("a trace forced in its last export: %q", got)
	}
}

func TestATraceOverTheLimitKeepsItsCallsButIsNotScoredWhole(t *testing.T) {
	t.Parallel()
	var filler []string
	for id := range otlp.MaxSpans {
		filler = append(filler, fmt.Sprintf(`{"traceId": %q, "spanId": "%016x", "parentSpanId": "%016x"}`, traceID, id+10, 1))
	}
	large := `{"resourceSpans": [{"scopeSpans": [{"spans": [` + strings.Join(filler, ",") + `]}]}]}`
	for online, want := range map[string][]string{
		sampleAll: {"", ""}, wholeTraces: {"the trace is not whole: it has more than 10,000 spans or 64 MiB"},
	} {
		n := newHarness(t, "").listen(judgedSuite + online)
		n.export(chat(2, 1, saysShipped))
		n.post("/v1/traces", large)
		n.export(chat(3, 1, saysShipped), span(1, 0))
		var got []string
		for _, s := range n.joinAfter(afterWait) {
			got = append(got, s.Error)
		}
		testkit.Equal(t, online, got, want)
	}
}

// BenchmarkStoreAndJoinTraces reports the time for one trace of five spans, sent a hundred traces to an export.
func BenchmarkStoreAndJoinTraces(b *testing.B) {
	const perExport = 100
	n, spans := newHarness(b, "").listen(judgedSuite+wholeTraces), strings.Trim(eval.Text(agentSpans()), "[]")
	sent := 0
	for b.Loop() {
		traces := make([]string, perExport)
		for i := range traces {
			sent++
			traces[i] = strings.ReplaceAll(spans, traceID, fmt.Sprintf("%032x", sent))
		}
		n.post("/v1/traces", `{"resourceSpans": [{"scopeSpans": [{"spans": [`+strings.Join(traces, ",")+`]}]}]}`)
		testkit.Check(n.joinDueTraces(b.Context(), time.Now().Add(afterWait)))
	}
	b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(sent), "µs/trace")
}
