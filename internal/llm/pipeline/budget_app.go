package pipeline

import (
	"context"
	"crypto/rand"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/assay/assay/internal/eval"
)

// appCost is what is known about the cost of the user's own application, whose calls cannot be priced in advance.
type appCost struct {
	// firstCall lets only one call run at a time until the application has answered once.
	firstCall *semaphore.Weighted

	mu                    sync.Mutex
	answered, reportsCost bool
	highestUSD            float64
}

// CallApplication runs call under the cap. call gets an output from the named application, writes it to the journal, and returns
// its cost, or nil if none was reported. The highest cost so far is reserved while it runs.
// The error is that of call, or the reason why call was not run.
func (s *Stack) CallApplication(ctx context.Context, name string, call func() (costUSD *float64, err error)) error {
	if !s.capped() {
		_, err := call()
		return err
	}
	app := &s.app
	if err := app.firstCall.Acquire(ctx, 1); err != nil {
		return err
	}
	answered, reportsCost, highest := app.state()
	if answered {
		app.firstCall.Release(1)
	} else {
		defer app.firstCall.Release(1)
		balance, err := s.config.Account.Balance(ctx, time.Now())
		if err != nil {
			return stopError(err)
		}
		highest = balance.MaxAnswerUSD // from before --resume, or from another candidate
	}
	r := eval.Reservation{ID: rand.Text(), At: time.Now(), Role: eval.TargetRole, Model: name, Calls: 1, USD: highest}
	if err := s.reserve(ctx, r); err != nil {
		return err
	}
	cost, err := call()
	switch {
	case err != nil && (reportsCost || ctx.Err() != nil):
		s.markLost(ctx, r) // It may have called its models before it failed.
	case err != nil:
		s.finalize(ctx, r, 0)
	case cost == nil:
		app.record(highest, false)
		s.finalize(ctx, r, 0)
	default:
		if app.record(max(highest, *cost), true); *cost > highest {
			_ = s.config.Account.SetAtLeast(ctx, 0, *cost) // Only other processes need it, and they learn it from their own answers too.
		}
		s.finalize(ctx, r, max(0, *cost))
	}
	return err
}

func (a *appCost) state() (answered, reportsCost bool, highestUSD float64) {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.answered, a.reportsCost, a.highestUSD
}

func (a *appCost) record(usd float64, reported bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.answered, a.reportsCost, a.highestUSD = true, a.reportsCost || reported, max(a.highestUSD, usd)
}
