package app

import (
	"context"
	"sync"

	"github.com/assay/assay/internal/cluster"
	"github.com/assay/assay/internal/production"
)

// Worker scores the production events in a PostgreSQL store, and does the tasks of the runs that are distributed there.
type Worker struct {
	queue  *cluster.Queue
	runs   *cluster.Worker
	events *production.Worker
}

// NewWorker opens the store's job queue, but starts no work. On SQLite the error is a problem.Problem.
func NewWorker(ctx context.Context, o production.Options) (*Worker, error) {
	runs := &cluster.Worker{Env: o.Env, Log: o.Log, AllowCode: o.AllowCode, Timeout: cluster.WorkTimeout(o.JobTimeout)}
	events := &production.Worker{Options: o}
	handlers := cluster.Handlers{RunTask: runs.RunTask, ScoreEvent: events.ScoreEvent}
	queue, err := cluster.OpenQueue(ctx, o.Env.Store, handlers, o.JobTimeout, o.Log)
	return &Worker{queue, runs, events}, err
}

// Work does jobs until ctx ends.
func (w *Worker) Work(ctx context.Context) error {
	if err := w.queue.Start(ctx); err != nil {
		return err
	}
	wakeRuns, wakeEvents := make(chan struct{}, 1), make(chan struct{}, 1)
	var loops sync.WaitGroup
	defer loops.Wait()
	loops.Go(func() { w.runs.Env.Store.ListenForWork(ctx, func() { cluster.Wake(wakeRuns, wakeEvents) }) })
	loops.Go(func() { w.runs.Run(ctx, w.queue, wakeRuns) })
	return w.events.Run(ctx, w.queue, wakeEvents)
}
