package app

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm/pipeline"
	"github.com/assay/assay/internal/report"

	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/runner"
	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/internal/suite"
)

// judgeSession is the model calls of compare or calibrate, which belong to no run.
type judgeSession struct {
	env    runner.Env
	suite  *suite.Suite
	cost   runner.CostOptions
	models []string
	// id names the journal. It follows from what is judged, so the same command
	// reuses the replies and open batches of one that was interrupted.
	id   string
	bill Bill
}

// judgePass makes every call of a session through asker. With batches it is run once a round.
type judgePass func(asker llm.Asker, progress func(done, total int)) error

// runSession runs pass until no reply that it needs is pending in a batch, and notes the bill.
func (a *App) runSession(ctx context.Context, j *judgeSession, pass judgePass) error {
	lock, err := j.env.Store.Lock(ctx, j.id)
	if errors.Is(err, store.ErrLocked) {
		return problem.New("another process is judging the same outputs", "wait for it to end, or stop it")
	} else if err != nil {
		return err
	}
	defer lock.Release() //nolint:errcheck // The end of the process frees it too.
	calls, err := runner.OpenCalls(ctx, j.env, j.suite, j.id, j.cost, j.models)
	if err != nil {
		return err
	}
	var latest atomic.Pointer[runner.Progress]
	latest.Store(&runner.Progress{})
	stop := a.Events.Progress(func() runner.Progress {
		p := *latest.Load()
		p.CostUSD = calls.SpentUSD()
		return p
	})
	asker := calls.RetryingUnusable()
	for round := 1; err == nil; round++ {
		err = pass(asker, func(done, total int) { latest.Store(&runner.Progress{Done: done, Total: total}) })
		if !errors.Is(err, llm.ErrPending) || calls.Pending() == 0 {
			break
		}
		err = calls.RunBatches(ctx, func(done, total int) {
			latest.Store(&runner.Progress{BatchRound: round, BatchDone: done, BatchTotal: total})
		})
	}
	stop()
	for _, warning := range append(calls.BatchWarnings(), j.suite.PriceWarnings(calls.Usage())...) {
		a.warn("%s", warning)
	}
	usage, unread := calls.AddLostCalls(ctx, calls.Usage())
	j.bill = Bill{usage, calls.Savings()}
	return errors.Join(err, unread, calls.Close(ctx))
}

// finish drops the journal and the account of a finished session, so that the same command starts anew.
func (j *judgeSession) finish(ctx context.Context) error {
	return errors.Join(j.env.Store.DeleteJournal(ctx, j.id), j.env.Store.Account(j.id, "").Delete(ctx))
}

// Bill is what a use case spent on model calls, and what it saved.
type Bill struct {
	Usage   []eval.Usage
	Savings []eval.Saving
}

// plus adds two bills.
func (b Bill) plus(other Bill) Bill {
	sum := Bill{slices.Concat(b.Usage, other.Usage), slices.Clone(b.Savings)}
	for _, saving := range other.Savings {
		i := slices.IndexFunc(sum.Savings, func(known eval.Saving) bool { return known.By == saving.By })
		if i < 0 {
			sum.Savings = append(sum.Savings, saving)
			continue
		}
		_, sum.Savings[i].CostUSD = eval.TotalUsage([]eval.Usage{{CostUSD: sum.Savings[i].CostUSD}, {CostUSD: saving.CostUSD}})
		sum.Savings[i].Calls += saving.Calls
	}
	return sum
}

// reportSpending tells what a command that stopped short has spent, and how to continue.
func (a *App) reportSpending(err error, bill Bill, how string) {
	if _, badInput := problem.As(err); badInput && len(bill.Usage) == 0 {
		return
	}
	if errors.Is(err, pipeline.ErrCostCap) {
		how += " and raise --max-cost"
	}
	a.note("%s\nwhat was paid for is kept: to continue, %s", report.CostSummary(bill.Usage, bill.Savings), how)
}
