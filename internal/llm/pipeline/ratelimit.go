package pipeline

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
)

// The first calls of a run, and those after a pause, are sent a moment apart, so that a rejection can hold back the rest.
const (
	staggerGap  = 2 * time.Millisecond
	staggerTime = 100 * time.Millisecond // for all of them, at any concurrency
)

// providerLimiter spaces the attempts to call one provider, over all its models.
type providerLimiter struct {
	waitForRate func(context.Context) error // nil without requests_per_minute
	concurrency int

	// mu also guards the throttles of the provider's routes.
	mu sync.Mutex
	// No attempt is sent before pausedUntil. Each of the next toStagger attempts moves it a moment later.
	pausedUntil time.Time
	toStagger   int
}

func newProviderLimiter(endpoint llm.Endpoint, config *Config) *providerLimiter {
	p := &providerLimiter{concurrency: config.Concurrency, toStagger: config.Concurrency - 1}
	switch perMinute := endpoint.RequestsPerMinute; {
	case perMinute <= 0:
	case config.Limiter != nil:
		key := endpoint.ProviderName + ":" + eval.Fingerprint(endpoint.BaseURL)
		p.waitForRate = func(ctx context.Context) error { return config.Limiter.Wait(ctx, key, perMinute) }
	default:
		p.waitForRate = rate.NewLimiter(rate.Limit(perMinute/60), 1).Wait
	}
	return p
}

// pause delays every call, since a provider's Retry-After applies to the whole account. A wait of one second is left to the throttle:
// it is the smallest value that the header can have, and the real wait may be far shorter.
func (p *providerLimiter) pause(d time.Duration) {
	if d == 0 || d == time.Second {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.pausedUntil, p.toStagger = later(p.pausedUntil, time.Now().Add(d)), p.concurrency-1
}

// waitToSend blocks until an attempt may be sent. failures counts the failed attempts of its call so far.
func (r *route) waitToSend(ctx context.Context, size load, failures int) (sent sentAttempt, err error) {
	if delayed := r.takeTurn(size, failures, false) > 0; delayed || r.limiter.waitForRate != nil {
		err = r.waitForLimits(ctx, size, failures, delayed)
	}
	if err = cmp.Or(err, ctx.Err()); err != nil {
		return sent, err
	}
	r.limiter.mu.Lock()
	defer r.limiter.mu.Unlock()
	return r.throttle.countSent(time.Now(), size), nil
}

// waitForLimits waits for the throttle and for requests_per_minute, unless failWaiters comes first.
func (r *route) waitForLimits(ctx context.Context, size load, failures int, delayed bool) (err error) {
	r.limiter.mu.Lock()
	if r.waiters == nil {
		r.waiters, r.cancelWaiters = context.WithCancelCause(context.Background())
	}
	stopped := r.waiters
	r.limiter.mu.Unlock()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(stopped, cancel)()
	if delayed {
		err = r.waitForThrottle(ctx, size, failures)
	}
	if err == nil && r.limiter.waitForRate != nil {
		err = r.limiter.waitForRate(ctx)
	}
	return cmp.Or(context.Cause(stopped), err)
}

// failWaiters fails the waiting attempts with cause, a llm.StopError. Otherwise each would wait its turn only to get the same error.
func (r *route) failWaiters(cause error) {
	r.limiter.mu.Lock()
	defer r.limiter.mu.Unlock()
	if r.waiters != nil {
		r.cancelWaiters(cause)
		r.waiters = nil
	}
}

// waitForThrottle lets attempts go in the order of their arrival. Only the head of the queue computes its wait,
// so each attempt uses the latest estimate of the limit.
func (r *route) waitForThrottle(ctx context.Context, size load, failures int) error {
	if err := r.queueHead.Acquire(ctx, 1); err != nil {
		return err
	}
	defer r.queueHead.Release(1)
	for {
		d := r.takeTurn(size, failures, true)
		if d == 0 {
			return nil
		}
		select {
		case <-time.After(min(d, time.Second)): // the speed factor grows meanwhile
		case <-r.rejections: // the turn that the rejected attempt took may be free again
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// takeTurn takes the attempt's turn and returns 0 if it may be sent now. Otherwise it returns how long the attempt must still wait.
func (r *route) takeTurn(size load, failures int, atHead bool) time.Duration {
	p := r.limiter
	p.mu.Lock()
	defer p.mu.Unlock()
	now := time.Now()
	due := later(p.pausedUntil, r.throttle.nextSendTime(now, size, failures))
	if due.After(now) || r.throttle.estimate != nil && !atHead {
		return max(1, due.Sub(now))
	}
	if p.toStagger > 0 && r.throttle.estimate == nil {
		gap := min(staggerGap, staggerTime/time.Duration(p.concurrency))
		if now.Sub(p.pausedUntil) > staggerTime {
			p.pausedUntil = now
		}
		p.pausedUntil, p.toStagger = p.pausedUntil.Add(gap), p.toStagger-1 // from when it was due, so that late timers do not add up
	}
	r.throttle.onSend(now, due)
	return 0
}

// observe passes the outcome of an attempt to the throttle. It leaves out a Retry-After above maxRetryAfter:
// that stops the run, so the queued calls must not wait for it.
func (r *route) observe(sent sentAttempt, reply *llm.Reply, err error) {
	failure, transient := errors.AsType[*llm.TransientError](err)
	r.limiter.mu.Lock()
	defer r.limiter.mu.Unlock()
	if err == nil {
		r.throttle.onReply(reply.RateLimit)
	} else if transient && failure.Kind == llm.RateLimited && failure.RetryAfter <= maxRetryAfter {
		r.throttle.onRejection(time.Now(), sent, failure)
		select {
		case r.rejections <- struct{}{}:
		default:
		}
	}
}

// isProbing reports whether calls are getting through the throttle, so that a rejection only means that it is probing the limit.
func (r *route) isProbing() bool {
	r.limiter.mu.Lock()
	defer r.limiter.mu.Unlock()
	return r.throttle.estimate != nil && r.throttle.estimate.measured && r.throttle.estimate.streak < 3
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
