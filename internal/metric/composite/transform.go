package composite

import (
	"context"
	"strings"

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
	if m.ContextFrom != nil {
		if err := m.addStep("context_from", m.ContextFrom); err != nil {
			return err
		}
	}
	for _, entry := range m.Transform {
		if err := m.addStep("transform", entry); err != nil {
			return err
		}
	}
	return nil
}

// addStep builds the step that the suite gives under key.
func (m *checks) addStep(key string, entry any) error {
	built, err := m.cachedMetric(entry, problem.Position{})
	if err != nil {
		return metric.WithKey(key, err)
	}
	if _, ok := built.Metric.(metric.Transformer); !ok {
		return problem.AtKey(key, built.Type.Name+" cannot transform an output", "write {type: python, code: …} or {type: node, code: …}")
	}
	m.steps = append(m.steps, step{built, key == "context_from"})
	return nil
}

// prepare returns the input as the checks see it.
func (m *checks) prepare(ctx context.Context, in *metric.Input) (*metric.Input, error) {
	sample, own := *in.Sample, *in
	if own.Sample = &sample; m.Convention == eval.Promptfoo {
		showAsPromptfoo(in.Case, &sample.Output)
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
// tools those calls, or the whole message if it has text too. For a simulated user it is the whole conversation.
func showAsPromptfoo(c *eval.Case, o *eval.Output) {
	switch {
	case c.Has("scenario") && len(o.Trace) > 0 && o.Trace[len(o.Trace)-1].Turn > 0:
		var lines []string
		for _, s := range o.Trace {
			if speaker := map[string]string{"user": "User: ", "assistant": "Assistant: "}[s.Role]; speaker != "" && s.Text != "" {
				lines = append(lines, speaker+s.Text)
			}
		}
		o.Text, o.Structured, o.Trace = strings.Join(lines, "\n---\n"), false, nil
	case len(o.ToolCalls) > 0:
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
	case o.Structured && gjson.Valid(o.Text):
		o.Text = gjson.Get(o.Text, "@ugly").Raw
	}
}
