package shared

import (
	"context"
	"errors"
	"path/filepath"
	"testing"
	"time"

	"github.com/assay/assay/internal/model"
	"github.com/assay/assay/internal/model/catalog"
	"github.com/assay/assay/internal/store"
)

func TestABudgetCountsTheCostThatAServerReports(t *testing.T) {
	t.Parallel()
	st, err := store.Open(t.Context(), filepath.Join(t.TempDir(), "assay.db"))
	if err != nil {
		t.Fatal(err)
	}
	defer st.Close()
	models := catalog.New(nil, map[string]model.Price{"openai/own": {Input: 1}})
	server := model.AskerFunc(func(context.Context, model.Request) (model.Reply, error) {
		return model.Reply{Tokens: model.Tokens{Input: 1e6}, ReportedUSD: new(0.25)}, nil
	})
	for name, want := range map[string]float64{"openai/unpriced": 0.25, "gpt-4o": 0.25, "openai/own": 1} {
		b := &Budget{Store: st, Models: models, Account: name, Day: time.Unix(1e9, 0), Spent: errors.New("spent")}
		if _, known := models.Price(name); known {
			b.LimitUSD = new(5.0)
		}
		var told float64
		b.Paid = func(_ string, _ model.Tokens, usd float64, priced bool) {
			if priced {
				told = usd
			}
		}
		_, askErr := b.ask(t.Context(), server, model.Request{Model: name})
		bill, err := st.Spending(t.Context(), name, b.Day)
		if err := errors.Join(askErr, err); err != nil || bill.SpentUSD != want || bill.HeldUSD != 0 || told != want {
			t.Errorf("%s: %+v, told of %v, %v; want %v spent", name, bill, told, err, want)
		}
	}
}
