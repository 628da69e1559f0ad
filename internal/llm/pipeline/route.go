package pipeline

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/problem"
)

// route holds the client, the price and the rate-limit state of one model.
type route struct {
	name     string
	endpoint llm.Endpoint
	// identity is the endpoint's part of a call's key.
	identity string
	price    func() (llm.Price, bool)
	dial     func() (llm.Asker, error)
	limiter  *providerLimiter
	// limiter.mu guards throttle. The next attempt that the throttle delays holds queueHead, and rejections wakes that attempt.
	throttle   throttle
	queueHead  *semaphore.Weighted
	rejections chan struct{}
	// waiters is cancelled when a call fails with a llm.StopError. limiter.mu guards it, and it is nil until an attempt waits.
	waiters       context.Context
	cancelWaiters context.CancelCauseFunc
	// hasReplied is set once the model has replied, and failuresInRow counts the calls
	// since its last reply that ran out of attempts.
	hasReplied    atomic.Bool
	failuresInRow atomic.Int64
	// extraInputTokens is the most input that the server has billed beyond a call's
	// worst case, as a gateway with a system prompt of its own does.
	extraInputTokens atomic.Int64
}

func (s *Stack) route(name string) (*route, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if r, ok := s.routes[name]; ok {
		return r, nil
	}
	endpoint, err := s.config.Models.Resolve(name)
	if err != nil {
		return nil, err
	}
	if s.limiters[endpoint.ProviderName] == nil {
		s.limiters[endpoint.ProviderName] = newProviderLimiter(endpoint, &s.config)
	}
	r := &route{
		name: name, endpoint: endpoint, limiter: s.limiters[endpoint.ProviderName],
		queueHead: semaphore.NewWeighted(1), rejections: make(chan struct{}, 1),
		identity: eval.Text([]any{endpoint.API, endpoint.BaseURL, endpoint.ModelID(), endpoint.Headers}),
		price:    sync.OnceValues(func() (llm.Price, bool) { return s.config.Models.Price(name) }),
		dial:     sync.OnceValues(func() (llm.Asker, error) { return s.config.Dial(endpoint) }),
	}
	s.routes[name] = r
	return r, nil
}

func (r *route) batcher() (llm.Batcher, error) {
	asker, err := r.dial()
	if err != nil {
		return nil, err
	}
	batcher, ok := asker.(llm.Batcher)
	if !ok {
		return nil, r.noBatchAPIError()
	}
	return batcher, nil
}

func (r *route) noBatchAPIError() error {
	return problem.New(fmt.Sprintf("--batch cannot be used with %s: only the Anthropic and OpenAI batch APIs are supported", r.name),
		"leave out --batch, or choose another model")
}
