package target

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/testkit"
	"github.com/assay/assay/internal/testkit/metrictest"
	"github.com/assay/assay/internal/yamltree"
)

// actors is an Asker that gives each role its replies in order, and then its last one for ever.
type actors struct {
	target, user []llm.Reply
	requests     map[eval.Role][]llm.Request
}

func (a *actors) Ask(_ context.Context, r llm.Request) (llm.Reply, error) {
	if a.requests == nil {
		a.requests = map[eval.Role][]llm.Request{}
	}
	a.requests[r.Role] = append(a.requests[r.Role], r)
	replies := map[eval.Role][]llm.Reply{eval.TargetRole: a.target, eval.UserRole: a.user}[r.Role]
	if len(replies) == 0 {
		return llm.Reply{}, errors.New("the server is down")
	}
	return replies[min(len(a.requests[r.Role]), len(replies))-1], nil
}

// lastRequest returns the messages of a role's last request, on one line.
func (a *actors) lastRequest(role eval.Role) string {
	return strings.ReplaceAll(eval.Transcript(a.requests[role][len(a.requests[role])-1].Messages), "\n\n", " | ")
}

// replies makes a reply of each text. One written as name(arguments) is a tool call.
func replies(texts ...string) (all []llm.Reply) {
	for _, text := range texts {
		reply := llm.Reply{Text: text, Finish: llm.Finished, Tokens: llm.Tokens{Input: 10, Output: 2}, CostUSD: new(0.25),
			Latency: time.Second}
		if name, arguments, isCall := strings.Cut(strings.TrimSuffix(text, ")"), "("); isCall {
			reply.Text, reply.ToolCalls = "", []eval.ToolCall{{ID: "c", Name: name, Arguments: []byte(arguments)}}
		}
		all = append(all, reply)
	}
	return all
}

// outline returns an output's steps and how they ended, or its error, on one line.
func outline(o eval.Output, err error) string {
	var parts []string
	for _, s := range o.Trace {
		switch s.Kind {
		case eval.ToolCallStep:
			parts = append(parts, s.Name+"="+s.ResultText())
		case eval.RetrievalStep:
			parts = append(parts, fmt.Sprint("found ", len(s.Documents)))
		default:
			parts = append(parts, s.Role[:1]+":"+s.Text)
		}
	}
	if err != nil {
		return strings.Join(append(parts, "error: "+err.Error()), " | ")
	}
	return strings.Join(append(parts, string(o.Ended)), " | ")
}

func play(t *testing.T, target Target, fields string, asker llm.Asker) (eval.Output, string) {
	t.Helper()
	c := metrictest.Case(t, fields)
	if !strings.Contains(fields, "input:") {
		delete(c.Fields, "input")
	}
	if problems := target.Check(c); len(problems) > 0 {
		return eval.Output{}, "refused: " + problems.Error()
	}
	output, _, err := target.Answer(t.Context(), Call{Case: c, Asker: asker})
	return output, outline(output, err)
}

func TestHowAConversationEnds(t *testing.T) {
	t.Parallel()
	const user, scenario = "user: {model: u}", "input: Hi, scenario: Cancel."
	for name, row := range map[string]struct {
		conversation, fields string
		user                 []llm.Reply
		want                 string
	}{
		"scripted":              {"", "input: Hi, turns: [B, {user: C}]", nil, "u:Hi | a:1 | u:B | a:2 | u:C | a:3 | done"},
		"no turns":              {"", "input: Hi", nil, "u:Hi | a:1 | done"},
		"turns in a cell":       {"", `input: Hi, turns: '["B"]'`, nil, "u:Hi | a:1 | u:B | a:2 | done"},
		"the assistant opens":   {"", "input: [{role: assistant, content: Hello}], turns: B", nil, "u:B | a:1 | done"},
		"more turns than max":   {"max_turns: 2", "input: Hi, turns: [B, C]", nil, "u:Hi | a:1 | u:B | a:2 | max_turns"},
		"a bare mark":           {user, scenario, replies("B", " **[done]**."), "u:Hi | a:1 | u:B | a:2 | done"},
		"words beside the mark": {user, scenario, replies("Yes. [DONE]"), "u:Hi | a:1 | u:Yes. | a:2 | done"},
		"a mark in thoughts":    {user, scenario, replies("<think>[DONE]?</think>B", "[DONE]"), "u:Hi | a:1 | u:B | a:2 | done"},
		"the user opens":        {user, "scenario: Cancel.", replies("A", "[DONE]"), "u:A | a:1 | done"},
		"turns, then the user":  {user, scenario + ", turns: [B]", replies("C [DONE]"), "u:Hi | a:1 | u:B | a:2 | u:C | a:3 | done"},
		"never done":            {user + ", max_turns: 2", scenario, replies("B"), "u:Hi | a:1 | u:B | a:2 | max_turns"},
		"done at the limit":     {user + ", max_turns: 2", scenario, replies("B", "[DONE]"), "u:Hi | a:1 | u:B | a:2 | done"},
		"the user's call fails": {user, scenario, nil, "u:Hi | a:1 | error: the simulated user failed: the server is down"},
		"the user is silent":    {user, scenario, replies(" "), "error: the simulated user failed: its message is empty"},
		"the user is cut off": {user, scenario, []llm.Reply{{Text: "I", Finish: llm.CutOff}},
			"user failed: its message hit the token limit"},
		"the user refuses": {user, scenario, []llm.Reply{{Text: "No", Finish: llm.Refused}}, "user failed: its provider refused"},
		"done before a word": {user, "scenario: Cancel.", replies("[DONE]"),
			"error: the simulated user failed: it ended the conversation"},
		"nobody plays":         {"", "scenario: Cancel.", nil, "the suite has no simulated user"},
		"a misspelt key":       {"", "input: Hi, turns: [{user: B, check: []}]", nil, `has the unknown key "check"`},
		"an empty turn":        {"", "input: Hi, turns: [B, ' ']", nil, `entry 2 of the "turns"`},
		"checks never reached": {"max_turns: 1", "input: Hi, turns: [{user: B, checks: [regex]}]", nil, "a turn that is never played"},
		"too many turns":       {"", "input: Hi, turns: [" + strings.Repeat("B, ", 100) + "]", nil, "has 101 turns, and the limit is 100"},
	} {
		t.Run(name, func(t *testing.T) {
			target := build(t, ".", "{model: m, conversation: {"+row.conversation+"}}")
			_, got := play(t, target, row.fields, &actors{target: replies("1", "2", "3"), user: row.user})
			if !strings.Contains(got, row.want) || strings.HasPrefix(row.want, "u:") && got != row.want {
				t.Errorf("got  %s\nwant %s", got, row.want)
			}
		})
	}
}

func TestWhatEachSideOfAConversationSees(t *testing.T) {
	t.Parallel()
	target := build(t, ".", `{model: m, system_prompt: Be brief., prompt: "Q: {{ input }}", tools: [{name: find, result: secret}],
		conversation: {user: {model: u, instructions: Be rude.}}}`)
	a := &actors{target: replies("find({})", "Which?", "Gone."), user: replies("No. 7", "[DONE]")}
	a.target[0].Reasoning = &eval.Reasoning{JSON: "signed"}
	output, got := play(t, target, "input: Hi, scenario: Cancel 7.", a)
	testkit.Equal(t, "trace", got, "s:Be brief. | u:Hi | find=secret | a:Which? | u:No. 7 | a:Gone. | done")
	testkit.Equal(t, "the model's request", a.lastRequest(eval.TargetRole),
		"user: Q: Hi | assistant: [calls the tool find with {}, id c] | tool: [result for id c] secret | "+
			"assistant: Which? | user: Q: No. 7")
	testkit.Equal(t, "reasoning", a.requests[eval.TargetRole][2].Messages[1].Reasoning.JSON, "signed")
	testkit.Equal(t, "the user's request", a.lastRequest(eval.UserRole),
		"user: "+userOpening+" | assistant: Hi | user: Which? | assistant: No. 7 | user: Gone.")
	checkContains(t, a.requests[eval.UserRole][0].System, "Be rude.\n\n<scenario>\nCancel 7.")
	testkit.Equal(t, "sums, without the user", []any{output.Text, output.Tokens, *output.CostUSD, *output.LatencyMS, len(output.ToolCalls)},
		[]any{"Gone.", 36, 0.75, 3000.0, 1})
	last := output.Trace[len(output.Trace)-1]
	testkit.Equal(t, "the last step", []any{last.Turn, *last.StartMS, *last.DurationMS}, []any{2, 2000.0, 1000.0})

	_, got = play(t, build(t, ".", "{model: m, system_prompt: '{{ scenario }}', conversation: {}}"), "input: Hi, scenario: x", a)
	checkContains(t, got, "refused: ")
	_, err := newFromYAML(t, ".", "{model: m, prompt: '{{ question }}', conversation: {}}")
	checkContains(t, err, "would replace every turn")
}

func TestASumWithAnUnknownPartIsUnknown(t *testing.T) {
	t.Parallel()
	a := &actors{target: append(replies("1"), llm.Reply{Uncounted: true})}
	output, _ := play(t, build(t, ".", "{model: m, conversation: {}}"), "input: Hi, turns: [B]", a)
	if total, _, _ := output.TokenCounts(); total != nil || output.CostUSD != nil || output.LatencyMS != nil || output.Text != "" {
		t.Errorf("got %s", eval.Text(output))
	}
}

func TestAConversationOverHTTP(t *testing.T) {
	t.Parallel()
	var mu sync.Mutex
	var bodies []gjson.Result
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		mu.Lock()
		defer mu.Unlock()
		bodies = append(bodies, gjson.ParseBytes(body))
		// Like many agents, it returns the messages that it was given along with its own.
		fmt.Fprintf(w, `{"run": %s, {"role": "assistant", "tool_calls": [{"id": "c", "name": "find", "arguments": {"n": 1}}]},
			{"role": "tool", "tool_call_id": "c", "content": "late"}, {"role": "assistant", "content": "Sure?"}]}`,
			strings.TrimSuffix(gjson.GetBytes(body, "messages").Raw, "]"))
	})
	target := build(t, ".", "{target: {http: {url: '"+url+"', transcript: run}}, conversation: {}}")
	for range 2 {
		_, got := play(t, target, "input: yes, turns: [yes]", nil)
		testkit.Equal(t, "trace", got, "u:yes | find=late | a:Sure? | u:yes | find=late | a:Sure? | done")
	}
	testkit.Equal(t, "roles", bodies[1].Get("messages.#.role").Raw, `["user","assistant","tool","assistant","user"]`)
	if id := func(i int) string { return bodies[i].Get("session_id").Str }; id(0) == "" || id(0) != id(1) || id(1) == id(2) {
		t.Errorf("the sessions are %q, %q and %q", id(0), id(1), id(2))
	}
	echo := serve(t, func(w http.ResponseWriter, r *http.Request) { _, _ = io.Copy(w, r.Body) })
	target = build(t, ".",
		"{target: {http: {url: '"+echo+"', body: {output: 'got {{ input }}', s: '{{ session_id }}'}}}, conversation: {}}")
	_, got := play(t, target, "input: A, turns: [B]", nil)
	testkit.Equal(t, "trace", got, "u:A | a:got A | u:B | a:got B | done")
}

func TestATurnsStepsLeaveOutRepeatedHistory(t *testing.T) {
	t.Parallel()
	user := func(s string) eval.Step { return messageStep("user", s) }
	assistant := func(s string) eval.Step { return messageStep("assistant", s) }
	find := eval.Step{Kind: eval.ToolCallStep, Name: "find", Result: new("x")}
	timed, retrieval := find, eval.Step{Kind: eval.RetrievalStep}
	timed.DurationMS = new(1.0)
	history := []eval.Message{{Role: "user", Content: "A"}, {Role: "assistant", Content: "1"}, {Role: "user", Content: "B"}}
	for want, output := range map[string]eval.Output{
		"a:2": {Text: "2", Trace: eval.Trace{messageStep("system", "S"), user("A"), find, assistant("1"),
			user("B")}},
		"find=x | a:2":                    {Text: "2", Trace: eval.Trace{find, assistant("2")}},
		"find=x | a:3":                    {Text: "3", Trace: eval.Trace{user("Q: A"), find, assistant("1"), user("Q: B"), find}},
		"found 0 | find=x | a:2":          {Text: "2", Trace: eval.Trace{retrieval, timed, user("A"), user("B"), assistant("2")}},
		"find=x | u:Check it | a:y | a:2": {Text: "2", Trace: eval.Trace{user("B"), find, user("Check it"), assistant("y")}},
		"found 1 | pay= | a:2":            {Text: "2", Documents: []eval.Document{{ID: "d"}}, ToolCalls: []eval.ToolCall{{Name: "pay"}}},
	} {
		trace := conversationTrace{eval.Trace{user("A"), find, assistant("1")}}
		added := trace.addTurn(2, "B", history, stepsOf(output, true), nil)
		testkit.Equal(t, "steps", outline(eval.Output{Trace: added}, nil), want+" | ")
	}
}

func TestWhichApplicationsCountAsStateful(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	testkit.Write(t, dir, "plain.py", `def f(case): return run(case["messages"])`)
	testkit.Write(t, dir, "keeps.py", `def f(case): return run(case["messages"], case["session_id"])`)
	testkit.Write(t, dir, "opaque.py", `from agent import f`)
	for yaml, want := range map[string]bool{
		"target: {python: 'plain.py:f'}, conversation: {}":                                      false,
		"target: {python: 'plain.py:f'}, conversation: {stateful: true}":                        true,
		"target: {python: 'keeps.py:f'}, conversation: {}":                                      true,
		"target: {python: 'opaque.py:f'}, conversation: {}":                                     true,
		"target: {python: 'opaque.py:f'}, conversation: {stateful: false}":                      false,
		"target: {http: {url: 'http://127.0.0.1:1'}}, conversation: {}":                         true,
		"target: {http: {url: 'http://127.0.0.1:1', body: '{{ messages }}'}}, conversation: {}": false,
	} {
		testkit.Equal(t, yaml, build(t, dir, "{"+yaml+"}").(*conversation).stateful, want)
	}
}

func TestUnusedPartsOfAConversationAreNamed(t *testing.T) {
	t.Parallel()
	const service = "target: {http: {url: 'http://127.0.0.1:1', body: '{{ prompt }}'}}"
	for _, row := range [][3]string{
		{"conversation: {}", "input: Hi", "conversation is not used"},
		{"model: m, max_steps: 3", "input: Hi", "max_steps is not used"},
		{"model: m, conversation: {stateful: true}", "input: Hi", "conversation.stateful is not used"},
		{service + ", conversation: {}", "input: Hi", "cannot tell which conversation"},
		{service, "input: Hi, mocks: [{name: f, result: 1}]", "which the request leaves out"},
		{"model: m", "input: Hi, turns: [{user: B, checks: [regex]}]", "that are not played"},
		{"model: m, conversation: {max_turns: 1}", "input: Hi, turns: [B]", "only the first 1 are played"},
		{"model: m, conversation: {}", "input: Hi, scenario: x", "that nobody plays"},
		{"model: m, conversation: {user: {model: u}}", "input: Hi", "ends after one answer"},
		{"model: m", "input: Hi, mocks: [{name: f, result: 1}]", "which answer nothing"},
		{"model: m, tools: [{name: find}]", "input: Hi, mocks: [{name: fnid, result: 1}]", "not one of the suite's tools"},
	} {
		s := settingsFromYAML(t, "{"+row[0]+"}")
		target := build(t, ".", "{"+row[0]+"}")
		checkContains(t, append(Warnings(target, s), CaseWarnings(target, metrictest.Case(t, row[1]))...), row[2])
	}
}

func settingsFromYAML(t *testing.T, yaml string) (s Settings) {
	t.Helper()
	node, err := yamltree.Parse("suite.yaml", []byte(yaml))
	if err == nil {
		err = (yamltree.Decoder{}).Decode(node, "the suite", &s).Err()
	}
	if err != nil {
		t.Fatal(err)
	}
	return s
}
