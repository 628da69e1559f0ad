package shared

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/model"
	"github.com/assay/assay/internal/model/layers"
	"github.com/assay/assay/internal/store"
)

const (
	// staleHold is how long after the last call began that what is still held is taken for a dead process's.
	staleHold = time.Minute
	holdPoll  = 50 * time.Millisecond
)

// Budget keeps all processes together under a limit, by holding each call's
// worst case in the store until its cost is known.
type Budget struct {
	Store  *store.Store
	Models model.Directory
	// Account names the budget in the store.
	Account string
	// Day, if not zero, is the one day that every call is charged to. Otherwise each UTC day has the whole limit.
	Day time.Time
	// LimitUSD is nil where costs are only counted.
	LimitUSD *float64
	// Spent is the error of a call that could pass the limit.
	Spent error
	// Paid, if not nil, is told of each attempt.
	Paid func(model string, tokens model.Tokens, usd float64, priced bool)
}

// Unpriced is the fault of a limit on a model with no price.
func Unpriced(name string) error {
	return eval.Problem{
		Cause: fmt.Sprintf("a limit on cost needs the price of %s, which is not known", name),
		Fix:   fmt.Sprintf("add it to the suite, in USD per million tokens: prices: {%q: {input: …, output: …}}", name),
	}
}

// Guard puts the budget just above the providers, so that it sees every paid attempt and no cache hit.
func (b *Budget) Guard(dial model.Dial) model.Dial {
	return func(endpoint model.Endpoint) (model.Asker, error) {
		provider, err := dial(endpoint)
		return model.AskerFunc(func(ctx context.Context, request model.Request) (model.Reply, error) {
			return b.ask(ctx, provider, request)
		}), err
	}
}

func (b *Budget) ask(ctx context.Context, provider model.Asker, request model.Request) (model.Reply, error) {
	price, known := b.Models.Price(request.Model)
	day, held := cmp.Or(b.Day, time.Now()), 0.0
	if b.LimitUSD != nil {
		if !known {
			return model.Reply{}, Unpriced(request.Model)
		}
		held = layers.HoldUSD(request, price)
		if err := b.hold(ctx, day, held); err != nil {
			return model.Reply{}, err
		}
	}
	reply, err := provider.Ask(ctx, request)
	cost := 0.0
	if err == nil {
		cost = price.At(model.Now()).Cost(reply.Tokens)
	}
	if usd, ok := price.Reported(known, reply.ReportedUSD); ok {
		cost, known = usd, true
	} else if reply.Uncounted || err != nil && (model.MaybeBilled(err) || ctx.Err() != nil) {
		cost = held
	}
	if b.Paid != nil {
		b.Paid(request.Model, reply.Tokens, cost, known)
	}
	if held > 0 || cost > 0 {
		// If this fails the hold stays, which errs on the safe side, and the reply is still good.
		_ = Persist(context.WithoutCancel(ctx), func(ctx context.Context) error { return b.Store.Settle(ctx, b.Account, day, held, cost) })
	}
	return reply, err
}

// hold waits while only other calls' holds are in the way, since those mostly cost far less than their worst case.
func (b *Budget) hold(ctx context.Context, day time.Time, usd float64) error {
	for {
		var held bool
		var bill store.Spending
		err := Persist(ctx, func(ctx context.Context) (err error) {
			if held, err = b.Store.Hold(ctx, b.Account, day, usd, *b.LimitUSD); err == nil && !held {
				bill, err = b.Store.Spending(ctx, b.Account, day)
			}
			return err
		})
		switch {
		case held:
			return nil
		case err != nil:
			return &model.Stop{Err: err}
		case bill.SpentUSD+usd > *b.LimitUSD || time.Since(bill.HeldAt) > staleHold:
			return b.Spent
		case !Pause(ctx, holdPoll):
			return ctx.Err()
		}
	}
}
