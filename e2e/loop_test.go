package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/testkit"
	"github.com/assay/assay/internal/testkit/fakellm"
)

// newLoop is newQuiz with the suite where commands find it, in each of the projects' folders.
func newLoop(t *testing.T, n int, more string, projects ...string) (*project, *fakellm.Server) {
	fake := fakellm.New(t, wrongBelow(0))
	p := newProject(t, fake.Env()...)
	for _, folder := range projects {
		p.write(folder+"/evals/configs/qa.yaml", quizSuite+"metrics: [exact_match]\n"+more)
		p.write(folder+"/evals/configs/cases.jsonl", quizCases(n))
	}
	return p, fake
}

// ran runs a command that writes a run file, and returns the ids of its cases.
func (p *project) ran(code int, args ...string) (ids []string) {
	p.t.Helper()
	p.assay(code, append(args, "--output", "run.json")...)
	for _, id := range p.json("run.json").Get("per_case_results.#.case_id").Array() {
		ids = append(ids, id.String())
	}
	return ids
}

func TestCaseAndFailedRunOnlyThoseCases(t *testing.T) {
	t.Parallel()
	p, fake := newLoop(t, 6, "max_error_rate: 0.5\n", ".")
	p.assay(2, "run", "--case", "c1,c2").says("repeat --case")
	p.assay(2, "run", "--case", "c1", "--case", "nope").says(`"nope", and no case has that id`)
	testkit.Equal(t, "calls for unknown cases", fake.Count(), 0)
	testkit.Equal(t, "--case", p.ran(0, "run", "--case", "c4", "--case", " c1"), []string{"c1", "c4"})
	p.assay(0, "run", "--failed").says("nothing to run: no case failed in the last run", "(--case c4 --case c1)")

	fake.Handle(func(c fakellm.Call) fakellm.Reply {
		if c.Prompt() == "q5" {
			return fakellm.Reply{Status: 400, Text: "no"}
		}
		return wrongBelow(2)(c)
	})
	p.assay(0, "run", "--repeats", "2")
	fake.Handle(wrongBelow(1))
	testkit.Equal(t, "--failed", p.ran(0, "run", "--failed"), []string{"c0", "c1", "c5"})
	testkit.Equal(t, "--failed again", p.ran(0, "run", "--failed"), []string{"c0"})
	p.write("evals/configs/cases.jsonl", strings.ReplaceAll(quizCases(6), "c0", "renamed"))
	p.assay(2, "run", "--failed").says("--failed selects no case")
}

func TestFailedRemembersTheCasesThatAPartialRunLeftOut(t *testing.T) {
	t.Parallel()
	p, fake := newLoop(t, 6, "", ".")
	p.assay(0, "baseline")
	fake.Handle(wrongBelow(3))
	p.assay(1, "test")
	p.assay(0, "run", "--case", "c1", "--verbose")
	testkit.Equal(t, "after a look at one case", p.ran(1, "test", "--failed"), []string{"c0", "c1", "c2"})

	fake.Handle(wrongBelow(0))
	p.assay(0, "run", "--case", "c1")
	p.assay(0, "test", "--case", "c5")
	p.assay(0, "test", "--failed").says("running 2 cases that failed when last run", "on 2 of the baseline's 6 cases")
	p.assay(0, "test", "--failed").says("no case failed")
}

func TestOnlyAGateClearsACaseThatOnlyTheGateFailed(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.write("evals/configs/qa.yaml", "dataset_path: cases.jsonl\nmetrics: [f1]\n")
	record := func(output string) {
		p.write("evals/configs/cases.jsonl", `{"id": "a", "input": "q", "expected": "v w x y z", "output": "`+output+`"}`)
	}
	record("v w x y z")
	p.assay(0, "baseline")
	record("v w x y") // An f1 of 0.89 is a drop, but no low score.
	p.assay(1, "test")
	p.assay(0, "run", "--case", "a")
	record("v w x y z")
	testkit.Equal(t, "--failed", p.ran(0, "test", "--failed"), []string{"a"})
	p.assay(0, "test", "--failed").says("no case failed")
}

func TestASampleIsSeededAndPartOfEveryLargerOne(t *testing.T) {
	t.Parallel()
	p, fake := newLoop(t, 40, "", ".")
	five := p.ran(0, "run", "--sample", "5")
	first, reseeded := p.ran(0, "run", "--limit", "5"), p.ran(0, "run", "--sample", "5", "--seed", "1")
	if len(five) != 5 || slices.Equal(five, first) || slices.Equal(five, reseeded) {
		t.Errorf("%v is not five cases chosen by the seed", five)
	}
	before := fake.Count()
	eight := p.ran(0, "run", "--sample", "8", "--resume")
	testkit.Equal(t, "calls to extend a sample of 5 to 8", fake.Count()-before, 3)
	testkit.Equal(t, "the smaller sample", slices.DeleteFunc(eight, func(id string) bool { return !slices.Contains(five, id) }), five)
	testkit.Equal(t, "a sample larger than the dataset", len(p.ran(0, "run", "--sample", "99")), 40)
	p.assay(2, "run", "--sample", "0", "--seed", "3").says("--sample is 0")
}

func TestAPartialRunNeverPassesForAFullOne(t *testing.T) {
	t.Parallel()
	p, _ := newLoop(t, 4, "", ".")
	const file = "evals/baselines/qa.json"
	p.assay(0, "baseline")
	baseline := p.read(file)
	p.assay(2, "baseline", "--case", "c1", "--accept", "why not", "--force").says("a baseline needs the whole suite")
	p.assay(2, "run", "--sample", "2", "--output", file).says("a partial run would write over it")
	p.assay(0, "run", "--sample", "2", "--output", file, "--force").says("was kept")

	p.assay(0, "test", "--case", "c1", "--output", "one.json").
		says("PASS: qa, on 1 of the baseline's 4 cases (partial run: --case c1)", "To check every case: assay test").omits("removed")
	p.assay(2, "baseline", "--resume-run", p.json("one.json").Get("run_id").String()).says("a baseline needs the whole suite")
	p.assay(0, "run", "--outputs", "one.json").says("partial run: --case c1")
	p.assay(0, "run", "--outputs", "one.json", "--output", file, "--force").says("was kept")
	p.assay(0, "run", "--baseline", "one.json").says("the baseline is a partial run (--case c1)")
	testkit.Equal(t, "the baseline", p.read(file), baseline)

	p.write("evals/configs/cases.jsonl", quizCases(5))
	p.assay(0, "test", "--case", "c4").says("added or edited since the baseline", "partial run")
}

// stopAt is a model that knows every answer, but whose provider stops the run at one question.
func stopAt(prompt string) fakellm.Handler {
	return func(c fakellm.Call) fakellm.Reply {
		if c.Prompt() == prompt {
			return fakellm.Reply{Status: 400, Text: "not now"}
		}
		return fakellm.Reply{Text: "yes"}
	}
}

func TestResumeInheritsThePickedCases(t *testing.T) {
	t.Parallel()
	p, fake := newLoop(t, 6, "", ".")
	fake.Handle(wrongBelow(3))
	p.assay(0, "run")
	fake.Handle(stopAt("q1"))
	p.assay(3, "run", "--failed")
	p.assay(3, "run", "--case", "c1", "--case", "c5")
	fake.Handle(wrongBelow(0))
	before := fake.Count()
	testkit.Equal(t, "--failed --resume", p.ran(0, "run", "--failed", "--resume"), []string{"c0", "c1", "c2"})
	testkit.Equal(t, "--resume", p.ran(0, "run", "--resume"), []string{"c1", "c5"})
	testkit.Equal(t, "calls", fake.Count()-before, 2)
	p.assay(2, "run", "--case", "c3", "--resume").says("no run of this command")
}

func TestARunShowsWhatMovedSinceTheLastOne(t *testing.T) {
	t.Parallel()
	p, fake := newLoop(t, 4, "", ".", "other")
	p.assay(0, "run", "evals/configs/qa.yaml").omits("Since the last run")
	fake.Handle(wrongBelow(2))
	p.assay(0, "run", "other").omits("Since the last run")
	p.assay(0, "run", "qa", "--case", "c3").says("on 1 shared case", "No metric moved.")
	p.write("evals/configs/qa.yaml", quizSuite+"metrics: [exact_match]\nsystem_prompt: Be brief.\n")
	p.assay(0, "run", "qa").says("on 4 shared cases", "Changed: system prompt.", "exact_match: 1.000 → 0.500", "Worse: c0, c1.")
	fake.Handle(wrongBelow(1))
	p.assay(0, "test", "qa").says("Better: c1.").omits("Worse")
}

func TestAnotherCheckoutsRunOfANestedProjectIsNotResumed(t *testing.T) {
	t.Parallel()
	store := "ASSAY_STORE=" + filepath.Join(t.TempDir(), "shared.db")
	elsewhere, _ := newLoop(t, 2, "", ".", "billing")
	here, _ := newLoop(t, 2, "", ".", "billing")
	elsewhere.env, here.env = append(elsewhere.env, store), append(here.env, store)
	elsewhere.assay(0, "run", "billing")
	testkit.Check(os.RemoveAll(elsewhere.path("billing")))
	here.assay(2, "run", "qa", "--resume").says("nothing to resume")
	here.assay(0, "run", "billing", "--resume")
}

func TestSuitesShareOneBudgetAndResumeTogether(t *testing.T) {
	t.Parallel()
	p, fake := newLoop(t, 4, "max_concurrency: 1\nparams: {max_tokens: 50000}\n", "a", "b", "c")
	// Each call costs $0.10, which is also the most that it could.
	fake.Handle(func(fakellm.Call) fakellm.Reply {
		return fakellm.Reply{Text: "yes", Tokens: llm.Tokens{Input: 1, Output: 50000}}
	})
	p.assay(0, "test", "--dry-run").says("Dry run of b/qa: 4 cases", "these 3 suites: <$0.0001 to $1.20").omits("PASS")
	p.assay(0, "test", "c") // from another day
	before := fake.Count()
	p.assay(3, "test", "a", "b", "--max-cost", "0.65").says("PASS: a/qa", "INCOMPLETE: b/qa", "raise --max-cost")
	testkit.Equal(t, "calls under a cap of $0.65", fake.Count()-before, 6)
	p.assay(3, "test", "--resume", "--max-cost", "0.95").says("PASS: b/qa", "INCOMPLETE: c/qa")
	testkit.Equal(t, "calls under a cap of $0.95", fake.Count()-before, 9)
	p.assay(0, "test", "--resume").says("3 suites: 3 passed")
	testkit.Equal(t, "calls in all", fake.Count()-before, 12)
}

func TestAnInterruptedTestNamesTheSuitesThatItDidNotRun(t *testing.T) {
	t.Parallel()
	if runtime.GOOS == "windows" {
		t.Skip("there is no signal to send")
	}
	p, fake := newLoop(t, 1, "", "a", "b")
	p.assay(0, "test", "--report", "report.json")
	fake.Handle(func(fakellm.Call) fakellm.Reply { return fakellm.Reply{Stall: true} })
	d := p.startDaemon(p.command("test", "--report", "report.json"))
	waitUntil(t, "the model is asked", func() bool { return fake.Count() == 3 })
	d.stop(os.Interrupt, 130)
	output{t: t, stdout: d.output()}.says("INTERRUPTED: a/qa", "INTERRUPTED: b/qa", "add --resume")
	testkit.Equal(t, "an earlier command's report is left", p.exists("report.json"), false)
	fake.Handle(wrongBelow(0))
	p.assay(0, "test", "--resume").says("resuming run", "2 suites: 2 passed")
	testkit.Equal(t, "calls, since b's earlier run must not stand in", fake.Count(), 5)
}

func TestWorkersKeepToTheBudgetOfSeveralSuites(t *testing.T) {
	t.Parallel()
	p, fake := newLoop(t, 4, "max_concurrency: 1\nparams: {max_tokens: 50000}\n", "a", "b")
	p.env = append(p.env, "ASSAY_STORE="+newDatabase(t))
	fake.Handle(func(fakellm.Call) fakellm.Reply {
		return fakellm.Reply{Text: "yes", Tokens: llm.Tokens{Input: 1, Output: 50000}}
	})
	p.startWorkers(1)
	p.assay(3, "test", "--distribute", "--max-cost", "0.65").says("PASS: a/qa", "INCOMPLETE: b/qa")
	testkit.Equal(t, "calls under a cap of $0.65", fake.Count(), 6)
}

func TestSuitesShareOneComment(t *testing.T) {
	t.Parallel()
	p, fake := newLoop(t, 30, "", "a", "b", "c")
	p.assay(0, "baseline", "--all", "--repeats", "1")
	github := newFakeGitHub(t, 0)
	p.inPullRequest(github)
	p.env = append(p.env, "GITHUB_WORKSPACE="+testkit.Must(filepath.EvalSymlinks(p.dir)))
	fake.Handle(fakellm.Say(strings.Repeat("<&> 오답 ", 200)))
	p.assay(1, "test", "--notify", "github").omits("not sent")
	testkit.Equal(t, "the step's outputs", p.read("outputs"), "passed=false\nverdict=fail\n")
	testkit.Equal(t, "comments", len(github.comments), 1)
	for _, name := range []string{"a", "b", "c"} {
		mentions := strings.Count(github.comments[0], fmt.Sprintf("FAIL: %s/qa", name))
		testkit.Equal(t, "the summary's line, the title and the last sentence of "+name, mentions, 3)
	}
	fake.Handle(wrongBelow(0))
	p.assay(0, "test", "--notify", "github")
	if len(github.comments) != 1 || !strings.Contains(github.comments[0], "3 suites: 3 passed") {
		t.Errorf("the comments are %q", github.comments)
	}
	p.assay(0, "run", "a", "--limit", "1", "--notify", "github")
	p.assay(0, "run", "b", "--limit", "1", "--notify", "github")
	testkit.Equal(t, "comments, after assay run on two suites of one name", len(github.comments), 3)
}

func TestAMissingKeyIsLookedForInTheEnvFile(t *testing.T) {
	t.Parallel()
	p, fake := newLoop(t, 1, "providers: {openai: {api_key_env: QUIZ_KEY}}\n", ".")
	sentKey := func() string { return fake.Calls()[fake.Count()-1].Header.Get("Authorization") }
	p.assay(2, "run").says("QUIZ_KEY is not set", "assay looked in the environment and in ", ".env, which does not exist")
	p.assay(2, "run", "--env-file", "missing.env").says("missing.env")
	p.write(".env", "OTHER=1\nthis is no entry!\nQUIZ_KEY=canary-1\n")
	p.assay(2, "test").says(".env:2: this line is not NAME=value", "which could not be read").omits("canary")

	p.write(".env", "QUIZ_KEY=from-file\n")
	p.write("ci.env", "QUIZ_KEY=from-named-file\n")
	p.assay(0, "run")
	testkit.Equal(t, "the key", sentKey(), "Bearer from-file")
	p.assay(0, "test", "--env-file", "ci.env").says("To record a baseline: assay baseline --env-file ci.env")
	testkit.Equal(t, "the key", sentKey(), "Bearer from-named-file")
	p.env = append(p.env, "QUIZ_KEY=")
	p.assay(2, "run").says("unset QUIZ_KEY: it is empty in the environment")
	p.env = append(p.env, "QUIZ_KEY=from-shell")
	p.assay(0, "run")
	testkit.Equal(t, "the key", sentKey(), "Bearer from-shell")
}

func TestViewOpensTheNewestRunWithItsVerdict(t *testing.T) {
	t.Parallel()
	if runtime.GOOS == "windows" {
		t.Skip("the browser here is echo")
	}
	p, fake := newLoop(t, 4, "", ".")
	p.env = append(p.env, "BROWSER=echo opened")
	p.assay(0, "baseline")
	fake.Handle(fakellm.Say("a wrong answer"))
	p.assay(1, "test", "--output", "failed.json", "--report", "report.html")
	id := p.json("failed.json").Get("run_id").String()
	page := "results/run-" + id + ".html"
	p.assay(0, "view").says("opened file:///", page)
	for _, file := range []string{page, "report.html"} {
		if html := p.read(file); !strings.Contains(html, "<html") || !strings.Contains(html, "regressed on exact_match") {
			t.Errorf("%s is not a page with the verdict:\n%.500s", file, html)
		}
	}
	p.assay(0, "run", "--report", "ungated.html")
	p.assay(0, "view").omits(page)
	p.assay(0, "view", id).says(page)
	p.assay(0, "view", "failed.json", "--store", "none.db").says(page)
	p.assay(2, "view", "nonsense").says("neither a file nor the id of a run")
	p.env = append(p.env, "BROWSER=false")
	p.assay(0, "view").says("open the file yourself")
	if !strings.Contains(p.read("ungated.html"), "<html") || p.exists("none.db") {
		t.Error("--report wrote no page for a run with no gate, or view made a store")
	}
}
