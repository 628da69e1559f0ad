package composite

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/metric"
	"github.com/assay/assay/internal/metric/judge"
	"github.com/assay/assay/internal/metric/rouge"
	"github.com/assay/assay/internal/metric/structured"
	"github.com/assay/assay/internal/metric/text"
	"github.com/assay/assay/internal/testkit/fakellm"
	"github.com/assay/assay/internal/testkit/metrictest"
)

const (
	errored = metrictest.Errored
	refused = metrictest.Refused
)

// suite's judge gives 4, but 2 to an output that says "poor", and is down for one that says "outage".
func suite(more ...metric.Type) metrictest.Suite {
	return metrictest.Suite{
		Types: slices.Concat(Types(), text.Types(), structured.Types(), rouge.Types(), judge.Types(), more),
		Asker: fakellm.AskerFunc(func(_ context.Context, r llm.Request) (llm.Reply, error) {
			score, question := 4, eval.Transcript(r.Messages)
			if strings.Contains(question, "outage") {
				return llm.Reply{}, errors.New("the judge is down")
			}
			if strings.Contains(question, "poor") {
				score = 2
			}
			return llm.Reply{Text: fmt.Sprintf(`{"reason": "so it seems", "score": %d}`, score), Finish: llm.Finished}, nil
		}),
	}
}

func TestByType(t *testing.T) {
	const fenced = "```json\n{\"total\": 48500}\n```"
	suite().Run(t, []metrictest.Row{
		{"classify", "by_type", "type: classify, expected: Refund", " refund\n", 1, ""},
		{"a type in capitals", "by_type", "type: ' Classify', expected: Refund", "billing", 0, "Refund"},
		{"classify with no answer", "by_type", "type: classify", "", refused, "expected"},
		{"extract", "by_type", "type: extract, expected: {total: 48500}", `{"total": 48500.0}`, 1, ""},
		{"extract from a fence", "by_type", "type: extract, expected: {total: 48500}", fenced, 0, "unfence"},
		{"extract unfenced", "{type: by_type, unfence: true}", "type: extract, expected: {total: 48500}", fenced, 1, ""},
		{"summary share", "by_type", "type: summary, must_include: [a, b, c, d], max_lines: 2", "a b\n\n  \nc\n", 0.75, `missing "d"`},
		{"summary too long", "by_type", "type: summary, must_include: [a], max_lines: 2", "a\r\nb\r\nc", 0, "3 lines"},
		{"summary with no phrase", "by_type", "type: summary, must_include: [], max_lines: 1", "a", 1, ""},
		{"summary decomposed", "by_type", "type: summary, must_include: [예산]", "\u110b\u1168\u1109\u1161\u11ab", 1, ""},
		{"any other type", "by_type", "type: qa", "fine", 0.75, "so it seems"},
		{"the judge's own scale", "{type: by_type, judge: {scale: [0, 10]}}", "", "poor", 0.2, ""},
		{"the judge is down", "by_type", "", "outage", errored, "down"},
	})
	suite().Refuses(t, map[string]string{
		"{type: by_type, judge: {rubrik: x}}": "rubrik", "{type: by_type, judge: {not: true}}": `no "not"`,
	})
}

func TestOnlySomeCasesNeedTheJudge(t *testing.T) {
	for _, row := range []struct {
		entry, fields string
		judged        bool
	}{
		{"by_type", "type: summary", false},
		{"by_type", "type: qa", true},
		{"checks", "checks: [json_schema]", false},
		{"checks", "checks: [json_schema, llm_judge]", true},
	} {
		built, c := suite().Build(t, row.entry), metrictest.Case(t, row.fields)
		needs, planned := built.Metric.Needs(c), built.Metric.(metric.Planner).Plan(&metric.Input{Sample: &eval.Sample{Case: c}})
		if needs.Judge != row.judged || (len(needs.Models) > 0) != row.judged || (len(planned) > 0) != row.judged {
			t.Errorf("%s on %s: needs %+v, plans %d calls", row.entry, row.fields, needs, len(planned))
		}
	}
}

func TestChecks(t *testing.T) {
	const ab, mostly = "checks: [{type: contains, value: a}, {type: contains, value: b, not: true}]", "{type: checks, at_least: 0.7}"
	const weighted = "checks: [{type: contains, value: a, weight: 3}, {type: contains, value: b}]"
	suite().Run(t, []metrictest.Row{
		{"all pass", "checks", ab, "a", 1, ""},
		{"each failure is named", "checks", ab, "b", 0, `contains: does not contain "a"; contains: `},
		{"none to run", "checks", "", "a", metrictest.Skipped, "no checks"},
		{"a graded check", "checks", "expected: a b, checks: [{type: rouge, min: 0.8}]", "a", 0, "rouge_l: 0.667 is below 0.8"},
		{"an answer of its own", "checks", "expected: x, checks: [{type: exact_match, expected: a}]", "a", 1, ""},
		{"a judge passes at 4", "checks", "checks: [llm_judge]", "fine", 1, ""},
		{"a judge fails", "checks", "checks: [llm_judge]", "poor", 0, "2 is below 4: so it seems"},
		{"a judge that is down under not", "checks", "checks: [{type: llm_judge, not: true}]", "outage", errored, "down"},
		{"and under an outer not", "{type: checks, not: true}", "checks: [llm_judge]", "outage", errored, "down"},
		{"no judge after a failure", "checks", "checks: [llm_judge, json_schema]", "outage", 0, "not JSON"},
		{"enough weight", mostly, weighted, "a", 1, ""},
		{"too little weight", mostly, weighted, "b", 0, "average 0.25"},
		{"no weight, no say", "checks", "checks: [{type: contains, value: a, weight: 0}]", "b", 1, ""},
		{"the suite's own list", "{type: checks, of: [exact_match]}", "expected: a", "b", 0, "exact_match"},
		{"nested", "checks", "checks: [{type: checks, at_least: 0.5, of: [json_schema, {type: contains, value: a}]}]", "a", 1, ""},
		{
			"a bad entry", "checks", "checks: [json_schema, contians]", "", refused,
			`cases.yaml:1: check 2: there is no metric type "contians"`,
		},
		{"a bad weight", "checks", "checks: [{type: json_schema, weight: much}]", "", refused, "weight"},
		{"a missing field", "checks", "checks: [rouge]", "", refused, "lacks expected"},
		{"itself", "checks", "checks: [checks]", "", refused, "its own checks"},
	})
}

func TestOneBatchHoldsEveryJudge(t *testing.T) {
	asked := 0
	pending := fakellm.AskerFunc(func(context.Context, llm.Request) (llm.Reply, error) {
		asked++
		return llm.Reply{}, llm.ErrPending
	})
	c := metrictest.Case(t, "checks: [llm_judge, helpfulness]")
	_, err := suite().Build(t, "checks").Score(t.Context(), &metric.Input{Sample: &eval.Sample{Case: c}, Asker: pending})
	if !errors.Is(err, llm.ErrPending) || asked != 2 {
		t.Errorf("error %v after %d questions", err, asked)
	}
}

type closeCounter struct {
	metric.Stateless
	open *int
}

func (c closeCounter) Close() error { *c.open--; return nil }

func TestChecksAreBuiltOnceAndClosed(t *testing.T) {
	open := 0
	built := suite(metric.Define("costly", "", struct{}{}, func(struct{}, metric.Env) (metric.Metric, error) {
		open++
		return &closeCounter{open: &open}, nil
	})).Build(t, "checks")
	for i := range maxCachedMetrics + 10 {
		built.Metric.Needs(metrictest.Case(t, fmt.Sprintf("checks: [{type: contains, value: %d}, {type: costly, expected: %[1]d}]", i)))
	}
	if kept := len(built.Metric.(*checks).cachedMetrics()); open != 1 || kept != maxCachedMetrics {
		t.Errorf("built %d times, and kept %d metrics", open, kept)
	}
	if err := built.Close(); err != nil || open != 0 {
		t.Errorf("%d left open, error %v", open, err)
	}
}
