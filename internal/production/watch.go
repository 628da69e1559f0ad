package production

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/riverqueue/river"
	"golang.org/x/time/rate"

	"github.com/assay/assay/internal/cluster"
	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/event"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/production/alert"
	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/internal/suite"
)

// watch is a server's work for its suite: taking events, scoring, alerts and retention.
type watch struct {
	Options
	suite    *suite.Suite
	store    *store.Store
	meters   *meters
	redactor event.Redactor
	alerts   *alert.Watcher
	scoring  *scoring       // nil under NoScore
	queue    *cluster.Queue // nil on SQLite
	wake     chan struct{}

	// backlog is the store's count at the last look, plus what this process has added since.
	backlog atomic.Int64
	heard   atomic.Pointer[time.Time]
	// complain limits how often senders' faults are logged.
	complain rate.Sometimes
}

// queueName gives each suite a queue, so that a process takes only the jobs that it can do.
func queueName(suite string) string { return "events_" + eval.Fingerprint(suite) }

func newWatch(ctx context.Context, o Options, s *suite.Suite, m *meters) (*watch, error) {
	w := &watch{Options: o, suite: s, store: o.Env.Store, meters: m, wake: make(chan struct{}, 1), complain: rate.Sometimes{Interval: time.Minute}}
	db, _ := w.store.Postgres()
	var problems problem.List
	var err error
	w.redactor, err = event.NewRedactor(s.Online.Redact)
	problems.Add(s.At("online.redact"), err)
	w.alerts, err = alert.New(alert.Config{Suite: s.Name, Online: s.Online, Definitions: s.Definitions(), Getenv: o.Getenv}, w.store, o.Log)
	problems.Add(problem.Position{}, err)
	if s.Online.Retention == 0 {
		problems.Add(s.At("online.retention"), problem.Problem{Cause: "a retention of 0 would delete each event before it is scored", Fix: "give a time such as 720h"})
	}
	if !o.NoScore {
		w.scoring, err = newScoring(ctx, o, s, m)
		problems.Add(problem.Position{}, err)
	}
	if db != nil || o.NoScore { // On SQLite this explains why nobody else could score.
		w.queue, err = o.openQueue(ctx, cluster.Handlers{}, func(string) *scoring { return w.scoring })
		problems.Add(problem.Position{}, err)
	}
	if ctx.Err() != nil || len(problems) > 0 {
		return nil, errors.Join(ctx.Err(), problems.Err())
	}
	if w.alerts.Unheard() {
		o.Log.Warn(alert.DefaultChannel + " is not set, so alerts reach only this log, the pages and /metrics")
	}
	m.startIngest(s.Name)
	return w, w.register(ctx)
}

// register tells workers and the pages of the suite.
func (w *watch) register(ctx context.Context) error {
	m := store.Monitor{Suite: w.suite.Name, Version: eval.Fingerprint(w.suite.Bundle()), Definitions: w.suite.Definitions()}
	bundle, err := json.Marshal(w.suite.Bundle())
	if err == nil {
		err = w.store.SaveMonitor(ctx, m, bundle)
	}
	if err == nil {
		err = w.alerts.Retire(ctx, time.Now())
	}
	if err == nil {
		err = w.exchange(ctx, time.Now())
	}
	return err
}

// run works until ctx ends.
func (w *watch) run(ctx context.Context) error {
	var loops sync.WaitGroup
	defer loops.Wait()
	if w.queue == nil {
		loops.Go(func() { w.scoring.drain(ctx, w.wake) })
	} else {
		if w.scoring != nil {
			if err := w.queue.Take(queueName(w.suite.Name), w.suite.MaxConcurrency); err != nil {
				return err
			}
		}
		if err := w.queue.Start(ctx); err != nil {
			return err
		}
		loops.Go(w.queue.Wait)
	}
	retention := time.Duration(w.suite.Online.Retention)
	loops.Go(func() { w.every(ctx, time.Second, w.exchange) })
	loops.Go(func() { w.every(ctx, w.alerts.Every(), w.alerts.Check) })
	loops.Go(func() { w.every(ctx, min(w.alerts.Every(), time.Second), w.alerts.Deliver) })
	loops.Go(func() { w.every(ctx, min(retention/4, 10*time.Minute), w.expire) })
	return nil
}

// exchange tells the store of traffic, and learns from it how long the queue is.
func (w *watch) exchange(ctx context.Context, _ time.Time) error {
	if at := w.heard.Swap(nil); at != nil {
		if err := w.store.Heard(ctx, w.suite.Name, *at); err != nil {
			w.heard.CompareAndSwap(nil, at)
			return err
		}
	}
	before := w.backlog.Load()
	backlog, err := w.store.Backlog(ctx, w.suite.Name)
	if err == nil {
		w.backlog.Add(int64(backlog.Events) - before)
	}
	return err
}

func (w *watch) expire(ctx context.Context, now time.Time) error {
	before := now.Add(-time.Duration(w.suite.Online.Retention))
	_, err := w.store.PruneEvents(ctx, w.suite.Name, before)
	if err == nil {
		_, err = w.store.PruneCachePrefix(ctx, cachePrefix(w.suite.Name), before)
	}
	return err
}

// enqueue returns what AddEvents needs to make each new event a job, or nil on SQLite.
func (w *watch) enqueue(ctx context.Context) func(*sql.Tx, []int64) error {
	if w.queue == nil {
		return nil
	}
	return func(tx *sql.Tx, ids []int64) error {
		jobs := make([]river.JobArgs, len(ids))
		for i, id := range ids {
			jobs[i] = cluster.ScoreEvent{EventID: id}
		}
		return w.queue.Insert(ctx, tx, queueName(w.suite.Name), jobs...)
	}
}
