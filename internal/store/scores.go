package store

import (
	"context"
	"database/sql"
	"time"

	"github.com/assay/assay/internal/stats"
)

// Score is one value of a scored event.
type Score struct {
	Metric string
	// Value is nil where the metric failed.
	Value *float64
	// Counted says that the value is a fair sample of traffic, and so enters means and alerts.
	Counted bool
	// Conversation groups related events, or is empty.
	Conversation string
}

// SaveScores stores an event's result, and reports false if it already had
// one: of any number of attempts, exactly one counts.
func (s *Store) SaveScores(ctx context.Context, e Event, result []byte, scores []Score) (bool, error) {
	steps := []step{
		// The monitor's row stays locked until the commit, so positions appear in order.
		newStep(`UPDATE monitors SET scored = scored + 1 WHERE suite = $1`, e.Suite),
		requiredStep(`UPDATE events SET result = $2, position = (SELECT scored FROM monitors WHERE suite = events.suite)
			WHERE id = $1 AND position IS NULL`, e.ID, result),
	}
	for _, score := range scores {
		steps = append(steps, newStep(`INSERT INTO scores (event_id, metric, suite, position, happened_at, conversation, counted, value)
			SELECT id, $2, suite, position, happened_at, nullif($3, ''), $4, $5 FROM events WHERE id = $1`,
			e.ID, score.Metric, score.Conversation, score.Counted, score.Value))
	}
	s.scoresMu.Lock()
	defer s.scoresMu.Unlock()
	saved, err := s.writer.tryAll(ctx, steps...)
	return saved, wrapError("storing scores", err)
}

// ScoreFilter selects one metric's production scores by the events' own time.
type ScoreFilter struct {
	Suite, Metric string
	Since         time.Time
	// Skip leaves out the first events of a list.
	Skip int
}

const scoreFilter = `s.suite = $1 AND s.metric = $2 AND s.happened_at >= $3`

func (f ScoreFilter) args(more ...any) []any {
	return append([]any{f.Suite, f.Metric, f.Since.UnixMicro()}, more...)
}

// ScoreBucket sums up the counted scores of a stretch of time.
type ScoreBucket struct {
	Start time.Time
	// Mean gives the count, the mean and its interval.
	Mean stats.Mean
	// Errored counts the events on which the metric failed.
	Errored int
}

// ScoreSeries returns scores over time, oldest first, in buckets of step that
// start at f.Since. A bucket with no event is left out.
func (s *Store) ScoreSeries(ctx context.Context, f ScoreFilter, step time.Duration) ([]ScoreBucket, error) {
	width := max(1, step.Microseconds())
	series, err := queryAll(ctx, s.reader, func(rows *sql.Rows, b *ScoreBucket) error {
		var index int64
		var n, graded int
		var sum, squares float64
		err := rows.Scan(&index, &n, &b.Errored, &sum, &squares, &graded)
		b.Start, b.Mean = time.UnixMicro(f.Since.UnixMicro()+index*width).UTC(), stats.MeanOfSums(n, sum, squares, graded == 0)
		return err
	}, `SELECT (happened_at - $3) / $4, count(value), count(*) - count(value), coalesce(sum(value), 0), coalesce(sum(value * value), 0),
			count(CASE WHEN value NOT IN (0, 1) THEN 1 END)
		FROM scores s WHERE `+scoreFilter+` AND counted GROUP BY 1 ORDER BY 1`, f.args(width)...)
	return series, wrapError("reading scores", err)
}

// ScoreTotal sums up all the selected scores as one bucket.
func (s *Store) ScoreTotal(ctx context.Context, f ScoreFilter) (ScoreBucket, error) {
	series, err := s.ScoreSeries(ctx, f, 1<<63-1)
	if len(series) == 0 {
		return ScoreBucket{Start: f.Since}, err
	}
	return series[0], err
}

// ScoreValues returns the selected counted values in rising order.
func (s *Store) ScoreValues(ctx context.Context, f ScoreFilter) ([]float64, error) {
	values, err := queryAll(ctx, s.reader, scanColumn[float64],
		`SELECT value FROM scores s WHERE `+scoreFilter+` AND counted AND value IS NOT NULL ORDER BY value`, f.args()...)
	return values, wrapError("reading scores", err)
}

// Observation is a score with its event's Position.
type Observation struct {
	Position int64
	Value    float64
}

// Observations returns the selected counted values whose Position is above after, in that order.
// It includes only the first value of each conversation.
func (s *Store) Observations(ctx context.Context, f ScoreFilter, after int64, limit int) ([]Observation, error) {
	found, err := queryAll(ctx, s.reader, func(rows *sql.Rows, o *Observation) error { return rows.Scan(&o.Position, &o.Value) }, `
		SELECT position, value FROM scores s
		WHERE `+scoreFilter+` AND position > $4 AND counted AND value IS NOT NULL AND (conversation IS NULL OR NOT EXISTS (
			SELECT 1 FROM scores o WHERE o.suite = s.suite AND o.metric = s.metric AND o.conversation = s.conversation
			AND o.position < s.position AND o.counted AND o.value IS NOT NULL))
		ORDER BY position LIMIT $5`, f.args(after, limit)...)
	return found, wrapError("reading scores", err)
}

// ScoreAttempt says whether a metric failed to score one event.
type ScoreAttempt struct {
	EventID int64
	Failed  bool
}

// LatestAttempts returns a metric's most recent attempts to score an event, newest first.
func (s *Store) LatestAttempts(ctx context.Context, suite, metric string, limit int) ([]ScoreAttempt, error) {
	found, err := queryAll(ctx, s.reader, func(rows *sql.Rows, a *ScoreAttempt) error { return rows.Scan(&a.EventID, &a.Failed) },
		`SELECT event_id, value IS NULL FROM scores WHERE suite = $1 AND metric = $2 ORDER BY position DESC LIMIT $3`, suite, metric, limit)
	return found, wrapError("reading scores", err)
}
