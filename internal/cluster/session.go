package cluster

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm/pipeline"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/runner"
	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/internal/suite"
)

// ErrCodeNotAllowed is a worker's refusal of a suite that would start a program.
var ErrCodeNotAllowed error = problem.Problem{
	Cause: "the suite runs commands or code",
	Fix:   "start the worker with --allow-code, if you trust everyone who can write to the store",
}

// runSession is one worker's part in one share.
type runSession struct {
	crew        *Worker
	share, name string
	open        context.Context
	leave       context.CancelFunc

	suite  *suite.Suite
	helper *runner.Helper

	standing atomic.Pointer[workerStatus]
	// saying keeps an older standing from being stored after a newer one.
	saying sync.Mutex
	serial atomic.Int64
	// halt is the first fault that ended the pass. Every later task gets it with no call.
	halt atomic.Pointer[fault]
}

// sit helps with the share, or says why not, until it is left. After an error the share can be tried again.
func (s *runSession) sit() error {
	c, ctx := s.crew, s.open
	beating, stop := context.WithCancel(ctx)
	var heart sync.WaitGroup
	defer heart.Wait()
	defer stop()
	s.standing.Store(new(workerStatus))
	heart.Go(func() {
		for s.say(beating); Sleep(beating, beat); {
			s.say(beating)
		}
	})
	defer s.close()
	var o runSpec
	packed, err := c.Env.Store.ShareOffer(ctx, s.share)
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
		s.standing.Store(&workerStatus{Refusal: newFault(err)})
		s.say(ctx)
		<-ctx.Done()
		return nil
	}
	if err := c.Queue.Take(s.share, s.helper.AtOnce()); err != nil {
		return err
	}
	s.standing.Store(&workerStatus{Joined: true})
	s.say(ctx)
	c.Log.Info("helping with a run", "suite", o.Run.Suite, "run", o.Run.ID, "at_once", s.helper.AtOnce())
	<-ctx.Done()
	err = c.Queue.Leave(context.WithoutCancel(ctx), s.share)
	c.Log.Info("left a run", "run", o.Run.ID, "samples", s.serial.Load())
	return err
}

// say tells the leader how the worker stands. A beat that fails is made up for by the next.
func (s *runSession) say(ctx context.Context) {
	s.saying.Lock()
	defer s.saying.Unlock()
	if state, err := encode(s.standing.Load()); err == nil {
		_ = s.crew.Env.Store.SaveShareWorker(ctx, s.share, s.name, state)
	}
}

// prepare builds the suite and finds what would fail every task. It starts no program unless that is allowed.
func (s *runSession) prepare(ctx context.Context, o *runSpec) (err error) {
	env := s.crew.Env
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
	s.helper, err = runner.NewHelper(s.suite, o.Run, pipeline.Config{
		Models: s.suite.Models, Dial: env.Dial, Concurrency: s.suite.MaxConcurrency,
		MaxCostUSD: o.CapUSD, Account: Account{Account: env.Store.Account(o.Run.ID, "")},
		Journal: pipeline.Guest(Journal{SharedJournal: env.Store.SharedJournal(o.Run.ID)}),
		Cache:   Cache{Store: env.Store}, CacheMode: s.suite.Cache, Limiter: Limiter{Store: env.Store},
	})
	if err == nil {
		err = s.observe(ctx)
	}
	if err == nil {
		err = s.permit()
	}
	if err == nil {
		err = s.helper.Preflight(ctx, o.Models)
	}
	return err
}

func (s *runSession) observe(ctx context.Context) error {
	err := s.crew.Env.Store.SharedJournal(s.share).Each(ctx, casesPrefix, func(_ string, packed []byte) error {
		var page []*eval.Case
		err := decode(packed, &page)
		for _, c := range page {
			s.helper.Observe(c)
		}
		return err
	})
	if err != nil {
		return fmt.Errorf("%w: %w", ErrStoreDown, err)
	}
	return nil
}

func (s *runSession) permit(cases ...*eval.Case) error {
	if !s.crew.AllowCode && s.helper.RunsCode(cases...) {
		return ErrCodeNotAllowed
	}
	return nil
}

func (s *runSession) close() {
	var err error
	if s.helper != nil {
		err = s.helper.Close()
	}
	if s.suite != nil {
		err = errors.Join(err, s.suite.Close())
	}
	if err != nil {
		s.crew.Log.Warn("could not end a run's programs", "cause", err)
	}
}

// do does a task and returns its outcome to the leader. After an error the queue tries the task again.
func (s *runSession) do(ctx context.Context, job RunTask) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.open, cancel)()
	o := outcome{Worker: s.name, Halt: s.halt.Load()}
	if o.Halt == nil {
		var err error
		o.Result, err = s.result(ctx, job.Task)
		if err != nil && (ctx.Err() != nil || errors.Is(err, ErrStoreDown)) {
			return err
		}
		if err != nil {
			o.Halt = newFault(err)
			s.halt.CompareAndSwap(nil, o.Halt)
		}
	}
	o.Serial, o.Report = s.serial.Add(1), s.helper.Report()
	body, err := encode(&o)
	if err != nil {
		return err
	}
	return Retry(context.WithoutCancel(ctx), func(ctx context.Context) error {
		return s.crew.Env.Store.SaveOutcome(ctx, s.share, store.Outcome{Task: job.Number, Body: body})
	})
}

func (s *runSession) result(ctx context.Context, packed []byte) (result eval.Result, err error) {
	var t runner.Task
	if err = decode(packed, &t); err == nil {
		err = s.permit(t.Case)
	}
	if err != nil {
		return result, err
	}
	t.Case.LoadFrom(ctx, s.crew.Env.Store.Attachment)
	limited, cancel := context.WithTimeout(ctx, s.crew.Timeout)
	defer cancel()
	result, err = s.helper.Do(limited, t)
	if err != nil && limited.Err() != nil && ctx.Err() == nil && !errors.Is(err, ErrStoreDown) {
		if t.Old != nil {
			t.Draw = t.Old.Draw
		}
		result, err = eval.NewResult(&eval.Sample{Case: t.Case, Draw: t.Draw}), nil
		result.Error = fmt.Sprintf("the sample took longer than %s: raise the workers' --job-timeout", s.crew.Timeout)
	}
	return result, err
}
