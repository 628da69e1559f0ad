package pipeline

import (
	"context"
	"slices"
	"sync"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
)

// likelyVerdictTokens stands in for the length of a verdict when a judge was spared every call.
const likelyVerdictTokens = 100

// spared counts the calls that left no entry in the journal. It is journalled
// as a whole, so that a resumed run reports all that it saved.
type spared struct {
	// writing keeps an older copy from overwriting a newer one.
	writing sync.Mutex
	// Repeats are requests that were equal to another of the same run.
	Repeats tally     `json:"repeats"`
	Skipped []skipped `json:"skipped"`
}

// skipped is the calls to one model that one means made needless.
type skipped struct {
	By    eval.Means `json:"by"`
	Model string     `json:"model"`
	Calls int        `json:"calls"`
	// Input is a guess from the requests' length.
	Input int `json:"input"`
}

func (l *ledger) restore(earlier *spared) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.spared.Repeats, l.spared.Skipped = earlier.Repeats, earlier.Skipped
}

func (s *Stack) changeSpared(change func(*spared)) {
	s.bill.spared.writing.Lock()
	defer s.bill.spared.writing.Unlock()
	s.bill.mu.Lock()
	change(&s.bill.spared)
	s.bill.mu.Unlock()
	// A store that fails here fails the next reply too, where it matters and is reported.
	_ = s.put(context.Background(), sparedKey, &s.bill.spared)
}

// repeated credits the cache with requests that shared another's reply.
func (s *Stack) repeated(c charge, times int) {
	if times > 0 && c.Account.Role != eval.TargetRole {
		list := s.bill.list(c)
		s.changeSpared(func(all *spared) { all.Repeats.add(times, list) })
	}
}

// Spared notes a call that a prefilter or cascade made needless.
func (s *Stack) Spared(by eval.Means, request llm.Request) {
	modelID := request.Model
	if r, err := s.route(request.Model); err == nil {
		modelID = r.endpoint.ModelID()
	}
	input := likelyInput(&request, modelID)
	s.changeSpared(func(all *spared) {
		i := slices.IndexFunc(all.Skipped, func(k skipped) bool { return k.By == by && k.Model == request.Model })
		if i < 0 {
			i, all.Skipped = len(all.Skipped), append(all.Skipped, skipped{By: by, Model: request.Model})
		}
		all.Skipped[i].Calls++
		all.Skipped[i].Input += (input.Low + input.High) / 2
	})
}

// Savings returns what each means that was at work has saved, at list prices,
// so that the bill and the savings add up to the cost of a plain run. A cascade
// is charged for its small model, and can come out below zero.
func (s *Stack) Savings() []eval.Saving {
	l := s.bill
	l.mu.Lock()
	defer l.mu.Unlock()
	cache := l.cached
	cache.Calls += l.spared.Repeats.Calls
	cache.Cost.add(l.spared.Repeats.Cost, 1)
	cascade := l.skippedBy(eval.ByCascade)
	cascade.Cost.add(l.screening.Cost, -1)

	var savings []eval.Saving
	report := func(by eval.Means, t tally, atWork bool) {
		if atWork || t.Calls > 0 {
			savings = append(savings, eval.Saving{By: by, Calls: t.Calls, CostUSD: t.Cost.pointer()})
		}
	}
	report(eval.ByCache, cache, false)
	report(eval.ByPrefilter, l.skippedBy(eval.ByPrefilter), false)
	report(eval.ByCascade, cascade, l.screening.Calls > 0)
	report(eval.ByBatch, l.batched, false)
	return savings
}

// skippedBy values each call that was never made at the mean of those that the
// same judge did answer, or from its length if there were none.
func (l *ledger) skippedBy(by eval.Means) (total tally) {
	for _, k := range l.spared.Skipped {
		if k.By != by {
			continue
		}
		judge := account{eval.JudgeRole, k.Model}
		each := l.list(charge{Account: judge, Tokens: llm.Tokens{Input: k.Input / k.Calls, Output: likelyVerdictTokens}})
		if row := l.lines[judge]; row != nil {
			each = amount{USD: row.listed.Cost.USD / float64(row.listed.Calls), Unknown: row.listed.Cost.Unknown}
		}
		total.add(k.Calls, each)
	}
	return total
}
