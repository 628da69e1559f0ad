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
	// suiteRetryDelay is how long a suite that could not be taken is left alone, since the cause may pass.
	suiteRetryDelay = 5 * time.Minute
)

// Worker scores the events of every suite that a server has put in a PostgreSQL
// store, and helps with the runs that are distributed there.
type Worker struct {
	options Options
	metrics *Metrics
	queue   *cluster.Queue
	runs    *cluster.Worker
	// scorers holds a *scoring by suite. Only Run's loop writes it, or touches tried.
	scorers  sync.Map
	attempts map[string]loadAttempt
}

// loadAttempt is the last try at taking a suite.
type loadAttempt struct {
	version string
	at      time.Time
}

// NewWorker joins the store's queue. On SQLite the error is an problem.Problem.
func NewWorker(ctx context.Context, o Options) (w *Worker, err error) {
	w = &Worker{options: o.withDefaults(), metrics: NewMetrics(), attempts: map[string]loadAttempt{}}
	o = w.options
	w.runs = &cluster.Worker{Env: o.Env, Log: o.Log, AllowCode: o.AllowCode, Timeout: o.workTimeout()}
	w.queue, err = o.openQueue(ctx, cluster.Handlers{RunTask: w.runs.RunTask}, w.scorer)
	w.runs.Queue = w.queue
	return w, err
}

func (w *Worker) scorer(suite string) *eventScorer {
	found, _ := w.scorers.Load(suite)
	sc, _ := found.(*eventScorer)
	return sc
}

// Handler serves /healthz and the worker's /metrics.
func (w *Worker) Handler() http.Handler { return w.options.routes(w.metrics) }

// Run works until ctx ends, taking up suites as servers add or change them.
func (w *Worker) Run(ctx context.Context) error {
	if err := w.queue.Start(ctx); err != nil {
		return err
	}
	var loops sync.WaitGroup
	loops.Go(func() { w.options.every(ctx, suitePoll, w.syncSuites) })
	loops.Go(func() { w.options.every(ctx, cluster.PollInterval, w.runs.SyncSessions) })
	loops.Wait()
	w.queue.Wait()
	w.runs.Close()
	var errs []error
	for _, sc := range w.scorers.Range {
		errs = append(errs, sc.(*eventScorer).suite.Close())
	}
	return errors.Join(errs...)
}

func (w *Worker) syncSuites(ctx context.Context, now time.Time) error {
	monitors, err := w.options.Env.Store.Monitors(ctx)
	if err != nil {
		return err
	}
	for _, m := range monitors {
		last, current := w.attempts[m.Suite], w.scorer(m.Suite)
		if last.version == m.Version && (current != nil || now.Sub(last.at) < suiteRetryDelay) {
			continue
		}
		if current != nil {
			if err := w.queue.Unsubscribe(ctx, queueName(m.Suite)); err != nil {
				return err
			}
			w.scorers.Delete(m.Suite)
			warn(ctx, w.options.Log, current.suite.Close())
		}
		err := w.loadSuite(ctx, m)
		if _, lasting := problem.As(err); lasting {
			w.options.Log.Error("leaving a suite to other workers", "suite", m.Suite, "cause", err)
		} else if err != nil {
			return err
		}
		w.attempts[m.Suite] = loadAttempt{m.Version, now}
	}
	return nil
}

func (w *Worker) loadSuite(ctx context.Context, m store.Monitor) error {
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
		err = w.startScoring(ctx, s)
	}
	if err != nil && s != nil {
		w.scorers.Delete(s.Name)
		return errors.Join(err, s.Close())
	}
	return err
}

func (w *Worker) startScoring(ctx context.Context, s *suite.Suite) error {
	if s.ScoresWithCode() && !w.options.AllowCode {
		return cluster.ErrCodeNotAllowed
	}
	sc, err := newEventScorer(ctx, w.options, s, w.metrics)
	if err != nil {
		return err
	}
	w.scorers.Store(s.Name, sc)
	w.options.Log.Info("scoring events", "suite", s.Name, "at_once", s.MaxConcurrency)
	return w.queue.Subscribe(queueName(s.Name), s.MaxConcurrency)
}
