package pipeline

import (
	"context"
	"crypto/rand"
	"sync"
	"time"

	"github.com/assay/assay/internal/eval"
)

// application is what is known of the cost of the user's own application, whose calls cannot be priced beforehand.
type application struct {
	// first lets one call go at a time until one has been answered.
	first chan struct{}

	mu                    sync.Mutex
	answered, reportsCost bool
	dearestUSD            float64
}

// CallApplication runs call, which gets an answer from the named application and puts it in the journal, under the cap.
// It reserves the cost of the dearest answer so far, and then counts the cost that call returns, which is nil if none was reported.
// The error is call's, or the refusal to run it.
func (s *Stack) CallApplication(ctx context.Context, name string, call func() (costUSD *float64, err error)) error {
	if !s.capped() {
		_, err := call()
		return err
	}
	app := &s.budget.app
	select {
	case app.first <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}
	answered, reportsCost, dearest := app.state()
	if answered {
		<-app.first
	} else {
		defer func() { <-app.first }()
		balance, err := s.config.Account.Balance(ctx, time.Now())
		if err != nil {
			return stop(err)
		}
		dearest = balance.DearestUSD // from before --resume, or from another candidate
	}
	r := eval.Reservation{ID: rand.Text(), At: time.Now(), Role: eval.TargetRole, Model: name, Calls: 1, USD: dearest}
	if err := s.reserve(ctx, r); err != nil {
		return err
	}
	cost, err := call()
	switch {
	case err != nil && (reportsCost || ctx.Err() != nil):
		s.lose(ctx, r) // It may have called its models before it failed.
	case err != nil:
		s.pay(ctx, r, 0)
	case cost == nil:
		app.note(dearest, false)
		s.pay(ctx, r, 0)
	default:
		if app.note(max(dearest, *cost), true); *cost > dearest {
			_ = s.config.Account.Raise(ctx, 0, *cost) // Only other processes need it, and they learn it from their own answers too.
		}
		s.pay(ctx, r, max(0, *cost))
	}
	return err
}

func (a *application) state() (answered, reportsCost bool, dearestUSD float64) {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.answered, a.reportsCost, a.dearestUSD
}

func (a *application) note(usd float64, reported bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.answered, a.reportsCost, a.dearestUSD = true, a.reportsCost || reported, max(a.dearestUSD, usd)
}
