package otlp

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm/catalog"
	"github.com/assay/assay/internal/testkit"
)

type referenceCall struct {
	Name      string
	Arguments any
}

type referenceTrace struct {
	ID             string
	Spans          int
	ToolSpans      []referenceCall `json:"tool_spans"`
	RequestedCalls []referenceCall `json:"requested_calls"`
	Exports        []json.RawMessage
}

func referenceTraces(t *testing.T) map[string]referenceTrace {
	byID := map[string]referenceTrace{}
	compressed := bytes.NewReader(testkit.Must(os.ReadFile(testkit.Shared(t, "agents/traces.jsonl.gz"))))
	for decoder := json.NewDecoder(testkit.Must(gzip.NewReader(compressed))); decoder.More(); {
		var row referenceTrace
		testkit.Check(decoder.Decode(&row))
		byID[row.ID] = row
	}
	return byID
}

func (r referenceTrace) spans(without ...int) (spans []Span) {
	for i, export := range r.Exports {
		if !slices.Contains(without, i) {
			spans = append(spans, testkit.Must(JSON.Spans(export))...)
		}
	}
	return spans
}

var listPrices = catalog.New(nil, nil)

func TestRealTracesYieldEveryToolSpanAndEachModelCallOnce(t *testing.T) {
	wantCalls := map[string]int{
		"kagent-helm": 2, "kagent-helm_2": 1, "kagent-helm_3": 2, "any-agent-agno": 3, "any-agent-google": 3, "any-agent-langchain": 4,
		"any-agent-smolagents": 3, "any-agent-tinyagent": 4, "prism-quo_tav_agent": 3, "prism-rag_earnings_agent": 1,
		"prism-smol_deep_research_agent": 6,
	}
	var spanCount, callCount, toolCount int
	for id, row := range referenceTraces(t) {
		spans := row.spans()
		trace := Join(spans)
		testkit.Equal(t, id+": calls", len(trace.Calls), wantCalls[id])
		for _, c := range trace.Calls {
			if _, err := trace.CallEvent(c).Sample(); !c.HasText() || err != nil {
				t.Errorf("%s: the call %s cannot be scored: %v", id, c.ID, err)
			}
		}
		var calls []referenceCall
		for _, step := range trace.Steps(nil) {
			if step.Kind == eval.ToolCallStep {
				calls = append(calls, referenceCall{Name: step.Name})
				testkit.Check(json.Unmarshal(step.Arguments, &calls[len(calls)-1].Arguments))
				if step.DurationMS != nil && step.Result != nil {
					toolCount++
				}
			}
		}
		want := row.ToolSpans
		if row.RequestedCalls != nil { // These tools have no spans, or spans with arguments in Python's syntax.
			want = row.RequestedCalls
		}
		testkit.Equal(t, id+": tool calls", asJSON(append([]referenceCall{}, calls...)), asJSON(want))
		e := trace.Event(listPrices)
		if _, err := e.Sample(); e.Error != "" || e.Output == "" || err != nil {
			t.Errorf("%s cannot be scored whole: %q, %v, output %q", id, e.Error, err, e.Output)
		}
		// The streamed calls of quo_tav report no tokens.
		testkit.Equal(t, id+": has a cost", e.CostUSD != nil, id != "prism-quo_tav_agent")
		spanCount, callCount = spanCount+len(spans), callCount+len(trace.Calls)

		mixed := slices.Concat(spans, spans)
		rand.New(rand.NewPCG(1, 2)).Shuffle(len(mixed), func(i, j int) { mixed[i], mixed[j] = mixed[j], mixed[i] })
		testkit.Equal(t, id+": shuffled and repeated", asJSON(Join(mixed).Event(listPrices)), asJSON(e))
	}
	testkit.Equal(t, "spans, model calls and tool spans", []int{spanCount, callCount, toolCount}, []int{383, 32, 17})
}

func TestARealRetrievalInAnotherExportIsTheCallsContext(t *testing.T) {
	trace := Join(referenceTraces(t)["prism-rag_earnings_agent"].spans())
	call, whole := trace.CallEvent(trace.Calls[0]), trace.Event(listPrices)
	if len(call.Context) != 3 || !strings.HasPrefix(call.Context[0], "Meta Platforms") {
		t.Errorf("the context is %q", call.Context)
	}
	testkit.Equal(t, "the trace's context", whole.Context, call.Context)
	testkit.Equal(t, "the trace's input", whole.Input, any("what was meta's revenue in Q4 2023"))
}

func TestARealTraceThatLostAnExportIsPartial(t *testing.T) {
	rows := referenceTraces(t)
	for _, lost := range []struct {
		id     string
		export int
		says   string
	}{
		{"prism-quo_tav_agent", 1, "which is the parent of"},
		{"prism-quo_tav_agent", 2, "root span"},
		{"prism-rag_earnings_agent", 1, "which is the parent of"},
		{"prism-smol_deep_research_agent", 5, "root span"},
	} {
		if e := Join(rows[lost.id].spans(lost.export)).Event(listPrices); !strings.Contains(e.Error, lost.says) || e.CostUSD != nil {
			t.Errorf("%s without export %d: %q", lost.id, lost.export, e.Error)
		}
	}
}
