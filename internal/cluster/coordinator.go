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
	"github.com/assay/assay/internal/interrupt"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/runner"
	"github.com/assay/assay/internal/store"
)

const (
	// exchangeInterval is how often the coordinator sends jobs and collects outcomes.
	exchangeInterval = 20 * time.Millisecond
	casesPerPage     = 500
	// analyzeThreshold is how many jobs, sent at once, make it worth calling Queue.Analyze.
	analyzeThreshold = 100
)

// CoordinatorOptions configures a Coordinator.
type CoordinatorOptions struct {
	// CapUSD is the run's cost cap, or nil.
	CapUSD *float64
	// WorkerWait is how long the run may be without a worker.
	WorkerWait time.Duration
	// Logf gets a message when a worker joins the run, refuses it or stops responding.
	Logf func(format string, args ...any)
}

// Coordinator sends a run's tasks to workers, as its runner.Remote. A resumed run gets a new Coordinator.
type Coordinator struct {
	options CoordinatorOptions
	store   *store.Store
	job     *runner.Job
	queue   *Queue
	// id names the distributed run in the store, its queue and its journal of cases. It is not the run's own id.
	id string

	// Only heartbeat uses these, and one goroutine at a time calls it.
	started     bool              // whether any worker has joined yet
	lastActive  time.Time         // when a worker was last working or preparing; at first, when the run was published
	lastMessage map[string]string // by worker

	// running ends, with the cause, when no more outcomes will come.
	running  context.Context
	stop     context.CancelCauseFunc
	loop     sync.WaitGroup
	analyzed sync.Once

	mu       sync.Mutex
	lastTask int64
	unsent   []river.JobArgs
	waiting  map[int64]chan outcome // by task
	latest   map[string]outcome     // by worker
}

// NewCoordinator prepares to distribute a job. On SQLite the error is a problem.Problem.
func NewCoordinator(ctx context.Context, env runner.Env, job *runner.Job, o CoordinatorOptions) (*Coordinator, error) {
	q, err := OpenQueue(ctx, env.Store, Handlers{}, DefaultJobTimeout, slog.New(slog.DiscardHandler))
	if err != nil {
		return nil, err
	}
	c := &Coordinator{
		options: o, store: env.Store, job: job, queue: q, id: "run_" + strings.ToLower(rand.Text()),
		lastMessage: map[string]string{}, waiting: map[int64]chan outcome{}, latest: map[string]outcome{},
	}
	c.running, c.stop = context.WithCancelCause(ctx)
	return c, nil
}

// Begin publishes the run, and returns once a worker has joined.
func (c *Coordinator) Begin(ctx context.Context, x *runner.Execution) error {
	if err := c.publish(ctx, x.Run, x.CapGroup()); err != nil {
		return err
	}
	c.lastActive = time.Now()
	for !c.started {
		if interrupt.Sleep(ctx, exchangeInterval) != nil {
			return ctx.Err()
		}
		if err := c.heartbeat(ctx); err != nil {
			return err
		}
	}
	c.loop.Go(func() {
		c.stop(c.exchange(c.running))
		_ = c.closeRun() // Now, so that Ctrl-C stops the spending. Close tries again and reports a failure.
	})
	return nil
}

// publish stores what workers need for the run, and notifies them.
func (c *Coordinator) publish(ctx context.Context, run *eval.Run, capGroup string) error {
	open, err := c.store.DistributedRuns(ctx)
	for _, old := range open {
		if err == nil && old.RunID == run.ID { // Left by a process that was killed before --resume.
			err = deleteDistributedRun(ctx, c.store, c.queue, old.ID)
		}
	}
	if err == nil && c.job.HasObservers() {
		err = c.publishCases(ctx)
	}
	if err != nil {
		return err
	}
	s := c.job.Suite
	data, err := encode(&runSpec{
		Run: run, Bundle: s.Bundle(), Dir: s.Dir, Models: c.job.Models, CapUSD: c.options.CapUSD, CapGroup: capGroup,
	})
	if err != nil {
		return err
	}
	defer c.store.NotifyWorkers(ctx)
	return c.store.OpenDistributedRun(ctx, c.id, run.ID, data)
}

func (c *Coordinator) publishCases(ctx context.Context) error {
	journal, count := c.store.SharedJournal(c.id), 0
	var page []*eval.Case
	for next, err := range c.job.Selected() {
		if err != nil {
			return err
		}
		page = append(page, next)
		if count++; len(page) < casesPerPage && count < c.job.Cases {
			continue
		}
		data, err := encode(page)
		if err == nil {
			err = journal.Put(ctx, fmt.Sprintf("%s%012d", casesPrefix, count), data)
		}
		if page = nil; err != nil {
			return err
		}
	}
	return nil
}

// Do queues a task and waits for its outcome.
func (c *Coordinator) Do(ctx context.Context, t runner.Task) (eval.Result, error) {
	data, err := encode(&t)
	if err != nil {
		return eval.Result{}, err
	}
	done := make(chan outcome, 1)
	c.mu.Lock()
	c.lastTask++
	c.waiting[c.lastTask] = done
	c.unsent = append(c.unsent, RunTask{DistributedRun: c.id, Number: c.lastTask, Task: data})
	c.mu.Unlock()
	select {
	case o := <-done:
		if o.Fatal != nil {
			return eval.Result{}, &llm.StopError{Err: o.Fatal.onWorker(o.Worker)}
		}
		return o.Result, nil
	case <-ctx.Done():
		return eval.Result{}, ctx.Err()
	case <-c.running.Done():
		return eval.Result{}, &llm.StopError{Err: context.Cause(c.running)}
	}
}

// exchange sends jobs and collects outcomes, until ctx ends or the run must stop.
func (c *Coordinator) exchange(ctx context.Context) error {
	var seen []int64
	for lastHeartbeat := time.Now(); ; {
		err := Retry(ctx, func() error { return c.sendJobs(ctx) })
		if err == nil {
			seen, err = c.collectOutcomes(ctx, seen)
		}
		if err == nil && time.Since(lastHeartbeat) >= heartbeatInterval {
			lastHeartbeat = time.Now()
			err = c.heartbeat(ctx)
		}
		if err != nil || interrupt.Sleep(ctx, exchangeInterval) != nil {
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
	c.unsent = slices.Clone(c.unsent[len(jobs):])
	return nil
}

// collectOutcomes delivers new outcomes and returns their task numbers. Pass those as seen next time, to have them deleted.
func (c *Coordinator) collectOutcomes(ctx context.Context, seen []int64) (tasks []int64, err error) {
	rows, err := retryValue(ctx, func() ([]store.TaskResult, error) { return c.store.TaskResults(ctx, c.id, seen) })
	for i := 0; i < len(rows) && err == nil; i++ {
		var o outcome
		if err = eval.DecodeJSON(rows[i].Body, &o); err == nil {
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
func (c *Coordinator) Reports() (reports []runner.WorkerReport) {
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
	return deleteDistributedRun(ctx, c.store, c.queue, c.id)
}

// Close deletes the distributed run, which stops its workers. If that fails, they stop once they miss its heartbeats.
func (c *Coordinator) Close() error {
	c.stop(nil)
	c.loop.Wait()
	return c.closeRun()
}
