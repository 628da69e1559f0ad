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
	*fixture
	limit, bytesPerToken, maxEntries int
	failure                          llm.BatchState
	// othersUntil is when other people's batches stop filling the queue. lag is how long an ended batch still counts.
	othersUntil time.Time
	lag         time.Duration

	ends     []time.Time
	tokens   []int
	rejected int
}

func newBoundedQueue(f *fixture) *boundedQueue {
	return &boundedQueue{fixture: f, limit: 9000, bytesPerToken: 4, maxEntries: 1000, failure: llm.BatchState{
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
		q.rejected++
		return fmt.Sprint("rejected-", q.rejected), nil
	}
	q.ends, q.tokens = append(q.ends, time.Now().Add(time.Hour)), append(q.tokens, tokens)
	return q.fixture.SubmitBatch(ctx, entries)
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
	return q.fixture.BatchResults(ctx, state, fn)
}

// longRequests are requests of about 1,000 bytes.
func longRequests(n int) (all []llm.Request) {
	for i := range n {
		all = append(all, judgeRequest(fmt.Sprintf("%1000d", i)))
	}
	return all
}

func TestABatchOverTheQueueLimitIsSplit(t *testing.T) {
	onlyACode := llm.BatchState{Ended: true, Failure: "no", FailureCode: "token_limit_exceeded"}
	for name, tc := range map[string]struct {
		change   func(*boundedQueue)
		sizes    []int
		rejected int
	}{
		"prose":                 {func(*boundedQueue) {}, []int{25, 25, 25, 25}, 1},
		"denser text":           {func(q *boundedQueue) { q.bytesPerToken = 2 }, []int{12, 12, 12, 12, 12, 12, 3, 12, 12, 1}, 2},
		"only a code":           {func(q *boundedQueue) { q.failure = onlyACode }, []int{25, 25, 25, 25}, 2},
		"several batches":       {func(q *boundedQueue) { q.maxEntries = 30 }, []int{30, 25, 25, 20}, 3},
		"a queue slow to empty": {func(q *boundedQueue) { q.lag = 90 * time.Second }, []int{25, 25, 25, 25}, 4},
	} {
		t.Run(name, func(t *testing.T) {
			withFixture(t, func(f *fixture) {
				q := newBoundedQueue(f)
				tc.change(q)
				config := q.config()
				config.MaxCostUSD = new(1.0)
				s := f.newStack(config)
				_, errs, err := f.askInBatches(s, longRequests(100))
				f.equal("failures", errors.Join(append(errs, err)...), nil)
				f.equal("batch sizes", f.batchSizes(), tc.sizes)
				f.equal("rejected", q.rejected, tc.rejected)
				f.equal("paid once, and nothing is held", []any{len(f.calls), usd(s.SpentUSD()), usd(f.remainingUSD(s))},
					[]any{100, 0.03, 0.97})
			})
		})
	}
}

func TestSplitBatchesContinueAfterAResume(t *testing.T) {
	withFixture(t, func(f *fixture) {
		q := newBoundedQueue(f)
		config := q.config()
		config.Journal = &crashingJournal{durable: f.journal, writesLeft: 999}
		s := f.newStack(config)
		f.askAll(s, longRequests(100))
		f.equal("the rejection", s.RunBatches(f.Context(), ignoreProgress), nil)
		f.askAll(s, longRequests(100))
		ctx, cancel := context.WithTimeout(f.Context(), 90*time.Minute)
		defer cancel()
		var progress [2]int
		f.equal("interrupted", s.RunBatches(ctx, func(done, total int) { progress = [2]int{done, total} }), context.DeadlineExceeded)
		f.equal("in the second batch", []any{progress, s.Pending()}, []any{[2]int{25, 100}, 25})

		resumed := f.newStack(q.config())
		_, errs, _ := f.askInBatches(resumed, longRequests(100))
		f.equal("resumed", []any{countIf(errs, isNil), f.batchSizes(), q.rejected, resumed.Usage()[0].Calls},
			[]any{100, []int{25, 25, 25, 25}, 1, 100})
	})
}

func TestAQueueThatOthersFill(t *testing.T) {
	withFixture(t, func(f *fixture) {
		q := newBoundedQueue(f)
		q.othersUntil = time.Now().Add(20 * time.Minute)
		_, errs, _ := f.askInBatches(f.newStack(q.config()), longRequests(5))
		f.equal("is waited for", []any{countIf(errs, isNil), f.batchSizes()}, []any{5, []int{5}})

		start := time.Now()
		q.othersUntil = start.Add(24 * time.Hour)
		s := f.newRun(q.config())
		_, _, err := f.askInBatches(s, longRequests(100))
		f.equal("but not for ever",
			[]any{isStop(err), strings.Contains(err.Error(), "--resume"), time.Since(start).Round(time.Hour), s.Pending()},
			[]any{true, true, time.Hour, 0})
	})
}

func TestARequestOverTheQueueLimitFailsAlone(t *testing.T) {
	withFixture(t, func(f *fixture) {
		requests := append(longRequests(20), judgeRequest(strings.Repeat("x", 50_000)))
		s, errs := f.newStack(newBoundedQueue(f).config()), make([]error, len(requests))
		var err error
		for pending := true; pending && err == nil; {
			// One at a time, since the long request's place in the queue decides how the others are split.
			for i, request := range requests {
				_, errs[i] = s.Ask(f.Context(), request)
			}
			if pending = s.Pending() > 0; pending {
				err = s.RunBatches(f.Context(), ignoreProgress)
			}
		}
		f.equal("the others are answered", []any{err, countIf(errs, isNil), f.batchSizes()}, []any{nil, 20, []int{20}})
		f.equal("its error", []bool{isStop(errs[20]), strings.Contains(errs[20].Error(), "Limit: 9,000")}, []bool{false, true})
	})
}
