package runner

import (
	"context"
	"crypto/rand"
	"errors"
	"strings"
	"time"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/interrupt"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/llm/pipeline"
	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/internal/suite"
)

// Env holds the runner's connections to the outside: the store and the model providers.
type Env struct {
	Store *store.Store
	Dial  llm.Dial
	// Version is the build's version, which run files record.
	Version string
}

// CostOptions holds the options that control what calls cost.
type CostOptions struct {
	// MaxCostUSD is a hard cap, or nil for none.
	MaxCostUSD *float64
	// SharedCap, if not nil, applies MaxCostUSD to the total of all the Calls that are opened with it.
	SharedCap *SharedCap
	// Batch sends calls through the providers' batch APIs.
	Batch bool
}

// NewID returns an id for a run or comparison; ids sort by time.
func NewID(now time.Time) string {
	return now.UTC().Format("20060102-150405-") + strings.ToLower(rand.Text()[:6])
}

// Calls makes the calls to a suite's models, and keeps every reply in a journal.
type Calls struct {
	*pipeline.Stack
	journal *store.Journal
	account *store.Account
	// earlierUsage is what a finished run had spent before it was resumed.
	earlierUsage  []eval.Usage
	batch, capped bool
	// AllowExit lets a signal end the process before Close. Call it once everything that was paid for is stored.
	AllowExit func()
}

// OpenCalls opens the journal with this id, and restores the spending and the open batches that it holds. It fails if one of models
// cannot be called. The caller must hold the id's lock, so any call that is still reserved counts as lost.
func OpenCalls(ctx context.Context, env Env, s *suite.Suite, id string, spending CostOptions, models []string) (*Calls, error) {
	if err := env.Store.ExpireDistributedRuns(ctx, id); err != nil {
		return nil, err
	}
	journal, err := env.Store.Journal(ctx, id, s.MaxConcurrency)
	if err != nil {
		return nil, err
	}
	account := env.Store.Account(id, spending.SharedCap.groupName(id))
	config := stackConfig(env, s, spending)
	config.Journal, config.Account = journal, account
	calls := &Calls{
		Stack: pipeline.New(config), journal: journal, account: account, batch: spending.Batch, capped: spending.MaxCostUSD != nil,
	}
	if err = calls.Check(models...); err == nil {
		err = calls.Restore(ctx)
	}
	if err == nil {
		err = calls.openAccount(ctx, env.Store, s.Models, id)
	}
	if err != nil {
		return nil, errors.Join(err, journal.Close(ctx))
	}
	calls.AllowExit = interrupt.Hold()
	return calls, nil
}

// NewEstimator returns a stack for Job.Estimate. It reads the cache and calls no model.
func NewEstimator(env Env, s *suite.Suite, spending CostOptions) *pipeline.Stack {
	return pipeline.New(stackConfig(env, s, spending))
}

// NewResumeEstimator is NewEstimator for a run that is to be resumed. It also reads that run's journal.
func NewResumeEstimator(ctx context.Context, env Env, s *suite.Suite, spending CostOptions, runID string) (*pipeline.Stack, error) {
	journal, err := env.Store.Journal(ctx, runID, 1) // never written, so there is nothing to close
	config := stackConfig(env, s, spending)
	config.Journal = journal
	return pipeline.New(config), err
}

func stackConfig(env Env, s *suite.Suite, spending CostOptions) pipeline.Config {
	return pipeline.Config{
		Models: s.Models, Dial: env.Dial, Concurrency: s.MaxConcurrency,
		Cache: env.Store.Cache(), CacheMode: s.Cache,
		MaxCostUSD: spending.MaxCostUSD, Batch: spending.Batch,
	}
}

// RunBatchRounds fills the journal through the providers' batch APIs, and does nothing unless the calls are batched. In each
// round, pass makes every call that it can, and the queued ones are submitted and awaited. Afterwards the journal answers them at once.
func (c *Calls) RunBatchRounds(ctx context.Context, pass func() error, progress func(round, done, total int)) error {
	for round := 1; c.batch; round++ {
		if err := pass(); err != nil {
			return err
		}
		if c.Pending() == 0 {
			break
		}
		if err := c.RunBatches(ctx, func(done, total int) { progress(round, done, total) }); err != nil {
			return err
		}
	}
	return nil
}

// RunUntilAnswered runs pass until all its calls have replies: once, or once in each round if the calls are batched.
func (c *Calls) RunUntilAnswered(ctx context.Context, pass func() error) error {
	if !c.batch {
		return pass()
	}
	return c.RunBatchRounds(ctx, pass, func(int, int, int) {})
}

// Close commits the journal, even when ctx has ended.
func (c *Calls) Close(ctx context.Context) error {
	defer c.AllowExit()
	return c.journal.Close(context.WithoutCancel(ctx))
}

// RetryingUnusable returns an Asker that calls the model again where an earlier process stored an unusable reply. It is a pairwise.Warner.
func (c *Calls) RetryingUnusable() llm.Asker {
	return askerWithWarnings{retryUnusable{c.Stack, c.NextResumption()}, c}
}

type askerWithWarnings struct {
	llm.Asker
	calls *Calls
}

func (r askerWithWarnings) Warnings() []string { return r.calls.Diagnostics().Warnings() }
