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

// sampler calls the target for a case and scores the output. A run has one, and so has each worker of a distributed run.
type sampler struct {
	target  target.Target
	scorer  *Scorer
	journal pipeline.Journal
	name    string
	setup   eval.Setup
	reads   eval.Reads
	// forTarget takes the hidden fields out of a case.
	forTarget func(*eval.Case) *eval.Case
	// fingerprint is part of each journal key, so that one application never gets another's answers.
	fingerprint string
	slots       chan struct{}

	mu           sync.Mutex
	spent        eval.Usage
	maxAnswerUSD float64
}

// newSampler returns a sampler that makes at most max_concurrency calls to the target at a time. It writes an
// application's answers to the journal; a model's replies get there through the Asker.
func (j *Job) newSampler(journal pipeline.Journal) *sampler {
	s := &sampler{target: j.target, scorer: j.scorer, journal: journal, forTarget: j.forTarget}
	s.slots = make(chan struct{}, j.Suite.MaxConcurrency)
	s.name, s.setup = j.describeTarget()
	j.kind = s.setup.Kind
	s.fingerprint, s.reads = eval.Fingerprint(s.name, s.setup), target.Reads(j.target)
	return s
}

// Sample calls the target once and scores the output. If the target fails, the result has Error set. Sample returns an
// error only when the whole run must stop. Calls to an application count against stack's cost cap.
func (s *sampler) Sample(ctx context.Context, stack *pipeline.Stack, call target.Call, opts ScoreOptions) (eval.Result, error) {
	c := call.Case
	call.Asker, call.Case = opts.Asker, s.forTarget(c)
	answer, failure, err := s.answer(ctx, stack, call)
	if err != nil {
		return eval.Result{}, err
	}
	if answer.Context == nil && call.Case.Context == nil && failure == nil && c.Context != nil { // hidden, but the metrics still get it
		answer.Context, answer.ContextFromCase = c.Context, true
	}
	sample := &eval.Sample{Case: c, Repeat: call.Repeat, Fresh: call.Fresh, Output: answer.Output}
	result := eval.NewResult(sample)
	if failure != nil {
		result.Error = failure.Error()
	} else {
		result, err = s.scorer.Score(ctx, sample, opts)
	}
	result.Prompt = answer.Prompt
	return result, err
}

type answer struct {
	eval.Output
	Prompt string `json:"prompt,omitempty"`
}

// answer returns the target's answer. failure means that the target failed on this sample, and err that the run must stop.
func (s *sampler) answer(ctx context.Context, stack *pipeline.Stack, call target.Call) (a answer, failure, err error) {
	if target.IsMultiStep(s.target, call.Case) {
		return s.answerInSteps(ctx, stack, call)
	}
	var key string
	if s.setup.Kind == eval.AppTarget {
		key = fmt.Sprint(appPrefix, eval.Fingerprint(s.fingerprint, call.Case.ID, call.Case.AnswerHash(s.reads)), ":", call.Repeat)
		stored, found, err := s.journal.Get(ctx, key)
		if err != nil {
			return a, nil, err
		}
		if found {
			err = json.Unmarshal(stored, &a)
			return a, nil, err
		}
	}
	// The slot is held until the answer is in the journal, which limits how many answers a killed process loses.
	s.slots <- struct{}{}
	defer func() { <-s.slots }()
	callTarget := func() (*float64, error) {
		if a.Output, a.Prompt, failure = s.target.Answer(ctx, call); failure != nil || key == "" {
			return nil, failure
		}
		return a.CostUSD, s.saveAnswer(ctx, key, a)
	}
	if key == "" {
		_, err = callTarget()
	} else {
		err = stack.CallApplication(ctx, s.name, callTarget)
	}
	if failure != nil && !llm.MustPropagate(ctx, failure) {
		return a, failure, nil
	}
	return a, nil, err
}

// saveAnswer adds an application's answer to the usage and to the journal.
func (s *sampler) saveAnswer(ctx context.Context, key string, a answer) error {
	s.addUsage(a.Output)
	stored, err := json.Marshal(a)
	if err != nil {
		return err
	}
	return s.journal.Put(context.WithoutCancel(ctx), key, stored)
}

// addUsage adds what an application says that it spent. If it reports no cost, the total becomes unknown.
func (s *sampler) addUsage(o eval.Output) {
	s.mu.Lock()
	defer s.mu.Unlock()
	u := &s.spent
	u.Calls, u.InputTokens, u.OutputTokens = u.Calls+1, u.InputTokens+o.InputTokens, u.OutputTokens+o.OutputTokens
	if o.CostUSD == nil {
		u.UnreportedCalls++
		return
	}
	u.KnownCostUSD, s.maxAnswerUSD = u.KnownCostUSD+*o.CostUSD, max(s.maxAnswerUSD, *o.CostUSD)
}

// restoreUsage adds the usage of the answers that the journal already holds.
func (s *sampler) restoreUsage(ctx context.Context) error {
	return s.journal.Each(ctx, appPrefix, func(_ string, value []byte) error {
		var a answer
		if err := json.Unmarshal(value, &a); err != nil {
			return err
		}
		s.addUsage(a.Output)
		return nil
	})
}

// Usage returns what the application spent. It is empty for any other kind of target, and for a nil sampler.
func (s *sampler) Usage() []eval.Usage {
	if s == nil {
		return nil
	}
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
