package app

import (
	"context"
	"log/slog"
	"testing"
	"time"

	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/production"
	"github.com/assay/assay/internal/runner"
	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/internal/testkit"
	"github.com/assay/assay/internal/testkit/pgtest"
)

func TestWorkAnswersARunOnPostgreSQLAndRefusesSQLite(t *testing.T) {
	t.Parallel()
	pgtest.OnBothStores(t, func(t *testing.T, location string) {
		ctx, stop := context.WithTimeout(t.Context(), time.Minute)
		defer stop()
		st := testkit.Must(store.Open(ctx, location))
		defer st.Close()
		worker, err := NewWorker(ctx, production.Options{
			Env: runner.Env{Store: st}, Log: slog.New(slog.DiscardHandler), Metrics: production.NewMetrics(), JobTimeout: time.Minute,
		})
		if db, _ := st.Postgres(); db == nil {
			_, explained := problem.As(err)
			testkit.Equal(t, "SQLite is refused with a fix", explained, true)
			return
		}
		testkit.Check(err)
		testkit.Check(st.OpenDistributedRun(ctx, "run_1", "r", []byte(`{"Run": {"assay_version": "another"}}`)))
		answered := make(chan bool, 1)
		go func() {
			defer stop()
			var workers []store.WorkerStatus
			for ; len(workers) == 0 && ctx.Err() == nil; time.Sleep(10 * time.Millisecond) {
				workers, _ = st.WorkerStatuses(ctx, "run_1")
			}
			answered <- len(workers) == 1
		}()
		if err := worker.Work(ctx); err != nil || !<-answered {
			t.Errorf("the worker did not answer the run, or failed: %v", err)
		}
	})
}
