package eval

import "slices"

// Result is a scored sample, as a run file and the store keep it.
type Result struct {
	CaseID   string `json:"case_id"`
	CaseHash string `json:"case_hash,omitempty"`
	Hashes   Hashes `json:"hashes,omitzero"`
	Repeat   int    `json:"draw"` // the repeat number, from 0
	// Input and Expected are JSON values, as in Case.Fields, but without the bytes of attachments. Text converts them to text.
	Input      any      `json:"input,omitzero"`
	Expected   any      `json:"expected,omitzero"`
	Tags       []string `json:"tags,omitempty"`
	Difficulty string   `json:"difficulty,omitempty"`
	MustPass   bool     `json:"must_pass,omitzero"`
	// Prompt is the rendered user prompt, where that is not simply the input.
	Prompt string `json:"prompt,omitempty"`
	Output
	// Error says why the target gave no answer. Such a result has no scores.
	Error  string             `json:"error,omitempty"`
	Scores map[string]float64 `json:"scores,omitempty"`
	// Notes has an entry for each score that has a reason, a judge or a status other than Scored.
	Notes map[string]Note `json:"notes,omitempty"`

	// Only a baseline's results have the fields below. History is in a case's first result.
	History History `json:"history,omitempty"`
	// SameAs is the repeat whose output this one shares. Reading the file fills in that output, and clears SameAs.
	SameAs *int `json:"same_as,omitempty"`
}

// NewResult starts the result of a sample, with no scores yet.
func NewResult(s *Sample) Result {
	c := s.Case
	return Result{
		CaseID: c.ID, CaseHash: c.Hash, Hashes: c.Hashes, Repeat: s.Repeat, Input: c.StoredInput(), Expected: c.Fields["expected"],
		Tags: c.Tags, Difficulty: c.Difficulty, MustPass: c.MustPass, Output: s.Output,
	}
}

// Set records a score, replacing any of the same name.
func (r *Result) Set(s Score) {
	delete(r.Scores, s.Name)
	delete(r.Notes, s.Name)
	if s.Status.HasValue() {
		if r.Scores == nil {
			r.Scores = map[string]float64{}
		}
		r.Scores[s.Name] = s.Value
	}
	if s.Note != (Note{Status: Scored}) {
		if r.Notes == nil {
			r.Notes = map[string]Note{}
		}
		r.Notes[s.Name] = s.Note
	}
}

// Score returns the named score. Its Status is empty when the result has none.
func (r *Result) Score(name string) Score {
	value, scored := r.Scores[name]
	note, noted := r.Notes[name]
	if scored && !noted {
		note.Status = Scored
	}
	return Score{Name: name, Value: value, Note: note}
}

// Errored reports whether the target or any metric failed on this sample.
func (r *Result) Errored() bool {
	for _, note := range r.Notes {
		if note.Status == Errored {
			return true
		}
	}
	return r.Error != ""
}

// GroupByCase returns the results of each case, with the cases in order of first appearance, and each case's index by its id.
// The groups may share memory with results, so a caller that edits them passes a copy.
func GroupByCase(results []Result) (cases [][]Result, index map[string]int) {
	index = map[string]int{}
	for start, end := 0, 0; start < len(results); start = end {
		id := results[start].CaseID
		for end < len(results) && results[end].CaseID == id {
			end++
		}
		if i, seen := index[id]; seen {
			cases[i] = slices.Concat(cases[i], results[start:end])
			continue
		}
		index[id] = len(cases)
		cases = append(cases, results[start:end:end])
	}
	return cases, index
}
