package runner

import (
	"context"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/llm/pipeline"
	"github.com/assay/assay/internal/metric"
	"github.com/assay/assay/internal/target"
)

// Estimate puts every call that the job would make before the estimator. It
// calls no model and runs none of the user's code.
func (j *Job) Estimate(ctx context.Context, estimator *pipeline.Stack) error {
	for t, err := range j.tasks() {
		if err == nil {
			err = ctx.Err()
		}
		if err != nil {
			return err
		}
		sample, known := j.knownSample(ctx, t)
		if !known {
			for _, planned := range j.target.Plan(target.Call{Case: t.c, Draw: t.index}) {
				if reply := estimator.Estimate(ctx, planned, 0); reply != nil {
					sample.Text, sample.ToolCalls, known = reply.Text, reply.ToolCalls, true
				}
			}
		}
		unknownOutputs := 1
		if known {
			unknownOutputs = 0
		}
		for _, planned := range j.plan(ctx, sample, known) {
			estimator.Estimate(ctx, planned, unknownOutputs)
		}
	}
	return estimator.EstimateRefusal()
}

// knownSample returns a task's sample, and whether its output is known with no call.
func (j *Job) knownSample(ctx context.Context, t *task) (*eval.Sample, bool) {
	sample := &eval.Sample{Case: t.c, Draw: t.index, Output: eval.Output{Context: t.c.Context}}
	switch {
	case j.outputs != nil:
		sample.Output = j.outputs[t.c.ID][t.index].Output
	case j.kind() == eval.RecordedTarget:
		output, _, err := j.target.Answer(ctx, target.Call{Case: t.c, Draw: t.index})
		sample.Output = output
		return j.scorer.read(sample), err == nil
	default:
		return sample, false
	}
	return j.scorer.read(sample), true
}

// plan lists the metrics' calls for a sample. Where the output is known, the
// free metrics are scored, which settles required checks and prefilters.
func (j *Job) plan(ctx context.Context, sample *eval.Sample, known bool) []llm.Planned {
	in := &metric.Input{Sample: sample}
	if known {
		in.Earlier = new(eval.NewResult(sample))
	}
	var calls []llm.Planned
	unsure, barred := false, false
	for _, st := range j.scorer.steps(sample.Case, append([]string{}, j.calling...)) {
		if st.needs.Judge && (barred || j.Options.NoJudge) {
			continue
		}
		if planner, ok := st.Metric.(metric.Planner); ok {
			for _, planned := range planner.Plan(in) {
				planned.Maybe = planned.Maybe || unsure && st.needs.Judge
				calls = append(calls, planned)
			}
		}
		scores := j.scoreFreely(ctx, st, in)
		if st.Common.Required {
			unsure, barred = unsure || scores == nil, barred || scores != nil && bar(st.Built, scores[0]) != nil
		}
	}
	return calls
}

// scoreFreely scores a step if that takes no call, download or process, and otherwise returns nil.
func (j *Job) scoreFreely(ctx context.Context, st step, in *metric.Input) []eval.Score {
	if in.Earlier == nil || len(st.needs.Models) > 0 || st.Type.RunsCode || j.scorer.slicers[st.Built] != nil {
		return nil
	}
	scores, _ := st.Score(ctx, in) // only an interruption fails it, and the caller sees that
	for _, score := range scores {
		in.Earlier.Set(score)
	}
	return scores
}
