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

	"github.com/assay/assay/internal/runner"
	"github.com/assay/assay/internal/store"
)

// PollInterval is how often a worker should call Follow. It is the delay before a run starts, and after Ctrl-C.
const PollInterval = 50 * time.Millisecond

// Worker is a worker's part in distributed runs. Set its fields before the first call.
type Worker struct {
	Env   runner.Env
	Queue *Queue
	Log   *slog.Logger
	// AllowCode lets it take runs whose target or metrics start a program.
	AllowCode bool
	// Timeout bounds one sample. It is shorter than the queue's own limit on a job.
	Timeout time.Duration

	// sessions holds a *seat by share.
	sessions sync.Map
	running  sync.WaitGroup
}

// workerName tells this process from the other workers.
func workerName() string {
	host, _ := os.Hostname() // The process id alone will do.
	return fmt.Sprintf("%s:%d", host, os.Getpid())
}

// SyncSessions joins the shares that have opened since the last call, and leaves those that have closed or lapsed.
func (w *Worker) SyncSessions(ctx context.Context, _ time.Time) error {
	shares, err := w.Env.Store.Shares(ctx)
	if err != nil {
		return err
	}
	for id, s := range w.sessions.Range {
		if !slices.ContainsFunc(shares, func(sh store.Share) bool { return sh.ID == id && sh.Silence <= heartbeatTimeout }) {
			s.(*runSession).leave()
		}
	}
	for _, share := range shares {
		if share.Silence > deleteAfter {
			err = errors.Join(err, deleteDistributedRun(ctx, w.Env.Store, w.Queue, share.ID))
		}
		if _, joined := w.sessions.Load(share.ID); joined || share.Silence > heartbeatTimeout {
			continue
		}
		s := &runSession{worker: w, id: share.ID, name: workerName()}
		// The seat outlasts ctx, so that a worker that is told to stop can finish what it holds.
		s.active, s.leave = context.WithCancel(context.WithoutCancel(ctx))
		w.sessions.Store(share.ID, s)
		w.running.Go(func() {
			defer w.sessions.Delete(share.ID)
			if err := s.run(); err != nil && s.active.Err() == nil {
				w.Log.Warn("will try again", "run", share.RunID, "cause", err)
				Sleep(s.active, heartbeatInterval)
			}
			s.leave()
		})
	}
	return err
}

// RunTask is the queue's handler of a task.
func (w *Worker) RunTask(ctx context.Context, job RunTask) error {
	s, joined := w.sessions.Load(job.DistributedRun)
	if !joined {
		return errors.New("this worker has left the run")
	}
	return s.(*runSession).handle(ctx, job)
}

// Close leaves every share. Call it once the queue has stopped.
func (w *Worker) Close() {
	for _, s := range w.sessions.Range {
		s.(*runSession).leave()
	}
	w.running.Wait()
}
