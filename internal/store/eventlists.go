package store

import (
	"context"
	"fmt"
	"strings"
	"time"
)

// EventFilter selects a suite's events by their own time, and by their scores for any of Metrics.
type EventFilter struct {
	Suite   string
	Since   time.Time
	Metrics []string
}

// where returns a condition on the scores table, and its arguments.
func (f EventFilter) where() (string, []any) {
	args, places := []any{f.Suite, f.Since.UnixMicro()}, []string{"NULL"}
	for _, metric := range f.Metrics {
		args, places = append(args, metric), append(places, fmt.Sprint("$", len(args)+1))
	}
	return `suite = $1 AND happened_at >= $2 AND metric IN (` + strings.Join(places, ", ") + `)`, args
}

// EventCounts counts the events that have been through scoring.
type EventCounts struct {
	// Errored counts those of All on which a metric failed, and Uncounted those that are in no mean.
	All, Errored, Uncounted int
}

// CountEvents counts the selected events.
func (s *Store) CountEvents(ctx context.Context, f EventFilter) (c EventCounts, err error) {
	where, args := f.where()
	var counted int
	err = s.reader.queryRow(ctx, `SELECT count(DISTINCT event_id), count(DISTINCT CASE WHEN value IS NULL THEN event_id END),
		count(DISTINCT CASE WHEN counted THEN event_id END) FROM scores WHERE `+where, args, &c.All, &c.Errored, &counted)
	c.Uncounted = c.All - counted
	return c, wrapError("counting events", err)
}

// ErroredEvents returns the selected events on which a metric failed, newest first, after the first skip.
func (s *Store) ErroredEvents(ctx context.Context, f EventFilter, skip, limit int) ([]Event, error) {
	where, args := f.where()
	return s.queryEvents(ctx, fmt.Sprintf(`WHERE id IN (SELECT event_id FROM scores WHERE %s AND value IS NULL)
		ORDER BY id DESC LIMIT %d OFFSET %d`, where, limit, skip), args...)
}

// SearchEvents returns a suite's events whose request id holds a text in any letter case, after the first skip.
// An exact match comes first, and then the newest.
func (s *Store) SearchEvents(ctx context.Context, suite, text string, skip, limit int) ([]Event, error) {
	return s.queryEvents(ctx, `WHERE suite = $1 AND replace(lower(request_id), lower($2), '') <> lower(request_id)
		ORDER BY request_id <> $2, id DESC LIMIT $3 OFFSET $4`, suite, text, limit, skip)
}
