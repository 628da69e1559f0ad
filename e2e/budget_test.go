//go:build unix

package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/testkit/fakellm"
)

// centSuite and centReply make each call cost a cent, and its worst case under a hundredth more.
const centSuite = "metrics: [exact_match]\nparams: {max_tokens: 5000}\nmax_concurrency: 4\n"

var centReply = fakellm.Reply{Text: "yes", Tokens: llm.Tokens{Input: 2, Output: 4999}}

// startUntilStalled starts a command, and returns once so many more calls have been answered and four others hang.
func (p *project) startUntilStalled(fake *fakellm.Server, answered int, args ...string) *daemon {
	before := fake.Count()
	fake.Handle(fakellm.Script(append(slices.Repeat([]fakellm.Reply{centReply}, answered), fakellm.Reply{Stall: true})...))
	run := p.startDaemon(p.command(args...))
	waitUntil(p.t, "the model stalls", func() bool { return fake.Count() == before+answered+4 })
	return run
}

func wantCallCount(t *testing.T, fake *fakellm.Server, want int) {
	t.Helper()
	if fake.Count() != want {
		t.Errorf("the provider received %d calls, want %d", fake.Count(), want)
	}
}

func TestTheCapHoldsAcrossInterruptsAndKills(t *testing.T) {
	t.Parallel()
	p, fake := newQuiz(t, 60, centSuite)
	run := []string{"run", "--config", "suite.yaml", "--output", "run.json"}
	resume := slices.Concat(run, []string{"--resume", "--max-cost", "0.355"})
	p.startUntilStalled(fake, 5, run...).stop(os.Interrupt, 130) // with no cap
	p.startUntilStalled(fake, 5, resume...).stop(syscall.SIGTERM, 130)
	p.startUntilStalled(fake, 5, resume...).kill()
	fake.Handle(fakellm.Script(centReply))
	for range 2 {
		p.assay(3, resume...).says("Cost $0.2300", "Up to $0.121", "more for 12 calls that got no answer")
		wantCallCount(t, fake, 35)
	}
	p.want("run.json", "usage.0.calls", "23", "usage.0.lost_calls", "12")
	p.runQuiz(0, "--resume")
	p.runQuiz(0, "--resume")
	p.want("run.json", "usage.#", "1", "usage.0.calls", "60", "usage.0.lost_calls", "12")
}

func TestTheCapHoldsWhenAServerHangsUp(t *testing.T) {
	t.Parallel()
	p, fake := newQuiz(t, 20, centSuite)
	fake.Handle(fakellm.Script(fakellm.Reply{Hangup: true}))
	p.runQuiz(3, "--max-cost", "0.045")
	p.runQuiz(3, "--max-cost", "0.045", "--resume")
	p.want("run.json", "usage.0.calls", "0", "usage.0.lost_calls", "4")
	wantCallCount(t, fake, 4)
}

func TestTheCapCountsAFinishedRunThatIsResumed(t *testing.T) {
	t.Parallel()
	for _, reply := range []fakellm.Reply{centReply, {Text: "yes", NoUsage: true}} {
		p, fake := newQuiz(t, 10, centSuite)
		fake.Handle(fakellm.Script(reply))
		p.runQuiz(0)
		p.write("suite.yaml", quizSuite+centSuite+"system_prompt: Be brief.\n")
		for range 2 {
			p.runQuiz(3, "--resume", "--max-cost", "0.135").says("13 calls")
			wantCallCount(t, fake, 13)
		}
	}
}

func TestAPriceThatMadeTheBillWrongIsNamed(t *testing.T) {
	t.Parallel()
	p, _ := newQuiz(t, 1, exactQuiz)
	p.runQuiz(0).omits("the price of")
	for prices, warning := range map[string]string{
		"{openai/quiz: {input: 1}}":            `the price of openai/quiz has no "output"`,
		"{openai/qiuz: {input: 1, output: 2}}": `the price of openai/qiuz was not used; did you mean "openai/quiz"?`,
	} {
		p.write("suite.yaml", "dataset_path: cases.jsonl\nmodel: openai/quiz\nmetrics: [exact_match]\nprices: "+prices)
		p.runQuiz(0).says(warning)
	}
}

func TestTheCapHoldsWhenARunMovesOffItsWorkers(t *testing.T) {
	t.Parallel()
	p, fake := newPostgresQuiz(t, 60, centSuite)
	p.startWorkers(1)
	capped := []string{"--max-cost", "0.255"}
	p.startUntilStalled(fake, 5, distributed(capped...)...).kill()
	p.startUntilStalled(fake, 5, append([]string{"run", "--config", "suite.yaml", "--resume"}, capped...)...).kill()
	fake.Handle(fakellm.Script(centReply))
	p.assay(3, distributed(append(capped, "--resume")...)...).says("8 calls that got no answer")
	wantCallCount(t, fake, 25)
}

func TestAComparisonHasOneCapAcrossAKill(t *testing.T) {
	t.Parallel()
	compare := []string{"compare", "--config", "suite.yaml", "--no-judge"}
	capped := slices.Concat(compare, []string{"--max-cost", "0.255"})
	p, fake := newQuiz(t, 10, centSuite+"variants: {a: {system_prompt: a}, b: {system_prompt: b}, c: {system_prompt: c}}\n")
	p.startUntilStalled(fake, 13, capped...).kill()
	fake.Handle(fakellm.Script(centReply))
	for range 2 {
		p.assay(3, append(capped, "--resume")...).says("4 calls that got no answer")
		wantCallCount(t, fake, 25)
	}
	p.assay(3, capped...) // A new comparison has the whole cap.
	wantCallCount(t, fake, 50)
}

func TestOneProcessAtATimeJudgesTheSameOutputs(t *testing.T) {
	t.Parallel()
	p, fake := newComparison(t, "max_concurrency: 4\n")
	for _, name := range []string{"old", "new"} {
		p.assay(0, "run", "--config", "suite.yaml", "--model", "openai/"+name, "--output", name+".json")
	}
	compare := []string{"compare", "--config", "suite.yaml", "old.json", "new.json", "--max-cost", "5"}
	first := p.startUntilStalled(fake, 0, compare...)
	fake.Handle(comparisonModels)
	p.assay(2, compare...).says("another process")
	first.kill()
	p.assay(0, compare...).says("4 calls that got no answer")
	p.assay(0, compare...).omits("got no answer")
}

func TestAComparisonHasOneCapWhenTargetsReportNoCost(t *testing.T) {
	t.Parallel()
	p, fake := newQuiz(t, 4, "")
	p.write("suite.yaml", `dataset_path: cases.jsonl
target: {command: [echo, "yes"]}
cache: none
judge_model: openai/judge
prices: {openai/judge: {input: 0, output: 100}}
metrics: [{type: llm_judge, params: {max_tokens: 100}}]
variants: {a: {system_prompt: a}, b: {system_prompt: b}, c: {system_prompt: c}}`)
	fake.Handle(fakellm.Script(fakellm.Reply{Text: `{"reason": "right", "score": 5}`, Tokens: llm.Tokens{Input: 1, Output: 100}}))
	p.assay(3, "compare", "--config", "suite.yaml", "--max-cost", "0.10").
		says("Cost $0.1000 plus an unknown amount (the target reported no cost", "--max-cost does not cover")
	wantCallCount(t, fake, 10)
	p.runQuiz(0).says("Cost $0.0400 plus an unknown amount").omits("--max-cost")
	p.want("run.json", "estimated_cost_usd", "", "usage.0.unreported_calls", "4", "usage.1.cost_usd", "0.04")
}

func TestWhatAnApplicationReportsCountsAgainstTheCap(t *testing.T) {
	t.Parallel()
	p, _ := newQuiz(t, 20, "")
	p.write("answer.py", "def answer(case):\n    with open('calls', 'a') as calls:\n        calls.write('.')\n"+
		"    return {'output': 'yes', 'cost_usd': 0.01}\n")
	p.write("suite.yaml", `dataset_path: cases.jsonl
target: {python: "answer.py:answer"}
metrics: [exact_match]
max_concurrency: 4
variants: {a: {system_prompt: a}, b: {system_prompt: b}}`)
	wantCalls := func(want int) {
		t.Helper()
		if got := len(p.read("calls")); got != want {
			t.Errorf("the application was called %d times, want %d", got, want)
		}
	}
	p.runQuiz(3, "--max-cost", "0.025").says("the cost cap was reached").omits("does not cover")
	p.runQuiz(3, "--max-cost", "0.025", "--resume")
	wantCalls(2)
	p.assay(3, "compare", "--config", "suite.yaml", "--no-judge", "--limit", "3", "--max-cost", "0.03")
	wantCalls(2 + 3)
}

// holdFirstSubmission puts a gateway before the provider. It passes the first batch on, never
// answers that submission, and closes the channel. If lists is set, it lists that batch among others.
func (p *project) holdFirstSubmission(fake *fakellm.Server, size int, lists bool) <-chan struct{} {
	provider, _ := url.Parse(fake.URL)
	proxy, accepted := httputil.NewSingleHostReverseProxy(provider), make(chan struct{})
	var submissions atomic.Int64
	gateway := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch ofBatches := strings.HasSuffix(r.URL.Path, "/batches"); {
		case ofBatches && r.Method == http.MethodPost && submissions.Add(1) == 1:
			proxy.ServeHTTP(httptest.NewRecorder(), r)
			close(accepted)
			<-r.Context().Done()
		case ofBatches && r.Method == http.MethodGet && lists:
			entry := func(id string, age time.Duration, size int) string {
				created := fmt.Sprint(time.Now().Add(-age).Unix())
				if strings.Contains(r.URL.Path, "messages") {
					created = time.Now().Add(-age).Format(`"` + time.RFC3339 + `"`)
				}
				return fmt.Sprintf(`{"id": %q, "created_at": %s, "request_counts": {"total": %d, "processing": %[3]d}}`, id, created, size)
			}
			fmt.Fprintf(w, `{"data": [%s, %s, %s]}`, entry("other", 0, size+1), entry("batch_0", 0, size), entry("old", time.Hour, size))
		default:
			proxy.ServeHTTP(w, r)
		}
	}))
	p.t.Cleanup(gateway.Close)
	p.env = append(p.env, "ANTHROPIC_BASE_URL="+gateway.URL, "OPENAI_BASE_URL="+gateway.URL+"/v1")
	return accepted
}

func TestABatchWhoseSubmissionWasInterruptedIsFound(t *testing.T) {
	onBothBatchAPIs(t, 6, exactQuiz, func(t *testing.T, p *project, fake *fakellm.Server) {
		accepted := p.holdFirstSubmission(fake, 6, true)
		run := p.startDaemon(p.command("run", "--config", "suite.yaml", "--batch"))
		<-accepted
		run.kill()
		p.runQuiz(0, "--resume").omits("got no answer")
		p.want("run.json", "metrics.exact_match", "1", "usage.0.calls", "6")
		wantBatches(t, fake, 6)
	})
}

func TestCtrlCStopsASubmissionThatHangs(t *testing.T) {
	skipIfShort(t, "waits for batches")
	t.Parallel()
	p, fake := newQuiz(t, 6, exactQuiz)
	accepted := p.holdFirstSubmission(fake, 6, true)
	run := p.startDaemon(p.command("run", "--config", "suite.yaml", "--batch"))
	<-accepted
	run.stop(os.Interrupt, 130)
	p.runQuiz(0, "--dry-run").says("may have a batch open", "--resume")
	p.assay(0, "cache", "prune", "--runs", "--older-than", "1ms", "--dry-run").says("1 stored run (1 unfinished)")
	p.runQuiz(0, "--resume").omits("got no answer")
	wantBatches(t, fake, 6)
}

func TestABatchThatCannotBeFoundIsAnnouncedAndCounted(t *testing.T) {
	t.Parallel()
	p, fake := newQuiz(t, 6, centSuite)
	fake.Handle(fakellm.Script(centReply)) // half a cent in a batch
	accepted := p.holdFirstSubmission(fake, 6, false)
	run := p.startDaemon(p.command("run", "--config", "suite.yaml", "--batch"))
	<-accepted
	run.kill()
	p.runQuiz(3, "--resume", "--max-cost", "0.042").says("may have been submitted")
	wantBatches(t, fake, 6, 2)
	p.runQuiz(0, "--resume").says("may have been submitted", "more for 6 calls")
}

// BenchmarkCap times a run of 5,000 calls that are answered at once, with no cap and then with one.
func BenchmarkCap(b *testing.B) {
	const cases = 5000
	p := newProject(b, fakellm.New(b, wrongBelow(0)).Env()...)
	p.write("suite.yaml", quizSuite+exactQuiz)
	p.write("cases.jsonl", quizCases(cases))
	perCall := func(flags ...string) float64 {
		start := time.Now()
		p.runQuiz(0, flags...)
		return float64(time.Since(start).Microseconds()) / cases
	}
	for b.Loop() {
		b.ReportMetric(perCall(), "µs/call")
		b.ReportMetric(perCall("--max-cost", "100"), "µs/capped-call")
	}
}
