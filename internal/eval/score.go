package eval

import "slices"

// Status says how a score came about.
type Status string

// The statuses. The first two have a value and count in the mean; the others are only counted.
const (
	Scored         Status = "scored"
	FailedRequired Status = "gated"   // a required metric failed, so the judge was skipped and the value is the worst
	Skipped        Status = "skipped" // does not apply, or was left out on purpose
	Errored        Status = "errored"
)

// HasValue reports whether a score with this status has a value.
func (s Status) HasValue() bool { return s == Scored || s == FailedRequired }

// Stratum is a case's group under a prefilter.
type Stratum string

// Every case in the low stratum is judged. In the high stratum only a random subset, the audit, is judged.
const (
	StratumLow  Stratum = "low"
	StratumHigh Stratum = "high"
)

// Note holds everything about a score except its name and value.
type Note struct {
	Status Status `json:"status"`
	Reason string `json:"reason,omitempty"`
	// Step is the number, from 1, of the step in Output.Steps that the reason is about, or 0.
	Step int `json:"step,omitzero"`
	// Category is the kind of output that a judge chose, from the categories that its metric lists.
	Category string `json:"category,omitempty"`
	// Judge is the model that gave the score, or would have under --no-judge.
	Judge string `json:"judge,omitempty"`
	// Raw is a judge's reply that could not be read.
	Raw string `json:"raw,omitempty"`
	// NoJudge marks a score that --no-judge skipped.
	NoJudge bool `json:"no_judge,omitzero"`
	// Stratum is set under a prefilter, judged or not. Audited marks a case that
	// the audit picks, whichever stratum it is in.
	Stratum Stratum `json:"stratum,omitempty"`
	Audited bool    `json:"audited,omitzero"`
	// Details is nil for most scores.
	Details *Details `json:"details,omitempty"`
}

// Score is one value of one metric for one sample.
type Score struct {
	Name  string
	Value float64 // meaningful only when Status.HasValue
	Note
}

// Trust is what a calibration says of a judge.
type Trust string

// An untrusted judge never gates; an uncalibrated or stale one gates with a warning.
const (
	Trusted      Trust = "trusted"
	Untrusted    Trust = "untrusted"
	Uncalibrated Trust = "uncalibrated"
	Stale        Trust = "stale" // calibrated for another rubric or model
)

// Definition describes one value that a metric reports. A run file carries the
// definitions, so that it can be gated and shown without its suite.
type Definition struct {
	Name string `json:"name"`
	Type string `json:"type"` // the metric's type
	// Main marks the metric's first value, the one gated by default.
	Main bool `json:"main,omitzero"`
	// Min and Max are the ends of the scale.
	Min           float64 `json:"min"`
	Max           float64 `json:"max"`
	LowerIsBetter bool    `json:"lower_is_better,omitzero"`
	// AggregateOnly marks a value that no single sample has, such as macro_f1.
	AggregateOnly bool `json:"aggregate_only,omitzero"`
	// Fingerprint covers everything that changes the values.
	Fingerprint string `json:"fingerprint"`
	// Judge names the judging model. In a run it is empty if no case needed one.
	Judge string `json:"judge,omitempty"`
	Trust Trust  `json:"trust,omitempty"`
	// Rubric is what a judge is told to grade, for the people who label its outputs.
	Rubric string `json:"rubric,omitempty"`
	// Audit is the share of the high stratum that a prefilter judges; 0 means no prefilter.
	Audit float64 `json:"audit,omitzero"`
	// Negated marks a main value that the key not has turned into its opposite.
	Negated bool `json:"negated,omitzero"`
	// PassAt is the lowest value that passes, if the suite gives the metric a min.
	PassAt *float64 `json:"pass_at,omitempty"`
	// TopK is the K of a retrieval's recall_at_K, and 0 for any other value.
	TopK int `json:"top_k,omitzero"`
}

// Worst returns the bad end of the scale.
func (d Definition) Worst() float64 {
	if d.LowerIsBetter {
		return d.Max
	}
	return d.Min
}

// PassFail reports whether the scale runs from 0 to 1, and each of these scores is at one of its ends.
func (d Definition) PassFail(scores []float64) bool {
	return d.Min == 0 && d.Max == 1 && !slices.ContainsFunc(scores, func(score float64) bool { return score != 0 && score != 1 })
}

// Normalize maps a value to the range from 0, the worst end of its scale, to 1, the best.
func (d Definition) Normalize(value float64) float64 {
	share := (value - d.Min) / (d.Max - d.Min)
	if d.LowerIsBetter {
		return 1 - share
	}
	return share
}
