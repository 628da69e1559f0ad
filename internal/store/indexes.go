package store

import (
	"context"
	"maps"
	"slices"
)

// IndexKey names an index: data that is derived from a run or a document so
// that a page need not read all of it, and that is pruned along with it.
type IndexKey struct {
	// Owner is the id of the run or document.
	Owner string
	Name  string
}

// SaveIndex replaces an index with these parts, all at once.
func (s *Store) SaveIndex(ctx context.Context, key IndexKey, parts map[string][]byte) error {
	steps := []step{newStep(`DELETE FROM index_parts WHERE owner = $1 AND name = $2`, key.Owner, key.Name)}
	// A fixed order keeps two servers that save the same index from deadlocking.
	for _, part := range slices.Sorted(maps.Keys(parts)) {
		steps = append(steps, newStep(`INSERT INTO index_parts (owner, name, part, body) VALUES ($1, $2, $3, $4)
			ON CONFLICT (owner, name, part) DO UPDATE SET body = excluded.body`, key.Owner, key.Name, part, parts[part]))
	}
	return wrapError("saving an index", s.writer.execAll(ctx, steps...))
}

// IndexPart returns one part of an index, or ErrNotFound.
func (s *Store) IndexPart(ctx context.Context, key IndexKey, part string) (body []byte, err error) {
	err = s.reader.queryRow(ctx, `SELECT body FROM index_parts WHERE owner = $1 AND name = $2 AND part = $3`,
		[]any{key.Owner, key.Name, part}, &body)
	return body, wrapError("reading an index", err)
}

// ResultsVersion returns a number that grows whenever more of a run's results are stored.
func (s *Store) ResultsVersion(ctx context.Context, runID string) (version int64, err error) {
	err = s.reader.queryRow(ctx, `SELECT coalesce(max(first_index), -1) FROM result_blocks WHERE run_id = $1`, []any{runID}, &version)
	return version, wrapError("reading results", err)
}
