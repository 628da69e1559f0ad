// Package pipeline wraps the providers in everything that a paid call needs:
//
//	journal ▸ cache ▸ retries ▸ rate limit ▸ budget ▸ provider or batch
//
// The journal keeps every reply of one run, and serves resumption, batches and
// the bill. The cache spans runs and holds only usable replies. The package
// knows neither the providers nor the store; both are handed to it.
package pipeline

import (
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

// Journal is one run's durable record. Get sees every earlier Put, flushed or
// not. Put overwrites, and may write behind. Keys that start with "app:" are
// left to the runner.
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

// Config is what a Stack is made of. Journal, Cache, Limiter and OnReply may be nil, and Account if no call is made under a cap.
type Config struct {
	Models llm.Directory
	Dial   llm.Dial
	// Concurrency bounds the calls in flight, over all models. Below 1 means 1.
	Concurrency int
	Journal     Journal
	Cache       Cache
	// CacheMode is "none", "judge" (every call but a target's; also "") or "all".
	CacheMode  string
	MaxCostUSD *float64
	Account    Account
	// CapRenews says that the Account starts anew from time to time, so a refusal is not for good.
	CapRenews bool
	// OnReply is told of each live reply, with its CostUSD.
	OnReply func(ctx context.Context, model string, reply llm.Reply)
	// Batch queues calls for Settle in place of making them.
	Batch   bool
	Limiter Limiter
}

// Stack is the Asker of one run. It is safe for concurrent use. Outside batches
// it keeps nothing in memory about a finished call, so it may live for days.
type Stack struct {
	config Config
	// processID tells this process's journal entries from those of an earlier one.
	processID uint32
	// lastRedo is the highest Redo in the journal as it was restored.
	lastRedo int
	slots    *semaphore.Weighted
	bill     bill
	budget   budget
	app      appCost
	batches  batchTracker
	dryRun   dryRun
	// flights has a *flight for each call in progress, by its journal key.
	flights sync.Map

	mu       sync.Mutex
	routes   map[string]*route
	limiters map[string]*providerLimiter
	// truncations is by model.
	truncations map[string]Truncation
	// endings is by model, for judges. A target's are on its results.
	endings map[string]eval.Endings
}

// New returns a stack. It dials a model when that is first checked or asked.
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
		truncations: map[string]Truncation{}, endings: map[string]eval.Endings{},
	}
}

// Check finds, with no call, what would fail every call to these models. Its
// error is an problem.List.
func (s *Stack) Check(modelNames ...string) error {
	var problems problem.List
	for _, name := range modelNames {
		r, err := s.route(name)
		if err != nil {
			problems.Add(problem.Position{}, err)
			continue
		}
		_, err = r.dial()
		problems.Add(problem.Position{}, err)
		problems.Add(problem.Position{}, s.checkPrice(r))
		// Embeddings go live even in a batched run, and only the name gives them away here.
		if err == nil && s.config.Batch && !strings.Contains(r.endpoint.Model, "embed") {
			_, err = r.batcher()
			problems.Add(problem.Position{}, err)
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

// call is one request on its way down the layers.
type call struct {
	llm.Request
	route *route
	// key names the call in the journal; cacheKey is "" if the cache is not for it.
	key, cacheKey string
	// attempts counts those made so far.
	attempts int
	// reserved is for the latest of them, under a cap.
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

// reasoningTokenFactor multiplies a request's own token cap for a model that thinks first.
const reasoningTokenFactor = 4

func (s *Stack) newCall(request llm.Request) (*call, error) {
	r, err := s.route(request.Model)
	if err != nil {
		return nil, err
	}
	c := &call{Request: request, route: r}
	if c.Role == "" {
		c.Role = eval.JudgeRole
	}
	c.key, c.cacheKey = requestKeys(r.identity, &c.Request)
	// Thinking counts against a cap that assay chose for the answer alone. The keys stay those of the smaller cap.
	if r.endpoint.Reasons {
		c.MaxTokens *= reasoningTokenFactor
	}
	mode := s.config.CacheMode
	if s.config.Cache == nil || c.Fresh || mode == "none" || c.Role == eval.TargetRole && mode != "all" {
		c.cacheKey = ""
	}
	return c, nil
}

// flight is a call in progress, which equal calls wait for.
type flight struct {
	done  chan struct{}
	reply llm.Reply
	err   error
	// shared is false when the outcome says nothing about the callers that waited.
	shared bool
}

// Ask answers from the first layer that can. Equal requests are one call, also
// when they come together.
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
	if earlier != nil && (c.Redo <= earlier.Redo || c.usable(earlier.Reply)) {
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

// stopError makes err end the run.
func stopError(err error) error {
	if _, already := errors.AsType[*llm.Stop](err); already || err == nil {
		return err
	}
	return &llm.Stop{Err: err}
}

// storeError ends the run, since paying for replies that cannot be kept helps nobody.
func storeError(doing string, err error) error {
	if err == nil {
		return nil
	}
	return stopError(fmt.Errorf("%s: %w", doing, err))
}
