package target

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/testkit"
	"github.com/assay/assay/internal/testkit/metrictest"
)

// tracedService answers "Done.", and exports the spans that its input lists, each in an export of its own:
// "root", or a tool's name. Those after "|" are sent once it has answered, and those after "hold" once held is closed.
type tracedService struct {
	url     string
	port    int
	held    chan struct{}
	exports sync.WaitGroup
}

func newTracedService(t *testing.T) *tracedService {
	free := testkit.Must(net.Listen("tcp", "127.0.0.1:0"))
	s := &tracedService{port: free.Addr().(*net.TCPAddr).Port, held: make(chan struct{})}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ids := strings.Split(r.Header.Get("Traceparent"), "-")
		before, after, _ := strings.Cut(gjson.GetBytes(testkit.Must(io.ReadAll(r.Body)), "input").Str, "|")
		s.export(t, ids[1], ids[2], before)
		s.exports.Go(func() {
			time.Sleep(20 * time.Millisecond)
			s.export(t, ids[1], ids[2], after)
		})
		_, _ = io.WriteString(w, "Done.")
	}))
	s.url = server.URL
	free.Close()
	t.Cleanup(server.Close)
	return s
}

func (s *tracedService) export(t *testing.T, traceID, caller, names string) {
	const rootID = "00000000000000aa"
	for name := range strings.FieldsSeq(names) {
		span := fmt.Sprintf(`"spanId": "%016x", "parentSpanId": %q,
			"attributes": [{"key": "gen_ai.tool.name", "value": {"stringValue": %q}},
			{"key": "gen_ai.operation.name", "value": {"stringValue": "execute_tool"}}]`, name[0], rootID, name)
		switch name {
		case "hold":
			<-s.held
			continue
		case "stray":
			traceID = strings.Repeat("1", 32)
		case "root":
			span = fmt.Sprintf(`"spanId": %q, "parentSpanId": %q`, rootID, caller)
		}
		var body bytes.Buffer
		zip := gzip.NewWriter(&body)
		fmt.Fprintf(zip, `{"resourceSpans": [{"scopeSpans": [{"spans": [{"traceId": %q, %s}]}]}]}`, traceID, span)
		testkit.Check(zip.Close())
		request := testkit.Must(http.NewRequest(http.MethodPost, fmt.Sprintf("http://127.0.0.1:%d/v1/traces", s.port), &body))
		request.Header = http.Header{"Content-Type": {"application/json"}, "Content-Encoding": {"gzip"}}
		response, err := http.DefaultClient.Do(request)
		if err != nil || response.Body.Close() != nil || response.StatusCode != http.StatusOK {
			t.Errorf("the export of %s got %v, error %v", name, response, err)
		}
	}
}

func (s *tracedService) target(t *testing.T, wait string) Target {
	target := build(t, ".", fmt.Sprintf("target: {http: {url: '%s'}, trace: true, trace_port: %d, trace_wait: %s}", s.url, s.port, wait))
	testkit.Check(target.Preflight(t.Context()))
	t.Cleanup(s.exports.Wait)
	return target
}

func TestAServicesTraceIsWholeOrAnError(t *testing.T) {
	t.Parallel()
	s := newTracedService(t)
	for spans, want := range map[string]string{
		"a b root":      `"tool_calls":[{"name":"a"},{"name":"b"}]`,
		"a a | b root":  `"tool_calls":[{"name":"a"},{"name":"b"}]`,
		"a root | b":    `"tool_calls":[{"name":"a"},{"name":"b"}]`,
		"a b":           "error: the trace is partial after 1s: its root span has not arrived",
		"root":          "error: the trace has no model call, tool call or retrieval",
		"stray | stray": "spans of other traces did; have the service continue the trace in the traceparent header",
	} {
		t.Run(spans, func(t *testing.T) {
			t.Parallel()
			checkContains(t, answer(t, s.target(t, "1s"), "input: "+spans), want) // The targets share one port, as variants do.
		})
	}
}

func TestAStepThatComesTooLateIsReported(t *testing.T) {
	t.Parallel()
	s := newTracedService(t)
	target := s.target(t, "300ms")
	checkContains(t, answer(t, target, "input: '|'").Text, fmt.Sprint("OTEL_EXPORTER_OTLP_ENDPOINT=http://127.0.0.1:", s.port))
	got := answer(t, target, "input: a root")
	testkit.Equal(t, "the trace", eval.Text(got.Trace), `[{"kind":"message","role":"user","text":"a root"},`+
		`{"kind":"tool_call","name":"a"},{"kind":"message","role":"assistant","text":"Done."}]`)
	testkit.Equal(t, "warnings", len(RunWarnings(target)), 0)
	answer(t, target, "id: slow, input: a root | hold b")
	close(s.held)
	s.exports.Wait()
	checkContains(t, RunWarnings(target), `1 sample got more steps after being scored, starting with case \"slow\"`)
}

func TestARunStopsIfNoTraceEverArrives(t *testing.T) {
	t.Parallel()
	target := build(t, ".", "target: {command: [cat], trace: true, trace_wait: 1ms}")
	for i := 1; i <= maxUntraced; i++ {
		_, _, err := target.Answer(t.Context(), Call{Case: metrictest.Case(t, "input: a")})
		checkContains(t, err, "no trace arrived; give the application an OTLP exporter")
		testkit.Equal(t, fmt.Sprint("stopped at answer ", i), llm.MustPropagate(t.Context(), err), i == maxUntraced)
	}
}

func TestAPortInUseIsFoundBeforeAnyCall(t *testing.T) {
	taken := testkit.Must(net.Listen("tcp", "127.0.0.1:0"))
	defer taken.Close()
	target := build(t, ".", fmt.Sprintf("target: {command: [cat], trace: true, trace_port: %d}", taken.Addr().(*net.TCPAddr).Port))
	checkContains(t, target.Preflight(t.Context()), "set trace_port")
}
