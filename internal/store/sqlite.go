package store

import (
	"context"
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"
	"github.com/pressly/goose/v3"
	_ "modernc.org/sqlite" // registers the driver

	"github.com/assay/assay/internal/problem"
)

// In WAL mode, synchronous=NORMAL survives a killed process; a power cut may
// lose the last commits but leaves the file sound.
const sqliteOptions = "?_txlock=immediate&_pragma=busy_timeout(60000)&_pragma=synchronous(NORMAL)"

const sqliteReaders = 4

func openSQLite(ctx context.Context, path string) (*Store, error) {
	s, err := connectSQLite(path)
	if err == nil {
		if err = s.migrateIfNeeded(ctx, func() error { return s.migrateSQLite(ctx, path) }); err == nil {
			return s, nil
		}
		s.Close()
	}
	if _, explained := problem.As(err); explained || ctx.Err() != nil {
		return nil, err
	}
	return nil, problem.InFile(path, fmt.Sprintf("cannot open the store: %v", err),
		"name an assay store, or a new file in a folder that you can write to, with --store or ASSAY_STORE")
}

func connectSQLite(path string) (*Store, error) {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	if err := makeFolder(filepath.Dir(absolute)); err != nil {
		return nil, err
	}
	escaped := strings.NewReplacer("%", "%25", "?", "%3f", "#", "%23").Replace(filepath.ToSlash(absolute))
	s := &Store{name: path, reader: &database{statements: new(sync.Map)}, writer: &database{statements: new(sync.Map)}}
	for pool, size := range map[*database]int{s.reader: sqliteReaders, s.writer: 1} {
		if pool.DB, err = sql.Open("sqlite", "file:"+escaped+sqliteOptions); err != nil {
			return nil, err
		}
		pool.SetMaxOpenConns(size)
		pool.SetMaxIdleConns(size)
	}
	return s, nil
}

// makeFolder creates the store's folder. The default folder gets a .gitignore that ignores all of it.
func makeFolder(dir string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	if filepath.Base(dir) != filepath.Dir(DefaultLocation) {
		return nil
	}
	ignore := filepath.Join(dir, ".gitignore")
	if _, err := os.Stat(ignore); err == nil {
		return nil
	}
	return os.WriteFile(ignore, []byte("*\n"), 0o644)
}

// migrateSQLite holds a lock file, since neither the switch to WAL nor goose
// waits for another process that is doing the same.
func (s *Store) migrateSQLite(ctx context.Context, path string) error {
	// Check that the file is a database first, so that no lock file is left beside one that is not.
	if _, err := s.writer.ExecContext(ctx, `SELECT count(*) FROM sqlite_schema`); err != nil {
		return err
	}
	lock := flock.New(path + "-lock")
	if _, err := lock.TryLockContext(ctx, 5*time.Millisecond); err != nil {
		return err
	}
	defer lock.Close()
	if _, err := s.writer.ExecContext(ctx, `PRAGMA journal_mode = WAL`); err != nil {
		return err
	}
	return s.migrate(ctx, goose.DialectSQLite3, "BIGSERIAL PRIMARY KEY", "INTEGER PRIMARY KEY AUTOINCREMENT", "BYTEA", "BLOB")
}
