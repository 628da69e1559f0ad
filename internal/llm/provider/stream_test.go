package provider

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/testkit/fakellm"
)

var longAnswer = strings.Repeat("Oslo 오슬로 ", 20)

func (r fixture) streaming() fixture {
	return r.withEndpoint(func(e *llm.Endpoint) { e.Stream = true })
}

func TestAStreamThatBreaksIsAnError(t *testing.T) {
	onEveryAPI(t, func(r fixture) {
		r = r.streaming()
		for name, tc := range map[string]struct {
			midway fakellm.Reply
			want   string
		}{
			"cut":            {fakellm.Reply{Hangup: true}, "dropped"},
			"closed early":   {fakellm.Reply{Missing: true}, "dropped"},
			"a server error": {fakellm.Reply{Status: 500, Text: "oops"}, "dropped"},
			"a bad request":  {fakellm.Reply{Status: 400, Text: "too long"}, "billed sample"},
		} {
			err := r.askForError(fakellm.Reply{Text: longAnswer, Midway: &tc.midway}, userRequest("hi"))
			r.equal(name, []any{errorKind(err), strings.Contains(err.Error(), tc.midway.Text)}, []any{tc.want, true})
		}
		throttled := fakellm.Reply{Thinking: longAnswer, Midway: &fakellm.Reply{Status: 429}}
		r.equal("throttled before the answer", errorKind(r.askForError(throttled, userRequest("hi"))), "rate")
		r.equal("an empty stream", errorKind(r.askForError(fakellm.Reply{Raw: "\n"}, userRequest("hi"))), "dropped")
		shortTimeout := r.withEndpoint(func(e *llm.Endpoint) { e.Timeout = eval.Duration(100 * time.Millisecond) })
		stalled := fakellm.Reply{Text: longAnswer, Midway: &fakellm.Reply{Stall: true}}
		r.equal("silence", errorKind(shortTimeout.askForError(stalled, userRequest("hi"))), "timeout")
	})
}

func TestThoughtsAndBlanksAreNotTheFirstToken(t *testing.T) {
	onOwnServers(t, func(r fixture) {
		const pause = 50 * time.Millisecond
		for _, slow := range []fakellm.Reply{{Thinking: longAnswer, Text: "a"}, {Text: strings.Repeat("\n", 100) + "a"}} {
			slow.Midway = &fakellm.Reply{Delay: pause}
			r.Handle(fakellm.Script(slow))
			reply, _ := r.streaming().ask(userRequest("hi"))
			if reply.FirstToken < pause || reply.FirstToken > reply.Latency {
				r.Errorf("the first token came after %v of %v, and the answer began after %v", reply.FirstToken, reply.Latency, pause)
			}
		}
	})
}

func TestSeveralCallsInOneStream(t *testing.T) {
	if testing.Short() {
		t.Skip("it streams 100 KB in very small events")
	}
	onOwnServers(t, func(r fixture) {
		calls := []eval.ToolCall{
			{ID: "a", Name: "find", Arguments: json.RawMessage(`{"city":"서울"}`)}, {ID: "b", Name: "now", Arguments: json.RawMessage(`{}`)},
		}
		long := strings.Repeat("x", 100_000) // more than a line that bufio takes by default, where the last event repeats it
		r.Handle(fakellm.Script(fakellm.Reply{Text: long, ToolCalls: calls}))
		reply, _ := r.ask(userRequest("hi"))
		r.equal("reply", []any{reply.Text == long, reply.ToolCalls}, []any{true, calls})
	})
}

func TestWhatCompatibleServersStream(t *testing.T) {
	const (
		piece = `data: {"choices":[{"delta":{"content":"Os"}}]}` + "\r\n\r\n"
		stop  = `data: {"choices":[{"delta":{"content":"lo"},"finish_reason":"stop"}],` +
			`"x_groq":{"usage":{"prompt_tokens":3,"completion_tokens":0}}}` + "\n\n"
		done = "data: [DONE]\n\n"
		oslo = `{"text":"Oslo","finish":"finished","tokens":{"input":3,"output":0}}`
	)
	call := func(id string) string {
		return `data: {"choices":[{"delta":{"tool_calls":[{"id":"` + id + `","function":{"name":"f","arguments":{"a":1}}}]}}]}` + "\n\n"
	}
	onOwnServers(t, func(r fixture) {
		r = r.streaming()
		for raw, want := range map[string]string{
			": processing\n\ndata:\n\n" + piece + stop + done: oslo,
			piece + stop: oslo,
			piece + `data: {"choices":[{"index":1,"delta":{"content":"no"}}]}` + "\n\n" + stop: oslo,
			call("a") + call("b") + `data: {"usage":{}}` + "\n\n" + done: `{"text":"",` +
				`"tool_calls":[{"id":"a","name":"f","arguments":{"a":1}},{"id":"b","name":"f","arguments":{"a":1}}],` +
				`"finish":"finished","unknown_ending":"none given","tokens":{"input":0,"output":0},"uncounted":true}`,
		} {
			r.Handle(fakellm.Script(fakellm.Reply{Raw: raw}))
			reply, _ := r.ask(userRequest("hi"))
			r.equal(raw, eval.Text(reply), want)
		}
		r.equal("[DONE] after half an answer", errorKind(r.askForError(fakellm.Reply{Raw: piece + done}, userRequest("hi"))), "dropped")
		garbled := fakellm.Reply{Raw: piece + "data: {\"choi\n\n" + stop + done}
		r.equal("a garbled event", errorKind(r.askForError(garbled, userRequest("hi"))), "dropped")

		r.Handle(func(c fakellm.Call) fakellm.Reply {
			if c.Body.Get("stream_options").Exists() {
				const body = `{"message":{"detail":[{"type":"extra_forbidden","loc":["body","stream_options"]}]}}`
				return fakellm.Reply{Status: 422, Raw: body}
			}
			return fakellm.Reply{Text: "ok"}
		})
		reply, _ := r.ask(userRequest("hi"))
		r.equal("a server that takes no stream_options", reply.Text, "ok")
	}, llm.OpenAI)
}

func TestLongRepliesStreamWhereTheProviderDemandsIt(t *testing.T) {
	onEveryAPI(t, func(r fixture) {
		r.Handle(func(c fakellm.Call) fakellm.Reply {
			if c.MaxTokens > 21_333 && !c.Stream {
				return fakellm.Reply{Status: 400, Text: "Requests with max_tokens > 21333 must have stream=true"}
			}
			return fakellm.Reply{Text: "ok"}
		})
		request := userRequest("hi")
		request.MaxTokens = 21_333
		_, call := r.ask(request)
		r.equal("streamed at the limit", call.Stream, r.endpoint.Stream)
		request.Params = map[string]any{"max_tokens": json.Number("21334")}
		reply, _ := r.ask(request)
		r.equal("past it", []any{reply.Text, r.Count() == 2}, []any{"ok", r.endpoint.Stream || r.api == llm.Anthropic})
	})
}
