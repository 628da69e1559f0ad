package eval

import "github.com/assay/assay/internal/problem"

// WinRate is the metric of a rule that judges outputs against the baseline's, in pairs.
const WinRate = "win_rate"

// Gate is a suite's gate section.
type Gate struct {
	Confirm        *bool  `json:"confirm,omitempty" doc:"If true, the gate retries cases and fails only on a drop that chance does not explain. If false, any drop beyond a limit fails. Default: true."`                   //nolint:lll
	OnInconclusive string `json:"on_inconclusive,omitempty" enum:"fail,warn" doc:"What happens when a drop is beyond its limit but could be chance: \"fail\" exits 4, and \"warn\" exits 0 with a warning. Default: fail."` //nolint:lll
	// MaxExtraRuns is nil for the gate's own default.
	MaxExtraRuns *float64 `json:"max_extra_runs,omitempty" min:"0" doc:"The most retries that the gate may make, as a multiple of the number of cases. Default: 5, or 200 retries if that is more."` //nolint:lll
	Rules        []Rule   `json:"rules,omitempty" doc:"Lists the rules. Each sets at least one limit on one value. Default: a rule for each metric's main value, and one for p95_latency_ms."`       //nolint:lll
}

// Rule is one limit on one value. A nil limit is not checked.
type Rule struct {
	Metric  string   `json:"metric" required:"true" doc:"The value to check: one that a metric reports, p50_latency_ms, p95_latency_ms, p99_latency_ms, p50_first_token_ms, p95_first_token_ms, or win_rate (which takes only \"min\")."` //nolint:lll
	Tag     string   `json:"tag,omitempty" doc:"Applies the rule only to the cases with this tag."`
	MaxDrop *float64 `json:"max_drop,omitempty" min:"0" doc:"How far the value may fall below the baseline's, in the value's own units."`
	MaxRise *float64 `json:"max_rise,omitempty" min:"0" doc:"How far the value may rise above the baseline's, for a latency or another value where lower is better."` //nolint:lll
	Min     *float64 `json:"min,omitempty" doc:"The lowest value that passes."`
	Max     *float64 `json:"max,omitempty" doc:"The highest value that passes."`
	// Position is where the suite has the rule; it is unknown for one read from a run file.
	Position problem.Position `json:"-"`
}
