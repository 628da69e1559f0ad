package layers

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/model"
)

// ErrCostCap is wrapped by the model.Stop that a call gets when it could pass the cap.
var ErrCostCap = errors.New("the cost cap was reached")

// budget keeps a run under its cap by setting aside each call's worst case
// before the call is made. A nil budget has no cap.
type budget struct {
	capUSD float64

	mu sync.Mutex
	// spent errs high: a call whose cost is unknown counts at its worst case.
	spent, reserved float64
	// calls and batched count the live and the batched requests behind reserved.
	calls, batched int
	// released is closed, and replaced, when a live call ends.
	released chan struct{}
	// refusal stays once it is set, so that no call starts only to be cut off as the run stops.
	refusal error
}

func newBudget(capUSD *float64) *budget {
	if capUSD == nil {
		return nil
	}
	return &budget{capUSD: *capUSD, released: make(chan struct{})}
}

// fits allows for the rounding that adding and subtracting reservations leaves behind.
func (b *budget) fits(usd float64) bool { return b.spent+b.reserved+usd <= b.capUSD+1e-12 }

// reserve waits until a live call fits, or until nothing is left to wait for.
func (b *budget) reserve(ctx context.Context, usd float64) error {
	if b == nil {
		return nil
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	for b.refusal == nil {
		switch {
		case b.fits(usd):
			b.reserved += usd
			b.calls++
			return nil
		case b.calls > 0:
			released := b.released
			b.mu.Unlock()
			select {
			case <-released:
			case <-ctx.Done():
			}
			b.mu.Lock()
			if ctx.Err() != nil {
				return ctx.Err()
			}
		case b.batched > 0:
			return model.ErrPending
		default:
			b.refusal = b.refuseLocked(usd)
		}
	}
	return b.refusal
}

// release ends a live call's reservation.
func (b *budget) release(reserved, spent float64) {
	b.change(func() {
		b.reserved -= reserved
		b.spent += spent
		b.calls--
		close(b.released)
		b.released = make(chan struct{})
	})
}

// hold reserves for a batched request if it fits, or in any case if it has already been sent.
func (b *budget) hold(usd float64, sent bool) bool {
	held := true
	b.change(func() {
		if held = sent || b.fits(usd); held {
			b.reserved += usd
			b.batched++
		}
	})
	return held
}

func (b *budget) unhold(usd float64) {
	b.change(func() {
		b.reserved -= usd
		b.batched--
	})
}

func (b *budget) spend(usd float64) { b.change(func() { b.spent += usd }) }

func (b *budget) change(fn func()) {
	if b != nil {
		b.mu.Lock()
		defer b.mu.Unlock()
		fn()
	}
}

func (b *budget) refuse(usd float64) (err error) {
	b.change(func() { err = b.refuseLocked(usd) })
	return err
}

func (b *budget) refuseLocked(usd float64) error {
	return stop(fmt.Errorf("%w: up to $%.4f of $%s is spent, and the next call could cost $%.4f",
		ErrCostCap, b.spent, strconv.FormatFloat(b.capUSD, 'f', -1, 64), usd))
}

func (s *Stack) checkPrice(r *route) error {
	if s.config.MaxCostUSD == nil {
		return nil
	}
	if _, known := r.price(); known {
		return nil
	}
	return eval.Problem{
		Cause: fmt.Sprintf("a cost cap needs the price of %s, which is not known", r.name),
		Fix:   fmt.Sprintf("add it to the suite, in USD per million tokens: prices: {%q: {input: …, output: …}}", r.name),
	}
}

// limit gives a capped call a worst case: a known price and a token limit. The
// call's keys stay as they were, so a run can be resumed with the cap or without.
func (s *Stack) limit(c *call) error {
	if s.config.MaxCostUSD == nil {
		return nil
	}
	if limit, param := c.TokenCap(); limit == 0 && c.Embed == nil {
		if param != "" {
			return eval.Problem{Cause: fmt.Sprintf("a cost cap needs a limit on the reply, and %s sets none", param), Fix: "make it a positive number in params"}
		}
		c.MaxTokens = model.DefaultMaxTokens
	}
	return s.checkPrice(c.route)
}

// HoldUSD returns the most that a live call can cost if it starts now, for a budget that is kept outside a Stack.
func HoldUSD(request model.Request, price model.Price) float64 {
	return WorstCost(request, price.Ceiling(model.Now(), false, worstTokens(&request).Input))
}

// worstUSD returns the most that a live call can cost, or 0 when there is no cap to hold it against.
func (s *Stack) worstUSD(c *call) float64 {
	if s.config.MaxCostUSD == nil {
		return 0
	}
	return s.bill.atMost(c.charge(model.Reply{Uncounted: true}, live))
}
