package cluster

import (
	"context"
	"database/sql"
	"fmt"
	"log/slog"
	"time"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverdatabasesql"
	"github.com/riverqueue/river/rivermigrate"
	"github.com/riverqueue/river/rivertype"

	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/store"
)

// DefaultJobTimeout is how long a job may run. Other workers take over a dead worker's jobs
// within a minute after that. River's default is to wait an hour.
const DefaultJobTimeout = 2 * time.Minute

const (
	maxRetryDelay = 30 * time.Second
	// maxJobAttempts is enough for a day of failures at maxRetryDelay.
	maxJobAttempts = 5000
	// ShutdownGrace is how long running jobs and requests get to finish after SIGTERM. Ctrl-C leaves them less.
	ShutdownGrace = 8 * time.Second
)

// WorkTimeout is the part of a job's time limit that its work may use. The last tenth is for storing the result.
func WorkTimeout(jobTimeout time.Duration) time.Duration { return jobTimeout * 9 / 10 }

// Queue is one process's client of the job queue. It can always insert jobs, and runs them only after Start.
type Queue struct {
	client *river.Client[*sql.Tx]
	db     *sql.DB
}

// OpenQueue creates River's tables if they are missing, and returns a client. Give every process the same jobTimeout.
// On SQLite the error is a problem.Problem.
func OpenQueue(ctx context.Context, st *store.Store, handlers Handlers, jobTimeout time.Duration, log *slog.Logger) (*Queue, error) {
	db, pool := st.Postgres()
	if db == nil {
		return nil, problem.New(fmt.Sprintf("workers share their jobs through PostgreSQL, and the store %s is SQLite", st),
			"give every process the same --store postgres://… (or ASSAY_STORE)")
	}
	log = slog.New(warningsOnly{log.Handler()})
	driver := riverdatabasesql.NewWithPgxListener(db, pool)
	migrator, err := rivermigrate.New(driver, &rivermigrate.Config{Logger: log})
	if err == nil {
		err = st.WithMigrationLock(ctx, func() error {
			_, err := migrator.Migrate(ctx, rivermigrate.DirectionUp, nil)
			return err
		})
	}
	if err != nil {
		return nil, fmt.Errorf("creating the queue's tables: %w", err)
	}
	client, err := river.NewClient(driver, &river.Config{
		Workers: handlers.workers(), Logger: log,
		// Nothing is put on this queue, but River starts only with one.
		Queues:     map[string]river.QueueConfig{river.QueueDefault: {MaxWorkers: 1, FetchPollInterval: time.Hour}},
		JobTimeout: jobTimeout, RescueStuckJobsAfter: jobTimeout, SoftStopTimeout: ShutdownGrace,
		MaxAttempts: maxJobAttempts, RetryPolicy: linearBackoff{},
		// River's 100 ms between fetches would leave a worker idle for half of a fast model's call.
		FetchCooldown: 5 * time.Millisecond, CompletedJobRetentionPeriod: 10 * time.Minute,
	})
	return &Queue{client, db}, err
}

// Insert adds jobs to a named queue, as part of tx unless that is nil. A name is
// lower-case letters, digits and underscores, 64 at most.
func (q *Queue) Insert(ctx context.Context, tx *sql.Tx, name string, jobs ...river.JobArgs) (err error) {
	params, options := make([]river.InsertManyParams, len(jobs)), &river.InsertOpts{Queue: name}
	for i, job := range jobs {
		params[i] = river.InsertManyParams{Args: job, InsertOpts: options}
	}
	if tx == nil {
		_, err = q.client.InsertManyFast(ctx, params)
	} else {
		_, err = q.client.InsertManyFastTx(ctx, tx, params)
	}
	return err
}

// Analyze updates PostgreSQL's statistics after a burst of jobs. Autovacuum may take a minute to do so, and until
// then PostgreSQL plans for an empty queue and reads every job at each fetch.
func (q *Queue) Analyze(ctx context.Context) error {
	_, err := q.db.ExecContext(ctx, `ANALYZE (SKIP_LOCKED) river_job (id, queue, state)`)
	return err
}

// Subscribe makes this process work on a named queue's jobs, up to concurrency at once. River fetches when it is
// notified of new jobs, and also once every pollInterval.
func (q *Queue) Subscribe(name string, concurrency int, pollInterval time.Duration) error {
	config := river.QueueConfig{MaxWorkers: min(concurrency, river.QueueNumWorkersMax), FetchPollInterval: pollInterval}
	err := q.client.Queues().Add(name, config)
	if err != nil { // River keeps a queue that failed to start, and would refuse the next Subscribe.
		_ = q.Unsubscribe(context.Background(), name)
	}
	return err
}

// Unsubscribe undoes Subscribe, and returns when the queue's running jobs have finished.
func (q *Queue) Unsubscribe(ctx context.Context, name string) error {
	return q.client.Queues().Remove(ctx, name)
}

// Clear deletes every job of a named queue. River's own delete skips the running
// ones, which would then wait for ever for a retry.
func (q *Queue) Clear(ctx context.Context, name string) error {
	_, err := q.db.ExecContext(ctx, `DELETE FROM river_job WHERE queue = $1`, name)
	return err
}

// Start runs the jobs of subscribed queues, and helps to rescue dead workers' jobs, until ctx ends.
func (q *Queue) Start(ctx context.Context) error { return q.client.Start(ctx) }

// Wait returns once the ctx of Start has ended and running jobs have finished or been put back.
func (q *Queue) Wait() { <-q.client.Stopped() }

// linearBackoff replaces River's back-off, which grows to days.
type linearBackoff struct{}

func (linearBackoff) NextRetry(job *rivertype.JobRow) time.Time {
	return time.Now().Add(min(time.Duration(job.Attempt)*time.Second, maxRetryDelay))
}

// warningsOnly keeps River's routine messages out of the log.
type warningsOnly struct{ slog.Handler }

func (w warningsOnly) Enabled(ctx context.Context, level slog.Level) bool {
	return level >= slog.LevelWarn && w.Handler.Enabled(ctx, level)
}
