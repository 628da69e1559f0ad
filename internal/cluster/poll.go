package cluster

import (
	"context"
	"log/slog"
	"time"
)

// IdlePollInterval is how often an idle worker checks the store for work, in case it missed a notification.
const IdlePollInterval = 5 * time.Second

// Poll calls task until ctx ends. task returns the time from the start of this call to the next, and a value on wake,
// which may be nil, cuts that time short. Poll logs only the first of consecutive errors.
func Poll(ctx context.Context, log *slog.Logger, wake <-chan struct{}, task func(context.Context) (time.Duration, error)) {
	for failing := false; ctx.Err() == nil; {
		began := time.Now()
		interval, err := task(ctx)
		if !failing {
			WarnRetry(ctx, log, err)
		}
		failing = err != nil
		select {
		case <-time.After(interval - time.Since(began)):
		case <-wake:
		case <-ctx.Done():
		}
	}
}

// Wake sends on each channel, unless a value already waits there. Give each channel a buffer of one.
func Wake(channels ...chan<- struct{}) {
	for _, wake := range channels {
		select {
		case wake <- struct{}{}:
		default:
		}
	}
}

// WarnRetry logs the error, if any, of an operation that will be retried. It logs nothing once ctx has ended.
func WarnRetry(ctx context.Context, log *slog.Logger, err error) {
	if err != nil && ctx.Err() == nil {
		log.Warn("will try again", "cause", err)
	}
}
