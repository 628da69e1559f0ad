package cluster

import (
	"context"
	"time"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/store"
)

// Account is the store's record of what is spent and reserved. Each method repeats its store.Account's until that works.
type Account struct{ *store.Account }

// Reserve commits a reservation unless it could pass the cap.
func (a Account) Reserve(ctx context.Context, r eval.Reservation, capUSD *float64) (reserved bool, err error) {
	err = Retry(ctx, func(ctx context.Context) (err error) {
		reserved, err = a.Account.Reserve(ctx, r, capUSD)
		return err
	})
	return reserved, err
}

// Pay replaces a reservation with what its calls cost.
func (a Account) Pay(ctx context.Context, r eval.Reservation, usd float64) error {
	return Retry(ctx, func(ctx context.Context) error { return a.Account.Pay(ctx, r, usd) })
}

// Lose records that the cost of some calls will never be known.
func (a Account) Lose(ctx context.Context, r eval.Reservation) error {
	return Retry(ctx, func(ctx context.Context) error { return a.Account.Lose(ctx, r) })
}

// Balance returns what counts against the cap.
func (a Account) Balance(ctx context.Context, at time.Time) (balance eval.Balance, err error) {
	err = Retry(ctx, func(ctx context.Context) (err error) {
		balance, err = a.Account.Balance(ctx, at)
		return err
	})
	return balance, err
}
