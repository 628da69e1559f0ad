package composite

import (
	"context"
	"fmt"
	"maps"
	"strconv"
	"strings"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/metric"
	"github.com/assay/assay/internal/metric/structured"
	"github.com/assay/assay/internal/metric/text"
	"github.com/assay/assay/internal/problem"
)

type byTypeOptions struct {
	Unfence bool           `json:"unfence,omitzero" doc:"If true, cases of the type \"extract\" may give their JSON inside a Markdown code fence. Default: false."`                        //nolint:lll
	Judge   map[string]any `json:"judge,omitempty" doc:"Options for llm_judge, such as rubric and model. It scores the cases whose type is not \"classify\", \"extract\" or \"summary\"."` //nolint:lll
}

// byType scores each case with the rule for its type.
type byType struct {
	unfence bool
	rules   map[string]*metric.Stateless
	// judge is nil if it could not be built, and judgeErr says why. Only the cases that need the judge report that error.
	judge    *metric.Built
	judgeErr error
}

func newByType(o byTypeOptions, env metric.Env) (metric.Metric, error) {
	for _, key := range []string{"type", "name", "not", "min", "required", "prefilter", "trials"} {
		if _, ok := o.Judge[key]; ok {
			return nil, problem.AtKey("judge."+key, fmt.Sprintf("the judge of by_type takes no %q", key),
				"remove it, or list llm_judge as a metric of its own")
		}
	}
	m := &byType{unfence: o.Unfence, rules: map[string]*metric.Stateless{
		"classify": text.Accuracy(),
		"extract":  structured.Equal(o.Unfence),
		"summary":  {Grade: gradeSummary},
	}}
	entry := map[string]any{"type": "llm_judge"}
	maps.Copy(entry, o.Judge)
	m.judge, m.judgeErr = env.Build(entry, problem.Position{})
	if problems, ok := problem.As(m.judgeErr); ok && o.Judge != nil {
		return nil, metric.WithKey("judge", problems)
	}
	return m, nil
}

func (m *byType) Values() []eval.Definition {
	var judge eval.Definition
	if m.judgeErr == nil {
		judge = m.judge.Definitions[0]
	}
	values := metric.UnitValues([]any{m.unfence, judge.Fingerprint}, "score")
	values[0].Judge, values[0].Trust, values[0].Rubric = judge.Judge, judge.Trust, judge.Rubric
	return values
}

// rule returns nil for a case that goes to the judge.
func (m *byType) rule(c *eval.Case) *metric.Stateless {
	return m.rules[text.NormalizeLabel(c.Text("type"))]
}

func (m *byType) Needs(c *eval.Case) metric.Needs {
	if rule := m.rule(c); rule != nil {
		return rule.Needs(c)
	}
	if m.judgeErr == nil {
		return m.judge.Metric.Needs(c)
	}
	needs := metric.Needs{Judge: true}
	needs.Problems.AddAt(c.Position, m.judgeErr)
	return needs
}

func (m *byType) Score(ctx context.Context, in *metric.Input) ([]eval.Score, error) {
	if rule := m.rule(in.Case); rule != nil {
		return rule.Score(ctx, in)
	}
	if m.judgeErr != nil {
		return nil, m.judgeErr
	}
	scores, err := m.judge.Score(ctx, in)
	if err != nil {
		return nil, err
	}
	scores[0].Value = m.judge.Definitions[0].Normalize(scores[0].Value)
	return scores[:1], nil
}

// Plan lists the judge's calls for a case that needs it.
func (m *byType) Plan(in *metric.Input) []llm.PlannedCall {
	if m.rule(in.Case) != nil || m.judgeErr != nil {
		return nil
	}
	return plan(m.judge, in)
}

// Judge returns the judge that scores the cases of other types, so that it can be calibrated. It returns nil if the judge
// could not be built.
func (m *byType) Judge() metric.Metric {
	if m.judgeErr != nil {
		return nil
	}
	return m.judge.Metric
}

func (m *byType) Warnings() []string {
	if m.judgeErr != nil {
		return nil
	}
	return warnings(m.judge)
}

func plan(b *metric.Built, in *metric.Input) []llm.PlannedCall { return b.Plan(in) }

func warnings(b *metric.Built) []string {
	if warner, ok := b.Metric.(metric.Warner); ok {
		return warner.Warnings()
	}
	return nil
}

// gradeSummary gives 0 to a summary that is too long, and otherwise the share of the must_include phrases that it has.
func gradeSummary(in *metric.Input) (eval.Score, error) {
	lines := 0
	for line := range strings.FieldsFuncSeq(in.Text, func(r rune) bool { return r == '\n' || r == '\r' }) {
		if strings.TrimSpace(line) != "" {
			lines++
		}
	}
	if limit, err := strconv.Atoi(in.Case.Text("max_lines")); err == nil && lines > limit {
		return metric.Fail(fmt.Sprintf("%d lines, and max_lines is %v", lines, limit)), nil
	}
	phrases := text.List(in.Case.Fields["must_include"])
	output := text.NFC(in.Text)
	var missing []string
	for _, phrase := range phrases {
		if !strings.Contains(output, text.NFC(phrase)) {
			missing = append(missing, phrase)
		}
	}
	if len(missing) == 0 {
		return metric.Pass(), nil
	}
	return metric.Partial(float64(len(phrases)-len(missing))/float64(len(phrases)), "missing "+text.QuoteAll(missing)), nil
}
