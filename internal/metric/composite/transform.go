package composite

import (
	"context"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/metric"
	"github.com/assay/assay/internal/problem"
)

// step is the user's code that gives the checks another output, or a context.
type step struct {
	*metric.Built
	givesContext bool
}

func (m *checks) buildSteps() error {
	for i, entry := range slices.Concat([]any{m.ContextFrom}, m.Transform) {
		key := "transform"
		if i == 0 {
			if key = "context_from"; entry == nil {
				continue
			}
		}
		built, err := m.cachedMetric(entry, problem.Position{})
		if err != nil {
			return metric.WithKey(key, err)
		}
		if _, ok := built.Metric.(metric.Transformer); !ok {
			return problem.AtKey(key, built.Type.Name+" cannot transform an output",
				"write {type: python, code: …} or {type: node, code: …}")
		}
		m.steps = append(m.steps, step{built, i == 0})
	}
	return nil
}

// prepare returns the input as the checks see it.
func (m *checks) prepare(ctx context.Context, in *metric.Input) (*metric.Input, error) {
	sample, own := *in.Sample, *in
	if own.Sample = &sample; m.Convention == eval.Promptfoo {
		showAsPromptfoo(&sample.Output)
	}
	for _, s := range m.steps {
		value, err := s.Metric.(metric.Transformer).Transform(ctx, &own)
		switch {
		case err != nil:
			return nil, err
		case s.givesContext:
			sample.Context = []string{}
			for _, passage := range value.Array() {
				sample.Context = append(sample.Context, passage.String())
			}
		default:
			sample.Text, sample.Structured, sample.Trace = value.String(), value.Type != gjson.String, nil
			if sample.Structured {
				sample.Text = value.Get("@ugly").Raw
			}
		}
	}
	return &own, nil
}

// showAsPromptfoo makes an output's text what promptfoo's assertions read: compact JSON for a value, and for a reply that calls
// tools those calls, or the whole message if it has text too.
func showAsPromptfoo(o *eval.Output) {
	if len(o.ToolCalls) > 0 {
		var calls []any
		for _, call := range o.ToolCalls {
			function := map[string]any{"name": call.Name, "arguments": gjson.ParseBytes(call.Arguments).String()}
			calls = append(calls, map[string]any{"id": call.ID, "type": "function", "function": function})
		}
		var shown any = calls
		if o.Text != "" {
			shown = map[string]any{"role": "assistant", "content": o.Text, "tool_calls": calls}
		}
		o.Text, o.Structured = eval.Text(shown), true
	} else if o.Structured && gjson.Valid(o.Text) {
		o.Text = gjson.Get(o.Text, "@ugly").Raw
	}
}
