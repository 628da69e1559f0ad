package store

import (
	"context"
	"time"
)

// StartSession stores a browser's session, and deletes those that have expired.
func (s *Store) StartSession(ctx context.Context, id string, now, expires time.Time) error {
	return wrapError("signing in", s.writer.execAll(ctx,
		newStep(`DELETE FROM sessions WHERE expires_at <= $1`, now.UnixMicro()),
		newStep(`INSERT INTO sessions (id, expires_at) VALUES ($1, $2)`, id, expires.UnixMicro())))
}

// HasSession reports whether a session has been started, and has neither been ended nor expired.
func (s *Store) HasSession(ctx context.Context, id string, now time.Time) (bool, error) {
	var n int
	err := s.reader.queryRow(ctx, `SELECT count(*) FROM sessions WHERE id = $1 AND expires_at > $2`, []any{id, now.UnixMicro()}, &n)
	return n > 0, wrapError("reading the session", err)
}

// EndSession deletes a session.
func (s *Store) EndSession(ctx context.Context, id string) error {
	_, err := s.writer.exec(ctx, `DELETE FROM sessions WHERE id = $1`, id)
	return wrapError("signing out", err)
}
