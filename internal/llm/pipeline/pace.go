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

// The calls that start a run, or end a pause, go out a moment apart, so that a refusal can stop the rest of them.
const (
	staggerGap  = 2 * time.Millisecond
	staggerTime = 100 * time.Millisecond // for all of them, at any concurrency
)

// pace spaces the attempts at one provider, over all its models.
type pace struct {
	turn        func(context.Context) error // nil without requests_per_minute
	concurrency int

	// mu also guards the throttles of the provider's routes.
	mu sync.Mutex
	// until holds back every attempt. staggered counts the attempts that will still move it on by a moment.
	until     time.Time
	staggered int
}

func newPace(endpoint llm.Endpoint, config *Config) *pace {
	p := &pace{concurrency: config.Concurrency, staggered: config.Concurrency - 1}
	switch perMinute := endpoint.RequestsPerMinute; {
	case perMinute <= 0:
	case config.Limiter != nil:
		key := endpoint.ProviderName + ":" + eval.Fingerprint(endpoint.BaseURL)
		p.turn = func(ctx context.Context) error { return config.Limiter.Wait(ctx, key, perMinute) }
	default:
		p.turn = rate.NewLimiter(rate.Limit(perMinute/60), 1).Wait
	}
	return p
}

// pause holds back every call, since a provider's Retry-After is about the account and not about the call that met it.
// One second is the least that the header can say and may mean far less, so that wait is left to the throttle.
func (p *pace) pause(d time.Duration) {
	if d == 0 || d == time.Second {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.until, p.staggered = later(p.until, time.Now().Add(d)), p.concurrency-1
}

// wait returns when an attempt may be sent. failures counts those of its call so far.
func (r *route) wait(ctx context.Context, size load, failures int) (sent ticket, err error) {
	if delayed := r.delay(size, failures, false) > 0; delayed || r.pace.turn != nil {
		err = r.waitInLine(ctx, size, failures, delayed)
	}
	if err = cmp.Or(err, ctx.Err()); err != nil {
		return sent, err
	}
	r.pace.mu.Lock()
	defer r.pace.mu.Unlock()
	return r.throttle.countSent(time.Now(), size), nil
}

// waitInLine waits for the throttle and for requests_per_minute, unless stopWaiting comes first.
func (r *route) waitInLine(ctx context.Context, size load, failures int, delayed bool) (err error) {
	r.pace.mu.Lock()
	if r.stopped == nil {
		r.stopped, r.stop = context.WithCancelCause(context.Background())
	}
	stopped := r.stopped
	r.pace.mu.Unlock()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(stopped, cancel)()
	if delayed {
		err = r.queue(ctx, size, failures)
	}
	if err == nil && r.pace.turn != nil {
		err = r.pace.turn(ctx)
	}
	return cmp.Or(context.Cause(stopped), err)
}

// stopWaiting gives a llm.Stop to the attempts that are in line now, which would each wait their turn only to meet it too.
func (r *route) stopWaiting(cause error) {
	r.pace.mu.Lock()
	defer r.pace.mu.Unlock()
	if r.stopped != nil {
		r.stop(cause)
		r.stopped = nil
	}
}

// queue lets attempts go in the order of their arrival. Only the first in line
// watches the clock, so each goes by what is known when its turn comes.
func (r *route) queue(ctx context.Context, size load, failures int) error {
	select {
	case r.firstInLine <- struct{}{}:
		defer func() { <-r.firstInLine }()
	case <-ctx.Done():
		return ctx.Err()
	}
	for {
		d := r.delay(size, failures, true)
		if d == 0 {
			return nil
		}
		select {
		case <-time.After(min(d, time.Second)): // the gain grows meanwhile
		case <-r.refusals: // the turn that the refused attempt took may be free again
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// delay returns how long an attempt must still wait. If that is 0, the attempt has taken its turn.
func (r *route) delay(size load, failures int, firstInLine bool) time.Duration {
	p := r.pace
	p.mu.Lock()
	defer p.mu.Unlock()
	now := time.Now()
	due := later(p.until, r.throttle.due(now, size, failures))
	if due.After(now) || r.throttle.limit != nil && !firstInLine {
		return max(1, due.Sub(now))
	}
	if p.staggered > 0 && r.throttle.limit == nil {
		gap := min(staggerGap, staggerTime/time.Duration(p.concurrency))
		if now.Sub(p.until) > staggerTime {
			p.until = now
		}
		p.until, p.staggered = p.until.Add(gap), p.staggered-1 // from when it was due, so that late timers do not add up
	}
	r.throttle.release(now, due)
	return 0
}

// observe teaches the throttle the outcome of an attempt. A wait that is too long
// to sit out stops the run, so the calls in line must not be held for it.
func (r *route) observe(sent ticket, reply *llm.Reply, err error) {
	r.pace.mu.Lock()
	defer r.pace.mu.Unlock()
	if err == nil {
		r.throttle.reply(reply.RateLimit)
	} else if failure, ok := errors.AsType[*llm.Transient](err); ok && failure.Kind == llm.RateLimited && failure.RetryAfter <= maxRetryAfter {
		r.throttle.refusal(time.Now(), sent, failure)
		select {
		case r.refusals <- struct{}{}:
		default:
		}
	}
}

// probing reports whether the throttle is getting calls through, so that a refusal is only its search for the limit.
func (r *route) probing() bool {
	r.pace.mu.Lock()
	defer r.pace.mu.Unlock()
	return r.throttle.limit != nil && r.throttle.limit.measured && r.throttle.limit.streak < 3
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

func sleep(ctx context.Context, d time.Duration) error {
	if d > 0 {
		select {
		case <-time.After(d):
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}
