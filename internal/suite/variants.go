package suite

import (
	"cmp"
	"iter"
	"maps"
	"strings"

	"github.com/assay/assay/internal/dataset"
	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/target"
)

// VariantNames lists the variants in the file's order.
func (s *Suite) VariantNames() []string { return s.root.Get("variants").Keys() }

// Target makes the suite's target, or with a name that of a variant. A
// modelOverride replaces the model or application of either. The caller closes
// the target. The error is an problem.List.
func (s *Suite) Target(variant, modelOverride string) (target.Target, error) {
	if _, ok := s.Variants[variant]; !ok && variant != "" {
		return nil, problem.List{s.unknownVariantProblem(variant)}
	}
	built, err := target.New(s.TargetSettings(variant, modelOverride), target.Env{Dir: s.Dir, Models: s.Models, Concurrency: s.MaxConcurrency})
	if err == nil {
		return built, nil
	}
	return nil, withPositions(err, func(key string) problem.Position {
		section, _, _ := strings.Cut(key, ".")
		switch {
		case section == "model" && modelOverride != "":
			return problem.Position{File: "--model"}
		case s.root.Get("variants").Get(variant).Get(section) != nil:
			return s.root.Get("variants").Get(variant).At(key)
		}
		return s.At(key)
	})
}

// TargetSettings returns the settings that Target makes its target from.
func (s *Suite) TargetSettings(variant, modelOverride string) target.Settings {
	changes := s.Variants[variant]
	if modelOverride != "" {
		changes.Model, changes.App = modelOverride, nil
	}
	return applyVariant(s.Settings, changes)
}

// ScoresRecorded reports whether the suite names no target, so that its rows' output and tool_calls are the answers.
func (s *Suite) ScoresRecorded() bool { return s.Model == "" && s.App == nil }

// AsRun gives a dataset's cases the ids and hashes that they have in a run of the suite's own target. s may be nil.
func (s *Suite) AsRun(cases iter.Seq2[*eval.Case, error]) iter.Seq2[*eval.Case, error] {
	if s == nil || !s.ScoresRecorded() {
		return cases
	}
	return dataset.Recorded(cases)
}

func (s *Suite) unknownVariantProblem(name string) problem.Problem {
	invalid := problem.Problem{Position: s.At("variants"), Cause: "the suite has no variant " + eval.Quote(name), Fix: "add it under variants:"}
	if len(s.Variants) > 0 {
		invalid.Fix = eval.Suggest(name, s.VariantNames())
	}
	return invalid
}

// applyVariant applies a variant. Its params are laid over the suite's key by key, and a null takes one away.
func applyVariant(base, changes target.Settings) target.Settings {
	if changes.App != nil {
		base.Params, base.Tools = nil, nil // they were meant for a model
	}
	if changes.Model != "" || changes.App != nil {
		base.Model, base.App = changes.Model, changes.App
	}
	base.SystemPrompt, base.Prompt = cmp.Or(changes.SystemPrompt, base.SystemPrompt), cmp.Or(changes.Prompt, base.Prompt)
	if changes.Tools != nil {
		base.Tools = changes.Tools
	}
	if changes.Params != nil {
		params := map[string]any{}
		maps.Copy(params, base.Params)
		for key, value := range changes.Params {
			if params[key] = value; value == nil {
				delete(params, key)
			}
		}
		base.Params = params
	}
	return base
}

// OffersTools reports whether the suite's target, or with a name that of a variant, is given tools if it is a model.
func (s *Suite) OffersTools(variant string) bool {
	return s.TargetSettings(variant, "").OffersTools()
}
