package script

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/lazy"
	"github.com/assay/assay/internal/metric"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/subprocess"
)

const defaultTimeout = time.Minute

type options struct {
	Function      string            `json:"function,omitempty" doc:"Names the scorer as file:name. It is called with the output and the case."`                                                                                      //nolint:lll
	Code          string            `json:"code,omitempty" doc:"Gives the scorer inline, in place of \"function\", as an expression or as statements that return. It can use \"output\" and \"sample\" (the case)."`                 //nolint:lll
	ValueNames    []string          `json:"values,omitempty" doc:"Lists the values that the scorer returns, as the keys of an object. The first is the main one, and all share one scale. By default the scorer returns one score."` //nolint:lll
	Scale         []float64         `json:"scale,omitempty" doc:"Gives the lowest and the highest score. Default: [0, 1]."`
	LowerIsBetter bool              `json:"lower_is_better,omitzero" doc:"If true, a lower score is better, as for a count of mistakes. Default: false."` //nolint:lll
	Config        map[string]any    `json:"config,omitempty" doc:"Your own settings, which the scorer receives as the case's \"config\"."`
	Convention    string            `json:"convention,omitempty" enum:"assay,promptfoo" doc:"With \"promptfoo\", the scorer is called with (output, context) and scores 1 where promptfoo would pass it. Default: assay."` //nolint:lll
	Threshold     *float64          `json:"threshold,omitempty" doc:"With the promptfoo convention, this is the lowest number that passes. By default any number above 0 passes."`                                         //nolint:lll
	Interpreter   string            `json:"interpreter,omitempty" doc:"The program that runs the scorer. Default: python3 or node from PATH."`                                                                             //nolint:lll
	Env           map[string]string `json:"env,omitempty" doc:"Variables that are added to the scorer's environment. ${NAME} in a value is read from your own environment."`                                               //nolint:lll
	Timeout       eval.Duration     `json:"timeout,omitzero" doc:"How long the scorer may take for one sample. Default: 1m."`
	Workers       int               `json:"workers,omitzero" min:"1" doc:"The most scorer processes that run at once. Default: one for each processor, up to max_concurrency."` //nolint:lll
}

// scorer calls the user's function for each sample.
type scorer struct {
	options
	language subprocess.Language
	negated  bool
	// value describes the one score, or each of Values but for its name.
	value    eval.Definition
	unlisted unlistedKeys
	function subprocess.Function
	reads    eval.Reads
	secrets  subprocess.Secrets
	// envErr is set if the option env refers to a variable that is not in the environment.
	envErr  error
	pool    *subprocess.Pool
	release func() error
}

func newScorer(language subprocess.Language, o options, env metric.Env) (metric.Metric, error) {
	if o.Scale == nil {
		o.Scale = []float64{0, 1}
	}
	if err := o.validate(env.Common); err != nil {
		return nil, err
	}
	dir, err := filepath.Abs(env.Dir)
	if err != nil {
		return nil, err
	}
	s := &scorer{
		options: o, language: language, negated: env.Common.Not,
		function: subprocess.Function{Code: o.Code, Params: []string{"output", "sample"}},
	}
	if o.Convention == eval.Promptfoo {
		s.function.Params[1] = "context"
	}
	var source []byte
	if o.Function != "" {
		file, name, err := language.ParseReference(o.Function)
		if err == nil {
			source, err = env.ReadFile(file)
		}
		if err != nil {
			return nil, metric.WithKey("function", err)
		}
		s.function = subprocess.Function{File: subprocess.ResolvePath(file, dir), Name: name, Params: []string{"output", "case"}}
	}
	s.reads = eval.ReadsOfCode(o.Code + string(source))
	// In the scorer's code, output means the model's output, and not the case's field of that name.
	s.reads.Fields = slices.DeleteFunc(s.reads.Fields, func(name string) bool { return name == "output" })
	s.reads.Add(metric.ReadsOfRunDetails(s.reads.Fields))
	s.value = eval.Definition{
		Name: cmp.Or(s.function.Name, string(language)), Min: o.Scale[0], Max: o.Scale[1], LowerIsBetter: o.LowerIsBetter,
		Fingerprint: eval.Fingerprint(language, source, s.function.Name, o.Code, o.Scale, o.Config, o.Convention == eval.Promptfoo,
			o.Threshold, o.Env),
	}
	config := subprocess.Config{
		Language: language, Interpreter: o.Interpreter, Dir: dir, Size: cmp.Or(o.Workers, min(env.Concurrency, runtime.GOMAXPROCS(0))),
	}
	config.Env, s.envErr = s.secrets.Environment(o.Env)
	s.pool, s.release = acquirePool(config, source)
	return s, nil
}

func (o options) validate(common metric.Common) error {
	switch {
	case (o.Function == "") == (o.Code == ""):
		return problem.AtKey("function", `a scorer takes exactly one of "function" and "code"`,
			"write, for example, function: scorers.py:is_polite")
	case len(o.Scale) != 2 || o.Scale[0] >= o.Scale[1]:
		return problem.AtKey("scale", "the scale is not a lowest and a highest score", "write it as [1, 5]")
	case o.Convention == eval.Promptfoo && (o.Scale[0] != 0 || o.Scale[1] != 1 || o.LowerIsBetter):
		return problem.AtKey("convention", "the promptfoo convention scores pass or fail", `remove "scale" and "lower_is_better"`)
	case o.Convention != eval.Promptfoo && o.Threshold != nil:
		return problem.AtKey("threshold", "threshold belongs to the promptfoo convention", `use "min"`)
	case o.LowerIsBetter && (common.Required || common.Not || common.Min != nil):
		return problem.AtKey("lower_is_better",
			"lower_is_better cannot be used with required, min or not, which treat a high score as a pass",
			"have the function return true or false")
	}
	return o.validateValues()
}

func (s *scorer) Close() error { return s.release() }

// quotedTemplate matches "{{ city }}" in code. Braces alone mean too many other things there.
var quotedTemplate = lazy.Regexp(`["']\{\{ *(\w+) *\}\}["']`)

// Needs refuses inline code that expects one of the case's fields to be filled in.
func (s *scorer) Needs(c *eval.Case) metric.Needs {
	needs := metric.Needs{Reads: s.reads}
	if s.Convention == eval.Promptfoo || !strings.Contains(s.Code, "{{") {
		return needs
	}
	if match := quotedTemplate().FindStringSubmatch(s.Code); match != nil && c.Has(match[1]) {
		needs.Problems.Add(problem.At(c.Position, "a scorer's code is not a template, so "+match[0]+" would never be filled in",
			fmt.Sprintf(`write sample[%q]; for the braces themselves, write "{" + "{"`, match[1])))
	}
	return needs
}

// Preflight loads the function, so that a typo costs no model call.
func (s *scorer) Preflight(ctx context.Context, _ int) error {
	if s.envErr != nil {
		return metric.WithKey("env", s.envErr)
	}
	return s.secrets.MaskError(s.pool.Check(ctx, s.function))
}

// call returns what the user's function does, as JSON. An exception is a subprocess.Exception.
func (s *scorer) call(ctx context.Context, in *metric.Input) (gjson.Result, error) {
	if s.envErr != nil {
		return gjson.Result{}, s.envErr
	}
	full, err := in.Case.ForProgram()
	if err != nil {
		return gjson.Result{}, err
	}
	in = &metric.Input{Sample: &eval.Sample{Case: full, Repeat: in.Repeat, Output: in.Output}, Earlier: in.Earlier}
	argument := s.sampleArgument
	if s.Convention == eval.Promptfoo {
		argument = s.promptfooContext
	}
	result, _, err := s.pool.Call(ctx, s.function, cmp.Or(time.Duration(s.Timeout), defaultTimeout), s.outputArgument(in), argument(in))
	return gjson.Parse(s.secrets.MaskOutput(string(result))), err
}

// outputArgument is the output's text. Under promptfoo's convention, an output that was a JSON value is that value.
func (s *scorer) outputArgument(in *metric.Input) any {
	if s.Convention == eval.Promptfoo && in.Structured && gjson.Valid(in.Text) {
		return json.RawMessage(in.Text)
	}
	return in.Text
}

// Transform makes the scorer a metric.Transformer.
func (s *scorer) Transform(ctx context.Context, in *metric.Input) (gjson.Result, error) {
	result, err := s.call(ctx, in)
	if _, thrown := errors.AsType[subprocess.Exception](err); thrown {
		return result, metric.TransformFailure(eval.Clip(s.secrets.MaskMessage(err.Error()), 1000))
	}
	if err == nil && result.Type == gjson.Null {
		return result, metric.TransformFailure("it returned nothing")
	}
	return result, s.secrets.MaskError(err)
}

func (s *scorer) Score(ctx context.Context, in *metric.Input) (scores []eval.Score, _ error) {
	result, err := s.call(ctx, in)
	if err == nil {
		scores, err = s.readScores(result)
	}
	if s.isFailedAssertion(err) {
		scores, err = []eval.Score{metric.Fail(s.secrets.MaskMessage(err.Error()))}, nil
	}
	for i := range scores {
		scores[i].Reason = eval.Clip(scores[i].Reason, 1000)
	}
	return scores, s.secrets.MaskError(err)
}

// sampleArgument returns the scorer's second argument: the case's fields, and what is known of the output.
func (s *scorer) sampleArgument(in *metric.Input) map[string]any {
	sample := maps.Clone(in.Case.Fields)
	delete(sample, "label") // a scorer that is being calibrated must not see the human label
	tokens, _, _ := in.TokenCounts()
	maps.Copy(sample, map[string]any{
		"id": in.Case.ID, "output": in.Text, "context": append([]string{}, in.Context...),
		"tool_calls": append([]eval.ToolCall{}, in.ToolCalls...),
		"latency_ms": in.LatencyMS, "first_token_ms": in.FirstTokenMS, "cost_usd": in.CostUSD, "tokens": tokens,
	})
	for _, name := range metric.RunDetails() {
		if value := in.RunDetail(name); value != nil {
			sample[name] = value
		}
	}
	if s.Config != nil {
		sample["config"] = s.Config
	}
	return sample
}
