package cluster

import (
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"testing"

	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/internal/testkit/pgtest"
)

func TestAFailedJobIsRetried(t *testing.T) {
	t.Parallel()
	pgtest.Both(t, func(t *testing.T, location string) {
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		st, err := store.Open(ctx, location)
		if err != nil {
			t.Fatal(err)
		}
		defer st.Close()
		var tries atomic.Int32
		done := make(chan int64, 1)
		q, err := OpenQueue(ctx, st, QueueOptions{Log: slog.New(slog.DiscardHandler), Handlers: Handlers{
			ScoreEvent: func(_ context.Context, job ScoreEvent) error {
				if tries.Add(1) == 1 {
					return errors.New("not yet")
				}
				done <- job.EventID
				return nil
			},
		}})
		if db, _ := st.Postgres(); db == nil {
			if _, explained := problem.As(err); !explained {
				t.Errorf("a queue on SQLite: %v", err)
			}
			return
		}
		if err != nil {
			t.Fatal(err)
		}
		err = errors.Join(q.Insert(ctx, nil, "others", ScoreEvent{1}), q.Insert(ctx, nil, "ours", ScoreEvent{2}), q.Start(ctx), q.Subscribe("ours", 2))
		if err != nil {
			t.Fatal(err)
		}
		if id := <-done; id != 2 || tries.Load() != 2 {
			t.Errorf("job %d was done after %d tries, want job 2 after two", id, tries.Load())
		}
		stop()
		q.Wait()
	})
}
