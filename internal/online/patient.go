package online

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/store"
)

// patience is how long scoring waits for a database that is restarting, so as
// not to throw away a verdict that has been paid for.
const patience = 30 * time.Second

var errStoreDown = errors.New("the store is not answering")

// persist repeats a store operation until it works, ctx ends or patience runs out.
func persist(ctx context.Context, operation func(context.Context) error) error {
	giveUp := time.Now().Add(patience)
	for wait := 50 * time.Millisecond; ; wait = min(2*wait, time.Second) {
		err := operation(ctx)
		if err == nil {
			return nil
		}
		if time.Now().After(giveUp) || !pause(ctx, wait) {
			return fmt.Errorf("%w: %w", errStoreDown, err)
		}
	}
}

// pause waits, and reports false if ctx ended first.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return ctx.Err() == nil
	case <-ctx.Done():
		return false
	}
}

// patient is the store's cache and rate limit, with persist around them.
type patient struct {
	store *store.Store
	suite string
}

// cachePrefix marks the verdicts on a suite's events, which may quote them and so expire with them.
func cachePrefix(suite string) string { return "online:" + eval.Fingerprint(suite) + ":" }

func (p patient) Get(ctx context.Context, key string) (value []byte, found bool, err error) {
	err = persist(ctx, func(ctx context.Context) (err error) {
		value, found, err = p.store.Cache().Get(ctx, cachePrefix(p.suite)+key)
		return err
	})
	return value, found, err
}

func (p patient) Put(ctx context.Context, key, model string, value []byte) error {
	return persist(ctx, func(ctx context.Context) error {
		return p.store.Cache().Put(ctx, cachePrefix(p.suite)+key, model, value)
	})
}

func (p patient) Wait(ctx context.Context, key string, perMinute float64) error {
	err := persist(ctx, func(ctx context.Context) error { return p.store.Limiter().Wait(ctx, key, perMinute) })
	if ctx.Err() != nil { // A long queue for a turn is no fault of the store.
		return ctx.Err()
	}
	return err
}
