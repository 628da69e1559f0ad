package llm

import (
	"cmp"
	"slices"
	"time"
)

// Now is the clock for prices and retirement dates. Only a test sets it, before anything runs.
var Now = time.Now

// Price is in USD per million tokens. A suite gives the first four fields; the rest come from the catalog.
type Price struct {
	Input       float64  `json:"input" required:"true" min:"0" doc:"The price of a million input tokens, in USD."`
	CachedInput *float64 `json:"cached_input,omitempty" min:"0" doc:"The price of a million input tokens that are read from the provider's prompt cache. Default: the input price."` //nolint:lll
	CacheWrite  *float64 `json:"cache_write,omitempty" min:"0" doc:"The price of a million input tokens that are written to the provider's prompt cache. Default: the input price."` //nolint:lll
	Output      float64  `json:"output" min:"0" doc:"The price of a million output tokens, reasoning included. Leave it out only for an embedding model. Default: 0."`               //nolint:lll

	// FromCatalog is true of a price from the catalog, and false of one that a suite gives.
	FromCatalog bool `json:"-"`
	// FeeUSD is charged for each call, on top of its tokens.
	FeeUSD float64 `json:"-"`
	// Tiers are the rates for long prompts, shortest first.
	Tiers []Tier `json:"-"`
	// Batch is the price in a batch, or nil if none is listed.
	Batch *Price `json:"-"`
	// Periods holds the model's past, present and future prices. Of those that apply at a time, the last wins.
	Periods []Period `json:"-"`
}

// Tier has the rates for every token of a call with more than Above input tokens.
type Tier struct {
	Above int
	Price Price
}

// Period is a price that starts on a date, or holds at some hours of each day.
type Period struct {
	// From is zero for a price with no first day.
	From time.Time
	// Start and End are times since midnight UTC. They are equal for a price that holds all day.
	Start, End time.Duration
	Price      Price
}

func (p *Period) appliesAt(at time.Time) bool {
	timeOfDay := at.Sub(at.Truncate(24 * time.Hour))
	if p.Start < p.End {
		return !at.Before(p.From) && p.Start <= timeOfDay && timeOfDay < p.End
	}
	return !at.Before(p.From) && (p.Start <= timeOfDay || timeOfDay < p.End)
}

// At returns the price that is in force at a time.
func (p Price) At(at time.Time) Price {
	for _, period := range slices.Backward(p.Periods) {
		if period.appliesAt(at) {
			period.Price.Periods = p.Periods
			return period.Price
		}
	}
	return p
}

// Batched returns the price in a batch: the listed batch rates, the full price
// of a listed model that has none, or half of a suite's own price.
func (p Price) Batched() Price {
	switch {
	case p.Batch != nil:
		return *p.Batch
	case p.FromCatalog:
		return p
	}
	read, write := p.cacheRates()
	return Price{Input: p.Input / 2, CachedInput: new(read / 2), CacheWrite: new(write / 2), Output: p.Output / 2}
}

func (p Price) cacheRates() (read, write float64) {
	return *cmp.Or(p.CachedInput, &p.Input), *cmp.Or(p.CacheWrite, &p.Input)
}

// Cost returns the price of a call in USD.
func (p Price) Cost(t Tokens) float64 {
	rates := p
	for _, tier := range p.Tiers {
		if t.Input > tier.Above {
			rates = tier.Price
		}
	}
	read, write := rates.cacheRates()
	uncached := max(0, t.Input-t.CacheRead-t.CacheWrite)
	input := float64(uncached)*rates.Input + float64(t.CacheRead)*read + float64(t.CacheWrite)*write
	return p.FeeUSD + (input+float64(t.Output)*rates.Output)/1e6
}

// Ceiling returns a flat price with the highest rates that a call could be billed at, given when it
// starts, whether it is in a batch, and the most input tokens that it has.
func (p Price) Ceiling(start time.Time, batched bool, inputTokens int) (ceiling Price) {
	raise := func(rates Price) {
		read, write := rates.cacheRates()
		ceiling.Input = max(ceiling.Input, rates.Input, read, write)
		ceiling.Output, ceiling.FeeUSD = max(ceiling.Output, rates.Output), max(ceiling.FeeUSD, rates.FeeUSD)
	}
	// The price may change before the call ends, which for a batch can take a day.
	waits := []time.Duration{0, time.Hour, 24 * time.Hour}
	if !batched {
		waits = waits[:2]
	}
	for _, wait := range waits {
		price := p.At(start.Add(wait))
		if batched {
			price = price.Batched()
		}
		raise(price)
		for _, tier := range price.Tiers {
			if inputTokens > tier.Above {
				raise(tier.Price)
			}
		}
	}
	return ceiling
}

// Free reports whether every call is free.
func (p Price) Free() bool { return p.Input+p.Output+p.FeeUSD == 0 }
