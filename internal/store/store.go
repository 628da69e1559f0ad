// Package store keeps what must outlive a process: runs, each run's journal of
// model replies, the cache, documents, labels and production events. It works
// the same on SQLite and PostgreSQL, and several processes may share either.
// Values are opaque bytes wherever a package above knows their meaning.
package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/assay/assay/internal/eval"
)

// DefaultLocation is the store that is used when none is named.
const DefaultLocation = ".assay/assay.db"

// ErrNotFound is wrapped by the error of a look-up that matches nothing.
var ErrNotFound = errors.New("not found")

// Store is an open store. It is safe for concurrent use.
type Store struct {
	name string
	// SQLite has one writer at a time, so writes queue on a pool of one
	// connection instead of sleeping on the file's lock. On PostgreSQL both are one pool.
	reader, writer *database
	pool           *pgxpool.Pool
}

// Open opens the store at a SQLite path or a postgres:// URL, creating it or
// bringing it up to date. An empty location is DefaultLocation. Errors never hold a password.
func Open(ctx context.Context, location string) (*Store, error) {
	switch {
	case location == "":
		return openSQLite(ctx, DefaultLocation)
	case strings.HasPrefix(location, "postgres://"), strings.HasPrefix(location, "postgresql://"):
		return openPostgres(ctx, location)
	case strings.Contains(location, "://"), strings.Contains(location, "password="), strings.HasPrefix(location, "host="):
		return nil, eval.Problem{
			Cause: "the store is neither a file's path nor a PostgreSQL URL",
			Fix:   "write a path such as " + DefaultLocation + ", or postgres://user:password@host:5432/database",
		}
	}
	return openSQLite(ctx, location)
}

// String names the store, with no password.
func (s *Store) String() string { return s.name }

// Postgres returns the connections of a PostgreSQL store, for a job queue to
// share. Both are nil on SQLite.
func (s *Store) Postgres() (*sql.DB, *pgxpool.Pool) {
	if s.pool == nil {
		return nil, nil
	}
	return s.writer.DB, s.pool
}

// Close releases the connections. Close journals and result writers first.
func (s *Store) Close() error {
	err := errors.Join(s.reader.Close(), s.writer.Close())
	if s.pool != nil {
		s.pool.Close()
	}
	return err
}

// database is a pool that prepares each statement once.
type database struct {
	*sql.DB
	statements sync.Map // by text
}

func (d *database) prepared(ctx context.Context, query string) (*sql.Stmt, error) {
	if stmt, ok := d.statements.Load(query); ok {
		return stmt.(*sql.Stmt), nil
	}
	stmt, err := d.PrepareContext(ctx, query)
	if err != nil {
		return nil, err
	}
	first, raced := d.statements.LoadOrStore(query, stmt)
	if raced {
		err = stmt.Close()
	}
	return first.(*sql.Stmt), err
}

// exec runs a statement and returns how many rows it changed.
func (d *database) exec(ctx context.Context, query string, args ...any) (int64, error) {
	stmt, err := d.prepared(ctx, query)
	if err != nil {
		return 0, err
	}
	return affected(stmt.ExecContext(ctx, args...))
}

// one scans a query's only row into dest, or returns ErrNotFound.
func (d *database) one(ctx context.Context, query string, args []any, dest ...any) error {
	stmt, err := d.prepared(ctx, query)
	if err != nil {
		return err
	}
	err = stmt.QueryRowContext(ctx, args...).Scan(dest...)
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

type querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

// all returns every row of a query, each read by scan.
func all[T any](ctx context.Context, q querier, scan func(*sql.Rows, *T) error, query string, args ...any) ([]T, error) {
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

// column scans a row of one column.
func column[T any](rows *sql.Rows, into *T) error { return rows.Scan(into) }

func affected(result sql.Result, err error) (int64, error) {
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

// optional turns ErrNotFound into a false.
func optional(value []byte, err error) ([]byte, bool, error) {
	if errors.Is(err, ErrNotFound) {
		return nil, false, nil
	}
	return value, err == nil, err
}

// doing says what was being done when err, if any, happened.
func doing(what string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", what, err)
}
