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
	// detectorLookback is how far back a new detector starts, and how far back the mean in its messages reaches.
	detectorLookback = time.Hour
	// scoresPerCheck bounds one check's work; the next check continues from there.
	scoresPerCheck = 100_000
	// minEvidence keeps a detector that has seen almost no traffic from firing on one score.
	minEvidence = 50
	// maxRecoveryEvidence caps the evidence needed to end an incident, since ending one
	// wrongly costs only a second message.
	maxRecoveryEvidence = 1000
)

// detectorRule alerts with a sequential detector. During an incident the same detector,
// reversed, watches for the mean to come back.
type detectorRule struct {
	threshold
	perWeek float64
}

func (d detectorRule) evaluate(ctx context.Context, in checkInput, s *state) (finding, error) {
	if s.Detector == nil {
		s.Detector, s.From = new(stats.Detector), in.now.Add(-detectorLookback)
	}
	scores, err := in.Observations(ctx, store.ScoreFilter{Suite: in.suite, Metric: d.Name, Since: s.From}, s.Position, scoresPerCheck)
	if err != nil {
		return finding{}, err
	}
	s.addDecayed(0, s.elapsed(in.now), week)
	// The suite gives false alarms per week, but the detector needs scores per false alarm.
	scoresPerWeek := (s.Amount + float64(len(scores))) / max(s.Seconds, detectorLookback.Seconds()) * week.Seconds()
	evidence := max(scoresPerWeek/d.perWeek, minEvidence)
	if s.Firing {
		evidence = min(evidence, maxRecoveryEvidence)
	}
	*s.Detector = stats.Detector{
		Min: d.Min, Max: d.Max, Threshold: d.value, Above: d.above != s.Firing, Limit: evidence, Bets: s.Detector.Bets,
	}
	for _, score := range scores {
		s.Position, s.Amount = score.Position, s.Amount+1
		if s.Detector.Observe(score.Value) {
			s.Firing = !s.Firing
			return d.describe(ctx, in, s.Firing)
		}
	}
	return finding{}, nil
}

func (d detectorRule) describe(ctx context.Context, in checkInput, firing bool) (finding, error) {
	since := in.now.Add(-detectorLookback)
	r, err := d.measure(ctx, in, since)
	if firing {
		r.text = strings.TrimSpace(fmt.Sprintf("%s Chance alone raises this alert at most %g times a week.", r.text, d.perWeek))
	}
	return finding{title: d.title(), detail: r.text, worst: &d.threshold, since: since}, err
}
