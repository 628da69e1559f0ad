package store

import (
	"context"
	"database/sql"
	"errors"
	"time"
)

// AlertState is what an alert remembers between checks.
type AlertState struct {
	Suite, Key string
	// Version counts the saves; 0 means that there has been none.
	Version int64
	State   []byte
}

// Incident is one stretch of time during which an alert fired.
type Incident struct {
	ID         int64
	Suite, Key string
	// Kind names the sort of alert, and Metric the value it watches, if any.
	Kind, Metric string
	// Title says what is wrong, and Detail gives the figures.
	Title, Detail string
	// EndedAt is zero while the alert fires.
	StartedAt, EndedAt time.Time
	// Withdrawn marks an incident that ended because its alert was changed or removed, and not because the value recovered.
	Withdrawn bool
}

// Message is an alert's notification that waits to be delivered.
type Message struct {
	ID int64
	// Channel names the variable that holds the webhook's URL, which is a secret and is not stored.
	Channel   string
	CreatedAt time.Time
	Body      []byte
}

// AlertChange is the outcome of one check.
type AlertChange struct {
	// AlertState has the Version that the check read, and the new State.
	AlertState
	At time.Time
	// Start opens an incident; End ends the open one. Withdrawn is as in Incident.
	Start          *Incident
	End, Withdrawn bool
	Message        *Message
}

// AlertState returns an alert's state, which is empty at first.
func (s *Store) AlertState(ctx context.Context, suite, key string) (AlertState, error) {
	a := AlertState{Suite: suite, Key: key}
	err := s.reader.queryRow(ctx, `SELECT version, state FROM alerts WHERE suite = $1 AND key = $2`,
		[]any{suite, key}, &a.Version, &a.State)
	if errors.Is(err, ErrNotFound) {
		return a, nil
	}
	return a, wrapError("reading an alert", err)
}

// ChangeAlert applies a check's outcome in one transaction. It reports false, and
// changes nothing, if another process has checked the alert since the state was read.
func (s *Store) ChangeAlert(ctx context.Context, c AlertChange) (applied bool, err error) {
	at := c.At.UnixMicro()
	steps := []step{requiredStep(`
		INSERT INTO alerts (suite, key, version, state) VALUES ($1, $2, 1, $3)
		ON CONFLICT (suite, key) DO UPDATE SET version = alerts.version + 1, state = excluded.state WHERE alerts.version = $4`,
		c.Suite, c.Key, c.State, c.Version)}
	if c.End {
		steps = append(steps, newStep(`UPDATE incidents SET ended_at = $3, withdrawn = $4
			WHERE suite = $1 AND key = $2 AND ended_at IS NULL`,
			c.Suite, c.Key, at, c.Withdrawn))
	}
	if i := c.Start; i != nil {
		steps = append(steps, newStep(`INSERT INTO incidents (suite, key, kind, metric, title, detail, started_at)
			VALUES ($1, $2, $3, $4, $5, $6, $7)`, c.Suite, c.Key, i.Kind, i.Metric, i.Title, i.Detail, at))
	}
	if m := c.Message; m != nil {
		steps = append(steps, newStep(`INSERT INTO outbox (suite, channel, created_at, due_at, body) VALUES ($1, $2, $3, $3, $4)`,
			c.Suite, m.Channel, at, m.Body))
	}
	applied, err = s.writer.tryAll(ctx, steps...)
	return applied, wrapError("saving an alert", err)
}

// Incidents returns a suite's incidents: the open ones and then the ended ones, each newest first.
func (s *Store) Incidents(ctx context.Context, suite string, limit int) ([]Incident, error) {
	found, err := queryAll(ctx, s.reader, func(rows *sql.Rows, i *Incident) error {
		return rows.Scan(&i.ID, &i.Suite, &i.Key, &i.Kind, &i.Metric, &i.Title, &i.Detail,
			timeColumn{&i.StartedAt}, timeColumn{&i.EndedAt}, &i.Withdrawn)
	}, `SELECT id, suite, key, kind, metric, title, detail, started_at, ended_at, withdrawn FROM incidents
		WHERE suite = $1 ORDER BY ended_at IS NOT NULL, id DESC LIMIT $2`, suite, limit)
	return found, wrapError("listing incidents", err)
}

// ClaimMessage returns a message that is due, or ErrNotFound, and hides it from
// every other claim until a later time. A channel's messages come in order.
func (s *Store) ClaimMessage(ctx context.Context, suite string, now, until time.Time) (m Message, err error) {
	err = s.writer.queryRow(ctx, `
		UPDATE outbox SET due_at = $3 WHERE due_at <= $2 AND id = (
			SELECT min(id) FROM outbox WHERE due_at <= $2 AND id IN (SELECT min(id) FROM outbox WHERE suite = $1 GROUP BY channel))
		RETURNING id, channel, created_at, body`,
		[]any{suite, now.UnixMicro(), until.UnixMicro()}, &m.ID, &m.Channel, timeColumn{&m.CreatedAt}, &m.Body)
	return m, wrapError("taking a message to send", err)
}

// PostponeMessage makes a claimed message due again at a time.
func (s *Store) PostponeMessage(ctx context.Context, id int64, until time.Time) error {
	_, err := s.writer.exec(ctx, `UPDATE outbox SET due_at = $2 WHERE id = $1`, id, until.UnixMicro())
	return wrapError("postponing a message", err)
}

// DeleteMessage removes a message that needs no more sending.
func (s *Store) DeleteMessage(ctx context.Context, id int64) error {
	_, err := s.writer.exec(ctx, `DELETE FROM outbox WHERE id = $1`, id)
	return wrapError("deleting a sent message", err)
}
