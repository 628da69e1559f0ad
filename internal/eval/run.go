package eval

import "time"

// Format is the version of run files and reports that this build writes, and the newest it reads.
const Format = 1

// RunStatus says how far a run got.
type RunStatus string

// Only a complete run can be gated or serve as a baseline; the others can be resumed.
const (
	Running     RunStatus = "running"
	Complete    RunStatus = "complete"
	Incomplete  RunStatus = "incomplete" // too many errors, the cost cap, or a provider that stopped it
	Interrupted RunStatus = "interrupted"
)

// Run is one pass over a dataset. Any run serves as a baseline.
type Run struct {
	Format  int    `json:"format"`
	ID      string `json:"run_id"`
	Suite   string `json:"suite"`
	Variant string `json:"variant,omitempty"`
	// Model is the model's name, or a description of the target.
	Model   string    `json:"model"`
	Dataset string    `json:"dataset"`
	Status  RunStatus `json:"status"`
	// Stopped says why a run is not complete.
	Stopped string `json:"stopped,omitempty"`
	// Progress is set until the run is complete.
	Progress *Progress `json:"progress,omitempty"`
	// Gating is set if the run's own command gates it.
	Gating    *Gating   `json:"gating,omitempty"`
	StartedAt time.Time `json:"started_at"`
	Version   string    `json:"assay_version,omitempty"`
	Setup     Setup     `json:"setup"`

	// Samples counts the results; Errors, those whose target failed.
	Samples int `json:"samples"`
	Errors  int `json:"errors"`
	CutOff  int `json:"cut_off,omitzero"`
	Refused int `json:"refused,omitzero"`
	// Failures counts the cases with each kind of failure that needs no model to find, the commonest first.
	// Their shares are of the cases that were answered: all but the Unanswered, whose every sample failed.
	Failures   []FailureCount `json:"failure_kinds,omitempty"`
	Unanswered int            `json:"unanswered_cases,omitzero"`
	Summary
	ByTag        map[string]Summary `json:"by_tag,omitempty"`
	ByDifficulty map[string]Summary `json:"by_difficulty,omitempty"`
	Definitions  []Definition       `json:"definitions"`
	Warnings     []string           `json:"warnings,omitempty"`

	// Gate is the suite's gate section, as written.
	Gate Gate `json:"gate"`
	// Best holds each value's best mean since a change was last accepted. It is not nil in a baseline, and nil in any other run.
	Best map[string]float64 `json:"best,omitzero"`
	// Accepted is the reason given to --accept.
	Accepted string `json:"accepted,omitempty"`
	// Recordings lists the earlier recordings whose scores a baseline keeps in Result.History, the oldest first.
	Recordings []Recording `json:"recordings,omitempty"`

	Usage       []Usage  `json:"usage"`
	Savings     []Saving `json:"savings,omitempty"`
	TotalTokens int      `json:"total_tokens"`
	// EstimatedCostUSD is nil where any price is unknown.
	EstimatedCostUSD *float64 `json:"estimated_cost_usd"`
	DurationSeconds  float64  `json:"duration_seconds"`

	// Results are in dataset order, with a case's repeats together. Code that streams
	// them leaves this nil.
	Results []Result `json:"per_case_results,omitzero"`
	// Stream, if not nil, reads the results of a run whose Results are nil. EachResult works either way.
	Stream ResultStream `json:"-"`
}

// Progress counts the samples of an unfinished run.
type Progress struct {
	Done  int `json:"done"`
	Total int `json:"total"`
	// CostUSD is nil where a price is unknown.
	CostUSD *float64 `json:"cost_usd,omitempty"`
}

// Gating is what became of a run at its own gate.
type Gating struct {
	// Verdict is empty until the gate has finished. BaselineID is empty if there was no baseline.
	Verdict    string `json:"verdict,omitempty"`
	BaselineID string `json:"baseline_run_id,omitempty"`
	Retries    int    `json:"retries,omitzero"`
}

// FailureCount is how many cases have one kind of failure in any of their samples.
type FailureCount struct {
	Kind  string `json:"name"`
	Cases int    `json:"count"`
}

// Definition returns the definition of the named value.
func (r *Run) Definition(name string) (Definition, bool) {
	for _, d := range r.Definitions {
		if d.Name == name {
			return d, true
		}
	}
	return Definition{}, false
}

// Summary is the aggregate of a run, or of the cases of one tag or difficulty.
type Summary struct {
	Cases int `json:"cases"`
	// Metrics holds each value's mean over cases. A value with no score is absent.
	Metrics    map[string]float64   `json:"metrics"`
	Statistics map[string]Statistic `json:"statistics"`
	// Confusion holds the confusion matrix of each classifying metric, by its main value.
	Confusion map[string]Confusion `json:"confusion,omitempty"`
	// WrongAnswers is set if the suite scores both the retrieval and the answer.
	WrongAnswers *WrongAnswers `json:"wrong_answers,omitempty"`
}

// Statistic is a value's 95% interval, and how many samples had each status.
type Statistic struct {
	// Low and High are nil where too few cases leave that end undefined.
	Low            *float64 `json:"low"`
	High           *float64 `json:"high"`
	Scored         int      `json:"scored"`
	FailedRequired int      `json:"gated"` // samples that failed a required metric
	Skipped        int      `json:"skipped"`
	Errored        int      `json:"errored"`
	// Histogram counts the samples' values in equal bins from the scale's Min to its Max.
	Histogram []int `json:"histogram,omitempty"`
	// LengthCorrelation is the rank correlation of a judge's scores with the outputs' lengths.
	LengthCorrelation *float64 `json:"length_correlation,omitempty"`
}

// Confusion counts samples by expected label (rows) and predicted label (columns).
type Confusion struct {
	Labels []string `json:"labels"`
	Counts [][]int  `json:"counts"`
}
