package script

import (
	"strings"
	"testing"

	"github.com/assay/assay/internal/metric"
	"github.com/assay/assay/internal/testkit"
	"github.com/assay/assay/internal/testkit/metrictest"
)

const errored = metrictest.Errored

func suiteFor(t *testing.T, interpreter string) metrictest.Suite {
	t.Parallel()
	testkit.Program(t, interpreter)
	s := metrictest.Suite{Types: Types(), Dir: t.TempDir()}
	s.Build(t, "{type: python, code: '1'}") // these keep the shared workers up between rows
	s.Build(t, "{type: node, code: '1'}")
	return s
}

func TestPython(t *testing.T) {
	s := suiteFor(t, "python3")
	testkit.Write(t, s.Dir, "scorers.py", `
def near(output, case):
    print("noise")
    return {"score": 5 - abs(int(output) - case["expected"]), "reason": "off by " + case["config"]["unit"]}
`)
	const near = "{type: python, function: 'scorers.py:near', scale: [1, 5], config: {unit: km}}"
	imported := func(code string) string {
		return "{type: python, convention: promptfoo, threshold: 0.5, code: " + code + "}"
	}
	s.Run(t, []metrictest.Row{
		{"a function", near, "expected: 10", "8", 3, "off by km"},
		{"off its scale", near, "expected: 10", "0", errored, "outside its scale"},
		{"a traceback", near, "expected: 10", "ten", errored, `scorers.py", line 4`},
		{"an expression", `{type: python, code: "sample['city'] in output"}`, "city: Oslo", "Bergen", 0, "gave false"},
		{"statements", `{type: python, code: "n = len(output)\nreturn n / 4"}`, "", "abc", 0.75, ""},
		{"no label", `{type: python, code: "'label' not in sample"}`, "label: 1", "", 1, ""},
		{"nothing returned", `{type: python, code: "x = 1"}`, "", "", errored, "returned null"},
		{"not a number", `{type: python, code: "float('nan')"}`, "", "", errored, "float"},
		{"skipped", `{type: python, code: "{'skip': True, 'reason': 'n/a'}"}`, "", "", metrictest.Skipped, "n/a"},
		{
			"a secret", `{type: python, env: {API_KEY: sk-12345678}, code: "import os\nraise Exception(os.environ['API_KEY'])"}`, "", "",
			errored, "Exception: [hidden]",
		},

		{"imported number", imported(`"0.4"`), "", "", 0, "0.4"},
		{"imported text", imported(`"'True'"`), "", "", 1, ""},
		{"imported variables", imported(`"context['vars']['type'] + context['vars']['a'] == 'xy'"`), "a: y, vars: {type: x}", "", 1, ""},
		{"imported object under the threshold", imported(`"{'pass_': True, 'score': 0.2, 'reason': 'weak'}"`), "", "", 0, "weak"},
		{"imported exception", imported(`"json.loads(output)"`), "", "no", 0, "JSONDecodeError"},
	})
	if name := s.Build(t, near).Name(); name != "near" {
		t.Errorf("the value is named %q", name)
	}
}

func TestNode(t *testing.T) {
	s := suiteFor(t, "node")
	testkit.Write(t, s.Dir, "short.cjs", "module.exports = async (output) => output.length < 3")
	s.Run(t, []metrictest.Row{
		{"a default export", "{type: node, function: short.cjs}", "", "ab", 1, ""},
		{"an expression", "{type: node, code: 'output.includes(sample.city);'}", "city: Oslo", "Oslo", 1, ""},
		{"a last statement", `{type: node, code: 'const s = ";"; output === s'}`, "", ";", 1, ""},
		{"statements", `{type: node, code: "if (output) { return 0.5; }\nreturn 0"}`, "", "a", 0.5, ""},
		{"any positive number passes", "{type: node, convention: promptfoo, code: '0.1'}", "", "", 1, ""},
		{
			"an object's own verdict",
			`{type: node, convention: promptfoo, threshold: 0.5, code: "({pass: true, score: 0, reason: ''})"}`, "", "", 1, "",
		},
		{"a throw fails", "{type: node, convention: promptfoo, code: 'JSON.parse(output).ok'}", "", "no", 0, "SyntaxError"},
		{
			"a throw under not is no pass", "{type: node, convention: promptfoo, not: true, code: 'JSON.parse(output).ok'}", "", "no",
			errored, "SyntaxError",
		},
	})
}

func TestEditingAScorerChangesItsFingerprint(t *testing.T) {
	s := suiteFor(t, "python3")
	var fingerprints []string
	for want, source := range []string{"def f(o, c): return 0", "def f(o, c): return 1"} {
		testkit.Write(t, s.Dir, "s.py", source)
		built := s.Build(t, "{type: python, function: 's.py:f'}")
		if got, reason := s.Outcome(t, built, metrictest.Pair("", "")); got != float64(want) {
			t.Errorf("%s: got %v (%s)", source, got, reason)
		}
		fingerprints = append(fingerprints, built.Definitions[0].Fingerprint)
	}
	if fingerprints[0] == fingerprints[1] {
		t.Error("the fingerprint ignores the file")
	}
}

func TestMistakesAreFoundBeforeAnyCall(t *testing.T) {
	s := suiteFor(t, "python3")
	testkit.Write(t, s.Dir, "s.py", "def f(o, c): return 1")
	s.Refuses(t, map[string]string{
		"python":                                 "exactly one",
		"{type: python, function: s.py}":         "app.py:answer",
		"{type: python, function: 'no.py:f'}":    "no.py",
		"{type: node, code: '1', scale: [1]}":    "[1, 5]",
		"{type: node, code: '1', threshold: .5}": "min",
	})
	for entry, want := range map[string]string{
		"{type: python, function: 's.py:g'}":                 "no attribute 'g'",
		"{type: python, code: 'return ('}":                   "SyntaxError",
		"{type: python, code: '1', interpreter: no-python}":  "no-python",
		"{type: python, code: '1', env: {A: '${NO_SUCH_}'}}": "NO_SUCH_",
	} {
		err := s.Build(t, entry).Metric.(metric.Preflighter).Preflight(t.Context(), 1)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: error %v, want one with %q", entry, err, want)
		}
	}
}
