package pipeline

import (
	"cmp"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/testkit"
)

// requestTo is a question for a model of the catalog.
func requestTo(name, text string) llm.Request {
	request := judgeRequest(text)
	request.Model = name
	return request
}

// sleepUntil moves the test's clock forward to a time, given in RFC 3339.
func (f *fixture) sleepUntil(text string) {
	at, err := time.Parse(time.RFC3339, text)
	f.equal("the time", err, nil)
	time.Sleep(time.Until(at))
}

func (f *fixture) replyWith(reply llm.Reply) {
	reply.Finish = llm.Finished
	f.handle = func(llm.Request) (llm.Reply, error) { return reply, nil }
}

func (f *fixture) wantCost(what string, got *float64, want float64) {
	f.Helper()
	testkit.Within(f, what, 1e-12, []float64{*cmp.Or(got, new(math.NaN()))}, want)
}

func TestEachCallKeepsThePriceOfItsDay(t *testing.T) {
	withFixture(t, func(f *fixture) {
		f.replyWith(llm.Reply{Tokens: llm.Tokens{Input: 1e6}})
		f.sleepUntil("2026-12-31T12:00:00Z")
		s := f.newStack(Config{})
		f.wantCost("before the change", f.ask(s, requestTo("gemini-3.8-flash", "a")).CostUSD, 0.75)
		f.sleepUntil("2027-01-01T12:00:00Z")
		f.wantCost("after it, in the same process", f.ask(s, requestTo("gemini-3.8-flash", "b")).CostUSD, 1.5)
		f.wantCost("the bill", s.SpentUSD(), 2.25)
		resumed := f.newStack(Config{MaxCostUSD: new(3.0)})
		f.wantCost("the bill once resumed", resumed.SpentUSD(), 2.25)
		f.wantCost("what is left of the cap", f.remainingUSD(resumed), 0.75)
	})
}

func TestABatchIsBilledAtTheModelsOwnRates(t *testing.T) {
	withFixture(t, func(f *fixture) {
		f.sleepUntil("2026-12-01T00:00:00Z")
		// In a batch gpt-4o's input is half price, and its cached input is not.
		f.replyWith(llm.Reply{Tokens: llm.Tokens{Input: 2e6, CacheRead: 1e6}})
		s := f.newStack(Config{Batch: true})
		_, _, err := f.askInBatches(s, []llm.Request{requestTo("gpt-4o", "q")})
		f.equal("running the batches", err, nil)
		f.wantCost("the bill", s.SpentUSD(), 2.5)
		f.wantCost("the saving", s.Savings()[0].CostUSD, 1.25)
	})
}

func TestTheCapAllowsForALongPromptsTier(t *testing.T) {
	withFixture(t, func(f *fixture) {
		f.sleepUntil("2026-12-01T00:00:00Z")
		// Written to the cache, these tokens cost $1.50, and would cost $0.75 at the rate of a short prompt.
		f.replyWith(llm.Reply{Tokens: llm.Tokens{Input: 300_000, CacheWrite: 300_000}})
		long := requestTo("gpt-6.2-sol", strings.Repeat("x", 300_000))
		_, err := f.newStack(Config{MaxCostUSD: new(1.49)}).Ask(f.Context(), long)
		f.equal("capped, with no call", []bool{isCap(err), len(f.calls) == 0}, []bool{true, true})
		s := f.newStack(Config{MaxCostUSD: new(1.51)})
		f.wantCost("the call", f.ask(s, long).CostUSD, 1.5)
	})
}

func TestACostThatTheServerReports(t *testing.T) {
	for name, tc := range map[string]struct {
		model     string
		uncounted bool
		want      float64
	}{
		"with no price":            {"local/unpriced", false, 0.25},
		"with no usage":            {"local/unpriced", true, 0.25},
		"over a list price":        {"gpt-4o", false, 0.25},
		"under the suite's prices": {"local/acme-2", false, 1},
	} {
		t.Run(name, func(t *testing.T) {
			withFixture(t, func(f *fixture) {
				f.replyWith(llm.Reply{Tokens: llm.Tokens{Input: 1e6}, Uncounted: tc.uncounted, ReportedUSD: new(0.25)})
				request, s := requestTo(tc.model, "q"), f.newStack(Config{})
				f.wantCost("the reply", f.ask(s, request).CostUSD, tc.want)
				f.wantCost("the bill", s.SpentUSD(), tc.want)

				resumed := f.newStack(Config{MaxCostUSD: new(2.0)})
				f.wantCost("the reply once resumed", f.ask(resumed, request).CostUSD, tc.want)
				f.wantCost("the bill once resumed", resumed.SpentUSD(), tc.want)
				f.wantCost("what is left of the cap", f.remainingUSD(resumed), 2-tc.want)
				audit, err := s.IncludingWorkers(f.Context(), f.journal)
				f.equal("reading the whole run's bill", err, nil)
				f.wantCost("the bill that a coordinator reads", audit.SpentUSD(), tc.want)

				next := f.newRun(Config{})
				f.wantCost("the cached reply", f.ask(next, request).CostUSD, tc.want)
				f.wantCost("the next run's bill", next.SpentUSD(), 0)
				f.wantCost("the cache's saving", next.Savings()[0].CostUSD, tc.want)
			})
		})
	}
}
