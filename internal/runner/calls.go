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

// Env is what the runner reaches the outside through.
type Env struct {
	Store *store.Store
	Dial  llm.Dial
	// Version is the build's version, which run files record.
	Version string
}

// Spending limits what calls cost.
type Spending struct {
	// MaxCostUSD is a hard cap, or nil for none.
	MaxCostUSD *float64
	// SharedCap, if not nil, makes that one cap for all the calls that are opened with it.
	SharedCap *SharedCap
	// Batch sends calls through the providers' batch APIs.
	Batch bool
}

// NewID returns an id for a run or comparison; ids sort by time.
func NewID(now time.Time) string {
	return now.UTC().Format("20060102-150405-") + strings.ToLower(rand.Text()[:6])
}

// Calls is the way to a suite's models, with every reply kept in a journal.
type Calls struct {
	*pipeline.Stack
	journal *store.Journal
	account *store.Account
	// earlierUsage is the bill of a finished run that is being resumed.
	earlierUsage  []eval.Usage
	batch, capped bool
	// AllowExit lets a signal end the process before Close, once all that was paid for is stored.
	AllowExit func()
}

// OpenCalls opens the journal with this id, and takes up the bill and the open
// batches that it already holds. It refuses models that cannot be called.
// The caller holds the id's lock, so calls that are still reserved were lost.
func OpenCalls(ctx context.Context, env Env, s *suite.Suite, id string, spending Spending, models []string) (*Calls, error) {
	if err := env.Store.AbandonShares(ctx, id); err != nil {
		return nil, err
	}
	journal, err := env.Store.Journal(ctx, id, s.MaxConcurrency)
	if err != nil {
		return nil, err
	}
	account := env.Store.Account(id, spending.SharedCap.groupName(id))
	config := stackConfig(env, s, spending)
	config.Journal, config.Account = journal, account
	calls := &Calls{Stack: pipeline.New(config), journal: journal, account: account, batch: spending.Batch, capped: spending.MaxCostUSD != nil}
	if err = calls.Check(models...); err == nil {
		err = errors.Join(calls.Restore(ctx), calls.RestoreTruncations(ctx))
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

// NewEstimator returns a stack for Job.Estimate, which sees the cache and calls nothing.
func NewEstimator(env Env, s *suite.Suite, spending Spending) *pipeline.Stack {
	return pipeline.New(stackConfig(env, s, spending))
}

// NewResumeEstimator is NewEstimator for going on with a run, whose journal it also sees.
func NewResumeEstimator(ctx context.Context, env Env, s *suite.Suite, spending Spending, runID string) (*pipeline.Stack, error) {
	journal, err := env.Store.Journal(ctx, runID, 1) // never written, so there is nothing to close
	config := stackConfig(env, s, spending)
	config.Journal = journal
	return pipeline.New(config), err
}

func stackConfig(env Env, s *suite.Suite, spending Spending) pipeline.Config {
	return pipeline.Config{
		Models: s.Models, Dial: env.Dial, Concurrency: s.MaxConcurrency,
		Cache: env.Store.Cache(), CacheMode: s.Cache,
		MaxCostUSD: spending.MaxCostUSD, Batch: spending.Batch,
	}
}

// Rounds fills the journal through batches. Each round, ask puts every question
// that it can; those that were queued are submitted and awaited. Once it
// returns, the same questions get their answers at once. Without batches it
// does nothing.
func (c *Calls) Rounds(ctx context.Context, pass func() error, progress func(round, done, total int)) error {
	for round := 1; c.batch; round++ {
		if err := pass(); err != nil {
			return err
		}
		if c.Pending() == 0 {
			break
		}
		if err := c.Settle(ctx, func(done, total int) { progress(round, done, total) }); err != nil {
			return err
		}
	}
	return nil
}

// Answer runs ask until it has its answers: once, or with batches once a round.
func (c *Calls) Answer(ctx context.Context, pass func() error) error {
	if !c.batch {
		return pass()
	}
	return c.Rounds(ctx, pass, func(int, int, int) {})
}

// Close commits the journal, even when ctx has ended.
func (c *Calls) Close(ctx context.Context) error {
	defer c.AllowExit()
	return c.journal.Close(context.WithoutCancel(ctx))
}

// Redoing returns an Asker that asks anew where an earlier process got a reply of no use. It is a pairwise.Warner.
func (c *Calls) Redoing() llm.Asker {
	return askerWithWarnings{retryUnusable{c.Stack, c.NextRedo()}, c}
}

type askerWithWarnings struct {
	llm.Asker
	calls *Calls
}

func (r askerWithWarnings) Warnings() []string { return r.calls.Findings().Warnings() }
