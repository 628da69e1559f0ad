package store

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"math"
	"slices"
	"time"

	"github.com/assay/assay/internal/eval"
)

// SaveRun stores or replaces a run's header. Its results go through WriteResults.
func (s *Store) SaveRun(ctx context.Context, run *eval.Run) error { return s.saveRun(ctx, run) }

// saveRun stores the header, and runs more steps in the same transaction.
func (s *Store) saveRun(ctx context.Context, run *eval.Run, more ...step) error {
	header := *run
	header.Results = nil
	body, err := json.Marshal(&header)
	if err == nil {
		err = s.writer.execAll(ctx, slices.Insert(more, 0, newStep(`
			INSERT INTO runs (id, suite, started_at, header) VALUES ($1, $2, $3, $4)
			ON CONFLICT (id) DO UPDATE SET suite = excluded.suite, started_at = excluded.started_at, header = excluded.header`,
			run.ID, run.Suite, run.StartedAt.UnixMicro(), body))...)
	}
	return wrapError("saving the run", err)
}

// Run returns a run's header, or ErrNotFound.
func (s *Store) Run(ctx context.Context, id string) (*eval.Run, error) {
	record, err := s.RunRecord(ctx, id)
	return record.Run, err
}

// RunFilter selects runs. Its zero value selects them all.
type RunFilter struct {
	Suite string
	// Before, if set, selects the runs that started before it.
	Before time.Time
	Limit  int
}

// Runs returns the headers of the selected runs, newest first.
func (s *Store) Runs(ctx context.Context, filter RunFilter) ([]*eval.Run, error) {
	before := int64(math.MaxInt64)
	if !filter.Before.IsZero() {
		before = filter.Before.UnixMicro()
	}
	runs, err := queryAll(ctx, s.reader, func(rows *sql.Rows, run **eval.Run) error { return rows.Scan(headerColumn{run}) },
		`SELECT header FROM runs WHERE ($1 = '' OR suite = $1) AND started_at < $3 ORDER BY started_at DESC, id DESC LIMIT $2`,
		filter.Suite, cmp.Or(filter.Limit, math.MaxInt32), before)
	return runs, wrapError("listing runs", err)
}

// headerColumn scans a run's header.
type headerColumn struct{ into **eval.Run }

// Scan decodes the column's JSON.
func (c headerColumn) Scan(value any) error {
	header, _ := value.([]byte)
	return eval.DecodeJSON(header, c.into) // A seed in the parameters may not fit a float.
}

// Suites returns the names of the suites that have runs, the most recently run first.
func (s *Store) Suites(ctx context.Context) ([]string, error) {
	names, err := queryAll(ctx, s.reader, scanColumn[string], `SELECT suite FROM runs GROUP BY suite ORDER BY max(started_at) DESC, suite`)
	return names, wrapError("listing suites", err)
}
