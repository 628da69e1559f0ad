package e2e

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/assay/assay/internal/testkit/fakellm"
)

var gatedRun = []string{"run", "--config", "suite.yaml", "--output", "run.json", "--baseline", "baseline.json", "--report", "report.json"}

func (p *project) recordBaseline() {
	p.t.Helper()
	p.assay(0, "baseline", "--config", "suite.yaml", "--output", "baseline.json")
}

// wrongByCall answers wrongly if wrong returns true for the question and the number of earlier calls with it.
func wrongByCall(wrong func(question, calls int) bool) fakellm.Handler {
	var mu sync.Mutex
	calls := map[int]int{}
	return quizAnswers(func(question int) string {
		mu.Lock()
		defer mu.Unlock()
		calls[question]++
		return map[bool]string{true: "no", false: "yes"}[wrong(question, calls[question]-1)]
	})
}

const exactRule = "metrics: [exact_match]\ngate: {rules: [{metric: exact_match, max_drop: 0.02}]}\n"

func TestTheGatesRetriesBypassTheCache(t *testing.T) {
	t.Parallel()
	p, fake := newQuiz(t, 50, exactRule+"cache: all\n")
	p.recordBaseline()

	p.write("suite.yaml", quizSuite+exactRule+"cache: all\nsystem_prompt: A harmless change.\n")
	fake.Handle(wrongByCall(func(question, calls int) bool { return question < 2 && calls == 0 }))
	p.assay(0, gatedRun...).says("PASS")
	p.want("run.json", "metrics.exact_match", "0.96", "per_case_results.#", "50")

	p.write("suite.yaml", quizSuite+exactRule+"cache: all\nsystem_prompt: A harmful change.\n")
	fake.Handle(wrongBelow(2))
	before := fake.Count()
	p.assay(1, gatedRun...).says("FAIL", "Broke: 2 cases", "prompt")
	extra := fmt.Sprint(fake.Count() - before - 50)
	p.want("report.json", "extra_calls", extra, "regressions.0.cases.@ugly", `["c0","c1"]`,
		"broken.0.old_output", "yes", "broken.0.new_output", "no")
	p.want("run.json", "usage.0.calls", fmt.Sprint(fake.Count()-before))
	if extra == "0" {
		t.Error("the gate failed without a retry")
	}

	p.assay(0, append(gatedRun, "--accept", "worth it")...).says("ACCEPTED", "worth it")
	p.want("report.json", "passed", "true", "regressions.#", "1")
}

func TestCheckIsInconclusiveOnADropThatCouldBeChance(t *testing.T) {
	t.Parallel()
	p, fake := newQuiz(t, 20, exactRule)
	p.assay(0, "run", "--config", "suite.yaml", "--output", "baseline.json")
	fake.Handle(wrongBelow(1))
	p.assay(0, "run", "--config", "suite.yaml", "--output", "run.json")
	check := []string{"check", "--baseline", "baseline.json", "--current", "run.json", "--output", "report.json"}
	p.assay(4, check...).says("INCONCLUSIVE")
	p.want("report.json", "verdict", "inconclusive", "passed", "false")

	p.write("loose.yaml", quizSuite+"metrics: [exact_match]\ngate: {rules: [{metric: exact_match, max_drop: 0.05}]}\n")
	p.assay(0, append(check, "--config", "loose.yaml")...).says("Review this")
}

func judgeGiving(score func(c fakellm.Call) int) fakellm.Handler {
	return func(c fakellm.Call) fakellm.Reply {
		if c.Model == "quiz" {
			return fakellm.Reply{Text: "yes"}
		}
		return fakellm.Reply{Text: fmt.Sprintf(`{"reason": "as the rubric says", "score": %d}`, score(c))}
	}
}

func TestAChangedJudgeRescoresTheBaseline(t *testing.T) {
	t.Parallel()
	p, fake := newQuiz(t, 10, "metrics: [exact_match, llm_judge]\n")
	fake.Handle(judgeGiving(func(c fakellm.Call) int {
		return map[bool]int{true: 3, false: 5}[strings.Contains(c.Text(), "Be harsh.")]
	}))
	p.recordBaseline()

	p.write("suite.yaml", quizSuite+"metrics: [exact_match, {type: llm_judge, rubric: Be harsh.}]\n")
	p.assay(0, gatedRun...)
	p.want("report.json", `rules.#(metric=="judge_score").baseline_value`, "3", `rules.#(metric=="judge_score").current_value`, "3")
	p.assay(2, "check", "--baseline", "baseline.json", "--current", "run.json").says("judge_score")
}

func TestAMissingMetricIsRefusedUnlessNoJudgeSkipsIt(t *testing.T) {
	t.Parallel()
	p, fake := newQuiz(t, 10, "metrics: [exact_match, llm_judge]\n")
	fake.Handle(judgeGiving(func(fakellm.Call) int { return 5 }))
	p.recordBaseline()
	judged := fake.Count("claude-opus-4-6")
	// The other store has no cached verdict that could hide a call.
	p.assay(0, append(gatedRun, "--no-judge", "--store", "other.db")...).says("judge_score was skipped")
	if fake.Count("claude-opus-4-6") != judged {
		t.Error("--no-judge asked the judge")
	}

	before := fake.Count()
	p.write("suite.yaml", quizSuite+"metrics: [exact_match]\n")
	p.assay(2, gatedRun...).says("judge_score")
	p.write("suite.yaml", quizSuite+"metrics: [llm_judge]\n")
	p.assay(2, "run", "--config", "suite.yaml", "--allow-missing-baseline", "--no-judge").says("--no-judge")
	if fake.Count() != before {
		t.Errorf("%d calls were made for runs that could not be gated", fake.Count()-before)
	}
}

func TestNoCommandWritesOverWhatItReads(t *testing.T) {
	t.Parallel()
	p, _ := newQuiz(t, 2, exactRule)
	p.recordBaseline()
	p.assay(0, gatedRun...)
	for _, command := range []string{
		"run --config suite.yaml --baseline baseline.json --output baseline.json",
		"run --config suite.yaml --baseline baseline.json --report baseline.json",
		"check --baseline baseline.json --current run.json --output run.json",
		"report run.json --format csv --output run.json",
		"compare --config suite.yaml baseline.json run.json --output run.json",
		"dataset check cases.jsonl --output cases.jsonl",
		"dataset stats --config suite.yaml --output cases.jsonl",
	} {
		p.assay(2, strings.Fields(command)...).says("would write over it")
	}
}

func TestAFirstRunChecksOnlyBounds(t *testing.T) {
	t.Parallel()
	p, fake := newQuiz(t, 10, "metrics: [exact_match]\ngate: {rules: [{metric: exact_match, max_drop: 0, min: 0.9}]}\n")
	fake.Handle(wrongBelow(1))
	p.assay(0, append(gatedRun, "--allow-missing-baseline")...)
	fake.Handle(wrongBelow(2))
	p.assay(1, append(gatedRun, "--allow-missing-baseline")...)
	p.assay(1, "baseline", "--config", "suite.yaml", "--output", "baseline.json")
	if p.exists("baseline.json") {
		t.Error("a run below its minimum became the baseline")
	}
}

func TestSmallDropsAddUpToAWarning(t *testing.T) {
	t.Parallel()
	p, fake := newQuiz(t, 200, exactRule)
	p.recordBaseline()
	fake.Handle(wrongBelow(3))
	p.assay(0, "baseline", "--config", "suite.yaml", "--output", "baseline.json").omits("best")
	fake.Handle(wrongBelow(6))
	p.assay(0, "baseline", "--config", "suite.yaml", "--output", "baseline.json").says("best")
	p.want("baseline.json", "metrics.exact_match", "0.97", "best.exact_match", "1")
}

func TestTheWinRateRuleJudgesAgainstTheBaseline(t *testing.T) {
	t.Parallel()
	p, fake := newQuiz(t, 20, "metrics: [exact_match]\ngate: {rules: [{metric: win_rate, min: 0.5}]}\n"+
		"pairwise: {prompt: '{{ first }} or {{ second }}?', choices: {A: first, B: second}}\n")
	p.recordBaseline()
	fake.Handle(func(c fakellm.Call) fakellm.Reply {
		if c.Model == "quiz" {
			return fakellm.Reply{Text: "no"}
		}
		return fakellm.Reply{Text: map[bool]string{true: "A", false: "B"}[strings.HasPrefix(c.Prompt(), "yes")]}
	})
	p.assay(1, gatedRun...).says("win_rate")
	p.want("report.json", "regressions.0.metric", "win_rate", "regressions.0.current_value", "0")
}
