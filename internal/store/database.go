package store

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"sync"
)

// database is a pool of connections.
type database struct {
	*sql.DB
	// statements holds SQLite's prepared statements by their text. It is nil on
	// PostgreSQL, whose driver keeps its own.
	statements *sync.Map
}

// statement is a query that is ready to run, on the pool or in a transaction.
type statement struct {
	query    string
	prepared *sql.Stmt
	on       interface {
		ExecContext(context.Context, string, ...any) (sql.Result, error)
		QueryRowContext(context.Context, string, ...any) *sql.Row
	}
}

// prepare returns a statement for a query. It needs a connection, so call it before starting the transaction that uses the statement.
func (d *database) prepare(ctx context.Context, query string) (statement, error) {
	s := statement{query: query, on: d.DB}
	if d.statements == nil {
		return s, nil
	}
	known, ok := d.statements.Load(query)
	if !ok {
		prepared, err := d.PrepareContext(ctx, query)
		if err != nil {
			return s, err
		}
		if known, ok = d.statements.LoadOrStore(query, prepared); ok {
			prepared.Close()
		}
	}
	s.prepared = known.(*sql.Stmt)
	return s, nil
}

func (s statement) inTx(ctx context.Context, tx *sql.Tx) statement {
	if s.on = tx; s.prepared != nil {
		s.prepared = tx.StmtContext(ctx, s.prepared)
	}
	return s
}

func (s statement) exec(ctx context.Context, args ...any) (sql.Result, error) {
	if s.prepared != nil {
		return s.prepared.ExecContext(ctx, args...)
	}
	return s.on.ExecContext(ctx, s.query, args...)
}

func (s statement) queryRow(ctx context.Context, args ...any) *sql.Row {
	if s.prepared != nil {
		return s.prepared.QueryRowContext(ctx, args...)
	}
	return s.on.QueryRowContext(ctx, s.query, args...)
}

// exec runs a statement and returns how many rows it changed.
func (d *database) exec(ctx context.Context, query string, args ...any) (int64, error) {
	s, err := d.prepare(ctx, query)
	if err != nil {
		return 0, err
	}
	return rowsAffected(s.exec(ctx, args...))
}

// queryRow scans a query's only row into dest, or returns ErrNotFound.
func (d *database) queryRow(ctx context.Context, query string, args []any, dest ...any) error {
	s, err := d.prepare(ctx, query)
	if err != nil {
		return err
	}
	err = s.queryRow(ctx, args...).Scan(dest...)
	if errors.Is(err, sql.ErrNoRows) {
		return ErrNotFound
	}
	return err
}

// transact commits what fn does, unless it fails.
func (d *database) transact(ctx context.Context, fn func(*sql.Tx) error) error {
	tx, err := d.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // It does nothing after a commit.
	if err := fn(tx); err != nil {
		return err
	}
	return tx.Commit()
}

// step is one statement of a transaction.
type step struct {
	query string
	args  []any
	// required rolls the transaction back if the statement changes no row.
	required bool
}

func newStep(query string, args ...any) step      { return step{query, args, false} }
func requiredStep(query string, args ...any) step { return step{query, args, true} }

var errNoChange = errors.New("a statement changed no row")

// tryAll runs the steps in one transaction. It reports false, and commits nothing, if a required step changes no row.
func (d *database) tryAll(ctx context.Context, steps ...step) (committed bool, err error) {
	statements := make([]statement, len(steps))
	for i, s := range steps {
		if statements[i], err = d.prepare(ctx, s.query); err != nil {
			return false, err
		}
	}
	err = d.transact(ctx, func(tx *sql.Tx) error {
		for i, s := range steps {
			if changed, err := rowsAffected(statements[i].inTx(ctx, tx).exec(ctx, s.args...)); err != nil {
				return err
			} else if changed == 0 && s.required {
				return errNoChange
			}
		}
		return nil
	})
	if errors.Is(err, errNoChange) {
		return false, nil
	}
	return err == nil, err
}

// execAll is tryAll for steps of which none is required.
func (d *database) execAll(ctx context.Context, steps ...step) error {
	_, err := d.tryAll(ctx, steps...)
	return err
}

type querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

// queryAll returns every row of a query, each read by scan.
func queryAll[T any](ctx context.Context, q querier, scan func(*sql.Rows, *T) error, query string, args ...any) ([]T, error) {
	rows, err := q.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var found []T
	for rows.Next() {
		var row T
		if err := scan(rows, &row); err != nil {
			return nil, err
		}
		found = append(found, row)
	}
	return found, rows.Err()
}

// firstRow takes the results of queryAll, and returns the first row or ErrNotFound.
func firstRow[T any](rows []T, err error) (row T, _ error) {
	if err == nil && len(rows) > 0 {
		return rows[0], nil
	}
	return row, cmp.Or(err, ErrNotFound)
}

// scanColumn scans a row of one column.
func scanColumn[T any](rows *sql.Rows, into *T) error { return rows.Scan(into) }

func rowsAffected(result sql.Result, err error) (int64, error) {
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

// ignoreNotFound turns ErrNotFound into a false.
func ignoreNotFound(value []byte, err error) ([]byte, bool, error) {
	if errors.Is(err, ErrNotFound) {
		return nil, false, nil
	}
	return value, err == nil, err
}

// wrapError prefixes err with what was being done. It returns nil if err is nil.
func wrapError(what string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", what, err)
}
