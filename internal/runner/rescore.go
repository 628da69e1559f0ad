package runner

import (
	"context"

	"github.com/assay/assay/internal/eval"
)

// rescore scores a stored output again. A sample whose target failed stays failed.
func (j *Job) rescore(ctx context.Context, c *eval.Case, old eval.Result, how Scoring) (result eval.Result, err error) {
	sample := &eval.Sample{Case: c, Draw: old.Draw, Output: old.Output}
	if sample.Context == nil {
		sample.Context = c.Context
	}
	if result = eval.NewResult(sample); old.Error == "" {
		result, err = j.scorer.Score(ctx, sample, how)
	}
	result.Prompt, result.Error = old.Prompt, old.Error
	return result, err
}
