package production

import (
	"fmt"
	"maps"
	"time"

	"github.com/assay/assay/internal/dataset"
	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/event"
	"github.com/assay/assay/internal/store"
)

// Sample is a sampled event with its scores, as /v1/samples gives it.
type Sample struct {
	event.Event
	// Cursor is the sample's position in the order of scoring, or 0 if it is not scored yet.
	Cursor int64                `json:"cursor"`
	Scores map[string]float64   `json:"scores"`
	Notes  map[string]eval.Note `json:"notes,omitempty"`
}

// DecodeSample decodes a stored event, scored or not.
func DecodeSample(stored store.Event) (Sample, error) {
	s := Sample{Cursor: stored.Position, Scores: map[string]float64{}}
	err := eval.DecodeJSON(stored.Body, &s)
	if err == nil && stored.Result != nil {
		err = eval.DecodeJSON(stored.Result, &s)
	}
	if err != nil {
		return s, fmt.Errorf("request %q in the store: %w", stored.RequestID, err)
	}
	return s, nil
}

// DecodeSamples decodes what one of the store's queries for events returned.
func DecodeSamples(stored []store.Event, err error) ([]Sample, error) {
	samples := make([]Sample, len(stored))
	for i := 0; err == nil && i < len(stored); i++ {
		samples[i], err = DecodeSample(stored[i])
	}
	return samples, err
}

// Score returns the named score. Its Status is empty when the sample has none.
func (s *Sample) Score(name string) eval.Score {
	return (&eval.Result{Scores: s.Scores, Notes: s.Notes}).Score(name)
}

// DatasetRow returns the sample as a dataset row. It leaves out production's output, which may be the very mistake that the
// case should catch, and keeps the results of a trace's tools as mocks.
// If expected is empty, the row keeps the event's own, if any.
func (s *Sample) DatasetRow(expected, addedBy string, now time.Time) map[string]any {
	row := s.CaseFields()
	maps.Copy(row, map[string]any{
		"id": "prod-" + s.RequestID, "source": "production:" + s.RequestID,
		"added_by": addedBy, "added_at": now.UTC().Format(time.DateOnly),
	})
	delete(row, "finish_reason") // It is part of the output.
	s.addMocks(row)
	if expected != "" {
		row["expected"] = expected
	}
	if addedBy == "" {
		delete(row, "added_by")
	}
	return row
}

// InputSet is a set of inputs. A production sample duplicates a case if it has the same input, whatever their outputs or contexts.
type InputSet map[string]bool

// AddSample adds the sample's input, and reports whether it is new. If the suite has its own system prompt, AddSample also
// removes production's from the sample, since a case that kept it would never test a change to the suite's.
func (in InputSet) AddSample(s *Sample, suiteHasSystemPrompt bool) bool {
	isNew := in.Add(s.CaseFields()["input"])
	if n := eval.LeadingSystemTurns(s.Input); suiteHasSystemPrompt && n > 0 {
		s.Input = s.Input.([]any)[n:]
		isNew = isNew && in.Add(s.CaseFields()["input"])
	}
	return isNew
}

// Add adds an input, and reports whether it is new. It ignores the differences that assay dataset check does.
func (in InputSet) Add(input any) bool {
	key := inputKey(input)
	isNew := !in[key]
	in[key] = true
	return isNew
}

func inputKey(input any) string { return eval.Fingerprint(dataset.NormalizeText(eval.Text(input))) }

// HasSample reports whether the set has the sample's input, with or without its system turns.
func (in InputSet) HasSample(s Sample) bool {
	has := in[inputKey(s.CaseFields()["input"])]
	if n := eval.LeadingSystemTurns(s.Input); !has && n > 0 {
		s.Input = s.Input.([]any)[n:]
		has = in[inputKey(s.CaseFields()["input"])]
	}
	return has
}
