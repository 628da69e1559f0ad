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

func transientError(kind llm.FailureKind, retryAfter time.Duration) error {
	return &llm.TransientError{Kind: kind, RetryAfter: retryAfter, Err: errors.New("the server's words")}
}

// failWith makes the next calls fail, one error each.
func (f *fixture) failWith(errs ...error) {
	f.handle = func(r llm.Request) (llm.Reply, error) {
		if len(errs) == 0 {
			return echo(r)
		}
		err := errs[0]
		errs = errs[1:]
		return llm.Reply{}, err
	}
}

func TestWaitsAreHonouredAndAreNotLatency(t *testing.T) {
	withFixture(t, func(f *fixture) {
		f.failWith(transientError(llm.RateLimited, 30*time.Second), transientError(llm.ServerError, 0), transientError(llm.ServerError, 0),
			transientError(llm.IncompleteReply, 0))
		s, start := f.newStack(Config{Concurrency: 2}), time.Now()
		other := make(chan time.Duration)
		go func() {
			time.Sleep(2 * time.Second)
			_, _ = s.Ask(f.Context(), judgeRequest("other"))
			other <- time.Since(start)
		}()
		f.equal("latency", f.ask(s, judgeRequest("q")).Latency, time.Second)
		f.equal("both calls waited", []bool{time.Since(start) > 31*time.Second, <-other > 31*time.Second}, []bool{true, true})
		f.equal("only replies are billed", s.Usage()[0].Calls, 2)
	})
}

func TestWhenRetryingEnds(t *testing.T) {
	withFixture(t, func(f *fixture) {
		for name, tc := range map[string]struct {
			err    error
			calls  int
			stops  bool
			within time.Duration
		}{
			"a day's wait":  {transientError(llm.RateLimited, 24*time.Hour), 1, true, time.Second},
			"a fatal one":   {&llm.StopError{Err: errors.New("the server's words")}, 1, true, time.Second},
			"no server":     {transientError(llm.Unreachable, 0), 3, true, 4 * time.Second},
			"a bad request": {errors.New("the server's words"), 1, false, time.Second},
			"a stall":       {transientError(llm.TimedOut, 0), 3, false, 4 * time.Second},
			"a broken one":  {transientError(llm.ServerError, 0), 6, false, 14 * time.Second},
			"a busy one":    {transientError(llm.RateLimited, 0), 10, false, 90 * time.Second},
		} {
			f.calls, f.handle = nil, func(llm.Request) (llm.Reply, error) { return llm.Reply{}, tc.err }
			start := time.Now()
			_, err := f.newRun(Config{}).Ask(f.Context(), judgeRequest("q"))
			f.equal(name, []any{
				len(f.calls), isStop(err), time.Since(start) <= tc.within, strings.Contains(err.Error(), "the server's words"),
			}, []any{tc.calls, tc.stops, true, true})
		}
	})
}

func TestAnOutageStopsTheRunButBadCasesDoNot(t *testing.T) {
	withFixture(t, func(f *fixture) {
		for every, stops := range map[int]bool{1: true, 3: false} {
			f.handle = func(r llm.Request) (llm.Reply, error) {
				if n, _ := strconv.Atoi(r.Messages[0].Content); n%every == 0 {
					return llm.Reply{}, transientError(llm.ServerError, 0)
				}
				return echo(r)
			}
			s, stopped := f.newRun(Config{CacheMode: "none"}), false
			for _, question := range judgeRequests(90) {
				_, err := s.Ask(f.Context(), question)
				stopped = stopped || isStop(err)
			}
			f.equal("stopped", stopped, stops)
		}
	})
}

type limiterFunc func(key string, perMinute float64)

func (f limiterFunc) Wait(_ context.Context, key string, perMinute float64) error {
	f(key, perMinute)
	return nil
}

func TestRateLimit(t *testing.T) {
	withFixture(t, func(f *fixture) {
		f.provider.RequestsPerMinute = 6
		requests, start := judgeRequests(7), time.Now()
		requests[0].Model = "local/small"
		replies, _ := f.askAll(f.newStack(Config{Concurrency: 10}), requests)
		f.equal("over the provider's models", []any{time.Since(start).Round(time.Second), replies[6].Latency},
			[]any{61 * time.Second, time.Second})

		var turns []float64
		f.failWith(transientError(llm.ServerError, 0))
		f.ask(f.newRun(Config{Limiter: limiterFunc(func(_ string, perMinute float64) { turns = append(turns, perMinute) })}),
			judgeRequest("q"))
		f.equal("each attempt takes a shared turn", turns, []float64{6, 6})
	})
}

func TestAWaitOfADayHoldsNoOtherCall(t *testing.T) {
	withFixture(t, func(f *fixture) {
		f.handle = func(llm.Request) (llm.Reply, error) {
			return llm.Reply{}, transientError(llm.RateLimited, 24*time.Hour)
		}
		start := time.Now()
		_, errs := f.askAll(f.newStack(Config{Concurrency: 10}), judgeRequests(30))
		f.equal("all stop at once", []any{countIf(errs, isStop), time.Since(start) < time.Minute}, []any{30, true})
	})
}
