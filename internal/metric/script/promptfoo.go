package script

import (
	"errors"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/metric"
	"github.com/assay/assay/internal/subprocess"
)

// promptfooContext is an assertion's second argument.
func (s *scorer) promptfooContext(in *metric.Input) map[string]any {
	vars, prompt := eval.PromptfooVars(in.Case.Fields), in.Case.Input()
	if in.Earlier != nil && in.Earlier.Prompt != "" {
		prompt = in.Earlier.Prompt
	}
	total, input, output := in.TokenCounts()
	context := map[string]any{
		"prompt": prompt, "vars": vars,
		"test": map[string]any{"vars": vars, "description": in.Case.Fields["notes"], "metadata": in.Case.Fields["metadata"]},
		"providerResponse": map[string]any{
			"output": s.outputArgument(in), "cost": in.CostUSD, "latencyMs": in.LatencyMS,
			"tokenUsage": map[string]*int{"total": total, "prompt": input, "completion": output},
		},
	}
	if s.Config != nil {
		context["config"] = s.Config
	}
	return context
}

// isFailedAssertion reports whether err counts as a failed assertion, as an exception does in promptfoo. With not: true a failure
// would become a pass, so then it stays an error.
func (s *scorer) isFailedAssertion(err error) bool {
	_, thrown := errors.AsType[subprocess.Exception](err)
	return thrown && s.Convention == eval.Promptfoo && !s.negated
}

// readPromptfoo gives 1 where promptfoo would pass the assertion, and else 0.
func (s *scorer) readPromptfoo(result gjson.Result) (eval.Score, error) {
	python := s.language == subprocess.Python
	if python && result.Type == gjson.String {
		result = parseTextResult(result)
	}
	var passed bool
	reason := s.describe(result)
	switch verdict := result.Get("pass"); {
	case result.IsBool():
		passed = result.Bool()
	case result.Type == gjson.Number && s.Threshold == nil:
		passed = result.Num > 0
	case result.Type == gjson.Number:
		passed = result.Num >= *s.Threshold
	default:
		if python && !verdict.Exists() {
			verdict = result.Get("pass_")
		}
		score, why := result.Get("score"), result.Get("reason")
		if !verdict.IsBool() || score.Type != gjson.Number || why.Type != gjson.String {
			return eval.Score{}, subprocess.Exception(reason + "; return true, false, a number or {pass, score, reason}")
		}
		// Only promptfoo's Python assertions compare an object's score with the threshold.
		passed, reason = verdict.Bool() && (!python || s.Threshold == nil || score.Num >= *s.Threshold), why.Str
	}
	if passed {
		return metric.Pass(), nil
	}
	return metric.Fail(reason), nil
}

// parseTextResult reads the verdict that a Python assertion gave as text.
func parseTextResult(result gjson.Result) gjson.Result {
	lower := strings.ToLower(result.Str)
	if _, err := strconv.ParseFloat(lower, 64); err == nil && gjson.Valid(lower) || lower == "true" || lower == "false" {
		return gjson.Parse(lower)
	}
	if strings.HasPrefix(lower, "{") && gjson.Valid(result.Str) {
		return gjson.Parse(result.Str)
	}
	return result
}
