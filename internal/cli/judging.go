package cli

import (
	"context"
	"errors"
	"sync"

	"github.com/assay/assay/internal/dataset"
	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/llm/pipeline"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/report"
	"github.com/assay/assay/internal/runner"
	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/internal/suite"
)

// judgeSession is the model calls of compare or calibrate, which belong to no run.
type judgeSession struct {
	env      runner.Env
	suite    *suite.Suite
	spending runner.Spending
	models   []string
	// id names the journal. It follows from what is judged, so the same command
	// takes up the replies and open batches of one that was cut short.
	id string

	usage   []eval.Usage
	savings []eval.Saving
}

// judge runs pass until no reply that it needs is pending in a batch, and notes the bill.
func (a *console) judge(ctx context.Context, j *judgeSession, pass func(asker llm.Asker, progress func(done, total int)) error) error {
	lock, err := j.env.Store.Lock(ctx, j.id)
	if errors.Is(err, store.ErrLocked) {
		return flagProblem("another process is judging the same outputs", "wait for it to end, or stop it")
	} else if err != nil {
		return err
	}
	defer lock.Release() //nolint:errcheck // The end of the process frees it too.
	calls, err := runner.OpenCalls(ctx, j.env, j.suite, j.id, j.spending, j.models)
	if err != nil {
		return err
	}
	var mu sync.Mutex
	var shown runner.Progress
	show := func(p runner.Progress) { mu.Lock(); shown = p; mu.Unlock() }
	stop := a.showProgress(func() runner.Progress {
		mu.Lock()
		defer mu.Unlock()
		shown.CostUSD = calls.SpentUSD()
		return shown
	})
	asker := calls.Redoing()
	for round := 1; err == nil; round++ {
		err = pass(asker, func(done, total int) { show(runner.Progress{Done: done, Total: total}) })
		if !errors.Is(err, llm.ErrPending) || calls.Pending() == 0 {
			break
		}
		err = calls.Settle(ctx, func(done, total int) { show(runner.Progress{Round: round, Settled: done, Awaited: total}) })
	}
	stop()
	for _, warning := range append(calls.BatchWarnings(), j.suite.PriceWarnings(calls.Usage())...) {
		a.say("warning: %s", warning)
	}
	usage, unread := calls.WithLost(ctx, calls.Usage())
	j.usage, j.savings = usage, calls.Savings()
	return errors.Join(err, unread, calls.Close(ctx))
}

// finish drops the journal and the account of judging that is finished, so that the same command starts anew.
func (j *judgeSession) finish(ctx context.Context) error {
	return errors.Join(j.env.Store.DropJournal(ctx, j.id), j.env.Store.Account(j.id, "").Drop(ctx))
}

// reportSpending tells what a command that stopped short has spent, and how to go on.
func (a *console) reportSpending(err error, usage []eval.Usage, savings []eval.Saving, how string) {
	if _, badInput := problem.As(err); badInput && len(usage) == 0 {
		return
	}
	if errors.Is(err, pipeline.ErrCostCap) {
		how += " and raise --max-cost"
	}
	a.say("%s\nwhat was paid for is kept: to go on, %s", report.Bill(usage, savings), how)
}

// suiteCases returns the suite's cases by id, for fields that runs and sheets do
// not keep. The dataset may have moved on since, so what cannot be read is passed over.
func suiteCases(s *suite.Suite) map[string]*eval.Case {
	cases := map[string]*eval.Case{}
	if s.Dataset == "" {
		return cases
	}
	for c, err := range s.AsRun(dataset.Read(s.Dataset, s.Encoding)) {
		if err == nil {
			cases[c.ID] = c
		}
	}
	return cases
}
