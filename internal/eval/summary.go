package eval

// Summary is the aggregate of a run, or of the cases of one tag or difficulty.
type Summary struct {
	Cases int `json:"cases"`
	// Metrics holds each value's mean over cases. A value with no score is absent.
	Metrics    map[string]float64   `json:"metrics"`
	Statistics map[string]Statistic `json:"statistics"`
	// Confusion holds the confusion matrix of each classifying metric, by its main value.
	Confusion map[string]Confusion `json:"confusion,omitempty"`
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
