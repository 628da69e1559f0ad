package cluster

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/assay/assay/internal/store"
)

// retryTimeout is how long Persist goes on trying.
const retryTimeout = 30 * time.Second

// ErrStoreDown is wrapped by the error of an operation that Persist gave up on.
var ErrStoreDown = errors.New("the store is not answering")

// Retry repeats a store operation until it works, ctx ends or half a minute has passed.
func Retry(ctx context.Context, operation func(context.Context) error) error {
	giveUp := time.Now().Add(retryTimeout)
	for wait := 50 * time.Millisecond; ; wait = min(2*wait, time.Second) {
		err := operation(ctx)
		if err == nil {
			return nil
		}
		if time.Now().After(giveUp) || !sleep(ctx, wait) {
			return fmt.Errorf("%w: %w", ErrStoreDown, err)
		}
	}
}

// Cache is the store's cache, with Prefix before each key.
type Cache struct {
	Store  *store.Store
	Prefix string
}

// Get looks a reply up.
func (c Cache) Get(ctx context.Context, key string) (value []byte, found bool, err error) {
	err = Retry(ctx, func(ctx context.Context) (err error) {
		value, found, err = c.Store.Cache().Get(ctx, c.Prefix+key)
		return err
	})
	return value, found, err
}

// Put keeps a reply.
func (c Cache) Put(ctx context.Context, key, model string, value []byte) error {
	return Retry(ctx, func(ctx context.Context) error { return c.Store.Cache().Put(ctx, c.Prefix+key, model, value) })
}

// Limiter is the store's rate limit.
type Limiter struct{ Store *store.Store }

// Wait returns when it is the caller's turn.
func (l Limiter) Wait(ctx context.Context, key string, perMinute float64) error {
	err := Retry(ctx, func(ctx context.Context) error { return l.Store.Limiter().Wait(ctx, key, perMinute) })
	if ctx.Err() != nil { // A long queue for a turn is no fault of the store.
		return ctx.Err()
	}
	return err
}

// Journal is a run's journal.
type Journal struct{ *store.SharedJournal }

// Get returns the value last put under key by any process.
func (j Journal) Get(ctx context.Context, key string) (value []byte, found bool, err error) {
	err = Retry(ctx, func(ctx context.Context) (err error) {
		value, found, err = j.SharedJournal.Get(ctx, key)
		return err
	})
	return value, found, err
}

// Put commits a value.
func (j Journal) Put(ctx context.Context, key string, value []byte) error {
	return Retry(ctx, func(ctx context.Context) error { return j.SharedJournal.Put(ctx, key, value) })
}

// Add commits a value unless its key has another, and reports whether it did.
func (j Journal) Add(ctx context.Context, key string, value []byte) (added bool, err error) {
	err = Retry(ctx, func(ctx context.Context) (err error) {
		added, err = j.SharedJournal.Add(ctx, key, value)
		return err
	})
	return added, err
}
