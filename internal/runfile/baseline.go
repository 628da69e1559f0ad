package runfile

import (
	"maps"
	"slices"

	"github.com/assay/assay/internal/eval"
)

// WriteBaseline writes a run, with its Results, in the smaller form of a baseline. A case's own fields are written only
// with its first sample. The reasons for ordinary scores, which change from run to run, are left out.
func WriteBaseline(path string, run *eval.Run) error {
	return Write(path, run, func(yield func([]byte, error) bool) {
		var encoder Encoder
		var first *eval.Result
		for i := range run.Results {
			r := forBaseline(run.Results[i])
			if first == nil || first.CaseID != r.CaseID {
				first = &run.Results[i]
			} else if slices.Equal(r.Context, first.Context) && (r.Context == nil) == (first.Context == nil) {
				r.Input, r.Expected, r.Tags, r.Difficulty, r.Context = nil, nil, nil, "", nil
				r.CaseHash, r.Hashes = "", eval.Hashes{}
			}
			if !yield(encoder.Encode(&r)) {
				return
			}
		}
	})
}

func forBaseline(r eval.Result) eval.Result {
	r.Prompt, r.Output, r.Notes = "", r.ForBaseline(), maps.Clone(r.Notes)
	for name, note := range r.Notes {
		if note.Status == eval.Scored {
			note.Reason = ""
			r.Notes[name] = note
		}
	}
	maps.DeleteFunc(r.Notes, func(_ string, note eval.Note) bool { return note == eval.Note{Status: eval.Scored} })
	return r
}

// restoreCaseFields copies the fields that WriteBaseline wrote only once to the case's other samples.
func restoreCaseFields(results []eval.Result) {
	var first *eval.Result
	for i := range results {
		r := &results[i]
		if first == nil || first.CaseID != r.CaseID {
			first = r
		} else if r.Input == nil {
			r.Input, r.Expected, r.Tags, r.Difficulty = first.Input, first.Expected, first.Tags, first.Difficulty
			r.CaseHash, r.Hashes = first.CaseHash, first.Hashes
			if r.Context == nil {
				r.Context = first.Context
			}
		}
	}
}
