package e2e

import (
	"compress/gzip"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/testkit"
	"github.com/assay/assay/internal/testkit/fakellm"
)

// recordedRefund is a run that looks an order up some times, and then refunds it. Every such run ends with the same words.
func recordedRefund(id, draw, lookups, refunded int) map[string]any {
	transcript := []any{map[string]any{"role": "user", "content": fmt.Sprint("Refund order ", id)}}
	call := func(name string, order int, result string) {
		made := map[string]any{"id": "c", "name": name, "arguments": map[string]any{"id": order}}
		transcript = append(transcript, map[string]any{"role": "assistant", "tool_calls": []any{made}},
			map[string]any{"role": "tool", "tool_call_id": "c", "content": result})
	}
	for range lookups {
		call("get_order", id, `{"status": "<paid> café"}`)
	}
	call("refund", refunded, "ok")
	return map[string]any{
		"id": fmt.Sprint("order-", id), "draw": draw, "must_say": []string{"refunded"},
		"expected_calls": []any{map[string]any{"name": "refund", "arguments": map[string]any{"id": id}}},
		"transcript":     append(transcript, map[string]any{"role": "assistant", "content": "It is refunded."}),
	}
}

func TestRecordedRunsAreScoredAndGated(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.write("suite.yaml", `dataset_path: runs.jsonl
metrics: [{type: outcome, writes: [refund]}, trace_counts]
gate: {rules: [{metric: outcome, max_drop: 0.5}, {metric: repeated_calls, max_rise: 1}, {metric: steps, max: 20}]}
`)
	p.writeRows("runs.jsonl", 12, func(i int) map[string]any { return recordedRefund(i, 0, 1, i) })
	p.assay(0, "baseline", "-c", "suite.yaml", "-o", "base.json").omits("warning")
	p.assay(0, "run", "-c", "suite.yaml", "--baseline", "base.json")

	p.writeRows("runs.jsonl", 12, func(i int) map[string]any { return recordedRefund(i, 0, 4, max(i, 1)) })
	p.assay(1, "run", "-c", "suite.yaml", "--baseline", "base.json", "-o", "run.json", "--report", "report.json").
		says("repeated_calls", "step 6: refund.id is 1, expected 0").omits("NaN", "Inf")
	p.want("report.json", "dataset.shared", "12")
	p.want("run.json", "metrics.repeated_calls", "3", "metrics.steps", "7", "per_case_results.0.ended", "done",
		"per_case_results.0.output", "It is refunded.", "per_case_results.0.tool_calls.#", "5",
		"per_case_results.0.notes.outcome.step", "6")
	p.assay(0, "run", "-c", "suite.yaml", "--outputs", "run.json", "-o", "again.json")
	testkit.Equal(t, "a re-score", p.json("again.json").Get("metrics").Raw, p.json("run.json").Get("metrics").Raw)

	p.write("runs.jsonl", `{"id": "a", "input": "q", "output": "x", "expected": [], "transcript": [{"role": "bot"}], "finished": "soon"}`)
	p.assay(2, "run", "-c", "suite.yaml").says("runs.jsonl:1", `message 1 of the transcript has the role "bot"`, `"soon" as its "finished"`)
}

func TestATraceJudgeIsEstimatedCachedCappedAndCalibrated(t *testing.T) {
	t.Parallel()
	fake := fakellm.New(t, func(c fakellm.Call) fakellm.Reply {
		if strings.Contains(c.Prompt(), `refund({"id":99})`) {
			return fakellm.Reply{Text: `{"reason": "Another order.", "step": 3, "category": "wrong_order", "score": 0}`}
		}
		return fakellm.Reply{Text: `{"reason": "Done.", "step": 0, "category": "none", "score": 1}`}
	})
	p := newProject(t, fake.Env()...)
	p.write("suite.yaml",
		"dataset_path: runs.jsonl\njudge_model: claude-opus-4-6\nmetrics: [{type: goal_met, categories: [wrong_order]}]\n")
	p.writeRows("runs.jsonl", 16, func(i int) map[string]any { return recordedRefund(i/2, i%2, 1, []int{i / 2, 99}[i%2]) })
	p.assay(0, "run", "-c", "suite.yaml", "--dry-run").says("16")
	p.assay(3, "run", "-c", "suite.yaml", "--max-cost", "0.000001")
	testkit.Equal(t, "calls in a dry run and under the cap", fake.Count(), 0)
	p.assay(0, "run", "-c", "suite.yaml", "-o", "run.json").says("[wrong_order] Another order.")
	p.want("run.json", "metrics.goal_met", "0.5", "per_case_results.1.notes.goal_met.category", "wrong_order")
	p.assay(0, "run", "-c", "suite.yaml", "--outputs", "run.json")
	testkit.Equal(t, "calls after a re-score", fake.Count(), 16)

	p.assay(0, "dataset", "sample", "run.json", "--n", "8", "--output", "sheet.csv")
	records := testkit.Must(csv.NewReader(strings.NewReader(strings.TrimPrefix(p.read("sheet.csv"), "\ufeff"))).ReadAll())
	trace, label, failures := slices.Index(records[0], "trace"), slices.Index(records[0], "label"), 0
	for _, record := range records[1:] {
		if record[label] = "1"; strings.Contains(record[trace], `refund({"id":99})`) {
			record[label] = "0"
			failures++
		}
	}
	testkit.Equal(t, "both trials are in the sheet", failures > 0 && failures < 8, true)
	var sheet strings.Builder
	testkit.Check(csv.NewWriter(&sheet).WriteAll(records))
	p.write("sheet.csv", sheet.String())
	for _, more := range [][]string{{"--run", "run.json"}, nil} {
		p.assay(1, append([]string{"calibrate", "-c", "suite.yaml", "--labels", "sheet.csv", "--output", "calibration.json"}, more...)...)
		p.want("calibration.json", "n", "8", "disagreements.#", "0")
	}
}

func TestEachTrialKeepsItsOwnPassagesWhenScoredAgain(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.write("suite.yaml", "dataset_path: runs.jsonl\nmetrics: [exact_match]\n")
	p.write("runs.jsonl", `{"id": "a", "draw": 0, "input": "q", "expected": "x", "output": "x", "documents": [{"text": "one"}]}
{"id": "a", "draw": 1, "input": "q", "expected": "x", "output": "x", "documents": [{"text": "two"}]}`)
	p.assay(0, "run", "-c", "suite.yaml", "-o", "run.json")
	p.assay(0, "run", "-c", "suite.yaml", "--outputs", "run.json", "-o", "again.json")
	p.want("again.json", "per_case_results.#.context", `[["one"],["two"]]`)
}

// BenchmarkRecordedConversations scores τ-bench's real airline runs, repeated under new ids.
func BenchmarkRecordedConversations(b *testing.B) {
	file := testkit.Must(os.Open(testkit.Shared(b, "agents/airline.jsonl.gz")))
	defer file.Close()
	var runs []map[string]json.RawMessage
	for decoder := json.NewDecoder(testkit.Must(gzip.NewReader(file))); decoder.More(); {
		runs = append(runs, nil)
		testkit.Check(decoder.Decode(&runs[len(runs)-1]))
	}
	p, assay := newProject(b), builtAssay(b)
	p.write("suite.yaml", `dataset_path: runs.jsonl
metrics:
  - {type: outcome, failed: ^Error, writes: ['book_*', 'cancel_*', 'update_*', 'send_*']}
  - {type: tool_calls, extra_calls: true, partial: true}
  - {type: trace_counts, failed: ^Error}
`)
	score := func(n int) resourceUsage {
		rows := testkit.Must(os.Create(p.path("runs.jsonl"))) // too large to build in memory
		for i := range n {
			run := runs[i%len(runs)]
			testkit.Must(fmt.Fprintf(rows, `{"id":"run-%d","transcript":%s,"expected_calls":%s,"must_say":%s,"finished":%t}`+"\n",
				i, run["messages"], run["expected"], run["must_say"], string(run["ended"]) != `"step_limit"`))
		}
		testkit.Check(rows.Close())
		used := p.measure(assay, "run", "-c", "suite.yaml", "-o", "run.json")
		if !strings.Contains(used.stdout, eval.Count(n, "case")) || !strings.Contains(used.stdout, "0.44") {
			b.Fatalf("not every run was scored as the reference has it:\n%s", used.stdout)
		}
		return used
	}
	cases := 10_000
	if testing.Short() {
		cases = 1000
	}
	var small, large time.Duration
	var smallPeak, largePeak float64
	for b.Loop() {
		few, many := score(cases), score(10*cases)
		small, large, smallPeak, largePeak = small+few.cpu, large+many.cpu, max(smallPeak, few.peakMB), max(largePeak, many.peakMB)
	}
	b.ReportMetric(float64(cases*b.N)/small.Seconds(), "runs/cpu-s")
	b.ReportMetric(smallPeak, "peak-MB")
	b.ReportMetric(largePeak, "peak-MB-at-10x")
	b.ReportMetric(large.Seconds()/small.Seconds(), "x-cpu")
}
