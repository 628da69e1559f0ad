package web

import (
	"fmt"
	"slices"

	"github.com/assay/assay/internal/calibrate"
	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/store"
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

// storedLabel is a label with its row decoded.
type storedLabel struct {
	store.Label
	row    map[string]any
	Judged judgeScore
	// UserLabel and JudgeLabel are the label and the judge's score in the same words, and value is the label as a number.
	// labelledMetric.agreement sets them.
	UserLabel, JudgeLabel string
	value                 float64
}

func decodeLabel(stored store.Label) (*storedLabel, error) {
	l := &storedLabel{Label: stored}
	err := eval.DecodeJSON(stored.Row, &l.row)
	if err == nil && l.row["judged"] != nil {
		err = eval.DecodeJSON([]byte(eval.Text(l.row["judged"])), &l.Judged)
	}
	if err != nil {
		return nil, fmt.Errorf("stored label %s: %w", stored.Key, err)
	}
	return l, nil
}

// Field returns a field of the label's row as text.
func (l *storedLabel) Field(name string) string { return eval.Text(l.row[name]) }

// agreement is how well the judge has matched the labels so far.
type agreement struct {
	*calibrate.Report
	// Kappa is the statistic that decides whether the judge is trusted: weighted for a graded scale, otherwise plain.
	Kappa     metricEstimate
	Matrix    matrix
	MinLabels int
	// Stale counts the outputs whose newest label was given while the metric had another rubric or judge.
	Stale int
	// People is how well two labellers agreed on the outputs that both labelled, and PeopleKappa is as Kappa.
	People      calibrate.Agreement
	PeopleKappa metricEstimate
}

// agreement compares the labels with the judge's scores in the same way as assay calibrate. labels has the oldest first.
func (g labelledMetric) agreement(labels []*storedLabel) (*agreement, error) {
	a, current := &agreement{Report: &calibrate.Report{}, MinLabels: calibrate.MinLabels}, slices.Clone(labels)
	current = slices.DeleteFunc(current, func(l *storedLabel) bool { return l.Judged.Fingerprint != g.Fingerprint })
	scale, err := g.readLabels(current)
	if err != nil {
		return nil, err
	}
	newest, stored := map[[2]string]bool{}, make([]store.Label, len(labels))
	for i, l := range labels {
		stored[i] = l.Label
	}
	for _, l := range store.NewestLabels(stored) {
		newest[[2]string{l.Key, l.Labeller}] = true
	}
	var items []calibrate.Item
	for _, l := range current {
		if newest[[2]string{l.Key, l.Labeller}] {
			score := eval.Score{Value: l.Judged.Score, Note: eval.Note{Status: eval.Scored}}
			items = append(items, calibrate.Item{Label: l.value, Score: score})
		}
	}
	if a.Stale = len(newest) - len(items); len(items) == 0 {
		return a, nil
	}
	a.Report = calibrate.Assess(items, g.Definition, scale, calibrate.DefaultMinKappa)
	a.Kappa, a.Matrix = kappaOf(a.Agreement, scale), newMatrix(g.Name, "people ↓ judge →", a.Confusion)
	a.People = betweenPeople(current, scale)
	a.PeopleKappa = kappaOf(a.People, scale)
	return a, nil
}

// readLabels finds the labels' scale, and gives each its value and its words.
func (g labelledMetric) readLabels(labels []*storedLabel) (scale calibrate.Scale, _ error) {
	if len(labels) == 0 {
		return scale, nil
	}
	rows := make([]*eval.Case, len(labels))
	for i, l := range labels {
		rows[i] = &eval.Case{ID: l.Key, Fields: map[string]any{"label": l.row["label"]}}
	}
	read, err := calibrate.ReadLabels(rows, g.Definition, g.passScore, g.scaleEnds)
	if g.Name == eval.WinRate {
		read, err = calibrate.ReadPreferences(rows)
	}
	for i := 0; err == nil && i < len(read.Rows); i++ { // The pages store no blank label.
		l := labels[i]
		l.value = read.Rows[i].Label
		l.UserLabel, l.JudgeLabel = read.Scale.Name(l.value), read.Scale.Name(read.Scale.Label(g.Definition, l.Judged.Score))
	}
	return read.Scale, err
}

// betweenPeople compares the first two labels of each output that two named people labelled.
func betweenPeople(labels []*storedLabel, scale calibrate.Scale) calibrate.Agreement {
	var first, second []float64
	byKey := map[string][]float64{}
	for _, l := range labels {
		if l.Labeller == "" {
			continue
		}
		if byKey[l.Key] = append(byKey[l.Key], l.value); len(byKey[l.Key]) == 2 {
			first, second = append(first, byKey[l.Key][0]), append(second, l.value)
		}
	}
	scale.Pass = 1 // Both sides are labels.
	return calibrate.MeasureAgreement(first, second, scale)
}

func kappaOf(a calibrate.Agreement, scale calibrate.Scale) metricEstimate {
	name, kappa, interval := "kappa", a.Kappa, a.KappaInterval
	if scale.Kind == calibrate.Graded {
		name, kappa, interval = "weighted kappa", a.WeightedKappa, a.WeightedKappaInterval
	}
	e := metricEstimate{Name: name, Estimate: chart.Estimate{Value: kappa}}
	if interval != nil {
		e.Low, e.High = &interval.Low, &interval.High
	}
	return e
}
