package otlp

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/testkit"
)

// at returns a span with these attributes that runs between two times, in milliseconds. A parent of 0 is none.
func at(id, parent int, start, end int64, pairs ...any) Span {
	s := testkit.Must(JSON.Spans(export(spanJSON(id, parent, pairs...))))[0]
	if s.Start, s.End = 1e18+start*1e6, 1e18+end*1e6; parent == 0 {
		s.Parent = ""
	}
	return s
}

// replying returns the attributes of a model call whose reply has these parts.
func replying(parts string, more ...any) []any {
	return slices.Concat([]any{
		"gen_ai.operation.name", "chat", "gen_ai.request.model", "gpt-4o", "gen_ai.usage.input_tokens", 100,
		"gen_ai.input.messages", `[{"role": "user", "content": "q"}]`, "gen_ai.output.messages", `[{"parts": [` + parts + `]}]`,
	}, more)
}

const yes = `{"type": "text", "content": "Yes."}`

func asking(name, id string, n int) string {
	return fmt.Sprintf(`{"type": "tool_call", "id": %q, "name": %q, "arguments": {"n": %d}}`, id, name, n)
}

func running(name, result string, more ...any) []any {
	return append(more, "gen_ai.operation.name", "execute_tool", "gen_ai.tool.name", name, "gen_ai.tool.call.result", result)
}

func inScope(scope string, s Span) Span { s.Scope = scope; return s }

func failing(s Span) Span { s.Failed, s.Reply, s.Tokens = true, nil, llm.Tokens{}; return s }

func outline(steps eval.Trace) string {
	var lines []string
	for _, s := range steps {
		words := strings.Fields(fmt.Sprint(s.Text, " ", s.Name, " ", string(s.Arguments), " ", s.ResultText()))
		lines = append(lines, strings.Join(words, " "))
	}
	return strings.Join(lines, "; ")
}

func TestEachCallCountsOnce(t *testing.T) {
	call := func(id, parent int, start, end int64) Span { return at(id, parent, start, end, replying(yes)...) }
	for name, row := range map[string]struct {
		spans         []Span
		calls, tokens int
	}{
		"three layers":               {[]Span{call(1, 0, 0, 99), call(2, 1, 1, 98), call(3, 2, 2, 97)}, 1, 100},
		"a plain span between two":   {[]Span{call(1, 0, 0, 99), at(2, 1, 1, 98), call(3, 2, 2, 97)}, 1, 100},
		"a retry":                    {[]Span{call(1, 0, 0, 99), failing(call(2, 1, 1, 9)), call(3, 1, 10, 97)}, 2, 100},
		"two layers, side by side":   {[]Span{call(1, 9, 0, 99), inScope("sdk", call(2, 8, 1, 98))}, 1, 100},
		"the same question at once":  {[]Span{call(1, 9, 0, 99), call(2, 9, 1, 98)}, 2, 200},
		"the same question in a row": {[]Span{call(1, 9, 0, 50), inScope("sdk", call(2, 9, 50, 99))}, 2, 200},
		"two at once, in two layers": {
			[]Span{call(1, 9, 0, 99), call(2, 9, 1, 98), inScope("sdk", call(3, 8, 2, 97)), inScope("sdk", call(4, 8, 3, 96))}, 2, 200,
		},
		"two models at once": {
			[]Span{call(1, 9, 0, 99), inScope("sdk", at(2, 9, 1, 98, replying(yes, "gen_ai.request.model", "claude")...))}, 2, 200,
		},
		"a call inside a tool":   {[]Span{call(1, 0, 0, 99), at(2, 1, 50, 98, running("f", "r")...), call(3, 2, 51, 97)}, 2, 200},
		"a hand-over":            {[]Span{at(1, 0, 0, 99, replying(asking("transfer", "", 1))...), call(2, 1, 50, 97)}, 2, 200},
		"parents in a circle":    {[]Span{call(1, 2, 0, 99), call(2, 1, 1, 98)}, 1, 100},
		"an unknown operation":   {[]Span{at(1, 0, 0, 9, "gen_ai.operation.name", "ask", "gen_ai.request.model", "m")}, 1, 0},
		"an unknown convention":  {[]Span{at(1, 0, 0, 9, "llm.model_name", "m", "llm.token_count.prompt", 100)}, 1, 100},
		"an embedding":           {[]Span{at(1, 0, 0, 9, replying(yes, "gen_ai.operation.name", "embeddings")...)}, 0, 0},
		"the AI SDK's whole run": {[]Span{at(1, 0, 0, 9, "ai.operationId", "ai.generateText", "ai.response.text", "Yes.")}, 0, 0},
	} {
		trace := Join(row.spans)
		tokens, _ := trace.Usage(listPrices)
		testkit.Equal(t, name+": calls and tokens", []int{len(trace.Calls), tokens.Input}, []int{row.calls, row.tokens})
	}
}

func TestEachToolCallGetsItsOwnResult(t *testing.T) {
	const prompt = `[{"role": "user", "content": "q"}, {"role": "tool", "tool_call_id": "c", "content": "old"},
		{"role": "tool", "tool_call_id": "c", "content": "new"}]`
	for want, spans := range map[string][]Span{
		`f {"n":2} second; f {"n":1} first`: { // The tools run in another order, and their spans have no ids.
			at(1, 9, 0, 10, replying(asking("f", "a", 1)+","+asking("f", "b", 2))...),
			at(2, 9, 11, 12, running("f", "second", "gen_ai.tool.call.arguments", `{"n": 2}`)...),
			at(3, 9, 13, 14, running("f", "first")...),
		},
		`f {"n":1}; f {"n":2} ran`: { // The id repeats, and the first request was never run.
			at(1, 9, 0, 10, replying(asking("f", "c", 1))...), at(2, 9, 11, 20, replying(asking("f", "c", 2))...),
			at(3, 9, 21, 22, running("f", "ran", "gen_ai.tool.call.id", "c")...),
		},
		`f {"n":1} new; Yes.`: { // The tool has no span.
			at(1, 9, 0, 10, replying(asking("f", "c", 1))...), at(2, 9, 11, 20, replying(yes, "gen_ai.input.messages", prompt)...),
		},
		`f outer`: {at(1, 9, 0, 10, running("f", "outer")...), at(2, 1, 1, 9, running("f", "inner")...)},
		`f {"n":1} r`: {at(1, 9, 0, 10, "traceloop.span.kind", "tool", "traceloop.entity.name", "f",
			"traceloop.entity.input", `{"args": [], "kwargs": {"n": 1}}`, "traceloop.entity.output", "r")},
		`g {"n":1} r`: {
			at(1, 9, 0, 10, "ai.operationId", "ai.streamText.doStream", "ai.response.toolCalls",
				`[{"toolCallId": "c", "toolName": "g", "input": "{\"n\": 1}"}]`),
			at(2, 1, 5, 9, "ai.operationId", "ai.toolCall", "ai.toolCall.name", "g", "ai.toolCall.id", "c", "ai.toolCall.result", "r"),
		},
	} {
		testkit.Equal(t, "steps", outline(Join(append(spans, at(9, 0, 0, 99))).Steps(nil)), want)
	}
}

func TestWhatMakesATracePartial(t *testing.T) {
	root, entry := at(1, 0, 0, 100), at(1, 7, 0, 100)
	entry.Entry = true
	call := at(2, 1, 0, 10, replying(yes)...)
	later := at(3, 1, 500, 600, replying(yes, "gen_ai.input.messages", `[{"role": "user", "content": "q"},
		{"role": "assistant", "parts": [`+asking("refund", "c", 1)+`]}]`)...)
	atOnce := later
	atOnce.Start = call.End
	for name, row := range map[string]struct {
		spans   []Span
		callers []string
		says    string
	}{
		"whole":               {spans: []Span{root, call}},
		"called by a service": {spans: []Span{entry, call}},
		"called by assay":     {spans: []Span{call}, callers: []string{call.Parent}},
		"nothing":             {says: "no span"},
		"no root":             {spans: []Span{call}, says: "root span"},
		"no agent's span": {spans: []Span{root, at(2, 5, 0, 10, replying(yes)...), at(3, 5, 10, 20, replying(yes)...)},
			says: "parent of"},
		"a framework's own call": {spans: []Span{root, call, atOnce}},
		"a call in between":      {spans: []Span{root, call, later}, says: `"refund"`},
	} {
		trace := Join(row.spans, row.callers...)
		if why, partial := trace.Steps(nil).Partial(); partial != (row.says != "") || !strings.Contains(why, row.says) {
			t.Errorf("%s: partial is %v, %q", name, partial, why)
		}
	}
}

func TestCachedTokensAreChargedAtTheirOwnRate(t *testing.T) {
	cached := at(1, 0, 0, 9, replying(yes, "gen_ai.usage.input_tokens", 100_000, "gen_ai.usage.cache_read.input_tokens", 95_000,
		"gen_ai.response.model", "gpt-4o-2099-01-01")...)
	_, cost := Join([]Span{cached}).Usage(listPrices)
	testkit.Near(t, "5,000 tokens at $2.50 and 95,000 at $1.25 a million", cost, 0.13125)
	if _, cost = Join([]Span{cached, at(2, 0, 10, 19, replying(yes, "gen_ai.request.model", "ours")...)}).Usage(listPrices); cost != nil {
		t.Errorf("a trace with an unpriced call costs %v", *cost)
	}
}

func TestMessagesAreReadFromEventsAndLogs(t *testing.T) {
	bodies := [][2]string{
		{"gen_ai.system.message", `{"content": "Be brief."}`}, {"gen_ai.user.message", `{"content": "yes"}`},
		{"gen_ai.assistant.message", `{"tool_calls": [{"id": "c", "function": {"name": "f", "arguments": "{}"}}]}`},
		{"gen_ai.tool.message", `{"id": "c", "content": "7"}`}, {"gen_ai.user.message", `{"content": "yes"}`},
		{"gen_ai.choice", `{"index": 0, "message": {"content": "Yes."}}`}, {"gen_ai.choice", `{"index": 1, "message": {"content": "No."}}`},
	}
	var events, records []string
	for i, body := range bodies {
		var fields map[string]any
		testkit.Check(eval.DecodeJSON([]byte(body[1]), &fields))
		var attributes []any
		for key, value := range fields {
			attributes = append(attributes, map[string]any{"key": key, "value": map[string]string{"stringValue": eval.Text(value)}})
		}
		events = append(events, asJSON(map[string]any{"name": body[0], "attributes": attributes}))
		records = append(records, asJSON(map[string]any{
			"traceId": traceID, "spanId": "eee19b7ec3c1b101", "timeUnixNano": i + 1, "eventName": body[0],
			"body": map[string]string{"stringValue": body[1]},
		}))
	}
	logs := func(records ...string) []Span {
		return testkit.Must(JSON.Logs([]byte(`{"resourceLogs": [{"scopeLogs": [{"logRecords": [` + strings.Join(records, ",") + `]}]}]}`)))
	}
	bare := spanJSON(1, 0, "gen_ai.operation.name", "chat")
	withEvents := strings.Replace(bare, "{", `{"events": [`+strings.Join(events, ",")+"],", 1)
	span := testkit.Must(JSON.Spans(export(bare)))
	for name, spans := range map[string][]Span{
		"span events":             testkit.Must(JSON.Spans(export(withEvents))),
		"logs, sent twice":        slices.Concat(logs(records...), span, logs(records...)),
		"logs in swapped exports": slices.Concat(span, logs(records[3:]...), logs(records[:3]...)),
		"logs with no span":       logs(records...),
		"logs in a plain span":    append(logs(records...), at(1, 0, 0, 9)),
	} {
		calls := Join(spans).Calls
		if len(calls) != 1 || !calls[0].HasText() {
			t.Fatalf("%s: %s", name, asJSON(calls))
		}
		testkit.Equal(t, name, outline(eval.TraceOf(append(calls[0].Input, *calls[0].Reply))), "Be brief.; yes; f {} 7; yes; Yes.")
	}
}

func BenchmarkJoin(b *testing.B) {
	spans := make([]Span, MaxSpans)
	for i, call := 0, at(1, 0, 0, 99, replying(asking("f", "c", 1))...); i < len(spans); i++ {
		spans[i] = call
		spans[i].ID = fmt.Sprintf("%016x", i+1)
	}
	for b.Loop() {
		Join(spans)
	}
}
