package runner

import (
	"context"
	"errors"
	"iter"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/model"
)

// Work may run ahead of the oldest unfinished sample by this many samples, or
// by this much text if that comes first. That bounds memory on any dataset.
const (
	windowSamples = 1024
	windowBytes   = 32 << 20
)

// task is one sample on its way through the pipeline.
type task struct {
	c      *eval.Case
	index  int // among the case's draws, or the caller's own numbering
	result eval.Result
	err    error
	weight int64
	done   chan struct{}
}

// errAbandoned marks a task that was never started because the pass had ended.
var errAbandoned = errors.New("abandoned")

// inOrder does tasks on several goroutines and hands the finished ones to
// collect in their own order. After an error it starts no more, but lets those
// in flight finish: they are paid for. Tasks pending in a batch are passed over.
func inOrder(ctx context.Context, workers int, tasks iter.Seq2[*task, error], do func(*task) (eval.Result, error), collect func(*task) error) error {
	window := max(windowSamples, 2*workers)
	todo, ordered := make(chan *task, window), make(chan *task, window)
	room := semaphore.NewWeighted(windowBytes)
	var failure atomic.Pointer[error]
	fail := func(err error) {
		if err != nil && !errors.Is(err, model.ErrPending) {
			failure.CompareAndSwap(nil, &err)
		}
	}
	var group sync.WaitGroup
	group.Go(func() {
		defer close(ordered)
		defer close(todo)
		for t, err := range tasks {
			if err == nil {
				t.weight, t.done = min(weigh(t.c.Fields), windowBytes/2), make(chan struct{})
				err = room.Acquire(ctx, t.weight)
			}
			if fail(err); failure.Load() != nil {
				return
			}
			ordered <- t
			todo <- t
		}
	})
	for range workers {
		group.Go(func() {
			for t := range todo {
				t.err = errAbandoned
				if fail(ctx.Err()); failure.Load() == nil {
					t.result, t.err = do(t)
					fail(t.err)
				}
				close(t.done)
			}
		})
	}
	for t := range ordered {
		<-t.done
		if t.err == nil {
			fail(collect(t))
		}
		room.Release(t.weight)
	}
	group.Wait()
	if err := failure.Load(); err != nil {
		return *err
	}
	return nil
}

// weigh estimates the bytes that a JSON value holds.
func weigh(value any) int64 {
	size := int64(16)
	switch v := value.(type) {
	case string:
		size += int64(len(v))
	case []any:
		for _, entry := range v {
			size += weigh(entry)
		}
	case map[string]any:
		for _, entry := range v {
			size += weigh(entry)
		}
	}
	return size
}
