// Package store keeps what must outlive a process: runs, each run's journal of model replies and its account of spending,
// the cache, attachments, documents, labels and production events.
// It works the same on SQLite and PostgreSQL, and several processes may share either.
// Many values are opaque bytes here: the package that stores them defines their meaning.
package store

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"os"
	"strings"
	"sync"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/assay/assay/internal/problem"
)

// DefaultLocation is the store that is used when none is named.
const DefaultLocation = ".assay/assay.db"

// Locate returns the store to use: the one that is named, or else ASSAY_STORE, or else DefaultLocation.
func Locate(named string) string { return cmp.Or(named, os.Getenv("ASSAY_STORE"), DefaultLocation) }

// ErrNotFound is wrapped by the error of a look-up that matches nothing.
var ErrNotFound = errors.New("not found")

// Store is an open store. It is safe for concurrent use.
type Store struct {
	name string
	// SQLite has one writer at a time, so writes queue on a pool of one
	// connection instead of sleeping on the file's lock. On PostgreSQL both are one pool.
	reader, writer *database
	pool           *pgxpool.Pool
	// scoresMu lets one SaveScores run at a time. Concurrent calls would wait for each other
	// in the database anyway, while holding the connections that incoming events need.
	scoresMu sync.Mutex
	// attachmentsMu lets one SaveAttachment run at a time, so that only one file is in memory.
	attachmentsMu sync.Mutex
}

// Open opens the store at a SQLite path or a postgres:// URL, creating it or
// bringing it up to date. Errors never hold a password.
func Open(ctx context.Context, location string) (*Store, error) {
	switch {
	case strings.HasPrefix(location, "postgres://"), strings.HasPrefix(location, "postgresql://"):
		return openPostgres(ctx, location)
	case strings.Contains(location, "://"), strings.Contains(location, "password="), strings.HasPrefix(location, "host="):
		return nil, problem.New("the store is neither a file's path nor a PostgreSQL URL",
			"write a path such as "+DefaultLocation+", or postgres://user:password@host:5432/database")
	}
	return openSQLite(ctx, location)
}

// OpenExisting is Open for a command that only reads. It returns nil, and no error, where it would have to create a file.
func OpenExisting(ctx context.Context, location string) (*Store, error) {
	if _, err := os.Stat(location); err != nil && !strings.Contains(location, "://") {
		return nil, nil //nolint:nilerr // A missing store is not an error.
	}
	return Open(ctx, location)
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
