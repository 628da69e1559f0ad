package runner

import (
	"context"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm/pipeline"
	"github.com/assay/assay/internal/target"
)

// Remote sends a job's samples to workers, which get the outputs, score them and write the run's journal.
type Remote interface {
	// Begin is called once, before any Do.
	Begin(ctx context.Context, x *Execution) error
	// Do has a worker do the task, and returns its result.
	Do(ctx context.Context, t Task) (eval.Result, error)
	// Reports returns the latest report of each worker.
	Reports() []WorkerReport
}

// Task is the work on one sample, as it is sent to a worker in JSON.
type Task struct {
	Case   *eval.Case
	Repeat int `json:"Draw"`
	Fresh  bool
	// Old, if not nil, is a stored output to score instead of calling the target.
	Old *eval.Result
	// Resumption is as in llm.Request: above 0, a stored reply that was unusable is requested again.
	Resumption int `json:"Redo"`
	// Only and Unfiltered are as in ScoreOptions. ForGate marks a retry or re-score, whose skipped calls do not count as savings.
	Only       []string
	Unfiltered bool
	ForGate    bool `json:"Aside"`
}

// WorkerReport is what one worker has spent so far, the warnings of its metrics, and the providers' limits that its calls have met.
type WorkerReport struct {
	Usage       []eval.Usage
	Warnings    []string
	Diagnostics pipeline.Diagnostics `json:"Findings"`
}

// sample calls the target and scores its output, here or on a worker.
func (x *Execution) sample(ctx context.Context, call target.Call, opts ScoreOptions) (eval.Result, error) {
	return x.logged(ctx, call.Case, call.Repeat, opts, func(ctx context.Context, opts ScoreOptions) (eval.Result, error) {
		if x.job.Remote == nil {
			return x.sampler.Sample(ctx, x.Calls.Stack, call, opts)
		}
		return x.send(ctx, Task{Case: call.Case, Repeat: call.Repeat, Fresh: call.Fresh}, opts)
	})
}

// rescore scores a stored output, here or on a worker.
func (x *Execution) rescore(ctx context.Context, c *eval.Case, old eval.Result, opts ScoreOptions) (eval.Result, error) {
	return x.logged(ctx, c, old.Repeat, opts, func(ctx context.Context, opts ScoreOptions) (eval.Result, error) {
		if x.job.Remote == nil {
			return x.job.rescore(ctx, c, old, opts)
		}
		return x.send(ctx, Task{Case: c, Old: &old}, opts)
	})
}

func (x *Execution) send(ctx context.Context, t Task, opts ScoreOptions) (eval.Result, error) {
	t.Only, t.Unfiltered, t.ForGate = opts.Only, opts.Unfiltered, opts.OnSaving == nil
	if again, ok := opts.Asker.(retryUnusable); ok {
		t.Resumption = again.resumption
	}
	return x.job.Remote.Do(ctx, t)
}

// workerReports returns the latest report of each worker. A run on one machine has none.
func (x *Execution) workerReports() []WorkerReport {
	if x.job.Remote == nil {
		return nil
	}
	return x.job.Remote.Reports()
}
