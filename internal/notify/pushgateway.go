package notify

import (
	"context"
	"errors"
	"net/url"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/push"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/report"
	"github.com/assay/assay/internal/secret"
)

// Pushgateway replaces the suite's group of gauges with this run's. A group
// never expires, so it is named by the suite and variant alone.
func Pushgateway(ctx context.Context, address string, view report.View) error {
	run, registry := view.Run, prometheus.NewRegistry()
	gauge := func(name, help string, value *float64, labels prometheus.Labels) {
		if value != nil {
			g := prometheus.NewGauge(prometheus.GaugeOpts{Name: "assay_run_" + name, Help: help, ConstLabels: labels})
			g.Set(*value)
			registry.MustRegister(g)
		}
	}
	for name, value := range run.Metrics {
		labels, s := prometheus.Labels{"metric": name}, run.Statistics[name]
		gauge("metric", "A value of the newest run.", &value, labels)
		gauge("metric_low", "The low end of its 95% interval.", s.Low, labels)
		gauge("metric_high", "The high end of its 95% interval.", s.High, labels)
		gauge("metric_errored", "Samples that it could not score.", new(float64(s.Errored)), labels)
	}
	gauge("info", "What the newest run tested.", new(1.0), prometheus.Labels{"model": run.Model})
	gauge("cases", "Cases in the newest run.", new(float64(run.Cases)), nil)
	gauge("cost_usd", "What the newest run cost; absent if unknown.", run.EstimatedCostUSD, nil)
	if eval.AllTokensCounted(run.Usage) {
		gauge("tokens", "Tokens that the newest run spent.", new(float64(run.TotalTokens)), nil)
	}
	gauge("duration_seconds", "How long the newest run took.", &run.DurationSeconds, nil)
	if view.Gate != nil {
		gauge("gate_passed", "1 if the newest run passed its gate.", new(map[bool]float64{true: 1}[view.Gate.Passed]), nil)
	}
	// The library quotes its URL in errors, so the user and password are passed separately.
	server, err := url.Parse(address)
	if err != nil {
		return secret.WithoutURL(err)
	}
	login := server.User
	server.User = nil
	pusher := push.New(server.String(), "assay").Client(client).Gatherer(registry).Grouping("suite", run.Suite)
	if password, _ := login.Password(); login != nil {
		pusher = pusher.BasicAuth(login.Username(), password)
	}
	if run.Variant != "" {
		pusher = pusher.Grouping("variant", run.Variant)
	}
	if err := pusher.PushContext(ctx); err != nil {
		return errors.New(request{url: address}.excerpt(secret.WithoutURL(err).Error()))
	}
	return nil
}
