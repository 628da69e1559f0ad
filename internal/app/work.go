package app

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/assay/assay/internal/cluster"
	"github.com/assay/assay/internal/production"
	"github.com/assay/assay/internal/runner"
)

// WorkRequest is the input of Work. Every field but AllowCode is required.
type WorkRequest struct {
	Env     runner.Env
	Log     *slog.Logger
	Metrics *production.Metrics
	// JobTimeout limits one job: a sample of a run, or the scoring of an event.
	JobTimeout time.Duration
	// AllowCode lets the worker use suites that run commands or code.
	AllowCode bool
	// Ready is called once the store is known to be usable, before any work starts.
	Ready func()
}

// Work is assay worker. Until ctx ends, it scores the production events in a PostgreSQL store and does the tasks of
// the runs that are distributed there. On SQLite the error is a problem.Problem.
func Work(ctx context.Context, r WorkRequest) error {
	runs := &cluster.Worker{Env: r.Env, Log: r.Log, AllowCode: r.AllowCode, Timeout: cluster.WorkTimeout(r.JobTimeout)}
	events := &production.Worker{
		Options: production.Options{Env: r.Env, Log: r.Log, Metrics: r.Metrics, JobTimeout: r.JobTimeout, AllowCode: r.AllowCode},
	}
	handlers := cluster.Handlers{RunTask: runs.RunTask, ScoreEvent: events.ScoreEvent}
	queue, err := cluster.OpenQueue(ctx, r.Env.Store, handlers, r.JobTimeout, r.Log)
	if err != nil {
		return err
	}
	r.Ready()
	if err := queue.Start(ctx); err != nil {
		return err
	}
	wakeRuns, wakeEvents := make(chan struct{}, 1), make(chan struct{}, 1)
	var loops sync.WaitGroup
	defer loops.Wait()
	loops.Go(func() { r.Env.Store.ListenForWork(ctx, func() { cluster.Wake(wakeRuns, wakeEvents) }) })
	loops.Go(func() { runs.Run(ctx, queue, wakeRuns) })
	return events.Run(ctx, queue, wakeEvents)
}
