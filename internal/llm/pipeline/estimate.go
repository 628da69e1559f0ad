package pipeline

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
)

// likelyAppOutput is the assumed longest output, in tokens, of a target that has no token limit.
const likelyAppOutput = 1024

// Range is a quantity that is known only to lie between two values.
type Range[T int | float64] struct {
	Low  T `json:"low"`
	High T `json:"high"`
}

func (r *Range[T]) add(low, high T) { r.Low, r.High = r.Low+low, r.High+high }

// Estimate is the calls that a run would make to one model in one role.
type Estimate struct {
	Role         eval.Role  `json:"role"`
	Model        string     `json:"model"`
	Calls        Range[int] `json:"calls"`
	InputTokens  Range[int] `json:"input_tokens"`
	OutputTokens Range[int] `json:"output_tokens"`
	// CostUSD is nil where the price is unknown.
	CostUSD *Range[float64] `json:"cost_usd"`
	// Cached counts the requests that are already answered, or equal to another, and so free.
	Cached int `json:"cached"`
	// MayBeCached is true if some calls could not be looked up in the cache, because they contain an output that is not known yet.
	MayBeCached bool `json:"may_be_cached"`
	// MultiStep is true if some calls are later steps of conversations or tool loops, which are counted up to their limits.
	MultiStep bool `json:"multi_step,omitzero"`
}

// dryRun gathers the estimates of a dry run.
type dryRun struct {
	mu    sync.Mutex
	lines map[billKey]*Estimate
	// seen has the key of each judge request so far, and whether that request is certain to be made.
	seen map[string]bool
	// targetOutput is the most tokens that a target's reply may have.
	targetOutput int
	// err is why the first call that cannot be made as planned would be refused.
	err error
}

// Estimate adds a call to the estimates. It sends nothing and needs no credential. unknownOutputs counts the target's replies,
// not yet known, that the request will contain, so estimate a case's target before its judges.
// It returns the reply if the journal or the cache already has it, and otherwise nil.
func (s *Stack) Estimate(ctx context.Context, planned llm.PlannedCall, unknownOutputs int) (reply *llm.Reply) {
	c, err := s.newCall(planned.Request)
	if err != nil {
		return nil // Loading the suite reports an unknown model.
	}
	if unknownOutputs += planned.UnknownOutputs; unknownOutputs == 0 {
		reply = s.storedReply(ctx, c)
	}
	free, p := reply != nil, &s.dryRun
	p.mu.Lock()
	defer p.mu.Unlock()
	line := p.estimateFor(c)
	line.MultiStep = line.MultiStep || planned.UnknownOutputs > 0
	if p.err == nil && s.usesBatch(c) && !c.route.endpoint.HasBatches() {
		p.err = c.route.noBatchAPIError()
	}
	if c.Role == eval.TargetRole {
		p.targetOutput = max(p.targetOutput, maxOutputTokens(&c.Request))
	}
	// low and high are how often the call counts toward each end of the range.
	low, high := max(1, planned.Times), max(1, planned.Times)
	if planned.Conditional {
		low = 0
	}
	if unknownOutputs == 0 && c.Role != eval.TargetRole {
		if certain, repeat := p.seen[c.key]; repeat {
			free, high = free || certain || planned.Conditional, 0
		}
		p.seen[c.key] = p.seen[c.key] || !planned.Conditional
	}
	if free {
		line.Cached++
		return reply
	}
	line.MayBeCached = line.MayBeCached || unknownOutputs > 0 && c.cacheKey != ""
	input := estimateInputTokens(&c.Request, c.route.endpoint.ModelID())
	least := llm.Tokens{Input: input.Low, Output: min(1, maxOutputTokens(&c.Request))}
	most := llm.Tokens{Input: input.High + unknownOutputs*cmp.Or(p.targetOutput, likelyAppOutput), Output: maxOutputTokens(&c.Request)}
	line.Calls.add(low, high)
	line.InputTokens.add(low*least.Input, high*most.Input)
	line.OutputTokens.add(low*least.Output, high*most.Output)
	if price, known := c.route.price(); known {
		if price = price.At(llm.Now()); s.usesBatch(c) {
			price = price.Batched()
		}
		line.CostUSD.add(float64(low)*price.Cost(least), float64(high)*price.Cost(most))
	}
	return nil
}

// storedReply returns the reply that the journal or the cache has, or nil.
// It ignores errors from the store, which can only make the estimate too high.
func (s *Stack) storedReply(ctx context.Context, c *call) *llm.Reply {
	if e, _ := s.readEntry(ctx, c.key); e != nil && c.usable(e.Reply) {
		return &e.Reply
	}
	if reply, found, _ := s.readCache(ctx, c); found {
		return &reply
	}
	return nil
}

func (p *dryRun) estimateFor(c *call) *Estimate {
	a := billKey{c.Role, c.Model}
	if p.lines[a] == nil {
		p.lines[a] = &Estimate{Role: a.Role, Model: a.Model}
		if _, known := c.route.price(); known {
			p.lines[a].CostUSD = &Range[float64]{}
		}
	}
	return p.lines[a]
}

// Batched reports whether calls go through the providers' batch APIs.
func (s *Stack) Batched() bool { return s.config.Batch }

// EstimateError returns the problem that would stop the calls given to Estimate from being made, or nil.
func (s *Stack) EstimateError() error {
	s.dryRun.mu.Lock()
	defer s.dryRun.mu.Unlock()
	return s.dryRun.err
}

// Estimates returns the sums of the calls given to Estimate, in the order of Usage.
func (s *Stack) Estimates() []Estimate {
	s.dryRun.mu.Lock()
	defer s.dryRun.mu.Unlock()
	var estimates []Estimate
	for _, a := range slices.SortedFunc(maps.Keys(s.dryRun.lines), billKey.compare) {
		estimate := *s.dryRun.lines[a]
		if estimate.CostUSD != nil {
			estimate.CostUSD = new(*estimate.CostUSD)
		}
		estimates = append(estimates, estimate)
	}
	return estimates
}
