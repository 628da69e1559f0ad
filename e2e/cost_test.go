package e2e

import (
	"strings"
	"testing"

	"github.com/assay/assay/internal/model"
	"github.com/assay/assay/internal/testkit/fakellm"
)

// wantRow requires a table's row to start with these words, however they are spaced.
func wantRow(t *testing.T, o output, row string) {
	t.Helper()
	if !strings.Contains(strings.Join(strings.Fields(o.stdout), " "), row) {
		t.Errorf("no row %q in:\n%s", row, o.stdout)
	}
}

func TestTheCostCapStopsARunThatCanBeResumed(t *testing.T) {
	t.Parallel()
	for name, flags := range map[string][]string{"live": {"--max-cost", "0.021"}, "batched": {"--max-cost", "0.0105", "--batch"}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p, llm := newQuiz(t, 30, exactQuiz+"params: {max_tokens: 1000}\n")
			// Each reply costs $0.00201 live, so ten fit under either cap.
			llm.Handle(fakellm.Script(fakellm.Reply{Text: "yes", Tokens: model.Tokens{Input: 10, Output: 1000}}))
			p.runQuiz(3, flags...).says("the cost cap was reached", "--resume")
			p.want("run.json", "status", "incomplete", "usage.0.calls", "10")
			p.runQuiz(3, append(flags, "--resume")...)
			if llm.Count() != 10 {
				t.Errorf("%d calls under the cap, want 10", llm.Count())
			}
			wantRow(t, p.runQuiz(0, "--resume", "--dry-run"), "target openai/quiz 20 10 ")
			p.runQuiz(0, "--resume", "--max-cost", "1")
			p.want("run.json", "status", "complete", "usage.0.calls", "30")
			if llm.Count() != 30 {
				t.Errorf("%d calls in all, want 30", llm.Count())
			}
		})
	}
}

func TestACapNeedsAPrice(t *testing.T) {
	t.Parallel()
	p, llm := newQuiz(t, 3, exactQuiz)
	p.runQuiz(2, "--max-cost", "5", "--model", "openai/quiz-mini").says("needs the price of openai/quiz-mini")
	if llm.Count() != 0 {
		t.Errorf("%d calls", llm.Count())
	}
}

func TestADryRunNeedsNoKeyAndMakesNoCall(t *testing.T) {
	t.Parallel()
	p, llm := newQuiz(t, 12, "metrics: [llm_judge]\n")
	p.env = append(p.env, "OPENAI_API_KEY=", "ANTHROPIC_API_KEY=")
	wantRow(t, p.runQuiz(0, "--dry-run").says(" to $", "taken to be new"), "judge claude-opus-4-6 12 0 ")
	if llm.Count() != 0 || p.exists("run.json") {
		t.Errorf("%d calls; a run file: %v", llm.Count(), p.exists("run.json"))
	}
}

func TestADryRunFollowsACachedOutputToItsVerdict(t *testing.T) {
	t.Parallel()
	p, llm := newQuiz(t, 5, "cache: all\nmetrics: [llm_judge]\n")
	llm.Handle(agreeableJudge)
	p.runQuiz(0, "--limit", "3")
	wantRow(t, p.runQuiz(0, "--dry-run"), "judge claude-opus-4-6 2 3 ")
}

func TestTheGateCatchesCasesThatThePrefilterLeftUnjudged(t *testing.T) {
	t.Parallel()
	p, llm := newQuiz(t, 100, `metrics: [exact_match, {type: llm_judge, scale: [0, 1], prefilter: {metric: exact_match, below: 1}}]
gate: {rules: [{metric: judge_score, max_drop: 0.02}]}
`)
	breaks := func(n int) {
		llm.Handle(func(c fakellm.Call) fakellm.Reply {
			if c.Model == "quiz" {
				return wrongBelow(n)(c)
			}
			return fakellm.Reply{Text: map[bool]string{true: `{"score": 1}`, false: `{"score": 0}`}[fenced(c, "output") == "yes"]}
		})
	}
	breaks(0)
	p.assay(0, "baseline", "--config", "suite.yaml", "--output", "baseline.json").says("by prefilter")
	p.want("baseline.json", "metrics.judge_score", "1", "per_case_results.0.notes.judge_score.status", "skipped")
	breaks(6)
	p.runQuiz(1, "--baseline", "baseline.json", "--report", "report.json")
	p.want("run.json", "metrics.judge_score", "0.94")
	p.want("report.json", "regressions.0.cases|@ugly", `["c0","c1","c2","c3","c4","c5"]`)
}

func TestTheCacheFromRunToRun(t *testing.T) {
	t.Parallel()
	const judged = "judge_model: gpt-5\nmetrics: [{type: llm_judge, rubric: Be fair.}]\n"
	p, llm := newQuiz(t, 4, judged)
	llm.Handle(agreeableJudge)
	p.assay(0, "cache", "stats").says("no store")
	if p.exists(".assay") {
		t.Error("looking at the cache made a store")
	}
	judges := func(llm *fakellm.Server, want int) {
		t.Helper()
		before := llm.Count("gpt-5")
		p.runQuiz(0)
		if got := llm.Count("gpt-5") - before; got != want {
			t.Errorf("%d calls to the judge, want %d", got, want)
		}
	}
	judges(llm, 4)
	judges(llm, 0)
	p.want("run.json", `savings.#(by=="cache").calls`, "4", "usage.#", "1")
	p.write("suite.yaml", quizSuite+strings.Replace(judged, "fair", "harsh", 1))
	judges(llm, 4)
	p.write("suite.yaml", quizSuite+strings.Replace(judged, "}]", ", params: {temperature: 1}}]", 1))
	judges(llm, 4)
	other := fakellm.New(t, agreeableJudge)
	p.env = append(p.env, other.Env()...)
	judges(other, 4)

	p.assay(0, "cache", "stats").says("gpt-5", "16 cached responses")
	p.assay(0, "cache", "prune").says("Deleted 0", "16 cached responses")
	p.assay(2, "cache", "prune", "--older-than", "30").says("not a length of time")
	p.assay(0, "cache", "prune", "--all").says("Deleted 16")
	judges(other, 4)
}
