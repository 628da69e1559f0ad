//go:build unix

package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/assay/assay/internal/testkit"
)

// tracedCommand asks a model for the tool that its input names. The span has the tokens, and a log record has the reply.
// While the file "stall" exists, it waits on the input "refund". While "mute" exists, it sends nothing for that input.
const tracedCommand = `import json, os, sys, time, urllib.request
tool = sys.stdin.read().strip()
with open("asked", "a") as asked:
    print(tool, file=asked)
while tool == "refund" and os.path.exists("stall"):
    time.sleep(0.05)
_, trace, parent, _ = os.environ["TRACEPARENT"].split("-")
def send(path, resources, scopes, key, record, attributes):
    record.setdefault("spanId", "1" * 16)
    record.update(traceId=trace, attributes=[{"key": k, "value": {"stringValue": v}} for k, v in attributes.items()])
    body = json.dumps({resources: [{scopes: [{key: [record]}]}]}).encode()
    url = os.environ["OTEL_EXPORTER_OTLP_ENDPOINT"] + path
    urllib.request.urlopen(urllib.request.Request(url, body, {"Content-Type": "application/json"}))
if tool != "refund" or not os.path.exists("mute"):
    send("/v1/traces", "resourceSpans", "scopeSpans", "spans", {"parentSpanId": parent}, {"gen_ai.operation.name": "chat",
        "gen_ai.request.model": "gpt-4o-mini", "gen_ai.usage.input_tokens": "1000000", "gen_ai.usage.output_tokens": "0"})
    send("/v1/logs", "resourceLogs", "scopeLogs", "logRecords", {"eventName": "gen_ai.client.inference.operation.details"},
        {"gen_ai.output.messages": json.dumps([{"role": "assistant", "parts": [{"type": "tool_call", "id": "c", "name": tool}]}])})
print("Done.")
`

func newTracedCommand(t *testing.T) *project {
	t.Parallel()
	python, p := testkit.Program(t, "python3"), newProject(t)
	p.write("agent.py", tracedCommand)
	p.write("cases.csv", "id,input\na,get_order\nb,refund\nc,search")
	p.write("suite.yaml", fmt.Sprintf("dataset_path: cases.csv\nmax_concurrency: 1\nmetrics: [{type: tool_calls, forbid: [refund]}]\n"+
		"target: {command: [%q, agent.py], trace: true, trace_wait: 300ms}", python))
	return p
}

func (p *project) wantTracedScores(name string) {
	p.t.Helper()
	p.want(name, "per_case_results.#.scores.tool_calls", "[1,0,1]", "per_case_results.#.trace.1.name", `["get_order","refund","search"]`,
		`usage.#(role=="target").calls`, "3")
	p.wantNear(name, "estimated_cost_usd", 3*0.15, 1e-9)
}

func TestATracedRunIsResumedAndScoredAgain(t *testing.T) {
	p := newTracedCommand(t)
	p.write("stall", "")
	run := p.startDaemon(p.command(shopRun("run")...))
	waitUntil(t, "the second case is asked", func() bool { return p.exists("asked") && strings.Contains(p.read("asked"), "refund") })
	run.kill()

	testkit.Check(os.Rename(p.path("stall"), p.path("mute")))
	p.assay(3, shopRun("run", "--resume")...).says("no trace arrived")
	testkit.Check(os.Remove(p.path("mute")))
	p.assay(0, shopRun("run", "--resume")...)
	p.wantTracedScores("run.json")
	p.assay(0, shopRun("rescored", "--outputs", "run.json")...)
	requireSameScores(t, p.json("rescored.json"), p.json("run.json"))
	asked := p.read("asked")
	testkit.Equal(t, "calls of finished cases", []int{strings.Count(asked, "get_order"), strings.Count(asked, "search")}, []int{1, 1})
}

func TestAResumedRunStillWarnsOfLateSpans(t *testing.T) {
	p := newTracedCommand(t)
	p.write("agent.py", tracedCommand+`if tool == "get_order":
    open("first", "w").write(trace)
if tool == "refund":
    trace = open("first").read()
    send("/v1/traces", "resourceSpans", "scopeSpans", "spans", {"spanId": "2" * 16}, {"gen_ai.tool.name": "refund"})
`)
	const warning = `1 sample got more steps after being scored, starting with case "a"`
	p.assay(0, shopRun("run")...).says(warning)
	p.assay(0, shopRun("run", "--resume")...).says(warning)
}

func TestEachWorkerTracesItsOwnCalls(t *testing.T) {
	p := newTracedCommand(t)
	p.env = append(p.env, "ASSAY_STORE="+newDatabase(t))
	p.startWorkers(2, "--allow-code")
	p.assay(0, distributed()...)
	p.wantTracedScores("run.json")
}
