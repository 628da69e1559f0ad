package production

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/assay/assay/internal/cluster"
	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/interrupt"
	"github.com/assay/assay/internal/store"
)

// queueName gives each suite its own queue, so that a process fetches only the jobs that it can do.
func queueName(suite string) string { return "events_" + eval.Fingerprint(suite) }

// subscribe makes this process fetch the suite's events from the PostgreSQL queue. Notifications announce new
// events, so the poll only finds retries and what a notification missed.
func (sc *eventScorer) subscribe(q *cluster.Queue) error {
	return q.Subscribe(queueName(sc.suite.Name), sc.suite.MaxConcurrency, time.Second)
}

// eventHandler returns the queue's handler for events. scorerOf returns this process's scorer for a suite, or nil.
func (o Options) eventHandler(scorerOf func(suite string) *eventScorer) func(context.Context, cluster.ScoreEvent) error {
	return func(ctx context.Context, job cluster.ScoreEvent) error {
		e, err := o.Env.Store.EventByID(ctx, job.EventID)
		switch {
		case errors.Is(err, store.ErrNotFound) || e.Position > 0: // The event has expired, or is already scored.
			return nil
		case err != nil:
			return err
		}
		sc := scorerOf(e.Suite)
		if sc == nil {
			return fmt.Errorf("this process no longer scores the suite %q", e.Suite)
		}
		err = sc.scoreAndSave(ctx, e)
		cluster.WarnRetry(ctx, o.Log, err)
		return err
	}
}

// scoreFromSQLite scores a SQLite store's unscored events until ctx ends. The table is the queue, so events that a
// crash left behind simply come first. wake signals that there are new ones.
func (sc *eventScorer) scoreFromSQLite(ctx context.Context, wake <-chan struct{}) {
	working, abort := context.WithCancel(context.WithoutCancel(ctx))
	defer abort()
	defer interrupt.AfterGracePeriod(abort)()
	context.AfterFunc(ctx, func() { time.AfterFunc(cluster.ShutdownGrace, abort) })
	var running errgroup.Group
	running.SetLimit(sc.suite.MaxConcurrency)
	var failed atomic.Bool
	for after := int64(0); ctx.Err() == nil; {
		events, err := sc.Env.Store.UnscoredEvents(ctx, sc.suite.Name, after, 4*sc.suite.MaxConcurrency)
		cluster.WarnRetry(ctx, sc.Log, err)
		for i := 0; i < len(events) && ctx.Err() == nil; i++ {
			after = events[i].ID
			running.Go(func() error {
				if err := sc.scoreAndSave(working, events[i]); err != nil {
					failed.Store(true)
					cluster.WarnRetry(working, sc.Log, err)
				}
				return nil
			})
		}
		if len(events) > 0 {
			continue
		}
		select {
		case <-ctx.Done():
		case <-wake:
		case <-time.After(time.Second):
		}
		if failed.Swap(false) { // Start again from the first event. Wait first, or one in flight would be scored twice.
			_ = running.Wait()
			after = 0
		}
	}
	_ = running.Wait()
}
