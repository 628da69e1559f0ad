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
func (j *Job) rescore(ctx context.Context, c *eval.Case, old eval.Result, opts ScoreOptions) (result eval.Result, err error) {
	sample := &eval.Sample{Case: c, Repeat: old.Repeat, Output: old.Output}
	// A context that is empty but not nil means that the target retrieved nothing. The case's context must not replace it.
	if old.Error == "" && (sample.Context == nil || sample.ContextFromCase) {
		sample.Context, sample.ContextFromCase = c.Context, c.Context != nil
	}
	if result = eval.NewResult(sample); old.Error == "" {
		result, err = j.scorer.Score(ctx, sample, opts)
	}
	result.Prompt, result.Error = old.Prompt, old.Error
	return result, err
}

// validateStoredOutputs refuses a case whose input, or a field that its prompt used, has changed since its output was stored. If the
// output's context was only a copy of the case's, it is updated to the case's current context, as in a new run.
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
		return problem.List{problem.At(c.Position,
			fmt.Sprintf("case %q has a different %s than when its output was recorded", c.ID, edited),
			"run the target again, without --outputs")}
	}
	kind := j.Options.Outputs.Setup.Kind
	for i := range results {
		if results[i].Error != "" {
			continue
		}
		// A context that went into the prompt stays, since the answer was made from it.
		if kind == eval.RecordedTarget || kind == eval.ModelTarget && !slices.Contains(prompts, "context") {
			if results[i].Context = c.Context; kind == eval.RecordedTarget {
				results[i].Context = c.Trial(results[i].Repeat).Context
			}
			results[i].SetDocuments(results[i].Documents)
		}
		// An earlier version did not keep a row's calls with its output.
		if kind == eval.RecordedTarget && !j.reads.recordedOutputs && results[i].ToolCalls == nil && results[i].Text == c.Text("output") {
			results[i].ToolCalls, _ = c.RecordedCalls()
		}
	}
	return nil
}

// validateEarlierRun makes sure that the metrics will see an earlier run's outputs as they would see new ones.
func (j *Job) validateEarlierRun() problem.List {
	old := j.Options.Outputs
	if old.Setup.Thoughts == eval.ThoughtsSeparated && j.Suite.KeepThoughts {
		return problem.List{problem.At(j.Suite.At("keep_thoughts"),
			"the earlier run was made without keep_thoughts, so its outputs no longer have their thought tags",
			"run the target again, without --outputs")}
	}
	// The versions that did not store Setup.Thoughts did not store ToolsOffered either.
	if old.Setup.Thoughts == "" && old.Setup.Kind == eval.ModelTarget && j.Suite.OffersTools(old.Variant) {
		for _, results := range j.outputs {
			for i := range results {
				results[i].ToolsOffered = true
			}
		}
	}
	return nil
}
