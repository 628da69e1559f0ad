package metric_test

import (
	"compress/gzip"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/metric"
	"github.com/assay/assay/internal/metric/registry"
	"github.com/assay/assay/internal/testkit"
	"github.com/assay/assay/internal/testkit/metrictest"
)

var suite = metrictest.Suite{Types: registry.Types()}

func TestExtract(t *testing.T) {
	const answer, total = "{type: exact_match, extract: {regex: 'Answer: (.*)'}}", "{type: exact_match, extract: {path: result.total}}"
	suite.Run(t, []metrictest.Row{
		{"a group", answer, "expected: Oslo", "Hmm.\r\nAnswer: Oslo\r\nBye", 1, ""},
		{"the last match", answer, "expected: Oslo", "Answer: Bergen\nNo.\nAnswer: Oslo", 1, ""},
		{"the reason shows the part", answer, "expected: Oslo", "Oslo?\nAnswer: Bergen", 0, `got "Bergen"`},
		{"no match", answer, "expected: Oslo", "Oslo", 0, "nothing to extract: no match for Answer: (.*)"},
		{"no group", `{type: exact_match, extract: {regex: '\b[A-D]\b'}}`, "expected: C", "It is C.", 1, ""},
		{"either of two groups", `{type: exact_match, extract: {regex: '<(.)>|\[(.)\]'}}`, "expected: C", "[C]", 1, ""},
		{"no match is wrong under not", "{type: contains, value: x, not: true, extract: {regex: 'A: (.*)'}}", "", "y", 0, "no match"},
		{"not applies to the part", "{type: contains, value: x, not: true, extract: last_line}", "", "x\ny\n\n", 1, ""},
		{"a number keeps its digits", total, "expected: '12.50'", `{"result": {"total": 12.50}}`, 1, ""},
		{"a code fence", total, "expected: a", "Here:\n```json\n{\"result\": {\"total\": \"a\"}}\n```", 1, ""},
		{"JSONPath's spelling", "{type: json_equal, extract: {path: '$.items[1]'}}", "expected: [2]", `{"items": [[1], [2]]}`, 1, ""},
		{"no such path", total, "expected: a", `{"result": {}}`, 0, `there is no result.total in {"result": {}}`},
		{"JSON that is cut off", total, "expected: a", `{"result": {"total": "a"`, 0, "not JSON"},
		{"in a check", "checks", "checks: [{type: number, value: 3, extract: {regex: '(.*) of'}}]", "3 of 4", 1, ""},
		{"a judge is not asked", "{type: helpfulness, extract: {path: a}}", "", "b", 1, "nothing to extract"},
	})
	suite.Refuses(t, map[string]string{
		"{type: f1, extract: first_line}":          "write last_line",
		"{type: f1, extract: {regex: a, path: b}}": "extract cannot be",
		"{type: f1, extract: {regex: '(?<=a)'}}":   "lookaround",
	})
	whole, part := suite.Build(t, "rouge").Definitions, suite.Build(t, "{type: rouge, extract: last_line}").Definitions
	for i := range whole {
		if whole[i].Fingerprint == part[i].Fingerprint {
			t.Errorf("extract left the fingerprint of %s as it was", whole[i].Name)
		}
	}
}

func TestPlanSeesTheExtractedText(t *testing.T) {
	plan := func(entry, output string, earlier *eval.Result) string {
		sample := &eval.Sample{Case: metrictest.Case(t, ""), Output: eval.Output{Text: output}}
		return eval.Text(suite.Build(t, entry).Plan(&metric.Input{Sample: sample, Earlier: earlier}))
	}
	const entry = "{type: helpfulness, extract: {path: a}}"
	known := &eval.Result{}
	testkit.Equal(t, "with a part", plan(entry, `{"a": "b"}`, known), plan("helpfulness", "b", known))
	testkit.Equal(t, "with none", plan(entry, "b", known), "null")
	testkit.Equal(t, "before the output is known", plan(entry, "", nil), plan("helpfulness", "", nil))
}

func TestATemplateInAnOptionIsFilledInOrRefused(t *testing.T) {
	const city, refused = "{type: contains, value: 'in {{ city }}'}", metrictest.Refused
	suite.Run(t, []metrictest.Row{
		{"filled in", city, "city: Oslo", "Rain in Oslo", 1, ""},
		{"the reason has the text", city, "city: Oslo", "in {{ city }}", 0, `does not contain "in Oslo"`},
		{"a field's braces stay text", city, "city: '{{ id }}'", "in {{ id }}", 1, ""},
		{"a missing field", city, "", "", refused, "city"},
		{"an optional field", `{type: exact_match, value: '{{ city | default("Oslo") }}'}`, "", "Oslo", 1, ""},
		{"a list stays a list", "{type: contains, value: '{{ words }}'}", "words: [a, b]", "b a", 1, ""},
		{"a number stays a number", "{type: json_equal, value: {n: '{{ n }}'}}", "n: 2", `{"n": 2}`, 1, ""},
		{"an empty text would always pass", "{type: contains, value: '{{ city }}'}", "city: ''", "", refused, "empty text"},
		{"under not", "{type: contains, value: '{{ secret }}', not: true}", "secret: s3", "It is s3", 0, `found "s3"`},
		{"with several values", "{type: rouge, value: '{{ gist }}'}", "gist: a b", "a b", 1, ""},
		{"in a check", "checks", "n: 2, checks: [{type: number, value: '{{ n * 2 }}'}]", "4", 1, ""},
		{"open braces are no template", "{type: contains, value: '{{'}", "", "Dear {{name}}", 1, ""},
		{"escaped braces", `{type: contains, value: '{{ "{{" }}name}}'}`, "", "Dear {{name}}", 1, ""},
		{"a scorer's code", `{type: python, code: '"{{ city }}" in output'}`, "city: Oslo", "", refused, `sample["city"]`},
	})
	suite.Refuses(t, map[string]string{
		"{type: regex, pattern: '^{{ city }}$'}":               "pattern is not a template",
		`{type: expr, expr: 'output == "{{ city }}"'}`:         "the field's name alone",
		"{type: json_schema, schema: {const: '{{ city }}'}}":   "schema is not a template",
		"{type: similarity, value: '{{ city }}'}":              `its own "expected"`,
		"{type: llm_judge, criteria: {a: 'Names {{ city }}'}}": "criteria is not a template",
		"{type: f1, extract: {path: '{{ key }}'}}":             "extract is not a template",
		"{type: contains, value: '{{ city | nonsense }}'}":     "nonsense",
	})
	fingerprint := func(entry string) string { return suite.Build(t, entry).Definitions[0].Fingerprint }
	if fingerprint(city) == fingerprint("{type: contains, value: 'in {{ town }}'}") {
		t.Error("two templates have one fingerprint")
	}
}

// summariseTrials aggregates cases of the metric contains, given the score of each trial. -1 is a trial whose target failed.
func summariseTrials(t *testing.T, trials string, cases [][]float64) *eval.Summary {
	aggregate := suite.Build(t, "{type: contains, name: ok, trials: "+trials+"}").NewAggregate()
	for _, scores := range cases {
		results := make([]eval.Result, len(scores))
		for i, score := range scores {
			if score >= 0 {
				results[i].Scores = map[string]float64{"ok": score}
			}
		}
		aggregate.Add(&eval.Case{}, results)
	}
	summary := &eval.Summary{Metrics: map[string]float64{}, Statistics: map[string]eval.Statistic{}}
	aggregate.Finish(summary)
	return summary
}

func TestTrialsEqualTheReference(t *testing.T) {
	file := testkit.Must(os.Open(testkit.Shared(t, "agents/airline.jsonl.gz")))
	defer file.Close()
	var rewards [][]float64
	var tasks []string
	for decoder := json.NewDecoder(testkit.Must(gzip.NewReader(file))); decoder.More(); {
		var row struct {
			Task   json.Number `json:"task_id"`
			Reward float64
		}
		testkit.Check(decoder.Decode(&row))
		if !slices.Contains(tasks, string(row.Task)) {
			tasks, rewards = append(tasks, string(row.Task)), append(rewards, nil)
		}
		task := slices.Index(tasks, string(row.Task))
		rewards[task] = append(rewards[task], row.Reward)
	}
	summary := summariseTrials(t, "[1, 2, 3, 4]", rewards)
	reference := gjson.GetBytes(testkit.Must(os.ReadFile(testkit.Shared(t, "agents/expected.json"))), "airline.repeats.reward")
	for k := 1; k <= 4; k++ {
		for ours, theirs := range map[string]string{"ok_all_of_": "pass_hat_k.", "ok_any_of_": "pass_at_k."} {
			name := fmt.Sprint(ours, k)
			testkit.Within(t, name, 1e-12, []float64{summary.Metrics[name]}, reference.Get(fmt.Sprint(theirs, k)).Num)
		}
		// An interval that took the 120 trials for cases would be narrower than that of the 30 tasks.
		s, standardError := summary.Statistics[fmt.Sprint("ok_all_of_", k)], reference.Get(fmt.Sprint("standard_error_by_task.", k)).Num
		if width := *s.High - *s.Low; width < 3.7*standardError || width > 6*standardError {
			t.Errorf("pass^%d has an interval of width %.3f, and a standard error of %.3f", k, width, standardError)
		}
	}
}

func TestAMissingTrialIsNeitherAPassNorAFailure(t *testing.T) {
	summary := summariseTrials(t, "[2, 3]", [][]float64{{1, 1, 0}, {1, 1, -1}, {0}})
	testkit.Within(t, "all of 2, all of 3", 1e-12, []float64{summary.Metrics["ok_all_of_2"], summary.Metrics["ok_all_of_3"]}, 2.0/3, 0)
	s := summary.Statistics["ok_all_of_3"]
	testkit.Equal(t, "scored, errored and skipped", []int{s.Scored, s.Errored, s.Skipped}, []int{3, 3, 1})
}

func TestTrialsNeedAPassOrAFail(t *testing.T) {
	suite.Refuses(t, map[string]string{
		"{type: rouge, trials: 2}":                                     "min: 0.8",
		"{type: python, code: '1', lower_is_better: true, trials: 2}":  "no trials",
		"{type: safety, prefilter: {metric: f1, below: 1}, trials: 2}": "no trials",
		"{type: contains, trials: [0]}":                                "trials",
	})
	built := suite.Build(t, "{type: rouge, name: gist, min: 0.5, trials: [4, 2]}")
	built.PrefixNames()
	testkit.Equal(t, "repeats for gist_any_of_2", built.RepeatsNeeded("gist_any_of_2"), 2)
	if built.CheckTrials(3) == nil || built.CheckTrials(4) != nil || built.Definitions[len(built.Definitions)-1].Name != "gist_any_of_4" {
		t.Errorf("%v, %v, %v", built.CheckTrials(3), built.CheckTrials(4), built.Definitions)
	}
}
