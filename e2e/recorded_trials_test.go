package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/assay/assay/internal/testkit/fakellm"
)

// trialRow is a recorded run with no input. Its reward is a field of the user's own, which differs between trials.
func trialRow(id string, draw int, answer string) string {
	return fmt.Sprintf(`{"id": %q, "draw": %d, "expected": "yes", "reward": %t, "transcript": `+
		`[{"role": "user", "content": "Hello %d"}, {"role": "assistant", "content": %q}]}`+"\n", id, draw, answer == "yes", draw, answer)
}

func TestRowsWithOneIDAreTrialsOfOneCase(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.write("suite.yaml", "dataset_path: cases.jsonl\nmetrics: [exact_match]\n")
	rows := func(last string) string {
		return trialRow("a", 10, "no") + trialRow("b", 0, last) + trialRow("a", 2, "yes") + trialRow("a", 11, "no") + trialRow("a", 9, "no")
	}
	p.write("cases.jsonl", rows("yes"))
	p.assay(0, "run", "-c", "suite.yaml", "--repeats", "2", "-o", "run.json").says("--repeats is not used")
	p.want("run.json", "cases", "2", "samples", "5", "setup.repeats", "4", "metrics.exact_match", "0.625",
		"per_case_results.#.output", `["yes","no","no","no","yes"]`, "per_case_results.#.draw", "[0,1,2,3,0]",
		"per_case_results.1.input", "Hello 9")
	p.assay(0, "run", "-c", "suite.yaml", "--outputs", "run.json", "-o", "again.json")
	p.want("again.json", "cases", "2", "samples", "5", "metrics.exact_match", "0.625")
	p.assay(0, "baseline", "-c", "suite.yaml", "-o", "base.json").omits("--repeats")

	p.assay(0, "run", "-c", "suite.yaml", "--limit", "1", "-o", "run.json")
	p.want("run.json", "cases", "1", "samples", "4")

	p.write("cases.jsonl", rows("no"))
	p.assay(0, "run", "-c", "suite.yaml", "--resume", "--limit", "2", "-o", "run.json")
	p.want("run.json", "metrics.exact_match", "0.125")
	_ = p.command("run", "-c", "suite.yaml", "--baseline", "base.json", "--report", "report.json").Run() // the verdict is beside the point
	p.want("report.json", "dataset.shared", "2")

	p.write("cases.jsonl", rows("no")+trialRow("a", 9, "no"))
	p.assay(2, "run", "-c", "suite.yaml").says("cases.jsonl:6", "the draw 9 twice, on lines 5 and 6")
	p.write("cases.jsonl", rows("no")+strings.Replace(trialRow("a", 20, "no"), `"yes"`, `"maybe"`, 1))
	p.assay(2, "run", "-c", "suite.yaml").says(`on lines 3 and 6 differ in "expected"`)
}

func TestALiveTargetRunsRecordedTrialsAsOneCase(t *testing.T) {
	t.Parallel()
	fake := fakellm.New(t, fakellm.Echo)
	p := newProject(t, fake.Env()...)
	p.write("suite.yaml", "dataset_path: cases.jsonl\nmodel: openai/m\nmetrics: [exact_match]\n")
	p.write("cases.jsonl", trialRow("a", 0, "no")+trialRow("a", 1, "yes"))
	p.assay(0, "run", "-c", "suite.yaml", "-o", "run.json").says("runs as one case")
	p.want("run.json", "cases", "1", "per_case_results.#.output", `["Hello 0"]`)

	p.write("cases.jsonl", `{"scenario": "You want a refund.", "expected": "x"}`)
	p.assay(2, "run", "-c", "suite.yaml").says("simulated user")
}

// hashedDocumentsBaseline is what a version that hashed documents recorded for two rows, less its figures.
const hashedDocumentsBaseline = `{"format": 1, "suite": "suite", "status": "complete", "setup": {"kind": "recorded", "repeats": 1},
"samples": 2, "cases": 2, "metrics": {"exact_match": 1}, "per_case_results": [
{"case_id": "a", "case_hash": %q, "draw": 0, "input": "one", "expected": "x", "output": "x", "scores": {"exact_match": 1}},
{"case_id": %q, "case_hash": %q, "draw": 0, "input": "two", "expected": "x", "output": "x", "scores": {"exact_match": 1}}]}`

func TestABaselineThatHashedDocumentsSharesItsCases(t *testing.T) {
	t.Parallel()
	p := newProject(t, fakellm.New(t, fakellm.Echo).Env()...)
	rows := func(document string) string {
		rest := `"expected": "x", "output": "x", "documents": ["` + document + `"], "finished": true}` + "\n"
		return `{"id": "a", "input": "one", ` + rest + `{"input": "two", ` + rest
	}
	p.write("suite.yaml", "dataset_path: cases.jsonl\nmetrics: [exact_match]\n")
	p.write("cases.jsonl", rows("d1"))
	p.assay(0, "run", "-c", "suite.yaml", "--model", "openai/m", "-o", "live.json") // a live run still hashes every field
	live := func(path string) string { return p.json("live.json").Get("per_case_results." + path).String() }
	p.write("base.json", fmt.Sprintf(hashedDocumentsBaseline, live("0.case_hash"), live("1.case_id"), live("1.case_hash")))
	for _, document := range []string{"d1", "d2"} {
		p.write("cases.jsonl", rows(document))
		p.runGate(0)
		p.want("report.json", "dataset.shared", "2")
	}
}

func TestHiddenFieldsReachNoTarget(t *testing.T) {
	t.Parallel()
	fake := fakellm.New(t, fakellm.Echo)
	p := newProject(t, fake.Env()...)
	p.write("cases.jsonl", `{"input": "q", "Internal Notes": "SECRET", "context": "PASSAGE", "plan": "pro"}`)
	const suite = "dataset_path: cases.jsonl\nhidden: [internal_notes, context]\n" +
		`metrics: [{type: expr, expr: 'output == "none none pro" && context[0] == "PASSAGE"'}]` + "\n"
	const template = `'{{ internal_notes | default("none") }} {{ context | default("none") }} {{ plan }}'`
	url := replyingService(t, func(request string) string { return strings.Trim(request, `"`) })
	for _, target := range []string{
		"model: openai/m\nprompt: " + template,
		"target: {command: [cat]}\nprompt: " + template,
		"target: {http: {url: '" + url + "', headers: {Content-Type: text/plain}, body: " + template + "}}",
	} {
		p.write("suite.yaml", suite+target)
		p.assay(0, "run", "-c", "suite.yaml", "-o", "run.json")
		p.want("run.json", "metrics.expr", "1")
	}
	p.write("suite.yaml", suite+"model: openai/m\nprompt: '{{ internal_notes }}'")
	p.assay(2, "run", "-c", "suite.yaml").says(`keeps "internal_notes" from the target`)
	p.write("suite.yaml", strings.Replace(suite, "internal_notes", "internal_nots", 1)+"model: openai/m")
	p.assay(0, "run", "-c", "suite.yaml").says(`no case has the field "internal_nots"`)
}
