package pipeline

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/llm/catalog"
	"github.com/assay/assay/internal/retryafter"
	"github.com/assay/assay/internal/testkit/fakellm"
	"github.com/assay/assay/internal/testkit/ratelimited"
)

// simulation is a run against a server that may reject calls.
type simulation struct {
	calls, concurrency int
	// latency is the mean time of a reply, and trip the mean time to the server and back.
	latency, trip time.Duration
	// mixed gives a fifth of the prompts about 1,000 tokens, and the rest about 100.
	mixed  bool
	seed   uint64
	accept func(tokens int, header http.Header) bool
}

const meanMixedTokens = 280

var filler = strings.Repeat("abc ", 2000)

// run makes every call, as a run's workers do, and returns the time taken and the calls that failed.
func (sim simulation) run(ctx context.Context) (s *Stack, elapsed time.Duration, failed int) {
	random := rand.New(rand.NewPCG(sim.seed, 1))
	var mu sync.Mutex
	about := func(mean time.Duration) time.Duration {
		mu.Lock()
		defer mu.Unlock()
		return mean/2 + time.Duration(random.Int64N(int64(mean)+1))
	}
	requests := make([]llm.Request, sim.calls)
	for i := range requests {
		tokens := 10
		if sim.mixed {
			tokens = int(about([]time.Duration{100, 100, 100, 100, 1000}[random.IntN(5)]))
		}
		requests[i] = judgeRequest(filler[:4*tokens])
		requests[i].CaseID = strconv.Itoa(i)
	}
	server := fakellm.AskerFunc(func(_ context.Context, r llm.Request) (llm.Reply, error) {
		time.Sleep(about(sim.trip / 2))
		header, tokens := http.Header{}, len(r.Messages[0].Content)/4
		accepted := sim.accept(tokens, header)
		limit := llm.ParseRateLimit(header)
		if time.Sleep(about(sim.trip / 2)); !accepted {
			wait, _ := retryafter.Parse(header)
			return llm.Reply{}, &llm.TransientError{Kind: llm.RateLimited, RetryAfter: wait, RateLimit: limit, Err: errors.New("HTTP 429")}
		}
		time.Sleep(about(sim.latency))
		return llm.Reply{Finish: llm.Finished, Tokens: llm.Tokens{Input: tokens}, RateLimit: limit}, nil
	})
	providers := map[string]llm.Provider{"local": {API: llm.OpenAI, BaseURL: "http://127.0.0.1:1"}}
	s = New(Config{
		Models:      catalog.New(providers, map[string]llm.Price{"local/acme-2": {}}),
		Concurrency: sim.concurrency, Dial: func(llm.Endpoint) (llm.Asker, error) { return server, nil },
	})
	time.Sleep(about(time.Minute)) // so that a fixed window is met at any phase
	start := time.Now()
	var next, failures atomic.Int64
	var workers sync.WaitGroup
	for range sim.concurrency {
		workers.Go(func() {
			for i := int(next.Add(1)); i <= len(requests); i = int(next.Add(1)) {
				if _, err := s.Ask(ctx, requests[i-1]); err != nil {
					failures.Add(1)
				}
			}
		})
	}
	workers.Wait()
	return s, time.Since(start), int(failures.Load())
}

// simulationAgainst returns a run that the limit stretches to about this length.
func simulationAgainst(limit ratelimited.Limit, concurrency int, length time.Duration, seed uint64) (simulation, *ratelimited.Server) {
	server := &ratelimited.Server{Limit: limit}
	calls := int(time.Duration(limit.Quota) * length / limit.Window)
	if limit.Tokens {
		calls /= meanMixedTokens
	}
	return simulation{
		calls: calls, concurrency: concurrency, latency: 100 * time.Millisecond, trip: 2 * time.Millisecond,
		mixed: limit.Tokens, seed: seed, accept: server.Allow,
	}, server
}

var (
	algorithms = []ratelimited.Algorithm{ratelimited.Bucket, ratelimited.Fixed, ratelimited.Sliding}
	hints      = []ratelimited.Hint{ratelimited.Seconds, ratelimited.Millis, ratelimited.NoHint}
	dialects   = []ratelimited.Dialect{"", ratelimited.OpenAI, ratelimited.Anthropic}
)

func skipIfShort(t *testing.T) {
	t.Helper()
	if testing.Short() {
		t.Skip("a simulation")
	}
}

func TestARunReachesTheLimitWithFewRejections(t *testing.T) {
	skipIfShort(t)
	for _, row := range []struct {
		quota, concurrency int
		tokens             bool
		window, length     time.Duration
		share, rejections  float64
	}{
		{2, 10, false, time.Second, 25 * time.Second, 0.9, 0.2},
		{5, 50, false, time.Second, 20 * time.Second, 0.9, 0.2},
		{20, 10, false, time.Second, 20 * time.Second, 0.9, 0.2},
		{20, 100, false, time.Second, 20 * time.Second, 0.9, 0.2},
		// A sliding window that holds only a few long prompts is never quite full.
		{10_000, 10, true, time.Second, 30 * time.Second, 0.88, 0.2},
		{120, 30, false, time.Minute, 4 * time.Minute, 0.9, 0.2},
		{60_000, 10, true, time.Minute, 3 * time.Minute, 0.9, 0.2},
		// A server that saves up no quota loses every moment below its limit.
		{1, 10, false, 100 * time.Millisecond, 30 * time.Second, 0.7, 0.2},
	} {
		t.Run(fmt.Sprint(row.quota, " in ", row.window, " from ", row.concurrency), func(t *testing.T) {
			t.Parallel()
			for seed := range 27 {
				limit := ratelimited.Limit{
					Algorithm: algorithms[seed%3], Hint: hints[seed/3%3], Headers: dialects[seed/9],
					Quota: row.quota, Window: row.window, Tokens: row.tokens,
				}
				synctest.Test(t, func(t *testing.T) {
					run, server := simulationAgainst(limit, row.concurrency, row.length, uint64(seed))
					_, elapsed, failed := run.run(t.Context())
					if share, rejections := server.Stats(elapsed); share < row.share || rejections > row.rejections || failed > 0 {
						t.Errorf("%+v: %.3f of the limit, %.3f rejections a success, %d failed", limit, share, rejections, failed)
					}
				})
			}
		})
	}
}

func TestRejectionsThatComeBackOutOfOrder(t *testing.T) {
	skipIfShort(t)
	for seed := range 18 {
		synctest.Test(t, func(t *testing.T) {
			limit := ratelimited.Limit{Algorithm: algorithms[seed%3], Hint: hints[seed/3%3], Quota: 5, Window: time.Second}
			run, server := simulationAgainst(limit, 50, 30*time.Second, uint64(seed))
			run.trip = 16 * time.Millisecond
			_, elapsed, failed := run.run(t.Context())
			if share, rejections := server.Stats(elapsed); share < 0.9 || rejections > 0.2 || failed > 0 {
				t.Errorf("%+v: %.3f of the limit, %.3f rejections a success, %d failed", limit, share, rejections, failed)
			}
		})
	}
}

func TestADistantSlowServer(t *testing.T) {
	skipIfShort(t)
	for seed, algorithm := range algorithms {
		synctest.Test(t, func(t *testing.T) {
			limit := ratelimited.Limit{Algorithm: algorithm, Quota: 600, Window: time.Minute, Hint: ratelimited.Seconds}
			run, server := simulationAgainst(limit, 100, 5*time.Minute, uint64(seed))
			run.latency, run.trip = 4*time.Second, 200*time.Millisecond
			_, elapsed, failed := run.run(t.Context())
			if share, rejections := server.Stats(elapsed); share < 0.9 || rejections > 0.2 || failed > 0 {
				t.Errorf("%s: %.3f of the limit, %.3f rejections a success, %d failed", algorithm, share, rejections, failed)
			}
		})
	}
}

func TestProcessesShareALimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		limit := ratelimited.Limit{Algorithm: ratelimited.Bucket, Quota: 20, Window: time.Second, Hint: ratelimited.Seconds}
		run, server := simulationAgainst(limit, 10, 40*time.Second, 1)
		stacks, times := make([]*Stack, 3), make([]time.Duration, 3)
		var workers sync.WaitGroup
		for i := range stacks {
			workers.Go(func() { stacks[i], times[i], _ = run.run(t.Context()) })
		}
		workers.Wait()
		all := New(Config{}).Diagnostics()
		for _, s := range stacks {
			all.Add(s.Diagnostics())
		}
		share, rejections := server.Stats(max(times[0], times[1], times[2]))
		got := all.Traffic["local/acme-2"]
		if share < 0.9 || rejections > 0.2 || got.Accepted != 2400 || got.PerMinute < 1000 || got.PerMinute > 1500 {
			t.Errorf("%.3f of the limit, %.3f rejections a success, %+v", share, rejections, got)
		}
	})
}

// simulationRejecting returns a run of 20 s, were it never rejected, on a server that rejects the attempts that it is told to.
func simulationRejecting(reject func(attempt int) bool) simulation {
	var attempts atomic.Int64
	return simulation{calls: 2000, concurrency: 10, latency: 100 * time.Millisecond, accept: func(int, http.Header) bool {
		return !reject(int(attempts.Add(1)))
	}}
}

func TestRejectionsThatShowNoLimitDoNotSlowTheRun(t *testing.T) {
	skipIfShort(t)
	atRandom := func(share float64) func(int) bool {
		return func(attempt int) bool { return rand.New(rand.NewPCG(uint64(attempt), 2)).Float64() < share }
	}
	for name, tc := range map[string]struct {
		reject  func(int) bool
		within  time.Duration
		warning string
	}{
		"none":              {func(int) bool { return false }, 20300 * time.Millisecond, ""},
		"one at the start":  {func(n int) bool { return n == 2 }, 20300 * time.Millisecond, ""},
		"one on the way":    {func(n int) bool { return n == 700 }, 20300 * time.Millisecond, ""},
		"five together":     {func(n int) bool { return n/5 == 140 }, 21 * time.Second, ""},
		"five at the start": {func(n int) bool { return n <= 5 }, 28 * time.Second, ""},
		"one in fifty":      {atRandom(0.02), 24 * time.Second, "HTTP 429"},
		"one in ten":        {atRandom(0.1), 40 * time.Second, "HTTP 429"},
		"one in three":      {atRandom(0.33), 110 * time.Second, "HTTP 429"},
	} {
		synctest.Test(t, func(t *testing.T) {
			s, elapsed, failed := simulationRejecting(tc.reject).run(t.Context())
			warning := strings.Join(s.Diagnostics().Warnings(), "\n")
			// With one in three, a call is now and then rejected ten times in a row.
			if elapsed > tc.within || failed > 1 || (warning == "") != (tc.warning == "") || !strings.Contains(warning, tc.warning) {
				t.Errorf("%s: took %v, %d failed, warned %q", name, elapsed, failed, warning)
			}
		})
	}
}

func TestALimitThatChanges(t *testing.T) {
	skipIfShort(t)
	for name, tc := range map[string]struct {
		before, after int
		headers       ratelimited.Dialect
		// within is ten seconds at the first limit, the rest at the second or at 100 calls a second, and the time to notice.
		within time.Duration
	}{
		"lifts":           {20, 1000, "", (10 + 18 + 4) * time.Second},
		"lifts from 2":    {2, 1000, "", (10 + 20 + 16) * time.Second},
		"lifts, and says": {2, 1000, ratelimited.OpenAI, (10 + 20 + 1) * time.Second},
		"falls":           {60, 10, "", (10 + 140 + 5) * time.Second},
	} {
		synctest.Test(t, func(t *testing.T) {
			limit := ratelimited.Limit{Algorithm: ratelimited.Bucket, Quota: tc.before, Window: time.Second, Headers: tc.headers}
			before := &ratelimited.Server{Limit: limit}
			limit.Quota = tc.after
			after := &ratelimited.Server{Limit: limit}
			start := sync.OnceValue(time.Now)
			run := simulationRejecting(nil)
			run.accept = func(tokens int, header http.Header) bool {
				if time.Since(start()) < 10*time.Second {
					return before.Allow(tokens, header)
				}
				return after.Allow(tokens, header)
			}
			_, elapsed, failed := run.run(t.Context())
			_, rejections := after.Stats(elapsed)
			if elapsed > tc.within || rejections > 0.2 || failed > 0 {
				t.Errorf("%s: took %v, %.3f rejections a success, %d failed", name, elapsed, rejections, failed)
			}
		})
	}
}

func TestEndlessRejectionsStopTheRunInMinutes(t *testing.T) {
	withFixture(t, func(f *fixture) {
		f.handle = func(llm.Request) (llm.Reply, error) { return llm.Reply{}, transientError(llm.RateLimited, 0) }
		s, start := f.newStack(Config{Concurrency: 10}), time.Now()
		_, errs := f.askAll(s, judgeRequests(30))
		f.equal("stopped", []any{countIf(errs, isStop), time.Since(start) < 6*time.Minute}, []any{1, true})
		f.equal("no rate is suggested", s.Diagnostics().Warnings(), []string{
			"local/acme-2 was throttled: the provider refused 300 of 300 attempts with HTTP 429",
		})
	})
}

func TestAnInterruptEndsTheWaitInLine(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		run, _ := simulationAgainst(ratelimited.Limit{Algorithm: ratelimited.Bucket, Quota: 2, Window: time.Second}, 50, time.Hour, 1)
		ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
		defer cancel()
		deadline, _ := ctx.Deadline()
		if run.run(ctx); time.Since(deadline) > 200*time.Millisecond {
			t.Errorf("it went on for %v", time.Since(deadline))
		}
	})
}

func TestTheSuggestedRateIsJustUnderTheLimit(t *testing.T) {
	skipIfShort(t)
	for seed := range 18 {
		synctest.Test(t, func(t *testing.T) {
			limit := ratelimited.Limit{Algorithm: algorithms[seed%3], Hint: hints[seed/3%3], Quota: 5, Window: time.Second}
			length, least, most := 30*time.Second, 240, 300
			if seed >= 9 {
				limit.Quota, limit.Window, length = 300, time.Minute, 5*time.Minute
				if limit.Hint == ratelimited.NoHint {
					least, most = 200, 340 // nothing says where a window ends
				}
			}
			run, _ := simulationAgainst(limit, 10, length, uint64(seed))
			s, _, _ := run.run(t.Context())
			_, advice, _ := strings.Cut(strings.Join(s.Diagnostics().Warnings(), ""), "set requests_per_minute: ")
			var perMinute int
			if _, err := fmt.Sscanf(advice, "%d under providers.local", &perMinute); err != nil || perMinute < least || perMinute > most {
				t.Errorf("%+v: %q", limit, s.Diagnostics().Warnings())
			}
		})
	}
}

func TestARequestLargerThanTheQuotaFailsAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		limit := ratelimited.Limit{Algorithm: ratelimited.Bucket, Quota: 10_000, Window: time.Second, Tokens: true}
		run, server := simulationAgainst(limit, 10, time.Minute, 1)
		tooLarge := map[int]bool{}
		var mu sync.Mutex
		run.accept = func(tokens int, header http.Header) bool {
			mu.Lock()
			defer mu.Unlock()
			if tokens > 1490 {
				tooLarge[tokens] = true
				return false
			}
			return server.Allow(tokens, header)
		}
		_, elapsed, failed := run.run(t.Context())
		if len(tooLarge) == 0 || failed < len(tooLarge) || failed > 2*len(tooLarge) || elapsed > 2*time.Minute {
			t.Errorf("%d failed for %d sizes that are too large, in %v", failed, len(tooLarge), elapsed)
		}
	})
}
