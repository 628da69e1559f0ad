package structured

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/metric"
	"github.com/assay/assay/internal/metric/text"
	"github.com/assay/assay/internal/problem"
)

type outcomeOptions struct {
	Writes    []string                `json:"writes,omitempty" doc:"The tools that change something, as names or patterns such as cancel_*. Calls of other tools do not count. Default: every tool."`     //nolint:lll
	Failed    string                  `json:"failed,omitempty" doc:"A regular expression for the results of calls that had no effect, such as ^Error. Calls that the trace marks as errors never count."` //nolint:lll
	Subset    bool                    `json:"subset,omitzero" doc:"If true, a call may have more arguments than the expected one. Default: false."`                                                       //nolint:lll
	Arguments map[string]ArgumentRule `json:"arguments,omitempty" doc:"Loosens the comparison of single arguments. Each key is an argument's name, or a path such as refund.items.id."`                   //nolint:lll
}

func (o outcomeOptions) rules() (*callRules, error) {
	matchers, problems := newArgumentMatchers(o.Arguments)
	rules := &callRules{
		only: parseToolPatterns("writes", o.Writes, &problems), failed: parseFailed(o.Failed, &problems), dropFailed: true,
		arguments: comparison{subset: o.Subset, matchers: matchers},
	}
	return rules, problems.Err()
}

// outcome scores what a run changed and said, however it got there. It follows the reward of τ-bench (Yao et al., 2024), with the
// writes that took effect standing in for the final state of the database.
type outcome struct {
	*optionUse
	rules  *callRules
	values []eval.Definition
}

func newOutcome(o outcomeOptions, env metric.Env) (metric.Metric, error) {
	rules, err := o.rules()
	return &outcome{newOptionUse(env.Name("outcome"), rules), rules, metric.UnitValues(o, "outcome")}, err
}

func (m *outcome) Values() []eval.Definition { return m.values }

func (m *outcome) Needs(c *eval.Case) metric.Needs {
	needs := metric.Needs{Fields: []string{"expected_calls"}, Hidden: []string{"expected_calls", "must_say"}, Reads: readsRun()}
	needs.Reads.Add(eval.Reads{Fields: needs.Hidden})
	if field := expectedField(c); c.Has(field) {
		_, err := expectedCalls(c)
		needs.Fields[0] = field
		needs.Problems.AddAt(c.Position, err)
	}
	_, err := mustSay(c)
	needs.Problems.AddAt(c.Position, err)
	return needs
}

// mustSay reads a case's must_say, without its blank entries.
func mustSay(c *eval.Case) ([]string, error) {
	value := c.Fields["must_say"]
	if decoded, err := decodeIfJSON(value); err == nil && eval.IsNested(decoded) {
		value = decoded
	}
	entries, _ := value.([]any)
	if _, isMap := value.(map[string]any); isMap || slices.ContainsFunc(entries, eval.IsNested) {
		return nil, problem.New(fmt.Sprintf(`"must_say" of case %q is not a list of texts`, c.ID), `write it as ["refund", "120"]`)
	}
	return slices.DeleteFunc(text.List(value), func(entry string) bool { return strings.TrimSpace(entry) == "" }), nil
}

func (m *outcome) Score(_ context.Context, in *metric.Input) ([]eval.Score, error) {
	want, err := expectedCalls(in.Case)
	if err != nil {
		return nil, err
	}
	phrases, err := mustSay(in.Case)
	if err != nil {
		return nil, err
	}
	if err := m.rules.checkKnown(&in.Output); err != nil {
		return nil, err
	}
	got := outputCalls(&in.Output)
	m.record(&in.Output, want, got)
	first := m.rules.pair(want, got).firstMistake()
	add := func(kind, reason string) {
		if first == nil {
			first = &Mistake{Kind: kind, Reason: reason}
		} else {
			first.Reason += "; " + reason
		}
	}
	if why := whyUnfinished(&in.Output); why != "" {
		add(NotFinished, why)
	}
	if unsaid := unsaid(phrases, in.Steps()); len(unsaid) > 0 {
		add(NotSaid, "no reply to the user says "+text.QuoteAll(unsaid))
	}
	if first == nil {
		return []eval.Score{metric.Pass()}, nil
	}
	return []eval.Score{first.score(&in.Output)}, nil
}

// unsaid returns the phrases that are in none of the agent's replies. Letter case and commas do not count, so 1,200 says 1200.
func unsaid(phrases []string, steps eval.Trace) []string {
	if len(phrases) == 0 {
		return nil
	}
	normalize := func(s string) string { return strings.ReplaceAll(text.Fold(strings.TrimSpace(s)), ",", "") }
	var replies []string
	for _, i := range steps.Replies() {
		_, answer := eval.SplitThoughts(steps[i].Text)
		replies = append(replies, normalize(answer))
	}
	return slices.DeleteFunc(phrases, func(phrase string) bool {
		phrase = normalize(phrase)
		return slices.ContainsFunc(replies, func(reply string) bool { return strings.Contains(reply, phrase) })
	})
}

// whyUnfinished returns "" for a run that ended by itself.
func whyUnfinished(output *eval.Output) string {
	switch {
	case output.Ended == eval.EndMaxTurns:
		return "the conversation reached max_turns before it finished"
	case output.Ended == eval.EndMaxSteps:
		return "the run was cut off before it finished"
	case output.CutOff:
		return "the answer was cut off at the token limit"
	}
	return ""
}
