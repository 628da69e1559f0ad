package runner

import (
	"context"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm/pipeline"
	"github.com/assay/assay/internal/target"
)

// Remote has other processes answer and score a job's samples. They write the run's journal.
type Remote interface {
	// Begin is called once, before any Do.
	Begin(ctx context.Context, x *Execution) error
	// Do returns what Helper.Do did, wherever that was.
	Do(ctx context.Context, t Task) (eval.Result, error)
	// Reports returns the last word of each helper.
	Reports() []Report
}

// Task is one sample's work, in a form that can travel as JSON.
type Task struct {
	Case  *eval.Case
	Draw  int
	Fresh bool
	// Old, if not nil, is a stored output to score in place of a new answer.
	Old *eval.Result
	// Redo is the sitting that asks again for replies that were of no use, or 0.
	Redo int
	// Only and Unfiltered are as in Scoring. Aside keeps what is spared off the run's savings.
	Only       []string
	Unfiltered bool
	ForGate    bool `json:"Aside"`
}

// Report is what one helper has spent so far, what its metrics warn of, and what limits its calls have met.
type Report struct {
	Usage    []eval.Usage
	Warnings []string
	Findings pipeline.Findings
}

// sample answers and scores a call, here or by the job's Remote.
func (x *Execution) sample(ctx context.Context, call target.Call, opts Scoring) (eval.Result, error) {
	if x.job.Remote == nil {
		return x.sampler.Sample(ctx, x.Calls.Stack, call, opts)
	}
	return x.send(ctx, Task{Case: call.Case, Draw: call.Draw, Fresh: call.Fresh}, opts)
}

// rescore scores a stored output, here or by the job's Remote.
func (x *Execution) rescore(ctx context.Context, c *eval.Case, old eval.Result, opts Scoring) (eval.Result, error) {
	if x.job.Remote == nil {
		return x.job.rescore(ctx, c, old, opts)
	}
	return x.send(ctx, Task{Case: c, Old: &old}, opts)
}

func (x *Execution) send(ctx context.Context, t Task, opts Scoring) (eval.Result, error) {
	t.Only, t.Unfiltered, t.ForGate = opts.Only, opts.Unfiltered, opts.OnSaving == nil
	if again, ok := opts.Asker.(retryUnusable); ok {
		t.Redo = again.resumeNumber
	}
	return x.job.Remote.Do(ctx, t)
}

// workerReports returns the latest report of each worker. A run on one machine has none.
func (x *Execution) workerReports() []Report {
	if x.job.Remote == nil {
		return nil
	}
	return x.job.Remote.Reports()
}
