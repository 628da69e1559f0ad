package pipeline

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
)

// source is where a reply came from.
type source string

const (
	live      source = ""
	fromCache source = "cache"
	fromBatch source = "batch"
)

// billKey identifies one line of the bill.
type billKey struct {
	Role  eval.Role `json:"role"`
	Model string    `json:"model"`
}

// compare orders the lines of a bill: targets, judges, embeddings.
func (a billKey) compare(b billKey) int {
	return cmp.Or(cmp.Compare(b.Role, a.Role), cmp.Compare(a.Model, b.Model))
}

// charge is what one reply adds to the bill. It holds no price, so that a
// resumed run can use prices that the first one lacked.
type charge struct {
	BillKey   billKey    `json:"account"`
	Source    source     `json:"via,omitempty"`
	Screening bool       `json:"screening,omitzero"`
	Tokens    llm.Tokens `json:"tokens"`
	// Uncounted means that the server reported no token counts. Tokens is then the call's worst case, which only the cap uses.
	Uncounted bool `json:"uncounted,omitzero"`
	// NoTokenLimit means that those Tokens are only a guess, since the request sets no limit on its reply.
	NoTokenLimit bool     `json:"no_token_limit,omitzero"`
	ReportedUSD  *float64 `json:"reported_usd,omitempty"`
	// Unix is when the call was made, which decides its price. Without it, the price is today's.
	Unix int64 `json:"unix,omitzero"`
}

func (c *call) charge(reply llm.Reply, from source) charge {
	paid := charge{
		BillKey: billKey{c.Role, c.Model}, Source: from, Screening: c.Screening,
		Tokens: reply.Tokens, Uncounted: reply.Uncounted, ReportedUSD: reply.ReportedUSD, Unix: llm.Now().Unix(),
	}
	if reply.Uncounted {
		paid.Tokens = c.worstTokens()
	}
	return paid
}

// worstCharge returns the charge of a call whose reply is not known.
func (c *call) worstCharge(from source) charge {
	paid := c.charge(llm.Reply{Uncounted: true}, from)
	limit, _ := c.TokenCap()
	paid.NoTokenLimit = limit == 0 && c.Embed == nil
	return paid
}

func (c charge) calledAt() time.Time {
	if c.Unix == 0 {
		return llm.Now()
	}
	return time.Unix(c.Unix, 0)
}

// cost prices a charge at the batch price if from is fromBatch, and otherwise at the list price.
// The cost of tokens that were not counted is unknown, unless the model is free.
func (c charge) cost(price llm.Price, known bool, from source) costSum {
	// What the server reported overrides the catalog's price, but not a suite's own.
	if usd := c.ReportedUSD; usd != nil && *usd >= 0 && (!known || price.FromCatalog) {
		return costSum{USD: *usd}
	}
	if price = price.At(c.calledAt()); from == fromBatch {
		price = price.Batched()
	}
	if !known || c.Uncounted && !price.Free() {
		return costSum{Unknown: true}
	}
	return costSum{USD: price.Cost(c.Tokens)}
}

// costSum is a sum in USD that stays unknown once any part of it is.
type costSum struct {
	USD     float64 `json:"usd"`
	Unknown bool    `json:"unknown,omitzero"`
}

func (a *costSum) add(b costSum, times float64) {
	a.USD += b.USD * times
	a.Unknown = a.Unknown || b.Unknown
}

func (a costSum) orNil() *float64 {
	if a.Unknown {
		return nil
	}
	return &a.USD
}

func (r *route) listCostUSD(reply llm.Reply) *float64 {
	price, known := r.price()
	return charge{Tokens: reply.Tokens, Uncounted: reply.Uncounted, ReportedUSD: reply.ReportedUSD}.cost(price, known, live).orNil()
}

// callTotal counts calls and what they cost.
type callTotal struct {
	Calls int     `json:"calls"`
	Cost  costSum `json:"cost"`
}

func (t *callTotal) add(calls int, each costSum) {
	t.Calls += calls
	t.Cost.add(each, float64(calls))
}

func (t *callTotal) merge(other callTotal) {
	t.Calls += other.Calls
	t.Cost.add(other.Cost, 1)
}

type billLine struct {
	paid          callTotal
	input, output int
	uncounted     int
	// atListPrice totals every reply at list price, whether it was live, cached or batched.
	atListPrice callTotal
}

// bill totals what a run paid and what it saved, for reports. The cap is enforced by the Account, and not by the bill.
type bill struct {
	models llm.Catalog

	mu              sync.Mutex
	lines           map[billKey]*billLine
	cached, batched callTotal
	screening       callTotal
	avoided         avoidedCalls
	worstCaseUSD    float64
}

func (b *bill) listCost(c charge) costSum {
	price, known := b.models.Price(c.BillKey.Model)
	return c.cost(price, known, live)
}

// worstCaseCost returns the most that a charge can have cost.
func (b *bill) worstCaseCost(c charge) float64 {
	if c.Source == fromCache {
		return 0
	}
	price, known := b.models.Price(c.BillKey.Model)
	if paid := c.cost(price, known, c.Source); !paid.Unknown {
		return paid.USD
	}
	return price.Ceiling(c.calledAt(), c.Source == fromBatch, c.Tokens.Input).Cost(c.Tokens)
}

func (b *bill) add(c charge) {
	price, known := b.models.Price(c.BillKey.Model)
	list, paid, worstCase := c.cost(price, known, live), c.cost(price, known, c.Source), b.worstCaseCost(c)
	b.mu.Lock()
	defer b.mu.Unlock()
	row := b.lines[c.BillKey]
	if row == nil {
		row = &billLine{}
		b.lines[c.BillKey] = row
	}
	row.atListPrice.add(1, list)
	if c.Screening {
		b.screening.add(1, list)
	}
	switch c.Source {
	case fromCache:
		b.cached.add(1, list)
		return
	case fromBatch:
		b.batched.add(1, costSum{USD: list.USD - paid.USD, Unknown: list.Unknown})
	}
	row.paid.add(1, paid)
	b.worstCaseUSD += worstCase
	if !c.Uncounted {
		row.input += c.Tokens.Input
		row.output += c.Tokens.Output
	} else if known && paid.Unknown {
		row.uncounted++
	}
}

// Usage returns what the run has paid for, by role and model. It leaves out replies from the cache.
func (s *Stack) Usage() []eval.Usage {
	s.bill.mu.Lock()
	defer s.bill.mu.Unlock()
	var usage []eval.Usage
	for _, a := range slices.SortedFunc(maps.Keys(s.bill.lines), billKey.compare) {
		if row := s.bill.lines[a]; row.paid.Calls > 0 {
			usage = append(usage, eval.Usage{
				Role: a.Role, Model: a.Model, Calls: row.paid.Calls,
				InputTokens: row.input, OutputTokens: row.output, UncountedCalls: row.uncounted, CostUSD: row.paid.Cost.orNil(),
			})
			if row.paid.Cost.Unknown {
				usage[len(usage)-1].KnownCostUSD = row.paid.Cost.USD
			}
		}
	}
	return usage
}

// SpentUSD returns the run's cost so far, or nil if any part of it is unknown.
func (s *Stack) SpentUSD() *float64 {
	_, usd := eval.TotalUsage(s.Usage())
	return usd
}
