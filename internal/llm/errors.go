package llm

import (
	"context"
	"errors"
	"time"
)

// ErrPending is a batch's answer to a request that it has queued. Pass it up
// unchanged: the runner submits the batch and asks again.
var ErrPending = errors.New("the reply is pending in a batch")

// Forbidden is in the error of a call that got a 403 which may be about its prompt alone. It is
// text because a sample's error reaches the run as text, from a worker or from the store.
const Forbidden = "the server denied this request"

// Stop is an error that every further call would meet too: a spent quota, a
// day's Retry-After, the cost cap. It ends the run, which can be resumed. It
// wraps an problem.Problem when the user's input is at fault, as with a wrong key
// or an unknown model.
type Stop struct{ Err error }

// Error gives the cause.
func (s *Stop) Error() string { return s.Err.Error() }

// Unwrap returns the cause.
func (s *Stop) Unwrap() error { return s.Err }

// Halts reports whether err must be passed up rather than recorded against one
// sample: it is pending, a Stop, or ctx has ended.
func Halts(ctx context.Context, err error) bool {
	if err == nil {
		return false
	}
	_, stop := errors.AsType[*Stop](err)
	return stop || errors.Is(err, ErrPending) || ctx.Err() != nil
}

// Setback is the kind of a failure that may pass.
type Setback int

// The kinds of passing failure.
const (
	ServerError Setback = iota // the server answered that it failed
	RateLimited
	Unreachable // no connection was made
	TimedOut    // the request went out, so it may have been billed
	Dropped     // likewise
)

// Transient is a provider's failure that another attempt may not meet.
type Transient struct {
	Kind Setback
	// RetryAfter is the wait that the server asked for, or 0.
	RetryAfter time.Duration
	// RateLimit is what the response's headers said of the account's rate limit.
	RateLimit RateLimit
	Err       error
}

// Error gives the cause.
func (t *Transient) Error() string { return t.Err.Error() }

// Unwrap returns the cause.
func (t *Transient) Unwrap() error { return t.Err }

// Unusable is a failure after the model did its work, such as a reply that it
// garbled. The call is not repeated, and the provider may bill it.
type Unusable struct{ Err error }

// Error gives the cause.
func (u *Unusable) Error() string { return u.Err.Error() }

// Unwrap returns the cause.
func (u *Unusable) Unwrap() error { return u.Err }

// MaybeBilled reports whether the provider may have done the work of an attempt that failed with err.
func MaybeBilled(err error) bool {
	if t, ok := errors.AsType[*Transient](err); ok {
		return t.Kind == TimedOut || t.Kind == Dropped
	}
	_, unusable := errors.AsType[*Unusable](err)
	return unusable
}
