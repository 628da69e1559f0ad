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
	// exchangeInterval is how often jobs are sent and outcomes collected.
	exchangeInterval = 20 * time.Millisecond
	casesPerPage     = 500
	// analyzeThreshold is a number of jobs, sent at once, that changes how the database should fetch them.
	analyzeThreshold = 100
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
	env     runner.Env
	job     *runner.Job
	queue   *Queue
	id      string
	spec    runSpec
	workers workerTracker

	// running ends, with the cause, when no more outcomes will come.
	running  context.Context
	stop     context.CancelCauseFunc
	loop     sync.WaitGroup
	analyzed sync.Once

	mu       sync.Mutex
	lastTask int64
	unsent   []river.JobArgs
	waiting  map[int64]chan outcome
	latest   map[string]outcome // by worker
}

// NewCoordinator prepares to hand a job to workers. On SQLite the error is an problem.Problem.
func NewCoordinator(ctx context.Context, env runner.Env, job *runner.Job, o CoordinatorOptions) (*Coordinator, error) {
	q, err := OpenQueue(ctx, env.Store, Handlers{}, DefaultJobTimeout, slog.New(slog.DiscardHandler))
	if err != nil {
		return nil, err
	}
	c := &Coordinator{
		env: env, job: job, queue: q, id: "run_" + strings.ToLower(rand.Text()),
		spec:    runSpec{Bundle: job.Suite.Bundle(), Dir: job.Suite.Dir, Models: job.Models, CapUSD: o.CapUSD},
		waiting: map[int64]chan outcome{}, latest: map[string]outcome{},
	}
	c.workers = workerTracker{CoordinatorOptions: o, store: env.Store, id: c.id, lastMessage: map[string]string{}}
	c.running, c.stop = context.WithCancelCause(ctx)
	return c, nil
}

// Begin offers the run, and returns once a worker has joined.
func (c *Coordinator) Begin(ctx context.Context, x *runner.Execution) error {
	c.spec.Run = x.Run
	if err := c.publish(ctx); err != nil {
		return err
	}
	c.workers.lastActive = time.Now()
	for joined := 0; joined == 0; {
		if !sleep(ctx, exchangeInterval) {
			return ctx.Err()
		}
		var err error
		if joined, err = c.workers.heartbeat(ctx); err != nil {
			return err
		}
	}
	c.loop.Go(func() {
		c.stop(c.exchange(c.running))
		_ = c.closeRun() // At once, so that Ctrl-C stops the spending. Close reports a failure.
	})
	return nil
}

func (c *Coordinator) publish(ctx context.Context) error {
	st := c.env.Store
	shares, err := st.Shares(ctx)
	for _, old := range shares {
		if err == nil && old.RunID == c.spec.Run.ID { // A sitting that was killed.
			err = deleteDistributedRun(ctx, st, c.queue, old.ID)
		}
	}
	if err == nil && c.job.Observes() {
		err = c.publishCases(ctx)
	}
	if err != nil {
		return err
	}
	packed, err := encode(&c.spec)
	if err != nil {
		return err
	}
	defer st.NotifyWorkers(ctx)
	return st.OpenShare(ctx, c.id, c.spec.Run.ID, packed)
}

func (c *Coordinator) publishCases(ctx context.Context) error {
	journal, posted := c.env.Store.SharedJournal(c.id), 0
	var page []*eval.Case
	for one, err := range c.job.Selected() {
		if err != nil {
			return err
		}
		page = append(page, one)
		if posted++; len(page) < casesPerPage && posted < c.job.Cases {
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
func (c *Coordinator) Do(ctx context.Context, t runner.Task) (eval.Result, error) {
	packed, err := encode(&t)
	if err != nil {
		return eval.Result{}, err
	}
	done := make(chan outcome, 1)
	c.mu.Lock()
	c.lastTask++
	c.waiting[c.lastTask] = done
	c.unsent = append(c.unsent, RunTask{DistributedRun: c.id, Number: c.lastTask, Task: packed})
	c.mu.Unlock()
	select {
	case o := <-done:
		if o.Fatal != nil {
			return eval.Result{}, &llm.Stop{Err: o.Fatal.onWorker(o.Worker)}
		}
		return o.Result, nil
	case <-ctx.Done():
		return eval.Result{}, ctx.Err()
	case <-c.running.Done():
		return eval.Result{}, &llm.Stop{Err: context.Cause(c.running)}
	}
}

// exchange sends jobs and collects outcomes, until ctx ends or the run cannot go on.
func (c *Coordinator) exchange(ctx context.Context) error {
	var seen []int64
	for called := time.Now(); ; {
		err := Retry(ctx, c.sendJobs)
		if err == nil {
			seen, err = c.collectOutcomes(ctx, seen)
		}
		if err == nil && time.Since(called) >= heartbeatInterval {
			called = time.Now()
			_, err = c.workers.heartbeat(ctx)
		}
		if err != nil || !sleep(ctx, exchangeInterval) {
			return err
		}
	}
}

func (c *Coordinator) sendJobs(ctx context.Context) error {
	c.mu.Lock()
	jobs := c.unsent
	c.mu.Unlock()
	if len(jobs) == 0 {
		return nil
	}
	if err := c.queue.Insert(ctx, nil, c.id, jobs...); err != nil {
		return err
	}
	if len(jobs) >= analyzeThreshold {
		c.analyzed.Do(func() { _ = c.queue.Analyze(ctx) }) // Only speed depends on it.
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.unsent = append([]river.JobArgs(nil), c.unsent[len(jobs):]...)
	return nil
}

// collectOutcomes delivers the outcomes that are not among those seen last time, and returns their tasks.
func (c *Coordinator) collectOutcomes(ctx context.Context, seen []int64) (tasks []int64, err error) {
	var rows []store.Outcome
	err = Retry(ctx, func(ctx context.Context) (err error) {
		rows, err = c.env.Store.Outcomes(ctx, c.id, seen)
		return err
	})
	for i := 0; i < len(rows) && err == nil; i++ {
		var o outcome
		if err = decode(rows[i].Body, &o); err == nil {
			c.deliver(rows[i].Task, o)
			tasks = append(tasks, rows[i].Task)
		}
	}
	return tasks, err
}

func (c *Coordinator) deliver(task int64, o outcome) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if o.Serial > c.latest[o.Worker].Serial {
		c.latest[o.Worker] = o
	}
	if done := c.waiting[task]; done != nil { // Otherwise the job was done twice.
		delete(c.waiting, task)
		done <- o
	}
}

// Reports returns each worker's latest report.
func (c *Coordinator) Reports() (reports []runner.Report) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, worker := range slices.Sorted(maps.Keys(c.latest)) {
		reports = append(reports, c.latest[worker].Report)
	}
	return reports
}

func (c *Coordinator) closeRun() error {
	ctx, cancel := context.WithTimeout(context.Background(), heartbeatTimeout)
	defer cancel()
	return deleteDistributedRun(ctx, c.env.Store, c.queue, c.id)
}

// Close takes the run back from the workers. If that fails they leave it on their own.
func (c *Coordinator) Close() error {
	c.stop(nil)
	c.loop.Wait()
	return c.closeRun()
}
