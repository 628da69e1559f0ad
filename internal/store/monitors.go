package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"slices"
	"time"

	"github.com/assay/assay/internal/eval"
)

// Monitor is a suite that watches production.
type Monitor struct {
	Suite string
	// Version changes whenever the suite or one of its files does.
	Version     string
	Definitions []eval.Definition
	StartedAt   time.Time
	// LastTrafficAt is when the suite last had traffic, or StartedAt if it has had none.
	LastTrafficAt time.Time
}

// SaveMonitor records a suite's version and definitions, and the bundle that
// workers build it from. Times are taken only from the first save.
func (s *Store) SaveMonitor(ctx context.Context, m Monitor, bundle []byte) error {
	definitions, err := json.Marshal(m.Definitions)
	if err == nil {
		_, err = s.writer.exec(ctx, `
			INSERT INTO monitors (suite, started_at, heard_at, version, definitions, bundle) VALUES ($1, $2, $2, $3, $4, $5)
			ON CONFLICT (suite) DO UPDATE SET version = excluded.version, definitions = excluded.definitions, bundle = excluded.bundle`,
			m.Suite, microsOrNow(m.StartedAt), m.Version, definitions, bundle)
	}
	return wrapError("saving the monitor", err)
}

// Monitors returns every monitored suite, the one with the most recent traffic first.
func (s *Store) Monitors(ctx context.Context) ([]Monitor, error) {
	found, err := queryAll(ctx, s.reader, func(rows *sql.Rows, m *Monitor) error {
		var definitions []byte
		if err := rows.Scan(&m.Suite, &m.Version, &definitions, timeColumn{&m.StartedAt}, timeColumn{&m.LastTrafficAt}); err != nil {
			return err
		}
		return json.Unmarshal(definitions, &m.Definitions)
	}, `SELECT suite, version, definitions, started_at, heard_at FROM monitors ORDER BY heard_at DESC, suite`)
	return found, wrapError("listing monitors", err)
}

// Monitor returns one monitored suite, or ErrNotFound. An empty name selects the one with the most recent traffic.
func (s *Store) Monitor(ctx context.Context, suite string) (Monitor, error) {
	monitors, err := s.Monitors(ctx)
	return firstRow(slices.DeleteFunc(monitors, func(m Monitor) bool { return suite != "" && m.Suite != suite }), err)
}

// MonitorBundle returns what SaveMonitor was last given for workers.
func (s *Store) MonitorBundle(ctx context.Context, suite string) (bundle []byte, err error) {
	err = s.reader.queryRow(ctx, `SELECT bundle FROM monitors WHERE suite = $1`, []any{suite}, &bundle)
	return bundle, wrapError("reading the monitor's suite", err)
}

// RecordTraffic records that a suite had traffic at a time.
func (s *Store) RecordTraffic(ctx context.Context, suite string, at time.Time) error {
	_, err := s.writer.exec(ctx, `UPDATE monitors SET heard_at = $2 WHERE suite = $1 AND heard_at < $2`, suite, at.UnixMicro())
	return wrapError("recording the time of the latest traffic", err)
}
