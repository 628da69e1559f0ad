package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
)

const (
	firstPoll = 500 * time.Millisecond
	maxPoll   = time.Minute
	// maxMissedPolls lets a batch that takes hours outlast a few minutes without a network.
	maxMissedPolls = 12
	// maxBatchTries bounds how often a request is sent while it expires, goes missing or meets a passing failure.
	maxBatchTries = 3
)

// Settle runs one round of batches: it submits what Ask has queued, waits for
// every open batch and puts the results in the journal. The caller then asks
// again, and settles again while anything is pending; that is also how expired
// requests, those of a batch that was refused as too large, and those that did
// not fit under the cap get their next turn.
// progress may be nil. Only one Settle may run at a time.
func (s *Stack) Settle(ctx context.Context, progress func(done, total int)) error {
	var balance eval.Balance
	if s.capped() {
		var err error
		if balance, err = s.config.Account.Balance(ctx, time.Now()); err != nil {
			return stop(err)
		}
	}
	unsent, refusal := s.admit(balance)
	if len(unsent) == 0 && len(s.batches.open) == 0 {
		return refusal
	}
	err := s.await(ctx, unsent, progress)
	s.forget(slices.Concat(unsent...))
	if err != nil && ctx.Err() != nil {
		return ctx.Err()
	}
	return stop(err)
}

// await submits each model's unsent items as room allows, and takes them off that list.
// It polls, soon at first and then less often, until all are sent and no batch is open.
func (s *Stack) await(ctx context.Context, unsent [][]*item, progress func(done, total int)) (err error) {
	total := s.Pending()
	for wait := firstPoll; ; wait = min(wait*3/2, maxPoll) {
		for i, items := range unsent {
			if len(items) == 0 {
				continue
			}
			if unsent[i], err = s.submit(ctx, items); err != nil {
				return err
			}
			if len(unsent[i]) < len(items) {
				wait = firstPoll
			}
		}
		done := total - s.Pending()
		for _, b := range s.batches.open {
			done += b.done
		}
		if progress != nil {
			progress(done, total)
		}
		if len(s.batches.open) == 0 && !slices.ContainsFunc(unsent, func(items []*item) bool { return len(items) > 0 }) {
			return nil
		}
		if err := sleep(ctx, wait); err != nil {
			return err
		}
		for _, b := range slices.Clone(s.batches.open) {
			err := s.poll(ctx, b)
			if _, transient := errors.AsType[*llm.Transient](err); transient && b.missedPolls < maxMissedPolls {
				b.missedPolls++
				continue
			}
			if err != nil {
				return fmt.Errorf("batch %s: %w", cmp.Or(b.ID, "whose submission was cut off"), err)
			}
			b.missedPolls = 0
		}
	}
}

// poll asks after a batch, and collects and closes it if it has ended.
func (s *Stack) poll(ctx context.Context, b *batch) error {
	r, batcher, err := s.batcher(b.Model)
	if err != nil {
		return err
	}
	if b.ID == "" {
		return s.findBatch(ctx, batcher, b)
	}
	state, err := batcher.PollBatch(ctx, b.ID)
	if err == nil && !state.Ended {
		b.done = min(state.Done, len(b.Items))
		return nil
	}
	results := newHarvest(b, state)
	if err == nil {
		err = batcher.BatchResults(ctx, state, func(key string, reply llm.Reply, failure error) error {
			return s.collect(ctx, r, results, key, reply, failure)
		})
	}
	if err != nil && !errors.Is(err, llm.ErrBatchGone) {
		return err
	}
	again, err := s.learnEnqueuedLimit(ctx, b, state)
	if err != nil {
		return err
	}
	if again {
		clear(results.unanswered) // none of them was tried
	}
	if err := s.close(ctx, results); err != nil {
		return err
	}
	return s.batches.limits[b.Model].stuck(state)
}

// harvest is a batch while its results are being read.
type harvest struct {
	*batch
	// unanswered has the items with no reply so far, and failures says why.
	unanswered map[string]*item
	failures   map[string]error
	// missing is the failure of an item that has no result in a batch that ran, or nil if the batch itself failed.
	missing error
}

func newHarvest(b *batch, state llm.BatchState) *harvest {
	h := &harvest{batch: b, unanswered: map[string]*item{}, failures: map[string]error{}}
	absent := fmt.Errorf("%s: batch %s: %s", b.Model, b.ID, state.Failure)
	if state.Failure == "" {
		absent = &llm.Transient{Err: fmt.Errorf("%s: batch %s has no result for this request", b.Model, b.ID)}
		h.missing = absent
	}
	for _, it := range b.Items {
		h.unanswered[it.Key], h.failures[it.Key] = it, absent
	}
	return h
}

// collect takes one result. Unknown ids, and second replies to one request, are ignored.
func (s *Stack) collect(ctx context.Context, r *route, h *harvest, key string, reply llm.Reply, failure error) error {
	it := h.unanswered[key]
	if it == nil {
		return nil
	}
	if failure != nil {
		h.failures[key] = failure
		return nil
	}
	delete(h.unanswered, key)
	earlier, err := s.recall(ctx, key)
	// A download that broke off, here or in an earlier process, has billed this reply already.
	if err != nil || earlier != nil && earlier.Batch == h.ID {
		return err
	}
	paid := it.Worst
	if !reply.Uncounted {
		paid.Tokens, paid.Uncounted = reply.Tokens, false
	}
	reply.CostUSD = r.listPrice(reply)
	h.paidUSD += s.bill.atMost(paid)
	s.repeated(paid, it.Repeats)
	return s.record(ctx, key, entry{Reply: reply, Redo: it.Redo, Batch: h.ID}, paid, earlier)
}

// close settles the fate of the requests that got no reply, and marks the batch as done with.
func (s *Stack) close(ctx context.Context, h *harvest) error {
	// The replies must be safe before the record that could fetch them again is gone.
	if err := s.flush(ctx); err != nil {
		return err
	}
	var lost []*item
	s.batches.mu.Lock()
	for key, it := range h.unanswered {
		if errors.Is(h.failures[key], h.missing) || llm.MaybeBilled(h.failures[key]) {
			lost = append(lost, it)
		}
		s.batches.tries[key]++
		failure, transient := errors.AsType[*llm.Transient](h.failures[key])
		if !transient {
			s.batches.failed[key] = h.failures[key]
		} else if s.batches.tries[key] >= maxBatchTries {
			s.batches.failed[key] = fmt.Errorf("%w (%d batches)", failure.Err, maxBatchTries)
		}
	}
	s.batches.mu.Unlock()
	if err := s.loseItems(ctx, h.batch, lost); err != nil {
		return err
	}
	return s.closeBatch(ctx, h.batch)
}

// closeBatch replaces a batch's reservation with the cost of its replies, and takes it off the open ones.
func (s *Stack) closeBatch(ctx context.Context, b *batch) error {
	s.batches.mu.Lock()
	s.batches.open = slices.DeleteFunc(s.batches.open, func(open *batch) bool { return open == b })
	s.batches.mu.Unlock()
	s.forget(b.Items)
	if err := s.payBatch(ctx, b, b.paidUSD); err != nil {
		return err
	}
	return s.saveBatch(ctx, b.closed())
}
