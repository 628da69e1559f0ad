package production

import (
	"cmp"
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/assay/assay/internal/cluster"
	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/llm/pipeline"
	"github.com/assay/assay/internal/suite"
)

// cachePrefix marks the cached judge replies for a suite's events. They may quote an event, so they expire with the events.
func cachePrefix(suite string) string { return "online:" + eval.Fingerprint(suite) + ":" }

// newPipeline returns the pipeline to a suite's judges, with the cache, the rate limit and the daily budget that all processes share.
func newPipeline(o Options, s *suite.Suite) *pipeline.Stack {
	st := o.Env.Store
	account := st.DailyAccount(s.Name)
	count := func(ctx context.Context, name string, reply llm.Reply) {
		usd := *cmp.Or(reply.CostUSD, new(0.0))
		o.Metrics.recordJudgeCall(s.Name, name, reply)
		if s.Online.MaxCostPerDay == nil && usd > 0 {
			// With no cap nothing was reserved. If this fails the day's total is low, and the reply is still good.
			_ = cluster.Retry(ctx, func() error { return account.AddSpent(ctx, time.Now(), usd) })
		}
	}
	return pipeline.New(pipeline.Config{
		Models: s.Models, Dial: o.Env.Dial, Concurrency: s.MaxConcurrency, OnReply: count,
		MaxCostUSD: s.Online.MaxCostPerDay, Account: cluster.Account{Account: account}, CapResets: true,
		Cache: cluster.Cache{Store: st, Prefix: cachePrefix(s.Name)}, CacheMode: s.Cache, Limiter: cluster.Limiter{Store: st},
	})
}

// eventAsker makes the model calls for one event. An error that would stop a run, such as a spent quota, fails only
// this event's score: the monitor continues, and raises an alert.
type eventAsker struct {
	stack      *pipeline.Stack
	overBudget atomic.Bool
}

func (a *eventAsker) Ask(ctx context.Context, request llm.Request) (llm.Reply, error) {
	reply, err := a.stack.Ask(ctx, request)
	_, stops := errors.AsType[*llm.StopError](err)
	switch {
	case errors.Is(err, pipeline.ErrCostCap):
		a.overBudget.Store(true)
		err = errors.New(err.Error())
	case errors.Is(err, cluster.ErrStoreDown):
		err = &llm.StopError{Err: err}
	case stops: // Keep the text, but drop the llm.StopError.
		err = errors.New(err.Error())
	}
	return reply, err
}
