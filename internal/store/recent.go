package store

import "context"

// RecentRunRecords is RunRecords for the newest few. The runs of the file itself come first, so that
// other suites of the same name cannot crowd them out.
func (s *Store) RecentRunRecords(ctx context.Context, suite, suiteFile string, limit int) ([]RunRecord, error) {
	records, err := queryAll(ctx, s.reader, scanRecord, selectRecords+`WHERE suite = $1 OR suite_file = $2
		ORDER BY suite_file = $2 DESC, started_at DESC, id DESC LIMIT $3`, suite, suiteFile, limit)
	return records, wrapError("listing runs", err)
}
