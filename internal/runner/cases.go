package runner

import (
	"iter"

	"github.com/assay/assay/internal/eval"
)

// allCases streams every case of the suite's dataset.
func (j *Job) allCases() iter.Seq2[*eval.Case, error] {
	source := j.Suite.DatasetSource()
	if j.target != nil || j.outputs != nil { // a variant, --model or --outputs may differ from the suite's own target
		source.Recorded = j.reads.recordedOutputs
	}
	return source.Cases()
}

// sampleCount returns how many samples a case has.
func (j *Job) sampleCount(c *eval.Case) int {
	switch {
	case j.outputs != nil:
		return len(j.outputs[c.ID])
	case j.trials > 0:
		return max(1, len(c.Trials))
	}
	return j.Options.Repeats
}

// rowFor returns the row of a case's sample, with its Hashes. Only recorded trials have a row each.
func (j *Job) rowFor(c *eval.Case, sample int) *eval.Case {
	if c.Trials == nil || !j.reads.recordedOutputs {
		return c
	}
	if j.outputs != nil {
		sample = j.outputs[c.ID][sample].Repeat
	}
	row := c.Trial(sample)
	if row != c {
		row.Hashes = j.hashes(row)
	}
	return row
}
