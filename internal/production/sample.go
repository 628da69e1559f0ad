package production

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"time"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/event"
	"github.com/assay/assay/internal/store"
)

// Sample is a sampled event with its scores, as /v1/samples gives it.
type Sample struct {
	event.Event
	// Cursor is the sample's place in the order of scoring, or 0 while it waits.
	Cursor int64                `json:"cursor"`
	Scores map[string]float64   `json:"scores"`
	Notes  map[string]eval.Note `json:"notes,omitempty"`
}

// ReadSample decodes a stored event, scored or not.
func ReadSample(stored store.Event) (Sample, error) {
	s := Sample{Cursor: stored.Position, Scores: map[string]float64{}}
	for _, part := range [][]byte{stored.Body, stored.Result} {
		if part == nil {
			continue
		}
		decoder := json.NewDecoder(bytes.NewReader(part))
		decoder.UseNumber()
		if err := decoder.Decode(&s); err != nil {
			return s, fmt.Errorf("request %q in the store: %w", stored.RequestID, err)
		}
	}
	return s, nil
}

// ReadSamples decodes what one of the store's queries for events returned.
func ReadSamples(stored []store.Event, err error) ([]Sample, error) {
	samples := make([]Sample, len(stored))
	for i := 0; err == nil && i < len(stored); i++ {
		samples[i], err = ReadSample(stored[i])
	}
	return samples, err
}

// Score returns the named score. Its Status is empty when the sample has none.
func (s *Sample) Score(name string) eval.Score {
	return (&eval.Result{Scores: s.Scores, Notes: s.Notes}).Score(name)
}

// AddSample reports whether the sample's input is new to the set. Where the suite has a system prompt of its own,
// it first takes production's off the sample: a case that kept it would hide every edit to the suite's.
func (in Inputs) AddSample(s *Sample, suiteHasSystemPrompt bool) bool {
	isNew := in.Add(s.CaseFields()["input"])
	if n := eval.LeadingSystemTurns(s.Input); suiteHasSystemPrompt && n > 0 {
		s.Input = s.Input.([]any)[n:]
		isNew = isNew && in.Add(s.CaseFields()["input"])
	}
	return isNew
}

// Row makes a dataset row of the sample. What production answered is left out,
// since it may be the very mistake that the case is there to catch. An empty
// expected leaves the row with the event's own, if it had one.
func (s *Sample) Row(expected, addedBy string, now time.Time) map[string]any {
	row := s.CaseFields()
	maps.Copy(row, map[string]any{
		"id": "prod-" + s.RequestID, "source": "production:" + s.RequestID,
		"added_by": addedBy, "added_at": now.UTC().Format(time.DateOnly),
	})
	if expected != "" {
		row["expected"] = expected
	}
	if addedBy == "" {
		delete(row, "added_by")
	}
	return row
}
