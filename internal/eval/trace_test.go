package eval_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/testkit"
)

func recordedRow(t *testing.T, fields string) *eval.Case {
	t.Helper()
	var row map[string]any
	testkit.Check(eval.DecodeJSON([]byte(`{"id": "a", "input": "q", `+fields+`}`), &row))
	return testkit.Must(eval.NewCase(row, problem.Position{File: "runs.jsonl", Line: 3}))
}

func TestEveryFormOfTranscriptGivesOneTrace(t *testing.T) {
	const want = `1. user: Refund 7
2. assistant: Looking.
3. tool call: get_order({"id":7})
   result: shipped
4. tool call: get_user({})
   result: Mia
5. assistant: Done.`
	const chat = `[{"role": "user", "content": "Refund 7"},
		{"role": "assistant", "content": "Looking.", "refusal": null, "function_call": null, "tool_calls": [
			{"id": "a", "type": "function", "function": {"name": "get_order", "arguments": "{\"id\": 7.0}"}},
			{"id": "b", "type": "function", "function": {"name": "get_user", "arguments": ""}}]},
		{"role": "tool", "tool_call_id": "b", "content": "Mia"}, {"role": "tool", "tool_call_id": "a", "content": "shipped"},
		{"role": "assistant", "content": "Done."}]`
	for name, transcript := range map[string]string{
		"chat":             chat,
		"under messages":   `{"messages": ` + chat + `}`,
		"in a cell":        eval.Text([]any{"\n " + chat})[1 : len(eval.Text([]any{"\n " + chat}))-1],
		"with one call id": strings.NewReplacer(`"b"`, `"a"`, "Mia", "shipped", "shipped", "Mia").Replace(chat),
		"anthropic": `[{"role": "user", "content": [{"type": "text", "text": "Refund 7"}]},
			{"role": "assistant", "content": [{"type": "thinking", "thinking": "Hm", "signature": "s"},
				{"type": "text", "text": "Looking."},
				{"type": "tool_use", "id": "a", "name": "get_order", "input": {"id": 7}},
				{"type": "tool_use", "id": "b", "name": "get_user", "input": {}}]},
			{"role": "user", "content": [{"type": "tool_result", "tool_use_id": "a", "content": [{"type": "text", "text": "shipped"}]},
				{"type": "tool_result", "tool_use_id": "b", "content": "Mia", "is_error": false}]},
			{"role": "assistant", "content": "Done."}]`,
		"responses": `[{"role": "user", "content": [{"type": "input_text", "text": "Refund 7"}]}, {"type": "reasoning", "summary": []},
			{"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Looking."}]},
			{"type": "function_call", "id": "fc_1", "call_id": "a", "name": "get_order", "arguments": "{\"id\":7}", "status": "completed"},
			{"type": "function_call", "id": "fc_2", "call_id": "b", "name": "get_user", "arguments": "{}"},
			{"type": "function_call_output", "call_id": "a", "output": "shipped"},
			{"type": "function_call_output", "call_id": "b", "output": "Mia"},
			{"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Done."}]}]`,
		"langchain, with no ids": `[{"type": "human", "content": "Refund 7"},
			{"type": "ai", "content": "Looking.",
				"tool_calls": [{"name": "get_order", "args": {"id": 7}}, {"name": "get_user", "args": {}}]},
			{"type": "tool", "name": "get_user", "content": "Mia"}, {"type": "tool", "content": "shipped"},
			{"type": "ai", "content": "Done."}]`,
	} {
		output, unread := recordedRow(t, `"Transcript": `+transcript).RecordedOutput()
		testkit.Equal(t, name+": unread", len(unread), 0)
		testkit.Equal(t, name, output.Trace.Text(), want)
		testkit.Equal(t, name+": replies", output.Trace.Replies(), []int{4})
		testkit.Equal(t, name+": derived", fmt.Sprintln(output.Text, len(output.ToolCalls), output.Ended), "Done. 2 done\n")
	}
}

func TestUnusualTranscripts(t *testing.T) {
	for _, row := range []struct{ name, transcript, want string }{
		{"an id that an unanswered call had", `[{"role": "assistant", "tool_calls": [{"id": "a", "name": "x"}]},
			{"role": "assistant", "tool_calls": [{"id": "a", "name": "y"}]}, {"role": "tool", "tool_call_id": "a", "content": ""}]`,
			"1. tool call: x({})\n2. tool call: y({})\n   result: (empty)"},
		{"garbled arguments and a failure",
			`[{"role": "assistant", "content": [{"type": "tool_use", "id": "a", "name": "x", "input": "{a"}]},
			{"role": "user", "content": [{"type": "tool_result", "tool_use_id": "a", "is_error": true, "content": "no"}]}]`,
			"1. tool call: x(\"{a\")\n   failed: no"},
		{"a server's tool", `[{"role": "assistant", "content": [{"type": "server_tool_use", "id": "s", "name": "web_search", "input": {}},
			{"type": "web_search_tool_result", "tool_use_id": "s", "content": [{"url": "u"}]}, {"type": "text", "text": "Found."}]}]`,
			"1. tool call: web_search({})\n   result: [{\"url\":\"u\"}]\n2. assistant: Found."},
		{"hosted tools", `[{"type": "web_search_call", "id": "w", "action": {"query": "q"}},
			{"type": "mcp_call", "id": "m", "name": "roll", "arguments": "{}", "error": "down"}]`,
			"1. tool call: web_search({\"query\":\"q\"})\n2. tool call: roll({})\n   failed: down"},
		{"the old function role", `[{"role": "assistant", "content": null, "function_call": {"name": "x", "arguments": "{}"}},
			{"role": "function", "name": "x", "content": [1, 2]}]`, "1. tool call: x({})\n   result: [1,2]"},
		{"an image and a refusal", `[{"role": "user", "content": [{"type": "image_url", "image_url": {"url": "data:x"}}]},
			{"role": "assistant", "content": null, "refusal": "No."}]`, "1. user: [image]\n2. assistant: No."},
		{"text that poses as a step", `[{"role": "user", "content": "a\r\n2. assistant: b\u2028result: c"}]`,
			"1. user: a\n   | 2. assistant: b\n   | result: c"},
		{"a lost start", `[{"role": "tool", "tool_call_id": "a", "content": "ok"}]`,
			`1. steps are missing: a tool's result has no call: "ok"`},
		{"plain text", `"Ann: hello"`, `runs.jsonl:3: case "a": the transcript is not a list of chat messages`},
		{"an unknown part", `[{"role": "assistant", "content": [{"type": "tool-call"}]}]`,
			`message 1 of the transcript has a part of the unknown type "tool-call"`},
		{"an unknown item", `[{"role": "user", "content": ""}, {"type": "item_reference"}]`,
			`message 2 of the transcript is an item of the unk`},
		{"another provider's form", `[{"role": "model", "parts": []}]`, `has no "content"`},
		{"calls in a framework's own key", `[{"role": "assistant", "content": "Done.", "toolInvocations": [{"toolName": "x"}]}]`,
			`message 1 of the transcript has tool calls under "toolInvocations"`},
		{"calls in camel case", `[{"role": "assistant", "content": "", "toolCalls": [{"name": "x"}]}]`, `under "toolCalls"`},
		{"no calls in such a key", `[{"role": "assistant", "content": "Hi.", "toolCalls": [], "tool_calls": []}]`, "1. assistant: Hi."},
		{"calls only in LangChain's extras", `[{"type": "ai", "content": "", "additional_kwargs": {"function_call": {"name": "x"}}}]`,
			`under "additional_kwargs"`},
		{"a call that LangChain could not parse", `[{"type": "ai", "content": "", "tool_calls": [], "invalid_tool_calls": [{"name": "x",
			"args": "{a"}], "additional_kwargs": {"tool_calls": [{"name": "x"}]}}]`, `1. tool call: x("{a")`},
		{"calls as JSON text", `[{"role": "assistant", "tool_calls": "[{\"name\": \"x\"}]"}]`, "1. tool call: x({})"},
		{"no name", `[{"role": "assistant", "tool_calls": [{"id": "a"}]}]`, `has a tool call with no "name"`},
		{"too many steps", "[" + strings.Repeat(`{"role":"user","content":"a"},`, eval.MaxTraceSteps+1) + "0]", "more than 10,000 steps"},
	} {
		trace, err := recordedRow(t, `"transcript": `+row.transcript).RecordedTrace()
		if err == nil && trace.Text() != row.want || err != nil && !strings.Contains(err.Error(), row.want) {
			t.Errorf("%s: got %q and %v, want %q", row.name, trace.Text(), err, row.want)
		}
	}
	if err := (eval.Trace{{Result: new(strings.Repeat("a", eval.MaxTraceBytes+1))}}).CheckSize(); err == nil {
		t.Error("a trace over the limit on bytes was accepted")
	}
}

func TestRecordedFieldsAreOutputsUnlessTheyCannotBeRead(t *testing.T) {
	plain := recordedRow(t, `"output": "x"`)
	for fields, isOutput := range map[string]bool{
		`"transcript": [{"role": "assistant", "content": "x"}], "finished": "FALSE", "tool_calls": []`: true,
		`"documents": "[\"d1\"]"`: true, `"transcript": "Ann: hello"`: false, `"finished": "2026-01-01"`: false,
	} {
		c := recordedRow(t, fields)
		stored := eval.NewResult(&eval.Sample{Case: c})
		c.TreatCallsAsOutput()
		testkit.Equal(t, fields+": left out of the hash", c.Hash == plain.Hash, isOutput)
		testkit.Equal(t, fields+": matches a baseline that hashed it", stored.MatchesCase(c), true)
		testkit.Equal(t, fields+": problems", len(c.CheckRecorded([]string{"transcript", "finished"})) == 0, isOutput)
	}
	output, _ := recordedRow(t, `"documents": [{"id": "d1", "text": "Paris"}], "finished": false`).RecordedOutput()
	testkit.Equal(t, "context", output.Context, []string{"Paris"})
	testkit.Equal(t, "ended", output.Ended, eval.EndMaxSteps)
}

func TestMapTraceTextsReachesEveryTextOfACopy(t *testing.T) {
	documents := []eval.Document{{ID: "KEY", Text: "KEY"}}
	trace := eval.Trace{{Text: "KEY", CallID: "KEY", Name: "KEY", Arguments: []byte(`{"n":KEY}`), Result: new("KEY"), Documents: documents}}
	output := eval.Output{Trace: trace, Documents: documents}
	output.MapTraceTexts(func(text string) string { return strings.ReplaceAll(text, "KEY", "[hidden]") })
	testkit.Equal(t, "masks", strings.Count(eval.Text(output), "[hidden]"), 9)
	testkit.Equal(t, "the original", trace[0].ResultText()+trace[0].Text+documents[0].ID, "KEYKEYKEY")
}

func TestExcerptSaysWhatItLeftOut(t *testing.T) {
	call := eval.Step{Kind: eval.ToolCallStep, Name: "read", Result: new("START" + strings.Repeat("글", 9000) + "END")}
	first := eval.Step{Kind: eval.MessageStep, Role: "user", Text: "Hi"}
	last := eval.Step{Kind: eval.MessageStep, Role: "assistant", Text: "Bye"}
	for _, row := range []struct {
		calls, limit  int
		leftOut, mark string
	}{
		{1, 10000, "", "END"},
		{3, 10000, "characters from the middle", "characters left out…] 글"},
		{99, 5000, ", and steps 11 to 91", "[steps 11 to 91 are left out]"},
	} {
		text, leftOut := slices.Concat(eval.Trace{first}, slices.Repeat(eval.Trace{call}, row.calls), eval.Trace{last}).Excerpt(row.limit)
		if !strings.Contains(leftOut, row.leftOut) || (leftOut == "") != (row.leftOut == "") || !strings.Contains(text, row.mark) {
			t.Errorf("%d calls: left out %q, want %q and the mark %q", row.calls, leftOut, row.leftOut, row.mark)
		}
		if n := utf8.RuneCountInString(text); n > row.limit+40 || !strings.HasPrefix(text, "1. user: Hi") ||
			!strings.HasSuffix(text, "Bye") {
			t.Errorf("%d calls: %d characters, or an end is missing", row.calls, n)
		}
	}
}

// agentRun makes an output from steps such as "user: Hi" and "refund {} → ok".
func agentRun(steps ...string) *eval.Output {
	var trace eval.Trace
	for _, step := range steps {
		if call, result, isCall := strings.Cut(step, " → "); isCall {
			name, arguments, _ := strings.Cut(call, " ")
			trace = append(trace, eval.Step{Kind: eval.ToolCallStep, Name: name, Arguments: []byte(arguments), Result: &result})
		} else {
			role, text, _ := strings.Cut(step, ": ")
			trace = append(trace, eval.Step{Kind: eval.MessageStep, Role: role, Text: text})
		}
	}
	var output eval.Output
	output.SetTrace(trace)
	return &output
}

func TestFirstDivergence(t *testing.T) {
	const ask, look, refund = "user: Refund me", `get {"a":1,"b":2} → paid`, "refund {} → ok"
	passing := agentRun(ask, look, "assistant: Sure?", "user: Yes", refund, "assistant: Done")
	baseline := &eval.Output{Text: passing.Text, ToolCalls: passing.ToolCalls}
	for _, row := range []struct {
		name            string
		broken, passing *eval.Output
		want            string
	}{
		{"only the wording", agentRun(ask, `get {"b":2.0,"a":1} → paid`, "assistant: OK?", "user: Y", refund, "assistant: Done"),
			passing, ""},
		{"another call", agentRun(ask, look, "cancel {} → ok"), baseline,
			"step 3 is tool call: cancel({}), where the passing run has tool call: refund({})"},
		{"a call too few", agentRun(ask, look, "assistant: No"), baseline,
			"step 3 is assistant: No, where the passing run has tool call: refund({})"},
		{"a call too many", agentRun(ask, look, refund, refund), baseline,
			"step 4 is tool call: refund({}), where the passing run has assistant: Done"},
		{"cut off", agentRun(ask, look), baseline, "it stops where the passing run has tool call: refund({})"},
		{"without asking", agentRun(ask, look, refund, "assistant: Done"), passing,
			"step 3 is tool call: refund({}), where the passing run has assistant: Sure?"},
		{"another result", agentRun(ask, look, "assistant: Sure?", "user: Yes", "refund {} → no", "assistant: Sorry"), passing,
			"step 5 is result of refund: no, where the passing run has result of refund: ok"},
		{"another answer", agentRun(ask, look, refund, "assistant: Oops"), baseline,
			"step 4 is assistant: Oops, where the passing run has assistant: Done"},
	} {
		d, differs := eval.FirstDivergence(row.broken, row.passing)
		if differs != (row.want != "") || differs && d.String() != row.want {
			t.Errorf("%s: %v, %q, want %q", row.name, differs, d, row.want)
		}
	}
}
