package eval

import "github.com/assay/assay/internal/problem"

// WinRate is the metric of a rule that judges outputs against the baseline's, in pairs.
const WinRate = "win_rate"

// Gate is a suite's gate section.
type Gate struct {
	Confirm        *bool  `json:"confirm,omitempty" doc:"Retry cases to confirm a drop (the default). false uses plain thresholds."`
	OnInconclusive string `json:"on_inconclusive,omitempty" enum:"fail,warn" doc:"What to do if a drop could be chance. Default: fail."`
	// MaxExtraRuns is nil for the gate's own default.
	MaxExtraRuns *float64 `json:"max_extra_runs,omitempty" min:"0" doc:"The most retries, as a multiple of the number of cases."`
	Rules        []Rule   `json:"rules,omitempty" doc:"Default: each metric's main value, and p95 latency."`
}

// Rule is one limit on one value. A nil limit is not checked.
type Rule struct {
	Metric  string   `json:"metric" required:"true" doc:"The value to gate."`
	Tag     string   `json:"tag,omitempty" doc:"Gate only the cases with this tag."`
	MaxDrop *float64 `json:"max_drop,omitempty" min:"0" doc:"How far the value may fall below the baseline's."`
	MaxRise *float64 `json:"max_rise,omitempty" min:"0" doc:"How far a time, or another value where lower is better, may rise."`
	Min     *float64 `json:"min,omitempty" doc:"The lowest value that passes."`
	Max     *float64 `json:"max,omitempty" doc:"The highest value that passes."`
	// Position is where the suite has the rule; it is unknown for one read from a run file.
	Position problem.Position `json:"-"`
}
