package store

import (
	"context"
	"database/sql"
	"encoding/binary"
	"iter"
)

// journalBlock is journal entries in the order they were put: for each, a key
// and a value, both preceded by their length.
type journalBlock []byte

func (b journalBlock) add(key string, value []byte) journalBlock {
	b = append(binary.AppendUvarint(b, uint64(len(key))), key...)
	return append(binary.AppendUvarint(b, uint64(len(value))), value...)
}

// entries yields each key and value, as parts of the block.
func (b journalBlock) entries() iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		for len(b) > 0 {
			var key, value []byte
			key, b = b.cutField()
			if value, b = b.cutField(); !yield(key, value) {
				return
			}
		}
	}
}

func (b journalBlock) cutField() (field []byte, rest journalBlock) {
	length, width := binary.Uvarint(b)
	if width <= 0 || length > uint64(len(b)-width) {
		return nil, nil
	}
	end := width + int(length)
	return b[width:end:end], b[end:]
}

// find returns the value last put under key.
func (b journalBlock) find(key string) (value []byte, found bool) {
	for k, v := range b.entries() {
		if string(k) == key {
			value, found = v, true
		}
	}
	return value, found
}

// pageRows bounds the rows that a scan of a journal holds at once.
const pageRows = 256

// eachBlock calls fn with a run's journal blocks, oldest first.
func eachBlock(ctx context.Context, q querier, runID string, fn func(id int64, block journalBlock) error) error {
	type row struct {
		id   int64
		body []byte
	}
	for after := int64(0); ; {
		page, err := queryAll(ctx, q, func(rows *sql.Rows, r *row) error { return rows.Scan(&r.id, &r.body) },
			`SELECT id, body FROM journal_blocks WHERE run_id = $1 AND id > $2 ORDER BY id LIMIT $3`, runID, after, pageRows)
		if err != nil {
			return wrapError("reading the journal", err)
		}
		for _, r := range page {
			if err := fn(r.id, r.body); err != nil {
				return err
			}
			after = r.id
		}
		if len(page) < pageRows {
			return nil
		}
	}
}
