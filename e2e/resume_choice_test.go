//go:build unix

package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/assay/assay/internal/testkit/fakellm"
	"github.com/assay/assay/internal/testkit/pgtest"
)

const serialQuiz = exactQuiz + "max_concurrency: 1\nvariants: {a: {system_prompt: A.}, b: {system_prompt: B.}}\n"

var (
	runArgs      = []string{"run", "--config", "suite.yaml", "--output", "run.json"}
	gateArgs     = with(runArgs, "--baseline", "base.json")
	baselineArgs = []string{"baseline", "--config", "suite.yaml", "--output", "base.json"}
)

func with(args []string, more ...string) []string { return slices.Concat(args, more) }

func wrongFrom(n int) fakellm.Handler {
	return quizAnswers(func(question int) string { return map[bool]string{true: "no", false: "yes"}[question >= n] })
}

func TestALiveRunIsRefusedAndADeadOneIsFreeAtOnce(t *testing.T) {
	skipIfShort(t, "needs PostgreSQL")
	t.Parallel()
	pgtest.OnBothStores(t, func(t *testing.T, location string) {
		p, fake := newQuiz(t, 30, serialQuiz)
		p.env = append(p.env, "ASSAY_STORE="+location)
		p.assay(0, baselineArgs...)
		model := newPausableModel(fake, wrongFrom(20))

		first := model.start(p, 15, gateArgs...)
		p.assay(2, with(gateArgs, "--resume")...).says("is still running in another process")
		first.finish(1).omits("removed")
		p.want("run.json", "per_case_results.#", "30")

		model.start(p, 15, gateArgs...).signal(os.Kill)
		p.assay(1, with(gateArgs, "--resume")...).says("(stopped, ")
	})
}

func TestARunOutlivesTheLossOfItsLocksConnection(t *testing.T) {
	t.Parallel()
	p, fake := newQuiz(t, 10, serialQuiz)
	location := newDatabase(t)
	p.env = append(p.env, "ASSAY_STORE="+location)
	first := newPausableModel(fake, wrongBelow(0)).start(p, 5, runArgs...)
	const holders = ` FROM pg_locks JOIN pg_database ON oid = database WHERE locktype = 'advisory' AND datname = current_database()`
	pgtest.Exec(t, location, `SELECT pg_terminate_backend(pid, 30000)`+holders)
	pgtest.Exec(t, location,
		`DO $$ BEGIN FOR i IN 1..3000 LOOP EXIT WHEN EXISTS (SELECT`+holders+`); PERFORM pg_sleep(0.01); END LOOP; END $$`)
	p.assay(2, with(runArgs, "--resume")...).says("is still running")
	first.finish(0)
}

func TestResumeTakesTheUnfinishedRunOfTheSameCommand(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		killed, between, resume []string
		file, samples           string
	}{
		"past a smaller run": {gateArgs, with(runArgs, "--limit", "1"), gateArgs, "run.json", "20"},
		"past another command": {
			with(baselineArgs, "--accept", "a"), with(runArgs, "--limit", "3"), with(baselineArgs, "--accept", "a"), "base.json", "60",
		},
		"past another variant": {
			with(runArgs, "--variant", "a"), with(runArgs, "--variant", "b"), with(runArgs, "--variant", "a"), "run.json", "20",
		},
		"the same cases":         {runArgs, with(runArgs, "--limit", "2"), with(runArgs, "--limit", "20"), "run.json", "20"},
		"inheriting a selection": {with(runArgs, "--limit", "12"), runArgs, runArgs, "run.json", "12"},
		"widening a selection": {
			with(runArgs, "--limit", "12"), with(runArgs, "--limit", "2"), with(runArgs, "--limit", "15"), "run.json", "15",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p, fake := newQuiz(t, 20, serialQuiz)
			p.assay(0, baselineArgs...)
			newPausableModel(fake, wrongBelow(0)).start(p, 10, tc.killed...).signal(os.Interrupt)
			p.assay(0, tc.between...)
			before := fake.Count()
			p.assay(0, with(tc.resume, "--resume")...).says("(stopped, 10 of ")
			p.want(tc.file, "samples", tc.samples, "per_case_results.#", tc.samples, "setup.resumed", "1")
			if calls, want := fake.Count()-before, int(p.json(tc.file).Get("samples").Int())-10; calls != want {
				t.Errorf("resuming made %d calls, want %d", calls, want)
			}
		})
	}
}

func TestResumeRefusesARunThatDoesNotMatch(t *testing.T) {
	t.Parallel()
	p, _ := newQuiz(t, 6, serialQuiz)
	p.assay(0, with(runArgs, "--variant", "a")...)
	id := p.json("run.json").Get("run_id").Str
	p.assay(2, with(baselineArgs, "--resume")...).says("no run of this command", id, "`assay run --variant a`")
	p.assay(2, with(runArgs, "--resume", "--variant", "b")...).says("no run of this command")
	p.assay(2, with(runArgs, "--resume", "--limit", "2")...).says("no run of this command")
	p.assay(2, with(runArgs, "--resume-run", id, "--limit", "2")...).says("would lose its results", "leave out --limit")
	p.assay(2, with(runArgs, "--resume-run", "nosuch")...).says(`no run "nosuch"`)
	p.write("other.yaml", p.read("suite.yaml"))
	p.assay(2, "run", "--config", "other.yaml", "--resume-run", id).says("not to other.yaml")

	p.assay(0, with(baselineArgs, "--resume-run", id)...)
	p.want("base.json", "run_id", id, "variant", "a", "samples", "18", "usage.#.calls", "[6,12]")
}

func TestResumeRunNamesAnOlderRun(t *testing.T) {
	t.Parallel()
	p, fake := newQuiz(t, 10, serialQuiz)
	model := newPausableModel(fake, wrongBelow(0))
	model.start(p, 4, runArgs...).signal(os.Interrupt)
	older := p.json("run.json").Get("run_id").Str
	model.start(p, 2, with(runArgs, "--limit", "3")...).signal(os.Kill)
	p.assay(0, with(runArgs, "--resume", "--allow-missing-baseline")...).says(
		"also unfinished: run "+older, "the verdict covers only what the resumed run selected: `assay run --limit 3`")
	p.assay(0, with(runArgs, "--resume-run", older)...)
	p.want("run.json", "run_id", older, "samples", "10")
}

func TestResumeKeepsSuitesOfOneNameApartAndFollowsAMove(t *testing.T) {
	t.Parallel()
	p, fake := newQuiz(t, 0, "")
	for folder, cases := range map[string]int{"billing": 12, "search": 5} {
		p.write(folder+"/suite.yaml", quizSuite+serialQuiz)
		p.write(folder+"/cases.jsonl", quizCases(cases))
	}
	model := newPausableModel(fake, wrongBelow(0))
	model.start(p, 9, "run", "--config", "billing/suite.yaml").signal(os.Interrupt)
	model.start(p, 2, "run", "--config", "search/suite.yaml").signal(os.Interrupt)
	moved := filepath.Join(t.TempDir(), "moved")
	if err := os.Rename(p.dir, moved); err != nil {
		t.Fatal(err)
	}
	p.dir = moved
	before := fake.Count()
	p.assay(0, "run", "--config", "./billing/suite.yaml", "--output", "run.json", "--resume")
	p.want("run.json", "samples", "12", "usage.0.calls", "12")
	if calls := fake.Count() - before; calls != 3 {
		t.Errorf("resuming made %d calls, want 3", calls)
	}
}

func TestARunThatWasKilledInTheGateIsUnfinished(t *testing.T) {
	t.Parallel()
	p, fake := newQuiz(t, 20, serialQuiz)
	p.assay(0, baselineArgs...)
	killed := newPausableModel(fake, wrongFrom(17)).start(p, 21, gateArgs...)
	if code := killed.signal(os.Kill); code != -1 {
		t.Fatalf("the gate made no retry to be killed in: exit %d", code)
	}
	p.assay(0, with(runArgs, "--limit", "1")...)
	p.assay(1, with(gateArgs, "--resume")...).says("stopped after scoring")
}

func TestResumingAFinishedRunSaysSoAndDropsItsVerdict(t *testing.T) {
	t.Parallel()
	p, fake := newQuiz(t, 8, serialQuiz)
	p.assay(0, baselineArgs...)
	p.assay(0, with(gateArgs, "--report", "first.json")...)
	fake.Handle(wrongBelow(8))
	p.assay(0, with(gateArgs, "--resume")...).says("had already finished, so its answers", "leave out --resume")

	server, page := p.startServer(), "/runs/"+p.json("run.json").Get("run_id").Str
	if _, html := server.call("GET", page, ""); !strings.Contains(html, "passed its gate") {
		t.Fatalf("the page has no verdict to begin with:\n%s", html)
	}
	p.assay(0, with(runArgs, "--resume", "--repeats", "2")...).says("dropped this run's earlier verdict (pass)")
	p.assay(2, "report", "run.json", "--report", "first.json").says("different scores")
	if _, html := server.call("GET", page, ""); strings.Contains(html, "passed its gate") {
		t.Error("the page still shows the verdict on the earlier scores")
	}
}

func TestAKilledResumeLosesNothingOfAFinishedRun(t *testing.T) {
	skipIfShort(t, "needs PostgreSQL")
	t.Parallel()
	pgtest.OnBothStores(t, func(t *testing.T, location string) {
		p, fake := newQuiz(t, 10, serialQuiz)
		p.env = append(p.env, "ASSAY_STORE="+location)
		p.assay(0, runArgs...)
		newPausableModel(fake, wrongBelow(0)).start(p, 0, with(runArgs, "--resume", "--repeats", "2")...).signal(os.Kill)
		before := fake.Count()
		p.assay(0, with(runArgs, "--resume")...)
		p.want("run.json", "samples", "20", "usage.#.calls", "[10,10]")
		if calls := fake.Count() - before; calls != 10 {
			t.Errorf("the second repeats took %d calls, want 10", calls)
		}
	})
}

func TestResultsOfAnOldPromptDoNotOutliveAKilledResume(t *testing.T) {
	t.Parallel()
	p, fake := newQuiz(t, 4, serialQuiz)
	p.assay(0, runArgs...)
	fake.Handle(wrongBelow(4))
	p.write("suite.yaml", quizSuite+serialQuiz+"system_prompt: Say no.\n")
	p.killAtFirstPoll(fake, with(runArgs, "--resume", "--batch")...)
	p.assay(0, with(runArgs, "--resume")...)
	p.want("run.json", "metrics.exact_match", "0")
}

func TestCompareResumesOnlyItsOwnRuns(t *testing.T) {
	t.Parallel()
	p, fake := newQuiz(t, 6, serialQuiz)
	compare := []string{"compare", "--config", "suite.yaml", "--no-judge"}
	p.assay(0, compare...)
	newPausableModel(fake, wrongBelow(0)).start(p, 4, compare...).signal(os.Interrupt)
	p.assay(0, with(runArgs, "--variant", "b")...)
	before := fake.Count()
	p.assay(0, with(compare, "--resume")...)
	if calls := fake.Count() - before; calls != 2+6 {
		t.Errorf("resuming made %d calls, want 2 for a and 6 for b", calls)
	}
}
