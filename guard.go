package assay

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"strings"
	"time"
)

const (
	// functionTimeout limits one call of a target or a metric.
	functionTimeout = 2 * time.Minute
	// returnTimeout is how long a function has to return once its context has ended.
	returnTimeout = time.Second
)

// guard calls a user's function. It returns an error if the function panics, ends its goroutine as t.Fatal does, or outlives its context.
// In the last case the function is left running, since Go cannot stop it.
func guard[T any](ctx context.Context, call func(context.Context) (T, error)) (T, error) {
	ctx, cancel := context.WithTimeout(ctx, functionTimeout)
	defer cancel()
	type outcome struct {
		value T
		err   error
	}
	done := make(chan outcome, 1)
	go func() {
		o := outcome{err: errors.New("the function ended its goroutine, as t.Fatal and t.Skip do; return an error instead")}
		defer func() {
			if cause := recover(); cause != nil {
				o.err = fmt.Errorf("the function panicked%s: %v", panicPlace(), cause)
			}
			done <- o
		}()
		o.value, o.err = call(ctx)
	}()
	select {
	case o := <-done:
		return o.value, o.err
	case <-ctx.Done():
	}
	select {
	case o := <-done:
		return o.value, o.err
	case <-time.After(returnTimeout):
		return *new(T), fmt.Errorf("the function did not return when its context ended: %w", context.Cause(ctx))
	}
}

// panicPlace returns " at FILE:LINE" for the code that panicked. Call it directly from the deferred function that recovered.
func panicPlace() string {
	const skip = 3 // runtime.Callers, this function and the deferred one
	callers := make([]uintptr, 16)
	frames := runtime.CallersFrames(callers[:runtime.Callers(skip, callers)])
	for frame, more := frames.Next(); more; frame, more = frames.Next() {
		if !strings.HasPrefix(frame.Function, "runtime.") && !strings.HasPrefix(frame.Function, "internal/runtime/") {
			return fmt.Sprintf(" at %s:%d", filepath.Base(frame.File), frame.Line)
		}
	}
	return ""
}
