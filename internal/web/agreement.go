package web

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/assay/assay/internal/calibrate"
	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/web/chart"
)

// labelledMetric is the metric of a suite that the user is labelling outputs for.
type labelledMetric struct {
	eval.Definition
	Suite string
	// scaleEnds are the lowest and highest label. passScore is the lowest score that counts as a pass.
	scaleEnds [2]float64
	passScore float64
}

// judgeScore is the judge's score for an item at the time it was labelled. It is stored with the label.
type judgeScore struct {
	Score       float64 `json:"score"`
	Reason      string  `json:"reason,omitempty"`
	Fingerprint string  `json:"fingerprint"`
}

// storedLabel holds the fields of a stored label that are needed to measure agreement.
type storedLabel struct {
	ID     string     `json:"id"`
	Label  any        `json:"label"`
	Judged judgeScore `json:"judged"`
	// UserLabel and JudgeLabel are the label and the judge's score in the same words. labelledMetric.agreement sets them.
	UserLabel, JudgeLabel string `json:"-"`
}

// loadLabels returns a metric's stored labels by key.
func (s *site) loadLabels(ctx context.Context, g labelledMetric) (map[string]*storedLabel, error) {
	stored, err := s.Store.Labels(ctx, g.Suite, g.Name)
	labels := make(map[string]*storedLabel, len(stored))
	for _, l := range stored {
		labels[l.Key] = new(storedLabel)
		if err := json.Unmarshal(l.Row, labels[l.Key]); err != nil {
			return nil, fmt.Errorf("stored label %s: %w", l.Key, err)
		}
	}
	return labels, err
}

// agreement is how well the judge has matched the labels so far.
type agreement struct {
	*calibrate.Report
	// Kappa is the statistic that decides whether the judge is trusted: weighted for a graded scale, otherwise plain.
	Kappa     metricEstimate
	Matrix    matrix
	MinLabels int
	// Stale counts the labels that were given while the metric had another rubric or judge.
	Stale int
}

// agreement compares the labels with the judge's scores in the same way as assay calibrate.
func (g labelledMetric) agreement(labels map[string]*storedLabel) (*agreement, error) {
	a := &agreement{Report: &calibrate.Report{}, MinLabels: calibrate.MinLabels}
	var rows []*eval.Case
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		if labels[key].Judged.Fingerprint == g.Fingerprint {
			rows = append(rows, &eval.Case{ID: key, Fields: map[string]any{"label": labels[key].Label}})
		}
	}
	if a.Stale = len(labels) - len(rows); len(rows) == 0 {
		return a, nil
	}
	read, err := calibrate.ReadLabels(rows, g.Definition, g.passScore, g.scaleEnds)
	if g.Name == eval.WinRate {
		read, err = calibrate.ReadPreferences(rows)
	}
	if err != nil {
		return nil, err
	}
	items := make([]calibrate.Item, len(read.Rows))
	for i, r := range read.Rows {
		l := labels[r.Case.ID]
		items[i] = calibrate.Item{Label: r.Label, Score: eval.Score{Value: l.Judged.Score, Note: eval.Note{Status: eval.Scored}}}
		l.UserLabel, l.JudgeLabel = read.Scale.Name(r.Label), read.Scale.Name(read.Scale.Label(g.Definition, l.Judged.Score))
	}
	a.Report = calibrate.Assess(items, g.Definition, read.Scale, calibrate.DefaultMinKappa)
	name, kappa, interval := "kappa", a.Report.Kappa, a.KappaInterval
	if read.Scale.Kind == calibrate.Graded {
		name, kappa, interval = "weighted kappa", a.WeightedKappa, a.WeightedKappaInterval
	}
	if a.Kappa = (metricEstimate{Name: name, Estimate: chart.Estimate{Value: kappa}}); interval != nil {
		a.Kappa.Low, a.Kappa.High = &interval.Low, &interval.High
	}
	a.Matrix = newMatrix(g.Name, "you ↓ judge →", a.Confusion)
	return a, nil
}
