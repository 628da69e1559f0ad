package suite

import (
	"github.com/assay/assay/internal/eval"

	"github.com/assay/assay/internal/problem"
)

// Online configures the production monitor.
type Online struct {
	SampleRate    float64       `json:"sample_rate" min:"0" max:"1" doc:"The fraction of requests that are scored, from 0 to 1. Default: 0.05."`                                              //nolint:lll
	Unit          string        `json:"unit,omitempty" enum:"call,trace" doc:"What one sample of OpenTelemetry traffic is: each model call, or each whole trace. Default: call."`             //nolint:lll
	TraceWait     eval.Duration `json:"trace_wait,omitzero" doc:"A trace's spans are joined once none has arrived for this long. Default: 10s."`                                              //nolint:lll
	TraceTimeout  eval.Duration `json:"trace_timeout,omitzero" doc:"With \"unit: trace\", a trace that still lacks spans becomes an error once none has arrived for this long. Default: 5m."` //nolint:lll
	Redact        []string      `json:"redact,omitempty" doc:"Text that matches one of these RE2 patterns is replaced with [redacted] before an event is stored or judged."`                  //nolint:lll
	Retention     eval.Duration `json:"retention,omitzero" doc:"How long events are kept before they are deleted. Default: 720h (30 days)."`
	MaxCostPerDay *float64      `json:"max_cost_per_day,omitempty" min:"0" doc:"The most that judges may spend per UTC day, in USD. Once it is spent, judged scores are skipped. Default: no limit."` //nolint:lll
	MaxBacklog    int           `json:"max_backlog,omitzero" min:"1" doc:"When this many events are waiting to be scored, new ones are refused with HTTP 429. Default: 100000."`                      //nolint:lll
	MaxDelay      eval.Duration `json:"max_delay,omitzero" doc:"An alert fires when an event has waited this long to be scored. Default: 10m."`                                                       //nolint:lll
	MaxSilence    eval.Duration `json:"max_silence,omitzero" doc:"An alert fires when no event has arrived for this long. Default: the longest window of the alerts, or 1h if none has a window."`    //nolint:lll
	ExcludeForced bool          `json:"exclude_forced,omitzero" doc:"If true, events that were sampled only because they set \"force\" are left out of means and alerts. Default: false."`            //nolint:lll
	Alerts        []Alert       `json:"alerts,omitempty" doc:"Lists the alerts. Each watches one value, and fires when it is below or above a threshold."`                                            //nolint:lll
}

// ScoresTraces reports whether each whole trace is one sample.
func (o *Online) ScoresTraces() bool { return o.Unit == "trace" }

// Alert is one alert of the monitor. It tests a window of recent scores, or uses a sequential detector if FalseAlarmsPerWeek is set.
type Alert struct {
	Metric             string           `json:"metric" required:"true" doc:"The value to watch: one that a metric reports for each sample, or p50_latency_ms, p95_latency_ms or p99_latency_ms."`         //nolint:lll
	Below              *float64         `json:"below,omitempty" doc:"The alert fires when the mean or percentile is below this threshold, in the value's own units. Give either \"below\" or \"above\"."` //nolint:lll
	Above              *float64         `json:"above,omitempty" doc:"The alert fires when the mean or percentile is above this threshold, in the value's own units. Give either \"below\" or \"above\"."` //nolint:lll
	Window             eval.Duration    `json:"window,omitzero" doc:"The mean or percentile covers the events of this most recent period. Default: 60m."`                                                 //nolint:lll
	MinSamples         int              `json:"min_samples,omitzero" min:"1" doc:"The alert cannot fire unless the window holds at least this many scores. Default: 10."`                                 //nolint:lll
	Every              eval.Duration    `json:"every,omitzero" doc:"How often the alert is checked. Default: 1m."`
	FalseAlarmsPerWeek float64          `json:"false_alarms_per_week,omitzero" min:"0" doc:"If set, the alert uses a sequential detector instead of a window, and raises at most this many false alarms a week on average."` //nolint:lll
	WebhookEnv         string           `json:"webhook_env,omitempty" doc:"The environment variable that holds the webhook URL for this alert's messages. Default: SLACK_WEBHOOK_URL."`                                      //nolint:lll
	Position           problem.Position `json:"-"`
}
