package alert

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/assay/assay/internal/stats"
	"github.com/assay/assay/internal/store"
)

const (
	week = 7 * 24 * time.Hour
	// recent is how far back a new detector starts, and how far its messages look.
	recent = time.Hour
	// scoresPerCheck bounds one check's work; the next goes on from there.
	scoresPerCheck = 100_000
	// leastEvidence keeps a detector that has seen almost no traffic from firing on one score.
	leastEvidence = 50
	// recoveryEvidence is the most that ending an incident takes: ending one
	// wrongly costs only a second message.
	recoveryEvidence = 1000
)

// detector is the sequential rule. During an incident the same detector, turned
// round, watches for the mean to come back.
type detector struct {
	limit
	perWeek float64
}

func (d detector) look(ctx context.Context, v view, s *state) (finding, error) {
	if s.Detector == nil {
		s.Detector, s.From = new(stats.Detector), v.now.Add(-recent)
	}
	scores, err := v.Observations(ctx, store.ScoreFilter{Suite: v.suite, Metric: d.Name, Since: s.From}, s.Position, scoresPerCheck)
	if err != nil {
		return finding{}, err
	}
	s.fade(0, s.elapsed(v.now), week)
	// The budget of false alarms is in time, and the detector's in scores.
	scoresPerWeek := (s.Amount + float64(len(scores))) / max(s.Seconds, recent.Seconds()) * week.Seconds()
	evidence := max(scoresPerWeek/d.perWeek, leastEvidence)
	if s.Firing {
		evidence = min(evidence, recoveryEvidence)
	}
	*s.Detector = stats.Detector{Min: d.Min, Max: d.Max, Threshold: d.threshold, Above: d.above != s.Firing, Limit: evidence, Bets: s.Detector.Bets}
	for _, score := range scores {
		s.Position, s.Amount = score.Position, s.Amount+1
		if s.Detector.Observe(score.Value) {
			s.Firing = !s.Firing
			return d.describe(ctx, v, s.Firing)
		}
	}
	return finding{}, nil
}

func (d detector) describe(ctx context.Context, v view, firing bool) (finding, error) {
	since := v.now.Add(-recent)
	r, err := d.read(ctx, v, since)
	if firing {
		r.text = strings.TrimSpace(fmt.Sprintf("%s Chance alone raises this alert at most %g times a week.", r.text, d.perWeek))
	}
	return finding{title: d.title(), detail: r.text, worst: &d.limit, since: since}, err
}
