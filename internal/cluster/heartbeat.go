package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/store"
)

const (
	heartbeatInterval = time.Second
	// heartbeatTimeout is the time without a heartbeat after which a coordinator or a worker counts as dead.
	heartbeatTimeout = 15 * time.Second
	// deleteAfter is the time without a heartbeat after which workers delete a distributed run.
	deleteAfter = time.Hour
	// workerResponseTime is long enough for every running worker to notice a new run and send its first heartbeat.
	workerResponseTime = 2 * time.Second
)

var errRunClosed = errors.New("the run is no longer open to workers: it was resumed elsewhere, or was silent for an hour")

// heartbeat stores the worker's status, after replacing it with next unless that is nil. It ignores a failure, since
// the next heartbeat stores the status again.
func (s *runSession) heartbeat(ctx context.Context, next *workerStatus) {
	s.statusMu.Lock()
	defer s.statusMu.Unlock()
	if next != nil {
		s.status = *next
	}
	if state, err := encode(&s.status); err == nil {
		_ = s.worker.Env.Store.WorkerHeartbeat(ctx, s.id, s.name, state)
	}
}

// heartbeat records that the coordinator is alive, and reads the workers' heartbeats. An error means that the run must stop.
func (c *Coordinator) heartbeat(ctx context.Context) error {
	open, err := retryValue(ctx, func() (bool, error) { return c.store.CoordinatorHeartbeat(ctx, c.id) })
	if err != nil || !open {
		return cmp.Or(err, errRunClosed)
	}
	workers, err := retryValue(ctx, func() ([]store.WorkerStatus, error) { return c.store.WorkerStatuses(ctx, c.id) })
	if err != nil {
		return err
	}
	var refusals problem.List
	started := c.started
	for _, w := range workers {
		var s workerStatus
		switch err := eval.DecodeJSON(w.State, &s); {
		case err != nil:
			return err
		case s.Refusal != nil:
			refusal := s.Refusal.onWorker(w.Name)
			if refusals.Add(refusal); started {
				c.sayOnce(w.Name, "going on without a worker: "+refusal.Error())
			}
		case w.SinceHeartbeat > heartbeatTimeout:
			c.sayOnce(w.Name, fmt.Sprintf("worker %s has stopped responding; others get its samples after its --job-timeout", w.Name))
		case s.Joined:
			c.started = true
			c.sayOnce(w.Name, fmt.Sprintf("worker %s has joined", w.Name))
			fallthrough
		default:
			c.lastActive = time.Now()
		}
	}
	return c.checkWorkerWait(refusals)
}

// checkWorkerWait returns an error if every worker has refused the run, or if it has had no worker for too long.
func (c *Coordinator) checkWorkerWait(refusals problem.List) error {
	waited := time.Since(c.lastActive)
	switch {
	case waited < workerResponseTime:
		delete(c.lastMessage, "")
	case !c.started && len(refusals) > 0:
		return refusals
	case waited > c.options.WorkerWait:
		return fmt.Errorf("no worker for %s\n  fix: start assay worker on the store %s, or raise --worker-wait",
			waited.Round(time.Second), c.store)
	default:
		c.sayOnce("", fmt.Sprintf("waiting up to %s for a worker on %s", c.options.WorkerWait, c.store))
	}
	return nil
}

// sayOnce passes on a message about a worker, or about having none (""), unless it repeats the last one.
func (c *Coordinator) sayOnce(worker, message string) {
	if c.lastMessage[worker] != message {
		c.lastMessage[worker] = message
		c.options.Logf("%s", message)
	}
}
