package suite

import (
	"github.com/assay/assay/internal/eval"

	"github.com/assay/assay/internal/problem"
)

// Online configures the production monitor.
type Online struct {
	SampleRate    float64       `json:"sample_rate" min:"0" max:"1" doc:"The share of requests that is scored. Default: 0.05."`
	Redact        []string      `json:"redact,omitempty" doc:"Patterns removed before anything is stored or judged."`
	Retention     eval.Duration `json:"retention,omitzero" doc:"How long events are kept. Default: 720h."`
	MaxCostPerDay *float64      `json:"max_cost_per_day,omitempty" min:"0" doc:"The judges' budget in USD, by UTC day."`
	MaxBacklog    int           `json:"max_backlog,omitzero" min:"1" doc:"With this many events unscored, more are refused with 429. Default: 100000."`
	MaxDelay      eval.Duration `json:"max_delay,omitzero" doc:"Alert when an event has waited this long to be scored. Default: 10m."`
	MaxSilence    eval.Duration `json:"max_silence,omitzero" doc:"Alert after this long with no traffic. Default: the alerts' longest window, or 1h."`
	ExcludeForced bool          `json:"exclude_forced,omitzero" doc:"Keep events that only force put in the sample out of means and alerts."`
	Alerts        []Alert       `json:"alerts,omitempty"`
}

// Alert is a window rule, or with FalseAlarmsPerWeek a sequential detector.
type Alert struct {
	Metric             string           `json:"metric" required:"true" doc:"A metric's value, or p50_latency_ms, p95_latency_ms or p99_latency_ms."`
	Below              *float64         `json:"below,omitempty" doc:"Alert when the mean is below this."`
	Above              *float64         `json:"above,omitempty" doc:"Alert when the mean is above this."`
	Window             eval.Duration    `json:"window,omitzero" doc:"How far back the mean reaches. Default: 60m."`
	MinSamples         int              `json:"min_samples,omitzero" min:"1" doc:"The fewest scores that a window needs. Default: 10."`
	Every              eval.Duration    `json:"every,omitzero" doc:"The time between checks. Default: 1m."`
	FalseAlarmsPerWeek float64          `json:"false_alarms_per_week,omitzero" min:"0" doc:"Use the sequential detector, which keeps to this rate, in place of a window."`
	WebhookEnv         string           `json:"webhook_env,omitempty" doc:"The variable that holds another channel's URL."`
	Position           problem.Position `json:"-"`
}
