package runner

import (
	"context"
	"errors"
	"math"
	"sync/atomic"
	"time"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/runfile"
	"github.com/assay/assay/internal/store"
)

// Execution is one run of a job, from its first call to the gate's last retry.
type Execution struct {
	// Run is the run's header. Score fills in its counts and means.
	Run *eval.Run
	// Worst holds the few worst samples, the worst first.
	Worst []eval.Result
	// Calls reaches the run's models. Every call through it counts in the run's usage.
	Calls *Calls

	job      *Job
	env      Env
	sampler  *sampler         // nil when the outputs come from an earlier run
	previous *previousResults // nil unless resumed
	started  time.Time
	lock     *store.Lock
	// previousSeconds is how long the run took before it was resumed.
	previousSeconds float64
	resumable       bool // something is missing or errored
	// limitWarnings are the entries of Run.Warnings that the last Save added about providers' limits.
	limitWarnings []string

	done, failed, batchRound, batchTotal, batchDone atomic.Int64
	reused                                          atomic.Int64 // results taken from before the resume
	inFlight                                        inFlightTimer

	cases   map[string]*eval.Case // by id; loaded when the gate first needs them
	retries map[string]int        // how many retries each case has had
}

// Start opens a new run, or resumes previous, and checks that its models can be called.
// The run belongs to this process until Close.
func (j *Job) Start(ctx context.Context, env Env, spending CostOptions, previous *eval.Run) (_ *Execution, err error) {
	if err := j.CheckBatch(spending.Batch); err != nil {
		return nil, err
	}
	x := &Execution{Run: j.Header(), job: j, env: env, started: time.Now(), resumable: true}
	run := x.Run
	run.ID, run.StartedAt = NewID(x.started), x.started.UTC().Truncate(time.Millisecond)
	run.Status, run.Version, run.Progress = eval.Running, env.Version, &eval.Progress{Total: j.Samples}
	if j.Gated {
		run.Gating = &eval.Gating{}
	}
	run.Setup.Batch, run.Setup.MaxCostUSD = spending.Batch, spending.MaxCostUSD
	if previous != nil {
		run.ID, run.StartedAt = previous.ID, previous.StartedAt
	}
	if x.lock, err = env.Store.Lock(ctx, run.ID); errors.Is(err, store.ErrLocked) {
		return nil, stillRunningProblem(run.ID)
	} else if err != nil {
		return nil, err
	}
	models := j.Models
	if j.Remote != nil {
		models = nil
	}
	if x.Calls, err = OpenCalls(ctx, env, j.Suite, run.ID, spending, models); err != nil {
		return nil, errors.Join(err, x.lock.Release())
	}
	if j.target != nil {
		x.sampler = j.newSampler(x.Calls.journal)
	}
	results := store.KeepResults
	if previous != nil {
		results, err = x.resume(ctx)
	}
	if err == nil && j.Remote != nil {
		err = j.Remote.Begin(ctx, x)
	}
	if err == nil {
		err = env.Store.BeginRun(ctx, run, store.Origin{SuiteFile: suiteFile(j.Suite), Command: string(j.Options.Command)}, results)
	}
	if err != nil {
		return nil, errors.Join(err, x.Close(ctx))
	}
	return x, nil
}

// checkLock returns an error if the run's lock has been lost, since another process may then be writing the run.
func (x *Execution) checkLock() error { return context.Cause(x.lock.Lost) }

// Save updates the run's usage and the warnings about its calls, and stores its header, even when ctx has ended.
func (x *Execution) Save(ctx context.Context) error {
	if err := x.checkLock(); err != nil {
		return err
	}
	run := x.Run
	usageErr := x.updateUsage(context.WithoutCancel(ctx))
	x.updateLimitWarnings()
	run.TotalTokens, run.EstimatedCostUSD = eval.TotalUsage(run.Usage)
	run.DurationSeconds = math.Round((x.previousSeconds+time.Since(x.started).Seconds())*1000) / 1000
	return errors.Join(usageErr, x.env.Store.SaveRun(context.WithoutCancel(ctx), run))
}

// Lines streams the run's stored results.
func (x *Execution) Lines(ctx context.Context) runfile.Lines {
	return x.env.Store.ResultLines(context.WithoutCancel(ctx), x.Run.ID)
}

// Load fills Run.Results, for callers that need them all at once, and checks that none is missing or repeated.
func (x *Execution) Load(ctx context.Context) (err error) {
	if x.Run.Results == nil {
		if x.Run.Results, err = runfile.Collect(x.Lines(ctx)); err != nil {
			return err
		}
	}
	return runfile.Check(x.Run)
}

// Close commits the journal, or drops it when the run has nothing left to resume, and releases the run's lock.
func (x *Execution) Close(ctx context.Context) error {
	err := errors.Join(x.Calls.Close(ctx), x.previous.close())
	if err == nil && !x.resumable && ctx.Err() == nil && x.checkLock() == nil {
		err = x.env.Store.DeleteJournal(ctx, x.Run.ID)
	}
	return errors.Join(err, x.lock.Release())
}
