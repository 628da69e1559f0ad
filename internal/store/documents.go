package store

import (
	"context"
	"database/sql"
	"fmt"
	"time"
)

// Document is a finished piece of JSON, such as a gate's report or a comparison.
type Document struct {
	Kind, ID, Suite string
	// CreatedAt, if zero, is the time of saving.
	CreatedAt time.Time
	Body      []byte
}

// SaveDocument stores a document, replacing any of the same kind and id.
func (s *Store) SaveDocument(ctx context.Context, d Document) error {
	_, err := s.writer.exec(ctx, `
		INSERT INTO documents (kind, id, suite, created_at, body) VALUES ($1, $2, $3, $4, $5)
		ON CONFLICT (kind, id) DO UPDATE SET suite = excluded.suite, created_at = excluded.created_at, body = excluded.body`,
		d.Kind, d.ID, d.Suite, microsOrNow(d.CreatedAt), d.Body)
	return wrapError("saving the "+d.Kind, err)
}

// Document returns one document, or ErrNotFound.
func (s *Store) Document(ctx context.Context, kind, id string) (Document, error) {
	d := Document{Kind: kind, ID: id}
	err := s.reader.queryRow(ctx, `SELECT suite, created_at, body FROM documents WHERE kind = $1 AND id = $2`,
		[]any{kind, id}, &d.Suite, timeColumn{&d.CreatedAt}, &d.Body)
	return d, wrapError(fmt.Sprintf("%s %q", kind, id), err)
}

// Documents returns a suite's documents of one kind, newest first and each
// without its Body, which may be large. An empty suite is every suite.
func (s *Store) Documents(ctx context.Context, kind, suite string) ([]Document, error) {
	found, err := queryAll(ctx, s.reader, func(rows *sql.Rows, d *Document) error {
		return rows.Scan(&d.Kind, &d.ID, &d.Suite, timeColumn{&d.CreatedAt})
	}, `SELECT kind, id, suite, created_at FROM documents
		WHERE kind = $1 AND ($2 = '' OR suite = $2) ORDER BY created_at DESC, id DESC`, kind, suite)
	return found, wrapError("listing documents", err)
}
