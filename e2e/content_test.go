package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/assay/assay/internal/testkit"
	"github.com/assay/assay/internal/testkit/fakellm"
)

// casesWithField gives three cases, of which only b has this value in the field.
func casesWithField(field, value string) string {
	row := `{"id": %q, "input": "q", "expected": "q", "output": "q", ` +
		`"checks": [{"type": "contains", "field": %q, "not": true}], %q: %q}` + "\n"
	return fmt.Sprintf(row, "a", field, field, "easy") + fmt.Sprintf(row, "b", field, field, value) +
		fmt.Sprintf(row, "c", field, field, "easy")
}

func replyingService(t *testing.T, reply func(request string) string) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		_, _ = io.WriteString(w, reply(string(body)))
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func (p *project) runGate(code int, more ...string) output {
	p.t.Helper()
	return p.assay(code, append([]string{"run", "-c", "suite.yaml", "--baseline", "base.json", "--report", "report.json"}, more...)...)
}

func TestAFieldThatTheSuiteReadsIsContent(t *testing.T) {
	t.Parallel()
	url := replyingService(t, func(string) string { return "q" })
	const exact = "\nmetrics: [exact_match]"
	for name, c := range map[string]struct{ field, suite, edited string }{
		"prompt":        {"source", "model: openai/m\nprompt: 'Translate {{ source }}'" + exact, `["b"]`},
		"system prompt": {"label", "model: openai/m\nsystem_prompt: '{% if Label %}Be brief{% endif %}'" + exact, `["b"]`},
		"header":        {"tags", "target: {http: {url: '" + url + "', headers: {X-Tags: '{{ tags }}'}}}" + exact, `["b"]`},
		"rubric":        {"notes", "judge_model: openai/j\nmetrics: [{type: llm_judge, rubric: 'Mind {{ notes }}'}]", `["b"]`},
		"expr":          {"difficulty", `metrics: [{type: expr, expr: 'difficulty != ""'}]`, `["b"]`},
		"expr of case":  {"notes", `metrics: [{type: expr, expr: 'case.notes != ""'}]`, `["b"]`},
		"own check":     {"added_by", "metrics: [checks]", `["b"]`},
		"nothing":       {"source", "model: openai/m" + exact, ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newProject(t, fakellm.New(t, approvingJudge(fakellm.Say("q"))).Env()...)
			p.write("suite.yaml", "dataset_path: cases.jsonl\n"+c.suite+"\n")
			p.write("cases.jsonl", casesWithField(c.field, "easy"))
			p.assay(0, "baseline", "-c", "suite.yaml", "-o", "base.json")
			p.write("cases.jsonl", casesWithField(c.field, "hard"))
			p.runGate(0)
			if got := p.json("report.json").Get("dataset.edited|@ugly").Raw; got != c.edited {
				t.Errorf("the edited cases are %s, want %s", got, c.edited)
			}
		})
	}
}

func TestANewMetricThatReadsAFieldEditsNoCase(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.write("cases.jsonl", casesWithField("source", "easy"))
	p.write("suite.yaml", "dataset_path: cases.jsonl\nmetrics: [exact_match]\n")
	p.assay(0, "baseline", "-c", "suite.yaml", "-o", "base.json")
	p.write("suite.yaml", "dataset_path: cases.jsonl\nmetrics: [exact_match, checks]\n")
	p.runGate(0)
	p.want("report.json", "dataset.shared", "3")
}

func TestResumeRerunsACaseAfterAnEditToAFieldThatIsRead(t *testing.T) {
	t.Parallel()
	var calls atomic.Int64
	url := replyingService(t, func(request string) string {
		if calls.Add(1); gjson.Get(request, "id").Str == "c" {
			return `{"output": null}` // an error, so that the run keeps its journal
		}
		return gjson.Get(request, "text").Str
	})
	p := newProject(t)
	p.write("suite.yaml", "dataset_path: cases.jsonl\nmax_error_rate: 0.5\nmetrics: [exact_match]\nprompt: '{{ source }}'\n"+
		"target: {http: {url: '"+url+"', body: {id: '{{ id }}', text: '{{ prompt }}'}}}\n")
	p.write("cases.jsonl", casesWithField("source", "old"))
	p.assay(0, "run", "-c", "suite.yaml", "-o", "first.json")
	p.write("cases.jsonl", casesWithField("source", "q"))
	p.assay(0, "run", "-c", "suite.yaml", "--resume", "-o", "run.json")
	p.want("run.json", "per_case_results.1.output", "q", "metrics.exact_match", "0.5")
	if n := calls.Load(); n != 5 {
		t.Errorf("the service was asked %d times, want 3 and then the edited and the failed case", n)
	}
	p.assay(2, "run", "-c", "suite.yaml", "--outputs", "first.json").says(`case "b" has a different "source"`)
}

func TestAnEditThatCodeMayReadStaysInTheComparison(t *testing.T) {
	t.Parallel()
	testkit.Program(t, "python3")
	p := newProject(t)
	p.write("app.py", "def answer(row):\n    return 'q' if row['source'] == 'easy' else 'wrong'\n")
	p.write("suite.yaml", "dataset_path: cases.jsonl\ntarget: {python: 'app.py:answer', workers: 1}\nmetrics: [exact_match]\n")
	p.write("cases.jsonl", casesWithField("source", "easy"))
	p.assay(0, "baseline", "-c", "suite.yaml", "-o", "base.json")
	p.assay(0, "run", "-c", "suite.yaml")
	p.write("cases.jsonl", casesWithField("source", "hard"))
	p.assay(0, "run", "-c", "suite.yaml", "--resume", "-o", "run.json")
	p.want("run.json", "per_case_results.1.output", "wrong")
	p.runGate(1).says("other metadata of 1 case changed: b")
	p.want("report.json", "dataset.shared", "3")
}

func TestAStoredAnswerKeepsItsOwnContext(t *testing.T) {
	t.Parallel()
	var calls atomic.Int64
	url := replyingService(t, func(request string) string {
		switch input := gjson.Get(request, "input").Str; {
		case input == "found":
			return `{"output": "x", "context": ["old"]}`
		case input == "none", input == "varies" && calls.Add(1) > 1:
			return `{"output": "x", "context": []}`
		}
		return "x"
	})
	p := newProject(t)
	cases := func(context string) {
		p.write("cases.jsonl", strings.ReplaceAll(`{"id": "found", "input": "found", "context": "C"}
{"id": "none", "input": "none", "context": "C"}
{"id": "silent", "input": "silent", "context": "C"}
{"id": "varies", "input": "varies"}
`, "C", context))
	}
	suite := "dataset_path: cases.jsonl\nmax_concurrency: 1\ntarget: {http: {url: '" + url + "'}}\n" +
		"metrics: [{type: expr, expr: 'len(context) > 0'}]\n"
	p.write("suite.yaml", suite)
	cases("old")
	p.assay(0, "baseline", "-c", "suite.yaml", "-o", "base.json")
	p.write("suite.yaml", strings.Replace(suite, "> 0", ">= 1", 1))
	p.runGate(0).says("scored again")
	cases("new")
	p.assay(0, "run", "-c", "suite.yaml", "--outputs", "base.json", "-o", "again.json")
	want := `["old"] ["old"] ["old"] [] [] [] ["new"] ["new"] ["new"]  [] []`
	var got []string
	for _, r := range p.json("again.json").Get("per_case_results").Array() {
		got = append(got, r.Get("context").Raw)
	}
	if strings.Join(got, " ") != want {
		t.Errorf("the contexts are %s, want %s", got, want)
	}
}

const neverDeletes = "metrics: [{type: expr, expr: 'none(tool_calls, .name == \"delete\" && .arguments.id == 7)'}]\n"

func TestARowsToolCallsAreItsAnswer(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.write("suite.yaml", "dataset_path: cases.csv\n"+neverDeletes)
	p.write("cases.csv", `input,Tool Calls
ours,"[{""name"": ""delete"", ""arguments"": {""id"": 7}}]"
openai,"[{""id"": ""c"", ""type"": ""function"", ""function"": {""name"": ""delete"", ""arguments"": ""{\""id\"": 7}""}}]"
anthropic,"{""type"": ""tool_use"", ""id"": ""t"", ""name"": ""delete"", ""input"": {""id"": 7}}"
none,[]
`)
	p.assay(0, "run", "-c", "suite.yaml", "-o", "run.json").says(`delete({"id":7})`)
	p.want("run.json", "metrics.expr", "0.25")
	p.assay(0, "run", "-c", "suite.yaml", "--outputs", "run.json", "-o", "again.json")
	p.want("again.json", "metrics.expr", "0.25", "cases", "4")

	p.write("cases.csv", "input,output,tool_calls\nq,a,3\n")
	p.assay(2, "run", "-c", "suite.yaml").says("cases.csv:2", `has 3 in its "tool_calls"`)
	p.write("suite.yaml", "dataset_path: cases.csv\nmetrics: [{type: contains, value: a}]\n")
	p.assay(0, "run", "-c", "suite.yaml").says("is not a list of calls")
}

// hashedCallsBaseline is what a version that hashed calls recorded for rowsWithCalls("find"), less its figures.
const hashedCallsBaseline = `{"format": 1, "suite": "suite", "status": "complete", "setup": {"kind": "recorded", "repeats": 1},
"samples": 2, "cases": 2, "metrics": {"expr": 1}, "per_case_results": [
{"case_id": "a", "case_hash": "164912caa0a7b440", "draw": 0, "input": "one", "output": "done", "scores": {"expr": 1}},
{"case_id": "69da02c0c628", "case_hash": "69da02c0c6283bd9", "draw": 0, "input": "two", "output": "done", "scores": {"expr": 1}}]}`

func rowsWithCalls(tool string) string {
	calls := `"output": "done", "tool_calls": [{"name": "` + tool + `", "arguments": {"id": 7}}]}` + "\n"
	return `{"id": "a", "input": "one", ` + calls + `{"input": "two", ` + calls
}

func TestRecordedCallsAreNoPartOfTheContent(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.write("suite.yaml", "dataset_path: cases.jsonl\n"+neverDeletes)
	p.write("cases.jsonl", rowsWithCalls("find"))
	p.assay(0, "baseline", "-c", "suite.yaml", "-o", "new.json")
	p.assay(0, "run", "-c", "suite.yaml")
	p.write("cases.jsonl", rowsWithCalls("delete"))
	p.assay(0, "run", "-c", "suite.yaml", "--resume", "-o", "run.json")
	p.want("run.json", "metrics.expr", "0")
	for _, baseline := range []string{p.read("new.json"), hashedCallsBaseline} {
		p.write("base.json", baseline)
		for code, tool := range []string{"find", "delete"} {
			p.write("cases.jsonl", rowsWithCalls(tool))
			p.runGate(code)
			p.want("report.json", "dataset.shared", "2", "dataset.removed", "")
		}
	}

	// That version scored every row as making no call, which is no reason to fail an unchanged one.
	p.write("suite.yaml", "dataset_path: cases.jsonl\nmetrics: [{type: expr, expr: 'len(tool_calls) == 0'}]\n")
	p.write("cases.jsonl", rowsWithCalls("find"))
	p.runGate(0).says("scored again for expr")

	p.write("suite.yaml", "dataset_path: cases.jsonl\ntarget: {http: {url: '"+replyingService(t, strings.ToUpper)+"'}}\n"+neverDeletes)
	p.assay(0, "run", "-c", "suite.yaml", "-o", "live.json")
	p.want("live.json", "per_case_results.0.case_hash", "164912caa0a7b440",
		"per_case_results.1.case_id", "69da02c0c628", "per_case_results.0.tool_calls", "")
}

func TestAConversationsCallsReachTheTargetAndTheJudge(t *testing.T) {
	t.Parallel()
	fake := fakellm.New(t, approvingJudge(nil))
	p := newProject(t, fake.Env()...)
	url := replyingService(t, func(request string) string {
		return gjson.Get(request, "[m.1.tool_calls.0.id,m.1.tool_calls.0.function.arguments,m.2.tool_call_id]").Raw
	})
	p.write("suite.yaml", "dataset_path: cases.yaml\njudge_model: openai/j\nmetrics: [llm_judge]\n"+
		"target: {http: {url: '"+url+"', body: {m: '{{ messages }}'}}}\n")
	p.write("cases.yaml", `- input:
  - {role: user, content: Where is it}
  - {role: assistant, content: [{type: tool_use, id: t1, name: find, input: {order: 17}}]}
  - {role: user, content: [{type: tool_result, tool_use_id: t1, content: shipped}]}
`)
	p.assay(0, "run", "-c", "suite.yaml", "-o", "run.json")
	p.want("run.json", "per_case_results.0.output", `["t1","{\"order\":17}","t1"]`)
	const want = "assistant: [calls the tool find with {\"order\":17}, id t1]\n\ntool: [result for id t1] shipped"
	if prompt := fake.Calls()[0].Prompt(); !strings.Contains(prompt, want) {
		t.Errorf("the judge was asked:\n%s", prompt)
	}
}

func TestACaseFromProductionLeavesTheSystemPromptToTheSuite(t *testing.T) {
	t.Parallel()
	const event = `{"request_id": "r1", "force": true, "output": "x", ` +
		`"input": [{"role": "system", "content": "Old"}, {"role": "user", "content": "Hi"}]}`
	for setting, role := range map[string]string{"system_prompt: New\n": "user", "": "system"} {
		p := newProject(t, fakellm.New(t, fakellm.Echo).Env()...)
		p.write("suite.yaml", "dataset_path: cases.jsonl\nmodel: openai/m\nmetrics: [{type: contains, value: x}]\n"+setting)
		server := p.startServer("--config", "suite.yaml")
		server.call(http.MethodPost, "/v1/events", event)
		server.awaitSamples(1)
		add := []string{"dataset", "add", "cases.jsonl", "--from", server.url, "--request-id", "r1"}
		p.assay(0, add...)
		p.want("cases.jsonl", "input.0.role", role)
		p.assay(0, "run", "-c", "suite.yaml").omits("system turn")

		p.write("cases.jsonl", `{"id": "old", "input": `+gjson.Get(event, "input").Raw+"}\n")
		p.assay(0, add...).says("Added 0 cases")
		if run := p.assay(0, "run", "-c", "suite.yaml"); setting != "" {
			run.says(`case "old" has a system turn, and the suite has a system_prompt`)
		}
	}
}

func TestAJudgeIsCalibratedOnARowsCalls(t *testing.T) {
	t.Parallel()
	fake := fakellm.New(t, approvingJudge(nil))
	p := newProject(t, fake.Env()...)
	p.write("suite.yaml", "dataset_path: cases.jsonl\njudge_model: openai/j\nmetrics: [llm_judge]\n")
	p.write("cases.jsonl", rowsWithCalls("find"))
	p.write("labels.jsonl", strings.ReplaceAll(rowsWithCalls("delete"), `"output"`, `"label": 1, "output"`))
	p.assay(1, "calibrate", "-c", "suite.yaml", "--labels", "labels.jsonl")
	if prompt := fake.Calls()[0].Prompt(); !strings.Contains(prompt, "calls the tool delete") || strings.Contains(prompt, "tool find") {
		t.Errorf("the judge was asked:\n%s", prompt)
	}
}

func TestWorkersKeepACasesHashesAndAnEmptyContext(t *testing.T) {
	t.Parallel()
	p, _ := newPostgresQuiz(t, 1, "")
	url := replyingService(t, func(string) string { return `{"output": "x", "context": []}` })
	p.write("suite.yaml", "dataset_path: cases.jsonl\nprompt: '{{ source }}'\ntarget: {http: {url: '"+url+"'}}\n"+
		"metrics: [{type: expr, expr: 'len(context) > 0'}]\n")
	p.write("cases.jsonl", `{"input": "q", "context": "golden", "source": "a"}`)
	p.startWorkers(1)
	p.assay(0, "run", "-c", "suite.yaml", "-o", "local.json")
	p.assay(0, "run", "-c", "suite.yaml", "--distribute", "-o", "shared.json")
	p.assay(0, "run", "-c", "suite.yaml", "--distribute", "--outputs", "shared.json", "-o", "again.json")
	const hash = "per_case_results.0.hashes.fields.source"
	want := p.json("local.json").Get(hash).Str
	if want == "" {
		t.Error("the local run has no hash of source")
	}
	for _, name := range []string{"shared.json", "again.json"} {
		p.want(name, "metrics.expr", "0", "per_case_results.0.context", "[]", hash, want)
	}
}
