package target

import (
	"strings"
	"testing"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/testkit"
)

func TestWhatAnswersAToolCall(t *testing.T) {
	t.Parallel()
	const plain, fixed = "tools: [{name: get}]", "tools: [{name: get, result: {status: shipped}}]"
	const byID = "mocks: [{name: get, result: any}, {name: get, arguments: {id: 7}, result: a}, {name: get, arguments: {id: 7}, result: b}]"
	cutOff := replies("get({})")
	cutOff[0].Finish = llm.CutOff
	for name, row := range map[string]struct {
		suite, fields string
		model         []llm.Reply
		want          string
	}{
		"a fixed result":      {fixed, "", replies("get({})", "Ok"), `u:Hi | get={"status":"shipped"} | a:Ok | done`},
		"a result of false":   {"tools: [{name: get, result: false}]", "", replies("get({})", "Ok"), "u:Hi | get=false | a:Ok | done"},
		"a mock comes first":  {fixed, "mocks: [{name: get, result: null}]", replies("get({})", "Ok"), "u:Hi | get=null | a:Ok | done"},
		"calls only recorded": {plain, "", replies("get({})", "Ok"), ""},
		"mocks with no tools": {"", "mocks: mine", replies("Ok"), ""},
		"the closest, in order": {plain, byID, replies(`get({"id":7.0,"x":1})`, `get({"id":"7"})`, `get({"id":7})`, `get({"id":7})`, "Ok"),
			"u:Hi | get=a | get=any | get=b | get=b | a:Ok | done"},
		"in order across turns": {plain + ", conversation: {}", byID + ", turns: [B]", replies(`get({"id":7})`, "1", `get({"id":7})`, "2"),
			"u:Hi | get=a | a:1 | u:B | get=b | a:2 | done"},
		"long ids": {plain, "mocks: [{name: get, arguments: {id: 9007199254740993}, result: a}]", replies(`get({"id":9007199254740992})`),
			`error: no mock answers the call get({"id":9007199254740992})`},
		"an unknown tool": {fixed, "", replies("pay({})"), "error: no mock answers the call pay({}), and the suite has no such tool"},
		"no end":          {fixed + ", max_steps: 2", "", replies("get({})"), `u:Hi | get={"status":"shipped"} | get= | max_steps`},
		"cut off":         {fixed, "", cutOff, "u:Hi | get= | max_steps"},
		"no end of a turn": {
			fixed + ", max_steps: 1, conversation: {}", "turns: [B]", replies("get({})"), "u:Hi | get= | max_steps",
		},
		"a call in the last turn": {plain + ", conversation: {}", "turns: [B]", replies("1", "get({})"), "u:Hi | a:1 | u:B | get= | done"},
		"a call before it":        {plain + ", conversation: {}", "turns: [B]", replies("get({})"), "so the conversation cannot go on"},
		"a mock with no result":   {plain, "mocks: [{name: get, response: a}]", nil, `has the unknown key "response"`},
		"a trace that is too large": {
			"tools: [{name: get, result: x}]", "", replies(strings.Repeat("x", eval.MaxTraceBytes)), "which is the limit",
		},
	} {
		t.Run(name, func(t *testing.T) {
			_, got := play(t, build(t, ".", "{model: m, "+row.suite+"}"), "input: Hi, "+row.fields, &actors{target: row.model})
			if whole := row.want == "" || strings.HasPrefix(row.want, "u:"); !strings.Contains(got, row.want) || whole && got != row.want {
				t.Errorf("got  %.300s\nwant %s", got, row.want)
			}
		})
	}
}

func TestTheInputsOwnCallsAreNotTheModels(t *testing.T) {
	t.Parallel()
	output, _ := play(t, build(t, ".", "{model: m, tools: [{name: get, result: x}]}"), `input: [{role: user, content: Hi},
		{role: assistant, tool_calls: [{id: a, name: pay}]}, {role: tool, tool_call_id: a, content: paid}]`, &actors{target: replies("Ok")})
	testkit.Equal(t, "calls", len(output.ToolCalls), 0)
}

func TestFunctionsAnswerToolCalls(t *testing.T) {
	t.Parallel()
	testkit.Program(t, "python3")
	testkit.Program(t, "node")
	dir := t.TempDir()
	testkit.Write(t, dir, "tools.py", "def add(a, b=1):\n    return {'sum': a + b}\n")
	testkit.Write(t, dir, "tools.cjs", "exports.greet = ({ name }) => 'Hello, ' + name;\n")
	const suite = "{model: m, tools: [{name: add, python: 'tools.py:add'}, {name: greet, node: 'tools.cjs:greet'}]}"
	target := build(t, dir, suite)
	testkit.Equal(t, "preflight", target.Preflight(t.Context()), nil)
	_, got := play(t, target, "input: Hi", &actors{target: replies(`add({"a":2})`, `greet({"name":"민수"})`, `add("{a")`, `add({"a":"x"})`)})
	checkContains(t, got, `add={"sum":3} | greet=Hello, 민수 | add=Error: the arguments are not a JSON object. | add= | `+
		`error: the tool's function failed on the call add({"a":"x"})`)
	_, before := target.Describe()
	testkit.Write(t, dir, "tools.py", "")
	if _, after := target.Describe(); before.Fingerprint == after.Fingerprint {
		t.Error("editing a tool's function left the fingerprint as it was")
	}
	checkContains(t, build(t, dir, "{model: m, tools: [{name: f, python: 'gone.py:f'}]}").Preflight(t.Context()), "does not exist")
	_, err := newFromYAML(t, dir, "{model: m, tools: [{name: f, python: 'tools.py:f', result: 1}]}")
	checkContains(t, err, "two ways to answer")
}

func TestToolsWithNothingNewKeepTheFingerprint(t *testing.T) {
	t.Parallel()
	_, setup := build(t, ".", "{model: m, tools: [{name: get, description: Gets., parameters: {type: object}}]}").Describe()
	tools := []llm.Tool{{Name: "get", Description: "Gets.", Parameters: map[string]any{"type": "object"}}}
	testkit.Equal(t, "fingerprint", setup.Fingerprint, eval.Fingerprint("", "", llm.Endpoint{Model: "m"}.ModelID(), tools))
}

func TestAToolsFunctionMayBeInAModule(t *testing.T) {
	t.Parallel()
	testkit.Program(t, "python3")
	dir := t.TempDir()
	testkit.Write(t, dir, "shop/__init__.py", "STEP = 1\n")
	testkit.Write(t, dir, "shop/tools.py", "from . import STEP\nasync def add(a):\n    return a + STEP\n")
	target := build(t, dir, "{model: m, tools: [{name: add, python: 'shop.tools:add'}, {name: mean, python: 'statistics:mean'}]}")
	testkit.Equal(t, "preflight", target.Preflight(t.Context()), nil)
	_, got := play(t, target, "input: Hi", &actors{target: replies(`add({"a":2})`, `mean({"data":[2,6]})`, "Done.")})
	checkContains(t, got, "add=3 | mean=4")
	_, before := target.Describe()
	testkit.Write(t, dir, "shop/tools.py", "")
	if _, after := target.Describe(); before.Fingerprint == after.Fingerprint {
		t.Error("editing the module left the fingerprint as it was")
	}
	checkContains(t, build(t, dir, "{model: m, tools: [{name: f, python: 'shop.gone:f'}]}").Preflight(t.Context()), "shop.gone")
}
