package structured

import (
	"context"
	"fmt"
	"regexp"
	"strings"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/metric"
	"github.com/assay/assay/internal/problem"
)

type countOptions struct {
	Failed           string `json:"failed,omitempty" doc:"A regular expression for the results of calls that failed, such as ^Error. Calls that the trace marks as errors always count."` //nolint:lll
	MaxSteps         *int   `json:"max_steps,omitempty" min:"0" doc:"The most steps that one run may have. Default: no limit."`
	MaxTurns         *int   `json:"max_turns,omitempty" min:"0" doc:"The most messages from the user that one run may have. Default: no limit."` //nolint:lll
	MaxCalls         *int   `json:"max_calls,omitempty" min:"0" doc:"The most tool calls that one run may make. Default: no limit."`
	MaxFailedCalls   *int   `json:"max_failed_calls,omitempty" min:"0" doc:"The most calls that may fail in one run. Default: no limit."`
	MaxRepeatedCalls *int   `json:"max_repeated_calls,omitempty" min:"0" doc:"The most calls in one run that may repeat an earlier call with the same arguments. Default: no limit."` //nolint:lll
}

// countNames are the counts, in the order of their values.
var countNames = [...]string{"steps", "turns", "calls", "failed_calls", "repeated_calls"}

// counts reports how much work a run took. Its main value is a pass or a failure, since a count alone is neither.
type counts struct {
	failed *regexp.Regexp
	limits [len(countNames)]*int
	values []eval.Definition
}

func newCounts(o countOptions, _ metric.Env) (metric.Metric, error) {
	var problems problem.List
	m := &counts{
		failed: parseFailed(o.Failed, &problems), values: metric.UnitValues(o, "within_limits"),
		limits: [...]*int{o.MaxSteps, o.MaxTurns, o.MaxCalls, o.MaxFailedCalls, o.MaxRepeatedCalls},
	}
	for _, name := range countNames {
		// With Min equal to Max, the scale has no upper end.
		d := eval.Definition{Name: name, LowerIsBetter: true, Fingerprint: eval.Fingerprint(name)}
		if name == "failed_calls" {
			d.Fingerprint = eval.Fingerprint(name, o.Failed)
		}
		m.values = append(m.values, d)
	}
	return m, problems.Err()
}

func (m *counts) Values() []eval.Definition { return m.values }

func (m *counts) Needs(*eval.Case) metric.Needs { return metric.Needs{Reads: readsRun()} }

func (m *counts) Score(_ context.Context, in *metric.Input) ([]eval.Score, error) {
	if in.TraceDropped {
		return nil, eval.ErrTraceDropped
	}
	if err := checkWhole(&in.Output); err != nil {
		return nil, err
	}
	steps := in.Steps()
	turns, calls, failed, distinct := 0, 0, 0, map[string]bool{}
	for i := range steps {
		switch step := &steps[i]; {
		case step.Kind == eval.MessageStep && step.Role == "user":
			turns++
		case step.Kind == eval.ToolCallStep:
			calls, distinct[step.CallText()] = calls+1, true
			if (toolCall{step: step}).failed(m.failed) {
				failed++
			}
		}
	}
	var reasons []string
	if why := whyUnfinished(&in.Output); why != "" {
		reasons = append(reasons, why)
	}
	scores := []eval.Score{metric.Pass()}
	// The case's input is a turn, even if the trace starts after it.
	for i, count := range [...]int{len(steps), max(turns, 1), calls, failed, calls - len(distinct)} {
		name, limit := countNames[i], m.limits[i]
		if in.Trace == nil && name != "calls" && name != "repeated_calls" {
			note := eval.Note{Status: eval.Skipped, Reason: "the output has no trace"}
			if scores = append(scores, eval.Score{Note: note}); limit != nil {
				scores[0].Note = eval.Note{Status: eval.Errored, Reason: "max_" + name + " cannot be checked, since " + note.Reason}
			}
			continue
		}
		if scores = append(scores, eval.Score{Value: float64(count)}); limit != nil && count > *limit {
			reasons = append(reasons, fmt.Sprintf("%s is %d, and max_%s is %d", name, count, name, *limit))
		}
	}
	if reasons != nil {
		scores[0] = metric.Fail(strings.Join(reasons, "; "))
	}
	return scores, nil
}
