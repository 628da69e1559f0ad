package production

import (
	"context"
	"encoding/json"
	"errors"
	"sync"
	"time"

	"github.com/assay/assay/internal/cluster"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/internal/suite"
)

// suiteRetryDelay is how long a worker waits before it loads a refused suite again, in case the cause has passed.
const suiteRetryDelay = 5 * time.Minute

// Worker scores the events of every suite that a server has registered in a PostgreSQL store.
type Worker struct {
	Options
	queue *cluster.Queue
	// scorers maps a suite's name to its *eventScorer. Only Run writes to it, and only Run uses attempts.
	scorers  sync.Map
	attempts map[string]loadAttempt
}

// loadAttempt is the latest attempt to load a suite.
type loadAttempt struct {
	version string
	at      time.Time
}

// ScoreEvent is the queue's handler for events.
func (w *Worker) ScoreEvent(ctx context.Context, job cluster.ScoreEvent) error {
	return w.eventHandler(w.scorer)(ctx, job)
}

func (w *Worker) scorer(suite string) *eventScorer {
	found, _ := w.scorers.Load(suite)
	sc, _ := found.(*eventScorer)
	return sc
}

// Run loads suites as servers add or change them, and subscribes the started queue to their events. It checks for
// changes at once when wake receives. It returns when ctx has ended and the queue has stopped.
func (w *Worker) Run(ctx context.Context, queue *cluster.Queue, wake <-chan struct{}) (err error) {
	w.queue, w.attempts = queue, map[string]loadAttempt{}
	cluster.Poll(ctx, w.Log, wake, func(ctx context.Context) (time.Duration, error) {
		if err := w.syncSuites(ctx); err != nil {
			return time.Second, err
		}
		return cluster.IdlePollInterval, nil
	})
	queue.Wait()
	for _, sc := range w.scorers.Range {
		err = errors.Join(err, sc.(*eventScorer).suite.Close())
	}
	return err
}

func (w *Worker) syncSuites(ctx context.Context) error {
	monitors, err := w.Env.Store.Monitors(ctx)
	if err != nil {
		return err
	}
	for _, m := range monitors {
		last, current := w.attempts[m.Suite], w.scorer(m.Suite)
		if last.version == m.Version && (current != nil || time.Since(last.at) < suiteRetryDelay) {
			continue
		}
		if current != nil {
			if err := w.queue.Unsubscribe(ctx, queueName(m.Suite)); err != nil {
				return err
			}
			w.scorers.Delete(m.Suite)
			cluster.WarnRetry(ctx, w.Log, current.suite.Close())
		}
		err := w.loadSuite(ctx, m.Suite)
		if _, refused := problem.As(err); refused {
			w.Log.Error("leaving a suite to other workers", "suite", m.Suite, "cause", err)
		} else if err != nil {
			return err
		}
		w.attempts[m.Suite] = loadAttempt{m.Version, time.Now()}
	}
	return nil
}

func (w *Worker) loadSuite(ctx context.Context, name string) error {
	bundle, err := readBundle(ctx, w.Env.Store, name)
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

// readBundle returns a suite's files as a server registered them.
func readBundle(ctx context.Context, st *store.Store, name string) (bundle suite.Bundle, err error) {
	stored, err := st.MonitorBundle(ctx, name)
	if err == nil {
		err = json.Unmarshal(stored, &bundle)
	}
	return bundle, err
}

func (w *Worker) startScoring(ctx context.Context, s *suite.Suite) error {
	if s.MetricsRunCode() && !w.AllowCode {
		return cluster.ErrCodeNotAllowed
	}
	sc, err := newEventScorer(ctx, w.Options, s)
	if err != nil {
		return err
	}
	w.scorers.Store(s.Name, sc)
	w.Log.Info("scoring events", "suite", s.Name, "at_once", s.MaxConcurrency)
	return sc.subscribe(w.queue)
}
