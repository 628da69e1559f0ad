package production

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	common "go.opentelemetry.io/proto/otlp/common/v1"
	trace "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/testkit"
)

const sampleAll = "online: {sample_rate: 1}\n"

func gzipped(text string) string {
	var body bytes.Buffer
	w, _ := gzip.NewWriterLevel(&body, gzip.BestSpeed)
	_, _ = w.Write([]byte(text))
	w.Close()
	return body.String()
}

func TestRatesAreNotRoundedToWholePercents(t *testing.T) {
	t.Parallel()
	const sent = 20_000
	for _, rate := range []float64{0, 0.005, 0.07} {
		n := newHarness(t, "").listen(fmt.Sprintf("%sonline: {sample_rate: %g}", judgedSuite, rate))
		var got struct{ Received, Sampled float64 }
		testkit.Check(json.Unmarshal([]byte(n.send(eventLines(0, sent, "a"))), &got))
		if got.Received != sent || math.Abs(got.Sampled-rate*sent) > 3*math.Sqrt(rate*sent) {
			t.Errorf("at %g: %+v", rate, got)
		}
		n.equalJSON("a forced event", n.send(`{"request_id": "f", "input": "q", "output": "a", "force": true}`),
			`{"received":1,"sampled":1}`)
	}
}

func TestRefusals(t *testing.T) {
	t.Parallel()
	n := newHarness(t, "").listen(judgedSuite + "online: {sample_rate: 1, max_backlog: 2}")
	huge := strings.Repeat(" ", maxBodyBytes) + eventLines(0, 1, "a")
	for _, row := range []struct {
		path, body string
		headers    []string
		status     int
		says       string
	}{
		{"/v1/events", eventLines(0, 1, "a") + "{", nil, 400, "event 2, on line 2"},
		{"/v1/events", huge, nil, 413, "16 MiB"},
		{"/v1/events", gzipped(huge), []string{"Content-Encoding", "gzip"}, 413, "16 MiB"},
		{"/v1/events", eventLines(0, 1, "a"), []string{"Content-Encoding", "gzip"}, 400, "not gzip"},
		{"/v1/events", "", []string{"Content-Encoding", "br"}, 415, "gzip"},
		{"/v1/traces", "{}", []string{"Content-Type", "text/plain"}, 415, "application/x-protobuf"},
		{"/v1/traces", "[", []string{"Content-Type", "application/json"}, 400, `"message":"the body is not an OTLP`},
		{"/v1/traces", `{"data": [{"spans": []}]}`, []string{"Content-Type", "application/json"}, 400, `nothing under \"resourceSpans`},
		{"/v1/logs", `{"resourceSpans": [{}]}`, []string{"Content-Type", "application/json"}, 400, `nothing under \"resourceLogs`},
		{"/v1/traces", `{"resourceSpans": []}`, []string{"Content-Type", "application/json"}, 200, "{}"},
		{"/v1/events", gzipped(eventLines(1, 3, "a")), []string{"Content-Encoding", "gzip"}, 202, `"sampled":2`},
		{"/v1/events", eventLines(3, 4, "a"), nil, 429, "the queue is full"},
	} {
		status, answer := n.request(http.MethodPost, row.path, row.body, row.headers...)
		if status != row.status || !strings.Contains(answer, row.says) {
			t.Errorf("%s with %q: %d %s, want %d and %q", row.path, row.headers, status, answer, row.status, row.says)
		}
	}
	n.expectMetrics(`assay_queue_events{suite="support"} 2`, `assay_ingest_refused_total{code="413",suite="support"} 2`)

	n.background(n.Run)
	n.eventually("a drained queue takes events again", func() bool {
		status, _ := n.request(http.MethodPost, "/v1/events", eventLines(3, 4, "a"))
		return status == http.StatusAccepted
	})
	n.awaitScored(3)
}

func TestAnEventIsNotAcknowledgedUnlessStored(t *testing.T) {
	t.Parallel()
	n := newHarness(t, "").listen(judgedSuite + sampleAll)
	testkit.Check(n.Env.Store.Close())
	status, _ := n.request(http.MethodPost, "/v1/events", eventLines(0, 1, "a"))
	n.equalJSON("status", status, http.StatusServiceUnavailable)
	n.expectMetrics("assay_store_up 0")
}

func TestRedactedTextReachesNeitherStoreNorJudge(t *testing.T) {
	t.Parallel()
	n := newHarness(t, "").serve(judgedSuite + `online: {sample_rate: 1, redact: ['\d{3}-\d{4}-\d{4}']}`)
	n.send(eventLines(0, 1, "call 010-1234-5678"))
	n.equalJSON("output", n.awaitScored(1)["r0"].Output, "call [redacted]")
	seen := strings.Join(n.judgePrompts(), "")
	files, _ := filepath.Glob(n.location + "*")
	for _, file := range files {
		content, err := os.ReadFile(file)
		testkit.Check(err)
		seen += string(content)
	}
	if strings.Contains(seen, "1234-5678") || strings.Count(seen, "call [redacted]") < 2 {
		t.Error("the judge or the store has the number, or lacks the redacted text")
	}
}

func TestASpanIsOneEventInEitherEncoding(t *testing.T) {
	t.Parallel()
	n := newHarness(t, "").serve(judgedSuite + sampleAll)
	asJSON := `{"resourceSpans": [{"scopeSpans": [{"spans": [{
		"traceId": "30313233343536373839616263646566", "spanId": "3031323334353637", "attributes": [
		{"key": "gen_ai.prompt.0.content", "value": {"stringValue": "q"}},
		{"key": "gen_ai.completion.0.content", "value": {"stringValue": "a"}},
		{"key": "gen_ai.request.model", "value": {"stringValue": "app"}},
		{"key": "gen_ai.usage.input_tokens", "value": {"intValue": "310"}}]}]}]}]}`
	span := &trace.Span{TraceId: []byte("0123456789abcdef"), SpanId: []byte("01234567")}
	for _, key := range []string{"gen_ai.prompt.0.content", "gen_ai.completion.0.content"} {
		value := &common.AnyValue{Value: &common.AnyValue_StringValue{StringValue: "x"}}
		span.Attributes = append(span.Attributes, &common.KeyValue{Key: key, Value: value})
	}
	scopes := []*trace.ScopeSpans{{Spans: []*trace.Span{span}}}
	asProtobuf := testkit.Must(proto.Marshal(&trace.TracesData{ResourceSpans: []*trace.ResourceSpans{{ScopeSpans: scopes}}}))

	status, answer := n.request(http.MethodPost, "/v1/traces", asJSON, "Content-Type", "application/json; charset=utf-8")
	n.equalJSON("the answer to JSON", []any{status, answer}, []any{200, "{}"})
	status, answer = n.request(http.MethodPost, "/v1/traces", gzipped(string(asProtobuf)),
		"Content-Type", "application/x-protobuf", "Content-Encoding", "gzip")
	n.equalJSON("the answer to protobuf", []any{status, answer}, []any{200, ""})
	s := n.awaitScored(1)["30313233343536373839616263646566-3031323334353637"]
	n.equalJSON("score, tokens and cost", []any{s.Scores, s.Tokens, s.CostUSD}, []any{map[string]int{"helpfulness": 5}, 310, 0.31})
	n.expectMetrics(`assay_events_total{outcome="duplicate",suite="support"} 1`,
		`assay_request_tokens_total{direction="input",model="app",suite="support"} 310`)
}

func TestLabelsAreBounded(t *testing.T) {
	t.Parallel()
	n := newHarness(t, "").listen(judgedSuite + sampleAll)
	for i := range 50 {
		n.send(fmt.Sprintf(`{"request_id": %d, "input": "q", "output": "a", "model": "m%d", "latency_ms": 1}`, i, i))
	}
	n.expectMetrics(`assay_request_latency_seconds_count{model="other",suite="support"} 30`)
}

func TestProblemsAreFoundBeforeTraffic(t *testing.T) {
	t.Parallel()
	r := newHarness(t, "")
	_, err := NewServer(t.Context(), r.newProcessOptions(), r.load(strings.Replace(judgedSuite, "local/judge: {", "local/other: {", 1)+
		`online: {max_cost_per_day: 5, retention: 0s, redact: ['x*'], alerts: [{metric: helpfulness, below: 3, webhook_env: PAGER}]}`))
	if problems, _ := problem.As(err); len(problems) != 4 {
		t.Errorf("want a price, a retention, a pattern and a webhook; got:\n%v", err)
	}
}
