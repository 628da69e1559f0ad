package metric

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/problem"
)

// Built is a metric as a suite configured it, with the common keys applied.
type Built struct {
	// Metric is the underlying metric, which callers test for the optional interfaces.
	Metric Metric
	Type   Type
	Common Common
	// Definitions are the metric's values under their final names.
	Definitions []eval.Definition
	Position    problem.Position
	// perSample points to the Definitions that are not AggregateOnly.
	perSample []*eval.Definition
	// extract is nil unless the key extract is set.
	extract extractor
	// trials are the values that the key trials adds. They are the last of Definitions.
	trials []TrialValue
}

// Build makes a metric of type t from its decoded options and env.Common.
func Build(t Type, options any, env Env, pos problem.Position) (*Built, error) {
	extract, err := newExtractor(env.Common.Extract)
	if err = cmp.Or(err, t.refuseTemplates(options, &env.Common)); err != nil {
		return nil, err
	}
	m, err := t.New(options, env)
	if err != nil {
		return nil, err
	}
	b := &Built{Metric: m, Type: t, Common: env.Common, Definitions: slices.Clone(m.Values()), Position: pos, extract: extract}
	if extract != nil {
		for i, d := range b.Definitions {
			b.Definitions[i].Fingerprint = eval.Fingerprint(d.Fingerprint, "extract", b.Common.Extract)
		}
	}
	main := &b.Definitions[0]
	main.Main, main.Name, main.Negated = true, env.Name(main.Name), b.Common.Not
	if b.Common.Not {
		main.Fingerprint = eval.Fingerprint(main.Fingerprint, "not", b.Threshold())
	} else {
		main.PassAt = b.Common.Min
	}
	if err := b.addTrials(); err != nil {
		_ = b.Close() // it has started nothing
		return nil, err
	}
	for i := range b.Definitions {
		b.Definitions[i].Type = t.Name
		if !b.Definitions[i].AggregateOnly {
			b.perSample = append(b.perSample, &b.Definitions[i])
		}
	}
	return b, nil
}

// Name returns the name of the main value.
func (b *Built) Name() string { return b.Definitions[0].Name }

// Threshold returns the lowest main value that passes, which is min if the suite sets it. Otherwise it is 1, or three
// quarters of the way up a scale that goes above 1 (4 on a scale of 1 to 5).
func (b *Built) Threshold() float64 {
	main := b.Definitions[0]
	switch {
	case b.Common.Min != nil:
		return *b.Common.Min
	case main.Max > 1:
		return main.Min + 0.75*(main.Max-main.Min)
	}
	return 1
}

// Passes reports whether a main score from Score counts as a pass.
func (b *Built) Passes(main eval.Score) bool {
	if b.Common.Not {
		return main.Status == eval.Scored && main.Value == b.Definitions[0].Max
	}
	return main.Status == eval.Scored && b.meetsThreshold(main.Value)
}

// meetsThreshold allows for rounding, so that a share computed as 0.7999… meets a min of 0.8.
func (b *Built) meetsThreshold(value float64) bool { return value >= b.Threshold()-1e-9 }

// Score scores one sample. It returns an error only if scoring must stop (see llm.MustPropagate). Any other failure becomes errored
// scores.
func (b *Built) Score(ctx context.Context, in *Input) ([]eval.Score, error) {
	return b.ScoreWith(ctx, in, b.Metric.Score)
}

// ScoreWith is Score with another function in place of the underlying metric's Score.
func (b *Built) ScoreWith(ctx context.Context, in *Input, score func(context.Context, *Input) ([]eval.Score, error)) ([]eval.Score, error) {
	in, missing := b.extracted(in)
	if missing != nil {
		return b.nothingExtracted(missing), nil
	}
	scores, err := score(ctx, in)
	return b.Finalize(ctx, scores, err)
}

// Plan lists the model calls that scoring a sample would make. See Planner.
func (b *Built) Plan(in *Input) []llm.PlannedCall {
	planner, ok := b.Metric.(Planner)
	if !ok {
		return nil
	}
	switch part, missing := b.extracted(in); {
	case missing == nil:
		return planner.Plan(part)
	case in.Earlier == nil: // The output is not known yet.
		return planner.Plan(in)
	}
	return nil
}

// Finalize turns what the underlying metric returned for a sample into final scores. It names them, marks errors and applies
// the key not.
func (b *Built) Finalize(ctx context.Context, scores []eval.Score, err error) ([]eval.Score, error) {
	if llm.MustPropagate(ctx, err) {
		return nil, err
	}
	if err == nil && len(scores) != len(b.perSample) {
		err = fmt.Errorf("%s gave %d values, not %d", b.Type.Name, len(scores), len(b.perSample))
	}
	if err != nil {
		return b.ScoresWithNote(eval.Note{Status: eval.Errored, Reason: err.Error()}), nil
	}
	for i, d := range b.perSample {
		s := &scores[i]
		s.Name = d.Name
		if s.Status == "" {
			s.Status = eval.Scored
		}
		if s.Status == eval.Scored && (math.IsNaN(s.Value) || math.IsInf(s.Value, 0)) {
			s.Status, s.Reason = eval.Errored, "the score is not a finite number"
		}
	}
	if b.Common.Not && scores[0].Status == eval.Scored {
		b.negate(&scores[0])
	}
	return scores, nil
}

func (b *Built) negate(main *eval.Score) {
	d := b.Definitions[0]
	if !b.meetsThreshold(main.Value) {
		main.Value, main.Reason = d.Max, ""
		return
	}
	reason := b.Type.Name + " passed, which `not: true` makes a failure"
	if main.Reason != "" {
		reason += ": " + main.Reason
	}
	main.Value, main.Reason = d.Min, reason
}

// ScoresWithNote returns a score for each per-sample value, with this note and the worst value of its scale.
func (b *Built) ScoresWithNote(note eval.Note) []eval.Score {
	scores := make([]eval.Score, len(b.perSample))
	for i, d := range b.perSample {
		scores[i] = eval.Score{Name: d.Name, Value: d.Worst(), Note: note}
	}
	return scores
}

// Close releases the metric's processes and files.
func (b *Built) Close() error {
	if closer, ok := b.Metric.(io.Closer); ok {
		return closer.Close()
	}
	return nil
}

// PrefixNames puts the main value's name before the names of the other values, so that a second rouge named stemmed reports
// stemmed_rouge_1. The values of trials have that prefix already.
func (b *Built) PrefixNames() {
	for i := 1; i < len(b.Definitions)-len(b.trials); i++ {
		b.Definitions[i].Name = b.Name() + "_" + b.Definitions[i].Name
	}
}
