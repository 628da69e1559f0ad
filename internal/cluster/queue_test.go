package cluster

import (
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"testing"

	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/internal/testkit"
	"github.com/assay/assay/internal/testkit/pgtest"
)

func TestAFailedJobIsRetried(t *testing.T) {
	t.Parallel()
	pgtest.OnBothStores(t, func(t *testing.T, location string) {
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		st := testkit.Must(store.Open(ctx, location))
		defer st.Close()
		var attempts atomic.Int32
		done := make(chan int64, 1)
		q, err := OpenQueue(ctx, st, Handlers{
			ScoreEvent: func(_ context.Context, job ScoreEvent) error {
				if attempts.Add(1) == 1 {
					return errors.New("not yet")
				}
				done <- job.EventID
				return nil
			},
		}, DefaultJobTimeout, slog.New(slog.DiscardHandler))
		if db, _ := st.Postgres(); db == nil {
			if _, explained := problem.As(err); !explained {
				t.Errorf("a queue on SQLite: %v", err)
			}
			return
		}
		if err != nil {
			t.Fatal(err)
		}
		err = errors.Join(q.Insert(ctx, nil, "others", ScoreEvent{1}), q.Insert(ctx, nil, "ours", ScoreEvent{2}))
		testkit.Check(errors.Join(err, q.Start(ctx), q.Subscribe("ours", 2, taskPollInterval)))
		if id := <-done; id != 2 || attempts.Load() != 2 {
			t.Errorf("job %d was done after %d attempts, want job 2 after two", id, attempts.Load())
		}
		stop()
		q.Wait()
	})
}
