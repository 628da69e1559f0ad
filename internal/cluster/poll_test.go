package cluster

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/runner"
	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/internal/suite"
	"github.com/assay/assay/internal/testkit"
	"github.com/assay/assay/internal/testkit/pgtest"
)

func TestPollWaitsUnlessWoken(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		ctx, stop := context.WithTimeout(t.Context(), 13*time.Second)
		defer stop()
		began, wake := time.Now(), make(chan struct{}, 1)
		time.AfterFunc(7*time.Second, func() { Wake(wake) })
		var seconds []float64
		var logged strings.Builder
		Poll(ctx, slog.New(slog.NewTextHandler(&logged, nil)), wake, func(context.Context) (time.Duration, error) {
			seconds = append(seconds, time.Since(began).Seconds())
			return 5 * time.Second, errors.New("down")
		})
		testkit.Equal(t, "the times of the calls", seconds, []float64{0, 5, 7, 12})
		testkit.Equal(t, "warnings", strings.Count(logged.String(), "down"), 1)
	})
}

// Nothing polls here, so only a notification or a new connection can end a wait.
func TestWorkersAreNotifiedOfRunsAndOtherwiseWait(t *testing.T) {
	t.Parallel()
	location := pgtest.NewDatabase(t)
	ctx, stop := context.WithCancel(t.Context())
	env := runner.Env{Store: testkit.Must(store.Open(ctx, location))}
	defer env.Store.Close()
	var listening sync.WaitGroup
	defer listening.Wait()
	defer stop()
	wake := make(chan struct{}, 1)
	listening.Go(func() { env.Store.ListenForWork(ctx, func() { Wake(wake) }) })
	awaitWake := func(after string) {
		select {
		case <-wake:
		case <-time.After(time.Minute):
			t.Fatalf("the worker was not woken after %s", after)
		}
	}
	awaitWake("connecting")

	s := testkit.Must(suite.Load(testkit.Write(t, t.TempDir(), "suite.yaml", "metrics: [exact_match]"), nil))
	defer s.Close()
	for range 2 { // The second run is announced on a new connection.
		c := testkit.Must(NewCoordinator(ctx, env, &runner.Job{Suite: s}, CoordinatorOptions{}))
		testkit.Check(c.publish(ctx, &eval.Run{ID: "r"}, ""))
		awaitWake("a run opened")
		testkit.Check(c.Close())
		awaitWake("a run closed")
		pgtest.Exec(t, location,
			`SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = current_database() AND query LIKE 'LISTEN %'`)
		awaitWake("its connection broke")
	}
	testkit.Equal(t, "an idle worker's wait", testkit.Must((&Worker{Env: env}).syncSessions(ctx)), IdlePollInterval)
}
