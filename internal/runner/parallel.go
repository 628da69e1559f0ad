package runner

import (
	"context"
	"errors"
	"iter"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
)

// These limit the number and the text of the samples that are queued or in flight, and separately of the finished
// ones that wait in memory to be stored in order. So memory stays bounded on any dataset.
const (
	windowSamples = 1024
	windowBytes   = 32 << 20
)

// task is the work on one sample.
type task struct {
	c         *eval.Case
	index     int // the repeat number, or for forEachCase the position in its list
	sequence  int // among all the tasks of the pass
	caseBytes int64
	result    eval.Result
	reused    bool // the result is from before the run was resumed
}

// inParallel runs do for each task on several goroutines, and passes the finished tasks to collect one at a time. After an error it starts
// no more tasks, but lets those in flight finish, since they are paid for. A task that waits for a batch is not collected.
func (x *Execution) inParallel(
	ctx context.Context, tasks iter.Seq2[*task, error], do func(*task) (eval.Result, error), collect func(*task) error,
) error {
	workers := x.job.concurrency()
	todo, finished := make(chan *task, windowSamples/2), make(chan *task, windowSamples/2)
	memory := semaphore.NewWeighted(windowBytes)
	// This context only records the first error. It cancels no task.
	failed, setFailure := context.WithCancelCause(context.Background())
	defer setFailure(nil)
	fail := func(err error) {
		if err != nil && !errors.Is(err, llm.ErrPending) {
			setFailure(err)
		}
	}
	var group sync.WaitGroup
	group.Go(func() {
		defer close(todo)
		sequence := 0
		for t, err := range tasks {
			if err == nil {
				t.sequence, t.caseBytes = sequence, min(estimateBytes(t.c.Fields), windowBytes/4)
				err = memory.Acquire(ctx, t.caseBytes)
			}
			if fail(err); failed.Err() != nil {
				return
			}
			todo <- t
			sequence++
		}
	})
	succeeds := func(t *task) bool {
		if fail(ctx.Err()); failed.Err() != nil {
			return false
		}
		defer x.inFlight.track(t)()
		var err error
		t.result, err = do(t)
		fail(err)
		return err == nil
	}
	for range workers {
		group.Go(func() {
			for t := range todo {
				if succeeds(t) {
					finished <- t
				} else {
					memory.Release(t.caseBytes)
				}
			}
		})
	}
	go func() {
		group.Wait()
		close(finished)
	}()
	for t := range finished {
		fail(collect(t))
		memory.Release(t.caseBytes)
	}
	return context.Cause(failed)
}

// estimateBytes estimates the bytes that a JSON value holds.
func estimateBytes(value any) int64 {
	size := int64(16)
	switch v := value.(type) {
	case string:
		size += int64(len(v))
	case []any:
		for _, entry := range v {
			size += estimateBytes(entry)
		}
	case map[string]any:
		for _, entry := range v {
			size += estimateBytes(entry)
		}
	}
	return size
}
