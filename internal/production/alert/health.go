package alert

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/store"
)

func stoppedTraffic(longest time.Duration) evalFunc {
	return func(ctx context.Context, in checkInput, s *state) (finding, error) {
		monitor, err := in.Monitor(ctx, in.suite)
		silence := in.now.Sub(monitor.LastTrafficAt)
		if s.Firing = silence > longest; !s.Firing {
			return finding{detail: "Events are arriving again."}, err
		}
		detail := fmt.Sprintf("No event has arrived for %s, so quality is not being measured.", formatDuration(silence))
		return finding{title: "traffic has stopped", detail: detail}, err
	}
}

func growingBacklog(longest time.Duration) evalFunc {
	return func(ctx context.Context, in checkInput, s *state) (finding, error) {
		backlog, err := in.Backlog(ctx, in.suite)
		waited := in.now.Sub(backlog.Oldest)
		if s.Firing = backlog.Events > 0 && (waited > longest || s.Firing && waited > longest/2); !s.Firing {
			return finding{detail: "Scoring has caught up."}, err
		}
		detail := fmt.Sprintf("%d events are waiting, the oldest for %s. Add workers, raise max_concurrency, or lower sample_rate.",
			backlog.Events, formatDuration(waited))
		return finding{title: "the backlog of unscored events is growing", detail: detail}, err
	}
}

// BudgetSpent is the reason given for a score that was skipped because the daily budget is spent.
const BudgetSpent = "the day's budget (online.max_cost_per_day) is spent"

// spentBudget fires when a score was skipped today because the budget is spent. It ends with the UTC day.
func spentBudget(limit float64) evalFunc {
	return func(ctx context.Context, in checkInput, s *state) (finding, error) {
		const day = 24 * time.Hour
		today := in.now.Truncate(day)
		if s.Firing {
			s.Firing = !s.StartedAt.Before(today)
			return finding{detail: "A new day's budget has started."}, nil
		}
		latest, err := in.LatestEvents(ctx, in.suite, recentAttempts)
		for _, e := range latest {
			for _, note := range storedResult(e).Notes {
				s.Firing = s.Firing || note.Reason == BudgetSpent && !e.ReceivedAt.Before(today)
			}
		}
		return finding{title: "the judges' budget for today is spent", detail: fmt.Sprintf(
			"Scores that need a model are skipped until 00:00 UTC. Raise max_cost_per_day (now $%g) or lower sample_rate.", limit)}, err
	}
}

// A metric is failing when, of its last ten attempts, the newest failed, most failed, and at least three failed.
// It has recovered when the last five all succeeded.
const (
	recentAttempts  = 10
	minFailures     = 3
	attemptsToClear = 5
)

func failingMetric(d eval.Definition) evalFunc {
	return func(ctx context.Context, in checkInput, s *state) (finding, error) {
		attempts, err := in.LatestAttempts(ctx, in.suite, d.Name, recentAttempts)
		if err != nil || len(attempts) == 0 {
			return finding{}, err
		}
		if s.Firing {
			s.Firing = countFailures(attempts[:min(len(attempts), attemptsToClear)]) > 0
			return finding{detail: "Events are being scored again."}, nil
		}
		failures := countFailures(attempts)
		if s.Firing = attempts[0].Failed && failures >= minFailures && 2*failures > len(attempts); !s.Firing {
			return finding{}, nil
		}
		last, err := in.EventByID(ctx, attempts[0].EventID)
		if errors.Is(err, store.ErrNotFound) { // The event has just expired.
			err = nil
		}
		title := fmt.Sprintf("the metric %s is failing", d.Name)
		if d.Judge != "" {
			title = fmt.Sprintf("the judge of %s (%s) is down", d.Name, d.Judge)
		}
		detail := fmt.Sprintf("%d of its last %d attempts failed, so its alerts cannot work. The last error: %s",
			failures, len(attempts), excerpt(storedResult(last).Notes[d.Name].Reason))
		return finding{title: title, detail: detail}, err
	}
}

func countFailures(attempts []store.ScoreAttempt) int {
	return len(slices.DeleteFunc(slices.Clone(attempts), func(a store.ScoreAttempt) bool { return !a.Failed }))
}

func storedResult(e store.Event) (r eval.Result) {
	_ = json.Unmarshal(e.Result, &r) // One that cannot be read has nothing to add to a message.
	return r
}
