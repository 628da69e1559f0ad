package gate

import (
	"encoding/json"
	"slices"

	"github.com/assay/assay/internal/eval"
)

// Histories holds every case's scores in a baseline. The store keeps it with a report, since the pages cannot read the baseline's file.
type Histories struct {
	// Recordings ends with the baseline's own.
	Recordings []eval.Recording `json:"recordings"`
	// Cases holds each case's eval.History by its id, as JSON to spare memory. Its last lists belong to the baseline's own recording.
	Cases map[string]json.RawMessage `json:"cases,omitempty"`
}

// ReadHistories reads a baseline's scores for those of the main values that it defines alike. It returns nil for a nil baseline.
func ReadHistories(baseline *eval.Run, values []eval.Definition) (*Histories, error) {
	if baseline == nil {
		return nil, nil
	}
	values = slices.DeleteFunc(slices.Clone(values), func(d eval.Definition) bool { return !d.Main || definitionChanged(baseline, d) })
	own := eval.Recording{RunID: baseline.ID, StartedAt: baseline.StartedAt, Accepted: baseline.Accepted}
	h := &Histories{Recordings: append(slices.Clip(baseline.Recordings), own), Cases: map[string]json.RawMessage{}}
	var samples []*eval.Result
	for r, err := range baseline.EachResult(nil) {
		if err == nil && len(samples) > 0 && samples[0].CaseID != r.CaseID {
			samples, err = nil, h.add(samples, values)
		}
		if err != nil {
			return nil, err
		}
		samples = append(samples, r)
	}
	return h, h.add(samples, values)
}

func (h *Histories) add(samples []*eval.Result, values []eval.Definition) (err error) {
	if len(samples) == 0 {
		return nil
	}
	history := eval.History{}
	for _, d := range values {
		own := []float64{}
		for _, r := range samples {
			if score, ok := r.Scores[d.Name]; ok {
				own = append(own, score)
			}
		}
		if earlier := samples[0].History[d.Name]; len(earlier)+len(own) > 0 {
			history[d.Name] = append(slices.Clip(earlier), rounded(own))
		}
	}
	h.Cases[samples[0].CaseID], err = json.Marshal(history)
	return err
}

// Of returns a case's history, or nil if the baseline lacks the case. h may be nil.
func (h *Histories) Of(caseID string) (history eval.History) {
	if h == nil || json.Unmarshal(h.Cases[caseID], &history) != nil {
		return nil
	}
	return history
}

// DescribeHistory is CaseChange.History for a case that a report does not list.
func DescribeHistory(recordings [][]float64, now []float64, def eval.Definition) string {
	return describeHistory(settled(recordings), now, def)
}
