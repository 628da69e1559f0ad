//go:build unix

package e2e

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/testkit/fakellm"
	"github.com/assay/assay/internal/testkit/pgtest"
)

// newPostgresQuiz is newQuiz on a PostgreSQL store of its own.
func newPostgresQuiz(t testing.TB, n int, more string) (*project, *fakellm.Server) {
	fake := fakellm.New(t, wrongBelow(0))
	p := newProject(t, append(fake.Env(), "ASSAY_STORE="+newDatabase(t))...)
	p.write("suite.yaml", quizSuite+more)
	p.write("cases.jsonl", quizCases(n))
	return p, fake
}

// startWorkers starts workers in an empty folder, and returns once they wait for work.
func (p *project) startWorkers(n int, args ...string) (workers []*daemon) {
	for range n {
		cmd := p.command(append([]string{"worker"}, args...)...)
		cmd.Dir = p.t.TempDir()
		workers = append(workers, p.startDaemon(cmd))
	}
	for _, w := range workers {
		w.await("waiting for work")
	}
	return workers
}

func distributed(args ...string) []string {
	return append([]string{"run", "--config", "suite.yaml", "--output", "run.json", "--distribute", "--worker-wait", "3m"}, args...)
}

// wantSameRuns requires equal results, figures and bills. Only latencies may differ.
func (p *project) wantSameRuns(a, b string) {
	p.t.Helper()
	for _, path := range []string{
		"status", "per_case_results.#.[case_id,case_hash,draw,input,expected,output,error,scores,notes,tokens]",
		"statistics.exact_match", "statistics.helpfulness", "usage.#.[role,model,calls,input_tokens,output_tokens]", "savings.#.[by,calls]",
	} {
		if got, want := p.json(a).Get(path+"|@ugly").Raw, p.json(b).Get(path+"|@ugly").Raw; got != want {
			p.t.Errorf("%s:\n%s has %.600s\n%s has %.600s", path, a, got, b, want)
		}
	}
}

// judgedQuiz gets the first n questions wrong, and as a judge scores by the prompt's length.
func judgedQuiz(n int) fakellm.Handler {
	return func(c fakellm.Call) fakellm.Reply {
		if c.Model == "quiz" {
			return wrongBelow(n)(c)
		}
		return fakellm.Reply{Text: fmt.Sprintf(`{"reason": "long", "score": %d}`, 1+len(c.Prompt())%5)}
	}
}

func TestWorkersGiveTheScoresAndTheBillOfALocalRun(t *testing.T) {
	t.Parallel()
	p, fake := newPostgresQuiz(t, 0, `cache: none
system_prompt: {file: prompt.md}
metrics: [exact_match, checks, {type: helpfulness, prefilter: {metric: exact_match, below: 0.5, audit: 0.3}}]
gate: {rules: [{metric: exact_match, max_drop: 0.02}]}`)
	p.write("prompt.md", "Be brief.")
	p.write("cases.jsonl", strings.ReplaceAll(quizCases(40)+`{"id": "odd", "input": "q50 \u0000 <환불>", "expected": 9007199254740993}`,
		"}", `, "checks": [{"type": "contains", "value": "y"}]}`))
	fake.Handle(judgedQuiz(10))
	p.assay(0, "baseline", "--config", "suite.yaml", "--output", "local.json")
	p.assay(0, "run", "--config", "suite.yaml", "--output", "local-run.json", "--repeats", "2")
	p.startWorkers(2)
	p.env = append(p.env, "OPENAI_API_KEY=", "ANTHROPIC_API_KEY=") // Only the workers have keys.
	p.assay(0, distributed("--repeats", "2")...).says("has joined")
	p.wantSameRuns("run.json", "local-run.json")

	before := fake.Count("quiz")
	p.assay(0, distributed("--outputs", "local-run.json")...)
	p.want("run.json", "metrics.helpfulness", p.json("local-run.json").Get("metrics.helpfulness").String())
	if fake.Count("quiz") != before {
		t.Error("--outputs called the target")
	}

	fake.Handle(judgedQuiz(13))
	p.assay(1, distributed("--baseline", "local.json", "--report", "report.json")...)
	p.want("run.json", `usage.#(role=="target").calls`, fmt.Sprint(fake.Count("quiz")-before))
	if p.json("report.json").Get("extra_calls").Int() == 0 {
		t.Error("the gate made no retries")
	}
}

func TestADistributedRunStopsAndResumes(t *testing.T) {
	t.Parallel()
	const cases, answered, atOnce = 60, 20, 5
	p, fake := newPostgresQuiz(t, cases, "metrics: [exact_match]\nmax_concurrency: 5")
	p.startWorkers(1)
	// stall answers so many more calls, and returns once the worker has as many others in flight as it may.
	stall := func(args ...string) *daemon {
		before := fake.Count()
		fake.Handle(fakellm.Script(append(slices.Repeat([]fakellm.Reply{{Text: "yes"}}, answered), fakellm.Reply{Stall: true})...))
		run := p.startDaemon(p.command(distributed(args...)...))
		waitUntil(t, "the model stalls", func() bool { return fake.Count() == before+answered+atOnce })
		return run
	}
	stall().stop(os.Interrupt, 130)
	p.want("run.json", "status", "interrupted", "usage.0.calls", fmt.Sprint(answered))
	stall("--resume").kill()

	fake.Handle(wrongBelow(0))
	p.assay(0, distributed("--resume")...)
	p.want("run.json", "status", "complete", "per_case_results.#", fmt.Sprint(cases), "metrics.exact_match", "1",
		"usage.0.calls", fmt.Sprint(cases))
	if fake.Count() != cases+2*atOnce {
		t.Errorf("%d calls, want one a case and the %d that were cut off", fake.Count(), 2*atOnce)
	}
}

func TestWorkersShareOneCostCap(t *testing.T) {
	t.Parallel()
	p, fake := newPostgresQuiz(t, 60, "metrics: [exact_match]\nparams: {max_tokens: 5000}")
	fake.Handle(fakellm.Script(fakellm.Reply{Text: "yes", Tokens: llm.Tokens{Output: 5000}, Delay: 50 * time.Millisecond})) // a cent
	p.startWorkers(2)
	p.assay(3, "run", "--config", "suite.yaml", "--output", "run.json", "--max-cost", "0.055")
	p.assay(3, distributed("--max-cost", "0.205", "--resume")...).says("cost cap", "raise --max-cost")
	p.want("run.json", "usage.0.calls", "20")
	p.assay(3, distributed("--max-cost", "0.305", "--resume")...)
	p.want("run.json", "usage.0.calls", "30")
	p.assay(0, "run", "--config", "suite.yaml", "--output", "run.json", "--resume")
	if p.want("run.json", "status", "complete", "usage.0.calls", "60"); fake.Count() != 60 {
		t.Errorf("%d calls for 60 cases", fake.Count())
	}
}

func TestEqualRequestsOnTwoWorkersAreBothBilled(t *testing.T) {
	t.Parallel()
	p, fake := newPostgresQuiz(t, 0, "")
	p.write("suite.yaml", "dataset_path: cases.jsonl\nmetrics: [helpfulness]\nmax_concurrency: 1")
	p.write("cases.jsonl", `{"id": "a", "input": "q", "output": "x"}`+"\n"+`{"id": "b", "input": "q", "output": "x"}`)
	var both sync.WaitGroup
	both.Add(2)
	fake.Handle(func(c fakellm.Call) fakellm.Reply {
		both.Done()
		both.Wait()
		return keywordJudge(c)
	})
	p.startWorkers(2)
	p.assay(0, distributed()...)
	p.want("run.json", "usage.0.calls", "2")
}

func TestAWorkerRunsCodeOnlyWithItsFlag(t *testing.T) {
	t.Parallel()
	p, _ := newPostgresQuiz(t, 3, "")
	p.write("answer.sh", "touch ran; echo yes")
	p.write("suite.yaml", "dataset_path: cases.jsonl\ntarget: {command: [sh, answer.sh]}\nmetrics: [exact_match]")
	p.write("checks.yaml", "dataset_path: checks.jsonl\nmetrics: [checks]")
	p.write("checks.jsonl", `{"input": "q", "output": "a", "checks": [{"type": "python", "function": "scorer.py:score"}]}`)
	p.write("scorer.py", "open('ran', 'w')\ndef score(case): return 1")
	refusingWorker := p.startWorkers(1)[0]
	p.assay(2, distributed()...).says("on worker ", "--allow-code")
	p.assay(2, "run", "--config", "checks.yaml", "--output", "run.json", "--distribute").says("--allow-code")
	if p.exists("ran") || p.exists("run.json") {
		t.Error("something ran, or a run was written")
	}
	refusingWorker.stop(syscall.SIGTERM, 0)
	p.startWorkers(1, "--allow-code")
	p.assay(0, distributed()...)
	p.want("run.json", "metrics.exact_match", "1", "usage.0.calls", "3")
	if !p.exists("ran") {
		t.Error("the script ran and left no file here, so the file's absence above proves nothing")
	}
}

func TestADistributedRunSaysWhyItCannotContinue(t *testing.T) {
	t.Parallel()
	p, fake := newPostgresQuiz(t, 200, "metrics: [exact_match]")
	p.assay(2, distributed("--store", "local.db")...).says("postgres://")
	p.assay(2, distributed("--batch")...).says("[batch distribute] were all set")
	p.assay(3, distributed("--worker-wait", "1s")...).says("no worker", "assay worker")

	keyed := p.env
	p.env = append(slices.Clone(keyed), "OPENAI_API_KEY=", "OPENAI_BASE_URL=")
	refusingWorker := p.startWorkers(1)[0]
	p.assay(2, distributed()...).says("on worker ", "OPENAI_API_KEY")
	refusingWorker.stop(syscall.SIGTERM, 0)

	p.env = keyed
	worker := p.startWorkers(1)[0]
	fake.Handle(fakellm.Script(fakellm.Reply{Status: 429, Code: "insufficient_quota", Text: "the quota is spent"}))
	if p.assay(3, distributed()...).says("on worker ", "quota"); fake.Count() > 20 {
		t.Errorf("%d calls met a spent quota", fake.Count())
	}
	worker.stop(syscall.SIGTERM, 0)

	p.startWorkers(1, "--job-timeout", "2s")
	fake.Handle(fakellm.Script(fakellm.Reply{Stall: true}))
	p.assay(3, distributed("--limit", "1")...).says("--job-timeout")
}

// The test spends most of a minute waiting for River to rescue the dead worker's jobs.
func TestADistributedRunSurvivesWorkerAndDatabaseCrashes(t *testing.T) {
	skipIfShort(t, "needs PostgreSQL")
	t.Parallel()
	const cases, atOnce = 100, 10
	database := pgtest.Start(t, unusedPort(t))
	p, fake := newQuiz(t, cases, "metrics: [exact_match]")
	p.env = append(p.env, "ASSAY_STORE="+database.URL)
	fake.Handle(fakellm.Script(fakellm.Reply{Stall: true}))
	crashing := p.startWorkers(1, "--job-timeout", "20s")[0]
	run := p.startDaemon(p.command(distributed()...))
	waitUntil(t, "the worker is at its concurrency limit", func() bool { return fake.Count() == atOnce })
	keyless := p.command("worker", "--job-timeout", "20s")
	keyless.Env = append(slices.Clone(p.env), "OPENAI_API_KEY=", "OPENAI_BASE_URL=")
	p.startDaemon(keyless)
	run.await("going on without a worker")
	crashing.kill()
	fake.Handle(fakellm.Script(fakellm.Reply{Text: "yes", Delay: 200 * time.Millisecond}))
	survivor := p.startWorkers(1, "--job-timeout", "20s")[0]
	waitUntil(t, "the second worker is at work", func() bool { return fake.Count() > 3*atOnce })
	database.Crash()
	run.await("wrote run.json")
	p.want("run.json", "status", "complete", "statistics.exact_match.scored", fmt.Sprint(cases), "usage.0.calls", fmt.Sprint(cases))
	survivor.stop(syscall.SIGTERM, 0)
}

// BenchmarkDistribute times one command, start to exit, on a 200 ms model with 10 calls a
// worker: with one worker, and then with four. The smaller size shows what joining a run costs.
func BenchmarkDistribute(b *testing.B) {
	for _, cases := range []int{800, 2000} {
		b.Run(fmt.Sprint(cases), func(b *testing.B) { benchmarkDistribute(b, cases) })
	}
}

func benchmarkDistribute(b *testing.B, cases int) {
	p, fake := newPostgresQuiz(b, cases, "metrics: [exact_match]\nmax_concurrency: 10")
	fake.Handle(func(c fakellm.Call) fakellm.Reply {
		reply := wrongBelow(200)(c)
		reply.Delay = 200 * time.Millisecond
		return reply
	})
	seconds := func(workers int, output string) float64 {
		for _, w := range p.startWorkers(workers) {
			defer w.stop(syscall.SIGTERM, 0)
		}
		start := time.Now()
		p.assay(0, distributed("--output", output)...)
		return time.Since(start).Seconds()
	}
	for b.Loop() {
		one, four := seconds(1, "one.json"), seconds(4, "four.json")
		p.wantSameRuns("four.json", "one.json")
		b.ReportMetric(one, "s/1-worker")
		b.ReportMetric(four, "s/4-workers")
		b.ReportMetric(one/four, "speed-up")
	}
}
