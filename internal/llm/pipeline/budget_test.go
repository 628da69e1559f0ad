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

// TestTheCapIsNeverPassed keeps the provider's own books, over runs with random
// caps, replies and faults, each resumed twice.
func TestTheCapIsNeverPassed(t *testing.T) {
	inWorld(t, func(w *world) {
		random := rand.New(rand.NewPCG(1, 2))
		for trial := range 60 {
			billed, batched := 0.0, trial%3 == 0
			w.handle = func(r llm.Request) (llm.Reply, error) {
				reply := llm.Reply{Finish: llm.Finished, Tokens: llm.Tokens{Input: 1 + random.IntN(len(r.Messages[0].Content)), Output: random.IntN(101)}}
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
					return llm.Reply{}, setback(llm.Dropped, 0)
				}
				return reply, nil
			}
			requests := questions(60)
			for i := range requests {
				requests[i].Messages[0].Content += strings.Repeat("x", random.IntN(300))
			}
			config := Config{Concurrency: 1 + random.IntN(20), CacheMode: "none", Batch: batched, MaxCostUSD: new(random.Float64() * 0.012)}
			_, errs, err := w.settleAll(w.newRun(config), requests)
			w.equal("stopped", isCap(err) || countIf(errs, isCap) > 0, true)
			for range 2 {
				_, _, _ = w.settleAll(w.stack(config), requests)
			}
			if billed > *config.MaxCostUSD {
				w.Fatalf("trial %d: billed $%f under a cap of $%f", trial, billed, *config.MaxCostUSD)
			}
		}
	})
}

func TestACallThatDoesNotFitWaitsForThoseInFlight(t *testing.T) {
	inWorld(t, func(w *world) {
		// A worst case is about $0.0011, so only six fit at once, yet all ten fit in the end.
		config := Config{Concurrency: 10, MaxCostUSD: new(0.007)}
		_, errs := w.askAll(w.stack(config), questions(10))
		w.equal("answered, and at once", []int{countIf(errs, isNil), w.peak}, []int{10, 6})
		_, errs = w.askAll(w.stack(config), questions(12))
		w.equal("the earlier bill counts, and its replies are free", []int{countIf(errs, isNil), countIf(errs, isCap)}, []int{10, 2})
		_, errs = w.askAll(w.stack(Config{}), questions(12))
		w.equal("resumed with no cap", []int{countIf(errs, isNil), len(w.calls)}, []int{12, 12})
	})
}

func TestACappedCallHasAWorstCase(t *testing.T) {
	inWorld(t, func(w *world) {
		open, many, endless := judge("open"), judge("many"), judge("endless")
		open.MaxTokens, many.Params, endless.Params = 0, map[string]any{"n": 100}, map[string]any{"max_tokens": -1}
		w.ask(w.stack(Config{MaxCostUSD: new(0.05)}), open)
		w.equal("token limit", w.calls[0].MaxTokens, llm.DefaultMaxTokens)
		_, err := w.newRun(Config{MaxCostUSD: new(0.05)}).Ask(w.Context(), many)
		w.equal("n replies", isCap(err), true)
		_, err = w.newRun(Config{MaxCostUSD: new(0.05)}).Ask(w.Context(), endless)
		w.equal("no limit", []bool{isStop(err), isCap(err)}, []bool{true, false})
	})
}

func TestAnAttemptThatMayHaveBeenBilledCounts(t *testing.T) {
	inWorld(t, func(w *world) {
		for kind, capped := range map[llm.Setback]bool{llm.Dropped: true, llm.ServerError: false} {
			w.failWith(setback(kind, 0), setback(kind, 0))
			_, err := w.newRun(Config{CacheMode: "none", MaxCostUSD: new(0.003)}).Ask(w.Context(), judge("q"))
			w.equal("capped", isCap(err), capped)
		}
	})
}

func TestInputThatTheServerAddsIsReservedFor(t *testing.T) {
	inWorld(t, func(w *world) {
		w.handle = func(llm.Request) (llm.Reply, error) { return llm.Reply{Tokens: llm.Tokens{Input: 10_000}}, nil }
		s := w.stack(Config{MaxCostUSD: new(0.035)})
		w.askAll(s, questions(9))
		w.equal("spent", usd(s.SpentUSD()), 0.03)
	})
}

func TestACallThatOnlyWaitedForItsTurnIsNotCounted(t *testing.T) {
	inWorld(t, func(w *world) {
		w.provider.RequestsPerMinute = 1
		s := w.stack(Config{Concurrency: 10, MaxCostUSD: new(1.0)})
		ctx, cancel := context.WithCancel(w.Context())
		defer cancel()
		for _, r := range questions(10) {
			go func() { _, _ = s.Ask(ctx, r) }()
		}
		time.Sleep(30 * time.Second)
		w.costs("what a kill would leave", w.left(s), 1-callUSD)
	})
}

func TestAStopDoesNotWaitForTheCallsInLine(t *testing.T) {
	inWorld(t, func(w *world) {
		w.provider.RequestsPerMinute = 1
		w.handle = func(llm.Request) (llm.Reply, error) { return llm.Reply{}, stop(errors.New("the quota is spent")) }
		began := time.Now()
		_, errs := w.askAll(w.stack(Config{Concurrency: 10}), questions(10))
		w.equal("stopped, and calls", []int{countIf(errs, isStop), len(w.calls)}, []int{10, 1})
		w.equal("before the second turn", time.Since(began) < time.Minute, true)
	})
}

func TestAnotherProcessIsWaitedForUntilItSeemsDead(t *testing.T) {
	inWorld(t, func(w *world) {
		for ends, capped := range map[time.Duration]bool{10 * time.Second: false, 2 * time.Minute: true} {
			s := w.newRun(Config{CacheMode: "none", MaxCostUSD: new(1.0)})
			other := eval.Reservation{ID: ends.String(), USD: 1}
			_, err := w.account().Reserve(w.Context(), other, nil)
			w.equal("reserving", err, nil)
			timer := time.AfterFunc(ends, func() { w.equal("paying", s.config.Account.Pay(w.Context(), other, 0.5), nil) })
			_, err = s.Ask(w.Context(), judge("q"))
			timer.Stop()
			w.equal("capped", isCap(err), capped)
		}
	})
}
