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

// suiteMonitor is a server's work for its suite: taking events, scoring, alerts and retention.
type suiteMonitor struct {
	Options
	suite    *suite.Suite
	store    *store.Store
	metrics  *Metrics
	redactor event.Redactor
	alerts   *alert.Watcher
	scorer   *eventScorer   // nil under NoScore
	queue    *cluster.Queue // nil on SQLite
	wake     chan struct{}

	// backlog is the store's count at the last look, plus what this process has added since.
	backlog     atomic.Int64
	lastTraffic atomic.Pointer[time.Time]
	// logSometimes limits how often senders' faults are logged.
	logSometimes rate.Sometimes
}

// queueName gives each suite a queue, so that a process takes only the jobs that it can do.
func queueName(suite string) string { return "events_" + eval.Fingerprint(suite) }

func newSuiteMonitor(ctx context.Context, o Options, s *suite.Suite, metrics *Metrics) (*suiteMonitor, error) {
	m := &suiteMonitor{Options: o, suite: s, store: o.Env.Store, metrics: metrics, wake: make(chan struct{}, 1), logSometimes: rate.Sometimes{Interval: time.Minute}}
	db, _ := m.store.Postgres()
	var problems problem.List
	var err error
	m.redactor, err = event.NewRedactor(s.Online.Redact)
	problems.Add(s.At("online.redact"), err)
	m.alerts, err = alert.New(alert.Config{Suite: s.Name, Online: s.Online, Definitions: s.Definitions(), Getenv: o.Getenv}, m.store, o.Log)
	problems.Add(problem.Position{}, err)
	if s.Online.Retention == 0 {
		problems.Add(s.At("online.retention"), problem.Problem{Cause: "a retention of 0 would delete each event before it is scored", Fix: "give a time such as 720h"})
	}
	if !o.NoScore {
		m.scorer, err = newEventScorer(ctx, o, s, metrics)
		problems.Add(problem.Position{}, err)
	}
	if db != nil || o.NoScore { // On SQLite this explains why nobody else could score.
		m.queue, err = o.openQueue(ctx, cluster.Handlers{}, func(string) *eventScorer { return m.scorer })
		problems.Add(problem.Position{}, err)
	}
	if ctx.Err() != nil || len(problems) > 0 {
		return nil, errors.Join(ctx.Err(), problems.Err())
	}
	if m.alerts.LacksWebhook() {
		o.Log.Warn(alert.DefaultWebhookEnv + " is not set, so alerts reach only this log, the pages and /metrics")
	}
	metrics.initIngestCounters(s.Name)
	return m, m.register(ctx)
}

// register tells workers and the pages of the suite.
func (m *suiteMonitor) register(ctx context.Context) error {
	row := store.Monitor{Suite: m.suite.Name, Version: eval.Fingerprint(m.suite.Bundle()), Definitions: m.suite.Definitions()}
	bundle, err := json.Marshal(m.suite.Bundle())
	if err == nil {
		err = m.store.SaveMonitor(ctx, row, bundle)
	}
	if err == nil {
		err = m.alerts.CloseRemoved(ctx, time.Now())
	}
	if err == nil {
		err = m.syncWithStore(ctx, time.Now())
	}
	return err
}

// run works until ctx ends.
func (m *suiteMonitor) run(ctx context.Context) error {
	var loops sync.WaitGroup
	defer loops.Wait()
	if m.queue == nil {
		loops.Go(func() { m.scorer.scoreFromSQLite(ctx, m.wake) })
	} else {
		if m.scorer != nil {
			if err := m.queue.Subscribe(queueName(m.suite.Name), m.suite.MaxConcurrency); err != nil {
				return err
			}
		}
		if err := m.queue.Start(ctx); err != nil {
			return err
		}
		loops.Go(m.queue.Wait)
	}
	retention := time.Duration(m.suite.Online.Retention)
	loops.Go(func() { m.every(ctx, time.Second, m.syncWithStore) })
	loops.Go(func() { m.every(ctx, m.alerts.Interval(), m.alerts.Check) })
	loops.Go(func() { m.every(ctx, min(m.alerts.Interval(), time.Second), m.alerts.Deliver) })
	loops.Go(func() { m.every(ctx, min(retention/4, 10*time.Minute), m.deleteExpired) })
	return nil
}

// syncWithStore tells the store of traffic, and learns from it how long the queue is.
func (m *suiteMonitor) syncWithStore(ctx context.Context, _ time.Time) error {
	if at := m.lastTraffic.Swap(nil); at != nil {
		if err := m.store.Heard(ctx, m.suite.Name, *at); err != nil {
			m.lastTraffic.CompareAndSwap(nil, at)
			return err
		}
	}
	before := m.backlog.Load()
	backlog, err := m.store.Backlog(ctx, m.suite.Name)
	if err == nil {
		m.backlog.Add(int64(backlog.Events) - before)
	}
	return err
}

func (m *suiteMonitor) deleteExpired(ctx context.Context, now time.Time) error {
	before := now.Add(-time.Duration(m.suite.Online.Retention))
	_, err := m.store.PruneEvents(ctx, m.suite.Name, before)
	if err == nil {
		_, err = m.store.PruneCachePrefix(ctx, cachePrefix(m.suite.Name), before)
	}
	return err
}

// enqueue returns what AddEvents needs to make each new event a job, or nil on SQLite.
func (m *suiteMonitor) enqueue(ctx context.Context) func(*sql.Tx, []int64) error {
	if m.queue == nil {
		return nil
	}
	return func(tx *sql.Tx, ids []int64) error {
		jobs := make([]river.JobArgs, len(ids))
		for i, id := range ids {
			jobs[i] = cluster.ScoreEvent{EventID: id}
		}
		return m.queue.Insert(ctx, tx, queueName(m.suite.Name), jobs...)
	}
}
