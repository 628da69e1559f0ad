package runfile

import (
	"bufio"
	"bytes"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/assay/assay/internal/eval"
)

// baselineRow is a result as a baseline stores it. Its own fields hide those of the result, so that they can be left out.
type baselineRow struct {
	*eval.Result
	Text   *string              `json:"output,omitempty"`
	Tokens *int                 `json:"tokens,omitempty"`
	Scores map[string]float64   `json:"scores,omitzero"`
	Notes  map[string]eval.Note `json:"notes,omitzero"`
}

// WriteBaseline writes a run, which may stream its results, in the smaller form of a baseline. A case's own fields, and
// equal outputs and scores, are written once. What changes from run to run even in a steady case is kept apart (times,
// tokens and cost) or left out (the reasons for ordinary scores).
func WriteBaseline(path string, run *eval.Run) error {
	header, measured := *run, new(measurements)
	header.Format, header.Gating = eval.BaselineFormat, nil
	lines := func(yield func([]byte, error) bool) {
		var encoder Encoder
		var earlier []eval.Result
		for result, err := range run.EachResult(nil) {
			if err != nil {
				yield(nil, err)
				return
			}
			r := ForBaseline(*result)
			measured.take(&r.Output)
			if len(earlier) > 0 && earlier[0].CaseID != r.CaseID {
				earlier = earlier[:0]
			}
			if !yield(encoder.Encode(shortened(r, earlier))) {
				return
			}
			earlier = append(earlier, r)
		}
	}
	return write(path, &header, lines, func(w *bufio.Writer) error { return measured.write(w) })
}

// ForBaseline returns a result as a baseline keeps it.
func ForBaseline(r eval.Result) eval.Result {
	r.Prompt, r.Output, r.Notes = "", r.ForBaseline(), maps.Clone(r.Notes)
	for name, note := range r.Notes {
		if note.Details = nil; note.Status == eval.Scored {
			note.Reason = ""
		}
		r.Notes[name] = note
	}
	maps.DeleteFunc(r.Notes, func(_ string, note eval.Note) bool { return note == eval.Note{Status: eval.Scored} })
	return r
}

// shortened leaves out of a result what the earlier results of its case already say.
func shortened(r eval.Result, earlier []eval.Result) baselineRow {
	row := baselineRow{Result: &r, Text: &r.Text}
	if len(earlier) == 0 {
		row.Scores, row.Notes = unlessEqual(r.Scores, nil), unlessEqual(r.Notes, nil)
		return row
	}
	row.Scores, row.Notes = unlessEqual(r.Scores, earlier[0].Scores), unlessEqual(r.Notes, earlier[0].Notes)
	sameContext := func(other *eval.Result) bool {
		return slices.Equal(r.Context, other.Context) && (r.Context == nil) == (other.Context == nil)
	}
	same := slices.IndexFunc(earlier, func(other eval.Result) bool {
		return r.Text == other.Text && sameContext(&other) && reflect.DeepEqual(r.Documents, other.Documents) &&
			slices.EqualFunc(r.ToolCalls, other.ToolCalls, func(a, b eval.ToolCall) bool {
				return a.Name == b.Name && bytes.Equal(a.Arguments, b.Arguments)
			})
	})
	switch {
	case same >= 0 && r.Error == "" && earlier[same].Repeat != r.Repeat:
		r.SameAs, row.Text, r.ToolCalls, r.Documents, r.Context = &earlier[same].Repeat, nil, nil, nil, nil
	case sameContext(&earlier[0]):
		r.Context = nil
	case r.Context == nil:
		return row // Only a row that has its case's fields can say that it has no context.
	}
	r.Input, r.Expected, r.Tags, r.Difficulty, r.CaseHash, r.Hashes = nil, nil, nil, "", "", eval.Hashes{}
	return row
}

// unlessEqual returns nil if own equals first. Otherwise it returns own, which is then written even if it is empty.
func unlessEqual[V comparable](own, first map[string]V) map[string]V {
	switch {
	case maps.Equal(own, first):
		return nil
	case own == nil:
		return map[string]V{}
	}
	return own
}

// orFirst undoes unlessEqual.
func orFirst[V any](own, first map[string]V) map[string]V {
	switch {
	case own == nil:
		return maps.Clone(first)
	case len(own) == 0:
		return nil
	}
	return own
}

// restorer gives each result of a baseline what WriteBaseline left out of its row. It takes the rows in order.
type restorer struct {
	format   int
	measured measurements
	earlier  []*eval.Result
}

// restore completes the result in the given row, counted from 0. Its error is a rowError.
func (s *restorer) restore(r *eval.Result, row int) error {
	if len(s.earlier) > 0 && s.earlier[0].CaseID != r.CaseID {
		s.earlier = s.earlier[:0]
	}
	if len(s.earlier) > 0 && r.Input == nil && r.CaseHash == "" {
		first := s.earlier[0]
		r.Input, r.Expected, r.Tags, r.Difficulty = first.Input, first.Expected, first.Tags, first.Difficulty
		r.CaseHash, r.Hashes = first.CaseHash, first.Hashes
		if r.Context == nil {
			r.Context = first.Context
		}
	}
	if len(s.earlier) > 0 && s.format > 1 {
		r.Scores, r.Notes = orFirst(r.Scores, s.earlier[0].Scores), orFirst(r.Notes, s.earlier[0].Notes)
	}
	if r.SameAs != nil {
		i := slices.IndexFunc(s.earlier, func(other *eval.Result) bool { return other.Repeat == *r.SameAs })
		if i < 0 {
			return rowError{fmt.Sprintf(`the row for case %s with "draw": %d is missing, or comes after a row that shares its output`,
				eval.Quote(r.CaseID), *r.SameAs), row}
		}
		same := s.earlier[i]
		r.Text, r.ToolCalls, r.Documents, r.Context, r.SameAs = same.Text, same.ToolCalls, same.Documents, same.Context, nil
	}
	s.measured.give(&r.Output, row)
	s.earlier = append(s.earlier, r)
	return nil
}
