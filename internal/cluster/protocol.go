// Package cluster spreads a run over workers, through a PostgreSQL store.
//
// The process that starts the run stays its Leader: it reads the dataset, keeps
// the results in order and gates them. It opens a share, which holds the suite,
// and makes each sample a job on that share's own queue. A worker's Crew joins
// every share that it is able and allowed to, and returns each job's outcome.
// Replies go in the run's journal as they arrive, so a job is safe to repeat.
//
// Both sides say every second that they are alive. Workers leave a share whose
// leader has gone silent, and a leader stops when no worker is left.
package cluster

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm/pipeline"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/runfile"
	"github.com/assay/assay/internal/runner"
	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/internal/suite"
)

const (
	heartbeatInterval = time.Second
	// heartbeatTimeout is the silence after which either side is taken to have gone.
	heartbeatTimeout = 15 * time.Second
	// deleteAfter is the silence after which a share is deleted.
	deleteAfter = time.Hour
	// casesPrefix starts the keys of the share's own journal, which holds pages
	// of cases for the metrics that look over the dataset first.
	casesPrefix = "cases:"
)

// runSpec is what a worker needs to help with a run.
type runSpec struct {
	Run    *eval.Run
	Bundle suite.Bundle
	// Dir is the suite's folder on the leader's machine.
	Dir    string
	Models []string
	// CapUSD is the run's cap, or nil. Every worker reserves its calls in the run's own account.
	CapUSD *float64
}

// workerStatus is a worker's answer to an offer. It is still preparing while it has neither joined nor refused.
type workerStatus struct {
	Joined  bool
	Refusal *remoteError
}

// outcome is a task's result, or the fault that ends the pass.
type outcome struct {
	Result eval.Result
	Fatal  *remoteError `json:"Halt"`
	Worker string
	Report runner.Report
	// Serial orders one worker's reports.
	Serial int64
}

// remoteError is an error that keeps, on its way to the leader, what decides the exit code.
type remoteError struct {
	Message  string
	Problems problem.List
	CostCap  bool
}

func newRemoteError(err error) *remoteError {
	problems, _ := problem.As(err)
	return &remoteError{Message: err.Error(), Problems: problems, CostCap: errors.Is(err, pipeline.ErrCostCap)}
}

func (f *remoteError) Error() string { return f.Message }

func (f *remoteError) Unwrap() error {
	if f.CostCap {
		return pipeline.ErrCostCap
	}
	return f.Problems.Err()
}

// onWorker returns the fault with the name of the worker that met it, unless any would have.
func (f *remoteError) onWorker(worker string) *remoteError {
	if f.CostCap {
		return f
	}
	place := "on worker " + worker + ": "
	named := &remoteError{Message: place + f.Message, Problems: slices.Clone(f.Problems)}
	for i := range named.Problems {
		named.Problems[i].Cause = place + named.Problems[i].Cause
	}
	return named
}

// deleteDistributedRun deletes a share, which stops its workers, and its jobs.
func deleteDistributedRun(ctx context.Context, st *store.Store, q *Queue, share string) error {
	if err := q.Clear(ctx, share); err != nil {
		return err
	}
	defer st.NotifyWorkers(ctx)
	return st.CloseShare(ctx, share)
}

// encode and decode keep text and numbers as a run file does.
func encode(value any) ([]byte, error) { return new(runfile.Encoder).Encode(value) }

func decode(data []byte, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	return decoder.Decode(into)
}
