package layers

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/model"
)

// route is the way to one model.
type route struct {
	name     string
	endpoint model.Endpoint
	// identity is the endpoint's part of a call's key.
	identity string
	price    func() (model.Price, bool)
	dial     func() (model.Asker, error)
	pace     *pace
	// answered is set once the model has replied, and givenUp counts the calls
	// since its last reply that ran out of attempts.
	answered atomic.Bool
	givenUp  atomic.Int64
	// hiddenTokens is the most input that the server has billed beyond a call's
	// worst case, as a gateway with a system prompt of its own does.
	hiddenTokens atomic.Int64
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
	if s.paces[endpoint.ProviderName] == nil {
		s.paces[endpoint.ProviderName] = newPace(endpoint, s.config.Limiter)
	}
	r := &route{
		name: name, endpoint: endpoint, pace: s.paces[endpoint.ProviderName],
		identity: eval.Text([]any{endpoint.API, endpoint.BaseURL, endpoint.Model, endpoint.Headers}),
		price:    sync.OnceValues(func() (model.Price, bool) { return s.config.Models.Price(name) }),
		dial:     sync.OnceValues(func() (model.Asker, error) { return s.config.Dial(endpoint) }),
	}
	s.routes[name] = r
	return r, nil
}

func (r *route) batcher() (model.Batcher, error) {
	asker, err := r.dial()
	if err != nil {
		return nil, err
	}
	batcher, ok := asker.(model.Batcher)
	if !ok {
		return nil, eval.Problem{
			Cause: fmt.Sprintf("--batch cannot be used with %s: only the Anthropic and OpenAI batch APIs are supported", r.name),
			Fix:   "leave out --batch, or choose another model",
		}
	}
	return batcher, nil
}

// pace spaces the attempts at one provider, over all its models.
type pace struct {
	turn func(context.Context) error // nil without a rate limit

	mu    sync.Mutex
	until time.Time
}

func newPace(endpoint model.Endpoint, shared Limiter) *pace {
	perMinute := endpoint.RequestsPerMinute
	switch {
	case perMinute <= 0:
		return &pace{}
	case shared != nil:
		key := endpoint.ProviderName + ":" + eval.Fingerprint(endpoint.BaseURL)
		return &pace{turn: func(ctx context.Context) error { return shared.Wait(ctx, key, perMinute) }}
	}
	return &pace{turn: rate.NewLimiter(rate.Limit(perMinute/60), 1).Wait}
}

// pause holds back every call, since a provider's Retry-After is about the
// account and not about the call that met it.
func (p *pace) pause(d time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if until := time.Now().Add(d); until.After(p.until) {
		p.until = until
	}
}

func (p *pace) wait(ctx context.Context) error {
	p.mu.Lock()
	until := p.until
	p.mu.Unlock()
	if err := sleep(ctx, time.Until(until)); err != nil || p.turn == nil {
		return err
	}
	return p.turn(ctx)
}

func sleep(ctx context.Context, d time.Duration) error {
	if d > 0 {
		select {
		case <-time.After(d):
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}
