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
	inWorld(t, func(w *world) {
		s := w.stack(Config{Concurrency: 4, CacheMode: "none"})
		w.askAll(s, slices.Repeat(questions(1), 8))
		w.equal("later", w.ask(s, judge("0")).Text, "0")
		w.equal("calls", len(w.calls), 1)
		w.equal("savings", savings(s), []any{"cache", 8, 0.0048})
		w.askAll(s, []llm.Request{target("a"), target("b")})
		w.equal("two cases with one prompt", len(w.calls), 3)
		usage := s.Usage()
		w.equal("usage", []any{usage[0].Role, usage[0].Calls, usage[0].InputTokens, usage[1].OutputTokens, usd(s.SpentUSD())}, []any{"target", 2, 200, 50, 0.0018})
	})
}

func TestWhatTheCacheServes(t *testing.T) {
	inWorld(t, func(w *world) {
		fresh, unusable := judge("fresh"), judge("unusable")
		fresh.Fresh, unusable.Usable = true, func(llm.Reply) bool { return false }
		for _, tc := range []struct {
			mode    string
			request llm.Request
			calls   int
		}{
			{"", judge("a"), 1}, {"judge", target("a"), 2}, {"all", target("b"), 1}, {"none", judge("b"), 2}, {"all", fresh, 2}, {"all", unusable, 2},
		} {
			w.calls = nil
			w.ask(w.newRun(Config{CacheMode: tc.mode}), tc.request)
			s := w.newRun(Config{CacheMode: tc.mode})
			reply := w.ask(s, tc.request)
			w.equal(tc.mode+" "+tc.request.Messages[0].Content, []any{len(w.calls), len(s.Usage()), reply.Latency, usd(reply.CostUSD)},
				[]any{tc.calls, tc.calls - 1, time.Duration(tc.calls-1) * time.Second, callUSD})
		}
		w.handle = func(llm.Request) (llm.Reply, error) { return llm.Reply{Finish: llm.CutOff}, nil }
		w.ask(w.newRun(Config{}), judge("cut off"))
		w.handle = echo
		second := judge("cut off")
		second.First, second.MaxTokens = new(second), 4*second.MaxTokens
		w.equal("a cut-off reply is not kept", w.ask(w.stack(Config{}), second).Text, "cut off")
		w.calls = nil
		w.ask(w.newRun(Config{}), judge("cut off"))
		w.equal("the second attempt serves the next run's first", len(w.calls), 0)
	})
}

func TestNothingStaleComesFromTheCache(t *testing.T) {
	inWorld(t, func(w *world) {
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
			func(r *llm.Request) { r.Draw = 1 },
			func(*llm.Request) { w.provider.BaseURL += "/other" },
			func(*llm.Request) { w.provider.Headers = map[string]string{"X-Deployment": "b"} },
		}
		for i, change := range changes {
			r := judge("q")
			change(&r)
			w.ask(w.newRun(Config{}), r)
			w.equal("calls", len(w.calls), i+1)
		}
		w.provider.APIKeyEnv, w.provider.RequestsPerMinute = "OTHER_KEY", 5
		w.ask(w.newRun(Config{}), judge("q"))
		w.equal("another key is the same call", len(w.calls), len(changes))
	})
}

func TestUnknownCostIsNotZero(t *testing.T) {
	inWorld(t, func(w *world) {
		s, mini := w.stack(Config{}), judge("q")
		mini.Model = "local/acme-2-mini"
		w.equal("no price", []any{usd(w.ask(s, mini).CostUSD), usd(s.SpentUSD()), s.Usage()[0].InputTokens}, []any{"unknown", "unknown", 100})
		w.handle = func(llm.Request) (llm.Reply, error) { return llm.Reply{Uncounted: true}, nil }
		s = w.newRun(Config{})
		w.equal("no usage", []any{usd(w.ask(s, judge("q")).CostUSD), usd(s.SpentUSD()), s.Usage()[0].InputTokens}, []any{"unknown", "unknown", 0})
	})
}

func TestResuming(t *testing.T) {
	inWorld(t, func(w *world) {
		bad := judge("bad")
		bad.Usable = func(llm.Reply) bool { return false }
		first := w.stack(Config{CacheMode: "none"})
		w.askAll(first, []llm.Request{target("a"), bad})
		first.Spared(eval.ByPrefilter, judge("spared"))

		resumed, again := w.stack(Config{CacheMode: "none"}), target("a")
		again.Redo, bad.Redo = 1, 1
		w.equal("latency is remembered", w.ask(resumed, again).Latency, time.Second)
		w.ask(resumed, bad)
		w.equal("only the unusable one is asked anew", len(w.calls), 3)

		third := w.stack(Config{CacheMode: "none"})
		w.ask(third, bad)
		w.equal("once a resumption", len(w.calls), 3)
		w.equal("the replaced reply stays on the bill", usd(third.SpentUSD()), 0.0018)
		w.equal("savings", savings(third), []any{"prefilter", 1, callUSD})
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
	inWorld(t, func(w *world) {
		s := w.stack(Config{Concurrency: 3, Journal: &slowJournal{err: errors.New("disk full")}})
		failures := make(chan []error)
		go func() { _, errs := w.askAll(s, questions(9)); failures <- errs }()
		time.Sleep(time.Minute)
		synctest.Wait()
		w.mu.Lock()
		w.equal("calls while three replies wait", []int{len(w.calls), w.peak}, []int{3, 3})
		w.mu.Unlock()
		w.equal("a journal that fails stops the run", countIf(<-failures, isStop), 9)
	})
}

func TestAWaiterOutlivesACancelledCaller(t *testing.T) {
	inWorld(t, func(w *world) {
		s := w.stack(Config{})
		ctx, cancel := context.WithTimeout(w.Context(), time.Millisecond)
		defer cancel()
		go func() { _, _ = s.Ask(ctx, judge("q")) }()
		synctest.Wait()
		w.equal("reply", w.ask(s, judge("q")).Text, "q")
	})
}

func TestCheck(t *testing.T) {
	inWorld(t, func(w *world) {
		liveOnly := func(e llm.Endpoint) (llm.Asker, error) {
			if e.Builtin {
				return nil, problem.Problem{Cause: "no key"}
			}
			return fakellm.AskerFunc(w.Ask), nil
		}
		err := w.stack(Config{Dial: liveOnly, Batch: true, MaxCostUSD: new(1.0)}).Check("gpt-5", "gpt-4o", "nowhere/x", "local/acme-2-mini")
		problems, _ := problem.As(err)
		w.equal("problems", len(problems), 4)
		for i, want := range []string{"no key", "no known provider", "needs the price of local/acme-2-mini", "--batch cannot be used"} {
			w.equal(want, strings.Contains(problems[i].Cause, want), true)
		}
		w.equal("embeddings go live", w.stack(Config{Dial: liveOnly, Batch: true}).Check("local/text-embedding-3"), nil)
	})
}

func TestSavingsAddUpToAPlainRun(t *testing.T) {
	inWorld(t, func(w *world) {
		s := w.stack(Config{})
		for i, question := range questions(10) {
			small := question
			small.Model, small.Screening = "local/small", true
			switch {
			case i < 4:
				s.Spared(eval.ByPrefilter, question)
			case i < 8:
				w.ask(s, small)
				s.Spared(eval.ByCascade, question)
			default:
				w.askAll(s, []llm.Request{small, question})
			}
		}
		w.equal("savings", savings(s), []any{"prefilter", 4, 0.0024, "cascade", 4, 0.00204})
		w.equal("ten plain calls, less the savings", usd(s.SpentUSD()), 0.00156)
	})
}

func TestEstimate(t *testing.T) {
	inWorld(t, func(w *world) {
		long := judge(strings.Repeat("word ", 80))
		w.ask(w.stack(Config{}), judge("cached"))
		s := w.newRun(Config{Dial: func(llm.Endpoint) (llm.Asker, error) { panic("a dry run dials nothing") }})
		unpriced := target("a")
		unpriced.Model = "local/acme-2-mini"
		for _, planned := range []llm.Planned{{Request: unpriced}, {Request: judge("cached")}, {Request: long, Maybe: true}, {Request: long}, {Request: long}} {
			s.Estimate(w.Context(), planned, 0)
		}
		targets, judges := s.Estimates()[0], s.Estimates()[1]
		w.equal("target", []any{targets.Calls, targets.CostUSD == nil}, []any{Range[int]{1, 1}, true})
		w.equal("judge", []any{judges.Calls, judges.Cached, judges.OutputTokens}, []any{Range[int]{1, 1}, 2, Range[int]{1, 100}})
		w.equal("the real cost lies inside", judges.CostUSD.Low < callUSD && callUSD < judges.CostUSD.High, true)

		s.Estimate(w.Context(), llm.Planned{Request: long, Maybe: true}, 1)
		more := s.Estimates()[1]
		w.equal("an unknown output adds the target's cap", []any{more.Calls, more.InputTokens.High - 2*judges.InputTokens.High}, []any{Range[int]{1, 2}, 100})

		batched := w.newRun(Config{Batch: true})
		batched.Estimate(w.Context(), llm.Planned{Request: long}, 0)
		w.equal("half price", usd(new(2*batched.Estimates()[0].CostUSD.High)), usd(&judges.CostUSD.High))
	})
}
