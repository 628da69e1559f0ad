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
	submitTimeout = 15 * time.Minute
	// submitGrace is how long a submission may continue after an interrupt.
	submitGrace = 1500 * time.Millisecond
	// clockSkew is how far the provider's clock may be behind ours. A larger value could match the batch of an earlier run.
	clockSkew = 5 * time.Second
)

var errMaybeAccepted = errors.New("the batch may have been accepted: --resume looks for it before it sends the requests again")

// batchReservation returns the reservation for some of a batch's items, under the batch's own name.
func (s *Stack) batchReservation(b *batch, items []*batchItem) eval.Reservation {
	worst := make([]charge, len(items))
	for i, it := range items {
		worst[i] = it.WorstCase
	}
	r := s.newReservation(worst...)
	r.ID, r.Batched = b.key(), true
	return r
}

// sendBatch records that a batch is about to be submitted, reserves its worst case, and only then submits it.
func (s *Stack) sendBatch(ctx context.Context, r *route, batcher llm.Batcher, b *batch, entries [][]byte) error {
	if err := s.saveBatch(ctx, b); err != nil {
		return err
	}
	maybeAccepted := false
	err := s.reserveBatch(ctx, b, s.config.MaxCostUSD)
	if err == nil {
		err = s.retry(ctx, r, func() (err error) {
			b.ID, err = submitOnce(ctx, batcher, entries)
			maybeAccepted = errors.Is(err, errMaybeAccepted) // An interrupt hides the error that retry returns.
			return err
		})
	}
	if err != nil && !maybeAccepted {
		return errors.Join(err, s.finalizeBatch(ctx, b, 0), s.saveBatch(ctx, b.closed()))
	}
	return err
}

// submitOnce continues for a moment after an interrupt, because a batch whose id never arrives may be paid for and lost.
// For the same reason, a submission that may have arrived returns an error that is not retried.
func submitOnce(ctx context.Context, batcher llm.Batcher, entries [][]byte) (string, error) {
	submitting, cancel := context.WithTimeout(context.WithoutCancel(ctx), submitTimeout)
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(submitGrace, cancel) })()
	id, err := batcher.SubmitBatch(submitting, entries)
	if llm.MaybeBilled(err) || err != nil && submitting.Err() != nil {
		return "", fmt.Errorf("%s\n  %w", err.Error(), errMaybeAccepted)
	}
	return id, err
}

func (s *Stack) saveBatch(ctx context.Context, b *batch) error {
	return errors.Join(s.writeJournal(ctx, b.key(), b), s.flushJournal(ctx))
}

// reserveBatch reserves even without a cap. That is cheap, and lets a later --resume with a cap count an interrupted submission.
func (s *Stack) reserveBatch(ctx context.Context, b *batch, capUSD *float64) error {
	if s.config.Account == nil {
		return nil
	}
	r := s.batchReservation(b, b.Items)
	reserved, err := s.config.Account.Reserve(ctx, r, capUSD)
	if reserved || err != nil {
		return stopError(err)
	}
	balance, err := s.config.Account.Balance(ctx, r.At)
	return cmp.Or(stopError(err), s.capError(balance, r.USD))
}

func (s *Stack) finalizeBatch(ctx context.Context, b *batch, usd float64) error {
	if s.config.Account == nil {
		return nil
	}
	return stopError(s.config.Account.Finalize(ctx, eval.Reservation{ID: b.key()}, usd))
}

// markItemsLost permanently counts the worst case of items that may have been billed and have no reply.
func (s *Stack) markItemsLost(ctx context.Context, b *batch, items []*batchItem) error {
	if s.config.Account == nil || len(items) == 0 {
		return nil
	}
	r := s.batchReservation(b, items)
	r.ID += ":lost"
	return stopError(s.config.Account.MarkLost(ctx, r))
}

// findBatch looks for the batch of a submission that was interrupted. It sets b.ID if the provider lists
// exactly one that could be it. Otherwise it closes b, and the next round sends the requests again.
//
// A wrong match costs only time: results are matched to requests by id, and a request with none is sent again.
func (s *Stack) findBatch(ctx context.Context, batcher llm.Batcher, b *batch) error {
	listed, err := batcher.ListBatches(ctx)
	if err != nil {
		return err
	}
	began := time.Unix(b.SubmittedAt, 0)
	listed = slices.DeleteFunc(listed, func(l llm.ListedBatch) bool {
		return l.Created.Before(began.Add(-clockSkew)) || l.Created.After(began.Add(submitTimeout)) ||
			l.Requests != 0 && l.Requests != len(b.Items) || s.batches.knownIDs[l.ID]
	})
	if len(listed) > 1 { // Allowing for clockSkew may have matched the previous batch too.
		listed = slices.DeleteFunc(listed, func(l llm.ListedBatch) bool { return l.Created.Before(began) })
	}
	if len(listed) == 1 {
		b.ID, s.batches.knownIDs[listed[0].ID] = listed[0].ID, true
		return s.saveBatch(ctx, b)
	}
	b.Unconfirmed = len(b.Items)
	s.batches.warnUnconfirmed(b)
	if err := s.markItemsLost(ctx, b, b.Items); err != nil {
		return err
	}
	return s.closeBatch(ctx, b)
}

func (t *batchTracker) warnUnconfirmed(b *batch) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.warnings = append(t.warnings, fmt.Sprintf("a batch of %d requests to %s may have been submitted at %s, as the command stopped, "+
		"but could not be found; if the provider's console shows it, cancel it there, or those requests are paid for twice",
		b.Unconfirmed, b.Model, time.Unix(b.SubmittedAt, 0).UTC().Format("2006-01-02 15:04:05 UTC")))
}

// BatchWarnings returns a warning for each batch that may have been submitted without its id being stored.
func (s *Stack) BatchWarnings() []string {
	s.batches.mu.Lock()
	defer s.batches.mu.Unlock()
	return slices.Clone(s.batches.warnings)
}
