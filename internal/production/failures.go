package production

import (
	"slices"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/metric/detect"
	"github.com/assay/assay/internal/store"
)

// AnyFailure is the kind for which every checked sample has a score: 1 if it shows any failure, and otherwise 0.
const AnyFailure = "any"

// FailureMetric returns the name under which the store's scores mark the samples with a kind of failure. No metric can have it.
func FailureMetric(kind string) string { return "(failure) " + kind }

// Failures returns the kinds of failure that a sample shows with no model. checked is false if it has no answer to check.
func (s *Sample) Failures(definitions []eval.Definition) (found []detect.Finding, checked bool) {
	sample, err := s.Sample()
	if err != nil || s.Error != "" {
		return nil, false
	}
	result := eval.NewResult(sample)
	result.Scores, result.Notes = s.Scores, s.Notes
	found = detect.Finder{Definitions: definitions}.Find(&result)
	return slices.DeleteFunc(found, func(f detect.Finding) bool { return !slices.Contains(detect.Kinds(), f.Kind) }), true
}

// failureRows returns the rows by which a window's failures are counted and listed.
func (sc *eventScorer) failureRows(s *Sample) []store.Score {
	found, checked := s.Failures(sc.suite.Definitions())
	if !checked {
		return nil
	}
	counted := sc.isUnbiased(&s.Event)
	rows := []store.Score{{Metric: FailureMetric(AnyFailure), Value: new(float64(min(len(found), 1))), Counted: counted}}
	for _, f := range found {
		rows = append(rows, store.Score{Metric: FailureMetric(f.Kind), Value: new(1.0), Counted: counted})
	}
	return rows
}
