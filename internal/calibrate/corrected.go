package calibrate

import (
	"fmt"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/stats"
)

// Corrected is the mean that people would give a whole run, by PPI++, beside the metric's own.
type Corrected struct {
	RunID string `json:"run_id"`
	// Value, Low and High are nil when Undefined says why.
	Value     *float64 `json:"value"`
	Low       *float64 `json:"low"`
	High      *float64 `json:"high"`
	Undefined string   `json:"undefined,omitempty"`
	// Lambda, from 0 to 1, is the weight that the estimate gives to the metric's scores.
	Lambda float64 `json:"lambda"`
	// JudgeMean is the run's own mean. It is rescaled to the labels' scale if they are graded.
	JudgeMean *float64 `json:"judge_mean"`
	// LabelsOnly is the mean of the labels with no help from the metric.
	LabelsOnly *stats.Estimate `json:"labels_only"`
	Labelled   int             `json:"labelled"`
	Unlabelled int             `json:"unlabelled"`
}

// CorrectMean estimates people's mean over a run from items, which label a random
// part of its cases. It misleads if they were picked by hand or used to tune the judge.
func CorrectMean(run *eval.Run, items []Item, d eval.Definition, scale Scale) *Corrected {
	var human, judge, others []float64
	seen := map[string]bool{}
	for _, item := range items {
		if item.Score.Status.HasValue() && !seen[item.CaseID] {
			human, judge = append(human, item.Label), append(judge, scale.Label(d, item.Score.Value))
		}
		seen[item.CaseID] = true
	}
	for i := range run.Results {
		r := &run.Results[i]
		// Under a prefilter only the audit is a random part of the run, and it picks whole cases.
		if score := r.Score(d.Name); !seen[r.CaseID] && score.Status.HasValue() && (d.Audit == 0 || score.Audited) {
			others, seen[r.CaseID] = append(others, scale.Label(d, score.Value)), true
		}
	}
	c := &Corrected{RunID: run.ID, Labelled: len(human), Unlabelled: len(others)}
	if mean, ok := run.Metrics[d.Name]; ok {
		c.JudgeMean = new(scale.rescale(d, mean))
	}
	ends, alone := stats.Scale{Min: scale.Min, Max: scale.Max}, stats.MeanOf(human)
	if interval, ok := alone.Interval(ends); ok {
		mean, _ := alone.Value()
		c.LabelsOnly = &stats.Estimate{Value: mean, Low: interval.Low, High: interval.High}
	}
	estimate, ok := stats.CorrectedMean(human, judge, others, ends)
	if !ok {
		c.Undefined = fmt.Sprintf("it needs at least 2 graded labels or %d pass/fail labels, and %s",
			stats.MinPassFailLabels, thereAre(len(human)))
		return c
	}
	c.Value, c.Low, c.High, c.Lambda = &estimate.Value, &estimate.Low, &estimate.High, estimate.Lambda
	return c
}

// Label returns the label that a score of the value d amounts to.
func (s Scale) Label(d eval.Definition, score float64) float64 { return s.asLabel(s.rescale(d, score)) }
