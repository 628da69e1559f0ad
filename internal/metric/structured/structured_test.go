package structured

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/testkit"
	"github.com/assay/assay/internal/testkit/metrictest"
)

var suite = metrictest.Suite{Types: Types()}

const (
	fence   = "```"
	errored = metrictest.Errored
	refused = metrictest.Refused
)

func TestJSONEqual(t *testing.T) {
	const total, unfence = "expected: {total: 48500}", "{type: json_equal, unfence: true}"
	suite.Run(t, []metrictest.Row{
		{"a whole float", "json_equal", total, `{"total": 48500.0}`, 1, ""},
		{"an exponent", "json_equal", total, `{"total": 4.85E+4}`, 1, ""},
		{"negative zero", "json_equal", "expected: 0", "-0.0", 1, ""},
		{"beyond a float", "json_equal", "expected: 9007199254740993", "9007199254740992", 0, ""},
		{"a vast exponent", "json_equal", total, `{"total": 1e99999999999999999999}`, 0, "$.total"},
		{"true is not 1", "json_equal", "expected: {ok: 1}", `{"ok": true}`, 0, "$.ok is true, expected 1"},
		{"1 is not true", "json_equal", "expected: {ok: true}", `{"ok": 1}`, 0, ""},
		{"text is not a number", "json_equal", total, `{"total": "48500"}`, 0, ""},
		{"an object is not null", "json_equal", "expected: {a: null}", `{"a": {}}`, 0, "expected null"},
		{"null is not absent", "json_equal", "expected: {a: null}", `{}`, 0, "$.a is missing"},
		{"any key order", "json_equal", "expected: {a: 1, b: [1, 2]}", `{"b": [1, 2], "a": 1}`, 1, ""},
		{"list order", "json_equal", "expected: [1, 2]", `[2, 1]`, 0, "$[0]"},
		{"an extra key", "json_equal", total, `{"total": 48500, "tax": 1}`, 0, `unexpected "tax"`},
		{"a subset", "{type: json_equal, subset: true}", total, `{"total": 48500, "tax": 1}`, 1, ""},
		{"composed keys and values", "json_equal", "expected: {é: é}", `{"e\u0301": "e\u0301"}`, 1, ""},
		{"expected in a cell", "json_equal", `expected: '{"a": 1}'`, `{"a":1}`, 1, ""},
		{"a broken cell", "json_equal", `expected: "{'a': 1}"`, `{"a":1}`, refused, "looks like JSON"},
		{"trailing text", "json_equal", total, `{"total": 48500} done`, 0, "follows the value"},
		{"empty", "json_equal", total, "", 0, "empty"},
		{"endless nesting", "json_equal", total, strings.Repeat("[", 1e6), 0, "not JSON"},
		{"a fence", "json_equal", total, fence + "json\n{\"total\": 48500}\n" + fence, 0, "unfence"},
		{"unfenced after prose", unfence, total, "Sure:\r\n" + fence + "JSON\r\n{\"total\": 48500}\r\n" + fence + "\r\nBye", 1, ""},
		{"unfenced on one line", unfence, total, fence + `json {"total": 48500}` + fence, 1, ""},
		{"backticks in the value", unfence, "expected: {a: '" + fence + "'}", fence + "\n{\"a\": \"" + fence + "\"}\n" + fence, 1, ""},
	})
}

func TestJSONSchema(t *testing.T) {
	files := metrictest.Suite{Types: Types(), Dir: t.TempDir()}
	testkit.Write(t, files.Dir, "my schemas/reply.json", "\ufeff"+`{"required": ["n"], "properties": {"n": {"$ref": "../count.yaml"}}}`)
	testkit.Write(t, files.Dir, "count.yaml", "type: integer\nminimum: 1\n")
	const entry = "{type: json_schema, schema: my schemas/reply.json}"
	const embedded = "{type: json_schema, schema: {required: [n]}, embedded: true}"
	files.Run(t, []metrictest.Row{
		{"valid", entry, "", `{"n": 2}`, 1, ""},
		{"through a local ref", entry, "", `{"n": 0}`, 0, "at '/n': minimum"},
		{"missing", entry, "", `{}`, 0, "missing property 'n'"},
		{"a vast number", entry, "", `{"n": 1e999999999}`, 0, "too large"},
		{"any JSON", "json_schema", "", `[1]`, 1, ""},
		{"no JSON", "json_schema", "", `{n: 1}`, 0, "not JSON"},
		{"formats", "{type: json_schema, schema: {format: date}, formats: true}", "", `"soon"`, 0, "date"},
		{"embedded", embedded, "", `f() { x } {"m": 1} and {"n": "}"}.`, 1, ""},
		{"none embedded", embedded, "", `[1, 2]`, 0, "no JSON object"},
		{"only openings", embedded, "", strings.Repeat(`{"a":`, 2000), 0, "no JSON object"},
	})
}

func TestSchemaFingerprintFollowsItsFiles(t *testing.T) {
	files := metrictest.Suite{Types: Types(), Dir: t.TempDir()}
	fingerprint := func(content string) string {
		testkit.Write(t, files.Dir, "inner.json", content)
		return files.Build(t, "{type: json_schema, schema: {$ref: inner.json}}").Definitions[0].Fingerprint
	}
	if fingerprint(`{"type": "string"}`) == fingerprint(`{"type": "number"}`) {
		t.Error("the fingerprint ignores a referenced file")
	}
}

func TestSchemaIsNeverFetched(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the schema was fetched") }))
	defer server.Close()
	suite.Refuses(t, map[string]string{
		"{type: json_schema, schema: {$ref: '" + server.URL + "/s.json'}}":    "not a local file",
		"{type: json_schema, schema: {$schema: '" + server.URL + "/s.json'}}": "not a local file",
		"{type: json_schema, schema: {type: strng}}":                          "cannot be used",
		"{type: json_schema, schema: absent.json}":                            "absent.json",
	})
}

func TestExpr(t *testing.T) {
	entry := func(source string) string { return "type: expr\nexpr: |-\n  " + source }
	suite.Run(t, []metrictest.Row{
		{"characters, not bytes", entry("len(output) == 2"), "", "예산", 1, ""},
		{"a number of the case", entry("len(output) <= limit"), "limit: 2", "abc", 0, "is false; len(output) is 3; limit is 2"},
		{"a field named as a function", entry(`type == "qa" && count > 1.5`), "type: qa, count: 2", "", 1, ""},
		{"a missing field", entry("output contains ctiy"), "city: Oslo", "", refused, "ctiy"},
		{"an optional field", entry(`(case.city ?? "none") == "none"`), "", "", 1, ""},
		{"let and closures", entry("let n = 1; all(context, len(#) > n)"), "context: [ab, cd]", "", 1, ""},
		{"the output as JSON", entry("output_json?.total == 3"), "", `{"total": 3}`, 1, ""},
		{"an output that is no JSON", entry("output_json?.total == 3"), "", "three", 0, ""},
		{"a share", entry("len(output) / 4"), "", "a", 0.25, ""},
		{"off the scale", entry("len(output)"), "", "abc", errored, "outside"},
		{"not a number", entry("0.0 / 0.0"), "", "", errored, "NaN"},
		{"text", entry("output_json"), "", `"abc"`, errored, "neither"},
		{"a failure", entry("int(output) > 1"), "", "abc", errored, "failed"},
		{"unknown latency is not 0", entry("latency_ms < 500"), "", "", errored, "not timed"},
		{"an unknown time to first token is not 0", entry("first_token_ms < 500"), "", "", errored, "not streamed"},
		{"a dataset's own first_token_ms", entry("first_token_ms == 120"), "first_token_ms: 120", "", 1, ""},
		{"unknown cost is not 0", entry("cost_usd < 1"), "", "", errored, "no price"},
	})
	suite.Refuses(t, map[string]string{
		entry("len(output) <"): "not valid", entry("lenn(output) > 1"): "lenn", entry("output > 1"): "mismatched",
	})

	timed := metrictest.Pair(nil, "")
	timed.LatencyMS, timed.ToolCalls = new(812.5), []eval.ToolCall{{Name: "f", Arguments: json.RawMessage(`{"n": 2}`)}}
	if got, reason := suite.Outcome(t, suite.Build(t, entry("tool_calls[0].arguments.n == 2 && latency_ms > 812")), timed); got != 1 {
		t.Errorf("got %v (%s)", got, reason)
	}
	timed.FirstTokenMS, timed.Case.Fields["first_token_ms"] = new(90.5), json.Number("120")
	if got, reason := suite.Outcome(t, suite.Build(t, entry("first_token_ms == 90.5")), timed); got != 1 {
		t.Errorf("a measured time must win over the case's: got %v (%s)", got, reason)
	}
}

func TestToolCalls(t *testing.T) {
	const (
		weather = "expected: {name: weather, arguments: {city: Seoul, days: 2}}"
		two     = `[{"name": "b"}, {"name": "a"}]`
	)
	suite.Run(t, []metrictest.Row{
		{"as text", "tool_calls", weather, `{"name": "weather", "arguments": {"days": 2.0, "city": "Seoul"}}`, 1, ""},
		{
			"as OpenAI writes it", "tool_calls", weather,
			`[{"type": "function", "function": {"name": "weather", "arguments": "{\"city\":\"Seoul\",\"days\":2}"}}]`, 1, "",
		},
		{
			"a wrong argument", "tool_calls", weather, `{"name": "weather", "arguments": {"city": "Busan", "days": 2}}`, 0,
			`weather.city is "Busan"`,
		},
		{"a wrong tool", "tool_calls", weather, `{"name": "news"}`, 0, "called news, expected weather"},
		{"no call", "tool_calls", weather, "It is sunny.", 0, "weather was never called"},
		{"none wanted", "tool_calls", "expected: []", "Hello", 1, ""},
		{"an extra call", "tool_calls", "expected: a", two, 0, "unexpected call of b"},
		{"extra calls allowed", "{type: tool_calls, extra_calls: true}", "expected: a", two, 1, ""},
		{"any order", "tool_calls", "expected: [a, b]", two, 1, ""},
		{"in order", "{type: tool_calls, ordered: true}", "expected: [a, b]", two, 0, "out of order"},
		{
			"a missing call among allowed ones", "{type: tool_calls, ordered: true, extra_calls: true}", "expected: [c, d]", two, 0,
			"c was never called",
		},
		{
			"missing before out of order", "{type: tool_calls, ordered: true, extra_calls: true}", "expected: [a, b, c]", two, 0,
			"c was never called",
		},
		{"a later call is not blamed", "tool_calls", "expected: [c, a, b]", two, 0, "c was never called"},
		{"one call is not two", "tool_calls", "expected: [a, a]", `{"name": "a"}`, 0, "missing"},
		{
			"loose before strict", "tool_calls", "expected: [a, {name: a, arguments: {n: 1}}]",
			`[{"name": "a", "arguments": {"n": 1}}, {"name": "a"}]`, 1, "",
		},
		{
			"more arguments", "{type: tool_calls, subset: true}", "expected: {name: a, arguments: {n: 1}}",
			`{"name": "a", "arguments": {"n": 1, "m": 2}}`, 1, "",
		},
		{"a misspelt key", "tool_calls", "expected: {name: a, argumnts: {n: 1}}", "", refused, "argumnts"},
	})
	for arguments, want := range map[string]float64{`{"city": "Seoul", "days": 2}`: 1, `"{\"city\": garbled"`: 0} {
		sample := &eval.Sample{Case: metrictest.Case(t, weather)}
		sample.ToolCalls = []eval.ToolCall{{Name: "weather", Arguments: json.RawMessage(arguments)}}
		if got, reason := suite.Outcome(t, suite.Build(t, "tool_calls"), sample); got != want {
			t.Errorf("%s: got %v (%s)", arguments, got, reason)
		}
	}
}
