//go:build unix

package e2e

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	"github.com/assay/assay/internal/testkit"
	"github.com/assay/assay/internal/testkit/encodertest"
)

// Each mistake is one that only a late step would meet: the last case, a judge, the second candidate or the gate.
func TestAMistakeIsFoundBeforeTheFirstCall(t *testing.T) {
	t.Parallel()
	const (
		run       = "run --config suite.yaml"
		gated     = run + " --baseline base.json"
		compare   = "compare --config suite.yaml --variant a --variant b"
		calibrate = "calibrate --config suite.yaml --labels cases.jsonl"
		exact     = "metrics: [exact_match]\n"
		keyless   = "providers: {own: {api: openai, base_url: 'http://127.0.0.1:1/v1', api_key_env: NO_SUCH_KEY}}\n"
		variants  = "variants: {a: {system_prompt: A}, b: {system_prompt: B}}\n"
	)
	python := func(t *testing.T) { testkit.Program(t, "python3") }
	for name, tc := range map[string]struct {
		suite, command, says string
		// every is added to each case, and last to the last one in its place.
		every, last string
		// baseline is the suite and the flags of a run that is recorded first.
		baseline, baselineFlags string
		require                 func(*testing.T)
	}{
		"a judge's key": {suite: keyless + "metrics: [{type: llm_judge, model: own/j}]", says: "NO_SUCH_KEY"},
		"the key of a check's judge": {
			suite: keyless + "metrics: [checks]", last: `"checks": [{"type": "safety", "model": "own/j"}]`, says: "NO_SUCH_KEY",
		},
		"a rubric": {
			suite: "metrics: [{type: safety, rubric: '{{ 1 / n }}'}]", every: `"n": 1`, last: `"n": 0`, says: "cases.jsonl:3",
		},
		"a judge's params":   {suite: "metrics: [{type: llm_judge, params: {stream: true}}]", says: "{stream: true}"},
		"a cascade's params": {suite: "metrics: [{type: safety, cascade: {model: openai/s, params: {model: m}}}]", says: "remove model"},
		"the pairwise judge's params": {
			suite: exact + variants + "pairwise: {params: {messages: []}}", command: compare, says: "remove messages",
		},
		"the second variant's params": {
			suite: exact + "variants: {a: {system_prompt: A}, b: {params: {stream: true}}}", command: compare, says: "{stream: true}",
		},
		"an expression that gives text": {suite: "metrics: [{type: expr, expr: lower(output)}]", says: "neither true, false nor a number"},
		"a scorer's parameters": {
			suite: "metrics: [{type: python, function: 'scorers.py:brief'}]", says: "brief(output, case)", require: python,
		},
		"idf over one reference": {
			suite:   fmt.Sprintf("metrics: [{type: bertscore, idf: true, model: %q}]", encodertest.Tiny("bert")),
			command: run + " --limit 1", says: "at least two",
		},
		"a test that does not parse": {
			suite: "metrics: [code_tests]", every: `"test": "assert f()"`, last: `"test": "assert f("`,
			says: `cases.jsonl:3: the test of case "c2" is not valid Python`, require: requireProgramMetrics,
		},
		"a model and no context": {
			suite: "metrics: [groundedness]",
			every: `"context": ["a"]`, last: `"n": 0`, says: `"c2" has no "context"`,
		},
		"a baseline of other cases": {
			baseline: exact, baselineFlags: "--limit 1", suite: exact, command: gated + " --tag late", last: `"tags": ["late"]`,
			says: "shares no case",
		},
		"no rule on the selected cases": {
			baseline: exact, suite: exact + "gate: {rules: [{metric: exact_match, tag: late, max_drop: 0.1}]}",
			command: gated + " --limit 2",
			last:    `"tags": ["late"]`, says: "no quality rule is left",
		},
		"no score without a judge": {
			suite: "metrics: [by_type]", command: run + " --no-judge --allow-missing-baseline", says: "no quality rule is left",
		},
		"a value that the baseline cannot be given": {
			baseline: exact, suite: "metrics: [exact_match, classify]\ngate: {rules: [{metric: macro_f1, max_drop: 0.1}]}", command: gated,
			says: "no quality rule is left",
		},
		"a pass off the scale": {
			suite: "metrics: [llm_judge]", command: calibrate + " --pass 9", every: `"output": "a", "label": "pass"`, says: "--pass is 9",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if tc.require != nil {
				tc.require(t)
			}
			p, fake := newQuiz(t, 0, tc.baseline)
			var rows strings.Builder
			for i, more := range []string{tc.every, tc.every, cmp.Or(tc.last, tc.every)} {
				fmt.Fprintf(&rows, `{"id": "c%d", "input": "q", "expected": "yes", %s}`+"\n", i, cmp.Or(more, `"n": 1`))
			}
			p.write("cases.jsonl", rows.String())
			p.write("scorers.py", "def brief(output):\n    return len(output) < 9\n")
			if tc.baseline != "" {
				p.assay(0, strings.Fields(run+" --output base.json "+tc.baselineFlags)...)
			}
			before := fake.Count()
			p.write("suite.yaml", quizSuite+tc.suite)
			p.assay(2, strings.Fields(cmp.Or(tc.command, run))...).says(tc.says, "fix:")
			if paid := fake.Count() - before; paid > 0 {
				t.Errorf("%d calls were made first", paid)
			}
		})
	}
}

func TestAResultThatCannotBeSentIsWarnedOfBeforeTheFirstCall(t *testing.T) {
	t.Parallel()
	p, _ := newQuiz(t, 1, "metrics: [exact_match]\nexport: {influxdb: {url: 'http://127.0.0.1:1', database: d, token_env: NO_SUCH_TOKEN}}")
	p.env = append(p.env, "SLACK_WEBHOOK_URL=hooks/hush")
	for _, command := range []string{"run --dry-run", "run"} {
		p.assay(0, strings.Fields(command+" --config suite.yaml --notify github,slack")...).omits("hush").says(
			"the GitHub comment cannot be sent: GITHUB_REPOSITORY is not set",
			"the Slack message cannot be sent: SLACK_WEBHOOK_URL is not an http or https URL",
			"the export to InfluxDB cannot be sent: NO_SUCH_TOKEN is not set",
		)
	}
}
