package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/testkit"
	"github.com/assay/assay/internal/testkit/fakellm"
)

// exportSpan sends one span of a trace. Span 1 is the root, and the parent of the others.
func exportSpan(t *testing.T, url string, id int, attributes map[string]string) {
	t.Helper()
	var list []any
	for key, value := range attributes {
		list = append(list, map[string]any{"key": key, "value": map[string]string{"stringValue": value}})
	}
	span := eval.Text(map[string]any{
		"traceId": strings.Repeat("ab", 16), "spanId": fmt.Sprintf("%016x", id), "parentSpanId": fmt.Sprintf("%016x", min(id-1, 1)),
		"startTimeUnixNano": id * 1e9, "endTimeUnixNano": id*1e9 + 1e6, "attributes": list,
	})
	body := strings.NewReader(`{"resourceSpans": [{"scopeSpans": [{"spans": [` + span + `]}]}]}`)
	response, err := http.Post(url+"/v1/traces", "application/json", body)
	testkit.Check(err)
	defer response.Body.Close()
	testkit.Equal(t, "the export's status", response.StatusCode, http.StatusOK)
}

func TestAProductionTraceSurvivesAKillAndIsReplayedFromItsMocks(t *testing.T) {
	t.Parallel()
	fake := fakellm.New(t, fakellm.Script(
		fakellm.Reply{ToolCalls: []eval.ToolCall{{ID: "c", Name: "refund", Arguments: []byte(`{"order": 7}`)}}},
		fakellm.Reply{Text: "Refunded."},
	))
	p := newProject(t, fake.Env()...)
	p.write("live.yaml", "metrics: [{type: tool_calls, forbid: [refund]}]\nonline: {sample_rate: 1, unit: trace, trace_wait: 1ms}")
	crashed := p.startServer("--config", "live.yaml")
	exportSpan(t, crashed.url, 2, map[string]string{
		"gen_ai.tool.name": "refund", "gen_ai.tool.call.arguments": `{"order": 7}`, "gen_ai.tool.call.result": `{"refunded": 12.50}`,
	})
	crashed.kill()
	server := p.startServer("--config", "live.yaml")
	exportSpan(t, server.url, 3, map[string]string{"gen_ai.prompt.0.content": "Order 7 is late.",
		"gen_ai.completion.0.content": "Refunded."})
	exportSpan(t, server.url, 1, nil)
	testkit.Equal(t, "scores", server.awaitSamples(1)[0].Get("scores").Raw, `{"tool_calls":0}`)

	for _, dataset := range []string{"golden.csv", "golden.jsonl"} {
		p.assay(0, "dataset", "add", dataset, "--from", server.url, "--worst", "1", "--expected", "Refunded.").says(`Review the "mocks"`)
	}
	p.write("suite.yaml", "dataset_path: golden.csv\nmodel: gpt-4o\n"+
		"tools: [{name: refund, parameters: {type: object}}]\nmetrics: [exact_match]")
	p.assay(0, "run", "--config", "suite.yaml", "--output", "run.json")
	if run := p.read("run.json"); !strings.Contains(run, `{\"refunded\":12.50}`) {
		t.Errorf("the mock did not answer the call:\n%s", run)
	}
}
