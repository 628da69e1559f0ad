package pipeline

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
)

// batchItem is one request that is queued for a batch, or is in an open one.
type batchItem struct {
	Key string `json:"key"`
	// WorstCase is the request's charge until its result gives the real token counts.
	WorstCase  charge `json:"worst"`
	Resumption int    `json:"redo,omitzero"`
	// Duplicates counts the equal requests that share this one's reply.
	Duplicates int `json:"repeats,omitzero"`
	encoded    []byte
	kind       string
}

// batch is the journal's record of a submission. Its items are dropped once their results are in.
type batch struct {
	// Name is assay's name for the batch. ID is the provider's, and is empty until the provider has answered. SubmittedAt is a Unix time.
	Name        string       `json:"name,omitempty"`
	SubmittedAt int64        `json:"began,omitzero"`
	ID          string       `json:"id"`
	Model       string       `json:"model"`
	Items       []*batchItem `json:"items"`
	// OnlyOpen is true if the run had no other batch open for this model when this one was submitted.
	OnlyOpen bool `json:"alone,omitzero"`
	// Unconfirmed counts the requests of a submission that was interrupted and whose batch was not found.
	Unconfirmed int `json:"unconfirmed,omitzero"`
	// paidUSD is the most that the replies which this process has collected can have cost.
	paidUSD float64
	// done counts the requests that the provider has dealt with, and missedPolls the polls in a row that failed.
	done, missedPolls int
}

func (b *batch) key() string { return batchPrefix + b.Model + ":" + cmp.Or(b.Name, b.ID) }

// closed returns the record of a batch that has nothing left to collect.
func (b *batch) closed() *batch {
	return &batch{Name: b.Name, SubmittedAt: b.SubmittedAt, ID: b.ID, Model: b.Model, Unconfirmed: b.Unconfirmed}
}

// batchTracker is the state of a run's batched requests.
type batchTracker struct {
	mu    sync.Mutex
	queue []*batchItem
	open  []*batch
	// waiting has the items of queue and open, by key.
	waiting map[string]*batchItem
	// failed and attempts are not stored, so a resumed run retries every request.
	failed   map[string]error
	attempts map[string]int
	// limits is by model. Only RunBatches uses it.
	limits map[string]*queueLimit
	// knownIDs has the provider's ids of all the run's batches. Only Restore and RunBatches use it.
	knownIDs map[string]bool
	warnings []string
}

// usesBatch reports whether a call goes into a batch. The gate's retries come in many short rounds
// and embeddings cost little, so both are sent live.
func (s *Stack) usesBatch(c *call) bool { return s.config.Batch && !c.Fresh && c.Embed == nil }

// statusOf returns ErrPending for a request that is waiting, the error of one that will not be retried, and otherwise nil.
func (b *batchTracker) statusOf(key string) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	it := b.waiting[key]
	if it == nil {
		return b.failed[key]
	}
	// The duplicates of an item that is already submitted were counted before the run was interrupted.
	if it.encoded != nil {
		it.Duplicates++
	}
	return llm.ErrPending
}

func (s *Stack) enqueue(c *call) error {
	batcher, err := c.route.batcher()
	if err != nil {
		return stopError(err)
	}
	encoded, err := batcher.BatchEntry(c.key, c.Request)
	if err != nil {
		return err
	}
	if _, maxBytes := batcher.BatchLimits(); len(encoded) > maxBytes {
		return fmt.Errorf("the request has %d bytes, and a whole batch may have only %d", len(encoded), maxBytes)
	}
	kind := batcher.BatchKind(encoded)
	it := &batchItem{Key: c.key, WorstCase: c.worstCharge(fromBatch), Resumption: c.Resumption, encoded: encoded, kind: kind}
	s.batches.mu.Lock()
	defer s.batches.mu.Unlock()
	s.batches.queue, s.batches.waiting[c.key] = append(s.batches.queue, it), it
	return llm.ErrPending
}

// restoreBatch loads a batch from the journal.
func (s *Stack) restoreBatch(b *batch) {
	if s.batches.knownIDs[b.ID] = true; b.Unconfirmed > 0 {
		s.batches.warnUnconfirmed(b)
	}
	if len(b.Items) == 0 {
		return
	}
	s.batches.mu.Lock()
	defer s.batches.mu.Unlock()
	s.batches.open = append(s.batches.open, b)
	for _, it := range b.Items {
		s.batches.waiting[it.Key] = it
	}
}

// Pending returns the number of requests that wait for RunBatches. After Restore it
// can be above 0 even in a run that does not batch.
func (s *Stack) Pending() int {
	s.batches.mu.Lock()
	defer s.batches.mu.Unlock()
	return len(s.batches.waiting)
}

// takeQueue empties the queue and returns the items that fit under the cap, by model.
// It discards the rest, which the caller queues again in the next round.
func (s *Stack) takeQueue(balance eval.Balance) (byModel [][]*batchItem, capErr error) {
	s.batches.mu.Lock()
	defer s.batches.mu.Unlock()
	index := map[string]int{}
	for _, it := range s.batches.queue {
		worst := s.bill.worstCaseCost(it.WorstCase)
		if !s.fitsCap(balance, worst) {
			delete(s.batches.waiting, it.Key)
			capErr = cmp.Or(capErr, s.capError(balance, worst))
			continue
		}
		balance.ReservedUSD += worst
		i, ok := index[it.WorstCase.BillKey.Model]
		if !ok {
			i, byModel = len(byModel), append(byModel, nil)
			index[it.WorstCase.BillKey.Model] = i
		}
		byModel[i] = append(byModel[i], it)
	}
	s.batches.queue = nil
	return byModel, capErr
}

// removeWaiting marks items as no longer pending, whatever their outcome.
func (s *Stack) removeWaiting(items []*batchItem) {
	s.batches.mu.Lock()
	defer s.batches.mu.Unlock()
	for _, it := range items {
		delete(s.batches.waiting, it.Key)
	}
}

func (s *Stack) batcher(name string) (*route, llm.Batcher, error) {
	r, err := s.route(name)
	if err != nil {
		return nil, nil, err
	}
	batcher, err := r.batcher()
	return r, batcher, err
}

func (b *batchTracker) anyOpen() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return len(b.open) > 0
}

// submit sends as many of one model's items as may go now, in as few batches as
// the provider's limits allow. It returns those that it did not send.
func (s *Stack) submit(ctx context.Context, items []*batchItem) ([]*batchItem, error) {
	r, batcher, err := s.batcher(items[0].WorstCase.BillKey.Model)
	if err != nil {
		return items, err
	}
	limit, err := s.queueLimitFor(ctx, r.name)
	if err != nil {
		return items, err
	}
	maxEntries, maxBytes := batcher.BatchLimits()
	slices.SortStableFunc(items, func(a, b *batchItem) int { return strings.Compare(a.kind, b.kind) })
	for len(items) > 0 && ctx.Err() == nil {
		open := slices.ContainsFunc(s.batches.open, func(b *batch) bool { return b.Model == r.name })
		room := min(limit.itemsThatFit(items, open), maxEntries)
		if room == 0 {
			break
		}
		var entries [][]byte
		for size := 0; len(entries) < room; {
			next := items[len(entries)]
			if size += len(next.encoded); size > maxBytes || next.kind != items[0].kind {
				break
			}
			entries = append(entries, next.encoded)
		}
		b := &batch{Name: rand.Text(), SubmittedAt: time.Now().Unix(), Model: r.name, Items: items[:len(entries)], OnlyOpen: !open}
		if err := s.sendBatch(ctx, r, batcher, b, entries); err != nil {
			return items, fmt.Errorf("submitting a batch: %w", err)
		}
		items = items[len(entries):]
		s.batches.mu.Lock()
		s.batches.open, s.batches.knownIDs[b.ID] = append(s.batches.open, b), true
		for _, it := range b.Items {
			it.encoded = nil
		}
		s.batches.mu.Unlock()
		if err := s.saveBatch(ctx, b); err != nil {
			return items, fmt.Errorf("batch %s was submitted but its id could not be stored: %w", b.ID, err)
		}
	}
	return items, ctx.Err()
}
