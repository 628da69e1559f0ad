package pipeline

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/assay/assay/internal/llm"
)

// boundedQueue is a batch API that accepts any batch, and fails one that takes its open batches past a number of tokens.
// A batch that fits takes an hour.
type boundedQueue struct {
	*world
	limit, bytesPerToken, maxEntries int
	failure                          llm.BatchState
	// othersUntil is when other people's batches stop filling the queue. lag is how long an ended batch still counts.
	othersUntil time.Time
	lag         time.Duration

	ends    []time.Time
	tokens  []int
	refused int
}

func newBoundedQueue(w *world) *boundedQueue {
	return &boundedQueue{world: w, limit: 9000, bytesPerToken: 4, maxEntries: 1000, failure: llm.BatchState{
		Ended:   true,
		Failure: "Enqueued token limit reached for acme-2 in organization org-1. Limit: 9,000 enqueued tokens. Please try again later.",
	}}
}

func (q *boundedQueue) config() Config {
	return Config{Batch: true, CacheMode: "none", Dial: func(llm.Endpoint) (llm.Asker, error) { return q, nil }}
}

func (q *boundedQueue) BatchLimits() (entries, bytes int) { return q.maxEntries, 1 << 30 }

func (q *boundedQueue) SubmitBatch(ctx context.Context, entries [][]byte) (string, error) {
	tokens, open := len(slices.Concat(entries...))/q.bytesPerToken, 0
	for i, end := range q.ends {
		if time.Now().Before(end.Add(q.lag)) {
			open += q.tokens[i]
		}
	}
	if open+tokens > q.limit || time.Now().Before(q.othersUntil) {
		q.refused++
		return fmt.Sprint("refused-", q.refused), nil
	}
	q.ends, q.tokens = append(q.ends, time.Now().Add(time.Hour)), append(q.tokens, tokens)
	return q.world.SubmitBatch(ctx, entries)
}

func (q *boundedQueue) PollBatch(_ context.Context, id string) (llm.BatchState, error) {
	index, err := strconv.Atoi(id)
	if err != nil {
		return q.failure, nil
	}
	return llm.BatchState{Ended: time.Now().After(q.ends[index]), Files: []string{id}}, nil
}

func (q *boundedQueue) BatchResults(ctx context.Context, state llm.BatchState, fn func(string, llm.Reply, error) error) error {
	if state.Files == nil {
		return nil
	}
	return q.world.BatchResults(ctx, state, fn)
}

// pages are requests of about 1,000 bytes.
func pages(n int) (all []llm.Request) {
	for i := range n {
		all = append(all, judge(fmt.Sprintf("%1000d", i)))
	}
	return all
}

func TestABatchOverTheEnqueuedLimitGoesInPieces(t *testing.T) {
	onlyACode := llm.BatchState{Ended: true, Failure: "no", FailureCode: "token_limit_exceeded"}
	for name, tc := range map[string]struct {
		change  func(*boundedQueue)
		pieces  []int
		refused int
	}{
		"prose":                 {func(*boundedQueue) {}, []int{25, 25, 25, 25}, 1},
		"denser text":           {func(q *boundedQueue) { q.bytesPerToken = 2 }, []int{12, 12, 12, 12, 12, 12, 3, 12, 12, 1}, 2},
		"only a code":           {func(q *boundedQueue) { q.failure = onlyACode }, []int{25, 25, 25, 25}, 2},
		"several batches":       {func(q *boundedQueue) { q.maxEntries = 30 }, []int{30, 25, 25, 20}, 3},
		"a queue slow to empty": {func(q *boundedQueue) { q.lag = 90 * time.Second }, []int{25, 25, 25, 25}, 4},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(w *world) {
				q := newBoundedQueue(w)
				tc.change(q)
				config := q.config()
				config.MaxCostUSD = new(1.0)
				s := w.stack(config)
				_, errs, err := w.settleAll(s, pages(100))
				w.equal("failures", errors.Join(append(errs, err)...), nil)
				w.equal("pieces", w.batchSizes(), tc.pieces)
				w.equal("refused", q.refused, tc.refused)
				w.equal("paid once, and nothing is held", []any{len(w.calls), usd(s.SpentUSD()), usd(w.left(s))}, []any{100, 0.03, 0.97})
			})
		})
	}
}

func TestPiecesGoOnAfterAResume(t *testing.T) {
	inWorld(t, func(w *world) {
		q := newBoundedQueue(w)
		config := q.config()
		config.Journal = &crashingJournal{durable: w.journal, writesLeft: 999}
		s := w.stack(config)
		w.askAll(s, pages(100))
		w.equal("the refusal", s.Settle(w.Context(), nil), nil)
		w.askAll(s, pages(100))
		ctx, cancel := context.WithTimeout(w.Context(), 90*time.Minute)
		defer cancel()
		var progress [2]int
		w.equal("interrupted", s.Settle(ctx, func(done, total int) { progress = [2]int{done, total} }), context.DeadlineExceeded)
		w.equal("in the second piece", []any{progress, s.Pending()}, []any{[2]int{25, 100}, 25})

		resumed := w.stack(q.config())
		_, errs, _ := w.settleAll(resumed, pages(100))
		w.equal("resumed", []any{countIf(errs, isNil), w.batchSizes(), q.refused, resumed.Usage()[0].Calls},
			[]any{100, []int{25, 25, 25, 25}, 1, 100})
	})
}

func TestAQueueThatOthersFill(t *testing.T) {
	inWorld(t, func(w *world) {
		q := newBoundedQueue(w)
		q.othersUntil = time.Now().Add(20 * time.Minute)
		_, errs, _ := w.settleAll(w.stack(q.config()), pages(5))
		w.equal("is waited for", []any{countIf(errs, isNil), w.batchSizes()}, []any{5, []int{5}})

		start := time.Now()
		q.othersUntil = start.Add(24 * time.Hour)
		s := w.newRun(q.config())
		_, _, err := w.settleAll(s, pages(100))
		w.equal("but not for ever",
			[]any{isStop(err), strings.Contains(err.Error(), "--resume"), time.Since(start).Round(time.Hour), s.Pending()},
			[]any{true, true, time.Hour, 0})
	})
}

func TestARequestOverTheEnqueuedLimitFailsAlone(t *testing.T) {
	inWorld(t, func(w *world) {
		_, errs, err := w.settleAll(w.stack(newBoundedQueue(w).config()), append(pages(20), judge(strings.Repeat("x", 50_000))))
		w.equal("the others are answered", []any{err, countIf(errs, isNil), w.batchSizes()}, []any{nil, 20, []int{20}})
		w.equal("its error", []bool{isStop(errs[20]), strings.Contains(errs[20].Error(), "Limit: 9,000")}, []bool{false, true})
	})
}
