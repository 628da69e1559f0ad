package store

import (
	"context"
	"errors"
	"fmt"

	"github.com/assay/assay/internal/eval"
)

// SaveAttachment keeps an attachment's content for as long as the run is kept.
// It reads the content only if the store lacks it. One with a URL has none.
func (s *Store) SaveAttachment(ctx context.Context, runID string, a *eval.Attachment) error {
	if a.URL != "" {
		return nil
	}
	s.attachmentsMu.Lock()
	defer s.attachmentsMu.Unlock()
	// Link it to the run first, so that pruning cannot delete it after the query below has found it.
	_, err := s.writer.exec(ctx, `INSERT INTO run_attachments (run_id, sha256) VALUES ($1, $2) ON CONFLICT DO NOTHING`, runID, a.Digest())
	if err == nil {
		err = s.reader.queryRow(ctx, `SELECT 1 FROM attachments WHERE sha256 = $1`, []any{a.Digest()}, new(int))
	}
	if errors.Is(err, ErrNotFound) {
		var data []byte
		if data, err = a.Bytes(); err != nil {
			return err
		}
		_, err = s.writer.exec(ctx, `INSERT INTO attachments (sha256, body) VALUES ($1, $2) ON CONFLICT DO NOTHING`, a.Digest(), data)
	}
	return wrapError("storing "+a.Label(), err)
}

// Attachment returns the content that has this SHA-256, or ErrNotFound.
func (s *Store) Attachment(ctx context.Context, sha256 string) (data []byte, err error) {
	err = s.reader.queryRow(ctx, `SELECT body FROM attachments WHERE sha256 = $1`, []any{sha256}, &data)
	return data, wrapError(fmt.Sprintf("attachment %q", sha256), err)
}
