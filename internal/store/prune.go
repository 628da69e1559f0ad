package store

import (
	"context"
	"database/sql"
	"errors"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// Prunable is what PruneRuns would delete.
type Prunable struct {
	Runs []string
	// Unfinished counts those of Runs that could still be resumed.
	Unfinished int
	// Journals are those that an interrupted compare or calibrate left behind.
	Journals []string
	// Documents counts them by kind.
	Documents map[string]int
	// Live lists the runs and journals that are old enough, but stay because their process is alive.
	Live []string

	documents []Document
}

// oldJournals selects journals by the time of their last call, which is in their account. One with no account has no known age, and stays.
const oldJournals = `SELECT suite FROM spending WHERE day = '' AND held_at > 0 AND held_at < $1 AND suite NOT IN (SELECT id FROM runs)
	AND (EXISTS (SELECT 1 FROM journal_blocks WHERE run_id = suite) OR EXISTS (SELECT 1 FROM journal_entries WHERE run_id = suite))`

// Prunable lists the runs, journals and documents from before a time, except those of live processes.
func (s *Store) Prunable(ctx context.Context, before time.Time) (p Prunable, err error) {
	dead := func(query string) (ids []string, _ error) {
		old, err := queryAll(ctx, s.reader, scanColumn[string], query+` ORDER BY 1`, before.UnixMicro())
		for _, id := range old {
			switch live, err := s.Locked(ctx, id); {
			case err != nil:
				return nil, err
			case live:
				p.Live = append(p.Live, id)
			default:
				ids = append(ids, id)
			}
		}
		return ids, wrapError("listing old runs", err)
	}
	if p.Runs, err = dead(`SELECT id FROM runs WHERE started_at < $1`); err != nil {
		return p, err
	}
	unfinished, err := queryAll(ctx, s.reader, scanColumn[string], `SELECT id FROM runs WHERE started_at < $1 AND in_progress`,
		before.UnixMicro())
	if err != nil {
		return p, wrapError("listing old runs", err)
	}
	p.Unfinished = len(slices.DeleteFunc(unfinished, func(id string) bool { return slices.Contains(p.Live, id) }))
	if p.Journals, err = dead(oldJournals); err != nil {
		return p, err
	}
	p.Documents = map[string]int{}
	documents, err := queryAll(ctx, s.reader, func(rows *sql.Rows, d *Document) error { return rows.Scan(&d.Kind, &d.ID) },
		`SELECT kind, id FROM documents WHERE created_at < $1`, before.UnixMicro())
	for _, d := range documents {
		if !slices.Contains(p.Live, d.ID) {
			p.documents = append(p.documents, d)
			p.Documents[d.Kind]++
		}
	}
	return p, wrapError("listing old documents", err)
}

// PruneRuns deletes what Prunable lists, each run with its results, journal and attachments. It returns how many runs it deleted.
func (s *Store) PruneRuns(ctx context.Context, before time.Time) (pruned int64, err error) {
	p, err := s.Prunable(ctx, before)
	if err != nil {
		return 0, err
	}
	for i, id := range slices.Concat(p.Runs, p.Journals) {
		switch err := s.deleteRun(ctx, id); {
		case errors.Is(err, ErrLocked): // It was resumed just now.
		case err != nil:
			return pruned, wrapError("pruning runs", err)
		case i < len(p.Runs):
			pruned++
		}
	}
	var steps []step
	for _, d := range p.documents {
		steps = append(steps,
			// It may have been made again since it was listed.
			newStep(`DELETE FROM documents WHERE kind = $1 AND id = $2 AND created_at < $3`, d.Kind, d.ID, before.UnixMicro()),
			newStep(`DELETE FROM index_parts WHERE owner = $1`, d.ID))
	}
	steps = append(steps, newStep(`DELETE FROM attachments WHERE sha256 NOT IN (SELECT sha256 FROM run_attachments)`))
	return pruned, wrapError("pruning runs", s.writer.execAll(ctx, steps...))
}

// deleteRun holds the run's lock, so that nothing resumes it meanwhile. The header is deleted last,
// so if the process is killed halfway, the next prune finishes the job.
func (s *Store) deleteRun(ctx context.Context, id string) error {
	lock, err := s.Lock(ctx, id)
	if err != nil {
		return err
	}
	if err = s.DeleteJournal(ctx, id); err == nil {
		err = s.writer.execAll(ctx, append([]step{
			newStep(`DELETE FROM result_blocks WHERE run_id = $1`, id),
			newStep(`DELETE FROM run_attachments WHERE run_id = $1`, id),
			newStep(`DELETE FROM index_parts WHERE owner = $1`, id),
			newStep(`DELETE FROM runs WHERE id = $1`, id),
		}, deleteAccountSteps(id)...)...)
	}
	return errors.Join(err, lock.Release())
}

// Size returns the bytes that the store takes: a SQLite file and its log, or the PostgreSQL tables that pruning empties.
func (s *Store) Size(ctx context.Context) (size int64, err error) {
	if s.pool != nil {
		err = s.reader.queryRow(ctx, `SELECT sum(pg_total_relation_size(name::regclass))::bigint
			FROM unnest(string_to_array($1, ', ')) AS name`, []any{prunedTables}, &size)
		return size, wrapError("measuring the store", err)
	}
	path, err := filepath.EvalSymlinks(s.name)
	for _, name := range []string{path, path + "-wal"} {
		if info, err := os.Stat(name); err == nil {
			size += info.Size()
		}
	}
	return size, wrapError("measuring the store", err)
}

const prunedTables = "cache, runs, result_blocks, journal_blocks, journal_entries, documents, index_parts, attachments, run_attachments, " +
	"spending, reservations"

// maxVacuumWhileLive is the most data that is rewritten while a run is live, whose writes wait a minute at most.
const maxVacuumWhileLive = 500 << 20

// Compact frees the disk space of what was deleted, and removes the lock files of dead runs.
// PostgreSQL gets a plain VACUUM, which blocks nobody. Space that it cannot free is reused for new rows.
func (s *Store) Compact(ctx context.Context) error {
	if s.pool != nil {
		_, err := s.writer.ExecContext(ctx, `VACUUM `+prunedTables)
		return wrapError("compacting the store", err)
	}
	live := s.removeDeadLocks(ctx)
	var free, used int64
	err := s.writer.QueryRowContext(ctx, `SELECT freelist_count, (page_count - freelist_count) * page_size
		FROM pragma_freelist_count, pragma_page_count, pragma_page_size`).Scan(&free, &used)
	if err == nil && free > 0 {
		if live && used > maxVacuumWhileLive {
			return errors.New("a run is using the store")
		}
		_, err = s.writer.ExecContext(ctx, `VACUUM`)
	}
	if err == nil {
		_, err = s.writer.ExecContext(ctx, `PRAGMA wal_checkpoint(TRUNCATE)`)
	}
	return wrapError("compacting the store", err)
}

// removeDeadLocks takes and releases each lock that has a file, and reports whether any is held.
func (s *Store) removeDeadLocks(ctx context.Context) (held bool) {
	path, _ := s.lockPath("")
	entries, _ := os.ReadDir(filepath.Dir(path)) // There is no folder before the first run.
	for _, entry := range entries {
		name, isLock := strings.CutSuffix(entry.Name(), ".lock")
		if id, err := url.QueryUnescape(name); isLock && err == nil {
			lock, err := s.lockSQLite(ctx, id)
			held = held || errors.Is(err, ErrLocked)
			_ = lock.Release() // A file that stays does no harm.
		}
	}
	return held
}
