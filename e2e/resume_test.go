//go:build unix

package e2e

import (
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/assay/assay/internal/testkit/fakellm"
)

func TestResumeRepeatsFewCalls(t *testing.T) {
	t.Parallel()
	const cases, concurrency = 300, 4
	for name, tc := range map[string]struct {
		signal os.Signal
		code   int
	}{"Ctrl-C": {os.Interrupt, 130}, "kill -9": {syscall.SIGKILL, -1}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p, fake := newQuiz(t, cases, "metrics: [exact_match]\nmax_concurrency: 4\nvariants: {terse: {system_prompt: Be brief.}}\n")
			var calls atomic.Int64
			halfway, signalled := make(chan struct{}), make(chan struct{})
			reach := sync.OnceFunc(func() { close(halfway) })
			fake.Handle(func(c fakellm.Call) fakellm.Reply {
				if calls.Add(1) > cases/2 {
					reach()
					<-signalled
					return fakellm.Reply{Stall: true}
				}
				return wrongBelow(30)(c)
			})
			cmd := p.command("run", "--config", "suite.yaml", "--output", "run.json", "--variant", "terse")
			if err := cmd.Start(); err != nil {
				t.Fatal(err)
			}
			<-halfway
			_ = cmd.Process.Signal(tc.signal)
			close(signalled)
			if _ = cmd.Wait(); cmd.ProcessState.ExitCode() != tc.code {
				t.Fatalf("exit %d, want %d", cmd.ProcessState.ExitCode(), tc.code)
			}

			fake.Handle(wrongBelow(30))
			p.assay(0, "run", "--config", "suite.yaml", "--output", "run.json", "--resume")
			p.want("run.json", "status", "complete", "variant", "terse", "metrics.exact_match", "0.9",
				"per_case_results.#", "300", "usage.0.calls", "300")
			if repeated := fake.Count() - cases; repeated > 2*concurrency {
				t.Errorf("%d calls were repeated, want at most %d", repeated, 2*concurrency)
			}
		})
	}
}

func TestResumeNeverMixesInAnswersToAnOldPrompt(t *testing.T) {
	t.Parallel()
	p, fake := newQuiz(t, 5, "metrics: [exact_match]\n")
	p.assay(0, "run", "--config", "suite.yaml", "--output", "run.json")
	p.assay(0, "run", "--config", "suite.yaml", "--output", "run.json", "--resume")
	p.want("run.json", "usage.0.calls", "5", "metrics.exact_match", "1")
	if fake.Count() != 5 {
		t.Errorf("resuming a finished run made %d calls", fake.Count()-5)
	}

	fake.Handle(wrongBelow(5))
	p.write("suite.yaml", quizSuite+"metrics: [exact_match]\nsystem_prompt: Say no.\n")
	p.assay(0, "run", "--config", "suite.yaml", "--output", "run.json", "--resume").says("the suite changed")
	p.want("run.json", "metrics.exact_match", "0")
}

func TestResumeKeepsAnApplicationsAnswers(t *testing.T) {
	t.Parallel()
	p, fake := newQuiz(t, 3, "")
	p.write("suite.yaml", "dataset_path: cases.jsonl\ntarget: {command: [sh, -c, 'echo call >> calls; echo yes']}\nmetrics: [llm_judge]\n")
	fake.Handle(fakellm.Say("no verdict"))
	p.assay(3, "run", "--config", "suite.yaml", "--output", "run.json")
	fake.Handle(fakellm.Say(`{"reason": "right", "score": 5}`))
	p.assay(0, "run", "--config", "suite.yaml", "--output", "run.json", "--resume")
	p.want("run.json", "metrics.judge_score", "5", "usage.0.calls", "3", "estimated_cost_usd", "")
	if calls := p.read("calls"); calls != "call\ncall\ncall\n" {
		t.Errorf("the application was called as follows, want 3 times:\n%s", calls)
	}
}
