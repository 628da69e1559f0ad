package target

import (
	"context"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/testkit"
	"github.com/assay/assay/internal/testkit/fakellm"
	"github.com/assay/assay/internal/testkit/metrictest"
	"github.com/assay/assay/internal/yamltree"
)

type fakeCatalog struct{ llm.Catalog }

func (fakeCatalog) Resolve(name string) (llm.Endpoint, error) {
	if name == "unknown" {
		return llm.Endpoint{}, problem.Problem{Cause: "no such model"}
	}
	return llm.Endpoint{Model: name}, nil
}

func newFromYAML(t *testing.T, dir, yaml string) (Target, error) {
	t.Helper()
	node, err := yamltree.Parse("suite.yaml", []byte(yaml))
	if err != nil {
		t.Fatal(err)
	}
	var s Settings
	if err := (yamltree.Decoder{}).Decode(node, "the suite", &s).Err(); err != nil {
		t.Fatal(err)
	}
	return New(s, Env{Dir: dir, Models: fakeCatalog{}, Concurrency: 2})
}

func build(t *testing.T, dir, yaml string) Target {
	t.Helper()
	target, err := newFromYAML(t, dir, yaml)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = target.Close() })
	return target
}

// answer returns the output, with the error's text in its place if there is one.
func answer(t *testing.T, target Target, fields string) eval.Output {
	t.Helper()
	output, _, err := target.Answer(t.Context(), Call{Case: metrictest.Case(t, fields)})
	if err != nil {
		output.Text = "error: " + err.Error()
	}
	return output
}

func checkContains(t *testing.T, got any, want string) {
	t.Helper()
	if err, ok := got.(error); ok {
		got = err.Error()
	}
	if text := eval.Text(got); !strings.Contains(text, want) {
		t.Errorf("got %.400s\nwant it to have %s", text, want)
	}
}

func TestProblemsCarryTheirKey(t *testing.T) {
	for yaml, key := range map[string]string{
		"{model: unknown}":                                    "model",
		"{model: m, prompt: '{% if %}'}":                      "prompt",
		"{model: m, tools: [{name: a}, {name: a}]}":           "tools",
		"{model: m, target: {command: [cat]}}":                "target",
		"{target: {dir: .}}":                                  "target",
		"{target: {command: [cat], python: 'a.py:f'}}":        "target",
		"{target: {python: a.py}}":                            "target.python",
		"{target: {http: {url: 'localhost:80'}}}":             "target.http.url",
		"{target: {http: {url: 'http://h/{{ input }}'}}}":     "target.http.url",
		"{target: {http: {url: 'http://h', body: ['{% x']}}}": "target.http.body",
	} {
		_, err := newFromYAML(t, ".", yaml)
		if problems, _ := problem.As(err); len(problems) != 1 || problems[0].Key != key {
			t.Errorf("%s: %#v, want one problem with %s", yaml, err, key)
		}
	}
}

func TestPreflight(t *testing.T) {
	for yaml, want := range map[string]string{
		"{target: {command: [./absent.sh]}}":                  "cannot be run",
		"{target: {command: [python3 app.py]}}":               "list each word",
		"{target: {command: [cat], dir: absent}}":             "does not exist",
		"{target: {python: 'absent.py:f'}}":                   "does not exist",
		"{target: {command: [cat], env: {A: '${NO_SUCH_}'}}}": "NO_SUCH_ is not set",
		"{target: {http: {url: '${NO_SUCH_}/answer'}}}":       "NO_SUCH_ is not set",
	} {
		checkContains(t, build(t, t.TempDir(), yaml).Preflight(t.Context()), want)
	}
}

func TestRecorded(t *testing.T) {
	target := build(t, ".", "{}")
	if got := answer(t, target, "output: {a: 1}, context: c"); got.Text != `{"a":1}` || got.LatencyMS != nil || got.Context[0] != "c" {
		t.Errorf("got %+v", got)
	}
	checkContains(t, target.Check(metrictest.Case(t, "id: q1")), `case "q1" has no recorded "output"`)
	if problems := target.Check(metrictest.Case(t, "output: ''")); problems != nil {
		t.Errorf("an empty output is refused: %v", problems)
	}
}

func TestModel(t *testing.T) {
	const raw = ` Explain {{ total }} and {# in a < b & "c" `
	turn := func(role, content string) eval.Message { return eval.Message{Role: role, Content: content} }
	for _, row := range []struct {
		yaml, fields, system, shown string
		messages                    []eval.Message
	}{
		{"{model: m}", "input: '" + raw + "'", "", "", []eval.Message{turn("user", raw)}},
		{"{model: m, prompt: '{{ input }}'}", "input: '" + raw + "'", "", "", []eval.Message{turn("user", raw)}},
		{
			"{model: m, system_prompt: 'In {{ city }}', prompt: 'Q: {{ input }}'}", "input: a, city: Oslo",
			"In Oslo", "Q: a", []eval.Message{turn("user", "Q: a")},
		},
		{
			"{model: m, system_prompt: S, prompt: 'Q: {{ input }}'}",
			"input: [{role: system, content: T}, {role: user, content: a}, {role: assistant, content: b}, {role: user, content: c}]",
			"S\n\nT", "Q: c", []eval.Message{turn("user", "a"), turn("assistant", "b"), turn("user", "Q: c")},
		},
	} {
		target, c := build(t, ".", row.yaml), metrictest.Case(t, row.fields)
		before := c.Input()
		call := Call{Case: c, Repeat: 2, Fresh: true}
		call.Asker = fakellm.AskerFunc(func(_ context.Context, r llm.Request) (llm.Reply, error) {
			if r.System != row.system || !reflect.DeepEqual(r.Messages, row.messages) || r.Repeat != 2 || !r.Fresh || r.CaseID != c.ID {
				t.Errorf("%s: sent %+v", row.yaml, r)
			}
			if planned := target.Plan(call); !reflect.DeepEqual(planned[0].Request, r) {
				t.Errorf("%s: planned %+v", row.yaml, planned)
			}
			return llm.Reply{Finish: llm.CutOff, Tokens: llm.Tokens{Input: 3, Output: 4}, Latency: 1500 * time.Microsecond}, nil
		})
		got, shown, err := target.Answer(t.Context(), call)
		if err != nil || shown != row.shown || !got.CutOff || got.Tokens != 7 || *got.LatencyMS != 1.5 || c.Input() != before {
			t.Errorf("%s: got %+v, prompt %q, error %v", row.yaml, got, shown, err)
		}
	}
	checkContains(t, build(t, ".", "{model: m, prompt: '{{ ctiy }}'}").Check(metrictest.Case(t, "city: Oslo")), "ctiy")
}

func TestCommand(t *testing.T) {
	t.Parallel()
	testkit.Program(t, "sh")
	dir := t.TempDir()
	testkit.Write(t, dir, "sub/note", "from sub")
	for script, want := range map[string]string{
		`cat; echo; echo`:                                "Q: $(a) 'b'\n",
		`cat note; echo noise >&2`:                       "from sub",
		`echo $MODE $ASSAY_CASE_ID $ASSAY_SYSTEM_PROMPT`: "thorough q1 S",
		`printf 'a\377'`:                                 "a\uFFFD",
		`echo $API_KEY`:                                  "[hidden]",
		`echo bad $API_KEY >&2; exit 3`:                  "error: the command ended with exit status 3; its last output was:\nbad [hidden]",
		`yes`:                                            "error: the output is larger than 16 MiB",
	} {
		target := build(t, dir, "system_prompt: S\nprompt: 'Q: {{ input }}'\ntarget:\n  dir: sub\n"+
			"  env: {MODE: thorough, API_KEY: sk-12345678}\n  command:\n  - sh\n  - -c\n  - |-\n    "+script)
		if got := answer(t, target, `id: q1, input: "$(a) 'b'"`).Text; got != want {
			t.Errorf("%s: got %q, want %q", script, got, want)
		}
	}
	checkContains(t, answer(t, build(t, dir, "target: {command: [cat]}"), "input: [{role: user, content: hi}]").Text,
		`[{"role":"user","content":"hi"}]`)
	checkContains(t, answer(t, build(t, dir, "target: {command: [echo, unread]}"), "input: "+strings.Repeat("x", 1<<20)).Text, "unread")
}

func TestFunction(t *testing.T) {
	t.Parallel()
	testkit.Program(t, "python3")
	dir := t.TempDir()
	testkit.Write(t, dir, "app.py", "def answer(case): return case.get('reply', ','.join(sorted(case)))")
	target := build(t, dir, "{prompt: 'Q: {{ input }}', target: {python: 'app.py:answer'}}")
	if err := target.Preflight(t.Context()); err != nil {
		t.Fatal(err)
	}
	for fields, want := range map[string]string{
		"expected: a, output: b, label: 1, must_include: [c], test: d, checks: [f1], notes: e, city: f": `"output":"city,id,input,prompt"`,
		"reply: {output: a, context: [p], input_tokens: 3, output_tokens: 4, cost_usd: 0.5}, context: c": `"output":"a",` +
			`"context":["p"],"tokens":7,"input_tokens":3,"output_tokens":4,"cost_usd":0.5,"latency_ms":`,
		"reply: a, context: c":                                              `"context":["c"]`,
		"reply: {output: a, context: []}, context: c":                       `"output":"a","context":[],"tokens"`,
		"reply: {total: 9007199254740993}":                                  `"output":"{\"total\":9007199254740993}"`,
		"reply: {output: null, tool_calls: [{name: f, arguments: {n: 1}}]}": `"tool_calls":[{"name":"f","arguments":{"n":1}}]`,
		"reply: null":                        "returned nothing",
		"reply: {output: a, cost_usd: free}": "cost_usd must be a number",
	} {
		checkContains(t, answer(t, target, fields), want)
	}
	_, before := target.Describe()
	testkit.Write(t, dir, "app.py", "def answer(case): return ''")
	if _, after := target.Describe(); before.Fingerprint == after.Fingerprint {
		t.Error("the fingerprint ignores the entry file")
	}
}
