package production

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"sync"
	"time"

	"github.com/assay/assay/internal/cluster"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/internal/suite"
)

const (
	suitePoll = time.Second
	// retrySuite is how long a suite that could not be taken is left alone, since the cause may pass.
	retrySuite = 5 * time.Minute
)

// Worker scores the events of every suite that a server has put in a PostgreSQL
// store, and helps with the runs that are distributed there.
type Worker struct {
	options Options
	meters  *meters
	queue   *cluster.Queue
	crew    *cluster.Worker
	// scorings holds a *scoring by suite. Only Run's loop writes it, or touches tried.
	scorings sync.Map
	tried    map[string]trial
}

// trial is the last try at taking a suite.
type trial struct {
	version string
	at      time.Time
}

// NewWorker joins the store's queue. On SQLite the error is an problem.Problem.
func NewWorker(ctx context.Context, o Options) (w *Worker, err error) {
	w = &Worker{options: o.withDefaults(), meters: newMeters(), tried: map[string]trial{}}
	o = w.options
	w.crew = &cluster.Worker{Env: o.Env, Log: o.Log, AllowCode: o.AllowCode, Timeout: o.workTimeout()}
	w.queue, err = o.openQueue(ctx, cluster.Handlers{RunTask: w.crew.Do}, w.scoring)
	w.crew.Queue = w.queue
	return w, err
}

func (w *Worker) scoring(suite string) *scoring {
	found, _ := w.scorings.Load(suite)
	sc, _ := found.(*scoring)
	return sc
}

// Handler serves /healthz and the worker's /metrics.
func (w *Worker) Handler() http.Handler { return w.options.routes(w.meters) }

// Run works until ctx ends, taking up suites as servers add or change them.
func (w *Worker) Run(ctx context.Context) error {
	if err := w.queue.Start(ctx); err != nil {
		return err
	}
	var loops sync.WaitGroup
	loops.Go(func() { w.options.every(ctx, suitePoll, w.follow) })
	loops.Go(func() { w.options.every(ctx, cluster.PollInterval, w.crew.Follow) })
	loops.Wait()
	w.queue.Wait()
	w.crew.Close()
	var faults []error
	for _, sc := range w.scorings.Range {
		faults = append(faults, sc.(*scoring).suite.Close())
	}
	return errors.Join(faults...)
}

func (w *Worker) follow(ctx context.Context, now time.Time) error {
	monitors, err := w.options.Env.Store.Monitors(ctx)
	if err != nil {
		return err
	}
	for _, m := range monitors {
		last, current := w.tried[m.Suite], w.scoring(m.Suite)
		if last.version == m.Version && (current != nil || now.Sub(last.at) < retrySuite) {
			continue
		}
		if current != nil {
			if err := w.queue.Leave(ctx, queueName(m.Suite)); err != nil {
				return err
			}
			w.scorings.Delete(m.Suite)
			warn(ctx, w.options.Log, current.suite.Close())
		}
		err := w.take(ctx, m)
		if _, lasting := problem.As(err); lasting {
			w.options.Log.Error("leaving a suite to other workers", "suite", m.Suite, "cause", err)
		} else if err != nil {
			return err
		}
		w.tried[m.Suite] = trial{m.Version, now}
	}
	return nil
}

func (w *Worker) take(ctx context.Context, m store.Monitor) error {
	packed, err := w.options.Env.Store.MonitorBundle(ctx, m.Suite)
	var bundle suite.Bundle
	if err == nil {
		err = json.Unmarshal(packed, &bundle)
	}
	if err != nil {
		return err
	}
	s, err := suite.FromBundle(bundle, nil)
	if err == nil {
		err = w.start(ctx, s)
	}
	if err != nil && s != nil {
		w.scorings.Delete(s.Name)
		return errors.Join(err, s.Close())
	}
	return err
}

func (w *Worker) start(ctx context.Context, s *suite.Suite) error {
	if s.ScoresWithCode() && !w.options.AllowCode {
		return cluster.ErrCodeNotAllowed
	}
	sc, err := newScoring(ctx, w.options, s, w.meters)
	if err != nil {
		return err
	}
	w.scorings.Store(s.Name, sc)
	w.options.Log.Info("scoring events", "suite", s.Name, "at_once", s.MaxConcurrency)
	return w.queue.Take(queueName(s.Name), s.MaxConcurrency)
}
