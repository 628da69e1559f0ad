package structured

import (
	"context"
	"slices"
	"strings"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/metric"
	"github.com/assay/assay/internal/problem"
)

// toolOptions is hashed into the fingerprint, so an option that is not set must leave no trace in its JSON.
type toolOptions struct {
	Ordered      bool                    `json:"ordered,omitzero" doc:"If true, the calls must come in the expected order. Default: false."`
	Subset       bool                    `json:"subset,omitzero" doc:"If true, a call may have more arguments than the expected one. Default: false."`                                                                          //nolint:lll
	ExtraCalls   bool                    `json:"extra_calls,omitzero" doc:"If true, the model may make other calls besides the expected ones. Default: false."`                                                                 //nolint:lll
	MissingCalls bool                    `json:"missing_calls,omitzero" doc:"If true, the model may leave out expected calls. Default: false."`                                                                                 //nolint:lll
	Only         []string                `json:"only,omitempty" doc:"Compares only the calls of these tools, as names or patterns such as cancel_*. Default: every tool."`                                                      //nolint:lll
	Ignore       []string                `json:"ignore,omitempty" doc:"Leaves the calls of these tools out of the comparison, as names or patterns."`                                                                           //nolint:lll
	Forbid       []string                `json:"forbid,omitempty" doc:"Fails if one of these tools is called, as names or patterns. A case then needs no expected calls."`                                                      //nolint:lll
	Failed       string                  `json:"failed,omitempty" doc:"A regular expression for the results of calls that had no effect, such as ^Error. Those calls are left out, as are any that the trace marks as errors."` //nolint:lll
	Arguments    map[string]ArgumentRule `json:"arguments,omitempty" doc:"Loosens the comparison of single arguments. Each key is an argument's name, or a path such as refund.items.id."`                                      //nolint:lll
	Partial      bool                    `json:"partial,omitzero" doc:"If true, also reports tool_calls_f1, which gives credit for each call that is right. Default: false."`                                                   //nolint:lll
}

type toolCalls struct {
	*optionUse
	rules  *callRules
	values []eval.Definition
}

func newToolCalls(o toolOptions, env metric.Env) (metric.Metric, error) {
	matchers, problems := newArgumentMatchers(o.Arguments)
	rules := &callRules{
		only: parseToolPatterns("only", o.Only, &problems), ignore: parseToolPatterns("ignore", o.Ignore, &problems),
		forbid: parseToolPatterns("forbid", o.Forbid, &problems), failed: parseFailed(o.Failed, &problems), dropFailed: o.Failed != "",
		ordered: o.Ordered, extraCalls: o.ExtraCalls, missingCalls: o.MissingCalls,
		arguments: comparison{subset: o.Subset, matchers: matchers},
	}
	switch anyCalls := o.ExtraCalls && o.MissingCalls; {
	case anyCalls && o.Ordered:
		problems.Add(problem.AtKey("ordered", "with both extra_calls and missing_calls, no call has to be in order",
			"remove one of the three"))
	case anyCalls && len(o.Forbid) == 0 && !o.Partial:
		problems.Add(problem.AtKey("missing_calls", "with both extra_calls and missing_calls, every run passes",
			"remove one of them, or add forbid"))
	}
	names := []string{"tool_calls"}
	if o.Partial {
		names = append(names, "tool_calls_f1")
	}
	o.Partial = false // It changes no value of tool_calls.
	return &toolCalls{newOptionUse(env.Name("tool_calls"), rules), rules, metric.UnitValues(o, names...)}, problems.Err()
}

func (m *toolCalls) Values() []eval.Definition { return m.values }

// compares reports whether a case's calls are compared with expected ones. With forbid they need not be, and a plain text in
// expected is then the answer for some other metric.
func (m *toolCalls) compares(c *eval.Case) bool {
	if m.rules.forbid == nil {
		return true
	}
	if m.rules.extraCalls && m.rules.missingCalls && len(m.values) == 1 {
		return false
	}
	return c.Has("expected_calls") || strings.IndexAny(strings.TrimSpace(c.Text("expected")), "[{") == 0
}

func (m *toolCalls) Needs(c *eval.Case) metric.Needs {
	// A transcript that is plain text, or stands beside tool_calls, may be the user's own field.
	needs := metric.Needs{Hidden: []string{"expected_calls"}, Reads: readsToolCalls()}
	if eval.IsNested(c.Fields["transcript"]) && !c.Has("tool_calls") {
		needs.Reads.Fields = append(needs.Reads.Fields, "transcript")
	}
	if field := expectedField(c); m.compares(c) {
		if needs.Fields = []string{field}; c.Has(field) {
			_, err := expectedCalls(c)
			needs.Problems.AddAt(c.Position, err)
		}
	}
	return needs
}

func (m *toolCalls) Score(_ context.Context, in *metric.Input) ([]eval.Score, error) {
	var want []toolCall
	var err error
	compares := m.compares(in.Case)
	if compares {
		if want, err = expectedCalls(in.Case); err != nil {
			return nil, err
		}
	}
	got := outputCalls(&in.Output)
	m.record(&in.Output, want, got)
	var mistake *Mistake
	f1 := eval.Score{Note: eval.Note{Status: eval.Skipped, Reason: "the case has no expected calls"}}
	if compares {
		pairs := m.rules.pair(want, got)
		mistake, f1 = pairs.firstMistake(), eval.Score{Value: pairs.f1()}
	} else if in.Case.Has("expected") && (!m.rules.extraCalls || !m.rules.missingCalls) {
		m.recordUnreadExpected()
	}
	main := metric.Pass()
	// Steps that are missing cannot undo a forbidden call, or a pass that only needs some calls to be there.
	certain := mistake == nil && m.rules.extraCalls && m.rules.forbid == nil && !m.rules.dropFailed
	if j := slices.IndexFunc(got, func(call toolCall) bool { return matchesAny(m.rules.forbid, call.name) }); j >= 0 {
		mistake, certain = &Mistake{ForbiddenCall, got[j].name, got[j].number, "called " + got[j].name + ", which is forbidden"}, true
	}
	if err := m.rules.checkKnown(&in.Output); err != nil {
		if !certain {
			return nil, err
		}
		f1 = eval.Score{Note: eval.Note{Status: eval.Errored, Reason: err.Error()}}
	}
	if mistake != nil {
		main = mistake.score(&in.Output)
	}
	return []eval.Score{main, f1}[:len(m.values)], nil
}
