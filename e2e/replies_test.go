package e2e

import (
	"compress/gzip"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/testkit/fakellm"
)

// scriptedReplies makes a project whose cases' inputs are the keys of replies, in the given order, each expecting Oslo.
func scriptedReplies(t *testing.T, suite string, inputs []string, replies map[string]fakellm.Reply) (*project, *fakellm.Server) {
	fake := fakellm.New(t, func(c fakellm.Call) fakellm.Reply {
		if reply, ok := replies[c.Prompt()]; ok {
			return reply
		}
		return replies["judge"]
	})
	p := newProject(t, fake.Env()...)
	var cases strings.Builder
	for _, input := range inputs {
		fmt.Fprintf(&cases, `{"id": %q, "input": %q, "expected": "Oslo"}`+"\n", input, input)
	}
	p.write("cases.jsonl", cases.String())
	p.write("suite.yaml", "dataset_path: cases.jsonl\n"+suite)
	return p, fake
}

func TestThoughtsAndEndingsAreReadAlikeHoweverARunIsMade(t *testing.T) {
	t.Parallel()
	replies := map[string]fakellm.Reply{
		"block":   {Text: "<think>Bergen? No.</think>\n\nOslo"},
		"wrong":   {Text: "Oslo? No.\n</think>\n\nBergen"},
		"field":   {Text: "Oslo", Thinking: "Stavanger? No."},
		"only":    {Text: "<thinking>It is Oslo"},
		"strange": {Text: "Oslo", Ending: "tired"},
		"judge":   {Text: `Is it {"score": 1}?</think>{"reason": "It has \(x\) right.", "score": 5}`, Ending: "sleepy"},
	}
	const suite = "model: gpt-4.1\ncache: all\nmetrics: [exact_match, contains, llm_judge]\n"
	p, fake := scriptedReplies(t, suite, []string{"block", "wrong", "field", "only", "strange"}, replies)
	for _, flags := range [][]string{
		{"--output", "live.json"}, {"--output", "cached.json"}, {"--output", "again.json", "--outputs", "live.json"},
		{"--output", "batch.json", "--batch", "--store", "other.db"},
	} {
		p.assay(0, append([]string{"run", "--config", "suite.yaml"}, flags...)...).says(
			"1 of 5 outputs had no answer", `1 of 5 outputs had an unknown ending ("tired")`,
			`5 replies of the judge claude-opus-4-6 had an unknown ending ("sleepy")`)
		p.want(flags[1], "per_case_results.#.scores.exact_match", "[1,0,1,0,1]", "per_case_results.#.scores.contains", "[1,0,1,0,1]",
			"metrics.judge_score", "5", "per_case_results.0.thoughts", "Bergen? No.", "per_case_results.2.thoughts", "Stavanger? No.")
	}
	for _, c := range fake.Calls() {
		if strings.Contains(c.Text(), "? No.") {
			t.Fatalf("a judge was shown thoughts: %s", c.Text())
		}
	}
	if fake.Count() != 20 {
		t.Errorf("%d calls, want 10 live and 10 in batches", fake.Count())
	}
	p.assay(0, "baseline", "--config", "suite.yaml", "--output", "baseline.json")
	if strings.Contains(p.read("baseline.json"), "? No.") {
		t.Error("the baseline holds thoughts")
	}
	p.assay(0, "report", "live.json", "--output", "live.html")
	if pages := casePagesOfReport(t, p.read("live.html")); !strings.Contains(pages, "Stavanger? No.") || !strings.Contains(pages, "tired") {
		t.Errorf("the cases' pages lack the thoughts or the ending: %s", pages)
	}
}

func casePagesOfReport(t *testing.T, html string) string {
	_, rest, _ := strings.Cut(html, `"cases":"`)
	packed, _, _ := strings.Cut(rest, `"`)
	unzipped, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, strings.NewReader(packed)))
	if err != nil {
		t.Fatal(err)
	}
	pages, _ := io.ReadAll(unzipped)
	return string(pages)
}

func TestThoughtsOfRecordedOutputsAndOfOlderBaselines(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.write("cases.jsonl", `{"id": "a", "input": "?", "expected": "Oslo", "output": "<think>Oslo? No.</think>Bergen"}
{"id": "b", "input": "?", "expected": "Oslo", "output": "<think>Bergen? No.</think>Oslo"}`)
	const suite = "dataset_path: cases.jsonl\nmetrics: [contains, {type: regex, pattern: '^<think>'}]\n"
	p.write("suite.yaml", suite+"keep_thoughts: true")
	p.assay(0, "baseline", "--config", "suite.yaml", "--output", "kept.json", "--repeats", "1").omits("keep_thoughts")
	p.want("kept.json", "metrics.contains", "1", "metrics.regex", "1")

	// The baseline passed case a on its thoughts, which is no reason to fail a run with the same outputs.
	p.write("suite.yaml", suite)
	p.assay(0, "run", "--config", "suite.yaml", "--baseline", "kept.json", "--output", "apart.json").
		says("include the model's thoughts in 2 outputs", "looks for a thought tag", "keep_thoughts: true")
	p.want("apart.json", "per_case_results.#.scores.contains", "[0,1]", "metrics.regex", "0")
	p.assay(0, "run", "--config", "suite.yaml", "--outputs", "kept.json", "--output", "again.json")
	p.want("again.json", "per_case_results.#.scores.contains", "[0,1]")

	p.write("suite.yaml", suite+"keep_thoughts: true")
	p.assay(2, "run", "--config", "suite.yaml", "--outputs", "apart.json").says("keep_thoughts")
}

func TestABlockedPromptIsNotReportedAsABadKey(t *testing.T) {
	t.Parallel()
	for name, row := range map[string]struct {
		blocked int
		text    string
	}{"after successes": {30, "Request blocked"}, "first": {0, "Request blocked"}, "first, with no reason": {0, "Forbidden"}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p, fake := newQuiz(t, 100, "max_concurrency: 1\nmetrics: [exact_match]\n")
			var calls atomic.Int64
			var prompt atomic.Value
			fake.Handle(func(c fakellm.Call) fakellm.Reply {
				if calls.Add(1) == int64(row.blocked+1) {
					prompt.Store(c.Prompt())
				}
				if c.Prompt() == prompt.Load() {
					return fakellm.Reply{Status: http.StatusForbidden, Text: row.text}
				}
				return fakellm.Reply{Text: "ok"}
			})
			for _, flags := range [][]string{{"--output", "run.json"}, {"--output", "resumed.json", "--resume"}} {
				p.assay(0, append([]string{"run", "--config", "suite.yaml"}, flags...)...).omits("API_KEY")
				p.want(flags[1], "samples", "100", "errors", "1")
			}
		})
	}
}

func TestAKeyThatIsRefusedEverywhereStopsTheRun(t *testing.T) {
	t.Parallel()
	for _, cases := range []int{2, 200} {
		for _, text := range []string{"Forbidden", "Request blocked", "This key was revoked"} {
			p, fake := newQuiz(t, cases, "metrics: [exact_match]\n")
			fake.Handle(fakellm.Script(fakellm.Reply{Status: http.StatusForbidden, Text: text}))
			p.assay(2, "run", "--config", "suite.yaml").says(text)
			if fake.Count() > 40 {
				t.Errorf("%s: %d calls", text, fake.Count())
			}
		}
	}
}

func TestTextIsNoCallWhereTheModelHadTools(t *testing.T) {
	t.Parallel()
	fake := fakellm.New(t, func(c fakellm.Call) fakellm.Reply {
		if c.Prompt() == "garbled" {
			return fakellm.Reply{ToolCalls: []eval.ToolCall{{ID: "1", Name: "now", Arguments: []byte(`{"zone": "Eur`)}}}
		}
		return fakellm.Echo(c)
	})
	p := newProject(t, fake.Env()...)
	p.write("cases.yaml", `
- {id: written, input: '{"name":"now","arguments":{}}', expected: [now]}
- {id: data, input: '{"name":"Kari"}', expected: []}
- {id: garbled, input: garbled, expected: [now]}`)
	const suite = "dataset_path: cases.yaml\nmodel: gpt-4.1\nmetrics: [tool_calls]\n"
	p.write("tools.yaml", suite+"tools: [{name: now}]")
	p.write("text.yaml", suite)
	p.assay(0, "run", "--config", "tools.yaml", "--output", "tools.json")
	p.assay(0, "run", "--config", "text.yaml", "--output", "tools-again.json", "--outputs", "tools.json")
	p.assay(0, "run", "--config", "text.yaml", "--output", "text.json")
	p.assay(0, "run", "--config", "tools.yaml", "--output", "text-again.json", "--outputs", "text.json")
	// As a version wrote it that did not note who had tools.
	p.write("old.json", strings.NewReplacer(`"tools_offered"`, `"x"`, `"thoughts"`, `"y"`).Replace(p.read("tools.json")))
	p.assay(0, "run", "--config", "tools.yaml", "--output", "tools-old.json", "--outputs", "old.json")
	for _, run := range []string{"tools.json", "tools-again.json", "tools-old.json"} {
		p.want(run, "per_case_results.#.scores.tool_calls", "[0,1,0]")
	}
	p.want("text.json", "per_case_results.0.scores.tool_calls", "1")
	p.want("text-again.json", "per_case_results.0.scores.tool_calls", "1")
}

func TestTokensThatNobodyCountedAreUnknown(t *testing.T) {
	t.Parallel()
	replies := map[string]fakellm.Reply{
		"counted": {Text: "Oslo"}, "none": {Text: "Oslo", NoUsage: true},
		"half": {Raw: `{"choices": [{"message": {"content": "Oslo"}, "finish_reason": "stop"}], "usage": {"prompt_tokens": 9}}`},
	}
	p, _ := scriptedReplies(t, `model: gpt-4.1
max_error_rate: 1
metrics:
  - {type: expr, name: all, expr: tokens < 100}
  - {type: expr, name: out, expr: output_tokens < 100}
`, []string{"counted", "none", "half"}, replies)
	p.assay(0, "run", "--config", "suite.yaml", "--output", "run.json").says("3 calls, at least")
	p.want("run.json", "statistics.all.errored", "2", "statistics.out.errored", "2", "metrics.all", "1", "per_case_results.1.tokens", "0")
	p.assay(0, "report", "run.json", "--output", "run.csv")
	if csv := p.read("run.csv"); !strings.Contains(csv, "none,Oslo,Oslo,,,") {
		t.Errorf("the CSV has a count that nobody gave:\n%s", csv)
	}
}
