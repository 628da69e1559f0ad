package cluster

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/interrupt"
	"github.com/assay/assay/internal/llm/pipeline"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/runner"
	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/internal/suite"
)

// taskPollInterval keeps a worker's slots full during a run, when River frees one without fetching a job for it.
const taskPollInterval = 50 * time.Millisecond

// ErrCodeNotAllowed is a worker's refusal of a suite that would start a program.
var ErrCodeNotAllowed error = problem.New("the suite runs commands or code",
	"start the worker with --allow-code, if you trust everyone who can write to the store")

// runSession is one worker's part in one distributed run.
type runSession struct {
	worker   *Worker
	id, name string // of the distributed run, and of the worker
	// active ends when the worker leaves the run.
	active context.Context
	leave  context.CancelFunc

	suite *suite.Suite
	tasks *runner.TaskRunner

	// statusMu is held while status is stored, so that an older one cannot overwrite a newer one.
	statusMu sync.Mutex
	status   workerStatus
	serial   atomic.Int64
	// fatal is the first error that stopped the run. Every later task fails with it, and calls no model.
	fatal atomic.Pointer[remoteError]
}

// run joins or refuses the distributed run, and returns when the worker leaves it. After an error the worker may join again.
func (s *runSession) run() error {
	w, ctx := s.worker, s.active
	alive, stop := context.WithCancel(ctx)
	var heartbeats sync.WaitGroup
	defer heartbeats.Wait()
	defer stop()
	heartbeats.Go(func() {
		for s.heartbeat(alive, nil); interrupt.Sleep(alive, heartbeatInterval) == nil; {
			s.heartbeat(alive, nil)
		}
	})
	defer s.close()
	var spec runSpec
	data, err := w.Env.Store.DistributedRunSpec(ctx, s.id)
	if err != nil {
		return err
	}
	if err = eval.DecodeJSON(data, &spec); err == nil {
		err = s.prepare(ctx, &spec)
	}
	if ctx.Err() != nil || errors.Is(err, ErrStoreDown) {
		return err
	}
	if err != nil {
		w.Log.Error("leaving a run to other workers", "cause", err)
		s.heartbeat(ctx, &workerStatus{Refusal: newRemoteError(err)})
		<-ctx.Done()
		return nil
	}
	if err := w.queue.Subscribe(s.id, s.tasks.Concurrency(), taskPollInterval); err != nil {
		return err
	}
	s.heartbeat(ctx, &workerStatus{Joined: true})
	w.Log.Info("joined a run", "suite", spec.Run.Suite, "run", spec.Run.ID, "at_once", s.tasks.Concurrency())
	<-ctx.Done()
	err = w.queue.Unsubscribe(context.WithoutCancel(ctx), s.id)
	w.Log.Info("left a run", "run", spec.Run.ID, "samples", s.serial.Load())
	return err
}

// prepare builds the suite and checks for what would fail every task. It starts no program unless that is allowed.
func (s *runSession) prepare(ctx context.Context, spec *runSpec) (err error) {
	env := s.worker.Env
	if spec.Run.Version != env.Version {
		return problem.New(fmt.Sprintf("the worker has assay %s, but the run was started with assay %s", env.Version, spec.Run.Version),
			"install the same version on every machine")
	}
	// Programs are not in the bundle. They are found in the coordinator's folder if it exists here, or else in the working folder.
	if _, err := os.Stat(spec.Dir); err == nil {
		spec.Bundle.Path = filepath.Join(spec.Dir, filepath.Base(spec.Bundle.Path))
	}
	if s.suite, err = suite.FromBundle(spec.Bundle, nil); err != nil {
		return err
	}
	s.tasks, err = runner.NewTaskRunner(s.suite, spec.Run, pipeline.Config{
		Models: s.suite.Models, Dial: env.Dial, Concurrency: s.suite.MaxConcurrency,
		MaxCostUSD: spec.CapUSD, Account: Account{env.Store.Account(spec.Run.ID, spec.CapGroup)},
		Journal: pipeline.WorkerJournal(runJournal{env.Store.SharedJournal(spec.Run.ID)}),
		Cache:   Cache{Store: env.Store}, CacheMode: s.suite.Cache, Limiter: Limiter{Store: env.Store},
	})
	if err == nil {
		err = s.observeCases(ctx)
	}
	if err == nil {
		err = s.checkCodeAllowed()
	}
	if err == nil {
		err = s.tasks.Preflight(ctx, spec.Models)
	}
	return err
}

func (s *runSession) observeCases(ctx context.Context) error {
	err := s.worker.Env.Store.SharedJournal(s.id).Each(ctx, casesPrefix, func(_ string, data []byte) error {
		var page []*eval.Case
		err := eval.DecodeJSON(data, &page)
		for _, c := range page {
			s.tasks.Observe(c)
		}
		return err
	})
	if err != nil {
		return fmt.Errorf("%w: %w", ErrStoreDown, err)
	}
	return nil
}

func (s *runSession) checkCodeAllowed(cases ...*eval.Case) error {
	if !s.worker.AllowCode && s.tasks.RunsCode(cases...) {
		return ErrCodeNotAllowed
	}
	return nil
}

func (s *runSession) close() {
	var err error
	if s.tasks != nil {
		err = s.tasks.Close()
	}
	if s.suite != nil {
		err = errors.Join(err, s.suite.Close())
	}
	if err != nil {
		s.worker.Log.Warn("could not stop the programs that a run started", "cause", err)
	}
}

// handle does a task and returns its outcome to the coordinator. After an error the queue retries the task.
func (s *runSession) handle(ctx context.Context, job RunTask) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.active, cancel)()
	o := outcome{Worker: s.name, Fatal: s.fatal.Load()}
	if o.Fatal == nil {
		var err error
		o.Result, err = s.runTask(ctx, job.Task)
		if err != nil && (ctx.Err() != nil || errors.Is(err, ErrStoreDown)) {
			return err
		}
		if err != nil {
			o.Fatal = newRemoteError(err)
			s.fatal.CompareAndSwap(nil, o.Fatal)
		}
	}
	o.Serial, o.Report = s.serial.Add(1), s.tasks.Report()
	body, err := encode(&o)
	if err != nil {
		return err
	}
	ctx = context.WithoutCancel(ctx)
	return Retry(ctx, func() error {
		return s.worker.Env.Store.SaveTaskResult(ctx, s.id, store.TaskResult{Task: job.Number, Body: body})
	})
}

func (s *runSession) runTask(ctx context.Context, data []byte) (result eval.Result, err error) {
	var t runner.Task
	if err = eval.DecodeJSON(data, &t); err == nil {
		err = s.checkCodeAllowed(t.Case)
	}
	if err != nil {
		return result, err
	}
	t.Case.LoadAttachmentsFrom(ctx, s.worker.Env.Store.Attachment)
	limited, cancel := context.WithTimeout(ctx, s.worker.Timeout)
	defer cancel()
	result, err = s.tasks.Do(limited, t)
	if err != nil && limited.Err() != nil && ctx.Err() == nil && !errors.Is(err, ErrStoreDown) {
		if t.Old != nil {
			t.Repeat = t.Old.Repeat
		}
		result, err = eval.NewResult(&eval.Sample{Case: t.Case, Repeat: t.Repeat}), nil
		result.Error = fmt.Sprintf("the sample took longer than %s: raise the workers' --job-timeout", s.worker.Timeout)
	}
	return result, err
}
