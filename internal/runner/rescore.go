package runner

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/problem"
)

// rescore scores a stored output again. A sample whose target failed stays failed.
func (j *Job) rescore(ctx context.Context, c *eval.Case, old eval.Result, opts Scoring) (result eval.Result, err error) {
	sample := &eval.Sample{Case: c, Draw: old.Draw, Output: old.Output}
	// An empty context is what the target retrieved, and the case's own must not stand in for it.
	if old.Error == "" && (sample.Context == nil || sample.ContextFromCase) {
		sample.Context, sample.ContextFromCase = c.Context, c.Context != nil
	}
	if result = eval.NewResult(sample); old.Error == "" {
		result, err = j.scorer.Score(ctx, sample, opts)
	}
	result.Prompt, result.Error = old.Prompt, old.Error
	return result, err
}

// validateStoredOutputs refuses a case whose stored output answers another question. Where that
// output's context was only the case's own, it takes the case's present one, as a new run would.
func (j *Job) validateStoredOutputs(c *eval.Case) problem.List {
	results, prompts := j.outputs[c.ID], j.reads.earlierPrompts.Fields
	old, edited := &results[0], ""
	now := c.HashesFor(j.reads.earlierPrompts, eval.Reads{})
	for _, name := range prompts {
		if hash, read := old.Hashes.Fields[name]; read && hash != now.Fields[name] {
			edited = strconv.Quote(name)
		}
	}
	if old.Input != nil && !c.HasInput(old.Input) {
		edited = "input"
	}
	if edited != "" {
		return problem.List{{
			Position: c.Position,
			Cause:    fmt.Sprintf("case %q has another %s than when its output was recorded", c.ID, edited),
			Fix:      "run the target again, without --outputs",
		}}
	}
	kind := j.Options.Outputs.Setup.Kind
	for i := range results {
		if results[i].Error != "" {
			continue
		}
		// A context that went into the prompt stays, since the answer was made from it.
		if kind == eval.RecordedTarget || kind == eval.ModelTarget && !slices.Contains(prompts, "context") {
			results[i].Context = c.Context
		}
		// An earlier version did not keep a row's calls with its output.
		if kind == eval.RecordedTarget && !j.reads.recordedOutputs && results[i].ToolCalls == nil && results[i].Text == c.Text("output") {
			results[i].ToolCalls, _ = c.RecordedCalls()
		}
	}
	return nil
}

// validateEarlierRun makes sure that an earlier run's outputs will be read as they would be live.
func (j *Job) validateEarlierRun() problem.List {
	old := j.Options.Outputs
	if old.Setup.Thoughts == eval.ThoughtsApart && j.Suite.KeepThoughts {
		return problem.List{{
			Position: j.Suite.At("keep_thoughts"), Cause: "the earlier run was made without keep_thoughts, so its outputs have lost their tags",
			Fix: "run the target again, without --outputs",
		}}
	}
	// A version that did not note the thoughts did not note who had tools either.
	if old.Setup.Thoughts == "" && old.Setup.Kind == eval.ModelTarget && j.Suite.OffersTools(old.Variant) {
		for _, results := range j.outputs {
			for i := range results {
				results[i].ToolsOffered = true
			}
		}
	}
	return nil
}
