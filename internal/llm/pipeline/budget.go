package pipeline

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"math"
	"strconv"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/problem"
)

// ErrCostCap is wrapped by the llm.StopError that a call gets when it could exceed the cap.
var ErrCostCap = errors.New("the cost cap was reached")

const (
	// staleReservation is how long after the latest reservation a call stops waiting for other processes, which may have died.
	staleReservation = time.Minute
	reservationPoll  = 50 * time.Millisecond
)

// Account is the durable record of what counts against a cap, over all the processes that share it.
// Its writes are committed when they return, even if ctx has ended. store.Account describes the methods.
type Account interface {
	Reserve(ctx context.Context, r eval.Reservation, capUSD *float64) (bool, error)
	Finalize(ctx context.Context, r eval.Reservation, usd float64) error
	MarkLost(ctx context.Context, r eval.Reservation) error
	SetAtLeast(ctx context.Context, spentUSD, highestUSD float64) error
	Balance(ctx context.Context, at time.Time) (eval.Balance, error)
}

// budget queues one process's calls for the Account. It holds no amounts: they are all in the Account.
type budget struct {
	// queueHead lets one call at a time try to reserve, and callEnded wakes that call.
	queueHead *semaphore.Weighted
	callEnded chan struct{}
	inFlight  atomic.Int64
	// capErr is guarded by queueHead. Once set it stays, so that no call starts only to be cancelled as the run stops.
	capErr error
}

func (s *Stack) capped() bool { return s.config.MaxCostUSD != nil }

// newReservation returns a reservation for the worst cases of some calls to one model.
func (s *Stack) newReservation(worst ...charge) eval.Reservation {
	line := worst[0].BillKey
	_, priced := s.config.Models.Price(line.Model)
	r := eval.Reservation{ID: rand.Text(), At: time.Now(), Role: line.Role, Model: line.Model, Calls: len(worst), Bounded: priced}
	for _, c := range worst {
		r.USD += s.bill.worstCaseCost(c)
		r.Bounded = r.Bounded && !c.NoTokenLimit
	}
	return r
}

// reserve commits a live call's reservation. A call that does not fit under the cap waits for those in flight,
// since they usually cost far less than their worst case. The caller must follow it with finalize or markLost.
func (s *Stack) reserve(ctx context.Context, r eval.Reservation) error {
	b := &s.budget
	if err := b.queueHead.Acquire(ctx, 1); err != nil {
		return err
	}
	defer b.queueHead.Release(1)
	for b.capErr == nil {
		if err := ctx.Err(); err != nil {
			return err
		}
		reserved, err := s.config.Account.Reserve(ctx, r, s.config.MaxCostUSD)
		if err != nil {
			return stopError(err)
		}
		if reserved {
			b.inFlight.Add(1)
			return nil
		}
		if err := s.waitForBudget(ctx, r); err != nil {
			return err
		}
	}
	return b.capErr
}

// waitForBudget handles a reservation that did not fit. It waits and returns nil if the reservation may fit later.
func (s *Stack) waitForBudget(ctx context.Context, r eval.Reservation) error {
	b := &s.budget
	ownInFlight := b.inFlight.Load() > 0
	balance, err := s.config.Account.Balance(ctx, r.At)
	if err != nil {
		return stopError(err)
	}
	mayFit := s.fitsCap(balance, r.USD-balance.InFlightUSD)
	switch {
	case s.fitsCap(balance, r.USD), mayFit && (ownInFlight || time.Since(balance.ReservedAt) < staleReservation):
		select {
		case <-b.callEnded:
		case <-time.After(reservationPoll):
		case <-ctx.Done():
		}
		return nil
	case s.batches.anyOpen():
		return llm.ErrPending
	}
	capErr := s.capError(balance, r.USD)
	if !s.config.CapResets {
		b.capErr = capErr
	}
	return capErr
}

func (s *Stack) fitsCap(balance eval.Balance, usd float64) bool {
	return !s.capped() || balance.SpentUSD+balance.ReservedUSD+usd <= *s.config.MaxCostUSD+eval.CapRoundingUSD
}

func (s *Stack) capError(balance eval.Balance, usd float64) error {
	spent, limit := max(0, balance.SpentUSD+balance.ReservedUSD), strconv.FormatFloat(*s.config.MaxCostUSD, 'f', -1, 64)
	return stopError(fmt.Errorf("%w: %s of $%s is spent or reserved, and the next call could cost %s",
		ErrCostCap, formatUSD(spent), limit, formatUSD(usd)))
}

// formatUSD has four decimals, or as many more as show two digits of a tiny amount.
func formatUSD(usd float64) string {
	if usd == 0 {
		return "$0"
	}
	return fmt.Sprintf("$%.*f", max(4, 1-int(math.Floor(math.Log10(usd)))), usd)
}

// finalize replaces a live call's reservation with its cost. If the store fails, the reservation stays and the cap still holds.
func (s *Stack) finalize(ctx context.Context, r eval.Reservation, usd float64) {
	// The reply is committed first, so that after a kill each call is either on the bill or still reserved.
	if usd == 0 || s.config.Journal == nil || s.flushJournal(ctx) == nil {
		_ = s.config.Account.Finalize(ctx, r, usd)
	}
	s.budget.endCall()
}

// markLost permanently counts a live call at the amount that was reserved for it.
func (s *Stack) markLost(ctx context.Context, r eval.Reservation) {
	_ = s.config.Account.MarkLost(ctx, r) // On an error the reservation stays, as in finalize.
	s.budget.endCall()
}

func (b *budget) endCall() {
	b.inFlight.Add(-1)
	select {
	case b.callEnded <- struct{}{}:
	default:
	}
}

// beforeAttempt reserves an attempt's worst case, if there is a cap.
func (s *Stack) beforeAttempt(ctx context.Context, c *call) error {
	if !s.capped() {
		return nil
	}
	c.reserved = s.newReservation(c.worstCharge(live))
	err := s.reserve(ctx, c.reserved)
	if err == nil && ctx.Err() != nil {
		s.finalize(ctx, c.reserved, 0)
		return ctx.Err()
	}
	return err
}

// afterFailure accounts for an attempt that gave no reply to keep. If it may have been billed, it is recorded
// even without a cap: the bill shows it, and a later --resume may add a cap.
func (s *Stack) afterFailure(ctx context.Context, c *call, maybeBilled bool) {
	switch {
	case s.capped() && maybeBilled:
		s.markLost(ctx, c.reserved)
	case s.capped():
		s.finalize(ctx, c.reserved, 0)
	case maybeBilled && s.config.Account != nil:
		_ = s.config.Account.MarkLost(ctx, s.newReservation(c.worstCharge(live))) // The journal's next write reports a store that is down.
	}
}

// afterReply accounts for an attempt whose reply is in the journal.
func (s *Stack) afterReply(ctx context.Context, c *call, reply llm.Reply) {
	if s.capped() {
		if beyond := reply.Tokens.Input - c.worstTokens().Input; beyond > 0 {
			c.route.extraInputTokens.Add(int64(beyond))
		}
		s.finalize(ctx, c.reserved, s.bill.worstCaseCost(c.charge(reply, live)))
	}
	if s.config.OnReply != nil {
		s.config.OnReply(ctx, c.Model, reply)
	}
}

// WorstCaseUSD returns the most that the replies on the bill can have cost.
func (s *Stack) WorstCaseUSD() float64 {
	s.bill.mu.Lock()
	defer s.bill.mu.Unlock()
	return s.bill.worstCaseUSD
}

func (s *Stack) checkPrice(r *route) error {
	if !s.capped() {
		return nil
	}
	if _, known := r.price(); known {
		return nil
	}
	return problem.New(fmt.Sprintf("a cost cap needs the price of %s, which is not known", r.name),
		fmt.Sprintf("add it to the suite, in USD per million tokens: prices: {%q: {input: …, output: …}}", r.name))
}

// boundCost makes sure that a call under a cap has a worst-case cost, which takes a known price and a token limit.
// It does not change the call's keys, so a run can be resumed with the cap or without it.
func (s *Stack) boundCost(c *call) error {
	if !s.capped() {
		return nil
	}
	if limit, param := c.TokenCap(); limit == 0 && c.Embed == nil {
		if param != "" {
			return problem.New(fmt.Sprintf("a cost cap needs a limit on the reply's tokens, and %s sets none", param),
				"make it a positive number in params")
		}
		c.MaxTokens = llm.DefaultMaxTokens
	}
	return s.checkPrice(c.route)
}
