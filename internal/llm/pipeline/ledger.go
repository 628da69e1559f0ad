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

// account is one line of the bill.
type account struct {
	Role  eval.Role `json:"role"`
	Model string    `json:"model"`
}

// compare orders accounts as a bill shows them: targets, judges, embeddings.
func (a account) compare(b account) int {
	return cmp.Or(cmp.Compare(b.Role, a.Role), cmp.Compare(a.Model, b.Model))
}

// charge is what one reply adds to the bill. It holds no price, so that a
// resumed run can use prices that the first one lacked.
type charge struct {
	Account   account    `json:"account"`
	Via       source     `json:"via,omitempty"`
	Screening bool       `json:"screening,omitzero"`
	Tokens    llm.Tokens `json:"tokens"`
	// Uncounted means that Tokens is the call's worst case, for the cap alone.
	Uncounted bool `json:"uncounted,omitzero"`
	// NoTokenLimit means that those Tokens are only a guess, since the request sets no limit on its reply.
	NoTokenLimit bool     `json:"no_token_limit,omitzero"`
	ReportedUSD  *float64 `json:"reported_usd,omitempty"`
	// Unix is when the call was made, which decides its price. Without it, the price is today's.
	Unix int64 `json:"unix,omitzero"`
}

func (c *call) charge(reply llm.Reply, via source) charge {
	paid := charge{
		Account: account{c.Role, c.Model}, Via: via, Screening: c.Screening,
		Tokens: reply.Tokens, Uncounted: reply.Uncounted, ReportedUSD: reply.ReportedUSD, Unix: llm.Now().Unix(),
	}
	if reply.Uncounted {
		paid.Tokens = c.worstTokens()
	}
	return paid
}

// worst returns the charge of a call whose reply is not known.
func (c *call) worst(via source) charge {
	paid := c.charge(llm.Reply{Uncounted: true}, via)
	limit, _ := c.TokenCap()
	paid.NoTokenLimit = limit == 0 && c.Embed == nil
	return paid
}

func (c charge) time() time.Time {
	if c.Unix == 0 {
		return llm.Now()
	}
	return time.Unix(c.Unix, 0)
}

// cost prices a charge as if its reply had come by way of via, live or in a batch.
// Tokens that were not counted have no cost unless the model is free.
func (c charge) cost(price llm.Price, known bool, via source) amount {
	if usd, ok := price.Reported(known, c.ReportedUSD); ok {
		return amount{USD: usd}
	}
	if price = price.At(c.time()); via == fromBatch {
		price = price.Batched()
	}
	if !known || c.Uncounted && !price.Free() {
		return amount{Unknown: true}
	}
	return amount{USD: price.Cost(c.Tokens)}
}

// amount is a sum in USD that stays unknown once any part of it is.
type amount struct {
	USD     float64 `json:"usd"`
	Unknown bool    `json:"unknown,omitzero"`
}

func (a *amount) add(b amount, times float64) {
	a.USD += b.USD * times
	a.Unknown = a.Unknown || b.Unknown
}

func (a amount) pointer() *float64 {
	if a.Unknown {
		return nil
	}
	return &a.USD
}

func (r *route) listPrice(reply llm.Reply) *float64 {
	price, known := r.price()
	return charge{Tokens: reply.Tokens, Uncounted: reply.Uncounted, ReportedUSD: reply.ReportedUSD}.cost(price, known, live).pointer()
}

// tally counts calls and what they cost.
type tally struct {
	Calls int    `json:"calls"`
	Cost  amount `json:"cost"`
}

func (t *tally) add(calls int, each amount) {
	t.Calls += calls
	t.Cost.add(each, float64(calls))
}

type line struct {
	paid          tally
	input, output int
	uncounted     int
	// listed has every reply at list price, however it came.
	listed tally
}

// ledger is a run's bill and what was kept off it.
type ledger struct {
	models llm.Directory

	mu              sync.Mutex
	lines           map[account]*line
	cached, batched tally
	screening       tally
	spared          spared
	atMostUSD       float64
}

func newLedger(models llm.Directory) *ledger {
	return &ledger{models: models, lines: map[account]*line{}}
}

func (l *ledger) list(c charge) amount {
	price, known := l.models.Price(c.Account.Model)
	return c.cost(price, known, live)
}

// atMost returns the most that a charge can have cost.
func (l *ledger) atMost(c charge) float64 {
	if c.Via == fromCache {
		return 0
	}
	price, known := l.models.Price(c.Account.Model)
	if paid := c.cost(price, known, c.Via); !paid.Unknown {
		return paid.USD
	}
	return price.Ceiling(c.time(), c.Via == fromBatch, c.Tokens.Input).Cost(c.Tokens)
}

func (l *ledger) add(c charge) {
	price, known := l.models.Price(c.Account.Model)
	list := c.cost(price, known, live)
	paid := list
	if c.Via == fromBatch {
		paid = c.cost(price, known, fromBatch)
	}
	atMost := paid.USD
	if paid.Unknown {
		atMost = l.atMost(c)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	row := l.lines[c.Account]
	if row == nil {
		row = &line{}
		l.lines[c.Account] = row
	}
	row.listed.add(1, list)
	if c.Screening {
		l.screening.add(1, list)
	}
	switch c.Via {
	case fromCache:
		l.cached.add(1, list)
		return
	case fromBatch:
		l.batched.add(1, amount{USD: list.USD - paid.USD, Unknown: list.Unknown})
	}
	row.paid.add(1, paid)
	l.atMostUSD += atMost
	if !c.Uncounted {
		row.input += c.Tokens.Input
		row.output += c.Tokens.Output
	} else if known && paid.Unknown {
		row.uncounted++
	}
}

// Usage returns what the run has paid for, by role and model. Replies from the cache are no part of it.
func (s *Stack) Usage() []eval.Usage {
	s.bill.mu.Lock()
	defer s.bill.mu.Unlock()
	var usage []eval.Usage
	for _, a := range slices.SortedFunc(maps.Keys(s.bill.lines), account.compare) {
		if row := s.bill.lines[a]; row.paid.Calls > 0 {
			usage = append(usage, eval.Usage{
				Role: a.Role, Model: a.Model, Calls: row.paid.Calls,
				InputTokens: row.input, OutputTokens: row.output, UncountedCalls: row.uncounted, CostUSD: row.paid.Cost.pointer(),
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
	_, usd := eval.Total(s.Usage())
	return usd
}
