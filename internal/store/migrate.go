package store

import (
	"context"
	"database/sql"
	"embed"
	"fmt"
	"io/fs"
	"strings"

	"github.com/pressly/goose/v3"

	"github.com/assay/assay/internal/problem"
)

// Each migration is written once, in the SQL that both databases share and
// with PostgreSQL's names for types. Its version is its place in the folder.
//
//go:embed migrations/*.sql
var migrations embed.FS

const versionTable = "assay_migrations"

func migrationFiles() []string {
	files, _ := fs.Glob(migrations, "migrations/*.sql") // fails only on a malformed pattern
	return files
}

// migrateIfNeeded calls migrate unless the store is up to date, which costs one query.
func (s *Store) migrateIfNeeded(ctx context.Context, migrate func() error) error {
	var version int
	// A new store has no version table, and migrate reports any other error.
	_ = s.writer.QueryRowContext(ctx, `SELECT max(version_id) FROM `+versionTable).Scan(&version)
	switch latest := len(migrationFiles()); {
	case version > latest:
		return problem.New(fmt.Sprintf("the store %s was written by a newer assay: its version is %d, and this one reads up to %d",
			s.name, version, latest),
			"upgrade assay, or name another store with --store")
	case version < latest:
		return migrate()
	}
	return nil
}

// migrate applies the missing migrations. typeNames are pairs of a PostgreSQL type and the dialect's name for it.
func (s *Store) migrate(ctx context.Context, dialect goose.Dialect, typeNames ...string) error {
	var steps []*goose.Migration
	for i, file := range migrationFiles() {
		up := func(ctx context.Context, tx *sql.Tx) error {
			script, err := migrations.ReadFile(file)
			if err == nil {
				_, err = tx.ExecContext(ctx, strings.NewReplacer(typeNames...).Replace(string(script)))
			}
			return err
		}
		steps = append(steps, goose.NewGoMigration(int64(i+1), &goose.GoFunc{RunTx: up}, nil))
	}
	provider, err := goose.NewProvider(dialect, s.writer.DB, nil,
		goose.WithTableName(versionTable), goose.WithGoMigrations(steps...), goose.WithDisableGlobalRegistry(true))
	if err == nil {
		_, err = provider.Up(ctx)
	}
	return wrapError("creating the store's tables", err)
}
