package structured

import (
	"fmt"
	"testing"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/testkit"
	"github.com/assay/assay/internal/testkit/metrictest"
)

func TestJSONFields(t *testing.T) {
	const invoice, loose = "expected: {total: 12.5, city: Oslo}", "{type: json_fields, ignore_case: true, unfence: true}"
	suite.Run(t, []metrictest.Row{
		{"other keys do not count", "json_fields", invoice, `{"total": 12.50, "city": "Oslo", "note": 1}`, 1, ""},
		{"both values", "json_fields", invoice, `{"total": "12.5", "city": "Oslo"}`, 0.5, `total is "12.5", expected 12.5`},
		{"a missing key", "json_fields", invoice, `{"total": 12.5}`, 0.5, `city is missing, expected "Oslo"`},
		{"null is a value", "json_fields", "expected: {a: null}", `{}`, 0, "a is missing, expected null"},
		{"a nested value", "json_fields", "expected: {to: {a: 1, b: 2}}", `{"to": {"a": 1, "b": 3}}`, 0, "to.b is 3, expected 2"},
		{"a short list", "json_fields", "expected: {a: [1, 2]}", `{"a": [1]}`, 0, "a is [1], expected [1,2]"},
		{"not JSON", "json_fields", invoice, "Oslo", 0, "not JSON"},
		{"not an object", "json_fields", invoice, "[1]", 0, "is [1], not an object"},
		{"loosely", loose, invoice, fence + "json\n{\"total\": 12.5, \"city\": \" OSLO\"}\n" + fence, 1, ""},
		{"only some keys", "{type: json_fields, fields: [city]}", invoice, `{"city": "Oslo"}`, 1, ""},
		{"a spreadsheet's cell", "json_fields", `expected: '{"a": 1}'`, `{"a": 1}`, 1, ""},
		{"nothing is expected", "json_fields", "expected: {}", `{"a": 1}`, metrictest.Skipped, "no field"},
		{"expected is no object", "json_fields", "expected: Oslo", "", refused, "needs an object"},
	})
	built := suite.Build(t, "{type: json_fields, fields: [total, city, due date]}")
	var got []string
	sample := &eval.Sample{Case: metrictest.Case(t, invoice), Output: eval.Output{Text: `{"total": 1, "city": "Oslo"}`}}
	for _, s := range suite.Score(t, built, sample) {
		if got = append(got, fmt.Sprint(s.Name, " ", s.Status)); s.Status == eval.Scored {
			got[len(got)-1] = fmt.Sprintf("%s %v %s", s.Name, s.Value, s.Reason)
		}
	}
	testkit.Equal(t, "scores", got, []string{
		"json_fields 0.5 total is 1, expected 12.5", "field_total 0 total is 1, expected 12.5", "field_city 1 ", "field_due_date skipped",
	})
}

func TestEmbeddedArrays(t *testing.T) {
	embedded := func(schema string) string { return "{type: json_schema, embedded: true, schema: " + schema + "}" }
	names := embedded("{type: array, minItems: 1, items: {type: string}}")
	suite.Run(t, []metrictest.Row{
		{"among other brackets", names, "", `See [the list](x) [1]: ["a", "b"].`, 1, ""},
		{"a wrong one", names, "", `It is ["a", 2]`, 0, "want string"},
		{"none", names, "", `{"a": 1}`, 0, "holds no JSON array"},
		{"through a reference", embedded("{$ref: '#/$defs/l', $defs: {l: {type: array}}}"), "", "So [1]", 1, ""},
		{"either kind", embedded("{anyOf: [{type: array}, {type: object}]}"), "", `So {"a": 1}`, 1, ""},
		{"a citation is no JSON unless an array is asked for", embedded("{required: [a]}"), "", "So [1]", 0, "no JSON object"},
		{"an object within an array", embedded("{type: object}"), "", `So [{"a": 1}]`, 1, ""},
	})
}

func TestAFailedExprShowsWhatItCompared(t *testing.T) {
	sample := &eval.Sample{Case: metrictest.Case(t, "price: 3, quantity: 4, city: Oslo"), Output: eval.Output{Text: `{"total": 13}`}}
	for source, want := range map[string]string{
		"output_json.total == price * quantity":     "; output_json.total is 13; price * quantity is 12",
		"price > 1 && lower(city) == 'bergen'":      `; lower(city) is "oslo"`,
		"city not in ['Oslo'] || quantity < 2":      `; city is "Oslo"; quantity is 4`,
		"case.a != nil && case.a.b == 1":            "; case.a is null",
		"all([1, 5], # < quantity)":                 "; quantity is 4",
		"let twice = 2 * price; twice > quantity*2": "; price is 3; quantity is 4",
	} {
		_, reason := suite.Outcome(t, suite.Build(t, fmt.Sprintf("{type: expr, expr: %q}", source)), sample)
		testkit.Equal(t, "reason", reason, source+" is false"+want)
	}
}

func TestExprSeesHowTheAnswerCameAbout(t *testing.T) {
	traced := eval.Output{Ended: eval.EndMaxSteps}
	traced.SetTrace(eval.Trace{
		{Kind: eval.RetrievalStep, Documents: []eval.Document{{ID: "a"}}},
		{Kind: eval.ToolCallStep, Name: "refund", Arguments: []byte(`{"amount": 5}`), Failed: true},
	})
	for _, test := range []struct {
		source, fields string
		output         eval.Output
		want           float64
	}{
		{"ended == 'max_steps' && documents[0].id == 'a' && count(trace, .failed) == 1", "", traced, 1},
		{"any(trace, .name == 'refund' && .arguments.amount > 4)", "", traced, 1},
		{"documents[0].id == 'a'", "documents: [stale]", traced, 1},
		{"ended == 'done' && len(trace) == 1", "", eval.Output{Text: "a"}, 1},
		{"trace == 'mine' && documents == 2 && ended", "trace: mine, documents: 2, ended: true", eval.Output{}, 1},
		{"len(documents) == 0", "", eval.Output{}, errored},
		{"none(trace, .name == 'refund')", "", eval.Output{Trace: eval.Trace{{Kind: eval.GapStep, Text: "late"}}}, errored},
		{"none(trace, .name == 'refund')", "", eval.Output{TraceDropped: true}, errored},
	} {
		sample := &eval.Sample{Case: metrictest.Case(t, test.fields), Output: test.output}
		got, reason := suite.Outcome(t, suite.Build(t, fmt.Sprintf("{type: expr, expr: %q}", test.source)), sample)
		testkit.Equal(t, test.source+": "+reason, got, test.want)
	}
}
