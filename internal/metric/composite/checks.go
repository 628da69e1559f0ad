package composite

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/metric"
	"github.com/assay/assay/internal/problem"
)

const checksType = "checks"

type checksOptions struct {
	Of      []any    `json:"of,omitempty" doc:"Lists checks to run on every case. Default: the list in each case's own \"checks\" field, and those of its \"turns\"."`                                                          //nolint:lll
	AtLeast *float64 `json:"at_least,omitempty" min:"0" max:"1" doc:"A sample passes if the weighted mean of its checks' scores reaches this number, from 0 to 1, even if some checks fail. By default every check must pass."` //nolint:lll

	Transform   []any  `json:"transform,omitempty" doc:"Lists python or node entries that rewrite the output in turn, before the checks see it. An output for which one throws or returns nothing fails."` //nolint:lll
	ContextFrom any    `json:"context_from,omitempty" doc:"A python or node entry that returns the context for the checks, as a text or a list of texts. It gets the output before any transform."`        //nolint:lll
	Convention  string `json:"convention,omitempty" enum:"assay,promptfoo" doc:"With \"promptfoo\", the output of a reply that calls tools is those calls, as JSON in OpenAI's format. Default: assay."`   //nolint:lll
}

// checks passes a sample that passes every metric of a list.
type checks struct {
	checksOptions
	*checkBuilder
	value eval.Definition
	steps []step
}

func newChecks(o checksOptions, env metric.Env) (metric.Metric, error) {
	m := &checks{checksOptions: o, checkBuilder: &checkBuilder{build: env.Build, cache: map[string]*metric.Built{}}}
	// A case's own checks are hashed with the case. The default judge that they use is not, so it goes in the fingerprint.
	judge, parts := env.JudgeModel, []any{o}
	if err := m.buildSteps(); err != nil {
		_ = m.Close()
		return nil, err
	}
	for _, s := range m.steps {
		parts = append(parts, s.Definitions[0].Fingerprint)
	}
	if o.Of != nil {
		fixed, err := m.buildChecks(o.Of, &eval.Case{})
		if err != nil {
			_ = m.Close()
			return nil, metric.WithKey("of", err)
		}
		judge = ""
		for _, c := range fixed {
			judge, parts = cmp.Or(judge, c.Definitions[0].Judge), append(parts, c.Definitions[0].Fingerprint)
		}
	}
	m.value = metric.UnitValues(append(parts, judge), checksType)[0]
	if m.value.Judge = judge; judge != "" {
		m.value.Trust = eval.Uncalibrated
	}
	return m, nil
}

func (m *checks) Values() []eval.Definition { return []eval.Definition{m.value} }

func (m *checks) checksFor(c *eval.Case) ([]check, error) {
	if m.Of != nil {
		return m.buildChecks(m.Of, c)
	}
	var problems problem.List
	ofTurns, err := m.turnChecks(c)
	problems.Add(err)
	entries, _ := c.Fields[checksType].([]any)
	own, err := m.buildChecks(entries, c)
	problems.Add(err)
	return append(ofTurns, own...), problems.Err()
}

// Needs joins the needs of the case's checks.
func (m *checks) Needs(c *eval.Case) (needs metric.Needs) {
	all, err := m.checksFor(c)
	needs.Problems.AddAt(c.Position, err)
	for _, one := range all {
		for _, field := range one.needs.Fields {
			if !one.testCase.Has(field) {
				needs.Fields = append(needs.Fields, field)
			}
		}
		if needs.Reads.Add(one.needs.Reads); one.turn > 0 {
			needs.Reads.Add(eval.Reads{Fields: []string{"turns"}})
		}
		needs.Reads.Add(eval.Reads{Fields: one.needs.Fields})
		needs.Context, needs.Judge = needs.Context || one.needs.Context, needs.Judge || one.needs.Judge
		needs.Hidden = append(needs.Hidden, one.needs.Hidden...)
		needs.Models = append(needs.Models, one.needs.Models...)
		needs.Problems = append(needs.Problems, one.needs.Problems...)
	}
	for _, s := range m.steps {
		needs.Reads.Add(s.Metric.Needs(c).Reads)
		needs.Context = needs.Context && !s.givesContext
	}
	slices.Sort(needs.Fields)
	needs.Fields = slices.Compact(needs.Fields)
	return needs
}

// Observe passes a case to those of its checks that are Observers.
func (m *checks) Observe(c *eval.Case) {
	all, _ := m.checksFor(c) // Needs reports the error.
	for _, one := range all {
		if observer, ok := one.Metric.(metric.Observer); ok {
			observer.Observe(one.testCase)
		}
	}
}

// Preflight runs the preflight of every check that the cases have named so far.
func (m *checks) Preflight(ctx context.Context, repeats int) error {
	var problems problem.List
	seen := map[string]bool{}
	for _, built := range m.cachedMetrics() {
		if preflighter, ok := built.Metric.(metric.Preflighter); ok {
			// A missing interpreter is one problem, however many checks need it.
			if err := preflighter.Preflight(ctx, repeats); err != nil && !seen[err.Error()] {
				seen[err.Error()] = true
				problems.AddAt(built.Position, err)
			}
		}
	}
	// The keys are options of the inner checks, so they would point to no line of this metric's entry.
	return cmp.Or(ctx.Err(), metric.WithKey("", problems.Err()))
}

// Plan lists the calls of the case's checks. A judge is called only if the other checks pass.
func (m *checks) Plan(in *metric.Input) (planned []llm.PlannedCall) {
	all, _ := m.checksFor(in.Case)
	conditional := m.AtLeast == nil && slices.ContainsFunc(all, func(c check) bool { return !c.needs.Judge })
	for _, one := range all {
		own, _ := one.input(in)
		for _, call := range plan(one.Built, own) {
			call.Conditional = call.Conditional || conditional && one.needs.Judge
			planned = append(planned, call)
		}
	}
	return planned
}

func (m *checks) Score(ctx context.Context, in *metric.Input) ([]eval.Score, error) {
	if m.Of == nil && !in.Case.Has(checksType) && !in.Case.HasTurnChecks() {
		return []eval.Score{{Note: eval.Note{Status: eval.Skipped, Reason: "the case has no checks"}}}, nil
	}
	all, err := m.checksFor(in.Case)
	if err != nil {
		return nil, err
	}
	in, err = m.prepare(ctx, in)
	if failure, failed := errors.AsType[metric.TransformFailure](err); failed {
		return []eval.Score{metric.Fail("the transform failed: " + string(failure))}, nil
	} else if err != nil {
		return nil, err
	}
	var results checkResults
	for _, judged := range []bool{false, true} {
		if err := results.runChecks(ctx, all, judged, in); err != nil {
			return nil, err
		}
		if m.AtLeast == nil && len(results.failed) > 0 {
			break // no judge can change the outcome
		}
	}
	return []eval.Score{results.score(m.AtLeast)}, nil
}
