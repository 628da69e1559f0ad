package suite

import (
	"cmp"
	"maps"
	"strings"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/target"
)

// VariantNames lists the variants in the file's order.
func (s *Suite) VariantNames() []string { return s.root.Get("variants").Keys() }

// Target creates a variant's target. The variant "" is the suite's own. A modelOverride replaces its model or application. The caller
// must close the target. The error is a problem.List.
func (s *Suite) Target(variant, modelOverride string) (target.Target, error) {
	if _, ok := s.Variants[variant]; !ok && variant != "" {
		fix := "add it under variants:"
		if len(s.Variants) > 0 {
			fix = eval.Suggest(variant, s.VariantNames())
		}
		return nil, problem.List{problem.At(s.At("variants"), "the suite has no variant "+eval.Quote(variant), fix)}
	}
	env := target.Env{Dir: s.Dir, Models: s.Models, Concurrency: s.MaxConcurrency}
	built, err := target.New(s.TargetSettings(variant, modelOverride), env)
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

// ScoresRecordedOutputs reports whether the suite names no target, and so scores the output and tool_calls recorded in each case.
func (s *Suite) ScoresRecordedOutputs() bool { return s.Model == "" && s.App == nil }

// applyVariant returns base with a variant's changes. params are merged key by key, and a null removes a key.
func applyVariant(base, changes target.Settings) target.Settings {
	if changes.App != nil {
		base.Params, base.Tools, base.MaxSteps = nil, nil, 0 // they were meant for a model
	}
	if changes.Model != "" || changes.App != nil {
		base.Model, base.App = changes.Model, changes.App
	}
	base.SystemPrompt, base.Prompt = cmp.Or(changes.SystemPrompt, base.SystemPrompt), cmp.Or(changes.Prompt, base.Prompt)
	base.MaxSteps, base.Conversation = cmp.Or(changes.MaxSteps, base.MaxSteps), cmp.Or(changes.Conversation, base.Conversation)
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

// OffersTools reports whether a variant's settings give the model any tools. The variant "" is the suite's own target.
func (s *Suite) OffersTools(variant string) bool {
	return s.TargetSettings(variant, "").OffersTools()
}
