package store

import (
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/assay/assay/internal/eval"
)

func amounts(b eval.Balance) []float64 { return []float64{b.SpentUSD, b.ReservedUSD, b.InFlightUSD} }

func testSpending(t *testing.T, s, other *Store) {
	ctx := t.Context()
	call := func(id string) eval.Reservation {
		return eval.Reservation{ID: id, At: noon, Role: eval.JudgeRole, Model: "m", Calls: 1, USD: 0.25, Bounded: true}
	}
	day := s.DailyAccount("s")
	equal(t, "a first call above the cap", must(day.Reserve(ctx, call("dear"), new(0.2))), false)
	equal(t, "a first call", must(day.Reserve(ctx, call("first"), new(1.1))), true)
	var calls sync.WaitGroup
	for i := range 12 {
		calls.Go(func() { must([]*Store{s, other}[i%2].DailyAccount("s").Reserve(ctx, call(fmt.Sprint(i)), new(1.1))) })
	}
	calls.Wait()
	equal(t, "the first call again", must(day.Reserve(ctx, call("first"), new(1.1))), true)
	for range 2 {
		check(other.DailyAccount("s").Pay(ctx, call("first"), 0.125))
	}
	check(day.Spend(ctx, noon, 1))
	balance := must(s.Spending(ctx, "s", noon))
	equal(t, "spent, reserved, in flight", amounts(balance), []float64{1.125, 0.75, 0.75})
	equal(t, "reserved just now", time.Since(balance.ReservedAt) < time.Hour, true)
	equal(t, "the next day", amounts(must(s.Spending(ctx, "s", noon.Add(12*time.Hour)))), []float64{0, 0, 0})

	first, second := s.Account("a", "a"), other.Account("b", "a")
	must(first.Open(ctx))
	batch, unbounded := call("batch"), call("unbounded")
	batch.Batched, unbounded.Model, unbounded.Bounded = true, "n", false
	for _, r := range []eval.Reservation{call("killed"), call("late"), batch} {
		must(first.Reserve(ctx, r, nil))
	}
	must(first.Open(ctx))
	check(first.Pay(ctx, call("late"), 0.125))
	check(first.Lose(ctx, unbounded))
	check(first.Raise(ctx, 0.5, 0.0625))
	check(first.Raise(ctx, 0.25, 0))
	equal(t, "after a kill", amounts(must(first.Balance(ctx, noon))), []float64{0.5, 0.75, 0})
	equal(t, "unanswered", must(first.Unanswered(ctx)), []eval.Reservation{
		{Role: eval.JudgeRole, Model: "m", Calls: 1, USD: 0.25, Bounded: true}, {Role: eval.JudgeRole, Model: "n", Calls: 1, USD: 0.25},
	})
	equal(t, "the group", len(must(second.Open(ctx))), 2)
	equal(t, "the last call under the group's cap", must(second.Reserve(ctx, call("x"), new(1.5))), true)
	equal(t, "the one after it", must(second.Reserve(ctx, call("y"), new(1.5))), false)
	equal(t, "the group's dearest answer", must(second.Balance(ctx, noon)).DearestUSD, 0.0625)
	check(second.Drop(ctx))
	equal(t, "one of a group, alone and after Drop", amounts(must(s.Account("b", "").Balance(ctx, noon))), []float64{0, 0.25, 0.25})
	check(first.Drop(ctx))
	equal(t, "unanswered after the group's Drop", len(must(first.Unanswered(ctx)))+len(must(second.Unanswered(ctx))), 0)
	equal(t, "the balance after it", amounts(must(second.Balance(ctx, noon))), []float64{0, 0, 0})
}
