package pipeline

import (
	"context"
	"errors"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
)

func isCap(err error) bool { return isStop(err) && errors.Is(err, ErrCostCap) }

// TestTheCapIsNeverPassed keeps the provider's own bill, over runs with random
// caps, replies and failures, each resumed twice.
func TestTheCapIsNeverPassed(t *testing.T) {
	withFixture(t, func(f *fixture) {
		random := rand.New(rand.NewPCG(1, 2))
		trials := 60
		if testing.Short() {
			trials = 6
		}
		for trial := range trials {
			billed, batched := 0.0, trial%3 == 0
			f.handle = func(r llm.Request) (llm.Reply, error) {
				tokens := llm.Tokens{Input: 1 + random.IntN(len(r.Messages[0].Content)), Output: random.IntN(101)}
				reply := llm.Reply{Finish: llm.Finished, Tokens: tokens}
				cost := llm.Price{Input: 1, Output: 10}.Cost(reply.Tokens)
				if batched {
					cost /= 2
				}
				billed += cost
				switch random.IntN(12) {
				case 0:
					reply.Tokens, reply.Uncounted = llm.Tokens{}, true
				case 1:
					if batched {
						return llm.Reply{}, errMissing
					}
					return llm.Reply{}, transientError(llm.IncompleteReply, 0)
				}
				return reply, nil
			}
			requests := judgeRequests(60)
			for i := range requests {
				requests[i].Messages[0].Content += strings.Repeat("x", random.IntN(300))
			}
			config := Config{Concurrency: 1 + random.IntN(20), CacheMode: "none", Batch: batched, MaxCostUSD: new(random.Float64() * 0.012)}
			_, errs, err := f.askInBatches(f.newRun(config), requests)
			f.equal("stopped", isCap(err) || countIf(errs, isCap) > 0, true)
			for range 2 {
				_, _, _ = f.askInBatches(f.newStack(config), requests)
			}
			if billed > *config.MaxCostUSD {
				f.Fatalf("trial %d: billed $%f under a cap of $%f", trial, billed, *config.MaxCostUSD)
			}
		}
	})
}

func TestACallThatDoesNotFitWaitsForThoseInFlight(t *testing.T) {
	withFixture(t, func(f *fixture) {
		// A worst case is about $0.0011, so only six fit at once, yet all ten fit in the end.
		config := Config{Concurrency: 10, MaxCostUSD: new(0.007)}
		_, errs := f.askAll(f.newStack(config), judgeRequests(10))
		f.equal("answered, and at once", []int{countIf(errs, isNil), f.peak}, []int{10, 6})
		_, errs = f.askAll(f.newStack(config), judgeRequests(12))
		f.equal("the earlier bill counts, and its replies are free", []int{countIf(errs, isNil), countIf(errs, isCap)}, []int{10, 2})
		_, errs = f.askAll(f.newStack(Config{}), judgeRequests(12))
		f.equal("resumed with no cap", []int{countIf(errs, isNil), len(f.calls)}, []int{12, 12})
	})
}

func TestACappedCallHasAWorstCase(t *testing.T) {
	withFixture(t, func(f *fixture) {
		open, many, endless := judgeRequest("open"), judgeRequest("many"), judgeRequest("endless")
		open.MaxTokens, many.Params, endless.Params = 0, map[string]any{"n": 100}, map[string]any{"max_tokens": -1}
		f.ask(f.newStack(Config{MaxCostUSD: new(0.05)}), open)
		f.equal("token limit", f.calls[0].MaxTokens, llm.DefaultMaxTokens)
		_, err := f.newRun(Config{MaxCostUSD: new(0.05)}).Ask(f.Context(), many)
		f.equal("n replies", isCap(err), true)
		_, err = f.newRun(Config{MaxCostUSD: new(0.05)}).Ask(f.Context(), endless)
		f.equal("no limit", []bool{isStop(err), isCap(err)}, []bool{true, false})
	})
}

func TestAnAttemptThatMayHaveBeenBilledCounts(t *testing.T) {
	withFixture(t, func(f *fixture) {
		for kind, capped := range map[llm.FailureKind]bool{llm.IncompleteReply: true, llm.ServerError: false} {
			f.failWith(transientError(kind, 0), transientError(kind, 0))
			_, err := f.newRun(Config{CacheMode: "none", MaxCostUSD: new(0.003)}).Ask(f.Context(), judgeRequest("q"))
			f.equal("capped", isCap(err), capped)
		}
	})
}

func TestInputThatTheServerAddsIsReservedFor(t *testing.T) {
	withFixture(t, func(f *fixture) {
		f.handle = func(llm.Request) (llm.Reply, error) { return llm.Reply{Tokens: llm.Tokens{Input: 10_000}}, nil }
		s := f.newStack(Config{MaxCostUSD: new(0.035)})
		f.askAll(s, judgeRequests(9))
		f.equal("spent", usd(s.SpentUSD()), 0.03)
	})
}

func TestACallThatOnlyWaitedForItsTurnIsNotCounted(t *testing.T) {
	withFixture(t, func(f *fixture) {
		f.provider.RequestsPerMinute = 1
		s := f.newStack(Config{Concurrency: 10, MaxCostUSD: new(1.0)})
		ctx, cancel := context.WithCancel(f.Context())
		defer cancel()
		for _, r := range judgeRequests(10) {
			go func() { _, _ = s.Ask(ctx, r) }()
		}
		time.Sleep(30 * time.Second)
		f.wantCost("what a kill would leave", f.remainingUSD(s), 1-callUSD)
	})
}

func TestAStopDoesNotWaitForTheCallsInLine(t *testing.T) {
	withFixture(t, func(f *fixture) {
		f.provider.RequestsPerMinute = 1
		f.handle = func(llm.Request) (llm.Reply, error) { return llm.Reply{}, stopError(errors.New("the quota is spent")) }
		began := time.Now()
		_, errs := f.askAll(f.newStack(Config{Concurrency: 10}), judgeRequests(10))
		f.equal("stopped, and calls", []int{countIf(errs, isStop), len(f.calls)}, []int{10, 1})
		f.equal("before the second turn", time.Since(began) < time.Minute, true)
	})
}

func TestAnotherProcessIsWaitedForUntilItSeemsDead(t *testing.T) {
	withFixture(t, func(f *fixture) {
		for ends, capped := range map[time.Duration]bool{10 * time.Second: false, 2 * time.Minute: true} {
			s := f.newRun(Config{CacheMode: "none", MaxCostUSD: new(1.0)})
			other := eval.Reservation{ID: ends.String(), USD: 1}
			_, err := f.account().Reserve(f.Context(), other, nil)
			f.equal("reserving", err, nil)
			timer := time.AfterFunc(ends, func() { f.equal("paying", s.config.Account.Finalize(f.Context(), other, 0.5), nil) })
			_, err = s.Ask(f.Context(), judgeRequest("q"))
			timer.Stop()
			f.equal("capped", isCap(err), capped)
		}
	})
}
