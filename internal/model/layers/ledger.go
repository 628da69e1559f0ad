package layers

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/model"
)

// source is where a reply came from.
type source string

const (
	live      source = ""
	fromCache source = "cache"
	fromBatch source = "batch"
)

// share returns the part of the list price that is paid.
func (via source) share() float64 {
	switch via {
	case fromCache:
		return 0
	case fromBatch:
		return 0.5
	}
	return 1
}

// account is one line of the bill.
type account struct {
	Role  eval.Role `json:"role"`
	Model string    `json:"model"`
}

// compare orders accounts as a bill shows them: targets, judges, embeddings.
func (a account) compare(b account) int {
	return cmp.Or(cmp.Compare(b.Role, a.Role), cmp.Compare(a.Model, b.Model))
}

// charge is what one reply adds to the bill. It holds no money, so that a
// resumed run can use prices that the first one lacked.
type charge struct {
	Account   account      `json:"account"`
	Via       source       `json:"via,omitempty"`
	Screening bool         `json:"screening,omitzero"`
	Tokens    model.Tokens `json:"tokens"`
	// Uncounted means that Tokens is the call's worst case, for the cap alone.
	Uncounted bool `json:"uncounted,omitzero"`
}

func (c *call) charge(reply model.Reply, via source) charge {
	paid := charge{Account: account{c.Role, c.Model}, Via: via, Screening: c.Screening, Tokens: reply.Tokens, Uncounted: reply.Uncounted}
	if reply.Uncounted {
		paid.Tokens = c.worstTokens()
	}
	return paid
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

// cost prices tokens. Tokens that were not counted have no cost unless the model is free.
func cost(price model.Price, known bool, tokens model.Tokens, uncounted bool) amount {
	if !known || uncounted && price.Input+price.Output > 0 {
		return amount{Unknown: true}
	}
	return amount{USD: price.Cost(tokens)}
}

func (r *route) listPrice(reply model.Reply) *float64 {
	price, known := r.price()
	return cost(price, known, reply.Tokens, reply.Uncounted).pointer()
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
	// listed has every reply at list price, however it came.
	listed tally
}

// ledger is a run's bill and what was kept off it.
type ledger struct {
	models model.Directory

	mu              sync.Mutex
	lines           map[account]*line
	cached, batched tally
	screening       tally
	spared          spared
}

func newLedger(models model.Directory) *ledger {
	return &ledger{models: models, lines: map[account]*line{}}
}

func (l *ledger) list(c charge) amount {
	price, known := l.models.Price(c.Account.Model)
	return cost(price, known, c.Tokens, c.Uncounted)
}

// atMost returns the most that a charge can have cost.
func (l *ledger) atMost(c charge) float64 {
	price, _ := l.models.Price(c.Account.Model)
	if c.Uncounted {
		return dearest(price, c.Tokens) * c.Via.share()
	}
	return price.Cost(c.Tokens) * c.Via.share()
}

func (l *ledger) add(c charge) {
	list := l.list(c)
	paid := amount{USD: list.USD * c.Via.share(), Unknown: list.Unknown}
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
	if !c.Uncounted {
		row.input += c.Tokens.Input
		row.output += c.Tokens.Output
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
				InputTokens: row.input, OutputTokens: row.output, CostUSD: row.paid.Cost.pointer(),
			})
		}
	}
	return usage
}

// SpentUSD returns the run's cost so far, or nil if any part of it is unknown.
func (s *Stack) SpentUSD() *float64 {
	_, usd := eval.Total(s.Usage())
	return usd
}
