package store

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/jackc/pgx/v5"
)

// lockSessionSettings make the server end, within a minute, the session of a machine that vanished, but never one that is only idle.
const lockSessionSettings = `SELECT set_config(name, wanted, false) FROM pg_settings JOIN (VALUES
	('tcp_keepalives_idle', '30'), ('tcp_keepalives_interval', '10'), ('tcp_keepalives_count', '3'), ('idle_session_timeout', '0')
	) AS settings (name, wanted) USING (name)`

// relockWait is how long to keep trying to retake a broken lock, so that a run survives a restart of the database.
const relockWait = time.Minute

func lockKey(id string) int64 { return int64(xxhash.Sum64String(id) >> 1) }

// lockPostgres holds an advisory lock on a connection of its own, so that it takes none from the pool.
func (s *Store) lockPostgres(ctx context.Context, id string) (*Lock, error) {
	conn, err := s.connectAndLock(ctx, id)
	if err != nil {
		return nil, err
	}
	held, release := context.WithCancel(context.Background())
	lost, lose := context.WithCancelCause(context.Background())
	var keeping sync.WaitGroup
	keeping.Go(func() { lose(s.keepLocked(held, conn, id)) })
	return &Lock{Lost: lost, release: func() error {
		release()
		keeping.Wait()
		return nil
	}}, nil
}

func (s *Store) connectAndLock(ctx context.Context, id string) (*pgx.Conn, error) {
	conn, err := pgx.ConnectConfig(ctx, s.pool.Config().ConnConfig)
	if err != nil {
		return nil, err
	}
	var locked bool
	if _, err = conn.Exec(ctx, lockSessionSettings); err == nil {
		err = conn.QueryRow(ctx, `SELECT pg_try_advisory_lock($1)`, lockKey(id)).Scan(&locked)
	}
	if err == nil && !locked {
		err = ErrLocked
	}
	if err != nil {
		_ = conn.Close(ctx)
		return nil, err
	}
	return conn, nil
}

// keepLocked takes the lock again whenever its connection breaks. It returns nil once ctx has ended.
func (s *Store) keepLocked(ctx context.Context, conn *pgx.Conn, id string) (err error) {
	for err == nil {
		_, _ = conn.WaitForNotification(ctx) // None comes, so this returns when the connection breaks or ctx ends.
		unlock(conn)
		conn, err = s.relock(ctx, id)
	}
	if ctx.Err() != nil {
		return nil
	}
	return fmt.Errorf("the connection that held the run's lock broke: %w", err)
}

// relock waits for a database that is down, but not for another process that has taken the lock.
func (s *Store) relock(ctx context.Context, id string) (*pgx.Conn, error) {
	for began := time.Now(); ctx.Err() == nil; time.Sleep(lockWait / 10) {
		conn, err := s.connectAndLock(ctx, id)
		limit := relockWait
		if errors.Is(err, ErrLocked) {
			limit = lockWait
		}
		if err == nil || time.Since(began) > limit {
			return conn, err
		}
	}
	return nil, ctx.Err()
}

// unlock frees the lock before it returns, which closing the connection alone would not.
func unlock(conn *pgx.Conn) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_, _ = conn.Exec(ctx, `SELECT pg_advisory_unlock_all()`)
	_ = conn.Close(ctx)
}

func (s *Store) postgresLocked(ctx context.Context, id string) (locked bool, err error) {
	err = s.pool.QueryRow(ctx, `SELECT EXISTS (SELECT FROM pg_locks
		WHERE locktype = 'advisory' AND granted AND objsubid = 1 AND (classid::bigint << 32 | objid::bigint) = $1
		AND database = (SELECT oid FROM pg_database WHERE datname = current_database()))`, lockKey(id)).Scan(&locked)
	return locked, err
}
