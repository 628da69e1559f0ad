package e2e

import (
	"cmp"
	"math"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/testkit/fakellm"
)

// Prices and retirement warnings depend on the date, so the assay command of these tests lives on one day.
// A test chooses another with ASSAY_TEST_DATE.
func init() {
	today, err := time.Parse(time.DateOnly, cmp.Or(os.Getenv("ASSAY_TEST_DATE"), "2026-10-15"))
	if err != nil {
		panic(err)
	}
	llm.Now = func() time.Time { return today }
}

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
			p, fake := newQuiz(t, 30, exactQuiz+"params: {max_tokens: 1000}\n")
			// Each reply costs $0.00201 live, so ten fit under either cap.
			fake.Handle(fakellm.Script(fakellm.Reply{Text: "yes", Tokens: llm.Tokens{Input: 10, Output: 1000}}))
			p.runQuiz(3, flags...).says("the cost cap was reached", "--resume")
			p.want("run.json", "status", "incomplete", "usage.0.calls", "10")
			p.runQuiz(3, append(flags, "--resume")...)
			if fake.Count() != 10 {
				t.Errorf("%d calls under the cap, want 10", fake.Count())
			}
			wantRow(t, p.runQuiz(0, "--resume", "--dry-run"), "target openai/quiz 20 10 ")
			p.runQuiz(0, "--resume", "--max-cost", "1")
			p.want("run.json", "status", "complete", "usage.0.calls", "30")
			if fake.Count() != 30 {
				t.Errorf("%d calls in all, want 30", fake.Count())
			}
		})
	}
}

func TestAFreshProjectShowsItsCostAndTakesACap(t *testing.T) {
	t.Parallel()
	fake := fakellm.New(t, func(c fakellm.Call) fakellm.Reply {
		reply := approvingJudge(fakellm.Say("Gladly."))(c)
		reply.Tokens = llm.Tokens{Input: 100, Output: 30} // $0.0005 from either of the two models
		return reply
	})
	p := newProject(t, append(fake.Env(), "ASSAY_TEST_DATE=2026-12-29")...)
	p.assay(0, "init", "--task", "chat")
	run := func(code int, flags ...string) output {
		t.Helper()
		return p.assay(code, append([]string{"run", "--config", "evals/configs/chat.yaml", "--output", "run.json"}, flags...)...)
	}
	run(0, "--dry-run").says("Estimated cost of model calls: $").omits("missing price", "retire")
	run(3, "--max-cost", "0.0001").says("the cost cap was reached")
	if fake.Count() != 0 {
		t.Errorf("%d calls under a cap that none fits", fake.Count())
	}
	run(0, "--max-cost", "1").says("$0.0").omits("unknown", "retire")
	file := p.json("run.json")
	if got, want := file.Get("estimated_cost_usd").Float(), 0.0005*float64(fake.Count()); want == 0 || math.Abs(got-want) > 1e-12 {
		t.Errorf("the run cost $%v, want $%v", got, want)
	}
	p.want("run.json", "usage.#.role|@ugly", `["target","judge"]`, "per_case_results.0.cost_usd", "0.0005")
}

func TestRetiringModelsAreWarnedOf(t *testing.T) {
	t.Parallel()
	const (
		target    = "gpt-4o retires on 2027-01-14"
		byDefault = `the default judge, claude-opus-4-6, may be retired as early as 2027-02-05; add the line "judge_model: claude-opus-5-5"`
		tied      = "Baselines and calibrations are tied to the judge"
	)
	p, fake := newQuiz(t, 2, "metrics: [llm_judge]\n")
	fake.Handle(approvingJudge(fakellm.Say("yes")))
	p.runQuiz(0, "--model", "gpt-4o").omits("retire")

	p.env = append(p.env, "ASSAY_TEST_DATE=2026-12-29")
	p.runQuiz(0, "--model", "gpt-4o", "--dry-run").says(target, byDefault, tied)
	p.runQuiz(0, "--model", "gpt-4o").says(target, byDefault, tied)
	p.want("run.json", "warnings.#", "2")
	p.runQuiz(0, "--no-judge").omits("retire")
	p.assay(0, "run", "--config", "suite.yaml", "--model", "claude-opus-4-6", "--no-judge", "--output", "old.json").
		says("claude-opus-4-6 may be retired").omits("judge_model")
	p.runQuiz(0, "--outputs", "old.json", "--no-judge").omits("retire")

	compare := []string{"compare", "--config", "suite.yaml", "--model", "gpt-4o", "--model", "openai/quiz"}
	for _, args := range [][]string{compare, append(compare, "--dry-run")} {
		if o := p.assay(0, args...).says(target, byDefault); strings.Count(o.stdout+o.stderr, "retire") != 2 {
			t.Errorf("%v does not warn once of each model:\n%s%s", args, o.stdout, o.stderr)
		}
	}

	for _, tc := range [][2]string{
		{"metrics: [{type: llm_judge, model: claude-opus-4-6}]", "the judge claude-opus-4-6 may be retired"},
		{"judge_model: gpt-5\nmetrics: [f1]\ngate: {rules: [{metric: win_rate, min: 0.4}]}", "the judge gpt-5 reached its retirement"},
		{"metrics: [{type: similarity, model: google/gemini-embedding-2-preview}]", "gemini-embedding-2-preview reached its retirement"},
	} {
		p.write("suite.yaml", quizSuite+tc[0])
		p.runQuiz(0, "--dry-run").says(tc[1]).omits("judge_model")
	}
	p.write("suite.yaml", quizSuite+"metrics: [llm_judge]\njudge_model: claude-opus-5-5\n")
	p.runQuiz(0, "--max-cost", "1").omits("retire")

	// A provider's answer for a retired model says only that there is none of that name.
	fake.Handle(fakellm.Script(fakellm.Reply{Status: 404, Code: "model_not_found", Text: "no such model"}))
	p.runQuiz(2, "--model", "gpt-5").says("gpt-5 reached its retirement date")
	p.want("run.json", "warnings.0", "gpt-5 reached its retirement date on 2026-12-11; move to a newer model")
	p.assay(2, "compare", "--config", "suite.yaml", "--model", "gpt-5", "--model", "openai/quiz").says("gpt-5 reached its retirement date")
}

func TestACapNeedsAPrice(t *testing.T) {
	t.Parallel()
	p, fake := newQuiz(t, 3, exactQuiz)
	p.runQuiz(2, "--max-cost", "5", "--model", "openai/quiz-mini").says("needs the price of openai/quiz-mini")
	if fake.Count() != 0 {
		t.Errorf("%d calls", fake.Count())
	}
}

func TestADryRunNeedsNoKeyAndMakesNoCall(t *testing.T) {
	t.Parallel()
	p, fake := newQuiz(t, 12, "metrics: [llm_judge]\n")
	p.env = append(p.env, "OPENAI_API_KEY=", "ANTHROPIC_API_KEY=")
	wantRow(t, p.runQuiz(0, "--dry-run").says(" to $", "assumes that every output is new"), "judge claude-opus-4-6 12 0 ")
	if fake.Count() != 0 || p.exists("run.json") {
		t.Errorf("%d calls; a run file: %v", fake.Count(), p.exists("run.json"))
	}
}

func TestADryRunFollowsACachedOutputToItsVerdict(t *testing.T) {
	t.Parallel()
	p, fake := newQuiz(t, 5, "cache: all\nmetrics: [llm_judge]\n")
	fake.Handle(yesModelAndJudge)
	p.runQuiz(0, "--limit", "3")
	wantRow(t, p.runQuiz(0, "--dry-run"), "judge claude-opus-4-6 2 3 ")
}

func TestTheGateCatchesCasesThatThePrefilterLeftUnjudged(t *testing.T) {
	t.Parallel()
	p, fake := newQuiz(t, 100, `metrics: [exact_match, {type: llm_judge, scale: [0, 1], prefilter: {metric: exact_match, below: 1}}]
gate: {rules: [{metric: judge_score, max_drop: 0.02}]}
`)
	breaks := func(n int) {
		fake.Handle(func(c fakellm.Call) fakellm.Reply {
			if c.Model == "quiz" {
				return wrongBelow(n)(c)
			}
			return fakellm.Reply{Text: map[bool]string{true: `{"score": 1}`, false: `{"score": 0}`}[promptBlock(c, "output") == "yes"]}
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
	p, fake := newQuiz(t, 4, judged)
	fake.Handle(yesModelAndJudge)
	p.assay(0, "cache", "stats").says("no store")
	if p.exists(".assay") {
		t.Error("looking at the cache made a store")
	}
	judges := func(fake *fakellm.Server, want int) {
		t.Helper()
		before := fake.Count("gpt-5")
		p.runQuiz(0)
		if got := fake.Count("gpt-5") - before; got != want {
			t.Errorf("%d calls to the judge, want %d", got, want)
		}
	}
	judges(fake, 4)
	judges(fake, 0)
	p.want("run.json", `savings.#(by=="cache").calls`, "4", "usage.#", "1")
	p.write("suite.yaml", quizSuite+strings.Replace(judged, "fair", "harsh", 1))
	judges(fake, 4)
	p.write("suite.yaml", quizSuite+strings.Replace(judged, "}]", ", params: {temperature: 1}}]", 1))
	judges(fake, 4)
	other := fakellm.New(t, yesModelAndJudge)
	p.env = append(p.env, other.Env()...)
	judges(other, 4)

	p.assay(0, "cache", "stats").says("gpt-5", "16 cached responses")
	p.assay(0, "cache", "prune").says("Deleted 0", "16 cached responses")
	p.assay(2, "cache", "prune", "--older-than", "30").says("not a length of time")
	p.assay(0, "cache", "prune", "--all").says("Deleted 16")
	judges(other, 4)
}
