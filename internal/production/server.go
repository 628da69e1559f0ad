package production

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/assay/assay/internal/cluster"
	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/event"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/production/alert"
	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/internal/suite"
)

// minPeriod keeps a tiny duration in a suite from making a loop spin.
const minPeriod = 50 * time.Millisecond

// Server is the API of assay serve and the background work for its suite: scoring, alerts and deleting expired events.
type Server struct {
	Options
	suite    *suite.Suite // If it is nil, no field below is used.
	redactor event.Redactor
	alerts   *alert.Watcher
	scorer   *eventScorer   // nil with NoScore
	queue    *cluster.Queue // nil on SQLite
	wake     chan struct{}  // tells scoreFromSQLite of new events

	// backlog is the number of unscored events at the last syncWithStore, plus those that this process has stored since.
	backlog atomic.Int64
	// waitingTraces is the number of traces that were still to be joined at the last syncWithStore.
	waitingTraces atomic.Int64
	recentTraces  recentTraces
	// textInLogs is set once a log has held a model call's text. From then on, a span without text is no cause for a warning.
	textInLogs atomic.Bool
	// lastTraffic is when the last event arrived, or nil once the store has that time.
	lastTraffic atomic.Pointer[time.Time]
	// logSometimes limits how often senders' mistakes are logged.
	logSometimes rate.Sometimes
}

// NewServer checks everything that can be checked before traffic arrives, and registers the suite in the store. With a
// nil suite the server accepts no events, and only serves what the store has.
func NewServer(ctx context.Context, o Options, monitored *suite.Suite) (*Server, error) {
	s := &Server{Options: o, suite: monitored, wake: make(chan struct{}, 1), logSometimes: rate.Sometimes{Interval: time.Minute}}
	o.Metrics.registry.MustRegister(&storeCollector{store: o.Env.Store, suite: monitored})
	if monitored == nil {
		return s, nil
	}
	if err := s.prepare(ctx); err != nil || ctx.Err() != nil {
		return nil, errors.Join(ctx.Err(), err)
	}
	if s.alerts.LacksWebhook() {
		o.Log.Warn(alert.DefaultWebhookEnv + " is not set, so alerts reach only this log, the pages and /metrics")
	}
	o.Metrics.initIngestCounters(monitored.Name)
	return s, s.register(ctx)
}

// prepare builds what the suite needs. The error is a problem.List.
func (s *Server) prepare(ctx context.Context) (err error) {
	var problems problem.List
	online := s.suite.Online
	s.redactor, err = event.NewRedactor(online.Redact)
	problems.AddAt(s.suite.At("online.redact"), err)
	config := alert.Config{Suite: s.suite.Name, Online: online, Definitions: s.suite.Definitions(), Getenv: s.Getenv}
	s.alerts, err = alert.New(config, s.Env.Store, s.Log)
	problems.Add(err)
	if online.Retention == 0 {
		problems.AddAt(s.suite.At("online.retention"),
			problem.New("a retention of 0 would delete each event before it is scored", "give a time such as 720h"))
	}
	if wait := s.traceLimits().Wait; wait > s.traceTimeout() {
		problems.AddAt(s.suite.At("online.trace_wait"),
			problem.New(fmt.Sprintf("a trace_wait of %s is longer than the trace_timeout of %s", wait, s.traceTimeout()),
				"raise trace_timeout"))
	}
	if !s.NoScore {
		s.scorer, err = newEventScorer(ctx, s.Options, s.suite)
		problems.Add(err)
	}
	if db, _ := s.Env.Store.Postgres(); db != nil || s.NoScore { // On SQLite, OpenQueue explains why no worker could score.
		handlers := cluster.Handlers{ScoreEvent: s.eventHandler(func(string) *eventScorer { return s.scorer })}
		s.queue, err = cluster.OpenQueue(ctx, s.Env.Store, handlers, s.JobTimeout, s.Log)
		problems.Add(err)
	}
	return problems.Err()
}

// register saves the suite in the store, where workers and the web pages find it.
func (s *Server) register(ctx context.Context) error {
	bundle, err := json.Marshal(s.suite.Bundle())
	if err != nil {
		return err
	}
	m := store.Monitor{Suite: s.suite.Name, Version: eval.Fingerprint(s.suite.Bundle()), Definitions: s.suite.Definitions()}
	if err := s.Env.Store.SaveMonitor(ctx, m, bundle); err != nil {
		return err
	}
	s.Env.Store.NotifyWorkers(ctx)
	return errors.Join(s.alerts.CloseRemoved(ctx, time.Now()), s.syncWithStore(ctx, time.Now()))
}

// API serves the routes under /v1. It checks no token: package web does that.
func (s *Server) API() http.Handler {
	events, traces, logs := s.handleEvents, s.handleTraces, s.handleLogs
	if s.suite == nil {
		events, traces, logs = handleNoSuite, handleNoSuite, handleNoSuite
	}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /v1/samples", s.handleSamples)
	mux.HandleFunc("POST /v1/events", events)
	mux.HandleFunc("POST /v1/traces", traces)
	mux.HandleFunc("POST /v1/logs", logs)
	return mux
}

func handleNoSuite(w http.ResponseWriter, _ *http.Request) {
	WriteError(w, http.StatusNotFound, "this server monitors no suite: start it with --config SUITE")
}

// Run joins traces, scores events, checks alerts and deletes expired events until ctx ends.
func (s *Server) Run(ctx context.Context) error {
	if s.suite == nil {
		<-ctx.Done()
		return nil
	}
	var loops sync.WaitGroup
	defer loops.Wait()
	if s.queue == nil {
		loops.Go(func() { s.scorer.scoreFromSQLite(ctx, s.wake) })
	} else {
		if s.scorer != nil {
			if err := s.scorer.subscribe(s.queue); err != nil {
				return err
			}
		}
		if err := s.queue.Start(ctx); err != nil {
			return err
		}
		loops.Go(s.queue.Wait)
	}
	every := func(period time.Duration, task func(context.Context, time.Time) error) {
		poll := func(ctx context.Context) (time.Duration, error) { return max(period, minPeriod), task(ctx, time.Now()) }
		loops.Go(func() { cluster.Poll(ctx, s.Log, nil, poll) })
	}
	every(time.Second, s.syncWithStore)
	every(min(s.traceLimits().Wait/4, time.Second/2), s.joinDueTraces)
	every(s.alerts.Interval(), s.alerts.Check)
	every(min(s.alerts.Interval(), time.Second), s.alerts.Deliver)
	every(min(time.Duration(s.suite.Online.Retention)/4, 10*time.Minute), s.deleteExpired)
	return nil
}

// syncWithStore saves the time of the last traffic, and reads the size of the backlog.
func (s *Server) syncWithStore(ctx context.Context, _ time.Time) error {
	if at := s.lastTraffic.Swap(nil); at != nil {
		if err := s.Env.Store.RecordTraffic(ctx, s.suite.Name, *at); err != nil {
			s.lastTraffic.CompareAndSwap(nil, at)
			return err
		}
	}
	before := s.backlog.Load()
	backlog, err := s.Env.Store.Backlog(ctx, s.suite.Name)
	if err != nil {
		return err
	}
	s.backlog.Add(int64(backlog.Events) - before)
	traces, err := s.Env.Store.WaitingTraces(ctx, s.suite.Name)
	if err == nil {
		s.waitingTraces.Store(int64(traces))
	}
	return err
}

func (s *Server) deleteExpired(ctx context.Context, now time.Time) error {
	before := now.Add(-time.Duration(s.suite.Online.Retention))
	err := s.Env.Store.PruneEvents(ctx, s.suite.Name, before)
	if err == nil {
		_, err = s.Env.Store.PruneCache(ctx, cachePrefix(s.suite.Name), before)
	}
	if err == nil {
		err = s.Env.Store.PruneTraces(ctx, s.suite.Name, now.Add(-min(time.Duration(s.suite.Online.Retention), maxTraceAge)))
	}
	return err
}
