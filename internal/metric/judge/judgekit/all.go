package judgekit

import (
	"context"
	"errors"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/assay/assay/internal/llm"
)

// JudgeAll judges every item, at most limit at a time, and returns the verdicts in order. It stops at the first error, except for
// llm.ErrPending. It returns that only after every item has been tried, so that all the requests join one batch. progress
// may be nil, and is called from several goroutines.
func JudgeAll[I, V any](
	ctx context.Context, items []I, limit int, progress func(done, total int), judge func(context.Context, I) (V, error),
) ([]V, error) {
	verdicts := make([]V, len(items))
	group, inner := errgroup.WithContext(ctx)
	group.SetLimit(max(1, limit))
	var done atomic.Int64
	var pending atomic.Bool
	for i := 0; i < len(items) && inner.Err() == nil; i++ {
		group.Go(func() (err error) {
			// Calls in flight are paid for, so they get ctx and finish even after another has failed.
			verdicts[i], err = judge(ctx, items[i])
			if errors.Is(err, llm.ErrPending) {
				pending.Store(true)
				return nil
			}
			if err == nil && progress != nil {
				progress(int(done.Add(1)), len(items))
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	if pending.Load() && ctx.Err() == nil {
		return nil, llm.ErrPending
	}
	return verdicts, ctx.Err()
}
