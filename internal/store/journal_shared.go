package store

import (
	"context"
	"database/sql"
	"strings"
	"sync"
)

const putEntry = `
	INSERT INTO journal_entries (run_id, key, value) VALUES ($1, $2, $3)
	ON CONFLICT (run_id, key) DO UPDATE SET value = excluded.value`

// SharedJournal is a journal that several processes use at once. It keeps a row for each entry: every Put is committed and
// every Get is a query. It sees what a Journal committed before its first use, and a Journal sees what it wrote before that was opened.
type SharedJournal struct {
	store *Store
	runID string

	mu        sync.Mutex
	converted bool
}

// SharedJournal returns a run's journal for use by several processes.
func (s *Store) SharedJournal(runID string) *SharedJournal {
	return &SharedJournal{store: s, runID: runID}
}

// Get returns the value last put under key by any process.
func (j *SharedJournal) Get(ctx context.Context, key string) ([]byte, bool, error) {
	if err := j.convertBlocks(ctx); err != nil {
		return nil, false, err
	}
	return j.store.readEntry(ctx, j.runID, key)
}

// Put commits a value, replacing any under the same key, even if ctx is cancelled.
func (j *SharedJournal) Put(ctx context.Context, key string, value []byte) error {
	ctx = context.WithoutCancel(ctx)
	if err := j.convertBlocks(ctx); err != nil {
		return err
	}
	_, err := j.store.writer.exec(ctx, putEntry, j.runID, []byte(key), value)
	return wrapError("writing the journal", err)
}

// Add stores the value unless the key has a different one. It reports whether the key now has this value.
func (j *SharedJournal) Add(ctx context.Context, key string, value []byte) (bool, error) {
	ctx = context.WithoutCancel(ctx)
	if err := j.convertBlocks(ctx); err != nil {
		return false, err
	}
	changed, err := j.store.writer.exec(ctx, putEntry+` WHERE journal_entries.value = excluded.value`, j.runID, []byte(key), value)
	return changed > 0, wrapError("writing the journal", err)
}

// Each calls fn once for each key that starts with prefix. It stops at fn's first error.
func (j *SharedJournal) Each(ctx context.Context, prefix string, fn func(key string, value []byte) error) error {
	if err := j.convertBlocks(ctx); err != nil {
		return err
	}
	return j.store.eachEntry(ctx, j.runID, prefix, fn)
}

// Flush does nothing, since nothing waits to be written.
func (j *SharedJournal) Flush(context.Context) error { return nil }

// convertBlocks turns the blocks that a Journal left into entries, once.
func (j *SharedJournal) convertBlocks(ctx context.Context) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.converted {
		return nil
	}
	err := j.store.writer.transact(ctx, func(tx *sql.Tx) error {
		return eachBlock(ctx, tx, j.runID, func(id int64, block journalBlock) error {
			// If two processes convert at once, only one deletes the block, and only that one writes its entries.
			if n, err := rowsAffected(tx.ExecContext(ctx, `DELETE FROM journal_blocks WHERE id = $1`, id)); n == 0 {
				return err
			}
			for key, value := range block.entries() {
				if _, err := tx.ExecContext(ctx, putEntry, j.runID, key, value); err != nil {
					return err
				}
			}
			return nil
		})
	})
	j.converted = err == nil
	return wrapError("sharing the journal", err)
}

func (s *Store) readEntry(ctx context.Context, runID, key string) ([]byte, bool, error) {
	var value []byte
	err := s.reader.queryRow(ctx, `SELECT value FROM journal_entries WHERE run_id = $1 AND key = $2`, []any{runID, []byte(key)}, &value)
	return ignoreNotFound(value, wrapError("reading the journal", err))
}

func (s *Store) eachEntry(ctx context.Context, runID, prefix string, fn func(key string, value []byte) error) error {
	type row struct{ key, value []byte }
	// Keys are never empty, so starting from a zero byte skips none.
	from := []byte(max(prefix, "\x00"))
	for {
		page, err := queryAll(ctx, s.reader, func(rows *sql.Rows, r *row) error { return rows.Scan(&r.key, &r.value) },
			`SELECT key, value FROM journal_entries WHERE run_id = $1 AND key >= $2 ORDER BY key LIMIT $3`, runID, from, pageRows)
		if err != nil {
			return wrapError("reading the journal", err)
		}
		for _, r := range page {
			if !strings.HasPrefix(string(r.key), prefix) {
				return nil
			}
			if err := fn(string(r.key), r.value); err != nil {
				return err
			}
		}
		if len(page) < pageRows {
			return nil
		}
		from = append(page[len(page)-1].key, 0)
	}
}
