package cluster

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/interrupt"
	"github.com/assay/assay/internal/store"
)

const retryTimeout = 30 * time.Second

// ErrStoreDown is wrapped by the error of an operation that Retry gave up on.
var ErrStoreDown = errors.New("the store is not answering")

// Retry repeats a store operation until it succeeds, ctx ends or 30 seconds have passed, so that work survives a
// restart of the database. The types below give the call pipeline the store's shared state, with Retry around each method.
func Retry(ctx context.Context, operation func() error) error {
	deadline := time.Now().Add(retryTimeout)
	for wait := 50 * time.Millisecond; ; wait = min(2*wait, time.Second) {
		err := operation()
		if err == nil {
			return nil
		}
		if time.Now().After(deadline) || interrupt.Sleep(ctx, wait) != nil {
			return fmt.Errorf("%w: %w", ErrStoreDown, err)
		}
	}
}

// retryValue is Retry for an operation that returns a value.
func retryValue[T any](ctx context.Context, operation func() (T, error)) (value T, err error) {
	err = Retry(ctx, func() (err error) {
		value, err = operation()
		return err
	})
	return value, err
}

// retryGet is Retry for a look-up by key.
func retryGet(ctx context.Context, get func(context.Context, string) ([]byte, bool, error), key string) (v []byte, found bool, err error) {
	err = Retry(ctx, func() (err error) {
		v, found, err = get(ctx, key)
		return err
	})
	return v, found, err
}

// Account is the store's record of what is spent and reserved.
type Account struct{ *store.Account }

// Reserve commits a reservation, unless it could exceed the cost cap.
func (a Account) Reserve(ctx context.Context, r eval.Reservation, capUSD *float64) (reserved bool, err error) {
	return retryValue(ctx, func() (bool, error) { return a.Account.Reserve(ctx, r, capUSD) })
}

// Finalize replaces a reservation with what its calls cost.
func (a Account) Finalize(ctx context.Context, r eval.Reservation, usd float64) error {
	return Retry(ctx, func() error { return a.Account.Finalize(ctx, r, usd) })
}

// MarkLost records that the cost of some calls will never be known.
func (a Account) MarkLost(ctx context.Context, r eval.Reservation) error {
	return Retry(ctx, func() error { return a.Account.MarkLost(ctx, r) })
}

// Balance returns what counts against the cost cap.
func (a Account) Balance(ctx context.Context, at time.Time) (eval.Balance, error) {
	return retryValue(ctx, func() (eval.Balance, error) { return a.Account.Balance(ctx, at) })
}

// Cache is the store's cache, with Prefix before each key.
type Cache struct {
	Store  *store.Store
	Prefix string
}

// Get returns a cached reply.
func (c Cache) Get(ctx context.Context, key string) (value []byte, found bool, err error) {
	return retryGet(ctx, c.Store.Cache().Get, c.Prefix+key)
}

// Put caches a reply.
func (c Cache) Put(ctx context.Context, key, model string, value []byte) error {
	return Retry(ctx, func() error { return c.Store.Cache().Put(ctx, c.Prefix+key, model, value) })
}

// Limiter is the rate limit that all processes on a store share.
type Limiter struct{ Store *store.Store }

// Wait returns when the rate limit allows another call.
func (l Limiter) Wait(ctx context.Context, key string, perMinute float64) error {
	err := Retry(ctx, func() error { return l.Store.WaitForTurn(ctx, key, perMinute) })
	if ctx.Err() != nil { // A timeout while waiting does not mean that the store is down.
		return ctx.Err()
	}
	return err
}

// runJournal is a run's journal, which all its workers share.
type runJournal struct{ *store.SharedJournal }

func (j runJournal) Get(ctx context.Context, key string) (value []byte, found bool, err error) {
	return retryGet(ctx, j.SharedJournal.Get, key)
}

func (j runJournal) Put(ctx context.Context, key string, value []byte) error {
	return Retry(ctx, func() error { return j.SharedJournal.Put(ctx, key, value) })
}

func (j runJournal) Add(ctx context.Context, key string, value []byte) (added bool, err error) {
	return retryValue(ctx, func() (bool, error) { return j.SharedJournal.Add(ctx, key, value) })
}
