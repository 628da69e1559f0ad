// Package index stores a long list in a form from which one page can be searched,
// filtered and sorted without reading the rest. An index is built when it is first
// opened, and again when its source has changed. The caller decides what the items mean.
package index

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"

	"golang.org/x/sync/singleflight"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/store"
)

// An index is stored as named parts. Where a kind has several parts, they are numbered from 0.
const (
	headerPart     = "head"
	firstTermsPart = "first-terms"
	termParts      = "terms"
	rowParts       = "rows"
	detailParts    = "details"

	itemsPerPart     = 16
	termPartBytes    = 16 << 10
	positionsPerPart = 8192
	positionBytes    = 4
)

func partName(kind string, n int) string { return kind + "/" + strconv.Itoa(n) }

// Ids and groups are indexed as search terms. Their prefixes start no word, and their fixed length makes a prefix match exact.
func idTerm(id string) string       { return "#" + eval.Fingerprint(id) }
func groupTerm(group string) string { return "@" + eval.Fingerprint(group) }

type header struct {
	Version string `json:"Stamp"`
	// Size counts the items, and Groups those of each group.
	Size   int
	Groups map[string]int
	// Keys names the orders.
	Keys []string
	Meta json.RawMessage `json:"About"`
}

// Index is a stored list.
type Index struct {
	header
	store *store.Store
	key   store.IndexKey
}

// BuildFunc adds a list's items. The index also stores its result, which describes the whole list.
type BuildFunc[M any] func(ctx context.Context, b *Builder) (meta M, err error)

// Cache keeps indexes in a store, and builds each only once at a time. It is safe for concurrent use.
type Cache struct {
	Store    *store.Store
	building singleflight.Group
}

// Open returns the index with this key and version, calling fill to build it if need be.
// version must change whenever fill would give a different result.
func Open[M any](ctx context.Context, cache *Cache, key store.IndexKey, version string, fill BuildFunc[M]) (x *Index, meta M, err error) {
	x, err = cache.read(ctx, key)
	if errors.Is(err, store.ErrNotFound) || err == nil && x.Version != version {
		x.header, err = build(ctx, cache, key, version, fill)
	}
	if err == nil {
		err = json.Unmarshal(x.Meta, &meta)
	}
	return x, meta, err
}

// Has reports whether Open would return at once.
func (c *Cache) Has(ctx context.Context, key store.IndexKey, version string) bool {
	x, err := c.read(ctx, key)
	return err == nil && x.Version == version
}

func (c *Cache) read(ctx context.Context, key store.IndexKey) (*Index, error) {
	x := &Index{store: c.Store, key: key}
	encoded, err := x.part(ctx, headerPart)
	if err == nil {
		err = json.Unmarshal(encoded, &x.header)
	}
	return x, err
}

// build continues after ctx is cancelled, so that reloading a slow page does not start the build again.
func build[M any](ctx context.Context, cache *Cache, key store.IndexKey, version string, fill BuildFunc[M]) (header, error) {
	done := cache.building.DoChan(eval.Fingerprint(key, version), func() (_ any, err error) {
		// net/http does not recover panics in this goroutine, so one would stop the whole server.
		defer func() {
			if cause := recover(); cause != nil {
				err = fmt.Errorf("indexing %s: %v", key.Owner, cause)
			}
		}()
		ctx, b := context.WithoutCancel(ctx), newBuilder()
		meta, err := fill(ctx, b)
		if err != nil {
			return nil, err
		}
		parts, err := b.finish(version, meta)
		if err != nil {
			return nil, err
		}
		return b.header, cache.Store.SaveIndex(ctx, key, parts)
	})
	select {
	case result := <-done:
		built, _ := result.Val.(header)
		return built, result.Err
	case <-ctx.Done():
		return header{}, ctx.Err()
	}
}

func (x *Index) part(ctx context.Context, name string) ([]byte, error) {
	return x.store.IndexPart(ctx, x.key, name)
}

// Rows returns the Row of the items at these positions.
func Rows[T any](ctx context.Context, x *Index, positions ...int) ([]T, error) {
	return read[T](ctx, x, rowParts, positions)
}

// Detail returns the Detail of the item at a position.
func Detail[T any](ctx context.Context, x *Index, position int) (T, error) {
	found, err := read[T](ctx, x, detailParts, []int{position})
	return found[0], err
}

func read[T any](ctx context.Context, x *Index, kind string, positions []int) ([]T, error) {
	found, parts := make([]T, len(positions)), map[int][][]byte{}
	for i, position := range positions {
		n, offset := position/itemsPerPart, position%itemsPerPart
		if parts[n] == nil {
			part, err := x.part(ctx, partName(kind, n))
			if err != nil {
				return found, err
			}
			parts[n] = bytes.Split(part, []byte("\n"))
		}
		if offset >= len(parts[n])-1 { // Another request has rebuilt the index, and it is shorter.
			return found, store.ErrNotFound
		}
		if err := json.Unmarshal(parts[n][offset], &found[i]); err != nil {
			return found, err
		}
	}
	return found, nil
}
