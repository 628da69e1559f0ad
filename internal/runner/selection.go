package runner

import (
	"iter"
	"slices"

	"github.com/assay/assay/internal/eval"
)

// Selected streams the cases that the options select. It reads the whole
// dataset even past --limit, so that no broken row goes unseen. After validateCases, each case has its Hashes.
func (j *Job) Selected() iter.Seq2[*eval.Case, error] {
	return func(yield func(*eval.Case, error) bool) {
		taken, validated := 0, j.reads.firstCase != nil
		for c, err := range j.allCases() {
			if err == nil {
				if !j.selects(c) || j.Options.Limit > 0 && taken == j.Options.Limit {
					continue
				}
				taken++
				if validated {
					c.Hashes = j.hashes(c)
				}
			}
			if !yield(c, err) {
				return
			}
		}
	}
}

func (j *Job) selects(c *eval.Case) bool {
	if j.outputs != nil && j.outputs[c.ID] == nil {
		return false
	}
	return len(j.Options.Tags) == 0 || slices.ContainsFunc(c.Tags, func(tag string) bool { return slices.Contains(j.Options.Tags, tag) })
}
