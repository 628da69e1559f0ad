package store

import (
	"context"
	"database/sql"
	"time"
)

// Label is a person's verdict on one output under one metric.
type Label struct {
	Suite, Metric, Key string
	// Row is a dataset row as JSON, with output and label.
	Row []byte
	// CreatedAt, if zero, is the time of saving.
	CreatedAt time.Time
}

// SaveLabel stores a label, replacing any with the same suite, metric and key.
func (s *Store) SaveLabel(ctx context.Context, l Label) error {
	_, err := s.writer.exec(ctx, `
		INSERT INTO labels (suite, metric, key, created_at, body) VALUES ($1, $2, $3, $4, $5)
		ON CONFLICT (suite, metric, key) DO UPDATE SET created_at = excluded.created_at, body = excluded.body`,
		l.Suite, l.Metric, l.Key, microsOrNow(l.CreatedAt), l.Row)
	return wrapError("saving the label", err)
}

// Labels returns a suite's labels for one metric, oldest first.
func (s *Store) Labels(ctx context.Context, suite, metric string) ([]Label, error) {
	found, err := queryAll(ctx, s.reader, func(rows *sql.Rows, l *Label) error {
		return rows.Scan(&l.Suite, &l.Metric, &l.Key, timeColumn{&l.CreatedAt}, &l.Row)
	}, `SELECT suite, metric, key, created_at, body FROM labels WHERE suite = $1 AND metric = $2 ORDER BY created_at, key`, suite, metric)
	return found, wrapError("listing labels", err)
}
