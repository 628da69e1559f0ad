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

	// seats holds a *seat by share.
	seats    sync.Map
	sittings sync.WaitGroup
}

// workerName tells this process from the other workers.
func workerName() string {
	host, _ := os.Hostname() // The process id alone will do.
	return fmt.Sprintf("%s:%d", host, os.Getpid())
}

// Follow joins the shares that have opened since the last call, and leaves those that have closed or lapsed.
func (c *Worker) Follow(ctx context.Context, _ time.Time) error {
	shares, err := c.Env.Store.Shares(ctx)
	if err != nil {
		return err
	}
	for id, s := range c.seats.Range {
		if !slices.ContainsFunc(shares, func(sh store.Share) bool { return sh.ID == id && sh.Silence <= lapse }) {
			s.(*runSession).leave()
		}
	}
	for _, share := range shares {
		if share.Silence > abandoned {
			err = errors.Join(err, withdraw(ctx, c.Env.Store, c.Queue, share.ID))
		}
		if _, seated := c.seats.Load(share.ID); seated || share.Silence > lapse {
			continue
		}
		s := &runSession{crew: c, share: share.ID, name: workerName()}
		// The seat outlasts ctx, so that a worker that is told to stop can finish what it holds.
		s.open, s.leave = context.WithCancel(context.WithoutCancel(ctx))
		c.seats.Store(share.ID, s)
		c.sittings.Go(func() {
			defer c.seats.Delete(share.ID)
			if err := s.sit(); err != nil && s.open.Err() == nil {
				c.Log.Warn("will try again", "run", share.RunID, "cause", err)
				Sleep(s.open, beat)
			}
			s.leave()
		})
	}
	return err
}

// Do is the queue's handler of a task.
func (c *Worker) Do(ctx context.Context, job RunTask) error {
	s, seated := c.seats.Load(job.Share)
	if !seated {
		return errors.New("this worker has left the run")
	}
	return s.(*runSession).do(ctx, job)
}

// Close leaves every share. Call it once the queue has stopped.
func (c *Worker) Close() {
	for _, s := range c.seats.Range {
		s.(*runSession).leave()
	}
	c.sittings.Wait()
}
