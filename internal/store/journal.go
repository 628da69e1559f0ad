package store

import (
	"bytes"
	"context"
	"errors"
	"hash/maphash"
	"strings"
	"sync"
	"time"
)

// journalDelay is the longest that an entry waits to be committed.
const journalDelay = 50 * time.Millisecond

// The locations of an entry that is not in a committed block. Any other location is a block's id.
const (
	inPending int64 = 0
	inEntries int64 = -1
)

// Journal keeps one run's model replies by key, for one process. It is safe for concurrent use. It buffers entries, and commits
// each buffer as one row, a journalBlock. A row for each entry, as SharedJournal needs, takes about four times the CPU time on SQLite.
type Journal struct {
	store        *Store
	runID        string
	maxUnflushed int

	// writing serializes Put and Flush, and is held during a commit. Get needs only mu.
	writing   sync.Mutex
	unflushed int
	timer     *time.Timer

	mu        sync.Mutex
	seed      maphash.Seed
	locations map[uint64]int64 // by the key's hash
	pending   journalBlock
	// recent caches blocks, so that a resumed run does not read a block again for each of its entries.
	recent [16]struct {
		id    int64
		block journalBlock
	}
}

// Journal opens a run's journal, with whatever it already holds. A crash loses
// at most maxUnflushed entries, none of them older than 50 ms.
func (s *Store) Journal(ctx context.Context, runID string, maxUnflushed int) (*Journal, error) {
	j := &Journal{store: s, runID: runID, maxUnflushed: max(1, maxUnflushed), seed: maphash.MakeSeed(), locations: map[uint64]int64{}}
	err := s.eachEntry(ctx, runID, "", func(key string, _ []byte) error {
		j.locations[maphash.String(j.seed, key)] = inEntries
		return nil
	})
	if err != nil {
		return nil, err
	}
	err = eachBlock(ctx, s.reader, runID, func(id int64, block journalBlock) error {
		j.setLocations(block, id)
		return nil
	})
	return j, err
}

func (j *Journal) setLocations(block journalBlock, id int64) {
	for key := range block.entries() {
		j.locations[maphash.Bytes(j.seed, key)] = id
	}
}

// Get returns the value last put under key. A key that was never put costs no query.
func (j *Journal) Get(ctx context.Context, key string) ([]byte, bool, error) {
	j.mu.Lock()
	id, known := j.locations[maphash.String(j.seed, key)]
	block := j.pending
	slot := &j.recent[uint64(id)%uint64(len(j.recent))]
	if id != inPending {
		block = slot.block
	}
	cached := id == inPending || slot.id == id
	j.mu.Unlock()
	if !known {
		return nil, false, nil
	}
	if !cached {
		err := j.store.reader.queryRow(ctx, `SELECT body FROM journal_blocks WHERE id = $1`, []any{id}, (*[]byte)(&block))
		if errors.Is(err, ErrNotFound) { // A SharedJournal wrote it, or has since converted its block.
			return j.store.readEntry(ctx, j.runID, key)
		}
		if err != nil {
			return nil, false, wrapError("reading the journal", err)
		}
		j.mu.Lock()
		slot.id, slot.block = id, block
		j.mu.Unlock()
	}
	value, found := block.find(key)
	return bytes.Clone(value), found, nil
}

// Put copies a value into the journal, replacing any under the same key. A
// cancelled ctx does not stop it: the reply has been paid for.
func (j *Journal) Put(ctx context.Context, key string, value []byte) error {
	j.writing.Lock()
	defer j.writing.Unlock()
	j.mu.Lock()
	j.pending = j.pending.add(key, value)
	j.locations[maphash.String(j.seed, key)] = inPending
	j.mu.Unlock()
	if j.unflushed++; j.unflushed >= j.maxUnflushed {
		return j.commit(ctx)
	}
	if j.timer == nil {
		j.timer = time.AfterFunc(journalDelay, func() {
			j.writing.Lock()
			defer j.writing.Unlock()
			j.timer = nil
			_ = j.commit(ctx) // The entries stay, so the next commit reports the error if it persists.
		})
	}
	return nil
}

// Flush commits every entry put so far.
func (j *Journal) Flush(ctx context.Context) error {
	j.writing.Lock()
	defer j.writing.Unlock()
	return j.commit(ctx)
}

func (j *Journal) commit(ctx context.Context) error {
	if j.unflushed == 0 {
		return nil
	}
	var id int64
	err := j.store.writer.queryRow(context.WithoutCancel(ctx), `INSERT INTO journal_blocks (run_id, body) VALUES ($1, $2) RETURNING id`,
		[]any{j.runID, []byte(j.pending)}, &id)
	if err != nil {
		return wrapError("writing the journal", err)
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	j.setLocations(j.pending, id)
	// A Get may still be reading the old buffer.
	j.pending, j.unflushed = make(journalBlock, 0, len(j.pending)+len(j.pending)/4), 0
	return nil
}

// Each calls fn once for each key that starts with prefix, with its latest
// value and in no set order. It stops at fn's first error.
func (j *Journal) Each(ctx context.Context, prefix string, fn func(key string, value []byte) error) error {
	if err := j.Flush(ctx); err != nil {
		return err
	}
	visit := func(id int64, key string, value []byte) error {
		j.mu.Lock()
		latest := j.locations[maphash.String(j.seed, key)] == id
		j.mu.Unlock()
		if !latest {
			return nil
		}
		return fn(key, value)
	}
	err := j.store.eachEntry(ctx, j.runID, prefix, func(key string, value []byte) error { return visit(inEntries, key, value) })
	if err != nil {
		return err
	}
	return eachBlock(ctx, j.store.reader, j.runID, func(id int64, block journalBlock) error {
		values := map[string][]byte{}
		for key, value := range block.entries() {
			if key := string(key); strings.HasPrefix(key, prefix) {
				values[key] = value
			}
		}
		for key, value := range values {
			if err := visit(id, key, value); err != nil {
				return err
			}
		}
		return nil
	})
}

// Close commits what is left, even if ctx is cancelled.
func (j *Journal) Close(ctx context.Context) error {
	j.writing.Lock()
	defer j.writing.Unlock()
	if j.timer != nil {
		j.timer.Stop()
		j.timer = nil
	}
	return j.commit(ctx)
}

// DeleteJournal deletes a run's journal, however it was written.
func (s *Store) DeleteJournal(ctx context.Context, runID string) error {
	return wrapError("deleting the journal", s.writer.execAll(ctx,
		newStep(`DELETE FROM journal_blocks WHERE run_id = $1`, runID),
		newStep(`DELETE FROM journal_entries WHERE run_id = $1`, runID)))
}
