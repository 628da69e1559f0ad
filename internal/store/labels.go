package store

import (
	"context"
	"database/sql"
	"slices"
	"time"
)

// Label is one person's verdict on one output under one metric.
type Label struct {
	// Key identifies the output.
	Suite, Metric, Key string
	// Labeller is the person's name. It is empty if none was given.
	Labeller string
	// Row is a dataset row as JSON, with output and label.
	Row []byte
	// CreatedAt, if zero, is the time of saving.
	CreatedAt time.Time
}

// SaveLabel stores a label, replacing any that the same labeller gave the output.
func (s *Store) SaveLabel(ctx context.Context, l Label) error {
	_, err := s.writer.exec(ctx, `
		INSERT INTO labels (suite, metric, key, labeller, created_at, body) VALUES ($1, $2, $3, $4, $5, $6)
		ON CONFLICT (suite, metric, key, labeller) DO UPDATE SET created_at = excluded.created_at, body = excluded.body`,
		l.Suite, l.Metric, l.Key, l.Labeller, microsOrNow(l.CreatedAt), l.Row)
	return wrapError("saving the label", err)
}

// DeleteLabel deletes the label with l's suite, metric, key and labeller.
func (s *Store) DeleteLabel(ctx context.Context, l Label) error {
	_, err := s.writer.exec(ctx, `DELETE FROM labels WHERE suite = $1 AND metric = $2 AND key = $3 AND labeller = $4`,
		l.Suite, l.Metric, l.Key, l.Labeller)
	return wrapError("deleting the label", err)
}

// Labels returns a suite's labels for one metric, oldest first.
func (s *Store) Labels(ctx context.Context, suite, metric string) ([]Label, error) {
	found, err := queryAll(ctx, s.reader, func(rows *sql.Rows, l *Label) error {
		return rows.Scan(&l.Suite, &l.Metric, &l.Key, &l.Labeller, timeColumn{&l.CreatedAt}, &l.Row)
	}, `SELECT suite, metric, key, labeller, created_at, body FROM labels WHERE suite = $1 AND metric = $2
		ORDER BY created_at, key, labeller`, suite, metric)
	return found, wrapError("listing labels", err)
}

// NewestLabels keeps the newest label of each output. Only those measure a judge, since two labels of one output are not two tests.
func NewestLabels(labels []Label) []Label {
	newest := map[string]string{}
	for _, l := range labels {
		newest[l.Key] = l.Labeller
	}
	return slices.DeleteFunc(slices.Clone(labels), func(l Label) bool { return newest[l.Key] != l.Labeller })
}
