// Package alert watches a suite's production scores and the monitor's own
// health, and sends one message when an incident starts and one when it ends.
// All state is in the store, so any number of processes may watch the same
// suite, and time is always an argument.
package alert

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"time"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/stats"
	"github.com/assay/assay/internal/suite"
)

const (
	// DefaultChannel is the variable that holds the webhook of an alert that names no other.
	DefaultChannel = "SLACK_WEBHOOK_URL"
	// Latency is the name under which events' latencies are kept beside their scores.
	Latency = "latency_ms"

	defaultWindow     = time.Hour
	defaultMinSamples = 10
	defaultEvery      = time.Minute
	defaultMaxDelay   = 10 * time.Minute
	// shortestSilence keeps a very short window from taking a pause between requests for an outage.
	shortestSilence = 10 * time.Second
)

// Config says what to watch.
type Config struct {
	Suite       string
	Online      suite.Online
	Definitions []eval.Definition
	// Getenv reads the variables that hold webhooks' URLs.
	Getenv func(string) string
}

// checks builds the suite's own alerts and then those on the monitor's health.
func (c Config) checks() ([]check, error) {
	var checks []check
	var problems problem.List
	every, longest, channel := defaultEvery, time.Duration(0), DefaultChannel
	for _, a := range c.Online.Alerts {
		built, err := c.rule(a)
		problems.Add(a.Position, err)
		checks = append(checks, built...)
		every = min(every, cmp.Or(time.Duration(a.Every), defaultEvery))
		if a.FalseAlarmsPerWeek == 0 {
			longest = max(longest, cmp.Or(time.Duration(a.Window), defaultWindow))
		}
		if c.Getenv(channel) == "" { // Word of a dead judge must reach someone.
			channel = cmp.Or(a.WebhookEnv, DefaultChannel)
		}
	}
	if c.Getenv(DefaultChannel) != "" {
		problems.Add(problem.Position{}, c.checkChannel(DefaultChannel))
	}
	health := func(kind, metric string, look lookFunc) {
		checks = append(checks, check{key: kind + "/" + metric, kind: kind, metric: metric, channel: channel, every: every, look: look})
	}
	health("traffic", "", stoppedTraffic(cmp.Or(time.Duration(c.Online.MaxSilence), max(cmp.Or(longest, defaultWindow), shortestSilence))))
	health("backlog", "", growingBacklog(cmp.Or(time.Duration(c.Online.MaxDelay), defaultMaxDelay)))
	if c.Online.MaxCostPerDay != nil {
		health("budget", "", spentBudget(*c.Online.MaxCostPerDay))
	}
	for _, d := range c.Definitions {
		if d.Main && !d.AggregateOnly {
			health("errors", d.Name, failingMetric(d))
		}
	}
	return checks, problems.Err()
}

// rule builds the checks of one entry of online.alerts.
func (c Config) rule(a suite.Alert) ([]check, error) {
	if a.WebhookEnv != "" {
		if err := c.checkChannel(a.WebhookEnv); err != nil {
			return nil, err
		}
	}
	limit := c.limit(a)
	base := check{metric: a.Metric, channel: cmp.Or(a.WebhookEnv, DefaultChannel), every: cmp.Or(time.Duration(a.Every), defaultEvery)}
	// The key holds what the alert means, so that its state survives a change of anything else.
	as := func(kind string, look lookFunc) check {
		built := base
		built.kind, built.look = kind, look
		built.key = kind + "/" + eval.Fingerprint(a.Metric, a.Below, a.Above, a.Window, a.FalseAlarmsPerWeek, a.WebhookEnv)
		return built
	}
	if a.FalseAlarmsPerWeek == 0 {
		w := window{limit: limit, length: cmp.Or(time.Duration(a.Window), defaultWindow), minSamples: cmp.Or(a.MinSamples, defaultMinSamples)}
		return []check{as("window", w.look), as("sparse", w.lookSparse)}, nil
	}
	if a.Window != 0 || a.MinSamples != 0 {
		return nil, problem.Problem{Cause: "the detector has no window", Fix: "remove window and min_samples, or remove false_alarms_per_week"}
	}
	if _, err := stats.NewDetector(limit.scale(), limit.threshold, 1); err != nil {
		return nil, problem.Problem{Cause: err.Error(), Fix: "move the threshold, or use a window in place of false_alarms_per_week"}
	}
	return []check{as("detector", detector{limit: limit, perWeek: a.FalseAlarmsPerWeek}.look)}, nil
}

// limit relies on the suite's own checks: the value exists, and has one threshold on its scale.
func (c Config) limit(a suite.Alert) limit {
	l := limit{Definition: eval.Definition{Name: a.Metric}, threshold: *cmp.Or(a.Below, a.Above), above: a.Above != nil}
	if at := slices.IndexFunc(c.Definitions, func(d eval.Definition) bool { return d.Name == a.Metric }); at >= 0 {
		l.Definition = c.Definitions[at]
	}
	return l
}

func (c Config) checkChannel(variable string) error {
	address, err := url.Parse(c.Getenv(variable))
	if err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" {
		return problem.Problem{Cause: fmt.Sprintf("the variable %s does not hold a webhook's URL", eval.Quote(variable)), Fix: "set it to an https:// address"}
	}
	return nil
}

// limit is a threshold on one value, and the side of it that is bad.
type limit struct {
	eval.Definition
	threshold float64
	above     bool
}

func (l limit) scale() stats.Scale { return stats.Scale{Min: l.Min, Max: l.Max} }

// stored is the name that the store has the value under.
func (l limit) stored() string {
	if eval.IsLatency(l.Name) {
		return Latency
	}
	return l.Name
}

// margin is how far value is on the good side. It allows for rounding in a mean.
func (l limit) margin(value float64) float64 {
	if l.above {
		return l.threshold - value + 1e-9
	}
	return value - l.threshold + 1e-9
}

func (l limit) title() string {
	side := "below"
	if l.above {
		side = "above"
	}
	return fmt.Sprintf("%s is %s %g", l.Name, side, l.threshold)
}
