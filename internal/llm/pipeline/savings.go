package pipeline

import (
	"context"
	"slices"
	"sync"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
)

// likelyVerdictTokens is the assumed length of a verdict when all of a judge's calls were skipped.
const likelyVerdictTokens = 100

// avoidedCalls counts the calls that were never made, and so have no entry in the journal.
// It is stored as one record, so that a resumed run reports all that it saved.
type avoidedCalls struct {
	// writing keeps an older copy from overwriting a newer one.
	writing sync.Mutex
	// Duplicates are requests that were equal to another of the same run.
	Duplicates callTotal      `json:"repeats"`
	Skipped    []skippedCalls `json:"skipped"`
}

// skippedCalls counts the calls to one model that a prefilter, or a cascade, made unnecessary.
type skippedCalls struct {
	By    eval.SavingKind `json:"by"`
	Model string          `json:"model"`
	Calls int             `json:"calls"`
	// Input is their input tokens, estimated from the requests' length.
	Input int `json:"input"`
}

func (a *avoidedCalls) add(more *avoidedCalls) {
	a.Duplicates.merge(more.Duplicates)
	a.Skipped = append(a.Skipped, more.Skipped...)
}

func (s *Stack) updateAvoided(change func(*avoidedCalls)) {
	s.bill.avoided.writing.Lock()
	defer s.bill.avoided.writing.Unlock()
	s.bill.mu.Lock()
	change(&s.bill.avoided)
	s.bill.mu.Unlock()
	// If the store fails here it will also fail on the next reply, which reports the error.
	_ = s.writeJournal(context.Background(), avoidedKey, &s.bill.avoided)
}

// countDuplicates counts requests that shared another's reply. They are reported as savings of the cache.
func (s *Stack) countDuplicates(c charge, times int) {
	if times > 0 && c.BillKey.Role != eval.TargetRole {
		list := s.bill.listCost(c)
		s.updateAvoided(func(all *avoidedCalls) { all.Duplicates.add(times, list) })
	}
}

// RecordSkipped records a call that a prefilter or cascade made unnecessary.
func (s *Stack) RecordSkipped(by eval.SavingKind, request llm.Request) {
	modelID := request.Model
	if r, err := s.route(request.Model); err == nil {
		modelID = r.endpoint.ModelID()
	}
	input := estimateInputTokens(&request, modelID)
	s.updateAvoided(func(all *avoidedCalls) {
		i := slices.IndexFunc(all.Skipped, func(k skippedCalls) bool { return k.By == by && k.Model == request.Model })
		if i < 0 {
			i, all.Skipped = len(all.Skipped), append(all.Skipped, skippedCalls{By: by, Model: request.Model})
		}
		all.Skipped[i].Calls++
		all.Skipped[i].Input += (input.Low + input.High) / 2
	})
}

// Savings returns what the cache, prefilters, cascades and batches saved, for those that were used. It uses list prices,
// so that the bill and the savings add up to the cost of a run without them. A cascade's saving is net of
// the cost of its small model, and can be negative.
func (s *Stack) Savings() []eval.Saving {
	b := &s.bill
	b.mu.Lock()
	defer b.mu.Unlock()
	cache := b.cached
	cache.merge(b.avoided.Duplicates)
	cascade := b.skippedBy(eval.ByCascade)
	cascade.Cost.add(b.screening.Cost, -1)

	var savings []eval.Saving
	report := func(by eval.SavingKind, t callTotal, evenWithNoCalls bool) {
		if evenWithNoCalls || t.Calls > 0 {
			savings = append(savings, eval.Saving{By: by, Calls: t.Calls, CostUSD: t.Cost.orNil()})
		}
	}
	report(eval.ByCache, cache, false)
	report(eval.ByPrefilter, b.skippedBy(eval.ByPrefilter), false)
	report(eval.ByCascade, cascade, b.screening.Calls > 0)
	report(eval.ByBatch, b.batched, false)
	return savings
}

// skippedBy prices each skipped call at the mean cost of the same judge's replies, or from its length if there were none.
func (b *bill) skippedBy(by eval.SavingKind) (total callTotal) {
	for _, k := range b.avoided.Skipped {
		if k.By != by {
			continue
		}
		judge := billKey{eval.JudgeRole, k.Model}
		each := b.listCost(charge{BillKey: judge, Tokens: llm.Tokens{Input: k.Input / k.Calls, Output: likelyVerdictTokens}})
		if row := b.lines[judge]; row != nil {
			each = costSum{USD: row.atListPrice.Cost.USD / float64(row.atListPrice.Calls), Unknown: row.atListPrice.Cost.Unknown}
		}
		total.add(k.Calls, each)
	}
	return total
}
