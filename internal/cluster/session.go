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
	"github.com/assay/assay/internal/llm/pipeline"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/runner"
	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/internal/suite"
)

// taskPollInterval keeps a worker's slots full during a run, when River frees one without fetching a job for it.
const taskPollInterval = 50 * time.Millisecond

// ErrCodeNotAllowed is a worker's refusal of a suite that would start a program.
var ErrCodeNotAllowed error = problem.Problem{
	Cause: "the suite runs commands or code",
	Fix:   "start the worker with --allow-code, if you trust everyone who can write to the store",
}

// runSession is one worker's part in one share.
type runSession struct {
	worker   *Worker
	id, name string
	active   context.Context
	leave    context.CancelFunc

	suite *suite.Suite
	tasks *runner.Helper

	status atomic.Pointer[workerStatus]
	// heartbeatMu keeps an older standing from being stored after a newer one.
	heartbeatMu sync.Mutex
	serial      atomic.Int64
	// fatal is the first fault that ended the pass. Every later task gets it with no call.
	fatal atomic.Pointer[remoteError]
}

// run helps with the share, or says why not, until it is left. After an error the share can be tried again.
func (s *runSession) run() error {
	c, ctx := s.worker, s.active
	beating, stop := context.WithCancel(ctx)
	var heart sync.WaitGroup
	defer heart.Wait()
	defer stop()
	s.status.Store(new(workerStatus))
	heart.Go(func() {
		for s.heartbeat(beating); sleep(beating, heartbeatInterval); {
			s.heartbeat(beating)
		}
	})
	defer s.close()
	var o runSpec
	packed, err := c.Env.Store.ShareOffer(ctx, s.id)
	if err != nil {
		return err
	}
	if err = decode(packed, &o); err == nil {
		err = s.prepare(ctx, &o)
	}
	if ctx.Err() != nil || errors.Is(err, ErrStoreDown) {
		return err
	}
	if err != nil {
		c.Log.Error("leaving a run to other workers", "cause", err)
		s.status.Store(&workerStatus{Refusal: newRemoteError(err)})
		s.heartbeat(ctx)
		<-ctx.Done()
		return nil
	}
	if err := c.queue.Subscribe(s.id, s.tasks.AtOnce(), taskPollInterval); err != nil {
		return err
	}
	s.status.Store(&workerStatus{Joined: true})
	s.heartbeat(ctx)
	c.Log.Info("helping with a run", "suite", o.Run.Suite, "run", o.Run.ID, "at_once", s.tasks.AtOnce())
	<-ctx.Done()
	err = c.queue.Unsubscribe(context.WithoutCancel(ctx), s.id)
	c.Log.Info("left a run", "run", o.Run.ID, "samples", s.serial.Load())
	return err
}

// heartbeat tells the leader how the worker stands. A beat that fails is made up for by the next.
func (s *runSession) heartbeat(ctx context.Context) {
	s.heartbeatMu.Lock()
	defer s.heartbeatMu.Unlock()
	if state, err := encode(s.status.Load()); err == nil {
		_ = s.worker.Env.Store.SaveShareWorker(ctx, s.id, s.name, state)
	}
}

// prepare builds the suite and finds what would fail every task. It starts no program unless that is allowed.
func (s *runSession) prepare(ctx context.Context, o *runSpec) (err error) {
	env := s.worker.Env
	if o.Run.Version != env.Version {
		return problem.Problem{Cause: fmt.Sprintf("its assay is %s, and the run's is %s", env.Version, o.Run.Version), Fix: "install the same version on every machine"}
	}
	// Programs are not in the bundle. A machine that lacks the leader's folder has them under its own working folder.
	if _, err := os.Stat(o.Dir); err == nil {
		o.Bundle.Path = filepath.Join(o.Dir, filepath.Base(o.Bundle.Path))
	}
	if s.suite, err = suite.FromBundle(o.Bundle, nil); err != nil {
		return err
	}
	s.tasks, err = runner.NewHelper(s.suite, o.Run, pipeline.Config{
		Models: s.suite.Models, Dial: env.Dial, Concurrency: s.suite.MaxConcurrency,
		MaxCostUSD: o.CapUSD, Account: Account{Account: env.Store.Account(o.Run.ID, "")},
		Journal: pipeline.Guest(Journal{SharedJournal: env.Store.SharedJournal(o.Run.ID)}),
		Cache:   Cache{Store: env.Store}, CacheMode: s.suite.Cache, Limiter: Limiter{Store: env.Store},
	})
	if err == nil {
		err = s.observeCases(ctx)
	}
	if err == nil {
		err = s.checkCodeAllowed()
	}
	if err == nil {
		err = s.tasks.Preflight(ctx, o.Models)
	}
	return err
}

func (s *runSession) observeCases(ctx context.Context) error {
	err := s.worker.Env.Store.SharedJournal(s.id).Each(ctx, casesPrefix, func(_ string, packed []byte) error {
		var page []*eval.Case
		err := decode(packed, &page)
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
		s.worker.Log.Warn("could not end a run's programs", "cause", err)
	}
}

// handle does a task and returns its outcome to the leader. After an error the queue tries the task again.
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
	return Retry(context.WithoutCancel(ctx), func(ctx context.Context) error {
		return s.worker.Env.Store.SaveOutcome(ctx, s.id, store.Outcome{Task: job.Number, Body: body})
	})
}

func (s *runSession) runTask(ctx context.Context, packed []byte) (runTask eval.Result, err error) {
	var t runner.Task
	if err = decode(packed, &t); err == nil {
		err = s.checkCodeAllowed(t.Case)
	}
	if err != nil {
		return runTask, err
	}
	t.Case.LoadFrom(ctx, s.worker.Env.Store.Attachment)
	limited, cancel := context.WithTimeout(ctx, s.worker.Timeout)
	defer cancel()
	runTask, err = s.tasks.Do(limited, t)
	if err != nil && limited.Err() != nil && ctx.Err() == nil && !errors.Is(err, ErrStoreDown) {
		if t.Old != nil {
			t.Draw = t.Old.Draw
		}
		runTask, err = eval.NewResult(&eval.Sample{Case: t.Case, Draw: t.Draw}), nil
		runTask.Error = fmt.Sprintf("the sample took longer than %s: raise the workers' --job-timeout", s.worker.Timeout)
	}
	return runTask, err
}
