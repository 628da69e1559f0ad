package store

import (
	"context"
	"errors"
	"time"

	"github.com/assay/assay/internal/interrupt"
)

// maxReserveAhead bounds how far ahead a turn may be reserved, so that a process that
// dies leaves no long queue of unused turns behind.
const maxReserveAhead = time.Second

// WaitForTurn spaces calls evenly across every process that shares the store. It returns when it is the caller's
// turn among perMinute calls a minute under key. A rate of 0 is no limit.
func (s *Store) WaitForTurn(ctx context.Context, key string, perMinute float64) error {
	if perMinute <= 0 {
		return nil
	}
	gap := time.Duration(float64(time.Minute) / perMinute)
	for {
		wait, err := s.reserveTurn(ctx, key, gap)
		reserved := err == nil
		if errors.Is(err, ErrNotFound) {
			wait = maxReserveAhead / 2
		} else if err != nil {
			return wrapError("waiting for the rate limit", err)
		}
		if err := interrupt.Sleep(ctx, wait); err != nil {
			return err
		}
		if reserved {
			return nil
		}
	}
}

// reserveTurn takes the next free turn and returns how far off it is, or ErrNotFound if that is too far.
func (s *Store) reserveTurn(ctx context.Context, key string, gap time.Duration) (time.Duration, error) {
	now := time.Now().UnixMicro()
	if s.pool != nil { // Machines' clocks differ, so all use the server's.
		if err := s.reader.queryRow(ctx, `SELECT (extract(epoch FROM clock_timestamp()) * 1e6)::bigint`, nil, &now); err != nil {
			return 0, err
		}
	}
	var freeAt int64
	err := s.writer.queryRow(ctx, `
		INSERT INTO rate_limits (key, free_at) VALUES ($1, $2)
		ON CONFLICT (key) DO UPDATE
		SET free_at = CASE WHEN rate_limits.free_at + $3 > $2 THEN rate_limits.free_at + $3 ELSE $2 END
		WHERE rate_limits.free_at <= $4
		RETURNING free_at`,
		[]any{key, now + gap.Microseconds(), gap.Microseconds(), now + maxReserveAhead.Microseconds()}, &freeAt)
	return time.Duration(freeAt-gap.Microseconds()-now) * time.Microsecond, err
}
