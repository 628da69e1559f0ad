package target

import (
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/assay/assay/internal/eval"
)

const eventStream = "text/event-stream; charset=utf-8"

// events makes an event with no name of each text.
func events(data ...string) string { return "data: " + strings.Join(data, "\n\ndata: ") + "\n\n" }

func namedEvent(name, data string) string { return "event: " + name + "\n" + events(data) }

func flush(w http.ResponseWriter, text string) {
	_, _ = io.WriteString(w, text)
	_ = http.NewResponseController(w).Flush()
}

// streamFrom returns the output of a service that sends the body. An empty contentType sends none.
func streamFrom(t *testing.T, contentType, options, body string) eval.Output {
	t.Helper()
	url := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		if w.Header()["Content-Type"] = nil; contentType != "" {
			w.Header().Set("Content-Type", contentType)
		}
		flush(w, body)
	})
	return answer(t, build(t, ".", "target: {http: {url: '"+url+"', "+options+"}}"), "")
}

func chat(delta string) string {
	return `{"choices":[{"index":0,"delta":` + delta + `,"finish_reason":null}]}`
}

func chatEnd(reason string) string {
	return `{"choices":[{"index":0,"delta":{},"finish_reason":"` + reason + `"}]}`
}

// providerStreams each think, say Oslo and call a tool. Their last event is the end mark.
var providerStreams = map[string][]string{
	"chat completions": {
		`{"choices":[],"prompt_filter_results":[]}`, chat(`{"role":"assistant","content":""}`), chat(`{"reasoning_content":"Bergen?"}`),
		chat(`{"content":"Os"}`), `{"choices":[{"index":1,"delta":{"content":"Bergen"}}]}`, chat(`{"content":"lo"}`),
		chat(`{"tool_calls":[{"index":0,"id":"c1","function":{"name":"map","arguments":""}}]}`),
		chat(`{"tool_calls":[{"index":0,"function":{"arguments":"{\"z\""}}]}`),
		chat(`{"tool_calls":[{"index":0,"function":{"arguments":":3}"}}]}`),
		`{"choices":[],"usage":{"prompt_tokens":7,"completion_tokens":5}}`, chatEnd("tool_calls"),
	},
	"Responses": {
		`{"type":"response.created","response":{"error":null}}`, `{"type":"response.reasoning_summary_text.delta","delta":"Bergen?"}`,
		`{"type":"response.output_text.delta","delta":"Os"}`, `{"type":"response.output_text.delta","delta":"lo"}`,
		`{"type":"response.output_text.done","text":"Oslo"}`,
		`{"type":"response.output_item.added","item":{"type":"function_call","call_id":"c1","name":"map","arguments":""}}`,
		`{"type":"response.function_call_arguments.delta","delta":"{\"z\":3}"}`,
		`{"type":"response.output_item.done","item":{"type":"function_call","call_id":"c1","name":"map","arguments":"{\"z\":3}"}}`,
		`{"type":"response.completed","response":{"usage":{"input_tokens":7,"output_tokens":5}}}`,
	},
	"Anthropic": {
		`{"type":"message_start","message":{"usage":{"input_tokens":4,"cache_read_input_tokens":3,"output_tokens":1}}}`, `{"type":"ping"}`,
		`{"type":"content_block_delta","index":0,"delta":{"type":"thinking_delta","thinking":"Bergen?"}}`,
		`{"type":"content_block_delta","index":1,"delta":{"type":"text_delta","text":"Os"}}`,
		`{"type":"content_block_delta","index":1,"delta":{"type":"text_delta","text":"lo"}}`,
		`{"type":"content_block_start","index":2,"content_block":{"type":"server_tool_use","id":"s","name":"web_search","input":{}}}`,
		`{"type":"content_block_delta","index":2,"delta":{"type":"input_json_delta","partial_json":"{}"}}`,
		`{"type":"content_block_start","index":3,"content_block":{"type":"tool_use","id":"c1","name":"map","input":{}}}`,
		`{"type":"content_block_delta","index":3,"delta":{"type":"input_json_delta","partial_json":"{\"z\""}}`,
		`{"type":"content_block_delta","index":3,"delta":{"type":"input_json_delta","partial_json":":3}"}}`,
		`{"type":"message_delta","delta":{"stop_reason":"tool_use"},"usage":{"output_tokens":5}}`, `{"type":"message_stop"}`,
	},
	"Gemini": {
		`{"candidates":[{"content":{"parts":[{"text":"Bergen?","thought":true},{"text":"Os"}]}}]}`,
		`{"candidates":[{"content":{"parts":[{"text":"lo"},{"functionCall":{"id":"c1","name":"map","args":{"z":3}}}]}}]}`,
		`{"candidates":[{"finishReason":"STOP"}],"usageMetadata":{"promptTokenCount":7,"candidatesTokenCount":3,"thoughtsTokenCount":2}}`,
	},
	"Vercel": {
		`{"type":"start"}`, `{"type":"start-step"}`, `{"type":"reasoning-delta","id":"r","delta":"Bergen?"}`,
		`{"type":"text-delta","id":"t","delta":"Os"}`, `{"type":"text-delta","id":"t","delta":"lo"}`,
		`{"type":"tool-input-start","toolCallId":"c1","toolName":"map"}`,
		`{"type":"tool-input-available","toolCallId":"c1","toolName":"map","input":{"z":3}}`,
		`{"type":"tool-output-error","toolCallId":"c1","errorText":"no map"}`, `{"type":"finish-step"}`, `{"type":"finish"}`,
	},
}

func TestProvidersStreamsNeedNoPath(t *testing.T) {
	t.Parallel()
	for name, data := range providerStreams {
		want := `{"output":"Oslo","thoughts":"Bergen?","tool_calls":[{"id":"c1","name":"map","arguments":{"z":3}}],` +
			`"tokens":12,"input_tokens":7,"output_tokens":5}`
		if name == "Vercel" { // the form has no usage
			want = strings.Replace(want, `12,"input_tokens":7,"output_tokens":5`, "0", 1)
		}
		for _, contentType := range []string{eventStream, "application/json", ""} {
			got := streamFrom(t, contentType, "", events(data...))
			if got.FirstTokenMS == nil || got.LatencyMS == nil || *got.FirstTokenMS > *got.LatencyMS {
				t.Errorf("%s is not timed: %s", name, eval.Text(got))
			}
			if got.FirstTokenMS, got.LatencyMS = nil, nil; eval.Text(got) != want {
				t.Errorf("%s as %q:\n got %s\nwant %s", name, contentType, eval.Text(got), want)
			}
		}
	}
}

func TestAProvidersStreamThatEndsAnywhereEarlyIsAnError(t *testing.T) {
	t.Parallel()
	for name, data := range providerStreams {
		whole := events(data...)
		var length atomic.Int64
		url := serve(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", eventStream)
			flush(w, whole[:length.Load()])
		})
		target := build(t, ".", "target: {http: {url: '"+url+"'}}")
		for n := len("data:"); n < len(whole); n++ {
			length.Store(int64(n))
			if got := answer(t, target, "").Text; !strings.HasPrefix(got, "error: ") {
				t.Fatalf("%s cut after %q gave the answer %q", name, whole[:n], got)
			}
		}
	}
}

func TestStreamedText(t *testing.T) {
	t.Parallel()
	long := strings.Repeat("x", 1<<20)
	for name, c := range map[string]struct{ options, body, want string }{
		"plain text":         {"", events("Os", "lo"), "Oslo"},
		"leading spaces":     {"", "data:It\n\ndata:  is\n\ndata:  \n\ndata: 4\n\ndata: 2\n\n", "It is 42"},
		"lines of data":      {"", "data: a\ndata: b\n\ndata:\ndata:\n\ndata: c\n\n", "a\nb\nc"},
		"CRLF, CR and a BOM": {"", "\uFEFFdata: Os\r\n\r\ndata: lo\r\r", "Oslo"},
		"comments, keep-alives": {
			"", "\n: hi\n\nretry: 5\nid: 1\ndata: Os\n\n" + namedEvent("ping", "1") + "data:\n\ndata: lo\n\n: bye", "Oslo",
		},
		"[DONE] ends it":         {"", events("Oslo", "[DONE]", "more"), "Oslo"},
		"[DONE] with no newline": {"", events("Oslo") + "data: [DONE]", "Oslo"},
		"named pieces": {
			"", namedEvent("status", "searching") + namedEvent("thinking", "hm") + namedEvent("token", "Oslo"), "Oslo",
		},
		"JSON strings": {
			"", namedEvent("metadata", `{"run":"1"}`) + namedEvent("data", `"Os"`) + namedEvent("data", `"lo\n"`), "Oslo\n",
		},
		"quotes within text":       {"", events("Say ", `"hi"`), `Say "hi"`},
		"JSON within text":         {"", events("Send ", `{"a":1}`, " or ", "{}"), `Send {"a":1} or {}`},
		"words like signals":       {"", events("ping", " me when ", "done"), "ping me when done"},
		"thoughts, for the scorer": {"", events("<th", "ink>Bergen?</think", "> Os", "lo"), "<think>Bergen?</think> Oslo"},
		"a long event":             {"", events(long), long},
		"completions":              {"", events(`{"choices":[{"text":"Oslo","finish_reason":null}]}`, "[DONE]"), "Oslo"},
		"content in parts": {"", events(chat(`{"content":[{"type":"thinking","text":"hm"},{"type":"text","text":"Oslo"}]}`),
			"[DONE]"), "Oslo"},
		"an empty answer":     {"", events(chat(`{"content":""}`), chatEnd("stop")), ""},
		"a path":              {"output: t", events(`{"t":"Os","error":null}`, "ping", `{"n":1}`, `{"t":" lo"}`, "[DONE]"), "Os lo"},
		"a path to lists":     {"output: '$.p[*].t'", events(`{"p":[{"t":"O"},{"t":"s"}]}`, `{"p":[{"t":"lo"}]}`), "Oslo"},
		"a path in a form":    {"output: delta", events(providerStreams["Vercel"]...), "Oslo"},
		"a test of the type":  {`output: '#(type=="a").t'`, events(`{"type":"a","t":"Oslo"}`, `{"type":"b","t":"!"}`), "Oslo"},
		"a test of the name":  {`output: '#(event=="b").t'`, namedEvent("a", `{"t":"Os"}`) + namedEvent("b", `{"t":"Oslo"}`), "Oslo"},
		"a tool that failed":  {"output: t", events(`{"type":"tool_result","error":"none"}`, `{"t":"Oslo"}`), "Oslo"},
		"a field of its own":  {"output: t", "status: 200\n" + events(`{"t":"Oslo"}`), "Oslo"},
		"JSON over two lines": {"output: t", "data: {\"t\":\ndata: \"Oslo\"}\n\n", "Oslo"},
	} {
		if got := streamFrom(t, eventStream, c.options, c.body).Text; got != c.want {
			t.Errorf("%s: got %.300q, want %.300q", name, got, c.want)
		}
	}
}

func TestStreamedContextUsageAndEndings(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ options, body, want string }{
		{"context: '#.t'", namedEvent("sources", `[{"t":"p"},{"t":"q"}]`) + events("Oslo"), `"output":"Oslo","context":["p","q"]`},
		{"context: docs", events("Oslo", `{"docs":["p"]}`), `"output":"Oslo","context":["p"]`},
		{"output: t, context: d", events(`{"t":"Os","d":["p"]}`, `{"t":"lo","d":["p","q"]}`), `"output":"Oslo","context":["p","q"]`},
		{"", events(`{"output":"Os","input_tokens":2}`, `{"output":"lo","tool_calls":[{"name":"f"}],"context":["p"]}`,
			`{"output_tokens":3,"cost_usd":0.5}`),
			`"output":"Oslo","tool_calls":[{"name":"f"}],"context":["p"],"tokens":5,"input_tokens":2,"output_tokens":3,"cost_usd":0.5`},
		{"", events(chat(`{"content":"Os"}`), chatEnd("length")), `"output":"Os","cut_off":true`},
		{"", events(chat(`{"refusal":"No."}`), chatEnd("stop")), `"output":"No.","refused":true`},
		{"", events(`{"promptFeedback":{"blockReason":"SAFETY"}}`), `"output":"","refused":true`},
		{"", events(`{"type":"response.incomplete","response":{"incomplete_details":{"reason":"max_output_tokens"}}}`), `"cut_off":true`},
	} {
		checkContains(t, streamFrom(t, eventStream, c.options, c.body), c.want)
	}
}

func TestStreamsThatGiveNoAnswer(t *testing.T) {
	t.Parallel()
	begun := chat(`{"content":"Os"}`)
	anthropic := providerStreams["Anthropic"]
	custom := events(`{"type":"start","id":"a1"}`, `{"type":"token","id":"a2","data":{"content":"Os"}}`, `{"type":"finish","id":"a3"}`)
	for _, c := range []struct{ options, body, want string }{
		{"", events("Os") + "data: lo\n", "in the middle of an event"},
		{"", events("Os") + "da", "in the middle of an event"},
		{"", events(`{"output":"Os"}`) + namedEvent("failed", `{"message":"boom"}`), "reported an error: event: failed"},
		{"", events("Os") + namedEvent("error", "overloaded"), "reported an error: event: error, data: overloaded"},
		{"", events("Os", "[ERROR] overloaded"), "reported an error: [ERROR] overloaded"},
		{"", events(begun, `{"error":{"message":"overloaded"}}`, "[DONE]"), "overloaded"},
		{"", events(begun) + `{"error": {"code": 503}}`, `not part of an event: {"error": {"code": 503}}`},
		{"", events(begun, "Upstream failed", "[DONE]"), "event 2 of the stream is not JSON, as the others are: Upstream failed"},
		{"", events(begun, `{"choices":[{"del`, "[DONE]"), "event 2 of the stream is not valid JSON"},
		{"", events(begun, chatEnd("network_error"), "[DONE]"), `ended with "network_error"`},
		{"", events(begun, chatEnd("stop"), begun), "without a finish_reason or [DONE]"},
		{"output: choices.0.delta.content", events(begun), "without a finish_reason or [DONE]"},
		{"", events(anthropic[:5]...) + events("[DONE]"), "without message_stop"},
		{"", events(`{"type":"response.failed","response":{"error":{"message":"overloaded"}}}`), "overloaded"},
		{"", events(`{"type":"start-step"}`, `{"type":"error","errorText":"overloaded"}`, "[DONE]"), "overloaded"},
		{"", events(`{"type":"start-step"}`, `{"type":"abort"}`, "[DONE]"), "aborted"},
		{"output: t", events(`{"t":"Os","done":false}`), `before an event with "done": true`},
		{"", "data: one\ntwo: 2\n\n", `start every line of the text with "data: "`},
		{"", "", "no answer in it"},
		{"", ": ping\n\n" + events("[DONE]"), "no answer in it"},
		{"", custom, `not in a format that assay knows; under target.http, write "output: data.content". One event is: {"type":"token"`},
		{"output: text", custom, `anything at "text"; under target.http, write "output: data.content". One event is: {"type":"token"`},
		{"", events("ping", `{"w":"Os"}`, `{"w":"lo"}`, "done"), `write "output: w"`},
		{"", events(`{"type":"start-step"}`, `{"type":"text-delta","text":"Os"}`, "[DONE]"), `write "output: text"`},
		{"", events(`{'token': 'Os'}`), "send each piece as JSON"},
		{"", namedEvent("status", "searching"), "One event is: event: status, data: searching"},
		{"output: text", events("Os"), `remove "output:"`},
		{"context: docs", events("Os"), `context path "docs"`},
		{"", events(strings.Repeat("x", 1<<10)) + strings.Repeat(": "+strings.Repeat("x", 1<<10)+"\n\n", 16<<10), "16 MiB"},
	} {
		if got := streamFrom(t, eventStream, c.options, c.body).Text; !strings.HasPrefix(got, "error: ") || !strings.Contains(got, c.want) {
			t.Errorf("%.300q:\n got %.300s\nwant an error with %s", c.body, got, c.want)
		}
	}
}

func TestOnlyTheBodyMakesAStream(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ contentType, body, want string }{
		{"text/plain", events("Oslo"), "Oslo"},
		{"", ": hi\n\n" + events("Os", "lo"), "Oslo"},
		{"text/plain", events("Os") + "data: l", "error: the stream ended in the middle of an event; an event ends with a blank line"},
		{"text/plain", "data: 42", "data: 42"},
		{"text/plain", "id: 7\ndata: 42\n", "id: 7\ndata: 42\n"},
		{"text/plain", "data: 42\n\nThat is all.", "data: 42\n\nThat is all."},
		{"text/plain", "Send this:\n\n" + events("a", "b"), "Send this:\n\n" + events("a", "b")},
		{eventStream, "Bare text,\n\nin chunks", "Bare text,\n\nin chunks"},
		{eventStream, `{"output": "Oslo"}`, "Oslo"},
	} {
		if got := streamFrom(t, c.contentType, "", c.body).Text; got != c.want {
			t.Errorf("%q as %q: got %q, want %q", c.body, c.contentType, got, c.want)
		}
	}
}

func TestAStreamsConnection(t *testing.T) {
	t.Parallel()
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.ReadAll(r.Body)
		w.Header().Set("Content-Type", eventStream)
		flush(w, events("Os"))
		switch r.URL.Path {
		case "/failed":
			flush(w, namedEvent("error", "overloaded"))
			fallthrough
		case "/cut":
			panic(http.ErrAbortHandler)
		case "/held":
			flush(w, events("lo", "[DONE]"))
		}
		<-r.Context().Done()
	})
	for options, want := range map[string]string{
		"/cut'}":                    "error: the stream was cut off after event 1: unexpected EOF",
		"/failed'}":                 "overloaded",
		"/silent'}, timeout: 200ms": "timeout of 200ms",
		"/held'}":                   `"output":"Oslo"`,
	} {
		checkContains(t, answer(t, build(t, ".", "target: {http: {url: '"+url+options+"}"), ""), want)
	}
}

func TestStreamsShareAConnection(t *testing.T) {
	t.Parallel()
	var connections atomic.Int32
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		flush(w, events("Oslo", "[DONE]"))
	}))
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			connections.Add(1)
		}
	}
	server.Start()
	t.Cleanup(server.Close)
	target := build(t, ".", "target: {http: {url: '"+server.URL+"'}}")
	const calls = 20
	for range calls {
		answer(t, target, "")
	}
	if connections.Load() > calls/2 {
		t.Errorf("%d calls took %d connections", calls, connections.Load())
	}
}

func TestTheFirstTokenIsTheAnswersFirstPiece(t *testing.T) {
	t.Parallel()
	for want, data := range map[float64][]string{
		4: {
			chat(`{"role":"assistant","content":""}`), "ping", chat(`{"reasoning":"hm"}`),
			chat(`{"content":"Os"}`), chat(`{"content":"lo"}`),
		},
		3: {chat(`{"content":"<think>hm"}`), chat(`{"content":"</think>\n"}`), chat(`{"content":"Os"}`), chat(`{"content":"lo"}`)},
		5: {chat(`{}`), chat(`{}`), chat(`{"content":"\n"}`), chat(`{"content":" "}`), chat(`{"content":"Oslo"}`)},
		2: {chat(`{}`), chat(`{"tool_calls":[{"index":0,"id":"c","function":{"name":"f"}}]}`), chat(`{"content":"Oslo"}`)},
	} {
		st := &stream{done: true}
		for i, d := range data {
			st.events = append(st.events, newEvent("", d, time.Duration(i+1)*time.Millisecond))
		}
		output, err := (&httpCaller{application: &application{App: App{HTTP: &HTTP{}}}}).streamOutput(st)
		if err != nil || output.FirstTokenMS == nil || *output.FirstTokenMS != want {
			t.Errorf("got %s, %v; want the time of event %v", eval.Text(output), err, want)
		}
	}
	if got := streamFrom(t, "application/json", "", `{"output": "Oslo"}`); got.FirstTokenMS != nil {
		t.Error("a whole reply has a time to first token")
	}
}

func TestASecretSplitOverEventsIsHidden(t *testing.T) {
	t.Parallel()
	const key = "headers: {X-Api-Key: front123back456}"
	split := events(`{"t":"front123"}`, `{"t":"back456"}`)
	for _, c := range []struct{ options, body string }{
		{"", events("front123", "back456")},
		{", output: t", split},
		{"", split},
		{", output: t", events("front123", "back456")},
		{"", events(chat(`{"tool_calls":[{"id":"c","function":{"name":"f","arguments":"\"front123"}}]}`),
			chat(`{"tool_calls":[{"function":{"arguments":"back456\""}}]}`), "[DONE]")},
	} {
		got := eval.Text(streamFrom(t, eventStream, key+c.options, c.body))
		if strings.Contains(got, "front") || strings.Contains(got, "back4") || !strings.Contains(got, "[hidden]") {
			t.Errorf("%q gave %s", c.body, got)
		}
	}
}
