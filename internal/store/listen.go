package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/assay/assay/internal/interrupt"
)

const (
	workChannel   = "assay_work"
	relistenDelay = 250 * time.Millisecond
)

// NotifyWorkers tells every ListenForWork that a distributed run or a monitored suite has changed. It does nothing on
// SQLite. It reports no error, since workers also poll, and a lost notification only delays them.
func (s *Store) NotifyWorkers(ctx context.Context) {
	if s.pool != nil {
		_, _ = s.pool.Exec(ctx, `NOTIFY `+workChannel)
	}
}

// ListenForWork calls changed after each NotifyWorkers on a PostgreSQL store, until ctx ends. It listens on a connection
// outside the pool, and reconnects if that breaks. It also calls changed on each connect, for what it may have missed.
func (s *Store) ListenForWork(ctx context.Context, changed func()) {
	for ctx.Err() == nil {
		if conn, err := pgx.ConnectConfig(ctx, s.pool.Config().ConnConfig); err == nil {
			for _, err = conn.Exec(ctx, `LISTEN `+workChannel); err == nil; _, err = conn.WaitForNotification(ctx) {
				changed()
			}
			_ = conn.Close(ctx)
		}
		_ = interrupt.Sleep(ctx, relistenDelay)
	}
}
