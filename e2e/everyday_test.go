//go:build unix

package e2e

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/assay/assay/internal/testkit/fakellm"
)

// datasetRows writes n lines of a dataset.
func datasetRows(n int, row func(i int) string) string {
	var all strings.Builder
	for i := range n {
		fmt.Fprintf(&all, `{"id": "c%d", "input": "q%d", %s}`+"\n", i, i, row(i))
	}
	return all.String()
}

func TestTheGateBlocksOnAFieldAClassAndARetrieval(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct{ metric, rule, fields, good, bad string }{
		"field": {
			"json_fields", "field_total", `"expected": {"total": 1, "city": "Oslo"}`,
			`"output": {"total": 1, "city": "Oslo"}`, `"output": {"total": 2, "city": "Oslo"}`,
		},
		"class": {
			"{type: classify, labels: [urgent, other], extract: last_line}", "recall_urgent", `"expected": "urgent"`,
			`"output": "Hmm.\nUrgent"`, `"output": "Urgent?\nI cannot say"`,
		},
		"retrieval": {
			"{type: retrieval, k: 2}", "mrr", `"relevant": ["a"], "output": "x"`, `"documents": ["a", "b"]`, `"documents": ["b", "a"]`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newProject(t)
			p.write("suite.yaml", fmt.Sprintf("dataset_path: cases.jsonl\nmetrics: [%s]\ngate: {rules: [{metric: %s, max_drop: 0.1}]}\n",
				test.metric, test.rule))
			p.write("cases.jsonl", datasetRows(20, func(int) string { return test.fields + ", " + test.good }))
			p.assay(0, "baseline", "--config", "suite.yaml", "--output", "base.json")
			p.assay(0, "run", "--config", "suite.yaml", "--baseline", "base.json")
			p.write("cases.jsonl", datasetRows(20, func(i int) string { return test.fields + ", " + []string{test.good, test.bad}[i%2] }))
			p.assay(1, "run", "--config", "suite.yaml", "--baseline", "base.json").says("regressed on " + test.rule)
		})
	}
}

func TestTrialsOfLiveRepeats(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.write("cases.jsonl", datasetRows(2, func(int) string { return `"expected": 0` }))
	p.write("suite.yaml", `dataset_path: cases.jsonl
target: {command: [sh, -c, 'if [ $ASSAY_CASE_ID = c0 ]; then echo 0; else echo $((ASSAY_DRAW % 2)); fi']}
metrics: [{type: number, trials: [2, 4]}]
gate: {rules: [{metric: number_all_of_4, min: 0.9}]}
`)
	p.assay(2, "run", "--config", "suite.yaml", "--repeats", "3", "--dry-run").says("needs 4 repeats", "--repeats 4")
	p.assay(1, "test", "suite.yaml", "--repeats", "4", "--output", "run.json").says("number_all_of_4")
	p.want("run.json", "cases", "2", "metrics.number_all_of_4", "0.5", "metrics.number_any_of_4", "1")
	p.wantNear("run.json", "metrics.number_all_of_2", (1+1.0/6)/2, 1e-9)
}

func TestAJudgeWithExtractReadsOnlyThePart(t *testing.T) {
	t.Parallel()
	p, fake := newProject(t), fakellm.New(t, func(c fakellm.Call) fakellm.Reply {
		if strings.Contains(c.Text(), "SCRATCH") || !strings.Contains(c.Text(), "Oslo") {
			return fakellm.Reply{Text: `{"reason": "not the part", "score": 1}`}
		}
		return fakellm.Reply{Text: `{"reason": "fine", "score": 5}`}
	})
	p.write("cases.jsonl", datasetRows(3, func(i int) string {
		return []string{
			`"output": "SCRATCH\nAnswer: Oslo"`, `"output": "SCRATCH"`,
			`"transcript": [{"role": "user", "content": "q2"}, {"role": "assistant", "content": "SCRATCH\nAnswer: Oslo"}]`,
		}[i]
	}))
	p.write("suite.yaml", fmt.Sprintf(`dataset_path: cases.jsonl
providers: {fake: {api: openai, base_url: "%s/v1"}}
metrics: [{type: llm_judge, model: fake/judge, extract: {regex: 'Answer: (.*)'}}]
`, fake.URL))
	p.assay(0, "run", "--config", "suite.yaml", "--output", "run.json").says("nothing to extract")
	p.want("run.json", "per_case_results.#.scores.judge_score", "[5,1,5]")
	if fake.Count() != 2 {
		t.Errorf("the judge was called %d times", fake.Count())
	}
}

func TestRelevantDocumentsInASpreadsheet(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.write("cases.csv",
		"input,Relevant,output\n"+`a,"['x', 'y']","[""x""]"`+"\n"+`b,"{""x"": 2}","[""x""]"`+"\n"+`c,7,[8]`+"\n"+`d,,[]`+"\n")
	p.write("suite.yaml", "dataset_path: cases.csv\nmetrics: [retrieval]\n")
	p.assay(0, "run", "--config", "suite.yaml", "--output", "run.json")
	p.want("run.json", "per_case_results.#.scores.recall_at_10", "[0.5,1,0]", "statistics.recall_at_10.skipped", "1")
}

func TestTheMonitorScoresFieldsNumbersAndRetrievals(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.write("live.yaml", `dataset_path: not-deployed.jsonl
metrics:
  - json_fields
  - {type: number, value: '{{ total }}', extract: {path: total}, trials: [2]}
  - {type: retrieval, k: 2}
online: {sample_rate: 1, alerts: [{metric: field_total, below: 0.5}, {metric: mrr, below: 0.2}]}
`)
	server := p.startServer("--config", "live.yaml")
	server.call(http.MethodPost, "/v1/events", `{"request_id": "known", "input": "q", "output": "{\"total\": 3}", `+
		`"total": 3, "expected": {"total": 3}, "relevant": ["a"], "documents": ["b", "a"]}`)
	server.sendEvents(0, 1, "An event with none of those fields.")
	for _, sample := range server.awaitSamples(2) {
		want := map[bool]string{true: "[1,1,0.5]", false: "[]"}[sample.Get("request_id").Str == "known"]
		if got := sample.Get("scores.[field_total,number,mrr]").Raw; cmp.Or(got, "[]") != want || strings.Contains(sample.Raw, "errored") {
			t.Errorf("scores %s, want %s: %s", got, want, sample.Raw)
		}
	}
}

func TestAnImportedValueKeepsItsBraces(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.write("promptfooconfig.yaml", `prompts: [Hi]
providers: [openai:gpt-4o-mini]
tests:
  - assert: [{type: not-contains, value: '{% raw %}{{name}}{% endraw %}'}]
`)
	p.assay(0, "import", "promptfoo", "promptfooconfig.yaml", "--output", "imported/suite.yaml")
	p.assay(0, "run", "imported/suite.yaml", "--dry-run")
}

func TestRetrievalDataRunsWithTheLineThatAssayGives(t *testing.T) {
	t.Parallel()
	for name, row := range map[string]string{
		"trec":      `{"topic": "301", "expected": {"a": 2, "b": 1}, "output": ["a"]}`,
		"ragas":     `{"user_input": "q", "reference_context_ids": ["a", "b"], "retrieved_context_ids": ["a"], "response": "x"}`,
		"expected":  `{"input": "q", "expected": ["a", "b"], "documents": ["a"]}`,
		"qrels":     `{"input": "q", "qrels": ["a", "b"], "documents": ["a"]}`,
		"retrieved": `{"input": "q", "relevant": ["a", "b"], "output": "x", "retrieved_ids": ["a"]}`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newProject(t)
			const suite = "dataset_path: cases.jsonl\nmetrics: [retrieval]\n"
			p.write("cases.jsonl", row)
			p.write("suite.yaml", suite)
			p.write("suite.yaml", suite+fieldsLine.FindString(p.assay(2, "run", "-c", "suite.yaml").stderr))
			p.assay(0, "run", "-c", "suite.yaml", "-o", "run.json").omits("Warning")
			p.want("run.json", "metrics.recall_at_10", "0.5")
		})
	}
}

func TestRetrievalWithNoRelevantDocumentsIsRefusedBeforeAnyCall(t *testing.T) {
	t.Parallel()
	fake := fakellm.New(t, fakellm.Echo)
	p := newProject(t, fake.Env()...)
	p.write("cases.jsonl", `{"id": "a", "question": "q", "page": "faq.md"}`)
	p.write("suite.yaml", "dataset_path: cases.jsonl\nfields: {input: question}\nmodel: openai/m\nmetrics: [retrieval]\n")
	p.assay(2, "run", "-c", "suite.yaml").says(`no case has "relevant"`, `("page")`, "fields: {input: question, relevant: COLUMN}")
	if fake.Count() != 0 {
		t.Errorf("the model was called %d times", fake.Count())
	}
}

func TestAnExpectedNumberInBracketsIsPositiveWithAWarning(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.write("suite.yaml", "dataset_path: cases.csv\nmetrics: [number]\n")
	p.write("cases.csv", "id,input,expected,output\na,q,the second (2),2\nb,r,\"($1,200)\",1200\n")
	p.assay(0, "run", "-c", "suite.yaml", "-o", "run.json").says(`"expected" of case "b" is "($1,200)"`)
	p.want("run.json", "metrics.number", "1")
}
