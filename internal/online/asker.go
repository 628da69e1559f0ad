package online

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/model"
	"github.com/assay/assay/internal/model/layers"
	"github.com/assay/assay/internal/online/alert"
	"github.com/assay/assay/internal/shared"
	"github.com/assay/assay/internal/suite"
)

var errOverBudget = errors.New(alert.BudgetSpent)

// cachePrefix marks the verdicts on a suite's events, which may quote them and so expire with them.
func cachePrefix(suite string) string { return "online:" + eval.Fingerprint(suite) + ":" }

// newStack makes the way to a suite's judges, under the cache, the rate limit and the daily budget that all processes share.
func newStack(o Options, s *suite.Suite, m *meters) *layers.Stack {
	st := o.Env.Store
	budget := &shared.Budget{
		Store: st, Models: s.Models, Account: s.Name, LimitUSD: s.Online.MaxCostPerDay, Spent: errOverBudget,
		Paid: func(name string, tokens model.Tokens, usd float64, priced bool) {
			m.judged(s.Name, name, tokens, usd, priced)
		},
	}
	return layers.New(layers.Config{
		Models: s.Models, Dial: budget.Guard(o.Env.Dial), Concurrency: s.MaxConcurrency,
		Cache: shared.Cache{Store: st, Prefix: cachePrefix(s.Name)}, CacheMode: s.Cache, Limiter: shared.Limiter{Store: st},
	})
}

// eventAsker is one event's way to the models. What would stop a run, such as a
// spent quota, fails only this event's score: the monitor goes on, and alerts.
type eventAsker struct {
	stack      *layers.Stack
	overBudget atomic.Bool
}

func (a *eventAsker) Ask(ctx context.Context, request model.Request) (model.Reply, error) {
	reply, err := a.stack.Ask(ctx, request)
	_, stops := errors.AsType[*model.Stop](err)
	switch {
	case errors.Is(err, errOverBudget):
		a.overBudget.Store(true)
	case errors.Is(err, shared.ErrStoreDown):
		err = &model.Stop{Err: err}
	case stops:
		err = errors.New(err.Error())
	}
	return reply, err
}
