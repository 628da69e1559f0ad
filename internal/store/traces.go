package store

import (
	"cmp"
	"context"
	"database/sql"
	"slices"
	"time"
)

// traceLease is how long a claim on a trace lasts. If the server that made it dies, another joins the trace after that.
const traceLease = 30 * time.Second

// Trace is a production trace whose spans are being gathered, an export at a time.
type Trace struct {
	ID string
	// HeardAt is when its latest part arrived, and WaitingSince when the first did that has not been joined.
	HeardAt, WaitingSince time.Time
	// Parts counts the exports that held some of it, of which the first Joined have become events.
	Parts, Joined int
	// Spans and Bytes are the size of all the parts, stored or not.
	Spans, Bytes int
	// Due is for the caller of FinishTraces to set, if the trace must be looked at again even though nothing more arrives.
	Due time.Time
}

const traceColumns = `trace_id, heard_at, waiting_since, parts, joined, spans, bytes`

func (t *Trace) columns() []any {
	return []any{&t.ID, timeColumn{&t.HeardAt}, timeColumn{&t.WaitingSince}, &t.Parts, &t.Joined, &t.Spans, &t.Bytes}
}

// TracePart is what one export held of a trace. The production package defines what Body holds.
type TracePart struct {
	TraceID string
	Spans   int
	Body    []byte
	// Claim asks to claim the trace at once. AddTraceParts clears it if earlier parts are waiting.
	Claim bool
	// Trace is set by AddTraceParts to the trace with this part added.
	Trace Trace
}

// TraceLimits says how long a trace waits for more spans, and how large it may grow.
type TraceLimits struct {
	// A trace is due when no part has arrived for Wait. Parts stop putting that off once it has waited for MaxWait.
	Wait, MaxWait      time.Duration
	MaxSpans, MaxBytes int
}

// Exceeded reports whether some parts of the trace were too much to store.
func (l TraceLimits) Exceeded(t Trace) bool { return t.Spans > l.MaxSpans || t.Bytes > l.MaxBytes }

// AddTraceParts commits all the parts or none. It sorts them by trace, so that two servers cannot deadlock.
func (s *Store) AddTraceParts(ctx context.Context, suite string, parts []TracePart, now time.Time, limits TraceLimits) error {
	upsert, err := s.writer.prepare(ctx, `
		INSERT INTO traces (suite, trace_id, heard_at, waiting_since, due_at, parts, joined, spans, bytes)
		VALUES ($1, $2, $3, $3, $4, 1, 0, $5, $6)
		ON CONFLICT (suite, trace_id) DO UPDATE SET
			heard_at = excluded.heard_at, parts = traces.parts + 1,
			spans = traces.spans + excluded.spans, bytes = traces.bytes + excluded.bytes,
			waiting_since = CASE WHEN traces.due_at IS NULL THEN excluded.heard_at ELSE traces.waiting_since END,
			due_at = CASE WHEN traces.due_at IS NULL THEN excluded.due_at WHEN traces.waiting_since < $7 THEN traces.due_at ELSE $8 END
		RETURNING `+traceColumns)
	if err != nil {
		return wrapError("storing spans", err)
	}
	insert, err := s.writer.prepare(ctx, `INSERT INTO trace_parts (suite, trace_id, part, body) VALUES ($1, $2, $3, $4)`)
	if err != nil {
		return wrapError("storing spans", err)
	}
	slices.SortFunc(parts, func(a, b TracePart) int { return cmp.Compare(a.TraceID, b.TraceID) })
	return wrapError("storing spans", s.writer.transact(ctx, func(tx *sql.Tx) error {
		upsert, insert := upsert.inTx(ctx, tx), insert.inTx(ctx, tx)
		for i := range parts {
			p, due := &parts[i], now.Add(limits.Wait)
			if p.Claim {
				due = now.Add(traceLease)
			}
			err := upsert.queryRow(ctx, suite, p.TraceID, now.UnixMicro(), due.UnixMicro(), p.Spans, len(p.Body),
				now.Add(-limits.MaxWait).UnixMicro(), now.Add(limits.Wait).UnixMicro()).Scan(p.Trace.columns()...)
			if err == nil && !limits.Exceeded(p.Trace) {
				_, err = insert.exec(ctx, suite, p.TraceID, p.Trace.Parts, p.Body)
			}
			if err != nil {
				return err
			}
			p.Claim = p.Claim && p.Trace.Parts == p.Trace.Joined+1
		}
		return nil
	}))
}

// ClaimTraces returns traces that are due, and keeps other callers from getting them until FinishTraces or the lease's end.
func (s *Store) ClaimTraces(ctx context.Context, suite string, now time.Time, limit int) ([]Trace, error) {
	due := `suite = $1 AND due_at <= $2`
	ids, err := queryAll(ctx, s.reader, scanColumn[string],
		`SELECT trace_id FROM traces WHERE `+due+` ORDER BY due_at LIMIT $3`, suite, now.UnixMicro(), limit)
	if err != nil || ids == nil {
		return nil, wrapError("reading traces", err)
	}
	slices.Sort(ids)
	var claimed []Trace
	err = s.writer.transact(ctx, func(tx *sql.Tx) error {
		for _, id := range ids {
			found, err := queryAll(ctx, tx, func(rows *sql.Rows, t *Trace) error { return rows.Scan(t.columns()...) },
				`UPDATE traces SET due_at = $3 WHERE `+due+` AND trace_id = $4 RETURNING `+traceColumns,
				suite, now.UnixMicro(), now.Add(traceLease).UnixMicro(), id)
			if err != nil {
				return err
			}
			claimed = append(claimed, found...)
		}
		return nil
	})
	return claimed, wrapError("claiming traces", err)
}

// TraceParts returns the bodies of the parts that a trace had when it was claimed, in order of arrival.
func (s *Store) TraceParts(ctx context.Context, suite string, t Trace) ([][]byte, error) {
	bodies, err := queryAll(ctx, s.reader, scanColumn[[]byte],
		`SELECT body FROM trace_parts WHERE suite = $1 AND trace_id = $2 AND part <= $3 ORDER BY part`, suite, t.ID, t.Parts)
	return bodies, wrapError("reading spans", err)
}

// FinishTraces saves the Joined and Due of claimed traces, in the order that they were claimed in.
// A trace that has gained a part since stays due.
func (s *Store) FinishTraces(ctx context.Context, suite string, traces []Trace) error {
	steps := make([]step, len(traces))
	for i, t := range traces {
		steps[i] = newStep(`UPDATE traces SET joined = $3, due_at = CASE WHEN parts = $4 THEN $5 ELSE due_at END
			WHERE suite = $1 AND trace_id = $2`,
			suite, t.ID, t.Joined, t.Parts, sql.NullInt64{Int64: t.Due.UnixMicro(), Valid: !t.Due.IsZero()})
	}
	return wrapError("finishing traces", s.writer.execAll(ctx, steps...))
}

// WaitingTraces counts the traces that have parts still to be joined.
func (s *Store) WaitingTraces(ctx context.Context, suite string) (n int, err error) {
	err = s.reader.queryRow(ctx, `SELECT count(*) FROM traces WHERE suite = $1 AND due_at IS NOT NULL`, []any{suite}, &n)
	return n, wrapError("counting traces", err)
}

// PruneTraces deletes the joined traces whose last part arrived before a time.
func (s *Store) PruneTraces(ctx context.Context, suite string, before time.Time) error {
	for {
		ids, err := queryAll(ctx, s.reader, scanColumn[string],
			`SELECT trace_id FROM traces WHERE suite = $1 AND due_at IS NULL AND heard_at < $2 LIMIT 500`, suite, before.UnixMicro())
		if err != nil || ids == nil {
			return wrapError("deleting old spans", err)
		}
		slices.Sort(ids)
		var steps []step
		for _, id := range ids { // A part may arrive meanwhile, and then the trace stays.
			steps = append(steps,
				newStep(`DELETE FROM traces WHERE suite = $1 AND trace_id = $2 AND due_at IS NULL AND heard_at < $3`, suite, id,
					before.UnixMicro()),
				newStep(`DELETE FROM trace_parts WHERE suite = $1 AND trace_id = $2
					AND NOT EXISTS (SELECT 1 FROM traces WHERE suite = $1 AND trace_id = $2)`, suite, id))
		}
		if err := s.writer.execAll(ctx, steps...); err != nil {
			return wrapError("deleting old spans", err)
		}
	}
}
