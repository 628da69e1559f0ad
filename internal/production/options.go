package production

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"time"

	"github.com/assay/assay/internal/cluster"
	"github.com/assay/assay/internal/interrupt"
	"github.com/assay/assay/internal/runner"
	"github.com/assay/assay/internal/store"
)

// Options is what servers and workers are made of. Only Env is required.
type Options struct {
	Env runner.Env
	Log *slog.Logger
	// Token guards /v1 and /metrics. Without one, only requests for a loopback host are answered.
	Token string
	// JobTimeout bounds the scoring of one event. Default: cluster.DefaultJobTimeout.
	JobTimeout time.Duration
	// Getenv reads the variables that hold webhooks. Default: os.Getenv.
	Getenv func(string) string
	// NoScore makes a server leave all scoring to workers.
	NoScore bool
	// AllowCode lets a worker take suites that run commands or code.
	AllowCode bool
}

func (o Options) withDefaults() Options {
	o.Log, o.JobTimeout = cmp.Or(o.Log, slog.Default()), cmp.Or(o.JobTimeout, cluster.DefaultJobTimeout)
	if o.Getenv == nil {
		o.Getenv = os.Getenv
	}
	return o
}

// workTimeout leaves a tenth of a job's time for storing its result.
func (o Options) workTimeout() time.Duration { return o.JobTimeout * 9 / 10 }

// openQueue joins the job queue, with these handlers and one for events.
// scoringOf returns this process's scoring of a suite, or nil.
func (o Options) openQueue(ctx context.Context, handlers cluster.Handlers, scoringOf func(suite string) *eventScorer) (*cluster.Queue, error) {
	handlers.ScoreEvent = func(ctx context.Context, job cluster.ScoreEvent) error {
		e, err := o.Env.Store.EventByID(ctx, job.EventID)
		switch {
		case errors.Is(err, store.ErrNotFound) || e.Position > 0: // It has expired, or this job is a repeat.
			return nil
		case err != nil:
			return err
		}
		sc := scoringOf(e.Suite)
		if sc == nil {
			return fmt.Errorf("this process no longer scores the suite %q", e.Suite)
		}
		err = sc.scoreAndSave(ctx, e)
		warn(ctx, o.Log, err)
		return err
	}
	handlers.ScoreEvent, handlers.RunTask = interruptible(handlers.ScoreEvent), interruptible(handlers.RunTask)
	return cluster.OpenQueue(ctx, o.Env.Store, cluster.QueueOptions{Log: o.Log, JobTimeout: o.JobTimeout, Handlers: handlers})
}

// interruptible has Ctrl-C end a handler's job, which then goes back to the queue.
func interruptible[Job any](handler func(context.Context, Job) error) func(context.Context, Job) error {
	if handler == nil {
		return nil
	}
	return func(ctx context.Context, job Job) error {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer interrupt.OnOverdue(cancel)()
		return handler(ctx, job)
	}
}

// minPeriod keeps a tiny duration in a suite from making a loop spin.
const minPeriod = 50 * time.Millisecond

// every runs a task now and then once a period, until ctx ends. Of a run of failures it logs the first.
func (o Options) every(ctx context.Context, period time.Duration, task func(context.Context, time.Time) error) {
	tick, failing := time.Tick(max(period, minPeriod)), false
	for ctx.Err() == nil {
		err := task(ctx, time.Now())
		if !failing {
			warn(ctx, o.Log, err)
		}
		failing = err != nil
		select {
		case <-tick:
		case <-ctx.Done():
		}
	}
}

// warn logs an error that will be met by trying again, unless it comes of stopping.
func warn(ctx context.Context, log *slog.Logger, err error) {
	if err != nil && ctx.Err() == nil {
		log.Warn("will try again", "cause", err)
	}
}
