package cluster

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/assay/assay/internal/interrupt"
	"github.com/assay/assay/internal/runner"
	"github.com/assay/assay/internal/store"
)

// Worker joins distributed runs and does their tasks. Set its exported fields before calling Run.
type Worker struct {
	Env runner.Env
	Log *slog.Logger
	// AllowCode lets it join runs whose target or metrics start a program.
	AllowCode bool
	// Timeout limits one sample. It must be shorter than the queue's job timeout: see WorkTimeout.
	Timeout time.Duration

	queue *Queue
	// sessions maps a distributed run's id to its *runSession.
	sessions sync.Map
	running  sync.WaitGroup
}

// workerName distinguishes this process from the other workers.
func workerName() string {
	host, _ := os.Hostname() // The process id alone will do.
	return fmt.Sprintf("%s:%d", host, os.Getpid())
}

// Run joins distributed runs as they open, and subscribes the started queue to their tasks. It checks for changes
// at once when wake receives. It returns when ctx has ended, the queue has stopped and the worker has left every run.
func (w *Worker) Run(ctx context.Context, queue *Queue, wake <-chan struct{}) {
	w.queue = queue
	Poll(ctx, w.Log, wake, w.syncSessions)
	queue.Wait()
	for _, s := range w.sessions.Range {
		s.(*runSession).leave()
	}
	w.running.Wait()
}

// syncSessions joins the runs that have opened, and leaves those that have closed or whose coordinator has stopped
// sending heartbeats. It returns when to call it again.
func (w *Worker) syncSessions(ctx context.Context) (time.Duration, error) {
	runs, err := w.Env.Store.DistributedRuns(ctx)
	if err != nil {
		return heartbeatInterval, err
	}
	for id, s := range w.sessions.Range {
		if !slices.ContainsFunc(runs, func(r store.DistributedRun) bool { return r.ID == id && r.SinceHeartbeat <= heartbeatTimeout }) {
			s.(*runSession).leave()
		}
	}
	for _, run := range runs {
		if run.SinceHeartbeat > deleteAfter {
			err = errors.Join(err, deleteDistributedRun(ctx, w.Env.Store, w.queue, run.ID))
		}
		if _, joined := w.sessions.Load(run.ID); joined || run.SinceHeartbeat > heartbeatTimeout {
			continue
		}
		s := &runSession{worker: w, id: run.ID, name: workerName()}
		// The session outlasts ctx, so that a worker that is told to stop can finish the tasks that it has started.
		s.active, s.leave = context.WithCancel(context.WithoutCancel(ctx))
		w.sessions.Store(run.ID, s)
		w.running.Go(func() {
			defer w.sessions.Delete(run.ID)
			if err := s.run(); err != nil && s.active.Err() == nil {
				w.Log.Warn("will try again", "run", run.RunID, "cause", err)
				_ = interrupt.Sleep(s.active, heartbeatInterval)
			}
			s.leave()
		})
	}
	if len(runs) == 0 {
		return IdlePollInterval, nil
	}
	return heartbeatInterval, err // No notification announces a missed heartbeat.
}

// RunTask is the queue's handler for tasks.
func (w *Worker) RunTask(ctx context.Context, job RunTask) error {
	s, joined := w.sessions.Load(job.DistributedRun)
	if !joined {
		return errors.New("this worker has left the run")
	}
	return s.(*runSession).handle(ctx, job)
}
