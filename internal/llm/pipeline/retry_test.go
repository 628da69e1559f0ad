package pipeline

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/assay/assay/internal/llm"
)

func setback(kind llm.Setback, retryAfter time.Duration) error {
	return &llm.Transient{Kind: kind, RetryAfter: retryAfter, Err: errors.New("the server's words")}
}

// failWith makes the next calls fail, one error each.
func (w *world) failWith(errs ...error) {
	w.handle = func(r llm.Request) (llm.Reply, error) {
		if len(errs) == 0 {
			return echo(r)
		}
		err := errs[0]
		errs = errs[1:]
		return llm.Reply{}, err
	}
}

func TestWaitsAreHonouredAndAreNotLatency(t *testing.T) {
	inWorld(t, func(w *world) {
		w.failWith(setback(llm.RateLimited, 30*time.Second), setback(llm.ServerError, 0), setback(llm.ServerError, 0), setback(llm.Dropped, 0))
		s, start := w.stack(Config{Concurrency: 2}), time.Now()
		other := make(chan time.Duration)
		go func() {
			time.Sleep(2 * time.Second)
			_, _ = s.Ask(w.Context(), judge("other"))
			other <- time.Since(start)
		}()
		w.equal("latency", w.ask(s, judge("q")).Latency, time.Second)
		w.equal("both calls waited", []bool{time.Since(start) > 31*time.Second, <-other > 31*time.Second}, []bool{true, true})
		w.equal("only replies are billed", s.Usage()[0].Calls, 2)
	})
}

func TestWhenRetryingEnds(t *testing.T) {
	inWorld(t, func(w *world) {
		for name, tc := range map[string]struct {
			err    error
			calls  int
			stops  bool
			within time.Duration
		}{
			"a day's wait":  {setback(llm.RateLimited, 24*time.Hour), 1, true, time.Second},
			"a fatal one":   {&llm.Stop{Err: errors.New("the server's words")}, 1, true, time.Second},
			"no server":     {setback(llm.Unreachable, 0), 3, true, 4 * time.Second},
			"a bad request": {errors.New("the server's words"), 1, false, time.Second},
			"a stall":       {setback(llm.TimedOut, 0), 3, false, 4 * time.Second},
			"a broken one":  {setback(llm.ServerError, 0), 6, false, 14 * time.Second},
			"a busy one":    {setback(llm.RateLimited, 0), 10, false, 90 * time.Second},
		} {
			w.calls, w.handle = nil, func(llm.Request) (llm.Reply, error) { return llm.Reply{}, tc.err }
			start := time.Now()
			_, err := w.newRun(Config{}).Ask(w.Context(), judge("q"))
			w.equal(name, []any{len(w.calls), isStop(err), time.Since(start) <= tc.within, strings.Contains(err.Error(), "the server's words")}, []any{tc.calls, tc.stops, true, true})
		}
	})
}

func TestAnOutageStopsTheRunButBadCasesDoNot(t *testing.T) {
	inWorld(t, func(w *world) {
		for every, stops := range map[int]bool{1: true, 3: false} {
			w.handle = func(r llm.Request) (llm.Reply, error) {
				if n, _ := strconv.Atoi(r.Messages[0].Content); n%every == 0 {
					return llm.Reply{}, setback(llm.ServerError, 0)
				}
				return echo(r)
			}
			s, stopped := w.newRun(Config{CacheMode: "none"}), false
			for _, question := range questions(90) {
				_, err := s.Ask(w.Context(), question)
				stopped = stopped || isStop(err)
			}
			w.equal("stopped", stopped, stops)
		}
	})
}

type limiterFunc func(key string, perMinute float64)

func (f limiterFunc) Wait(_ context.Context, key string, perMinute float64) error {
	f(key, perMinute)
	return nil
}

func TestRateLimit(t *testing.T) {
	inWorld(t, func(w *world) {
		w.provider.RequestsPerMinute = 6
		requests, start := questions(7), time.Now()
		requests[0].Model = "local/small"
		replies, _ := w.askAll(w.stack(Config{Concurrency: 10}), requests)
		w.equal("over the provider's models", []any{time.Since(start).Round(time.Second), replies[6].Latency}, []any{61 * time.Second, time.Second})

		var turns []float64
		w.failWith(setback(llm.ServerError, 0))
		w.ask(w.newRun(Config{Limiter: limiterFunc(func(_ string, perMinute float64) { turns = append(turns, perMinute) })}), judge("q"))
		w.equal("each attempt takes a shared turn", turns, []float64{6, 6})
	})
}

func TestAWaitOfADayHoldsNoOtherCall(t *testing.T) {
	inWorld(t, func(w *world) {
		w.handle = func(llm.Request) (llm.Reply, error) {
			return llm.Reply{}, setback(llm.RateLimited, 24*time.Hour)
		}
		start := time.Now()
		_, errs := w.askAll(w.stack(Config{Concurrency: 10}), questions(30))
		w.equal("all stop at once", []any{countIf(errs, isStop), time.Since(start) < time.Minute}, []any{30, true})
	})
}
