package runner

import (
	"iter"

	"github.com/assay/assay/internal/dataset"
	"github.com/assay/assay/internal/eval"
)

// allCases streams every case of the suite's dataset.
func (j *Job) allCases() iter.Seq2[*eval.Case, error] {
	cases := dataset.Read(j.Suite.Dataset, j.Suite.Encoding)
	if j.reads.recordedOutputs {
		return dataset.WithRecordedCalls(cases)
	}
	return cases
}

// sampleCount returns how many samples a case has.
func (j *Job) sampleCount(c *eval.Case) int {
	if j.outputs != nil {
		return len(j.outputs[c.ID])
	}
	return j.Options.Repeats
}
