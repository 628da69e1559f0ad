package cluster

import (
	"context"

	"github.com/riverqueue/river"

	"github.com/assay/assay/internal/interrupt"
)

// ScoreEvent is the job of scoring one stored production event.
type ScoreEvent struct {
	EventID int64 `json:"event_id"`
}

// Kind names the job in the database.
func (ScoreEvent) Kind() string { return "score_event" }

// RunTask is the job of producing one sample of a distributed run.
type RunTask struct {
	DistributedRun string `json:"share"`
	Number         int64  `json:"number"`
	// Task is JSON, kept as bytes because PostgreSQL's own JSON refuses NUL and rewrites numbers.
	Task []byte `json:"task"`
}

// Kind names the job in the database.
func (RunTask) Kind() string { return "run_task" }

// Handlers do the jobs. A handler may be nil if the process subscribes to no queue with such jobs. A job is retried
// if its handler fails or its process dies, so a handler must be safe to repeat.
type Handlers struct {
	ScoreEvent func(context.Context, ScoreEvent) error
	RunTask    func(context.Context, RunTask) error
}

// workers registers every kind, handled here or not: any process may be the one
// that rescues dead workers' jobs, and River discards kinds that it does not know.
func (h Handlers) workers() *river.Workers {
	workers := river.NewWorkers()
	register(workers, h.ScoreEvent)
	register(workers, h.RunTask)
	return workers
}

func register[T river.JobArgs](workers *river.Workers, handle func(context.Context, T) error) {
	river.AddWorker(workers, river.WorkFunc(func(ctx context.Context, job *river.Job[T]) error {
		if handle == nil {
			return river.JobSnooze(maxRetryDelay)
		}
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer interrupt.AfterGracePeriod(cancel)() // Ctrl-C cancels the job, which then goes back to the queue.
		return handle(ctx, job.Args)
	}))
}
