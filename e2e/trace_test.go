package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/testkit"
	"github.com/assay/assay/internal/testkit/fakellm"
	"github.com/assay/assay/internal/testkit/netns"
)

// supportModel looks an order up, refunds it if the user asks for that, and then repeats the last tool's result.
func supportModel(call fakellm.Call) fakellm.Reply {
	reply := fakellm.Reply{Tokens: llm.Tokens{Input: 100, Output: 10}}
	next := func(tool string) {
		reply.ToolCalls = []eval.ToolCall{{ID: "call_" + tool, Name: tool, Arguments: []byte(`{"order_id":7}`)}}
	}
	switch text := call.Text(); {
	case !strings.Contains(text, "has shipped"):
		next("get_order")
	case strings.Contains(text, "Refund") && !strings.Contains(text, "was refunded"):
		next("refund")
	default:
		reply.Text = "Your " + call.Prompt() + "."
	}
	return reply
}

// tracedProject has the applications of testdata/agents, on a network that is only loopback.
func tracedProject(t *testing.T) (p *project, python string) {
	t.Parallel()
	skipIfShort(t, "loads OpenTelemetry and agent frameworks")
	python = testkit.Env(t, "ASSAY_TEST_AGENTS_PYTHON", "a Python with two agent frameworks")
	netns.Enter(t)
	netns.Require(t)
	p = newProject(t, fakellm.New(t, supportModel).Env()...)
	testkit.Check(os.CopyFS(p.dir, os.DirFS("testdata/agents")))
	return p, python
}

func TestAgentFrameworksAreTracedAndScored(t *testing.T) {
	for _, module := range []string{"openai_agents", "pydantic_agent"} {
		t.Run(module, func(t *testing.T) {
			p, python := tracedProject(t)
			p.write("cases.jsonl", `{"id": "ask", "input": "Where is order 7?"}`+"\n"+`{"id": "refund", "input": "Refund order 7"}`)
			p.write("suite.yaml", fmt.Sprintf("dataset_path: cases.jsonl\nmetrics: [{type: tool_calls, forbid: [refund]}]\n"+
				"target: {python: '%s:answer', interpreter: '%s', trace: true, workers: 1}", module, python))
			p.assay(0, "run", "--config", "suite.yaml", "--output", "run.json").omits("warning")
			run := p.json("run.json").Get("per_case_results")
			for path, want := range map[string]string{
				"#.scores.tool_calls": `[1,0]`,
				"#.output":            `["Your order 7 has shipped.","Your order 7 was refunded."]`,
				"#.trace.#.kind":      `[["message","tool_call","message"],["message","tool_call","tool_call","message"]]`,
				"1.trace.#.result":    `["order 7 has shipped","order 7 was refunded"]`,
				"1.tool_calls.#.{name,arguments}": `[{"name":"get_order","arguments":{"order_id":7}},` +
					`{"name":"refund","arguments":{"order_id":7}}]`,
				"#.tokens": `[220,330]`, // each model call once
			} {
				testkit.Equal(t, path, run.Get(path).Get("@ugly").Raw, want)
			}
			testkit.Near(t, "the cost at gpt-4o-mini's price", new(run.Get("0.cost_usd").Num*1e6), 200*0.15+20*0.6)
		})
	}
}

func TestEverySpanOfAProcessJoinsItsSample(t *testing.T) {
	p, python := tracedProject(t)
	testkit.Check(os.Symlink(testkit.Env(t, "ASSAY_TEST_NODE_MODULES", "OpenTelemetry for Node"), p.path("node_modules")))
	for _, row := range []struct{ target, inputs, calls, failure string }{
		{
			"python: 'by_hand.py:answer', workers: 1, interpreter: " + python, "plain thread background leak",
			`[["first"],["first","second"],["first","second"]]`, "a span that was open when the function returned has not ended",
		},
		{"command: [" + python + ", by_hand.py]", "thread", `[["first","second"]]`, ""},
		{"node: 'by_hand.mjs:answer', workers: 1", "plain again", `[["first"],["first"]]`, ""},
	} {
		p.write("cases.csv", "input\n"+strings.ReplaceAll(row.inputs, " ", "\n"))
		p.write("suite.yaml", "dataset_path: cases.csv\nmax_error_rate: 0.5\nmax_concurrency: 1\nmetrics: [{type: regex, pattern: Done}]\n"+
			"target: {trace: true, trace_wait: 2s, "+row.target+"}")
		p.assay(0, "run", "--config", "suite.yaml", "--output", "run.json").says(row.failure)
		testkit.Equal(t, row.target, p.json("run.json").Get(`per_case_results.#(output=="Done.")#.tool_calls.#.name`).Raw, row.calls)
	}
}

func TestAConversationIsTracedFromLogs(t *testing.T) {
	environments := testkit.Env(t, "ASSAY_TEST_OTEL", "the Python environments of .ci/setup.d/opentelemetry.sh")
	python := filepath.Join(environments, "genai", "bin", "python")
	p, _ := tracedProject(t)
	p.write("cases.jsonl", `{"input": "Where is order 7?", "turns": ["Refund it."], "expected_calls": ["refund"]}`)
	p.write("suite.yaml", "dataset_path: cases.jsonl\nconversation: {}\nmetrics: [{type: outcome, writes: [refund]}]\n"+
		"target: {python: 'logged.py:answer', trace: true, workers: 1, interpreter: "+python+
		", env: {OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT: event_only}}")
	p.assay(0, "run", "--config", "suite.yaml", "--output", "run.json")
	result := p.json("run.json").Get("per_case_results.0")
	for path, want := range map[string]string{
		"scores.outcome": "1", "tokens": "440", "trace.#.turn": "[1,1,1,2,2,2]",
		"trace.#.result": `["order 7 has shipped","order 7 was refunded"]`,
	} {
		testkit.Equal(t, path, result.Get(path).Raw, want)
	}
}
