package suite

import "github.com/assay/assay/internal/eval"

// Online configures the production monitor.
type Online struct {
	SampleRate    float64       `json:"sample_rate" min:"0" max:"1" doc:"The share of requests that is scored. Default: 0.05."`
	Redact        []string      `json:"redact,omitempty" doc:"Patterns removed before anything is stored or judged."`
	Retention     eval.Duration `json:"retention,omitzero" doc:"How long events are kept. Default: 720h."`
	MaxCostPerDay *float64      `json:"max_cost_per_day,omitempty" min:"0" doc:"The judges' budget in USD, by UTC day."`
	Alerts        []Alert       `json:"alerts,omitempty"`
}

// Alert is a window rule, or with FalseAlarmsPerWeek a sequential detector.
type Alert struct {
	Metric             string        `json:"metric" required:"true"`
	Below              *float64      `json:"below,omitempty"`
	Above              *float64      `json:"above,omitempty"`
	Window             eval.Duration `json:"window,omitzero"`
	MinSamples         int           `json:"min_samples,omitzero" min:"1"`
	Every              eval.Duration `json:"every,omitzero"`
	FalseAlarmsPerWeek float64       `json:"false_alarms_per_week,omitzero" min:"0"`
	WebhookEnv         string        `json:"webhook_env,omitempty" doc:"The variable that holds another channel's URL."`
	Position           eval.Position `json:"-"`
}
