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
	inWorld(t, func(w *world) {
		requests := append(questions(23), judge("0"))
		s := w.stack(Config{Batch: true})
		replies, errs, err := w.settleAll(s, requests)
		w.equal("failures", errors.Join(append(errs, err)...), nil)
		for i, reply := range replies {
			w.equal("reply", []any{reply.Text, reply.Latency, usd(reply.CostUSD)}, []any{requests[i].Messages[0].Content, "0s", callUSD})
		}
		w.equal("split by count", w.batchSizes(), []int{10, 10, 3})
		w.equal("bill", []any{usd(s.SpentUSD()), savings(s)}, []any{0.0069, []any{"cache", 1, callUSD, "batch", 23, 0.0069}})

		next := w.newRun(Config{Batch: true})
		w.askAll(next, requests)
		w.equal("the next run has them cached", next.Pending(), 0)
	})
}

func TestBatchesSplitBySize(t *testing.T) {
	inWorld(t, func(w *world) {
		long := strings.Repeat("x", 400)
		_, errs, _ := w.settleAll(w.stack(Config{Batch: true}), []llm.Request{judge(long + "a"), judge(long + "b"), judge(long + "c"), judge(long + long + long)})
		w.equal("sizes", w.batchSizes(), []int{2, 1})
		w.equal("one too long for any batch", []any{countIf(errs, isNil), isStop(errs[3])}, []any{3, false})
	})
}

func TestFreshRequestsAndEmbeddingsGoLive(t *testing.T) {
	inWorld(t, func(w *world) {
		fresh, embed := judge("a"), judge("b")
		fresh.Fresh, embed.Embed = true, []string{"b"}
		_, errs := w.askAll(w.stack(Config{Batch: true}), []llm.Request{fresh, embed})
		w.equal("answered", countIf(errs, isNil), 2)
	})
}

func TestWhatIsAskedAgain(t *testing.T) {
	inWorld(t, func(w *world) {
		asked := map[string]int{}
		w.handle = func(r llm.Request) (llm.Reply, error) {
			text := r.Messages[0].Content
			asked[text]++
			switch {
			case text == "0" && asked[text] == 1, text == "1":
				return llm.Reply{}, errMissing
			case text == "2" && asked[text] == 1:
				return llm.Reply{}, setback(llm.ServerError, 0)
			case text == "3":
				return llm.Reply{}, errors.New("the prompt is too long")
			}
			return echo(r)
		}
		_, errs, _ := w.settleAll(w.stack(Config{Batch: true}), questions(6))
		w.equal("rounds", w.batchSizes(), []int{6, 3, 1})
		w.equal("errors", errs, []any{nil, "local/acme-2: batch 2 has no result for this request (3 batches)", nil, "the prompt is too long", nil, nil})

		w.handle = echo
		_, errs, _ = w.settleAll(w.stack(Config{Batch: true}), questions(6))
		w.equal("a resumed run asks for the failed ones", []any{w.batchSizes()[3:], countIf(errs, isNil)}, []any{[]int{2}, 6})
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

func TestAnOpenBatchIsPickedUp(t *testing.T) {
	inWorld(t, func(w *world) {
		w.held = true
		s := w.stack(Config{Batch: true, Journal: &crashingJournal{durable: w.journal, writesLeft: 99}})
		var polls []time.Duration
		start := time.Now()
		w.polled = func() error {
			w.equal("stored before the first poll", w.stack(Config{}).Pending(), 5)
			polls = append(polls, time.Since(start))
			return nil
		}
		w.askAll(s, questions(5))
		ctx, cancel := context.WithTimeout(w.Context(), time.Hour)
		defer cancel()
		w.equal("interrupted", s.Settle(ctx, nil), context.DeadlineExceeded)
		w.equal("polls start soon and back off", []bool{polls[0] < 2*time.Second, len(polls) < 80}, []bool{true, true})

		w.held, w.polled = false, nil
		resumed := w.stack(Config{MaxCostUSD: new(0.0036)})
		_, errs := w.askAll(resumed, questions(6))
		w.equal("even a live call waits for the money that the batch holds", countIf(errs, func(err error) bool { return errors.Is(err, llm.ErrPending) }), 6)
		var progress [][2]int
		w.equal("settled", resumed.Settle(w.Context(), func(done, total int) { progress = append(progress, [2]int{done, total}) }), nil)
		_, errs = w.askAll(resumed, questions(6))
		w.equal("collected", []any{countIf(errs, isNil), w.batchSizes(), progress}, []any{6, []int{5}, [][2]int{{0, 5}, {5, 5}}})
	})
}

func TestACrashWhileCollectingBillsNothingTwice(t *testing.T) {
	inWorld(t, func(w *world) {
		_, _, err := w.settleAll(w.stack(Config{Batch: true, Journal: &crashingJournal{durable: w.journal, writesLeft: 3}}), questions(5))
		w.equal("stopped", isStop(err), true)
		resumed := w.stack(Config{Batch: true})
		_, errs, _ := w.settleAll(resumed, questions(5))
		w.equal("resumed", []any{countIf(errs, isNil), w.batchSizes(), resumed.Usage()[0].Calls}, []any{5, []int{5}, 5})
	})
}

func TestPollsThatFail(t *testing.T) {
	inWorld(t, func(w *world) {
		for name, tc := range map[string]struct {
			errs    []error
			batches int
			stops   bool
		}{
			"a short outage": {slices.Repeat([]error{setback(llm.Unreachable, 0)}, 5), 1, false},
			"a long one":     {slices.Repeat([]error{setback(llm.Unreachable, 0)}, 50), 1, true},
			"gone":           {[]error{llm.ErrBatchGone}, 2, false},
		} {
			w.batches, w.polled = nil, func() (err error) {
				if len(tc.errs) > 0 {
					err, tc.errs = tc.errs[0], tc.errs[1:]
				}
				return err
			}
			_, _, err := w.settleAll(w.newRun(Config{Batch: true, CacheMode: "none"}), questions(2))
			w.equal(name, []any{len(w.batches), isStop(err)}, []any{tc.batches, tc.stops})
		}
	})
}

type submitFails struct {
	*world
	err   error
	tries int
}

func (s *submitFails) SubmitBatch(context.Context, [][]byte) (string, error) {
	s.tries++
	return "", s.err
}

func TestASubmissionThatMayHaveArrivedIsNotRepeated(t *testing.T) {
	inWorld(t, func(w *world) {
		for kind, tries := range map[llm.Setback]int{llm.Dropped: 1, llm.ServerError: 6} {
			provider := &submitFails{world: w, err: setback(kind, 0)}
			s := w.newRun(Config{Batch: true, Dial: func(llm.Endpoint) (llm.Asker, error) { return provider, nil }})
			_, _, err := w.settleAll(s, questions(2))
			w.equal("tries", []any{provider.tries, isStop(err), s.Pending()}, []any{tries, true, 0})
		}
	})
}
