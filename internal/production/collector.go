package production

import (
	"context"
	"errors"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/assay/assay/internal/production/alert"
	"github.com/assay/assay/internal/stats"
	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/internal/suite"
)

const (
	scoreWindow   = time.Hour
	scrapeTimeout = 5 * time.Second
)

// storeCollector reads gauges from the store at each scrape, so every replica gives the same figures, whichever did the scoring.
type storeCollector struct {
	store *store.Store
	// suite, if not nil, is the only one shown.
	suite *suite.Suite
}

// Describe sends nothing, which lets a gauge be absent while it has no value.
func (c *storeCollector) Describe(chan<- *prometheus.Desc) {}

// Collect leaves out what the store cannot give, and says so with assay_store_up.
func (c *storeCollector) Collect(out chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), scrapeTimeout)
	defer cancel()
	monitors, err := c.store.Monitors(ctx)
	for _, m := range monitors {
		if c.suite == nil || c.suite.Name == m.Suite {
			err = errors.Join(err, c.collectHealth(ctx, out, m), c.collectScores(ctx, out, m))
		}
	}
	up := 0.0
	if err == nil {
		up = 1
	}
	gaugeWriter(out, nil)("assay_store_up", "1 if the store answered this scrape.", up)
}

// gaugeWriter returns a function that sends a gauge with these labels.
func gaugeWriter(out chan<- prometheus.Metric, labels prometheus.Labels) func(name, help string, value float64) {
	return func(name, help string, value float64) {
		out <- prometheus.MustNewConstMetric(prometheus.NewDesc(name, help, nil, labels), prometheus.GaugeValue, value)
	}
}

func (c *storeCollector) collectHealth(ctx context.Context, out chan<- prometheus.Metric, m store.Monitor) error {
	backlog, backlogErr := c.store.Backlog(ctx, m.Suite)
	today, spendingErr := c.store.DailyAccount(m.Suite).Balance(ctx, time.Now())
	open, alertErr := alert.OpenIncidents(ctx, c.store, m.Suite)
	traces, tracesErr := c.store.WaitingTraces(ctx, m.Suite)
	if err := errors.Join(backlogErr, spendingErr, alertErr, tracesErr); err != nil {
		return err
	}
	waited := 0.0
	if backlog.Events > 0 {
		waited = time.Since(backlog.Oldest).Seconds()
	}
	gauge := gaugeWriter(out, prometheus.Labels{"suite": m.Suite})
	gauge("assay_queue_events", "Events that wait to be scored.", float64(backlog.Events))
	gauge("assay_queue_oldest_seconds", "How long the oldest unscored event has waited.", waited)
	gauge("assay_queue_traces", "Traces that wait for more spans.", float64(traces))
	gauge("assay_last_event_timestamp_seconds", "When traffic last came, or else when monitoring began.", float64(m.LastTrafficAt.Unix()))
	gauge("assay_alerts_firing", "Incidents that are open.", float64(len(open)))
	gauge("assay_judge_spent_today_usd", "What scoring has cost since 00:00 UTC, where prices are known.", today.SpentUSD)
	if c.suite != nil && c.suite.Online.MaxCostPerDay != nil {
		gauge("assay_judge_budget_usd", "The suite's max_cost_per_day.", *c.suite.Online.MaxCostPerDay)
	}
	return nil
}

func (c *storeCollector) collectScores(ctx context.Context, out chan<- prometheus.Metric, m store.Monitor) error {
	for _, d := range m.Definitions {
		total, err := c.store.ScoreTotal(ctx, store.ScoreFilter{Suite: m.Suite, Metric: d.Name, Since: time.Now().Add(-scoreWindow)})
		if err != nil {
			return err
		}
		gauge := gaugeWriter(out, prometheus.Labels{"suite": m.Suite, "metric": d.Name})
		gauge("assay_score_samples", "Scores in the last hour's mean.", float64(total.Mean.N()))
		if mean, ok := total.Mean.Value(); ok {
			gauge("assay_score_mean", "The mean over the last hour; absent with no score.", mean)
		}
		if in, ok := total.Mean.Interval(stats.Scale{Min: d.Min, Max: d.Max}); ok {
			gauge("assay_score_low", "The low end of that mean's 95% interval.", in.Low)
			gauge("assay_score_high", "The high end of that mean's 95% interval.", in.High)
		}
	}
	return nil
}
