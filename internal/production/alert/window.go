package alert

import (
	"context"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/stats"
	"github.com/assay/assay/internal/store"
)

// windowRule compares a recent mean, or a percentile of latency, with a threshold.
type windowRule struct {
	threshold
	length     time.Duration
	minSamples int
}

// measurement is a value over n events. noise is two standard errors, where that is known.
type measurement struct {
	n            int
	value, noise float64
	text         string
}

func (t threshold) measure(ctx context.Context, in checkInput, since time.Time) (measurement, error) {
	filter := store.ScoreFilter{Suite: in.suite, Metric: t.storedName(), Since: since}
	over := formatDuration(in.now.Sub(since))
	if p, ok := eval.FindPercentile(t.Name); ok {
		values, err := in.ScoreValues(ctx, filter)
		value, _ := stats.Quantile(values, p.Quantile)
		text := fmt.Sprintf("It is %.0f ms over %d requests in the last %s.", value, len(values), over)
		return measurement{n: len(values), value: value, noise: t.value / 10, text: text}, err
	}
	total, err := in.ScoreTotal(ctx, filter)
	r := measurement{n: total.Mean.N()}
	if r.n == 0 {
		return r, err
	}
	r.value, _ = total.Mean.Value()
	variance, _ := total.Mean.Variance()
	r.noise = 2 * math.Sqrt(variance/float64(r.n))
	interval := ""
	if ci, ok := total.Mean.Interval(t.scale()); ok {
		interval = fmt.Sprintf(" (95%% interval %.2f to %.2f)", ci.Low, ci.High)
	}
	r.text = fmt.Sprintf("The mean is %.2f%s over %d scores in the last %s.", r.value, interval, r.n, over)
	return r, err
}

// evaluate ends an incident only when the value is clearly back, or has stayed back
// for half a window: a mean that hovers at the threshold is one incident. A
// window with too few scores changes nothing.
func (w windowRule) evaluate(ctx context.Context, in checkInput, s *state) (finding, error) {
	since := in.now.Add(-w.length)
	r, err := w.measure(ctx, in, since)
	switch margin := w.margin(r.value); {
	case err != nil || r.n < w.minSamples:
		s.GoodSince = time.Time{}
	case margin < 0:
		s.Firing, s.GoodSince = true, time.Time{}
	default:
		if s.GoodSince.IsZero() {
			s.GoodSince = in.now
		}
		s.Firing = s.Firing && margin < r.noise && in.now.Sub(s.GoodSince) < w.length/2
	}
	return finding{title: w.title(), detail: r.text, worst: &w.threshold, since: since}, err
}

// A window is sparse when, over three windows' time or more, it had enough
// scores under a quarter of the time; it stops being so at a half.
const (
	sparseAfter  = 3
	sparseMemory = 24
	sparseBelow  = 0.25
	sparseUntil  = 0.5
)

// evaluateSparse warns of a window that can seldom fire. Time with no traffic at
// all is left out, since that has an alert of its own.
func (w windowRule) evaluateSparse(ctx context.Context, in checkInput, s *state) (finding, error) {
	monitor, err := in.Monitor(ctx, in.suite)
	if err != nil || in.now.Sub(monitor.LastTrafficAt) > w.length || monitor.LastTrafficAt.Equal(monitor.StartedAt) {
		return finding{}, err
	}
	total, err := in.ScoreTotal(ctx, store.ScoreFilter{Suite: in.suite, Metric: w.storedName(), Since: in.now.Add(-w.length)})
	elapsed, enough := min(s.elapsed(in.now), w.length), 0.0
	if total.Mean.N() >= w.minSamples {
		enough = elapsed.Seconds()
	}
	s.addDecayed(enough, elapsed, sparseMemory*w.length)
	if s.Seconds < sparseAfter*w.length.Seconds() {
		return finding{}, err
	}
	share := s.Amount / s.Seconds
	detail := fmt.Sprintf("Its window of %s has reached min_samples (%d) %.0f%% of the time.",
		formatDuration(w.length), w.minSamples, 100*share)
	if s.Firing = share < sparseBelow || s.Firing && share < sparseUntil; s.Firing {
		detail += " Raise sample_rate, lengthen the window, or use false_alarms_per_week, which needs no window."
	}
	return finding{title: fmt.Sprintf("the alert on %s seldom has enough scores to fire", w.Name), detail: detail}, err
}

// formatDuration writes a duration as people do: 1h30m, not 1h30m0.2s.
func formatDuration(d time.Duration) string {
	if d >= 10*time.Minute {
		d = d.Round(time.Minute)
	}
	text := d.Round(min(time.Second, d)).String()
	return strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(text)
}
