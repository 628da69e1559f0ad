package runner

import (
	"context"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/llm/pipeline"
	"github.com/assay/assay/internal/metric"
	"github.com/assay/assay/internal/target"
)

// Estimate gives the estimator every call that the job would make. It calls no model and runs none of the user's code.
func (j *Job) Estimate(ctx context.Context, estimator *pipeline.Stack) error {
	if err := j.CheckBatch(estimator.Batched()); err != nil {
		return err
	}
	for t, err := range j.tasks() {
		if err == nil {
			err = ctx.Err()
		}
		if err != nil {
			return err
		}
		sample, known := j.knownSample(ctx, t)
		if !known && target.IsMultiStep(j.target, j.forTarget(t.c)) {
			j.estimateSteps(ctx, estimator, sample)
			continue
		}
		if !known {
			for _, planned := range j.target.Plan(target.Call{Case: j.forTarget(t.c), Repeat: t.index}) {
				if reply := estimator.Estimate(ctx, planned, 0); reply != nil {
					sample.Text, sample.ToolCalls, known = reply.Text, reply.ToolCalls, true
				}
			}
		}
		unknownOutputs := 1
		if known {
			unknownOutputs = 0
		}
		for _, planned := range j.planMetricCalls(ctx, sample, known) {
			estimator.Estimate(ctx, planned, unknownOutputs)
		}
	}
	return estimator.EstimateError()
}

// knownSample returns a task's sample, and whether its output is known without a call.
func (j *Job) knownSample(ctx context.Context, t *task) (*eval.Sample, bool) {
	sample := &eval.Sample{Case: t.c, Repeat: t.index, Output: eval.Output{Context: t.c.Context}}
	switch {
	case j.outputs != nil:
		sample.Output = j.outputs[t.c.ID][t.index].Output
	case j.targetKind() == eval.RecordedTarget:
		output, _, err := j.target.Answer(ctx, target.Call{Case: t.c, Repeat: t.index})
		sample.Output = output
		return j.scorer.separateThoughts(sample), err == nil
	default:
		return sample, false
	}
	return j.scorer.separateThoughts(sample), true
}

// planMetricCalls lists the calls that the metrics would make for a sample. If the output is known, it runs the metrics that
// cost nothing, since their scores decide whether a required metric or a prefilter will skip a judge.
func (j *Job) planMetricCalls(ctx context.Context, sample *eval.Sample, known bool) []llm.PlannedCall {
	in := &metric.Input{Sample: sample}
	if known {
		in.Earlier = new(eval.NewResult(sample))
	}
	var calls []llm.PlannedCall
	mayBeBlocked, blocked := false, false
	for _, st := range j.scorer.steps(sample.Case, append([]string{}, j.modelMetrics...)) {
		if st.needs.Judge && (blocked || j.Options.NoJudge) {
			continue
		}
		for _, planned := range st.Plan(in) {
			planned.Conditional = planned.Conditional || mayBeBlocked && st.needs.Judge
			calls = append(calls, planned)
		}
		scores := j.scoreIfFree(ctx, st, in)
		if st.Common.Required {
			mayBeBlocked, blocked = mayBeBlocked || scores == nil, blocked || scores != nil && judgeBlocker(st.Built, scores[0]) != nil
		}
	}
	return calls
}

// scoreIfFree runs a step's metric if that takes no call, download or process, and otherwise returns nil.
func (j *Job) scoreIfFree(ctx context.Context, st step, in *metric.Input) []eval.Score {
	if in.Earlier == nil || len(st.needs.Models) > 0 || st.Type.RunsCode || j.scorer.sliceQueues[st.Built] != nil {
		return nil
	}
	scores, _ := st.Score(ctx, in) // only an interruption fails it, and the caller sees that
	for _, score := range scores {
		in.Earlier.Set(score)
	}
	return scores
}
