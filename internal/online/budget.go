package online

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/model"
	"github.com/assay/assay/internal/model/layers"
	"github.com/assay/assay/internal/online/alert"
	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/internal/suite"
)

var errOverBudget = errors.New(alert.BudgetSpent)

func errUnpriced(name string) error {
	return eval.Problem{
		Cause: fmt.Sprintf("max_cost_per_day needs the price of %s, which is not known", name),
		Fix:   fmt.Sprintf("add it to the suite, in USD per million tokens: prices: {%q: {input: …, output: …}}", name),
	}
}

const (
	// staleHold is how long after the last call began that what is still held is taken for a dead process's.
	staleHold = time.Minute
	holdPoll  = 50 * time.Millisecond
)

// budget keeps all processes together under a suite's daily limit, by holding
// each call's worst case in the store until its cost is known.
type budget struct {
	suite  *suite.Suite
	store  *store.Store
	meters *meters
}

// guard puts the budget just above the providers, so that it sees every paid attempt and no cache hit.
func (b *budget) guard(dial model.Dial) model.Dial {
	return func(endpoint model.Endpoint) (model.Asker, error) {
		provider, err := dial(endpoint)
		return model.AskerFunc(func(ctx context.Context, request model.Request) (model.Reply, error) {
			return b.ask(ctx, provider, request)
		}), err
	}
}

func (b *budget) ask(ctx context.Context, provider model.Asker, request model.Request) (model.Reply, error) {
	price, known := b.suite.Models.Price(request.Model)
	began, worst, held := time.Now(), layers.WorstCost(request, price), 0.0
	if limit := b.suite.Online.MaxCostPerDay; limit != nil {
		if !known {
			return model.Reply{}, errUnpriced(request.Model)
		}
		var err error
		if began, err = b.hold(ctx, worst, *limit); err != nil {
			return model.Reply{}, err
		}
		held = worst
	}
	reply, err := provider.Ask(ctx, request)
	cost := price.Cost(reply.Tokens)
	if reply.Uncounted || err != nil && (model.MaybeBilled(err) || ctx.Err() != nil) {
		cost = held
	}
	b.meters.judged(b.suite.Name, request.Model, reply.Tokens, cost, known)
	if held > 0 || cost > 0 {
		// If this fails the hold stays, which errs on the safe side, and the reply is still good.
		_ = persist(context.WithoutCancel(ctx), func(ctx context.Context) error { return b.store.Settle(ctx, b.suite.Name, began, held, cost) })
	}
	return reply, err
}

// hold waits while only other calls' holds are in the way, since those mostly cost far less than their worst case.
func (b *budget) hold(ctx context.Context, usd, limit float64) (time.Time, error) {
	for {
		var held bool
		var today store.Spending
		now := time.Now()
		err := persist(ctx, func(ctx context.Context) (err error) {
			if held, err = b.store.Hold(ctx, b.suite.Name, now, usd, limit); err == nil && !held {
				today, err = b.store.Spending(ctx, b.suite.Name, now)
			}
			return err
		})
		if held || err != nil {
			return now, err
		}
		if today.SpentUSD+usd > limit || now.Sub(today.HeldAt) > staleHold {
			return now, errOverBudget
		}
		if !pause(ctx, holdPoll) {
			return now, ctx.Err()
		}
	}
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
	case errors.Is(err, errStoreDown):
		err = &model.Stop{Err: err}
	case stops:
		err = errors.New(err.Error())
	}
	return reply, err
}
