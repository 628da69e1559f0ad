package pipeline

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/testkit/fakellm"
)

func TestEqualJudgeRequestsArePaidOnce(t *testing.T) {
	withFixture(t, func(f *fixture) {
		s := f.newStack(Config{Concurrency: 4, CacheMode: "none"})
		f.askAll(s, slices.Repeat(judgeRequests(1), 8))
		f.equal("later", f.ask(s, judgeRequest("0")).Text, "0")
		f.equal("calls", len(f.calls), 1)
		f.equal("savings", savings(s), []any{"cache", 8, 0.0048})
		f.askAll(s, []llm.Request{targetRequest("a"), targetRequest("b")})
		f.equal("two cases with one prompt", len(f.calls), 3)
		usage := s.Usage()
		f.equal("usage", []any{usage[0].Role, usage[0].Calls, usage[0].InputTokens, usage[1].OutputTokens, usd(s.SpentUSD())},
			[]any{"target", 2, 200, 50, 0.0018})
	})
}

func TestWhatTheCacheServes(t *testing.T) {
	withFixture(t, func(f *fixture) {
		fresh, unusable := judgeRequest("fresh"), judgeRequest("unusable")
		fresh.Fresh, unusable.Usable = true, func(llm.Reply) bool { return false }
		for _, tc := range []struct {
			mode    string
			request llm.Request
			calls   int
		}{
			{"", judgeRequest("a"), 1}, {"judge", targetRequest("a"), 2}, {"all", targetRequest("b"), 1}, {"none", judgeRequest("b"), 2},
			{"all", fresh, 2}, {"all", unusable, 2},
		} {
			f.calls = nil
			f.ask(f.newRun(Config{CacheMode: tc.mode}), tc.request)
			s := f.newRun(Config{CacheMode: tc.mode})
			reply := f.ask(s, tc.request)
			f.equal(tc.mode+" "+tc.request.Messages[0].Content, []any{len(f.calls), len(s.Usage()), reply.Latency, usd(reply.CostUSD)},
				[]any{tc.calls, tc.calls - 1, time.Duration(tc.calls-1) * time.Second, callUSD})
		}
		f.handle = func(llm.Request) (llm.Reply, error) { return llm.Reply{Finish: llm.CutOff}, nil }
		f.ask(f.newRun(Config{}), judgeRequest("cut off"))
		f.handle = echo
		second := judgeRequest("cut off")
		second.Original, second.MaxTokens = new(second), 4*second.MaxTokens
		f.equal("a cut-off reply is not kept", f.ask(f.newStack(Config{}), second).Text, "cut off")
		f.calls = nil
		f.ask(f.newRun(Config{}), judgeRequest("cut off"))
		f.equal("the second attempt serves the next run's first", len(f.calls), 0)
	})
}

func TestNothingStaleComesFromTheCache(t *testing.T) {
	withFixture(t, func(f *fixture) {
		changes := []func(*llm.Request){
			func(*llm.Request) {},
			func(r *llm.Request) { r.Params = map[string]any{"temperature": 0.5} },
			func(r *llm.Request) { r.Params = map[string]any{"temperature": 0.6} },
			func(r *llm.Request) { r.System, r.Messages[0].Content = "a", "b" },
			func(r *llm.Request) { r.System, r.Messages[0].Content = "", "ab" },
			func(r *llm.Request) { r.Messages[0].Role = "assistant" },
			func(r *llm.Request) { r.Messages[0].ToolCalls = []eval.ToolCall{{Name: "f"}} },
			func(r *llm.Request) { r.Tools = []llm.Tool{{Name: "f"}} },
			func(r *llm.Request) { r.Schema = []byte("{}") },
			func(r *llm.Request) { r.Embed = []string{"a"} },
			func(r *llm.Request) { r.Model = "local/small" },
			func(r *llm.Request) { r.MaxTokens++ },
			func(r *llm.Request) { r.Greedy = true },
			func(r *llm.Request) { r.Repeat = 1 },
			func(*llm.Request) { f.provider.BaseURL += "/other" },
			func(*llm.Request) { f.provider.Headers = map[string]string{"X-Deployment": "b"} },
		}
		for i, change := range changes {
			r := judgeRequest("q")
			change(&r)
			f.ask(f.newRun(Config{}), r)
			f.equal("calls", len(f.calls), i+1)
		}
		f.provider.APIKeyEnv, f.provider.RequestsPerMinute = "OTHER_KEY", 5
		f.ask(f.newRun(Config{}), judgeRequest("q"))
		f.equal("another key is the same call", len(f.calls), len(changes))
	})
}

func TestUnknownCostIsNotZero(t *testing.T) {
	withFixture(t, func(f *fixture) {
		s, mini := f.newStack(Config{}), judgeRequest("q")
		mini.Model = "local/acme-2-mini"
		f.equal("no price", []any{usd(f.ask(s, mini).CostUSD), usd(s.SpentUSD()), s.Usage()[0].InputTokens},
			[]any{"unknown", "unknown", 100})
		f.handle = func(llm.Request) (llm.Reply, error) { return llm.Reply{Uncounted: true}, nil }
		s = f.newRun(Config{})
		f.equal("no usage", []any{usd(f.ask(s, judgeRequest("q")).CostUSD), usd(s.SpentUSD()), s.Usage()[0].InputTokens},
			[]any{"unknown", "unknown", 0})
	})
}

func TestResuming(t *testing.T) {
	withFixture(t, func(f *fixture) {
		bad := judgeRequest("bad")
		bad.Usable = func(llm.Reply) bool { return false }
		first := f.newStack(Config{CacheMode: "none"})
		f.askAll(first, []llm.Request{targetRequest("a"), bad})
		first.RecordSkipped(eval.ByPrefilter, judgeRequest("spared"))

		resumed, again := f.newStack(Config{CacheMode: "none"}), targetRequest("a")
		again.Resumption, bad.Resumption = 1, 1
		f.equal("latency is remembered", f.ask(resumed, again).Latency, time.Second)
		f.ask(resumed, bad)
		f.equal("only the unusable one is asked anew", len(f.calls), 3)

		third := f.newStack(Config{CacheMode: "none"})
		f.ask(third, bad)
		f.equal("once a resumption", len(f.calls), 3)
		f.equal("the replaced reply stays on the bill", usd(third.SpentUSD()), 0.0018)
		f.equal("savings", savings(third), []any{"prefilter", 1, callUSD})
	})
}

// slowJournal takes an hour over each write, or fails it.
type slowJournal struct {
	memoryJournal
	err error
}

func (j *slowJournal) Put(context.Context, string, []byte) error {
	time.Sleep(time.Hour)
	return j.err
}

func TestASlotIsHeldUntilTheReplyIsInTheJournal(t *testing.T) {
	withFixture(t, func(f *fixture) {
		s := f.newStack(Config{Concurrency: 3, Journal: &slowJournal{err: errors.New("disk full")}})
		failures := make(chan []error)
		go func() { _, errs := f.askAll(s, judgeRequests(9)); failures <- errs }()
		time.Sleep(time.Minute)
		synctest.Wait()
		f.mu.Lock()
		f.equal("calls while three replies wait", []int{len(f.calls), f.peak}, []int{3, 3})
		f.mu.Unlock()
		f.equal("a journal that fails stops the run", countIf(<-failures, isStop), 9)
	})
}

func TestAWaiterOutlivesACancelledCaller(t *testing.T) {
	withFixture(t, func(f *fixture) {
		s := f.newStack(Config{})
		ctx, cancel := context.WithTimeout(f.Context(), time.Millisecond)
		defer cancel()
		go func() { _, _ = s.Ask(ctx, judgeRequest("q")) }()
		synctest.Wait()
		f.equal("reply", f.ask(s, judgeRequest("q")).Text, "q")
	})
}

func TestCheck(t *testing.T) {
	withFixture(t, func(f *fixture) {
		liveOnly := func(e llm.Endpoint) (llm.Asker, error) {
			if e.Builtin {
				return nil, problem.Problem{Cause: "no key"}
			}
			return fakellm.AskerFunc(f.Ask), nil
		}
		s := f.newStack(Config{Dial: liveOnly, Batch: true, MaxCostUSD: new(1.0)})
		err := s.Check("gpt-5", "gpt-4o", "nowhere/x", "local/acme-2-mini")
		problems, _ := problem.As(err)
		f.equal("problems", len(problems), 4)
		for i, want := range []string{"no key", "no known provider", "needs the price of local/acme-2-mini", "--batch cannot be used"} {
			f.equal(want, strings.Contains(problems[i].Cause, want), true)
		}
		f.equal("embeddings go live", f.newStack(Config{Dial: liveOnly, Batch: true}).Check("local/text-embedding-3"), nil)
	})
}

func TestSavingsAddUpToAPlainRun(t *testing.T) {
	withFixture(t, func(f *fixture) {
		s := f.newStack(Config{})
		for i, question := range judgeRequests(10) {
			small := question
			small.Model, small.Screening = "local/small", true
			switch {
			case i < 4:
				s.RecordSkipped(eval.ByPrefilter, question)
			case i < 8:
				f.ask(s, small)
				s.RecordSkipped(eval.ByCascade, question)
			default:
				f.askAll(s, []llm.Request{small, question})
			}
		}
		f.equal("savings", savings(s), []any{"prefilter", 4, 0.0024, "cascade", 4, 0.00204})
		f.equal("ten plain calls, less the savings", usd(s.SpentUSD()), 0.00156)
	})
}

func TestEstimate(t *testing.T) {
	withFixture(t, func(f *fixture) {
		long := judgeRequest(strings.Repeat("word ", 80))
		f.ask(f.newStack(Config{}), judgeRequest("cached"))
		s := f.newRun(Config{Dial: func(llm.Endpoint) (llm.Asker, error) { panic("a dry run dials nothing") }})
		unpriced := targetRequest("a")
		unpriced.Model = "local/acme-2-mini"
		for _, planned := range []llm.PlannedCall{
			{Request: unpriced}, {Request: judgeRequest("cached")}, {Request: long, Conditional: true}, {Request: long}, {Request: long},
		} {
			s.Estimate(f.Context(), planned, 0)
		}
		targets, judges := s.Estimates()[0], s.Estimates()[1]
		f.equal("target", []any{targets.Calls, targets.CostUSD == nil}, []any{Range[int]{1, 1}, true})
		f.equal("judge", []any{judges.Calls, judges.Cached, judges.OutputTokens}, []any{Range[int]{1, 1}, 2, Range[int]{1, 100}})
		f.equal("the real cost lies inside", judges.CostUSD.Low < callUSD && callUSD < judges.CostUSD.High, true)

		s.Estimate(f.Context(), llm.PlannedCall{Request: long, Conditional: true}, 1)
		more := s.Estimates()[1]
		f.equal("an unknown output adds the target's cap", []any{more.Calls, more.InputTokens.High - 2*judges.InputTokens.High},
			[]any{Range[int]{1, 2}, 100})

		batched := f.newRun(Config{Batch: true})
		batched.Estimate(f.Context(), llm.PlannedCall{Request: long}, 0)
		f.equal("half price", usd(new(2*batched.Estimates()[0].CostUSD.High)), usd(&judges.CostUSD.High))
	})
}
