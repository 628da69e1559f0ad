package production

import (
	"context"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/assay/assay/internal/interrupt"
)

// grace is how long events that are being scored, and requests, get to finish after SIGTERM. Ctrl-C leaves them less.
const grace = 8 * time.Second

// scoreFromSQLite scores a SQLite store's waiting events until ctx ends. The rows are the
// queue, so those that a crash left are simply the first. wake says that there are more.
func (sc *eventScorer) scoreFromSQLite(ctx context.Context, wake <-chan struct{}) {
	working, abort := context.WithCancel(context.WithoutCancel(ctx))
	defer abort()
	defer interrupt.OnOverdue(abort)()
	context.AfterFunc(ctx, func() { time.AfterFunc(grace, abort) })
	var running errgroup.Group
	running.SetLimit(sc.suite.MaxConcurrency)
	var failed atomic.Bool
	for after := int64(0); ctx.Err() == nil; {
		events, err := sc.store.WaitingEvents(ctx, sc.suite.Name, after, 4*sc.suite.MaxConcurrency)
		warn(ctx, sc.log, err)
		for i := 0; i < len(events) && ctx.Err() == nil; i++ {
			after = events[i].ID
			running.Go(func() error {
				if err := sc.scoreAndSave(working, events[i]); err != nil {
					failed.Store(true)
					warn(working, sc.log, err)
				}
				return nil
			})
		}
		if len(events) > 0 {
			continue
		}
		select {
		case <-ctx.Done():
		case <-wake:
		case <-time.After(time.Second):
		}
		if failed.Swap(false) { // Start over, once nothing in flight could be taken twice.
			_ = running.Wait()
			after = 0
		}
	}
	_ = running.Wait()
}
