package pipeline

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/assay/assay/internal/interrupt"
	"github.com/assay/assay/internal/llm"
)

const (
	firstBackoff = 250 * time.Millisecond
	maxBackoff   = 20 * time.Second
	// maxRetryAfter is the longest Retry-After that a call waits for. A longer one stops the run.
	maxRetryAfter = 2 * time.Minute
)

// send makes a live call, and retries it after transient failures.
func (s *Stack) send(ctx context.Context, c *call) (reply llm.Reply, err error) {
	asker, err := c.route.dial()
	if err != nil {
		return reply, stopError(err)
	}
	err = s.retry(ctx, c.route, func() error {
		reply, err = s.attempt(ctx, c, asker)
		return err
	})
	if _, stops := errors.AsType[*llm.StopError](err); stops {
		c.route.failWaiters(err)
	}
	return reply, err
}

// attempt makes one attempt within the rate limit and the budget. It reserves last, so that if the process is killed,
// the calls that were only waiting are not counted. After a reply, the caller finalizes the reservation.
func (s *Stack) attempt(ctx context.Context, c *call, asker llm.Asker) (llm.Reply, error) {
	sent, err := c.route.waitToSend(ctx, loadOf(&c.Request), c.attempts)
	if err == nil {
		err = s.beforeAttempt(ctx, c)
	}
	if err != nil {
		return llm.Reply{}, err
	}
	c.attempts++
	began := time.Now()
	reply, err := asker.Ask(ctx, c.Request)
	c.route.observe(sent, &reply, err)
	if err != nil {
		s.afterFailure(ctx, c, llm.MaybeBilled(err) || ctx.Err() != nil)
		return llm.Reply{}, err
	}
	if reply.Latency == 0 {
		reply.Latency = time.Since(began)
	}
	return reply, nil
}

// retry calls operation until it succeeds, fails with an error that is not transient, or runs out of attempts.
func (s *Stack) retry(ctx context.Context, r *route, operation func() error) error {
	for attempt := 1; ; attempt++ {
		err := operation()
		if err == nil {
			r.hasReplied.Store(true)
			r.failuresInRow.Store(0)
			return nil
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
		failure, transient := errors.AsType[*llm.TransientError](err)
		if !transient {
			return err
		}
		if failure.RetryAfter > maxRetryAfter {
			return stopError(fmt.Errorf("%w\n  the provider asks for a wait of %s; try again then",
				failure.Err, failure.RetryAfter.Round(time.Second)))
		}
		if attempt >= r.maxAttempts(failure.Kind) {
			return s.giveUp(r, failure, attempt)
		}
		step := attempt
		if failure.Kind == llm.RateLimited {
			if r.limiter.pause(failure.RetryAfter); r.isProbing() {
				step = min(step, 2) // the throttle does the spacing
			}
		}
		if err := interrupt.Sleep(ctx, max(failure.RetryAfter, backoff(step))); err != nil {
			return err
		}
	}
}

// maxAttempts returns how many attempts a call gets for this kind of failure.
func (r *route) maxAttempts(kind llm.FailureKind) int {
	switch {
	case kind == llm.RateLimited && r.isProbing():
		return 20
	case kind == llm.RateLimited:
		return 10 // enough to outlast a limit by the minute
	case kind == llm.TimedOut, kind == llm.Unreachable && !r.hasReplied.Load():
		return 3
	}
	return 6
}

// backoff doubles with each attempt, with jitter so that calls which failed together come back apart.
func backoff(attempt int) time.Duration {
	full := min(firstBackoff<<(attempt-1), maxBackoff)
	return full - rand.N(full/4)
}

// giveUp returns the error for a call that ran out of attempts. It stops the run if the other calls are likely to fail too.
func (s *Stack) giveUp(r *route, failure *llm.TransientError, attempts int) error {
	err := fmt.Errorf("%w (%d attempts)", failure.Err, attempts)
	if failure.Kind == llm.Unreachable {
		return stopError(err)
	}
	// A few bad cases can fill every slot and then fail in a row, so the threshold is well above the number of slots.
	if inARow := r.failuresInRow.Add(1); inARow >= int64(max(20, 3*s.config.Concurrency)) {
		return stopError(fmt.Errorf("%d calls in a row failed; the last: %w", inARow, err))
	}
	return err
}
