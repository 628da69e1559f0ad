// Package cluster spreads work over several machines, through a PostgreSQL store. It has three parts.
//
// A Queue is a job queue on River. It carries the tasks of distributed runs, and production events to score.
//
// In a distributed run, the process that starts the run is its Coordinator: it reads the dataset, keeps the results in
// order and gates them. It publishes the suite in the store, and makes each sample a job on the run's own queue. Each
// Worker joins every run that it is able and allowed to, and stores each job's outcome. Replies go in the run's journal
// as they arrive, so a job is safe to repeat. Both sides send a heartbeat every second. Workers leave a run whose
// coordinator has stopped sending them, and a coordinator stops when no worker is left.
//
// Account, Cache and Limiter let processes share a budget, a cache and a rate limit, and survive a restart of the database.
package cluster

import (
	"context"
	"errors"
	"slices"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm/pipeline"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/runfile"
	"github.com/assay/assay/internal/runner"
	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/internal/suite"
)

// casesPrefix starts the keys in a distributed run's journal of cases, for metrics that read the whole dataset first.
const casesPrefix = "cases:"

// runSpec is what a worker needs to join a run.
type runSpec struct {
	Run    *eval.Run
	Bundle suite.Bundle
	// Dir is the suite's folder on the coordinator's machine.
	Dir    string
	Models []string
	// CapUSD is the run's cost cap, or nil. Every worker reserves its calls in the run's own account.
	CapUSD *float64
	// CapGroup names the accounts of other runs that share the cap, or is "".
	CapGroup string
}

// workerStatus is what a worker's heartbeat says. A worker that has neither joined nor refused is still preparing.
type workerStatus struct {
	Joined  bool
	Refusal *remoteError
}

// outcome is a task's result, or an error that stops the run.
type outcome struct {
	Result eval.Result
	Fatal  *remoteError `json:"Halt"`
	Worker string
	Report runner.WorkerReport
	// Serial orders one worker's reports.
	Serial int64
}

// remoteError is an error that a worker sends to the coordinator. It keeps what decides the exit code.
type remoteError struct {
	Message  string
	Problems problem.List
	CostCap  bool
}

func newRemoteError(err error) *remoteError {
	problems, _ := problem.As(err)
	return &remoteError{Message: err.Error(), Problems: problems, CostCap: errors.Is(err, pipeline.ErrCostCap)}
}

func (e *remoteError) Error() string { return e.Message }

func (e *remoteError) Unwrap() error {
	if e.CostCap {
		return pipeline.ErrCostCap
	}
	return e.Problems.Err()
}

// onWorker adds the worker's name to the error, except to the cost cap's, which is the same on every worker.
func (e *remoteError) onWorker(worker string) *remoteError {
	if e.CostCap {
		return e
	}
	prefix := "on worker " + worker + ": "
	named := &remoteError{Message: prefix + e.Message, Problems: slices.Clone(e.Problems)}
	for i := range named.Problems {
		named.Problems[i].Cause = prefix + named.Problems[i].Cause
	}
	return named
}

// deleteDistributedRun deletes a distributed run and its jobs, which stops its workers.
func deleteDistributedRun(ctx context.Context, st *store.Store, q *Queue, id string) error {
	if err := q.Clear(ctx, id); err != nil {
		return err
	}
	defer st.NotifyWorkers(ctx)
	return st.CloseDistributedRun(ctx, id)
}

// encode keeps text and numbers as a run file does.
func encode(value any) ([]byte, error) { return new(runfile.Encoder).Encode(value) }
