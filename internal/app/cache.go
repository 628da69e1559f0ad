package app

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"strings"
	"time"

	"github.com/assay/assay/internal/store"
)

// CacheContents is what a store's cache holds, by model.
type CacheContents struct {
	// Store names the store, with no password.
	Store  string
	Models []store.CacheStat
}

// ErrNoStore is the error of a use case on the cache where there is no store. None is created, since a wrong folder is the likelier cause.
var ErrNoStore = errors.New("there is no store")

func (a *App) openExistingStore(ctx context.Context) (*store.Store, error) {
	// A location with either mark may hold a password, so only the store may name it.
	if _, err := os.Stat(a.StoreLocation); errors.Is(err, fs.ErrNotExist) && !strings.Contains(a.StoreLocation, "://") &&
		!strings.Contains(a.StoreLocation, "=") {
		return nil, ErrNoStore
	}
	return store.Open(ctx, a.StoreLocation)
}

// CacheStats says what the cache holds.
func (a *App) CacheStats(ctx context.Context) (CacheContents, error) {
	st, err := a.openExistingStore(ctx)
	if err != nil {
		return CacheContents{}, err
	}
	defer st.Close()
	models, err := st.CacheStats(ctx)
	return CacheContents{st.String(), models}, err
}

// PruneRequest asks for the cached replies that no run has used since Before to be deleted.
type PruneRequest struct {
	Before time.Time
	// Runs also deletes the runs, reports and comparisons from before then.
	Runs bool
	// Confirm is shown the plan. Nothing is deleted unless it returns true.
	Confirm func(PrunePlan) (bool, error)
}

// PrunePlan is what PruneCache would delete from Store. Prunable is empty unless the request has Runs.
type PrunePlan struct {
	Store     string
	Responses int
	store.Prunable
}

// PruneResult is what PruneCache deleted, and what is Left.
type PruneResult struct {
	Responses, Runs         int64
	BytesBefore, BytesAfter int64
	Left                    CacheContents
}

// PruneCache deletes what is old, and gives the space back. The result is nil if the plan was not confirmed.
func (a *App) PruneCache(ctx context.Context, request PruneRequest) (*PruneResult, error) {
	st, err := a.openExistingStore(ctx)
	if err != nil {
		return nil, err
	}
	defer st.Close()
	plan := PrunePlan{Store: st.String()}
	if plan.Responses, err = st.CountUnusedCache(ctx, request.Before); err == nil && request.Runs {
		plan.Prunable, err = st.Prunable(ctx, request.Before)
	}
	if err != nil {
		return nil, err
	}
	if confirmed, err := request.Confirm(plan); !confirmed || err != nil {
		return nil, err
	}
	result := &PruneResult{Left: CacheContents{Store: plan.Store}}
	if result.BytesBefore, err = st.Size(ctx); err != nil {
		return nil, err
	}
	if result.Responses, err = st.PruneCache(ctx, "", request.Before); err == nil && request.Runs {
		result.Runs, err = st.PruneRuns(ctx, request.Before)
	}
	if err != nil {
		return nil, err
	}
	// The deletion stands, and the store uses the space again, so this is no failure.
	if err := st.Compact(ctx); err != nil && ctx.Err() == nil {
		a.warn("the space was not given back (%s); prune again later", err)
	}
	if result.BytesAfter, err = st.Size(ctx); err != nil {
		return nil, errors.Join(err, ctx.Err())
	}
	result.Left.Models, err = st.CacheStats(ctx)
	return result, err
}
