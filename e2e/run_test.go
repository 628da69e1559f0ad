package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/assay/assay/internal/testkit/fakellm"
)

func TestRunReportsEveryMeanWithItsIntervalAndBill(t *testing.T) {
	t.Parallel()
	p, fake := newQuiz(t, 20, "metrics: [exact_match]\nmax_concurrency: 3\n")
	fake.Handle(func(fakellm.Call) fakellm.Reply {
		reply := fakellm.Reply{Text: "yes", Delay: 20 * time.Millisecond} // so that calls overlap
		reply.Tokens.Input, reply.Tokens.Output = 1000, 500
		return reply
	})
	p.assay(0, "run", "--config", "suite.yaml").says("0.839 to 1.000", "p95_latency_ms", "Cost $0.0400: 20 calls, 30,000 tokens.").
		omits("\x1b")
	written, _ := filepath.Glob(p.path("results/run-*.json"))
	if len(written) != 1 {
		t.Fatalf("run files: %v", written)
	}
	name := "results/" + filepath.Base(written[0])
	p.want(name, "format", "1", "status", "complete", "metrics.exact_match", "1", "statistics.exact_match.scored", "20",
		"per_case_results.19.case_id", "c19", "per_case_results.0.tokens", "1500", "usage.0.calls", "20", "total_tokens", "30000")
	p.wantNear(name, "estimated_cost_usd", 0.04, 1e-12)
	if fake.PeakConcurrency() > 3 {
		t.Errorf("%d calls were in flight at once, want at most 3", fake.PeakConcurrency())
	}
}

func TestRunListsAllProblemsBeforeAnyCall(t *testing.T) {
	t.Parallel()
	p, fake := newQuiz(t, 0, "metrics: [exact_match]\nmax_concurency: 3\n")
	p.write("cases.jsonl", `{"id": "a", "input": "q"}
{"id": "b", "input": "q", "expected": ""}
{"id": "b", "input": "r", "expected": 0}
{"id": "c", "input": "s"}
`)
	p.assay(2, "run", "--config", "suite.yaml").
		says("suite.yaml:5", "max_concurrency", `cases.jsonl:1: case "a" has no "expected"`, "cases.jsonl:3", "cases.jsonl:4")
	if fake.Count() != 0 {
		t.Errorf("%d calls were made", fake.Count())
	}
}

func TestRunRefusesFlagsThatSelectOrSaveNothing(t *testing.T) {
	t.Parallel()
	p, fake := newQuiz(t, 2, "metrics: [exact_match]\n")
	p.write("file", "")
	for flags, want := range map[string]string{
		"--tag refunds":          `--tag "refunds" selects no case`,
		"--limit 0":              "--limit is 0",
		"--variant terse":        "terse",
		"--baseline absent.json": "--allow-missing-baseline",
		"--output file/run.json": "cannot write",
		"--output cases.jsonl":   "would write over it",
		"--output ./suite.yaml":  "would write over it",
		"--report report.json":   "add --baseline",
		"--notify teams":         `cannot send to "teams"`,
		"--resume":               "no run of suite",
		"--max-cost -1":          "--max-cost is -1",
		"--colour":               "see assay run --help",
	} {
		p.assay(2, append([]string{"run", "--config", "suite.yaml"}, strings.Fields(flags)...)...).says(want)
	}
	if fake.Count() != 0 {
		t.Errorf("%d calls were made", fake.Count())
	}
}

func TestRunSelectsAndBreaksDownByTagAndDifficulty(t *testing.T) {
	t.Parallel()
	p, fake := newQuiz(t, 0, "metrics: [exact_match]\n")
	fake.Handle(wrongBelow(1))
	p.write("cases.jsonl", `{"id": "a", "input": "q0", "expected": "yes", "tags": ["x"], "difficulty": "hard"}
{"id": "b", "input": "q1", "expected": "yes", "tags": ["x", "y"], "difficulty": "easy"}
{"id": "c", "input": "q2", "expected": "yes", "tags": ["z"]}
{"id": "d", "input": "q3", "expected": "yes", "tags": ["x"]}
`)
	p.assay(0, "run", "--config", "suite.yaml", "--output", "run.json", "--tag", "x", "--limit", "2", "--repeats", "2")
	p.want("run.json", "per_case_results.#.case_id", `["a","a","b","b"]`, "per_case_results.#.draw", "[0,1,0,1]",
		"by_tag.x.metrics.exact_match", "0.5", "by_tag.y.statistics.exact_match.scored", "2", "by_difficulty.hard.metrics.exact_match", "0")
	if fake.Count() != 4 {
		t.Errorf("%d calls, want one for each repeat", fake.Count())
	}
}

func TestAFailedSampleIsCountedAndNeverAZero(t *testing.T) {
	t.Parallel()
	p, fake := newQuiz(t, 10, "metrics: [exact_match]\nmax_error_rate: 0.1\n")
	failing := func(n int) fakellm.Handler {
		return func(c fakellm.Call) fakellm.Reply {
			if c.Prompt() >= "q5" && c.Prompt() < fmt.Sprint("q", 5+n) {
				return fakellm.Reply{Status: 400, Code: "context_length_exceeded", Text: "too long"}
			}
			return fakellm.Reply{Text: "yes"}
		}
	}
	fake.Handle(failing(1))
	p.assay(0, "run", "--config", "suite.yaml", "--output", "run.json").says("too long")
	p.want("run.json", "metrics.exact_match", "1", "statistics.exact_match.errored", "1", "errors", "1", "per_case_results.5.scores", "")

	fake.Handle(failing(2))
	p.assay(3, "run", "--config", "suite.yaml", "--output", "run.json").says("2 of 10 samples failed", "--resume")
	p.want("run.json", "status", "incomplete")

	fake.Handle(failing(0))
	before := fake.Count()
	p.assay(0, "run", "--config", "suite.yaml", "--output", "run.json", "--resume")
	p.want("run.json", "status", "complete", "statistics.exact_match.scored", "10", "usage.0.calls", "10")
	if again := fake.Count() - before; again != 2 {
		t.Errorf("resuming made %d calls, want the 2 that errored", again)
	}
}

func TestAJudgeThatFailsOnTheBadCasesNeverPassesTheRest(t *testing.T) {
	t.Parallel()
	p, fake := newQuiz(t, 10, "judge_model: claude-opus-4-6\nmetrics: [llm_judge]\n")
	withJudge := func(onBad string) fakellm.Handler {
		return func(c fakellm.Call) fakellm.Reply {
			switch {
			case c.Model == "quiz":
				return quizAnswers(func(q int) string { return map[bool]string{true: "rubbish", false: "yes"}[q < 4] })(c)
			case strings.Contains(c.Text(), "rubbish"):
				return fakellm.Reply{Text: onBad}
			}
			return fakellm.Reply{Text: `{"reason": "right", "score": 5}`}
		}
	}
	fake.Handle(withJudge("I cannot assess this"))
	p.assay(3, "run", "--config", "suite.yaml", "--output", "run.json", "--allow-missing-baseline").
		says("4 of 10 judge_score scores errored").omits("PASS")

	fake.Handle(withJudge(`{"reason": "wrong", "score": 1}`))
	targets, judges := fake.Count("quiz"), fake.Count("claude-opus-4-6")
	p.assay(0, "run", "--config", "suite.yaml", "--output", "run.json", "--resume")
	p.want("run.json", "metrics.judge_score", "3.4")
	if fake.Count("quiz") != targets || fake.Count("claude-opus-4-6") != judges+4 {
		t.Errorf("resuming asked the target %d and the judge %d times, want 0 and 4", fake.Count("quiz")-targets,
			fake.Count("claude-opus-4-6")-judges)
	}
}

func TestAFailedRequiredMetricSkipsTheJudge(t *testing.T) {
	t.Parallel()
	p, fake := newQuiz(t, 4, "judge_model: gpt-5.5\nmetrics: [llm_judge, {type: exact_match, required: true}]\n")
	fake.Handle(func(c fakellm.Call) fakellm.Reply {
		if c.Model == "quiz" {
			return wrongBelow(1)(c)
		}
		return fakellm.Reply{Text: `{"reason": "right", "score": 5}`}
	})
	p.assay(0, "run", "--config", "suite.yaml", "--output", "run.json")
	p.want("run.json", "metrics.judge_score", "4", "statistics.judge_score.gated", "1",
		"per_case_results.0.notes.judge_score.status", "gated")
	if fake.Count("gpt-5.5") != 3 {
		t.Errorf("the judge was asked %d times, want 3", fake.Count("gpt-5.5"))
	}

	p.assay(0, "run", "--config", "suite.yaml", "--output", "cheap.json", "--no-judge").says("--no-judge skipped")
	p.want("cheap.json", "metrics.judge_score", "", "statistics.judge_score.skipped", "4", "usage.#", "1")
}

func TestOutputsAreScoredAgainWithNoCall(t *testing.T) {
	t.Parallel()
	p, fake := newQuiz(t, 4, "metrics: [exact_match]\n")
	fake.Handle(wrongBelow(1))
	p.assay(0, "run", "--config", "suite.yaml", "--output", "first.json")
	p.write("suite.yaml", quizSuite+"metrics: [f1]\n")
	p.assay(0, "run", "--config", "suite.yaml", "--output", "second.json", "--outputs", "first.json")
	p.want("second.json", "metrics.f1", "0.75", "metrics.exact_match", "", "estimated_cost_usd", "0", "model", "openai/quiz")

	p.write("cases.jsonl", strings.Replace(quizCases(4), "q2", "another question", 1))
	p.assay(2, "run", "--config", "suite.yaml", "--outputs", "first.json").says(`cases.jsonl:3: case "c2" has a different input`)
	if fake.Count() != 4 {
		t.Errorf("%d calls, want the first run's 4", fake.Count())
	}
}

func TestTwoRunsShareANewStore(t *testing.T) {
	t.Parallel()
	p, _ := newQuiz(t, 200, "metrics: [exact_match]\ncache: all\n")
	var group sync.WaitGroup
	for _, name := range []string{"a.json", "b.json"} {
		group.Go(func() {
			if said, err := p.command("run", "--config", "suite.yaml", "--output", name).CombinedOutput(); err != nil {
				t.Errorf("%v\n%s", err, said)
			}
		})
	}
	group.Wait()
	p.want("a.json", "statistics.exact_match.scored", "200", "per_case_results.#", "200")
	p.want("b.json", "statistics.exact_match.scored", "200", "per_case_results.#", "200")
}
