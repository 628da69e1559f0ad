package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"
)

// Event is a sampled production request. The production package defines what Body and Result hold.
type Event struct {
	ID               int64
	Suite, RequestID string
	// Time is when the application answered.
	Time       time.Time
	ReceivedAt time.Time
	// Position counts a suite's events from 1 in the order they were scored,
	// with no gap that is filled later. It is 0, and Result nil, until then.
	Position     int64
	Body, Result []byte
}

const eventColumns = `e.id, e.suite, e.request_id, e.happened_at, e.received_at, coalesce(e.position, 0), e.body, e.result`

func scanEvent(rows *sql.Rows, e *Event) error {
	return rows.Scan(&e.ID, &e.Suite, &e.RequestID, timeColumn{&e.Time}, timeColumn{&e.ReceivedAt}, &e.Position, &e.Body, &e.Result)
}

func (s *Store) queryEvents(ctx context.Context, rest string, args ...any) ([]Event, error) {
	found, err := queryAll(ctx, s.reader, scanEvent, `SELECT `+eventColumns+` FROM events e `+rest, args...)
	return found, wrapError("reading events", err)
}

// AddEvents commits the events whose request ids are new, and sets the ID of
// those alone. enqueue, if not nil, gets the new ids inside the same transaction.
func (s *Store) AddEvents(ctx context.Context, events []Event, enqueue func(tx *sql.Tx, ids []int64) error) error {
	insert, err := s.writer.prepare(ctx, `
		INSERT INTO events (suite, request_id, happened_at, received_at, body) VALUES ($1, $2, $3, $4, $5)
		ON CONFLICT (suite, request_id) DO NOTHING RETURNING id`)
	if err != nil {
		return wrapError("storing events", err)
	}
	return wrapError("storing events", s.writer.transact(ctx, func(tx *sql.Tx) error {
		var ids []int64
		insert := insert.inTx(ctx, tx)
		for i := range events {
			e := &events[i]
			e.ID = 0
			err := insert.queryRow(ctx, e.Suite, e.RequestID, e.Time.UnixMicro(), e.ReceivedAt.UnixMicro(), e.Body).Scan(&e.ID)
			if err == nil {
				ids = append(ids, e.ID)
			} else if !errors.Is(err, sql.ErrNoRows) {
				return err
			}
		}
		if enqueue == nil || len(ids) == 0 {
			return nil
		}
		return enqueue(tx, ids)
	}))
}

// Event returns a suite's event by its request id, scored or not, or ErrNotFound.
func (s *Store) Event(ctx context.Context, suite, requestID string) (Event, error) {
	e, err := firstRow(s.queryEvents(ctx, `WHERE suite = $1 AND request_id = $2`, suite, requestID))
	return e, wrapError(fmt.Sprintf("request %q", requestID), err)
}

// EventByID returns an event by the ID that AddEvents gave it, or ErrNotFound.
func (s *Store) EventByID(ctx context.Context, id int64) (Event, error) {
	return firstRow(s.queryEvents(ctx, `WHERE id = $1`, id))
}

// UnscoredEvents returns unscored events whose ID is above after, oldest first.
func (s *Store) UnscoredEvents(ctx context.Context, suite string, after int64, limit int) ([]Event, error) {
	return s.queryEvents(ctx, `WHERE suite = $1 AND position IS NULL AND id > $2 ORDER BY id LIMIT $3`, suite, after, limit)
}

// ScoredEvents returns the events whose Position is above after, in that order.
func (s *Store) ScoredEvents(ctx context.Context, suite string, after int64, limit int) ([]Event, error) {
	return s.queryEvents(ctx, `WHERE suite = $1 AND position > $2 ORDER BY position LIMIT $3`, suite, after, limit)
}

// LatestEvents returns the most recently scored events, newest first.
func (s *Store) LatestEvents(ctx context.Context, suite string, limit int) ([]Event, error) {
	return s.queryEvents(ctx, `WHERE suite = $1 AND position IS NOT NULL ORDER BY position DESC LIMIT $2`, suite, limit)
}

// RandomEvents returns a random choice of the scored events since a time.
func (s *Store) RandomEvents(ctx context.Context, suite string, since time.Time, limit int) ([]Event, error) {
	return s.queryEvents(ctx, `WHERE id IN (
		SELECT id FROM events WHERE suite = $1 AND position IS NOT NULL AND happened_at >= $2 ORDER BY random() LIMIT $3
	) ORDER BY random()`, suite, since.UnixMicro(), limit)
}

// WorstEvents returns the selected events with the worst values first, and of equal ones the newest.
func (s *Store) WorstEvents(ctx context.Context, f ScoreFilter, lowerIsBetter bool, limit int) ([]Event, error) {
	order := `s.value, s.position DESC`
	if lowerIsBetter {
		order = `s.value DESC, s.position DESC`
	}
	return s.queryEvents(ctx, `JOIN (
		SELECT event_id, value, position FROM scores s WHERE `+scoreFilter+` AND value IS NOT NULL ORDER BY `+order+` LIMIT $4 OFFSET $5
	) s ON s.event_id = e.id ORDER BY `+order, f.args(limit, f.Skip)...)
}

// Backlog is a suite's unscored events.
type Backlog struct {
	Events int
	// Oldest is when the longest-waiting one was received, or zero.
	Oldest time.Time
}

// Backlog counts a suite's unscored events.
func (s *Store) Backlog(ctx context.Context, suite string) (b Backlog, err error) {
	err = s.reader.queryRow(ctx, `SELECT count(*), min(received_at) FROM events WHERE suite = $1 AND position IS NULL`,
		[]any{suite}, &b.Events, timeColumn{&b.Oldest})
	return b, wrapError("counting unscored events", err)
}

// PruneEvents deletes the events that a suite received before a time, with their scores and the incidents that had ended by then.
func (s *Store) PruneEvents(ctx context.Context, suite string, before time.Time) (err error) {
	// Small transactions keep ingestion from waiting behind one long delete.
	const oldest = `(SELECT id FROM events WHERE suite = $1 AND received_at < $2 ORDER BY received_at, id LIMIT 500)`
	for deleted := true; deleted; {
		deleted, err = s.writer.tryAll(ctx,
			newStep(`DELETE FROM scores WHERE event_id IN `+oldest, suite, before.UnixMicro()),
			requiredStep(`DELETE FROM events WHERE id IN `+oldest, suite, before.UnixMicro()))
	}
	if err == nil {
		_, err = s.writer.exec(ctx, `DELETE FROM incidents WHERE suite = $1 AND ended_at < $2`, suite, before.UnixMicro())
	}
	return wrapError("deleting old events", err)
}
