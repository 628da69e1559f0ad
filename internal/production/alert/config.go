// Package alert watches a suite's production scores and the monitor's own
// health, and sends one message when an incident starts and one when it ends.
// All state is in the store, so any number of processes may watch the same
// suite, and time is always an argument.
package alert

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/stats"
	"github.com/assay/assay/internal/suite"
)

const (
	// DefaultWebhookEnv is the variable that holds the webhook of an alert that names no other.
	DefaultWebhookEnv = "SLACK_WEBHOOK_URL"
	// LatencyMetric is the name under which events' latencies are kept beside their scores.
	LatencyMetric = "latency_ms"

	defaultWindow     = time.Hour
	defaultMinSamples = 10
	defaultEvery      = time.Minute
	defaultMaxDelay   = 10 * time.Minute
	// minSilence keeps a very short window from mistaking a pause between requests for an outage.
	minSilence = 10 * time.Second
)

// Config says what to watch.
type Config struct {
	Suite       string
	Online      suite.Online
	Definitions []eval.Definition
	// Getenv reads the variables that hold webhooks' URLs.
	Getenv func(string) string
}

// buildChecks builds the suite's own alerts and then those on the monitor's health.
func (c Config) buildChecks() ([]check, error) {
	var checks []check
	var problems problem.List
	every, longest, webhookEnv := defaultEvery, time.Duration(0), DefaultWebhookEnv
	for _, a := range c.Online.Alerts {
		built, err := c.ruleChecks(a)
		problems.AddAt(a.Position, err)
		checks = append(checks, built...)
		every = min(every, cmp.Or(time.Duration(a.Every), defaultEvery))
		if a.FalseAlarmsPerWeek == 0 {
			longest = max(longest, cmp.Or(time.Duration(a.Window), defaultWindow))
		}
		if c.Getenv(webhookEnv) == "" { // Without the default webhook, health alerts go to an alert's own.
			webhookEnv = cmp.Or(a.WebhookEnv, DefaultWebhookEnv)
		}
	}
	if c.Getenv(DefaultWebhookEnv) != "" {
		problems.Add(c.validateWebhook(DefaultWebhookEnv))
	}
	addHealthCheck := func(kind, metric string, evaluate evalFunc) {
		key := kind + "/" + metric
		checks = append(checks, check{key: key, kind: kind, metric: metric, webhookEnv: webhookEnv, every: every, evaluate: evaluate})
	}
	maxSilence := cmp.Or(time.Duration(c.Online.MaxSilence), max(cmp.Or(longest, defaultWindow), minSilence))
	addHealthCheck("traffic", "", stoppedTraffic(maxSilence))
	addHealthCheck("backlog", "", growingBacklog(cmp.Or(time.Duration(c.Online.MaxDelay), defaultMaxDelay)))
	if c.Online.MaxCostPerDay != nil {
		addHealthCheck("budget", "", spentBudget(*c.Online.MaxCostPerDay))
	}
	for _, d := range c.Definitions {
		if d.Main && !d.AggregateOnly {
			addHealthCheck("errors", d.Name, failingMetric(d))
		}
	}
	return checks, problems.Err()
}

// ruleChecks builds the checks of one entry of online.alerts.
func (c Config) ruleChecks(a suite.Alert) ([]check, error) {
	if a.WebhookEnv != "" {
		if err := c.validateWebhook(a.WebhookEnv); err != nil {
			return nil, err
		}
	}
	limit := c.thresholdOf(a)
	// The key covers only what the alert means, so that its stored state survives a change to any other setting.
	key := eval.Fingerprint(a.Metric, a.Below, a.Above, a.Window, a.FalseAlarmsPerWeek, a.WebhookEnv)
	webhookEnv, every := cmp.Or(a.WebhookEnv, DefaultWebhookEnv), cmp.Or(time.Duration(a.Every), defaultEvery)
	newCheck := func(kind string, evaluate evalFunc) check {
		return check{key: kind + "/" + key, kind: kind, metric: a.Metric, webhookEnv: webhookEnv, every: every, evaluate: evaluate}
	}
	if a.FalseAlarmsPerWeek == 0 {
		length := cmp.Or(time.Duration(a.Window), defaultWindow)
		w := windowRule{threshold: limit, length: length, minSamples: cmp.Or(a.MinSamples, defaultMinSamples)}
		return []check{newCheck("window", w.evaluate), newCheck("sparse", w.evaluateSparse)}, nil
	}
	if a.Window != 0 || a.MinSamples != 0 {
		return nil, problem.New("an alert with false_alarms_per_week has no window",
			"remove window and min_samples, or remove false_alarms_per_week")
	}
	if _, err := stats.NewDetector(limit.scale(), limit.value, 1); err != nil {
		return nil, problem.New(err.Error(), "move the threshold, or use a window in place of false_alarms_per_week")
	}
	return []check{newCheck("detector", detectorRule{threshold: limit, perWeek: a.FalseAlarmsPerWeek}.evaluate)}, nil
}

// thresholdOf relies on the suite's own checks: the value exists, and has one threshold on its scale.
func (c Config) thresholdOf(a suite.Alert) threshold {
	t := threshold{Definition: eval.Definition{Name: a.Metric}, value: *cmp.Or(a.Below, a.Above), above: a.Above != nil}
	if at := slices.IndexFunc(c.Definitions, func(d eval.Definition) bool { return d.Name == a.Metric }); at >= 0 {
		t.Definition = c.Definitions[at]
	}
	return t
}

func (c Config) validateWebhook(variable string) error {
	if _, ok := eval.ParseHTTPURL(c.Getenv(variable)); !ok {
		cause := fmt.Sprintf("the variable %s does not hold a webhook's URL", eval.Quote(variable))
		return problem.New(cause, "set it to an https:// address")
	}
	return nil
}

// threshold is a limit on a metric's value. If above is set, values above it are bad; otherwise those below.
type threshold struct {
	eval.Definition
	value float64
	above bool
}

func (t threshold) scale() stats.Scale { return stats.Scale{Min: t.Min, Max: t.Max} }

// storedName is the name of the value in the store.
func (t threshold) storedName() string {
	if eval.IsLatency(t.Name) {
		return LatencyMetric
	}
	return t.Name
}

// margin is how far value is on the good side. It allows for rounding in a mean.
func (t threshold) margin(value float64) float64 {
	if t.above {
		return t.value - value + 1e-9
	}
	return value - t.value + 1e-9
}

func (t threshold) title() string {
	side := "below"
	if t.above {
		side = "above"
	}
	return fmt.Sprintf("%s is %s %g", t.Name, side, t.value)
}
