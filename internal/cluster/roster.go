package cluster

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/store"
)

// answerTime is how long every running worker needs to see an offer and say so.
const answerTime = 2 * time.Second

var errTakenOver = errors.New("the run is no longer open to workers: it was resumed elsewhere, or was silent for an hour")

// roster is a leader's knowledge of its workers.
type roster struct {
	CoordinatorOptions
	store *store.Store
	share string
	// attended is when a worker was last at work or preparing, or else when the share opened.
	attended time.Time
	started  bool
	// told has the last thing said of each worker, and under "" of having none.
	told map[string]string
}

// call says that the leader is alive, and counts the workers that have joined.
// Its error is the reason why the run cannot go on.
func (r *roster) call(ctx context.Context) (joined int, err error) {
	var open bool
	var workers []store.ShareWorker
	err = Retry(ctx, func(ctx context.Context) (err error) {
		if open, err = r.store.KeepShare(ctx, r.share); err == nil {
			workers, err = r.store.ShareWorkers(ctx, r.share)
		}
		return err
	})
	if err == nil && !open {
		err = errTakenOver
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
			refusal := s.Refusal.on(w.Name)
			if refusals.Add(problem.Position{}, refusal); r.started {
				r.tell(w.Name, "going on without a worker: "+refusal.Error())
			}
		case w.Silence > lapse:
			r.tell(w.Name, fmt.Sprintf("worker %s has gone; what it held is handed on after its --job-timeout", w.Name))
		case s.Joined:
			joined++
			r.tell(w.Name, fmt.Sprintf("worker %s has joined", w.Name))
			fallthrough
		default:
			r.attended = time.Now()
		}
	}
	r.started = r.started || joined > 0
	return joined, r.alone(refusals)
}

// alone gives up on a run that has been without a worker for too long.
func (r *roster) alone(refusals problem.List) error {
	waited := time.Since(r.attended)
	switch {
	case waited < answerTime:
		delete(r.told, "")
	case !r.started && len(refusals) > 0:
		return refusals
	case waited > r.Wait:
		return fmt.Errorf("no worker for %s\n  fix: start assay worker on the store %s, or raise --worker-wait", waited.Round(time.Second), r.store)
	default:
		r.tell("", fmt.Sprintf("waiting up to %s for a worker on %s", r.Wait, r.store))
	}
	return nil
}

func (r *roster) tell(about, news string) {
	if r.told[about] != news {
		r.told[about] = news
		r.Say("%s", news)
	}
}
