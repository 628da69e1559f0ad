package assay

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/metric"
	"github.com/assay/assay/internal/suite"
)

// Case is one case of the dataset.
type Case struct {
	ID string
	// Input is, for a target, the user's latest message, or the suite's rendered prompt if it has one. For a metric it is the case's
	// input as text.
	Input string
	// Fields has the case's fields as JSON has them, with each number as a json.Number. Do not change their values.
	// A target does not get expected, the fields that built-in metrics take the answer from, or the suite's hidden ones.
	Fields map[string]any
}

// Output is a target's answer. Only Text is needed.
type Output struct {
	Text string `json:"output"`
	// Context has the passages that were retrieved, and Documents their ids, best first. If nothing was found, give []string{}.
	// nil means that they are unknown, which is an error to a metric that needs them.
	Context   []string   `json:"context,omitzero"`
	Documents []string   `json:"documents,omitzero"`
	ToolCalls []ToolCall `json:"tool_calls,omitempty"`
	// FinishReason is the provider's word for why the answer ended. It marks one that was cut off or refused.
	// A metric gets "length" or "refusal" for those, and otherwise "".
	FinishReason string `json:"finish_reason,omitzero"`
	// CostUSD is what the answer cost. 0 means that it is unknown.
	CostUSD float64 `json:"cost_usd,omitzero"`
}

// ToolCall is a call that a target made.
type ToolCall struct {
	Name      string          `json:"name"`
	Arguments json.RawMessage `json:"arguments,omitempty"`
}

// Target answers a case. It is called from several goroutines at once, up to the suite's max_concurrency. ctx ends after two minutes
// at most. An error, a panic or a failure to return by then makes that sample an error, and never a wrong answer.
type Target func(ctx context.Context, c Case) (Output, error)

// Metric is a metric of your own.
type Metric struct {
	// Name is the name of its value in reports and rules.
	Name string
	// Version is required. Change it whenever Score would give another score, so that the gate scores the baseline's outputs again.
	Version string
	// Score returns a number from 0 to 1, and an optional reason for it. Its concurrency, time limit and errors are those of a Target.
	Score func(ctx context.Context, c Case, o Output) (score float64, reason string, err error)
}

func (o Options) extensions() (e suite.Extensions, _ error) {
	if o.MaxCostUSD < 0 {
		return e, errors.New("MaxCostUSD is negative")
	}
	if o.Target != nil {
		e.Target = func(ctx context.Context, fields map[string]any) ([]byte, error) {
			c := Case{ID: eval.Text(fields["id"]), Input: eval.Text(fields["prompt"]), Fields: fields}
			output, err := guard(ctx, func(ctx context.Context) (Output, error) { return o.Target(ctx, c) })
			if err != nil {
				return nil, err
			}
			answer, err := json.Marshal(output)
			if err != nil {
				return nil, fmt.Errorf("the output's CostUSD or a call's Arguments is not valid: %w", err)
			}
			return answer, nil
		}
	}
	for _, m := range o.Metrics {
		if m.Name == "" || m.Version == "" || m.Score == nil {
			return e, fmt.Errorf("the metric %q needs a Name, a Version and a Score", m.Name)
		}
		build := func(struct{}, metric.Env) (metric.Metric, error) { return goMetric{m}, nil }
		e.Metrics = append(e.Metrics, metric.Define("go", "", struct{}{}, build))
	}
	return e, nil
}

type goMetric struct{ own Metric }

func (m goMetric) Values() []eval.Definition { return metric.UnitValues(m.own.Version, m.own.Name) }

func (goMetric) Needs(*eval.Case) metric.Needs {
	return metric.Needs{Reads: eval.Reads{WholeCase: true}}
}

func (m goMetric) Score(ctx context.Context, in *metric.Input) ([]eval.Score, error) {
	output := Output{Text: in.Text, Context: in.Context, FinishReason: in.FinishReason()}
	for _, d := range in.Documents {
		output.Documents = append(output.Documents, d.ID)
	}
	for _, call := range in.ToolCalls {
		output.ToolCalls = append(output.ToolCalls, ToolCall{call.Name, call.Arguments})
	}
	if in.CostUSD != nil {
		output.CostUSD = *in.CostUSD
	}
	c := Case{ID: in.Case.ID, Input: in.Case.Input(), Fields: maps.Clone(in.Case.Fields)}
	return guard(ctx, func(ctx context.Context) ([]eval.Score, error) {
		score, reason, err := m.own.Score(ctx, c, output)
		if err == nil && (score < 0 || score > 1) {
			err = fmt.Errorf("the score %v is not from 0 to 1", score)
		}
		return []eval.Score{metric.Partial(score, reason)}, err
	})
}
