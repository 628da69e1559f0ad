package store

import (
	"context"
	"errors"
	"time"
)

// Spending is an account's bill for one UTC day. A monitored suite's account is its name.
type Spending struct {
	SpentUSD float64
	// HeldUSD is set aside for calls in flight, and for those whose process died.
	HeldUSD float64
	// HeldAt is when the last of them began.
	HeldAt time.Time
}

func day(t time.Time) string { return t.UTC().Format(time.DateOnly) }

// Hold sets usd aside for a call that begins now, unless the total of at's day
// could then pass limit. It reports whether it did.
func (s *Store) Hold(ctx context.Context, account string, at time.Time, usd, limit float64) (bool, error) {
	if usd > limit {
		return false, nil
	}
	changed, err := s.writer.exec(ctx, `
		INSERT INTO spending (suite, day, spent, held, held_at) VALUES ($1, $2, 0, $3, $4)
		ON CONFLICT (suite, day) DO UPDATE SET held = spending.held + $3, held_at = $4
		WHERE spending.spent + spending.held + $3 <= $5`, account, day(at), usd, time.Now().UnixMicro(), limit)
	return changed > 0, doing("charging the budget", err)
}

// Settle replaces what was held, if anything, for a call on at's day with what it cost.
func (s *Store) Settle(ctx context.Context, account string, at time.Time, heldUSD, spentUSD float64) error {
	_, err := s.writer.exec(ctx, `
		INSERT INTO spending (suite, day, spent, held, held_at) VALUES ($1, $2, $3, 0, 0)
		ON CONFLICT (suite, day) DO UPDATE SET spent = spending.spent + $3, held = spending.held - $4`, account, day(at), spentUSD, heldUSD)
	return doing("charging the budget", err)
}

// Spending returns an account's bill for the UTC day of at.
func (s *Store) Spending(ctx context.Context, account string, at time.Time) (b Spending, err error) {
	err = s.reader.one(ctx, `SELECT spent, held, held_at FROM spending WHERE suite = $1 AND day = $2`,
		[]any{account, day(at)}, &b.SpentUSD, &b.HeldUSD, instant{&b.HeldAt})
	if errors.Is(err, ErrNotFound) {
		return b, nil
	}
	return b, doing("reading the day's spending", err)
}
