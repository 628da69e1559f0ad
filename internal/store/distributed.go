package store

import (
	"context"
	"database/sql"
	"time"
)

// Share is a run that is open to workers, on PostgreSQL. Its id also names a
// journal, which ends with it.
type Share struct {
	ID, RunID string
	// Silence is the time since the run's process last said that it is alive.
	Silence time.Duration
}

const sinceHeartbeat = `(extract(epoch FROM now() - beat_at) * 1e9)::bigint`

// OpenShare offers a run to workers.
func (s *Store) OpenShare(ctx context.Context, id, runID string, offer []byte) error {
	_, err := s.writer.exec(ctx, `INSERT INTO shares (id, run_id, beat_at, offer) VALUES ($1, $2, now(), $3)`, id, runID, offer)
	return wrapError("offering the run to workers", err)
}

// KeepShare says that a share's process is alive, and reports whether the share is still open.
func (s *Store) KeepShare(ctx context.Context, id string) (bool, error) {
	changed, err := s.writer.exec(ctx, `UPDATE shares SET beat_at = now() WHERE id = $1`, id)
	return changed > 0, wrapError("keeping the run open", err)
}

// Shares returns the open shares.
func (s *Store) Shares(ctx context.Context) ([]Share, error) {
	found, err := queryAll(ctx, s.reader, func(rows *sql.Rows, sh *Share) error { return rows.Scan(&sh.ID, &sh.RunID, &sh.Silence) },
		`SELECT id, run_id, `+sinceHeartbeat+` FROM shares`)
	return found, wrapError("looking for runs", err)
}

// ShareOffer returns what OpenShare was given, or ErrNotFound.
func (s *Store) ShareOffer(ctx context.Context, id string) (offer []byte, err error) {
	err = s.reader.queryRow(ctx, `SELECT offer FROM shares WHERE id = $1`, []any{id}, &offer)
	return offer, wrapError("reading a run's offer", err)
}

// CloseShare deletes a share and all that belongs to it.
func (s *Store) CloseShare(ctx context.Context, id string) error {
	_, err := s.writer.exec(ctx, `
		WITH journal AS (DELETE FROM journal_entries WHERE run_id = $1)
		DELETE FROM shares WHERE id = $1`, id)
	return wrapError("taking the run back from workers", err)
}

// AbandonShares stops the workers that still help a dead process with a run. They delete its share as they would an old one.
func (s *Store) AbandonShares(ctx context.Context, runID string) error {
	if s.pool == nil {
		return nil
	}
	_, err := s.writer.exec(ctx, `UPDATE shares SET beat_at = now() - interval '1 day' WHERE run_id = $1`, runID)
	return wrapError("taking the run back from workers", err)
}

// ShareWorker is a worker that has seen a share.
type ShareWorker struct {
	Name    string
	State   []byte
	Silence time.Duration
}

// whereRunIsOpen ends an insert's values, so that a write to a closed share does nothing.
const whereRunIsOpen = ` FROM shares WHERE id = $1 FOR KEY SHARE `

// SaveShareWorker says that a worker is alive, and how it stands with a share.
func (s *Store) SaveShareWorker(ctx context.Context, id, worker string, state []byte) error {
	_, err := s.writer.exec(ctx, `INSERT INTO share_workers (share, worker, beat_at, state) SELECT id, $2, now(), $3`+whereRunIsOpen+
		`ON CONFLICT (share, worker) DO UPDATE SET beat_at = now(), state = excluded.state`, id, worker, state)
	return wrapError("answering a run's offer", err)
}

// ShareWorkers returns the workers that have seen a share, by name.
func (s *Store) ShareWorkers(ctx context.Context, id string) ([]ShareWorker, error) {
	found, err := queryAll(ctx, s.reader, func(rows *sql.Rows, w *ShareWorker) error { return rows.Scan(&w.Name, &w.State, &w.Silence) },
		`SELECT worker, state, `+sinceHeartbeat+` FROM share_workers WHERE share = $1 ORDER BY worker`, id)
	return found, wrapError("looking for workers", err)
}

// Outcome is what became of one task of a share.
type Outcome struct {
	Task int64
	Body []byte
}

// SaveOutcome keeps a task's first outcome.
func (s *Store) SaveOutcome(ctx context.Context, id string, o Outcome) error {
	_, err := s.writer.exec(ctx, `INSERT INTO share_outcomes (share, task, body) SELECT id, $2, $3`+whereRunIsOpen+`ON CONFLICT DO NOTHING`, id, o.Task, o.Body)
	return wrapError("returning a result", err)
}

// Outcomes deletes the outcomes of the tasks in seen, and returns the others.
// So one is never lost with an answer that did not arrive.
func (s *Store) Outcomes(ctx context.Context, id string, seen []int64) ([]Outcome, error) {
	found, err := queryAll(ctx, s.reader, func(rows *sql.Rows, o *Outcome) error { return rows.Scan(&o.Task, &o.Body) }, `
		WITH seen AS (DELETE FROM share_outcomes WHERE share = $1 AND task = ANY($2))
		SELECT task, body FROM share_outcomes WHERE share = $1 AND task <> ALL($2)`, id, append([]int64{}, seen...))
	return found, wrapError("collecting results", err)
}
