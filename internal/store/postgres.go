package store

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"

	"github.com/assay/assay/internal/problem"
)

const (
	postgresConnections = 10
	connectTimeout      = 10 * time.Second
)

func openPostgres(ctx context.Context, url string) (*Store, error) {
	config, err := postgresConfig(url)
	if err != nil {
		return nil, err
	}
	pool, err := pgxpool.NewWithConfig(ctx, config)
	if err != nil {
		return nil, err
	}
	c, db := config.ConnConfig, &database{DB: stdlib.OpenDBFromPool(pool)}
	name := fmt.Sprintf("postgres://%s@%s/%s", c.User, net.JoinHostPort(c.Host, strconv.Itoa(int(c.Port))), c.Database)
	s := &Store{name: name, reader: db, writer: db, pool: pool}
	if err := pool.Ping(ctx); err != nil {
		s.Close()
		return nil, problem.New(fmt.Sprintf("cannot reach the store %s: %v", name, err),
			"check that the server is up, and the URL in --store or ASSAY_STORE")
	}
	err = s.migrateIfNeeded(ctx, func() error {
		return s.WithMigrationLock(ctx, func() error { return s.migrate(ctx, goose.DialectPostgres) })
	})
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func postgresConfig(url string) (*pgxpool.Config, error) {
	config, err := pgxpool.ParseConfig(url)
	// A password with a bare "/" or "@" spills into the host or the database's
	// name, and the parser's own error quotes the URL: neither may be shown.
	if err != nil || strings.Contains(config.ConnConfig.Host+config.ConnConfig.Database, "@") {
		return nil, problem.New("the store's PostgreSQL URL cannot be read",
			"write postgres://user:password@host:5432/database, with any @ / ? # or % in the password percent-encoded, "+
				"and check its options and the files that they name")
	}
	if !strings.Contains(url, "pool_max_conns") {
		config.MaxConns = postgresConnections
	}
	// A migration holds its lock on one connection, works on another, and a queue listens on a third.
	config.MaxConns = max(config.MaxConns, 3)
	if config.ConnConfig.ConnectTimeout == 0 {
		config.ConnConfig.ConnectTimeout = connectTimeout
	}
	return config, nil
}

// migrationLock is the key of an advisory lock: "assay" in ASCII.
const migrationLock int64 = 0x6173736179

// WithMigrationLock runs fn while no other process changes the tables of this PostgreSQL store.
func (s *Store) WithMigrationLock(ctx context.Context, fn func() error) error {
	conn, err := s.pool.Acquire(ctx)
	if err != nil {
		return err
	}
	defer conn.Release()
	if _, err := conn.Exec(ctx, `SELECT pg_advisory_lock($1)`, migrationLock); err != nil {
		return err
	}
	err = fn()
	_, unlockErr := conn.Exec(context.WithoutCancel(ctx), `SELECT pg_advisory_unlock($1)`, migrationLock)
	return errors.Join(err, unlockErr)
}
