package llm

import (
	"context"
	"errors"
	"time"
)

// ErrPending says that a request has been queued for a batch. Return it unchanged:
// the runner submits the batch and then repeats the call.
var ErrPending = errors.New("the reply is pending in a batch")

// ForbiddenMarker appears in the error of a call that got a 403 which may concern only its prompt. It is text rather than a
// type because the errors of samples reach the run as text, from a worker or from the store.
const ForbiddenMarker = "the server denied this request"

// StopError is an error that every further call would get too: a spent quota, a Retry-After of a day, the cost cap. It ends the run, which
// can be resumed. It wraps a problem.Problem when the user's input is the cause, as with a wrong key or an unknown model.
type StopError struct{ Err error }

// Error gives the cause.
func (s *StopError) Error() string { return s.Err.Error() }

// Unwrap returns the cause.
func (s *StopError) Unwrap() error { return s.Err }

// MustPropagate reports whether err must be returned to the caller rather than recorded as the error of
// one sample. That is so for ErrPending, for a StopError, and once ctx has ended.
func MustPropagate(ctx context.Context, err error) bool {
	if err == nil {
		return false
	}
	_, stop := errors.AsType[*StopError](err)
	return stop || errors.Is(err, ErrPending) || ctx.Err() != nil
}

// FailureKind is the kind of a transient failure.
type FailureKind int

// The kinds of transient failure.
const (
	ServerError FailureKind = iota // the server answered that it failed
	RateLimited
	Unreachable     // no connection was made
	TimedOut        // the request went out, so it may have been billed
	IncompleteReply // the reply was incomplete, and may have been billed
)

// TransientError is a provider's failure that a retry may not get.
type TransientError struct {
	Kind FailureKind
	// RetryAfter is the wait that the server asked for, or 0.
	RetryAfter time.Duration
	// RateLimit is what the response's headers said of the account's rate limit.
	RateLimit RateLimit
	Err       error
}

// Error gives the cause.
func (t *TransientError) Error() string { return t.Err.Error() }

// Unwrap returns the cause.
func (t *TransientError) Unwrap() error { return t.Err }

// UnusableError is a failure after the model did its work, such as a garbled reply. The call is not retried, and the provider may bill it.
type UnusableError struct{ Err error }

// Error gives the cause.
func (u *UnusableError) Error() string { return u.Err.Error() }

// Unwrap returns the cause.
func (u *UnusableError) Unwrap() error { return u.Err }

// MaybeBilled reports whether the provider may have done the work of an attempt that failed with err.
func MaybeBilled(err error) bool {
	if t, ok := errors.AsType[*TransientError](err); ok {
		return t.Kind == TimedOut || t.Kind == IncompleteReply
	}
	_, unusable := errors.AsType[*UnusableError](err)
	return unusable
}
