package store

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"sync"
	"time"
)

const (
	resultBlockBytes = 256 << 10
	resultBlockAge   = time.Second
	// backupOffset is added to the indexes of a run's backup, which puts them below all others.
	backupOffset int64 = -1 << 40
)

// ResultWriter stores a run's results in order, many to a row.
type ResultWriter struct {
	store *Store
	runID string

	mu     sync.Mutex
	block  []byte
	stored int // lines in the store
	lines  int // lines in block
	timer  *time.Timer
}

// WriteResults deletes a run's results and returns a writer of the new ones.
func (s *Store) WriteResults(ctx context.Context, runID string) (*ResultWriter, error) {
	if _, err := s.writer.exec(ctx, `DELETE FROM result_blocks WHERE run_id = $1 AND first_index >= 0`, runID); err != nil {
		return nil, wrapError("clearing the run's results", err)
	}
	return &ResultWriter{store: s, runID: runID}, nil
}

// Add copies one eval.Result, encoded as a line of JSON with or without its
// newline. The line is in the store within a second.
func (w *ResultWriter) Add(ctx context.Context, line []byte) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.block = append(append(w.block, bytes.TrimSuffix(line, []byte("\n"))...), '\n')
	w.lines++
	if len(w.block) >= resultBlockBytes {
		return w.flush(ctx)
	}
	if w.lines == 1 {
		w.timer = time.AfterFunc(resultBlockAge, func() {
			w.mu.Lock()
			defer w.mu.Unlock()
			_ = w.flush(ctx) // The lines stay, so the next flush reports the error if it persists.
		})
	}
	return nil
}

// Close stores the remaining lines, even if ctx is cancelled.
func (w *ResultWriter) Close(ctx context.Context) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.flush(ctx)
}

func (w *ResultWriter) flush(ctx context.Context) error {
	if w.lines == 0 {
		return nil
	}
	if w.timer != nil {
		w.timer.Stop()
	}
	_, err := w.store.writer.exec(context.WithoutCancel(ctx), `
		INSERT INTO result_blocks (run_id, first_index, body) VALUES ($1, $2, $3)
		ON CONFLICT (run_id, first_index) DO UPDATE SET body = excluded.body`, w.runID, w.stored, w.block)
	if err != nil {
		return wrapError("storing results", err)
	}
	w.stored, w.lines, w.block = w.stored+w.lines, 0, w.block[:0]
	return nil
}

// ResultLines yields a run's results in order, each without its newline. The caller may keep the slices.
// No connection is held while the loop's body runs.
func (s *Store) ResultLines(ctx context.Context, runID string) iter.Seq2[[]byte, error] {
	return s.linesFrom(ctx, runID, 0)
}

// BackupLines is ResultLines for the results that BeginRun backed up.
func (s *Store) BackupLines(ctx context.Context, runID string) iter.Seq2[[]byte, error] {
	return s.linesFrom(ctx, runID, backupOffset)
}

func (s *Store) linesFrom(ctx context.Context, runID string, first int64) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		for next := first; ; {
			var block []byte
			err := s.reader.queryRow(ctx, `SELECT body FROM result_blocks WHERE run_id = $1 AND first_index = $2`,
				[]any{runID, next}, &block)
			if err != nil {
				if !errors.Is(err, ErrNotFound) {
					yield(nil, wrapError("reading results", err))
				}
				return
			}
			for line := range bytes.Lines(block) {
				if next++; !yield(line[:len(line)-1], nil) {
					return
				}
			}
		}
	}
}

// ResultLine returns the result at an index counted from 0, or ErrNotFound.
func (s *Store) ResultLine(ctx context.Context, runID string, index int) ([]byte, error) {
	var at int
	var block []byte
	err := s.reader.queryRow(ctx, `
		SELECT first_index, body FROM result_blocks WHERE run_id = $1 AND first_index BETWEEN 0 AND $2
		ORDER BY first_index DESC LIMIT 1`, []any{runID, index}, &at, &block)
	for line := range bytes.Lines(block) {
		if at == index {
			return line[:len(line)-1], nil
		}
		at++
	}
	return nil, fmt.Errorf("result %d of run %q: %w", index, runID, cmp.Or(err, ErrNotFound))
}
