package e2e

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/testkit"
	"github.com/assay/assay/internal/testkit/fakellm"
)

const (
	strongJudge = "claude-opus-4-6"
	smallJudge  = "claude-haiku-4-5-20251001"
)

// nqServer answers each case with the recorded output that answers gives it. As
// the strong judge it gives GPT-4's recorded verdict. No small judge was ever
// recorded on this set, so a rule stands in: pass if the output contains an expected answer.
func nqServer(rows []nqRow, answers map[string]string) fakellm.Handler {
	recorded := map[[2]string]nqRow{}
	for _, row := range rows {
		recorded[[2]string{row.Input, strings.TrimSpace(row.Output)}] = row
	}
	return func(c fakellm.Call) fakellm.Reply {
		if c.Model == "app" {
			return fakellm.Reply{Text: answers[c.Prompt()]}
		}
		row := recorded[[2]string{promptBlock(c, "input"), strings.TrimSpace(promptBlock(c, "output"))}]
		passes := row.Judge
		if c.Model == smallJudge {
			passes = new(slices.ContainsFunc(row.Expected, func(answer string) bool {
				return strings.Contains(strings.ToLower(row.Output), strings.ToLower(answer))
			}))
		}
		if passes == nil {
			return fakellm.Reply{Text: row.Reply}
		}
		return fakellm.Reply{Text: eval.Text(map[string]any{"reason": row.Reply, "score": map[bool]int{true: 1}[*passes]})}
	}
}

// swapAnswers gives n cases, at random, another system's recorded answer to the same
// question, among the eligible ones. Each answer is then padded with spaces, so that
// it is as new to the cache as a real change's would be.
func swapAnswers(answers map[string]string, rows []nqRow, n int, pad string, eligible func(was, is bool) bool) map[string]string {
	answers, uses, random := maps.Clone(answers), map[string]int{}, rand.New(rand.NewPCG(1, 0))
	for _, i := range random.Perm(len(rows)) {
		old := rows[i]
		others := slices.DeleteFunc(slices.Clone(rows), func(other nqRow) bool {
			return other.Question != old.Question || other.ID == old.ID || old.Judge == nil ||
				other.Judge == nil || !eligible(*old.Judge, *other.Judge)
		})
		if n > 0 && len(others) > 0 {
			other := others[random.IntN(len(others))]
			uses[other.ID]++
			answers[old.ID], n = other.Output+strings.Repeat(pad, uses[other.ID]), n-1
		}
	}
	return answers
}

// judgeCost gives a run's judge calls, and their cost.
func (p *project) judgeCost() string {
	run := p.json("run.json")
	calls := fmt.Sprint(run.Get(`usage.#(model=="` + strongJudge + `").calls`).Int())
	if small := run.Get(`usage.#(model=="` + smallJudge + `").calls`); small.Exists() {
		calls += " + " + small.Raw + " small"
	}
	return fmt.Sprintf("%s, $%.2f", calls, run.Get("estimated_cost_usd").Num)
}

// BenchmarkJudgingBill prints the table in docs/evidence.md. Its subject is calls and cost, so once is enough.
func BenchmarkJudgingBill(b *testing.B) {
	rows := testkit.Rows[nqRow](b, "qa/nq_judged.jsonl")
	original := map[string]string{}
	for _, row := range rows {
		original[row.ID] = row.Output
	}
	// The second change drops the score by just over max_drop.
	broken := swapAnswers(original, rows, 54, "\t", func(was, is bool) bool { return was && !is })
	changes := []map[string]string{
		swapAnswers(original, rows, 89, " ", func(_, _ bool) bool { return true }),
		swapAnswers(broken, rows, 35, "\t", func(was, is bool) bool { return !was && is }),
	}
	const prefilter = ", prefilter: {metric: f1, below: 0.5, audit: 0.1}"
	const cascade = ", cascade: {model: " + smallJudge + ", escalate: [0, 0]}"
	fmt.Println("| saving | first run | mean | a tenth changed | a tenth changed, for the worse |")
	for _, row := range []struct{ name, cache, judge, batch string }{
		{"none", "none", "", "false"},
		{"cache", "judge", "", "false"},
		{"prefilter", "none", prefilter, "false"},
		{"cascade", "none", cascade, "false"},
		{"batch", "none", "", "true"},
		{"all but the cascade", "judge", prefilter, "true"},
		{"all four", "judge", prefilter + cascade, "true"},
	} {
		fake := fakellm.New(b, nqServer(rows, original))
		p := newProject(b, fake.Env()...)
		p.writeRows("cases.jsonl", len(rows), func(i int) map[string]any {
			return map[string]any{"id": rows[i].ID, "input": rows[i].Input, "expected": rows[i].Expected}
		})
		p.write("suite.yaml", fmt.Sprintf(`dataset_path: cases.jsonl
model: openai/app
prompt: "{{ id }}"
prices: {openai/app: {input: 0, output: 0}}
cache: %s
metrics: [f1, {type: llm_judge, model: %s, scale: [0, 1]%s}]
gate: {rules: [{metric: judge_score, max_drop: 0.02}]}
`, row.cache, strongJudge, row.judge))
		run := []string{"run", "--config", "suite.yaml", "--output", "run.json", "--batch=" + row.batch}
		p.assay(0, run...)
		mean := p.json("run.json").Get("[metrics.judge_score,statistics.judge_score.low,statistics.judge_score.high]").Array()
		line := fmt.Sprintf("| %s | %s | %.3f (%.3f to %.3f) |", row.name, p.judgeCost(), mean[0].Num, mean[1].Num, mean[2].Num)
		if row.name == "cascade" {
			p.assay(0, "calibrate", "--config", "suite.yaml", "--cascade", "--run", "run.json").says("escalate: [0, 0] keeps")
		}
		p.assay(0, "baseline", "--config", "suite.yaml", "--output", "baseline.json")
		for _, answers := range changes {
			fake.Handle(nqServer(rows, answers))
			said, err := p.command(append(run, "--baseline", "baseline.json", "--report", "report.json")...).CombinedOutput()
			if !p.exists("report.json") {
				b.Fatalf("%v\n%s", err, said)
			}
			report := p.json("report.json")
			line += fmt.Sprintf(" %s (%s, %d extra) |", p.judgeCost(), report.Get("verdict"), report.Get("extra_calls").Int())
		}
		fmt.Println(line)
	}
	b.ReportMetric(0, "ns/op")
}
