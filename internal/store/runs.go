package store

import (
	"bytes"
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"math"

	"github.com/assay/assay/internal/eval"
)

// SaveRun stores or replaces a run's header. Its results go through WriteResults.
func (s *Store) SaveRun(ctx context.Context, run *eval.Run) error {
	return wrapError("saving the run", s.writer.transact(ctx, func(tx *sql.Tx) error { return saveHeader(ctx, tx, run) }))
}

func saveHeader(ctx context.Context, tx *sql.Tx, run *eval.Run) error {
	header := *run
	header.Results = nil
	body, err := json.Marshal(&header)
	if err == nil {
		_, err = tx.ExecContext(ctx, `
			INSERT INTO runs (id, suite, started_at, header) VALUES ($1, $2, $3, $4)
			ON CONFLICT (id) DO UPDATE SET suite = excluded.suite, started_at = excluded.started_at, header = excluded.header`,
			run.ID, run.Suite, run.StartedAt.UnixMicro(), body)
	}
	return err
}

// Run returns a run's header, or ErrNotFound.
func (s *Store) Run(ctx context.Context, id string) (*eval.Run, error) {
	record, err := s.RunRecord(ctx, id)
	return record.Run, err
}

// RunFilter selects runs. Its zero value selects them all.
type RunFilter struct {
	Suite string
	Limit int
}

// Runs returns the headers of the selected runs, newest first.
func (s *Store) Runs(ctx context.Context, filter RunFilter) ([]*eval.Run, error) {
	runs, err := queryAll(ctx, s.reader, scanRun,
		`SELECT header FROM runs WHERE $1 = '' OR suite = $1 ORDER BY started_at DESC, id DESC LIMIT $2`,
		filter.Suite, cmp.Or(filter.Limit, math.MaxInt32))
	return runs, wrapError("listing runs", err)
}

func scanRun(rows *sql.Rows, run **eval.Run) error {
	var header []byte
	if err := rows.Scan(&header); err != nil {
		return err
	}
	return decodeHeader(header, run)
}

func decodeHeader(header []byte, run **eval.Run) error {
	decoder := json.NewDecoder(bytes.NewReader(header))
	decoder.UseNumber() // A seed in the parameters may not fit a float.
	return decoder.Decode(run)
}

// Suites returns the names of the suites that have runs, the most recently run first.
func (s *Store) Suites(ctx context.Context) ([]string, error) {
	names, err := queryAll(ctx, s.reader, scanColumn[string], `SELECT suite FROM runs GROUP BY suite ORDER BY max(started_at) DESC, suite`)
	return names, wrapError("listing suites", err)
}
