package store

import (
	"context"
	"database/sql"
	"time"
)

// Share is a run that is open to workers. It needs PostgreSQL, where its tables are named "shares" and "share_…".
// Its ID is also the id of a journal, which is deleted when the run is closed.
type Share struct {
	ID, RunID string
	// Silence is the time since the coordinator's last heartbeat.
	Silence time.Duration
}

const sinceHeartbeat = `(extract(epoch FROM now() - beat_at) * 1e9)::bigint`

// OpenShare opens a run to workers. spec is what a worker needs in order to join it.
func (s *Store) OpenShare(ctx context.Context, id, runID string, spec []byte) error {
	_, err := s.writer.exec(ctx, `INSERT INTO shares (id, run_id, beat_at, offer) VALUES ($1, $2, now(), $3)`, id, runID, spec)
	return wrapError("opening the run to workers", err)
}

// KeepShare records the coordinator's heartbeat, and reports whether the distributed run is still open.
func (s *Store) KeepShare(ctx context.Context, id string) (bool, error) {
	changed, err := s.writer.exec(ctx, `UPDATE shares SET beat_at = now() WHERE id = $1`, id)
	return changed > 0, wrapError("recording the coordinator's heartbeat", err)
}

// Shares returns the open distributed runs.
func (s *Store) Shares(ctx context.Context) ([]Share, error) {
	found, err := queryAll(ctx, s.reader, func(rows *sql.Rows, sh *Share) error { return rows.Scan(&sh.ID, &sh.RunID, &sh.Silence) },
		`SELECT id, run_id, `+sinceHeartbeat+` FROM shares`)
	return found, wrapError("looking for runs", err)
}

// ShareOffer returns the spec that a distributed run was opened with, or ErrNotFound.
func (s *Store) ShareOffer(ctx context.Context, id string) (spec []byte, err error) {
	err = s.reader.queryRow(ctx, `SELECT offer FROM shares WHERE id = $1`, []any{id}, &spec)
	return spec, wrapError("reading a distributed run", err)
}

// CloseShare deletes a distributed run with its journal, worker statuses and task results.
func (s *Store) CloseShare(ctx context.Context, id string) error {
	_, err := s.writer.exec(ctx, `
		WITH journal AS (DELETE FROM journal_entries WHERE run_id = $1)
		DELETE FROM shares WHERE id = $1`, id)
	return wrapError("closing the run to workers", err)
}

// AbandonShares stops the workers that still work on a run for a dead coordinator.
// It backdates the coordinator's heartbeat, so the workers see the distributed run as expired and delete it.
func (s *Store) AbandonShares(ctx context.Context, runID string) error {
	if s.pool == nil {
		return nil
	}
	defer s.NotifyWorkers(ctx)
	_, err := s.writer.exec(ctx, `UPDATE shares SET beat_at = now() - interval '1 day' WHERE run_id = $1`, runID)
	return wrapError("closing the run to workers", err)
}

// ShareWorker is what one worker last reported about a distributed run.
type ShareWorker struct {
	Name    string
	State   []byte
	Silence time.Duration
}

// whereRunIsOpen ends the SELECT of an insert, so that a write to a closed distributed run does nothing.
const whereRunIsOpen = ` FROM shares WHERE id = $1 FOR KEY SHARE `

// SaveShareWorker records a worker's heartbeat and its state in a distributed run.
func (s *Store) SaveShareWorker(ctx context.Context, id, worker string, state []byte) error {
	_, err := s.writer.exec(ctx, `INSERT INTO share_workers (share, worker, beat_at, state) SELECT id, $2, now(), $3`+whereRunIsOpen+
		`ON CONFLICT (share, worker) DO UPDATE SET beat_at = now(), state = excluded.state`, id, worker, state)
	return wrapError("recording the worker's heartbeat", err)
}

// ShareWorkers returns the status of each worker that has seen a distributed run, in order of name.
func (s *Store) ShareWorkers(ctx context.Context, id string) ([]ShareWorker, error) {
	found, err := queryAll(ctx, s.reader, func(rows *sql.Rows, w *ShareWorker) error {
		return rows.Scan(&w.Name, &w.State, &w.Silence)
	}, `SELECT worker, state, `+sinceHeartbeat+` FROM share_workers WHERE share = $1 ORDER BY worker`, id)
	return found, wrapError("looking for workers", err)
}

// Outcome is the result of one task of a distributed run.
type Outcome struct {
	Task int64
	Body []byte
}

// SaveOutcome stores a task's result, unless the task already has one.
func (s *Store) SaveOutcome(ctx context.Context, id string, o Outcome) error {
	_, err := s.writer.exec(ctx, `INSERT INTO share_outcomes (share, task, body) SELECT id, $2, $3`+whereRunIsOpen+
		`ON CONFLICT DO NOTHING`, id, o.Task, o.Body)
	return wrapError("returning a result", err)
}

// Outcomes deletes the results of the tasks in seen, and returns the others.
// Since a result is deleted only after the caller has seen it, a broken connection cannot lose one.
func (s *Store) Outcomes(ctx context.Context, id string, seen []int64) ([]Outcome, error) {
	found, err := queryAll(ctx, s.reader, func(rows *sql.Rows, o *Outcome) error { return rows.Scan(&o.Task, &o.Body) }, `
		WITH seen AS (DELETE FROM share_outcomes WHERE share = $1 AND task = ANY($2))
		SELECT task, body FROM share_outcomes WHERE share = $1 AND task <> ALL($2)`, id, append([]int64{}, seen...))
	return found, wrapError("collecting results", err)
}
