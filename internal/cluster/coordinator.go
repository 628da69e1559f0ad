package cluster

import (
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/riverqueue/river"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/runner"
	"github.com/assay/assay/internal/store"
)

const (
	// exchangeEvery is how often jobs are sent and outcomes collected.
	exchangeEvery = 20 * time.Millisecond
	casesInAPage  = 500
	// burst is a number of jobs, sent at once, that changes how the database should fetch them.
	burst = 100
)

// CoordinatorOptions is how a Leader waits and what it tells.
type CoordinatorOptions struct {
	// CapUSD is the run's cost cap, or nil.
	CapUSD *float64
	// Wait is how long the run may be without a worker.
	Wait time.Duration
	// Say is told of workers that join, refuse or fall silent.
	Say func(format string, args ...any)
}

// Coordinator is the runner.Remote of one sitting of a run.
type Coordinator struct {
	env    runner.Env
	job    *runner.Job
	queue  *Queue
	share  string
	offer  runSpec
	roster roster

	// exchanging ends, with the cause, when no more outcomes will come.
	exchanging context.Context
	stop       context.CancelCauseFunc
	loop       sync.WaitGroup
	analyzed   sync.Once

	mu       sync.Mutex
	numbered int64
	unsent   []river.JobArgs
	awaited  map[int64]chan outcome
	latest   map[string]outcome // by worker
}

// NewCoordinator prepares to hand a job to workers. On SQLite the error is an problem.Problem.
func NewCoordinator(ctx context.Context, env runner.Env, job *runner.Job, o CoordinatorOptions) (*Coordinator, error) {
	q, err := OpenQueue(ctx, env.Store, QueueOptions{Log: slog.New(slog.DiscardHandler)})
	if err != nil {
		return nil, err
	}
	l := &Coordinator{
		env: env, job: job, queue: q, share: "run_" + strings.ToLower(rand.Text()),
		offer:   runSpec{Bundle: job.Suite.Bundle(), Dir: job.Suite.Dir, Models: job.Models, CapUSD: o.CapUSD},
		awaited: map[int64]chan outcome{}, latest: map[string]outcome{},
	}
	l.roster = roster{CoordinatorOptions: o, store: env.Store, share: l.share, told: map[string]string{}}
	l.exchanging, l.stop = context.WithCancelCause(ctx)
	return l, nil
}

// Begin offers the run, and returns once a worker has joined.
func (l *Coordinator) Begin(ctx context.Context, x *runner.Execution) error {
	l.offer.Run = x.Run
	if err := l.open(ctx); err != nil {
		return err
	}
	l.roster.attended = time.Now()
	for joined := 0; joined == 0; {
		if !Sleep(ctx, exchangeEvery) {
			return ctx.Err()
		}
		var err error
		if joined, err = l.roster.call(ctx); err != nil {
			return err
		}
	}
	l.loop.Go(func() {
		l.stop(l.exchange(l.exchanging))
		_ = l.withdraw() // At once, so that Ctrl-C stops the spending. Close reports a failure.
	})
	return nil
}

func (l *Coordinator) open(ctx context.Context) error {
	st := l.env.Store
	shares, err := st.Shares(ctx)
	for _, old := range shares {
		if err == nil && old.RunID == l.offer.Run.ID { // A sitting that was killed.
			err = withdraw(ctx, st, l.queue, old.ID)
		}
	}
	if err == nil && l.job.Observes() {
		err = l.postCases(ctx)
	}
	if err != nil {
		return err
	}
	packed, err := encode(&l.offer)
	if err != nil {
		return err
	}
	return st.OpenShare(ctx, l.share, l.offer.Run.ID, packed)
}

func (l *Coordinator) postCases(ctx context.Context) error {
	journal, posted := l.env.Store.SharedJournal(l.share), 0
	var page []*eval.Case
	for c, err := range l.job.Selected() {
		if err != nil {
			return err
		}
		page = append(page, c)
		if posted++; len(page) < casesInAPage && posted < l.job.Cases {
			continue
		}
		packed, err := encode(page)
		if err == nil {
			err = journal.Put(ctx, fmt.Sprintf("%s%012d", casesPrefix, posted), packed)
		}
		if page = nil; err != nil {
			return err
		}
	}
	return nil
}

// Do queues a task and waits for its outcome.
func (l *Coordinator) Do(ctx context.Context, t runner.Task) (eval.Result, error) {
	packed, err := encode(&t)
	if err != nil {
		return eval.Result{}, err
	}
	done := make(chan outcome, 1)
	l.mu.Lock()
	l.numbered++
	l.awaited[l.numbered] = done
	l.unsent = append(l.unsent, RunTask{Share: l.share, Number: l.numbered, Task: packed})
	l.mu.Unlock()
	select {
	case o := <-done:
		if o.Halt != nil {
			return eval.Result{}, &llm.Stop{Err: o.Halt.on(o.Worker)}
		}
		return o.Result, nil
	case <-ctx.Done():
		return eval.Result{}, ctx.Err()
	case <-l.exchanging.Done():
		return eval.Result{}, &llm.Stop{Err: context.Cause(l.exchanging)}
	}
}

// exchange sends jobs and collects outcomes, until ctx ends or the run cannot go on.
func (l *Coordinator) exchange(ctx context.Context) error {
	var seen []int64
	for called := time.Now(); ; {
		err := Retry(ctx, l.send)
		if err == nil {
			seen, err = l.collect(ctx, seen)
		}
		if err == nil && time.Since(called) >= beat {
			called = time.Now()
			_, err = l.roster.call(ctx)
		}
		if err != nil || !Sleep(ctx, exchangeEvery) {
			return err
		}
	}
}

func (l *Coordinator) send(ctx context.Context) error {
	l.mu.Lock()
	jobs := l.unsent
	l.mu.Unlock()
	if len(jobs) == 0 {
		return nil
	}
	if err := l.queue.Insert(ctx, nil, l.share, jobs...); err != nil {
		return err
	}
	if len(jobs) >= burst {
		l.analyzed.Do(func() { _ = l.queue.Analyze(ctx) }) // Only speed depends on it.
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.unsent = append([]river.JobArgs(nil), l.unsent[len(jobs):]...)
	return nil
}

// collect delivers the outcomes that are not among those seen last time, and returns their tasks.
func (l *Coordinator) collect(ctx context.Context, seen []int64) (tasks []int64, err error) {
	var rows []store.Outcome
	err = Retry(ctx, func(ctx context.Context) (err error) {
		rows, err = l.env.Store.Outcomes(ctx, l.share, seen)
		return err
	})
	for i := 0; i < len(rows) && err == nil; i++ {
		var o outcome
		if err = decode(rows[i].Body, &o); err == nil {
			l.deliver(rows[i].Task, o)
			tasks = append(tasks, rows[i].Task)
		}
	}
	return tasks, err
}

func (l *Coordinator) deliver(task int64, o outcome) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if o.Serial > l.latest[o.Worker].Serial {
		l.latest[o.Worker] = o
	}
	if done := l.awaited[task]; done != nil { // Otherwise the job was done twice.
		delete(l.awaited, task)
		done <- o
	}
}

// Reports returns each worker's latest report.
func (l *Coordinator) Reports() (reports []runner.Report) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, worker := range slices.Sorted(maps.Keys(l.latest)) {
		reports = append(reports, l.latest[worker].Report)
	}
	return reports
}

func (l *Coordinator) withdraw() error {
	ctx, cancel := context.WithTimeout(context.Background(), lapse)
	defer cancel()
	return withdraw(ctx, l.env.Store, l.queue, l.share)
}

// Close takes the run back from the workers. If that fails they leave it on their own.
func (l *Coordinator) Close() error {
	l.stop(nil)
	l.loop.Wait()
	return l.withdraw()
}
