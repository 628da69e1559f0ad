package runner

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/llm/pipeline"
	"github.com/assay/assay/internal/target"
)

// appPrefix starts the journal keys of an application's answers.
const appPrefix = "app:"

// Sampler takes a case to a result: it gets the target's answer and scores it.
// A run has one, and so has each worker that helps with the run.
type Sampler struct {
	target  target.Target
	scorer  *Scorer
	journal pipeline.Journal
	name    string
	setup   eval.Setup
	reads   eval.Reads
	// identity keeps apart the journalled answers of applications that differ.
	identity string
	turns    chan struct{}

	mu         sync.Mutex
	spent      eval.Usage
	dearestUSD float64
}

// NewSampler returns a sampler that has at most concurrency answers under way.
// An application's answers go in the journal, as a model's do through its Asker.
func NewSampler(t target.Target, scorer *Scorer, journal pipeline.Journal, concurrency int) *Sampler {
	s := &Sampler{target: t, scorer: scorer, journal: journal, turns: make(chan struct{}, concurrency)}
	s.name, s.setup = t.Describe()
	s.identity, s.reads = eval.Fingerprint(s.name, s.setup), target.Reads(t)
	return s
}

// Sample answers and scores one draw of a case. A target that fails gives a
// result with Error set; the error is only ever one that ends the pass. An application is called under stack's cap.
func (s *Sampler) Sample(ctx context.Context, stack *pipeline.Stack, call target.Call, how Scoring) (eval.Result, error) {
	call.Asker = how.Asker
	answer, failure, err := s.answer(ctx, stack, call)
	if err != nil {
		return eval.Result{}, err
	}
	sample := &eval.Sample{Case: call.Case, Draw: call.Draw, Fresh: call.Fresh, Output: answer.Output}
	result := eval.NewResult(sample)
	if failure != nil {
		result.Error = failure.Error()
	} else {
		result, err = s.scorer.Score(ctx, sample, how)
	}
	result.Prompt = answer.Prompt
	return result, err
}

type answer struct {
	eval.Output
	Prompt string `json:"prompt,omitempty"`
}

// answer returns the target's answer, or its failure on this sample, or an error that ends the pass.
func (s *Sampler) answer(ctx context.Context, stack *pipeline.Stack, call target.Call) (a answer, failure, err error) {
	var key string
	if s.setup.Kind == eval.AppTarget {
		key = fmt.Sprint(appPrefix, eval.Fingerprint(s.identity, call.Case.ID, call.Case.AnswerHash(s.reads)), ":", call.Draw)
		stored, found, err := s.journal.Get(ctx, key)
		if err != nil {
			return a, nil, err
		}
		if found {
			err = json.Unmarshal(stored, &a)
			return a, nil, err
		}
	}
	// The turn lasts until the answer is in the journal, which bounds what a kill can lose.
	s.turns <- struct{}{}
	defer func() { <-s.turns }()
	ask := func() (*float64, error) {
		if a.Output, a.Prompt, failure = s.target.Answer(ctx, call); failure != nil || key == "" {
			return nil, failure
		}
		return a.CostUSD, s.keep(ctx, key, a)
	}
	if key == "" {
		_, err = ask()
	} else {
		err = stack.CallApplication(ctx, s.name, ask)
	}
	if failure != nil && !llm.Halts(ctx, failure) {
		return a, failure, nil
	}
	return a, nil, err
}

// keep bills and journals an application's answer.
func (s *Sampler) keep(ctx context.Context, key string, a answer) error {
	s.charge(a.Output)
	stored, err := json.Marshal(a)
	if err != nil {
		return err
	}
	return s.journal.Put(context.WithoutCancel(ctx), key, stored)
}

// charge adds what an application says that it spent. One that says nothing has an unknown cost.
func (s *Sampler) charge(o eval.Output) {
	s.mu.Lock()
	defer s.mu.Unlock()
	u := &s.spent
	u.Calls, u.InputTokens, u.OutputTokens = u.Calls+1, u.InputTokens+o.InputTokens, u.OutputTokens+o.OutputTokens
	if o.CostUSD == nil {
		u.UnreportedCalls++
		return
	}
	u.KnownCostUSD, s.dearestUSD = u.KnownCostUSD+*o.CostUSD, max(s.dearestUSD, *o.CostUSD)
}

// restore charges the answers that the journal already holds.
func (s *Sampler) restore(ctx context.Context) error {
	return s.journal.Each(ctx, appPrefix, func(_ string, value []byte) error {
		var a answer
		if err := json.Unmarshal(value, &a); err != nil {
			return err
		}
		s.charge(a.Output)
		return nil
	})
}

// Usage returns what the application spent; it is empty for any other target.
func (s *Sampler) Usage() []eval.Usage {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.spent.Calls == 0 {
		return nil
	}
	u := s.spent
	if u.Role, u.Model = eval.TargetRole, s.name; u.UnreportedCalls == 0 {
		u.CostUSD, u.KnownCostUSD = new(u.KnownCostUSD), 0
	}
	return []eval.Usage{u}
}
