package pipeline

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/assay/assay/internal/llm"
)

func TestABatchedRunEqualsALiveOneAtHalfThePrice(t *testing.T) {
	withFixture(t, func(f *fixture) {
		requests := append(judgeRequests(23), judgeRequest("0"))
		s := f.newStack(Config{Batch: true})
		replies, errs, err := f.askInBatches(s, requests)
		f.equal("failures", errors.Join(append(errs, err)...), nil)
		for i, reply := range replies {
			f.equal("reply", []any{reply.Text, reply.Latency, usd(reply.CostUSD)}, []any{requests[i].Messages[0].Content, "0s", callUSD})
		}
		f.equal("split by count", f.batchSizes(), []int{10, 10, 3})
		f.equal("bill", []any{usd(s.SpentUSD()), savings(s)}, []any{0.0069, []any{"cache", 1, callUSD, "batch", 23, 0.0069}})

		next := f.newRun(Config{Batch: true})
		f.askAll(next, requests)
		f.equal("the next run has them cached", next.Pending(), 0)
	})
}

func TestBatchesSplitBySize(t *testing.T) {
	withFixture(t, func(f *fixture) {
		long := strings.Repeat("x", 400)
		requests := []llm.Request{
			judgeRequest(long + "a"), judgeRequest(long + "b"), judgeRequest(long + "c"), judgeRequest(long + long + long),
		}
		_, errs, _ := f.askInBatches(f.newStack(Config{Batch: true}), requests)
		f.equal("sizes", f.batchSizes(), []int{2, 1})
		f.equal("one too long for any batch", []any{countIf(errs, isNil), isStop(errs[3])}, []any{3, false})
	})
}

func TestFreshRequestsAndEmbeddingsGoLive(t *testing.T) {
	withFixture(t, func(f *fixture) {
		fresh, embed := judgeRequest("a"), judgeRequest("b")
		fresh.Fresh, embed.Embed = true, []string{"b"}
		_, errs := f.askAll(f.newStack(Config{Batch: true}), []llm.Request{fresh, embed})
		f.equal("answered", countIf(errs, isNil), 2)
	})
}

func TestWhichBatchRequestsAreRetried(t *testing.T) {
	withFixture(t, func(f *fixture) {
		asked := map[string]int{}
		f.handle = func(r llm.Request) (llm.Reply, error) {
			text := r.Messages[0].Content
			asked[text]++
			switch {
			case text == "0" && asked[text] == 1, text == "1":
				return llm.Reply{}, errMissing
			case text == "2" && asked[text] == 1:
				return llm.Reply{}, transientError(llm.ServerError, 0)
			case text == "3":
				return llm.Reply{}, errors.New("the prompt is too long")
			}
			return echo(r)
		}
		_, errs, _ := f.askInBatches(f.newStack(Config{Batch: true}), judgeRequests(6))
		f.equal("rounds", f.batchSizes(), []int{6, 3, 1})
		f.equal("errors", errs,
			[]any{nil, "local/acme-2: batch 2 has no result for this request (3 batches)", nil, "the prompt is too long", nil, nil})

		f.handle = echo
		_, errs, _ = f.askInBatches(f.newStack(Config{Batch: true}), judgeRequests(6))
		f.equal("a resumed run asks for the failed ones", []any{f.batchSizes()[3:], countIf(errs, isNil)}, []any{[]int{2}, 6})
	})
}

// crashingJournal loses what was not flushed, and dies at the write that it is told to.
type crashingJournal struct {
	memoryJournal
	durable    *memoryJournal
	writesLeft int
}

func (j *crashingJournal) Put(ctx context.Context, key string, value []byte) error {
	if j.writesLeft--; j.writesLeft < 0 {
		return errors.Join(errors.New("killed"), j.Flush(ctx))
	}
	return j.memoryJournal.Put(ctx, key, value)
}

func (j *crashingJournal) Flush(ctx context.Context) error {
	return j.Each(ctx, "", func(key string, value []byte) error { return j.durable.Put(ctx, key, value) })
}

func TestAnOpenBatchIsResumed(t *testing.T) {
	withFixture(t, func(f *fixture) {
		f.keepOpen = true
		s := f.newStack(Config{Batch: true, Journal: &crashingJournal{durable: f.journal, writesLeft: 99}})
		var polls []time.Duration
		start := time.Now()
		f.pollError = func() error {
			f.equal("stored before the first poll", f.newStack(Config{}).Pending(), 5)
			polls = append(polls, time.Since(start))
			return nil
		}
		f.askAll(s, judgeRequests(5))
		ctx, cancel := context.WithTimeout(f.Context(), time.Hour)
		defer cancel()
		f.equal("interrupted", s.RunBatches(ctx, ignoreProgress), context.DeadlineExceeded)
		f.equal("polls start soon and back off", []bool{polls[0] < 2*time.Second, len(polls) < 80}, []bool{true, true})

		f.keepOpen, f.pollError = false, nil
		resumed := f.newStack(Config{MaxCostUSD: new(0.0036)})
		_, errs := f.askAll(resumed, judgeRequests(6))
		f.equal("even a live call waits for the money that the batch holds",
			countIf(errs, func(err error) bool { return errors.Is(err, llm.ErrPending) }), 6)
		var progress [][2]int
		f.equal("running the batches",
			resumed.RunBatches(f.Context(), func(done, total int) { progress = append(progress, [2]int{done, total}) }), nil)
		_, errs = f.askAll(resumed, judgeRequests(6))
		f.equal("collected", []any{countIf(errs, isNil), f.batchSizes(), progress}, []any{6, []int{5}, [][2]int{{0, 5}, {5, 5}}})
	})
}

func TestACrashWhileCollectingBillsNothingTwice(t *testing.T) {
	withFixture(t, func(f *fixture) {
		_, _, err := f.askInBatches(f.newStack(Config{Batch: true, Journal: &crashingJournal{durable: f.journal, writesLeft: 3}}),
			judgeRequests(5))
		f.equal("stopped", isStop(err), true)
		resumed := f.newStack(Config{Batch: true})
		_, errs, _ := f.askInBatches(resumed, judgeRequests(5))
		f.equal("resumed", []any{countIf(errs, isNil), f.batchSizes(), resumed.Usage()[0].Calls}, []any{5, []int{5}, 5})
	})
}

func TestPollsThatFail(t *testing.T) {
	withFixture(t, func(f *fixture) {
		for name, tc := range map[string]struct {
			errs    []error
			batches int
			stops   bool
		}{
			"a short outage": {slices.Repeat([]error{transientError(llm.Unreachable, 0)}, 5), 1, false},
			"a long one":     {slices.Repeat([]error{transientError(llm.Unreachable, 0)}, 50), 1, true},
			"gone":           {[]error{llm.ErrBatchGone}, 2, false},
		} {
			f.batches, f.pollError = nil, func() (err error) {
				if len(tc.errs) > 0 {
					err, tc.errs = tc.errs[0], tc.errs[1:]
				}
				return err
			}
			_, _, err := f.askInBatches(f.newRun(Config{Batch: true, CacheMode: "none"}), judgeRequests(2))
			f.equal(name, []any{len(f.batches), isStop(err)}, []any{tc.batches, tc.stops})
		}
	})
}

type submitFails struct {
	*fixture
	err      error
	attempts int
}

func (s *submitFails) SubmitBatch(context.Context, [][]byte) (string, error) {
	s.attempts++
	return "", s.err
}

func TestASubmissionThatMayHaveArrivedIsNotRepeated(t *testing.T) {
	withFixture(t, func(f *fixture) {
		for kind, attempts := range map[llm.FailureKind]int{llm.IncompleteReply: 1, llm.ServerError: 6} {
			provider := &submitFails{fixture: f, err: transientError(kind, 0)}
			s := f.newRun(Config{Batch: true, Dial: func(llm.Endpoint) (llm.Asker, error) { return provider, nil }})
			_, _, err := f.askInBatches(s, judgeRequests(2))
			f.equal("attempts", []any{provider.attempts, isStop(err), s.Pending()}, []any{attempts, true, 0})
		}
	})
}
