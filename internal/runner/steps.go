package runner

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/llm/pipeline"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/target"
)

// stepPrefix starts the journal keys of what a conversation or a tool loop keeps for itself.
const stepPrefix = "step:"

// answerInSteps is answer for a conversation or a tool loop. Each of its steps goes to the journal, and under the cost cap, by itself.
func (s *sampler) answerInSteps(ctx context.Context, stack *pipeline.Stack, call target.Call) (a answer, failure, err error) {
	s.slots <- struct{}{}
	defer func() { <-s.slots }()
	sample := fmt.Sprint(eval.Fingerprint(s.fingerprint, call.Case.ID, call.Case.AnswerHash(s.reads)), ":", call.Repeat, ":")
	call.Journal = stepJournal{s, stack, sample}
	if a.Output, a.Prompt, failure = s.target.Answer(ctx, call); llm.MustPropagate(ctx, failure) {
		return a, nil, failure
	}
	return a, failure, nil
}

// stepJournal is the target.Journal of one sample.
type stepJournal struct {
	sampler *sampler
	stack   *pipeline.Stack
	sample  string
}

// stopIfFailed makes an error of the journal end the run.
func stopIfFailed(err error) error {
	if err == nil {
		return nil
	}
	return &llm.StopError{Err: err}
}

func (j stepJournal) Get(ctx context.Context, key string) (string, bool, error) {
	value, found, err := j.sampler.journal.Get(ctx, stepPrefix+j.sample+key)
	return string(value), found, stopIfFailed(err)
}

func (j stepJournal) Put(ctx context.Context, key, value string) error {
	return stopIfFailed(j.sampler.journal.Put(context.WithoutCancel(ctx), stepPrefix+j.sample+key, []byte(value)))
}

func (j stepJournal) Flush(ctx context.Context) error {
	return stopIfFailed(j.sampler.journal.Flush(context.WithoutCancel(ctx)))
}

func (j stepJournal) Answer(ctx context.Context, key string, ask func() (eval.Output, string, error)) (eval.Output, string, error) {
	var a answer
	key = appPrefix + j.sample + key
	stored, found, err := j.sampler.journal.Get(ctx, key)
	if err == nil && found {
		err = json.Unmarshal(stored, &a)
	}
	if err != nil || found {
		return a.Output, a.Prompt, stopIfFailed(err)
	}
	err = j.stack.CallApplication(ctx, j.sampler.name, func() (_ *float64, err error) {
		if a.Output, a.Prompt, err = ask(); err != nil {
			return nil, err
		}
		return a.CostUSD, stopIfFailed(j.sampler.saveAnswer(ctx, key, a))
	})
	if err == nil {
		err = j.Flush(ctx)
	}
	return a.Output, a.Prompt, err
}

// CheckBatch refuses to send a job's calls through batches if it has a conversation or a tool loop.
func (j *Job) CheckBatch(batch bool) error {
	if !batch || !j.hasMultiStepCase() {
		return nil
	}
	return problem.InFile(j.Suite.Path,
		"--batch cannot run a conversation or a tool loop, since each step would wait up to a day for the one before",
		"leave out --batch; to batch the judges, run with --no-judge and score that run again with --outputs and --batch")
}

func (j *Job) hasMultiStepCase() bool {
	if j.target == nil {
		return false
	}
	for c, err := range j.Selected() {
		if err == nil && target.IsMultiStep(j.target, j.forTarget(c)) {
			return true
		}
	}
	return false
}

// surveySteps notes the simulated user's model, and returns a case's warnings about its turns. reads is what the metrics read of it.
func (j *Job) surveySteps(c *eval.Case, reads eval.Reads) (warnings []string) {
	j.Models = appendNew(j.Models, target.UserModels(j.target)...)
	if target.IsConversation(j.target) && c.HasTurnChecks() && !slices.Contains(reads.Fields, "turns") {
		return []string{`has checks in its "turns", which are not run; add checks to the suite's metrics`}
	}
	return nil
}

// estimateSteps gives the estimator the calls of a conversation or a tool loop, and those of the metrics that score it.
func (j *Job) estimateSteps(ctx context.Context, estimator *pipeline.Stack, sample *eval.Sample) {
	c := j.forTarget(sample.Case)
	for _, planned := range j.target.Plan(target.Call{Case: c, Repeat: sample.Repeat}) {
		estimator.Estimate(ctx, planned, 0)
	}
	for _, planned := range j.planMetricCalls(ctx, sample, false) {
		estimator.Estimate(ctx, planned, target.MaxOutputs(j.target, c))
	}
}
