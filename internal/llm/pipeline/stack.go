// Package pipeline adds to every model call what a paid call needs. A Stack passes each request through these layers:
//
//	journal ▸ cache ▸ retries ▸ rate limit ▸ budget ▸ provider or batch
//
// The journal keeps every reply of one run. Resuming, batches and the bill are built on it. The cache is shared between runs
// and holds only usable replies. The caller supplies the providers and the storage, through Config.
package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/problem"
)

// Journal is one run's durable key-value record. Get sees every earlier Put, flushed or not. Put overwrites,
// and may return before the value is committed. Keys that start with "app:" belong to the runner.
type Journal interface {
	Get(ctx context.Context, key string) ([]byte, bool, error)
	Put(ctx context.Context, key string, value []byte) error
	Flush(ctx context.Context) error
	Each(ctx context.Context, prefix string, fn func(key string, value []byte) error) error
}

// Cache keeps replies between runs.
type Cache interface {
	Get(ctx context.Context, key string) ([]byte, bool, error)
	Put(ctx context.Context, key, model string, value []byte) error
}

// Limiter is a rate limit that several processes share.
type Limiter interface {
	Wait(ctx context.Context, key string, perMinute float64) error
}

// Config configures a Stack. Cache, Limiter and OnReply may be nil. So may Journal unless batches are sent,
// and Account unless calls are made under a cap.
type Config struct {
	Models llm.Catalog
	Dial   llm.Dial
	// Concurrency bounds the calls in flight, over all models. Below 1 means 1.
	Concurrency int
	Journal     Journal
	Cache       Cache
	// CacheMode is "none", "judge" (every call but a target's; also "") or "all".
	CacheMode  string
	MaxCostUSD *float64
	Account    Account
	// CapResets says that the Account is reset from time to time, so later calls may fit after one has hit the cap.
	CapResets bool
	// OnReply is called with each live reply, whose CostUSD is set.
	OnReply func(ctx context.Context, model string, reply llm.Reply)
	// Batch makes Ask queue calls for RunBatches instead of sending them.
	Batch   bool
	Limiter Limiter
}

// Stack is the Asker of one run. It is safe for concurrent use. Except for batches,
// it keeps nothing in memory about a finished call, so it can run for days.
type Stack struct {
	config Config
	// processID distinguishes this process's journal entries from those of an earlier one.
	processID uint32
	// lastResumption is the highest Resumption in the journal as it was restored.
	lastResumption int
	slots          *semaphore.Weighted
	bill           bill
	budget         budget
	app            appCost
	batches        batchTracker
	dryRun         dryRun
	// flights has a *flight for each call in progress, by its journal key.
	flights sync.Map

	mu       sync.Mutex
	routes   map[string]*route
	limiters map[string]*providerLimiter
	// truncations is by model.
	truncations map[string]Truncation
	// endings is by model, for judges only. A target's unknown endings are stored with its results.
	endings map[string]eval.UnknownEndings
}

// New returns a stack. It dials each model when that model is first checked or called.
func New(config Config) *Stack {
	config.Concurrency = max(1, config.Concurrency)
	return &Stack{
		config: config, processID: rand.Uint32(), slots: semaphore.NewWeighted(int64(config.Concurrency)),
		bill:   bill{models: config.Models, lines: map[billKey]*billLine{}},
		budget: budget{queueHead: semaphore.NewWeighted(1), callEnded: make(chan struct{}, 1)},
		app:    appCost{firstCall: semaphore.NewWeighted(1)},
		dryRun: dryRun{lines: map[billKey]*Estimate{}, seen: map[string]bool{}},
		batches: batchTracker{
			waiting: map[string]*batchItem{}, failed: map[string]error{}, attempts: map[string]int{}, limits: map[string]*queueLimit{},
			knownIDs: map[string]bool{},
		},
		routes: map[string]*route{}, limiters: map[string]*providerLimiter{},
		truncations: map[string]Truncation{}, endings: map[string]eval.UnknownEndings{},
	}
}

// Check finds the problems that would fail every call to these models. It makes no call, and its error is a problem.List.
func (s *Stack) Check(modelNames ...string) error {
	var problems problem.List
	for _, name := range modelNames {
		r, err := s.route(name)
		if err != nil {
			problems.Add(err)
			continue
		}
		_, err = r.dial()
		problems.Add(err)
		problems.Add(s.checkPrice(r))
		// Embeddings are never batched, and here only the model's name shows that it is an embedding model.
		if err == nil && s.config.Batch && !strings.Contains(r.endpoint.Model, "embed") {
			_, err = r.batcher()
			problems.Add(err)
		}
	}
	var distinct problem.List
	for _, p := range problems {
		if !slices.Contains(distinct, p) {
			distinct = append(distinct, p)
		}
	}
	return distinct.Err()
}

// call is one request as it passes through the layers.
type call struct {
	llm.Request
	route *route
	// key is the call's key in the journal. cacheKey is "" if the call must not use the cache.
	key, cacheKey string
	// attempts counts the attempts made so far. Under a cap, reserved is the reservation for the latest one.
	attempts int
	reserved eval.Reservation
}

func (c *call) usable(reply llm.Reply) bool {
	if c.promptWasTruncated(&reply) {
		return false
	}
	if c.Usable != nil {
		return c.Usable(reply)
	}
	return reply.Finish == llm.Finished
}

// reasoningTokenFactor multiplies a request's token limit for a reasoning model.
const reasoningTokenFactor = 4

func (s *Stack) newCall(request llm.Request) (*call, error) {
	r, err := s.route(request.Model)
	if err != nil {
		return nil, err
	}
	c := &call{Request: request, route: r}
	c.Role = cmp.Or(c.Role, eval.JudgeRole)
	c.key, c.cacheKey = requestKeys(r.identity, &c.Request)
	// Reasoning tokens count against a limit that assay chose for the answer alone. The keys still use the smaller limit.
	if r.endpoint.IsReasoning {
		c.MaxTokens *= reasoningTokenFactor
	}
	mode := s.config.CacheMode
	if s.config.Cache == nil || c.Fresh || mode == "none" || c.Role == eval.TargetRole && mode != "all" {
		c.cacheKey = ""
	}
	return c, nil
}

// flight is a call in progress, which equal calls wait for. The singleflight package does not fit: with Do a waiter cannot
// be cancelled, and with DoChan the caller cannot recover from a panic.
type flight struct {
	done  chan struct{}
	reply llm.Reply
	err   error
	// shared is false if the waiters must make the call themselves, because this one was cancelled or queued for a batch.
	shared bool
}

// Ask answers from the first layer that can. Equal requests lead to one call, even when they arrive at the same time.
func (s *Stack) Ask(ctx context.Context, request llm.Request) (llm.Reply, error) {
	c, err := s.newCall(request)
	if err != nil {
		return llm.Reply{}, stopError(err)
	}
	for {
		stored, inProgress := s.flights.LoadOrStore(c.key, &flight{done: make(chan struct{})})
		f := stored.(*flight)
		if !inProgress {
			defer close(f.done)
			defer s.flights.Delete(c.key)
			if f.reply, f.err = s.getReply(ctx, c); f.err == nil {
				f.err = errors.Join(s.recordTruncation(ctx, c, &f.reply), s.recordUnknownEnding(ctx, c, &f.reply))
			}
			f.shared = ctx.Err() == nil && !errors.Is(f.err, llm.ErrPending)
			return f.reply, f.err
		}
		select {
		case <-f.done:
		case <-ctx.Done():
			return llm.Reply{}, ctx.Err()
		}
		if f.shared {
			if f.err == nil && !s.config.Batch {
				s.countDuplicates(c.charge(f.reply, live), 1)
			}
			return f.reply, f.err
		}
	}
}

func (s *Stack) getReply(ctx context.Context, c *call) (llm.Reply, error) {
	earlier, err := s.readEntry(ctx, c.key)
	if err != nil {
		return llm.Reply{}, err
	}
	if earlier != nil && (c.Resumption <= earlier.Resumption || c.usable(earlier.Reply)) {
		return s.replay(ctx, c, earlier)
	}
	if err := s.batches.statusOf(c.key); err != nil {
		return llm.Reply{}, err
	}
	reply, cached, err := s.readCache(ctx, c)
	if err != nil {
		return llm.Reply{}, err
	}
	if cached {
		return s.saveReply(ctx, c, reply, fromCache, earlier)
	}
	if err := s.boundCost(c); err != nil {
		return llm.Reply{}, stopError(err)
	}
	if s.usesBatch(c) {
		return llm.Reply{}, s.enqueue(c)
	}
	// The slot is held until the reply is in the journal, which bounds what a crash can lose.
	if err := s.slots.Acquire(ctx, 1); err != nil {
		return llm.Reply{}, err
	}
	defer s.slots.Release(1)
	if reply, err = s.send(ctx, c); err != nil {
		return llm.Reply{}, err
	}
	if reply, err = s.saveReply(ctx, c, reply, live, earlier); err != nil {
		s.afterFailure(ctx, c, true)
		return llm.Reply{}, err
	}
	s.afterReply(ctx, c, reply)
	return reply, s.writeCache(ctx, c, reply)
}

// stopError wraps err in a llm.StopError, which ends the run.
func stopError(err error) error {
	if _, already := errors.AsType[*llm.StopError](err); already || err == nil {
		return err
	}
	return &llm.StopError{Err: err}
}

// storeError returns an error that ends the run, since it is useless to pay for replies that cannot be stored.
func storeError(doing string, err error) error {
	if err == nil {
		return nil
	}
	return stopError(fmt.Errorf("%s: %w", doing, err))
}
