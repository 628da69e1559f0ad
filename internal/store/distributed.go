package store

import (
	"context"
	"database/sql"
	"time"
)

// DistributedRun is a run that is open to workers. It needs PostgreSQL, where its tables are named "shares" and "share_…".
// Its ID is also the id of a journal, which is deleted when the run is closed.
type DistributedRun struct {
	ID, RunID string
	// SinceHeartbeat is the time since the coordinator's last heartbeat.
	SinceHeartbeat time.Duration
}

const sinceHeartbeat = `(extract(epoch FROM now() - beat_at) * 1e9)::bigint`

// OpenDistributedRun opens a run to workers. spec is what a worker needs in order to join it.
func (s *Store) OpenDistributedRun(ctx context.Context, id, runID string, spec []byte) error {
	_, err := s.writer.exec(ctx, `INSERT INTO shares (id, run_id, beat_at, offer) VALUES ($1, $2, now(), $3)`, id, runID, spec)
	return wrapError("opening the run to workers", err)
}

// CoordinatorHeartbeat records the coordinator's heartbeat, and reports whether the distributed run is still open.
func (s *Store) CoordinatorHeartbeat(ctx context.Context, id string) (bool, error) {
	changed, err := s.writer.exec(ctx, `UPDATE shares SET beat_at = now() WHERE id = $1`, id)
	return changed > 0, wrapError("recording the coordinator's heartbeat", err)
}

// DistributedRuns returns the open distributed runs.
func (s *Store) DistributedRuns(ctx context.Context) ([]DistributedRun, error) {
	found, err := queryAll(ctx, s.reader, func(rows *sql.Rows, r *DistributedRun) error {
		return rows.Scan(&r.ID, &r.RunID, &r.SinceHeartbeat)
	}, `SELECT id, run_id, `+sinceHeartbeat+` FROM shares`)
	return found, wrapError("looking for runs", err)
}

// DistributedRunSpec returns the spec that a distributed run was opened with, or ErrNotFound.
func (s *Store) DistributedRunSpec(ctx context.Context, id string) (spec []byte, err error) {
	err = s.reader.queryRow(ctx, `SELECT offer FROM shares WHERE id = $1`, []any{id}, &spec)
	return spec, wrapError("reading a distributed run", err)
}

// CloseDistributedRun deletes a distributed run with its journal, worker statuses and task results.
func (s *Store) CloseDistributedRun(ctx context.Context, id string) error {
	_, err := s.writer.exec(ctx, `
		WITH journal AS (DELETE FROM journal_entries WHERE run_id = $1)
		DELETE FROM shares WHERE id = $1`, id)
	return wrapError("closing the run to workers", err)
}

// ExpireDistributedRuns stops the workers that still work on a run for a dead coordinator.
// It backdates the coordinator's heartbeat, so the workers see the distributed run as expired and delete it.
func (s *Store) ExpireDistributedRuns(ctx context.Context, runID string) error {
	if s.pool == nil {
		return nil
	}
	defer s.NotifyWorkers(ctx)
	_, err := s.writer.exec(ctx, `UPDATE shares SET beat_at = now() - interval '1 day' WHERE run_id = $1`, runID)
	return wrapError("closing the run to workers", err)
}

// WorkerStatus is what one worker last reported about a distributed run.
type WorkerStatus struct {
	Name           string
	State          []byte
	SinceHeartbeat time.Duration
}

// whereRunIsOpen ends the SELECT of an insert, so that a write to a closed distributed run does nothing.
const whereRunIsOpen = ` FROM shares WHERE id = $1 FOR KEY SHARE `

// WorkerHeartbeat records a worker's heartbeat and its state in a distributed run.
func (s *Store) WorkerHeartbeat(ctx context.Context, id, worker string, state []byte) error {
	_, err := s.writer.exec(ctx, `INSERT INTO share_workers (share, worker, beat_at, state) SELECT id, $2, now(), $3`+whereRunIsOpen+
		`ON CONFLICT (share, worker) DO UPDATE SET beat_at = now(), state = excluded.state`, id, worker, state)
	return wrapError("recording the worker's heartbeat", err)
}

// WorkerStatuses returns the status of each worker that has seen a distributed run, in order of name.
func (s *Store) WorkerStatuses(ctx context.Context, id string) ([]WorkerStatus, error) {
	found, err := queryAll(ctx, s.reader, func(rows *sql.Rows, w *WorkerStatus) error {
		return rows.Scan(&w.Name, &w.State, &w.SinceHeartbeat)
	}, `SELECT worker, state, `+sinceHeartbeat+` FROM share_workers WHERE share = $1 ORDER BY worker`, id)
	return found, wrapError("looking for workers", err)
}

// TaskResult is the result of one task of a distributed run.
type TaskResult struct {
	Task int64
	Body []byte
}

// SaveTaskResult stores a task's result, unless the task already has one.
func (s *Store) SaveTaskResult(ctx context.Context, id string, o TaskResult) error {
	_, err := s.writer.exec(ctx, `INSERT INTO share_outcomes (share, task, body) SELECT id, $2, $3`+whereRunIsOpen+
		`ON CONFLICT DO NOTHING`, id, o.Task, o.Body)
	return wrapError("returning a result", err)
}

// TaskResults deletes the results of the tasks in seen, and returns the others.
// Since a result is deleted only after the caller has seen it, a broken connection cannot lose one.
func (s *Store) TaskResults(ctx context.Context, id string, seen []int64) ([]TaskResult, error) {
	found, err := queryAll(ctx, s.reader, func(rows *sql.Rows, o *TaskResult) error { return rows.Scan(&o.Task, &o.Body) }, `
		WITH seen AS (DELETE FROM share_outcomes WHERE share = $1 AND task = ANY($2))
		SELECT task, body FROM share_outcomes WHERE share = $1 AND task <> ALL($2)`, id, append([]int64{}, seen...))
	return found, wrapError("collecting results", err)
}
