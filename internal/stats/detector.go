package stats

import "errors"

// Detector is a Shiryaev–Roberts e-detector: it raises an alarm when the mean of a stream of scores has crossed
// a threshold. Until then, false alarms are on average at least Limit scores apart, however often it is checked.
// That does not hold for bursts of related scores, so give it one score for each conversation.
//
// The whole state is in exported fields, so it survives a restart as JSON.
type Detector struct {
	Min       float64 `json:"min"`
	Max       float64 `json:"max"`
	Threshold float64 `json:"threshold"`
	// Above reverses the direction, for a mean that must not rise over Threshold.
	Above bool `json:"above,omitempty"`
	// Limit is the expected number of scores per tolerated false alarm. It may be
	// changed between scores as traffic changes.
	Limit float64 `json:"limit"`
	// Bets holds the evidence for five bet sizes. Small bets detect a small shift best, and large bets a large one.
	Bets [5]float64 `json:"bets"`
}

// NewDetector returns a detector for a mean that falls below threshold, which
// must lie strictly inside the scale.
func NewDetector(scale Scale, threshold, limit float64) (*Detector, error) {
	if !scale.Bounded() {
		return nil, errors.New("the detector needs a metric whose scale has two ends")
	}
	if threshold <= scale.Min || threshold >= scale.Max {
		return nil, errors.New("the threshold must lie strictly between the ends of the metric's scale")
	}
	return &Detector{Min: scale.Min, Max: scale.Max, Threshold: threshold, Limit: limit}, nil
}

// Observe takes the next score and reports whether it raises the alarm, after
// which the detector starts afresh.
func (d *Detector) Observe(score float64) bool {
	score = Scale{d.Min, d.Max}.clip(score)
	shortfall := (d.Threshold - score) / (d.Max - d.Threshold)
	if d.Above {
		shortfall = (score - d.Threshold) / (d.Threshold - d.Min)
	}
	for i, stake := range [5]float64{0.1, 0.25, 0.5, 0.75, 0.9} {
		d.Bets[i] = (d.Bets[i] + 1) * (1 + stake*shortfall)
	}
	if d.Evidence() < d.Limit {
		return false
	}
	d.Bets = [5]float64{}
	return true
}

// Evidence returns the statistic that Observe compares with Limit.
func (d *Detector) Evidence() float64 { return Average(d.Bets[:]) }
