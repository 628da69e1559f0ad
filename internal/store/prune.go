package store

import (
	"context"
	"database/sql"
	"time"
)

// PruneRuns deletes the runs that started before a time, with their results, journals
// and attachments, and the documents of that age. It returns how many runs went.
func (s *Store) PruneRuns(ctx context.Context, before time.Time) (pruned int64, err error) {
	const ofOldRuns = ` WHERE run_id IN (SELECT id FROM runs WHERE started_at < $1)`
	err = s.writer.transact(ctx, func(tx *sql.Tx) error {
		for _, query := range []string{
			`DELETE FROM result_blocks` + ofOldRuns,
			`DELETE FROM journal_blocks` + ofOldRuns,
			`DELETE FROM journal_entries` + ofOldRuns,
			`DELETE FROM run_attachments` + ofOldRuns,
			`DELETE FROM index_parts WHERE owner IN (SELECT id FROM runs WHERE started_at < $1 UNION SELECT id FROM documents WHERE created_at < $1)`,
			`DELETE FROM documents WHERE created_at < $1`,
			`DELETE FROM runs WHERE started_at < $1`,
		} {
			if pruned, err = affected(tx.ExecContext(ctx, query, before.UnixMicro())); err != nil {
				return err
			}
		}
		_, err := tx.ExecContext(ctx, `DELETE FROM attachments WHERE sha256 NOT IN (SELECT sha256 FROM run_attachments)`)
		return err
	})
	return pruned, doing("pruning runs", err)
}
