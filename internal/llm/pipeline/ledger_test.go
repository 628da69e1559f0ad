package pipeline

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/assay/assay/internal/llm"
)

// asking is a question for a model of the catalog.
func asking(name, text string) llm.Request {
	request := judge(text)
	request.Model = name
	return request
}

// sleepUntil moves the world's clock on to a time, given in RFC 3339.
func (w *world) sleepUntil(text string) {
	at, err := time.Parse(time.RFC3339, text)
	w.equal("the time", err, nil)
	time.Sleep(time.Until(at))
}

func (w *world) replyWith(reply llm.Reply) {
	reply.Finish = llm.Finished
	w.handle = func(llm.Request) (llm.Reply, error) { return reply, nil }
}

func (w *world) costs(what string, got *float64, want float64) {
	w.Helper()
	if got == nil || math.Abs(*got-want) > 1e-12 {
		w.Errorf("%s: got %v, want %v", what, usd(got), want)
	}
}

func TestEachCallKeepsThePriceOfItsDay(t *testing.T) {
	inWorld(t, func(w *world) {
		w.replyWith(llm.Reply{Tokens: llm.Tokens{Input: 1e6}})
		w.sleepUntil("2026-12-31T12:00:00Z")
		s := w.stack(Config{})
		w.costs("before the change", w.ask(s, asking("gemini-3.8-flash", "a")).CostUSD, 0.75)
		w.sleepUntil("2027-01-01T12:00:00Z")
		w.costs("after it, in the same process", w.ask(s, asking("gemini-3.8-flash", "b")).CostUSD, 1.5)
		w.costs("the bill", s.SpentUSD(), 2.25)
		resumed := w.stack(Config{MaxCostUSD: new(3.0)})
		w.costs("the bill once resumed", resumed.SpentUSD(), 2.25)
		w.costs("what is left of the cap", w.left(resumed), 0.75)
	})
}

func TestABatchIsBilledAtTheModelsOwnRates(t *testing.T) {
	inWorld(t, func(w *world) {
		w.sleepUntil("2026-12-01T00:00:00Z")
		// In a batch gpt-4o's input is half price, and its cached input is not.
		w.replyWith(llm.Reply{Tokens: llm.Tokens{Input: 2e6, CacheRead: 1e6}})
		s := w.stack(Config{Batch: true})
		_, _, err := w.settleAll(s, []llm.Request{asking("gpt-4o", "q")})
		w.equal("settling", err, nil)
		w.costs("the bill", s.SpentUSD(), 2.5)
		w.costs("the saving", s.Savings()[0].CostUSD, 1.25)
	})
}

func TestTheCapAllowsForALongPromptsTier(t *testing.T) {
	inWorld(t, func(w *world) {
		w.sleepUntil("2026-12-01T00:00:00Z")
		// Written to the cache, these tokens cost $1.50, and would cost $0.75 at the rate of a short prompt.
		w.replyWith(llm.Reply{Tokens: llm.Tokens{Input: 300_000, CacheWrite: 300_000}})
		long := asking("gpt-6.2-sol", strings.Repeat("x", 300_000))
		_, err := w.stack(Config{MaxCostUSD: new(1.49)}).Ask(w.Context(), long)
		w.equal("capped, with no call", []bool{isCap(err), len(w.calls) == 0}, []bool{true, true})
		s := w.stack(Config{MaxCostUSD: new(1.51)})
		w.costs("the call", w.ask(s, long).CostUSD, 1.5)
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
			inWorld(t, func(w *world) {
				w.replyWith(llm.Reply{Tokens: llm.Tokens{Input: 1e6}, Uncounted: tc.uncounted, ReportedUSD: new(0.25)})
				request, s := asking(tc.model, "q"), w.stack(Config{})
				w.costs("the reply", w.ask(s, request).CostUSD, tc.want)
				w.costs("the bill", s.SpentUSD(), tc.want)

				resumed := w.stack(Config{MaxCostUSD: new(2.0)})
				w.costs("the reply once resumed", w.ask(resumed, request).CostUSD, tc.want)
				w.costs("the bill once resumed", resumed.SpentUSD(), tc.want)
				w.costs("what is left of the cap", w.left(resumed), 2-tc.want)
				audit, err := s.Audit(w.Context(), w.journal)
				w.equal("auditing", err, nil)
				w.costs("the bill that a leader reads", audit.SpentUSD(), tc.want)

				next := w.newRun(Config{})
				w.costs("the cached reply", w.ask(next, request).CostUSD, tc.want)
				w.costs("the next run's bill", next.SpentUSD(), 0)
				w.costs("the cache's saving", next.Savings()[0].CostUSD, tc.want)
			})
		})
	}
}
