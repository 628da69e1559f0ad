package store

import (
	"context"
	"database/sql"
	"time"
)

// lastUseResolution is how precisely an entry's last use is recorded. Thanks to it, most cache hits need no write.
const lastUseResolution = time.Hour

// Cache keeps model replies across runs and processes.
type Cache struct{ store *Store }

// Cache returns the store's cache.
func (s *Store) Cache() *Cache { return &Cache{store: s} }

// Get returns the value under key, and notes that it was used.
func (c *Cache) Get(ctx context.Context, key string) ([]byte, bool, error) {
	var value []byte
	var used time.Time
	err := c.store.reader.queryRow(ctx, `SELECT used_at, value FROM cache WHERE key = $1`, []any{key}, timeColumn{&used}, &value)
	if err == nil && time.Since(used) > lastUseResolution {
		_, err = c.store.writer.exec(ctx, `UPDATE cache SET used_at = $2 WHERE key = $1`, key, time.Now().UnixMicro())
	}
	return ignoreNotFound(value, wrapError("reading the cache", err))
}

// Put stores a model's reply, replacing any under the same key, even if ctx is cancelled.
func (c *Cache) Put(ctx context.Context, key, model string, value []byte) error {
	_, err := c.store.writer.exec(context.WithoutCancel(ctx), `
		INSERT INTO cache (key, model, used_at, value) VALUES ($1, $2, $3, $4)
		ON CONFLICT (key) DO UPDATE SET model = excluded.model, used_at = excluded.used_at, value = excluded.value`,
		key, model, time.Now().UnixMicro(), value)
	return wrapError("writing the cache", err)
}

// CacheStat is what the cache holds of one model.
type CacheStat struct {
	Model   string
	Entries int64
	Bytes   int64
	// LastUsed may be up to an hour early.
	LastUsed time.Time
}

// CacheStats describes the cache, by model in order of name.
func (s *Store) CacheStats(ctx context.Context) ([]CacheStat, error) {
	stats, err := queryAll(ctx, s.reader, func(rows *sql.Rows, c *CacheStat) error {
		return rows.Scan(&c.Model, &c.Entries, &c.Bytes, timeColumn{&c.LastUsed})
	}, `SELECT model, count(*), coalesce(sum(length(value)), 0), max(used_at) FROM cache GROUP BY model ORDER BY model`)
	return stats, wrapError("reading the cache", err)
}

// CountUnusedCache returns how many entries PruneCache would delete with no prefix.
func (s *Store) CountUnusedCache(ctx context.Context, unusedSince time.Time) (n int, err error) {
	err = s.reader.queryRow(ctx, `SELECT count(*) FROM cache WHERE used_at < $1`, []any{unusedSince.UnixMicro()}, &n)
	return n, wrapError("reading the cache", err)
}

// PruneCache deletes the entries whose key starts with prefix and that were not used since a time, give or take an hour.
// It returns how many it deleted.
func (s *Store) PruneCache(ctx context.Context, prefix string, unusedSince time.Time) (int64, error) {
	pruned, err := s.writer.exec(ctx, `DELETE FROM cache WHERE substr(key, 1, length($1)) = $1 AND used_at < $2`,
		prefix, unusedSince.UnixMicro())
	return pruned, wrapError("pruning the cache", err)
}
