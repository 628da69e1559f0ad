package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/assay/assay/internal/testkit/fakellm"
)

// newWinRateGate is newComparison with a baseline of the old model, and a run of another under a win_rate rule.
func newWinRateGate(t *testing.T, more string) (_ *project, _ *fakellm.Server, gate func(code int, model string, flags ...string) output) {
	p, fake := newComparison(t, "gate: {rules: [{metric: win_rate, min: 0.5}]}\n"+more)
	p.assay(0, "baseline", "--config", "suite.yaml", "--model", "openai/old", "--repeats", "1", "--output", "baseline.json")
	return p, fake, func(code int, model string, flags ...string) output {
		t.Helper()
		return p.runQuiz(code, append([]string{"--model", model, "--baseline", "baseline.json", "--report", "report.json"}, flags...)...)
	}
}

func TestWinRateGatesOnTheVerdictsOfCompare(t *testing.T) {
	t.Parallel()
	p, fake, gate := newWinRateGate(t, "")
	const judgeCalls = `usage.#(role=="judge").calls`
	gate(0, "openai/old")
	p.want("run.json", judgeCalls, "")

	gate(0, "openai/new").says("has no calibration", "0% of verdicts flipped")
	p.want("report.json", "improvements.0.metric", "win_rate", "improvements.0.current_value", "0.8")
	p.want("run.json", judgeCalls, "44")
	p.assay(0, compareArgs...).says("80.0%", "cache")

	gate(1, "openai/poor", "--batch")
	p.want("report.json", "regressions.0.metric", "win_rate", "regressions.0.cases|@ugly", `["c5","c6","c7","c8","c9"]`)
	if got := fmt.Sprint(fake.Count("claude-opus-4-6"), fake.Batches()); got != "94 [30 50]" {
		t.Errorf("judge calls and batches: %s", got)
	}
}

func TestWinRateNeverPassesOnAJudgeThatFails(t *testing.T) {
	t.Parallel()
	p, fake, gate := newWinRateGate(t, "pairwise: {model: gpt-5}\n")
	fake.Handle(func(c fakellm.Call) fakellm.Reply {
		if c.Model == "gpt-5" {
			return fakellm.Reply{Text: "I cannot assess this"}
		}
		return comparisonModels(c)
	})
	gate(4, "openai/poor").says("could not be judged")
	p.want("report.json", "passed", "false")
	fake.Handle(comparisonModels)
	gate(1, "gpt-6").says("same family")
}

func TestWinRateUsesItsJudgesCalibration(t *testing.T) {
	t.Parallel()
	p, fake, gate := newWinRateGate(t, "pairwise: {calibration: pairwise.json}\n")
	calibrate := func(code int, labels [2]int) {
		p.writeRows("pairs.jsonl", 30, func(i int) map[string]any {
			sides := [2]string{"yes", "no"}
			return map[string]any{"input": fmt.Sprint("p", i), "output_1": sides[i%2], "output_2": sides[1-i%2], "label": labels[i%2]}
		})
		p.assay(code, "calibrate", "--config", "suite.yaml", "--labels", "pairs.jsonl")
	}
	calibrate(1, [2]int{2, 1})
	before := fake.Count()
	gate(2, "openai/new").says("not trusted")
	if fake.Count() != before {
		t.Error("a run that could not be gated made calls")
	}
	calibrate(0, [2]int{1, 2})
	gate(0, "openai/new").omits("calibrat")
	p.write("suite.yaml", strings.Replace(p.read("suite.yaml"), "pairwise: {", "pairwise: {rubric: Which is kinder?, ", 1))
	gate(0, "openai/new").says("stale")
}
