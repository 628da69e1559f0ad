package model

import (
	"context"
	"errors"
)

// ErrPending is a batch's answer to a request that it has queued. Pass it up
// unchanged: the runner submits the batch and asks again.
var ErrPending = errors.New("the reply is pending in a batch")

// Stop is an error that every further call would meet too: a spent quota, a
// day's Retry-After, the cost cap. It ends the run, which can be resumed. It
// wraps an eval.Problem when the user's input is at fault, as with a wrong key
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
