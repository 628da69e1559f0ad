package cluster

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/store"
)

// workerResponseTime is how long every running worker needs to see an offer and say so.
const workerResponseTime = 2 * time.Second

var errRunClosed = errors.New("the run is no longer open to workers: it was resumed elsewhere, or was silent for an hour")

// workerTracker is a leader's knowledge of its workers.
type workerTracker struct {
	CoordinatorOptions
	store *store.Store
	id    string
	// lastActive is when a worker was last at work or preparing, or else when the share opened.
	lastActive time.Time
	started    bool
	// lastMessage has the last thing said of each worker, and under "" of having none.
	lastMessage map[string]string
}

// heartbeat says that the leader is alive, and counts the workers that have joined.
// Its error is the reason why the run cannot go on.
func (t *workerTracker) heartbeat(ctx context.Context) (joined int, err error) {
	var open bool
	var workers []store.ShareWorker
	err = Retry(ctx, func(ctx context.Context) (err error) {
		if open, err = t.store.KeepShare(ctx, t.id); err == nil {
			workers, err = t.store.ShareWorkers(ctx, t.id)
		}
		return err
	})
	if err == nil && !open {
		err = errRunClosed
	}
	if err != nil {
		return 0, err
	}
	var refusals problem.List
	for _, w := range workers {
		var s workerStatus
		switch err := decode(w.State, &s); {
		case err != nil:
			return 0, err
		case s.Refusal != nil:
			refusal := s.Refusal.onWorker(w.Name)
			if refusals.Add(problem.Position{}, refusal); t.started {
				t.sayOnce(w.Name, "going on without a worker: "+refusal.Error())
			}
		case w.Silence > heartbeatTimeout:
			t.sayOnce(w.Name, fmt.Sprintf("worker %s has gone; what it held is handed on after its --job-timeout", w.Name))
		case s.Joined:
			joined++
			t.sayOnce(w.Name, fmt.Sprintf("worker %s has joined", w.Name))
			fallthrough
		default:
			t.lastActive = time.Now()
		}
	}
	t.started = t.started || joined > 0
	return joined, t.checkWorkerWait(refusals)
}

// checkWorkerWait gives up on a run that has been without a worker for too long.
func (t *workerTracker) checkWorkerWait(refusals problem.List) error {
	waited := time.Since(t.lastActive)
	switch {
	case waited < workerResponseTime:
		delete(t.lastMessage, "")
	case !t.started && len(refusals) > 0:
		return refusals
	case waited > t.Wait:
		return fmt.Errorf("no worker for %s\n  fix: start assay worker on the store %s, or raise --worker-wait", waited.Round(time.Second), t.store)
	default:
		t.sayOnce("", fmt.Sprintf("waiting up to %s for a worker on %s", t.Wait, t.store))
	}
	return nil
}

func (t *workerTracker) sayOnce(worker, message string) {
	if t.lastMessage[worker] != message {
		t.lastMessage[worker] = message
		t.Say("%s", message)
	}
}
