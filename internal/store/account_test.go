package store

import (
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/testkit"
)

func amounts(b eval.Balance) []float64 { return []float64{b.SpentUSD, b.ReservedUSD, b.InFlightUSD} }

func testAccounts(t *testing.T, s, other *Store) {
	ctx := t.Context()
	call := func(id string) eval.Reservation {
		return eval.Reservation{ID: id, At: noon, Role: eval.JudgeRole, Model: "m", Calls: 1, USD: 0.25, Bounded: true}
	}
	day := s.DailyAccount("s")
	testkit.Equal(t, "a first call above the cap", testkit.Must(day.Reserve(ctx, call("dear"), new(0.2))), false)
	testkit.Equal(t, "a first call", testkit.Must(day.Reserve(ctx, call("first"), new(1.1))), true)
	var calls sync.WaitGroup
	for i := range 12 {
		calls.Go(func() {
			testkit.Must([]*Store{s, other}[i%2].DailyAccount("s").Reserve(ctx, call(fmt.Sprint(i)), new(1.1)))
		})
	}
	calls.Wait()
	testkit.Equal(t, "the first call again", testkit.Must(day.Reserve(ctx, call("first"), new(1.1))), true)
	for range 2 {
		testkit.Check(other.DailyAccount("s").Finalize(ctx, call("first"), 0.125))
	}
	testkit.Check(day.AddSpent(ctx, noon, 1))
	balance := testkit.Must(s.DailyAccount("s").Balance(ctx, noon))
	testkit.Equal(t, "spent, reserved, in flight", amounts(balance), []float64{1.125, 0.75, 0.75})
	testkit.Equal(t, "reserved just now", time.Since(balance.ReservedAt) < time.Hour, true)
	testkit.Equal(t, "the next day", amounts(testkit.Must(s.DailyAccount("s").Balance(ctx, noon.Add(12*time.Hour)))), []float64{0, 0, 0})

	first, second := s.Account("a", "a"), other.Account("b", "a")
	testkit.Must(first.Open(ctx))
	batch, unbounded := call("batch"), call("unbounded")
	batch.Batched, unbounded.Model, unbounded.Bounded = true, "n", false
	for _, r := range []eval.Reservation{call("killed"), call("late"), batch} {
		testkit.Must(first.Reserve(ctx, r, nil))
	}
	testkit.Must(first.Open(ctx))
	testkit.Check(first.Finalize(ctx, call("late"), 0.125))
	testkit.Check(first.MarkLost(ctx, unbounded))
	testkit.Check(first.SetAtLeast(ctx, 0.5, 0.0625))
	testkit.Check(first.SetAtLeast(ctx, 0.25, 0))
	testkit.Equal(t, "after a kill", amounts(testkit.Must(first.Balance(ctx, noon))), []float64{0.5, 0.75, 0})
	testkit.Equal(t, "unanswered", testkit.Must(first.LostCalls(ctx)), []eval.Reservation{
		{Role: eval.JudgeRole, Model: "m", Calls: 1, USD: 0.25, Bounded: true}, {Role: eval.JudgeRole, Model: "n", Calls: 1, USD: 0.25},
	})
	testkit.Equal(t, "the group", len(testkit.Must(second.Open(ctx))), 2)
	testkit.Equal(t, "the last call under the group's cap", testkit.Must(second.Reserve(ctx, call("x"), new(1.5))), true)
	testkit.Equal(t, "the one after it", testkit.Must(second.Reserve(ctx, call("y"), new(1.5))), false)
	testkit.Equal(t, "the group's dearest answer", testkit.Must(second.Balance(ctx, noon)).MaxAnswerUSD, 0.0625)
	testkit.Check(second.Delete(ctx))
	testkit.Equal(t, "one of a group, alone and after Drop", amounts(testkit.Must(s.Account("b", "").Balance(ctx, noon))),
		[]float64{0, 0.25, 0.25})
	testkit.Check(first.Delete(ctx))
	testkit.Equal(t, "unanswered after the group's Drop",
		len(testkit.Must(first.LostCalls(ctx)))+len(testkit.Must(second.LostCalls(ctx))), 0)
	testkit.Equal(t, "the balance after it", amounts(testkit.Must(second.Balance(ctx, noon))), []float64{0, 0, 0})
}
