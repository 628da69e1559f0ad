package e2e

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/assay/assay/internal/testkit"
	"github.com/assay/assay/internal/testkit/fakellm"
)

// onBothBatchAPIs runs a test on a quiz of n cases whose target and judge are of one provider.
func onBothBatchAPIs(t *testing.T, n int, metrics string, test func(*testing.T, *project, *fakellm.Server)) {
	t.Parallel()
	for _, provider := range []string{"anthropic", "openai"} {
		t.Run(provider, func(t *testing.T) {
			if provider == "openai" {
				skipIfShort(t, "waits for batches, and has run on the other provider")
			}
			t.Parallel()
			p, fake := newQuiz(t, n, "")
			p.write("suite.yaml", strings.ReplaceAll(`dataset_path: cases.jsonl
model: P/quiz
judge_model: P/judge
cache: none
prices: {P/quiz: {input: 100, output: 200}, P/judge: {input: 300, output: 400}}
`+metrics, "P/", provider+"/"))
			test(t, p, fake)
		})
	}
}

func wantBatches(t *testing.T, fake *fakellm.Server, sizes ...int) {
	t.Helper()
	if got := fake.Batches(); !slices.Equal(got, sizes) {
		t.Errorf("batches of %v, want %v", got, sizes)
	}
}

// firstReplies answers a prompt from replies the first time that it is seen, and leaves every other call to then.
func firstReplies(replies map[string]fakellm.Reply, then fakellm.Handler) fakellm.Handler {
	var seen sync.Map
	return func(c fakellm.Call) fakellm.Reply {
		if reply, ok := replies[c.Prompt()]; ok {
			if _, again := seen.LoadOrStore(c.Prompt(), true); !again {
				return reply
			}
		}
		return then(c)
	}
}

func TestABatchedRunEqualsALiveRun(t *testing.T) {
	onBothBatchAPIs(t, 0, "metrics: [exact_match, llm_judge]\n", func(t *testing.T, p *project, fake *fakellm.Server) {
		var cases strings.Builder
		for i, id := range []string{"환불-1", "a.b.c", strings.Repeat("x", 200), "with space"} {
			fmt.Fprintf(&cases, `{"id": %q, "input": "q%d", "expected": "answer to q1"}`+"\n", id, i)
		}
		p.write("cases.jsonl", cases.String())
		answer := func(c fakellm.Call) fakellm.Reply {
			if c.Model == "quiz" {
				return fakellm.Reply{Text: "answer to " + c.Prompt(), Twice: c.Prompt() == "q2"}
			}
			score := 1 + strings.Count(c.Text(), "q1") + 3*min(1, strings.Count(c.Text(), "q3"))%5
			return fakellm.Reply{Text: fmt.Sprintf(`{"reason": "counted", "score": %d}`, score)}
		}
		fake.Handle(answer)
		p.runQuiz(0)
		live := p.json("run.json")

		fake.Handle(firstReplies(map[string]fakellm.Reply{"q0": {Missing: true}}, answer))
		fake.SetBatchFailures(fakellm.BatchFailures{Stray: true})
		p.runQuiz(0, "--batch")
		const results = "per_case_results.#.{case_id,output,scores}"
		p.want("run.json", results, live.Get(results).Raw, "total_tokens", live.Get("total_tokens").Raw,
			"metrics.p95_latency_ms", "", "per_case_results.0.latency_ms", "", `savings.#(by=="batch").calls`, "8")
		ratio := p.json("run.json").Get("estimated_cost_usd").Float() / live.Get("estimated_cost_usd").Float()
		testkit.Within(t, "the cost as a share of the live run's", 1e-6, []float64{ratio}, 0.5)
		// Four targets; the missing one and three verdicts; the last verdict.
		if sizes := slices.Sorted(slices.Values(fake.Batches())); !slices.Equal(sizes, []int{1, 1, 3, 4}) {
			t.Errorf("batches of %v", fake.Batches())
		}
	})
}

func TestCascadesAndClaimsTakeFurtherBatches(t *testing.T) {
	const metrics = "metrics: [groundedness, {type: llm_judge, cascade: {model: P/small}}]\n"
	onBothBatchAPIs(t, 0, metrics, func(t *testing.T, p *project, fake *fakellm.Server) {
		p.writeRows("cases.jsonl", 4, func(i int) map[string]any {
			return map[string]any{"input": fmt.Sprint("q", i), "context": fmt.Sprint("page ", i)}
		})
		fake.Handle(func(c fakellm.Call) fakellm.Reply {
			if c.Model == "small" && promptBlock(c, "input") == "q0" {
				return fakellm.Reply{Text: `{"score": 5}`}
			}
			return approvingJudge(fakellm.Echo)(c)
		})
		p.assay(0, "baseline", "--config", "suite.yaml", "--repeats", "1", "--output", "live.json")
		p.runQuiz(0, "--batch", "--baseline", "live.json", "--report", "report.json").
			says("by batch", "by cascade", "batched calls have no latency")
		const scores = "per_case_results.#.scores|@ugly"
		p.want("run.json", scores, p.json("live.json").Get(scores).Raw,
			"per_case_results.0.notes.judge_score.judge", path.Base(t.Name())+"/small")
		// The outputs; then claims, and the small judge; then the claims' verdicts with three escalations.
		if sizes := slices.Sorted(slices.Values(fake.Batches())); !slices.Equal(sizes, []int{4, 4, 4, 7}) {
			t.Errorf("batches of %v", fake.Batches())
		}
	})
}

func TestWhatABatchLeftUndoneIsSentAgain(t *testing.T) {
	onBothBatchAPIs(t, 10, exactQuiz, func(t *testing.T, p *project, fake *fakellm.Server) {
		expired := fakellm.Reply{Expired: true}
		fake.Handle(firstReplies(map[string]fakellm.Reply{"q1": expired, "q5": expired, "q9": expired}, wrongBelow(0)))
		p.runQuiz(0, "--batch")
		p.want("run.json", "metrics.exact_match", "1", "usage.0.calls", "10")
		wantBatches(t, fake, 10, 3)
	})
}

func TestFailedBatchRequestsCarryTheProvidersMessage(t *testing.T) {
	onBothBatchAPIs(t, 4, exactQuiz, func(t *testing.T, p *project, fake *fakellm.Server) {
		fake.Handle(fakellm.Script(fakellm.Reply{Status: 400, Text: "the prompt is too long"}))
		p.runQuiz(3, "--batch").says("the prompt is too long")
		p.want("run.json", `per_case_results.#(error%"*too long")#|#`, "4")
		fake.Handle(wrongBelow(0))
		p.runQuiz(0, "--resume")
		wantBatches(t, fake, 4, 4)
	})
}

// killAtFirstPoll runs a command until it first polls a batch.
func (p *project) killAtFirstPoll(fake *fakellm.Server, args ...string) {
	polled := make(chan struct{})
	fake.SetBatchFailures(fakellm.BatchFailures{Hold: true, OnPoll: sync.OnceFunc(func() { close(polled) })})
	defer fake.SetBatchFailures(fakellm.BatchFailures{})
	cmd := p.command(args...)
	if err := cmd.Start(); err != nil {
		p.t.Fatal(err)
	}
	ended := make(chan error, 1)
	go func() { ended <- cmd.Wait() }()
	select {
	case <-polled:
		_ = cmd.Process.Kill()
		<-ended
	case err := <-ended:
		p.t.Fatalf("the command ended before its first poll: %v", err)
	}
}

func TestAComparisonsBatchesOutliveAKill(t *testing.T) {
	skipIfShort(t, "waits for batches")
	t.Parallel()
	p, fake := newComparison(t, "")
	p.killAtFirstPoll(fake, append(compareArgs, "--batch")...)
	p.assay(0, append(compareArgs, "--resume")...)
	p.want("compared.json", "pairs.0.losses", "20")
	wantBatches(t, fake, 30, 30, 44)
}

func TestABatchOutlivesAKill(t *testing.T) {
	onBothBatchAPIs(t, 6, exactQuiz, func(t *testing.T, p *project, fake *fakellm.Server) {
		p.killAtFirstPoll(fake, "run", "--config", "suite.yaml", "--batch")
		p.runQuiz(0, "--resume")
		p.want("run.json", "metrics.exact_match", "1", "usage.0.calls", "6")
		wantBatches(t, fake, 6)
	})
}

func TestAnUnsupportedOrRejectedBatchIsReported(t *testing.T) {
	t.Parallel()
	p, fake := newQuiz(t, 2, exactQuiz)
	p.runQuiz(2, "--batch", "--model", "gemini-3.8-flash").says("--batch cannot be used with gemini-3.8-flash")
	p.runQuiz(2, "--batch", "--dry-run", "--model", "gemini-3.8-flash").says("--batch cannot be used with gemini-3.8-flash")
	fake.SetBatchFailures(fakellm.BatchFailures{Invalid: "the enqueued token limit is reached"})
	p.runQuiz(3, "--batch").says("the enqueued token limit is reached")
	wantBatches(t, fake, 2)
}
