package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/interrupt"
	"github.com/assay/assay/internal/llm"
)

const (
	firstPoll = 500 * time.Millisecond
	maxPoll   = time.Minute
	// maxMissedPolls lets a batch that takes hours survive a few minutes without a network.
	maxMissedPolls = 12
	// maxBatchAttempts limits how often a request is sent if it keeps expiring, going missing or failing with a transient error.
	maxBatchAttempts = 3
)

// RunBatches runs one round of batches: it submits what Ask has queued, waits for every open batch and writes the results to the journal.
// The caller then makes its requests again, and runs another round while any is pending. That also resends the requests that
// expired, that were in a batch rejected as too large, or that did not fit under the cap.
// Only one round may run at a time.
func (s *Stack) RunBatches(ctx context.Context, progress func(done, total int)) error {
	var balance eval.Balance
	if s.capped() {
		var err error
		if balance, err = s.config.Account.Balance(ctx, time.Now()); err != nil {
			return stopError(err)
		}
	}
	unsent, capErr := s.takeQueue(balance)
	if len(unsent) == 0 && len(s.batches.open) == 0 {
		return capErr
	}
	err := s.submitAndPoll(ctx, unsent, progress)
	s.removeWaiting(slices.Concat(unsent...))
	if err != nil && ctx.Err() != nil {
		return ctx.Err()
	}
	return stopError(err)
}

// submitAndPoll submits each model's unsent items as its queue limit allows, and removes them from unsent.
// It polls, often at first and then less often, until all are sent and no batch is open.
func (s *Stack) submitAndPoll(ctx context.Context, unsent [][]*batchItem, progress func(done, total int)) (err error) {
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
		progress(done, total)
		if len(s.batches.open) == 0 && !slices.ContainsFunc(unsent, func(items []*batchItem) bool { return len(items) > 0 }) {
			return nil
		}
		if err := interrupt.Sleep(ctx, wait); err != nil {
			return err
		}
		for _, b := range slices.Clone(s.batches.open) {
			err := s.poll(ctx, b)
			if _, transient := errors.AsType[*llm.TransientError](err); transient && b.missedPolls < maxMissedPolls {
				b.missedPolls++
				continue
			}
			if err != nil {
				return fmt.Errorf("batch %s: %w", cmp.Or(b.ID, "whose submission was interrupted"), err)
			}
			b.missedPolls = 0
		}
	}
}

// poll gets the state of a batch. If the batch has ended, it collects the results and closes the batch.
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
	results := newBatchResults(b, state)
	if err == nil {
		err = batcher.BatchResults(ctx, state, func(key string, reply llm.Reply, failure error) error {
			return s.collectResult(ctx, r, results, key, reply, failure)
		})
	}
	if err != nil && !errors.Is(err, llm.ErrBatchGone) {
		return err
	}
	again, err := s.updateQueueLimit(ctx, b, state)
	if err != nil {
		return err
	}
	if again {
		clear(results.unanswered) // The provider ran none of them, so they do not count as attempts.
	}
	if err := s.finishBatch(ctx, results); err != nil {
		return err
	}
	return s.batches.limits[b.Model].checkTimesFull(state)
}

// batchResults tracks a batch while its results are being read.
type batchResults struct {
	*batch
	// unanswered has the items with no reply so far, and failures says why.
	unanswered map[string]*batchItem
	failures   map[string]error
	// missing is the failure of an item that has no result in a batch that ran, or nil if the batch itself failed.
	missing error
}

func newBatchResults(b *batch, state llm.BatchState) *batchResults {
	results := &batchResults{batch: b, unanswered: map[string]*batchItem{}, failures: map[string]error{}}
	absent := fmt.Errorf("%s: batch %s: %s", b.Model, b.ID, state.Failure)
	if state.Failure == "" {
		absent = &llm.TransientError{Err: fmt.Errorf("%s: batch %s has no result for this request", b.Model, b.ID)}
		results.missing = absent
	}
	for _, it := range b.Items {
		results.unanswered[it.Key], results.failures[it.Key] = it, absent
	}
	return results
}

// collectResult bills and stores one result. It ignores unknown ids, and second replies to one request.
func (s *Stack) collectResult(ctx context.Context, r *route, results *batchResults, key string, reply llm.Reply, failure error) error {
	it := results.unanswered[key]
	if it == nil {
		return nil
	}
	if failure != nil {
		results.failures[key] = failure
		return nil
	}
	delete(results.unanswered, key)
	earlier, err := s.readEntry(ctx, key)
	// An interrupted download, in this process or an earlier one, may have billed this reply already.
	if err != nil || earlier != nil && earlier.Batch == results.ID {
		return err
	}
	paid := it.WorstCase
	if !reply.Uncounted {
		paid.Tokens, paid.Uncounted = reply.Tokens, false
	}
	reply.CostUSD = r.listCostUSD(reply)
	results.paidUSD += s.bill.worstCaseCost(paid)
	s.countDuplicates(paid, it.Duplicates)
	return s.saveEntry(ctx, key, replyEntry{Reply: reply, Resumption: it.Resumption, Batch: results.ID}, paid, earlier)
}

// finishBatch decides which requests without a reply have failed and which will be retried, and then closes the batch.
func (s *Stack) finishBatch(ctx context.Context, results *batchResults) error {
	// Commit the replies before closing the batch's record, which is the only way to fetch them again.
	if err := s.flushJournal(ctx); err != nil {
		return err
	}
	var lost []*batchItem
	s.batches.mu.Lock()
	for key, it := range results.unanswered {
		if errors.Is(results.failures[key], results.missing) || llm.MaybeBilled(results.failures[key]) {
			lost = append(lost, it)
		}
		s.batches.attempts[key]++
		failure, transient := errors.AsType[*llm.TransientError](results.failures[key])
		if !transient {
			s.batches.failed[key] = results.failures[key]
		} else if s.batches.attempts[key] >= maxBatchAttempts {
			s.batches.failed[key] = fmt.Errorf("%w (%d batches)", failure.Err, maxBatchAttempts)
		}
	}
	s.batches.mu.Unlock()
	if err := s.markItemsLost(ctx, results.batch, lost); err != nil {
		return err
	}
	return s.closeBatch(ctx, results.batch)
}

// closeBatch replaces a batch's reservation with the cost of its replies, and removes it from the open batches.
func (s *Stack) closeBatch(ctx context.Context, b *batch) error {
	s.batches.mu.Lock()
	s.batches.open = slices.DeleteFunc(s.batches.open, func(open *batch) bool { return open == b })
	s.batches.mu.Unlock()
	s.removeWaiting(b.Items)
	if err := s.finalizeBatch(ctx, b, b.paidUSD); err != nil {
		return err
	}
	return s.saveBatch(ctx, b.closed())
}
