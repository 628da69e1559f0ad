package provider

import (
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/testkit/fakellm"
)

func TestChat(t *testing.T) {
	onEveryAPI(t, func(r fixture) {
		const awkward = " Explain {{ total }} and {# in a < b & \"c\"\n예산 🙂\t"
		tokens := llm.Tokens{Input: 100, CacheRead: 40, Output: 31}
		r.Handle(fakellm.Script(fakellm.Reply{Text: awkward, Thinking: "hm", Tokens: tokens}))
		request := llm.Request{System: "Be brief.", MaxTokens: 77, Greedy: true}
		request.Params = map[string]any{"seed": json.Number("9007199254740993")}
		request.Messages = []eval.Message{{Role: "user", Content: "a"}, {Role: "assistant", Content: "b"}, {Role: "user", Content: awkward}}
		reply, call := r.ask(request)
		r.equal("sent", []any{call.Model, call.System, call.Messages, call.MaxTokens, call.Temperature().Raw, call.Key()},
			[]any{"acme-2", "Be brief.", request.Messages, 77, "0", testKey})
		r.equal("seed as written", strings.Contains(call.Body.Raw, `"seed":9007199254740993`), true)
		r.equal("timed", reply.Latency > 0, true)
		r.equal("streamed, and timed to its first token", []any{call.Stream, reply.FirstToken > 0},
			[]any{r.endpoint.Stream, r.endpoint.Stream})
		reply.Latency, reply.FirstToken = 0, 0
		r.equal("reply", reply, llm.Reply{Text: awkward, Thoughts: "hm", Finish: llm.Finished, Tokens: tokens})
	})
}

func TestParamsOverrideDefaults(t *testing.T) {
	onEveryAPI(t, func(r fixture) {
		request := userRequest("hi")
		request.MaxTokens, request.Greedy = 1024, true
		request.Params = map[string]any{"max_tokens": json.Number("12"), "temperature": json.Number("0.7")}
		_, call := r.ask(request)
		r.equal("given", []any{call.MaxTokens, call.Temperature().Raw}, []any{12, "0.7"})
		request.Params = map[string]any{"temperature": nil}
		_, call = r.ask(request)
		r.equal("null", []any{call.MaxTokens, call.Temperature().Exists()}, []any{1024, false})
	})
}

func TestFinishAndUsage(t *testing.T) {
	onEveryAPI(t, func(r fixture) {
		for _, finish := range []llm.Finish{llm.CutOff, llm.Refused} {
			r.Handle(fakellm.Script(fakellm.Reply{Finish: finish, Tokens: llm.Tokens{Input: 5, Output: 64}}))
			reply, _ := r.ask(userRequest("hi"))
			r.equal("empty reply", []any{reply.Text, reply.Finish, reply.Tokens.Output, reply.Uncounted}, []any{"", finish, 64, false})
		}
		r.Handle(fakellm.Script(fakellm.Reply{Text: "ok", NoUsage: true}))
		reply, _ := r.ask(userRequest("hi"))
		r.equal("no usage", reply.Uncounted, true)
	})
}

func TestTools(t *testing.T) {
	onEveryAPI(t, func(r fixture) {
		asked := []eval.ToolCall{{ID: "c9", Name: "refund", Arguments: json.RawMessage(`{"order":7}`)}}
		r.Handle(fakellm.Script(fakellm.Reply{ToolCalls: asked}))
		request := userRequest("Where are they?")
		request.Tools = []llm.Tool{{Name: "find", Parameters: map[string]any{"type": "object"}}, {Name: "refund"}}
		request.Messages = append(request.Messages,
			eval.Message{Role: "assistant", ToolCalls: []eval.ToolCall{
				{Name: "find", Arguments: json.RawMessage(`"{\"order\":7}"`)}, {ID: "b", Name: "find"},
			}},
			eval.Message{Role: "tool", ToolCallID: "b", Content: "late"}, eval.Message{Role: "tool", Content: "lost"})
		reply, call := r.ask(request)
		r.equal("calls", []any{reply.ToolCalls, reply.Finish, call.Tools}, []any{asked, llm.Finished, []string{"find", "refund"}})
		r.equal("turns", call.Messages[1:], []eval.Message{
			{Role: "assistant", ToolCalls: []eval.ToolCall{
				{ID: "call_1_0", Name: "find", Arguments: json.RawMessage(`{"order":7}`)},
				{ID: "b", Name: "find", Arguments: json.RawMessage(`{}`)},
			}},
			{Role: "tool", ToolCallID: "b", Content: "late"}, {Role: "tool", ToolCallID: "call_1_0", Content: "lost"},
		})
		r.equal("the case is left alone", request.Messages[1].ToolCalls[0].ID, "")
	})
}

const verdictSchema = `{"type":"object","properties":{"reason":{"type":"string"},"accuracy":{"type":"integer"}}}`

func TestSchemaKeepsItsOrderAndIsDroppedWhereRejected(t *testing.T) {
	onEveryAPI(t, func(r fixture) {
		request := userRequest("hi")
		request.Schema = []byte(verdictSchema)
		_, call := r.ask(request)
		r.equal("schema", call.Schema, verdictSchema)
		for _, complaint := range []string{"response_format is not available", "bad request"} {
			if complaint == "bad request" && slices.Contains([]string{"openai", "anthropic", "google"}, r.host) {
				continue // the makers' own servers say what they reject
			}
			r.Handle(func(c fakellm.Call) fakellm.Reply {
				if c.Schema != "" {
					return fakellm.Reply{Status: 400, Text: complaint}
				}
				return fakellm.Reply{Text: "{}"}
			})
			r = r.redial()
			before := r.Count()
			r.ask(request)
			r.ask(request)
			r.equal("calls, of which one is rejected", r.Count()-before, 3)
		}
	})
}

func TestRejectedTemperature(t *testing.T) {
	onEveryAPI(t, func(r fixture) {
		r.Handle(func(c fakellm.Call) fakellm.Reply {
			if c.Temperature().Exists() {
				return fakellm.Reply{Status: 400, Text: "`temperature` is deprecated for this model."}
			}
			return fakellm.Reply{Text: "ok"}
		})
		request := userRequest("hi")
		request.Greedy = true
		r.ask(request)
		r.ask(request)
		r.equal("calls, of which one is rejected", r.Count(), 3)
		request.Params = map[string]any{"temperature": json.Number("0")}
		_, err := r.asker.Ask(r.Context(), request)
		r.equal("the user's own", errorKind(err), "problem")
	})
}

func TestEmbeddings(t *testing.T) {
	onEveryAPI(t, func(r fixture) {
		request := llm.Request{Embed: []string{"a", "b"}}
		if r.api == llm.Anthropic {
			r.equal("none", errorKind(r.askForError(fakellm.Reply{}, request)), "problem")
			return
		}
		vectors := map[string][]float32{"a": {1, 0.5}, "b": {-2, 0.25}}
		for _, name := range []string{"amazon.titan-embed-text-v2:0", "gemini-embedding-2"} {
			r.Handle(func(c fakellm.Call) (reply fakellm.Reply) {
				for _, text := range c.Embed {
					reply.Vectors = append(reply.Vectors, vectors[text])
				}
				return reply
			})
			if r = r.withModel(name); r.api == llm.Converse && name == "gemini-embedding-2" {
				r.equal("not a Titan model", errorKind(r.askForError(fakellm.Reply{}, request)), "problem")
				continue
			}
			reply, call := r.ask(request)
			r.equal("vectors", []any{reply.Vectors, call.Model}, []any{[][]float32{vectors["a"], vectors["b"]}, name})
			r.equal("counted", reply.Uncounted, r.api == llm.Google && r.host != "vertex")
			r.equal("empty", errorKind(r.askForError(fakellm.Reply{Vectors: [][]float32{{}}}, request)), "sample")
		}
	})
}

func TestAttachments(t *testing.T) {
	onEveryAPI(t, func(r fixture) {
		image := &eval.Attachment{MediaType: "image/png", Data: []byte("\x89PNG\xff\xfe")}
		document := &eval.Attachment{MediaType: "application/pdf", Data: []byte("%PDF-1.7")}
		parts := []eval.Part{{Text: "This: "}, {Attachment: image}, {Text: "and this: "}, {Attachment: document}}
		request := llm.Request{Messages: []eval.Message{{Role: "user", Content: "This: and this: ", Parts: parts}}}
		_, call := r.ask(request)
		r.equal("in order", call.Messages, request.Messages)

		request.Messages = append(userRequest("Look.").Messages,
			eval.Message{Role: "assistant", ToolCalls: []eval.ToolCall{{ID: "a", Name: "screenshot"}}},
			eval.Message{Role: "tool", ToolCallID: "a", Content: "taken", Parts: []eval.Part{{Text: "taken"}, {Attachment: image}}})
		_, call = r.ask(request)
		last := call.Messages[len(call.Messages)-1]
		r.equal("from a tool", []any{call.Messages[2].Content, last.Parts[len(last.Parts)-1].Attachment}, []any{"taken", image})

		for _, mediaType := range []string{"image/png", "application/pdf"} {
			link := &eval.Attachment{MediaType: mediaType, URL: "https://example.com/a"}
			request.Messages = []eval.Message{{Role: "user", Parts: []eval.Part{{Attachment: link}}}}
			if r.api == llm.Converse {
				r.equal("by URL", errorKind(r.askForError(fakellm.Reply{}, request)), "sample")
				continue
			}
			_, call = r.ask(request)
			r.equal("by URL", call.Messages[0].Parts[0].Attachment.URL, link.URL)
		}
	})
}

func TestAModelFailureIsAnError(t *testing.T) {
	onEveryAPI(t, func(r fixture) {
		for ending, want := range map[llm.API]map[string]string{
			llm.OpenAI:    {"error": "dropped", "network_error": "dropped"},
			llm.Responses: {"failed": "dropped", "cancelled": "billed sample"},
			llm.Anthropic: {"schema_enforcement_failed": "billed sample"},
			llm.Converse:  {"malformed_model_output": "billed sample", "malformed_tool_use": "billed sample"},
			llm.Google: {
				"MALFORMED_RESPONSE": "billed sample", "OTHER": "billed sample", "MISSING_THOUGHT_SIGNATURE": "billed sample",
				"MALFORMED_FUNCTION_CALL": "billed sample", "PUP_LIMITED_DISABLED": "stop",
			},
		}[r.api] {
			r.equal(ending, errorKind(r.askForError(fakellm.Reply{Text: "Os", Ending: ending}, userRequest("hi"))), want)
		}
	})
}

var asJSON = http.Header{"Content-Type": {"application/json"}}

func TestFailures(t *testing.T) {
	onEveryAPI(t, func(r fixture) {
		for _, tc := range []struct {
			reply fakellm.Reply
			want  string
		}{
			{fakellm.Reply{Status: 429, Text: "slow down"}, "rate"},
			{fakellm.Reply{Status: 500, Text: "oops"}, "server"},
			{fakellm.Reply{Status: 529, Text: "overloaded"}, "server"},
			{fakellm.Reply{Status: 502, Raw: "<html>Bad gateway</html>"}, "server"},
			{fakellm.Reply{Hangup: true}, "dropped"},
			{fakellm.Reply{Status: 429, Code: "insufficient_quota", Text: "no money"}, "stop"},
			{fakellm.Reply{Status: 429, Code: "enforced_spend_limit_reached", Text: "no money"}, "stop"},
			{fakellm.Reply{Status: 429, Code: "contract_spend_limit_reached", Text: "no money"}, "stop"},
			{fakellm.Reply{Status: 429, Code: "credit_balance_exhausted", Text: "no money"}, "stop"},
			{fakellm.Reply{Status: 429, Code: "project_spend_limit_exceeded", Text: "no money"}, "stop"},
			{fakellm.Reply{Status: 429, Code: "organization_usage_limit_exceeded", Text: "no money"}, "stop"},
			{fakellm.Reply{Status: 429, Code: "rate_limit_exceeded", Text: "slow down"}, "rate"},
			{fakellm.Reply{Status: 400, Text: "You have reached your specified workspace API usage limits."}, "stop"},
			{fakellm.Reply{Status: 424, Text: "the model failed"}, "server"},
			{fakellm.Reply{Status: 400, Text: "The provided model identifier is invalid."}, "problem"},
			{fakellm.Reply{Status: 400, Text: "Invocation of model ID acme-2 with on-demand throughput isn’t supported."}, "problem"},
			{fakellm.Reply{Status: 400, Text: "Your credit balance is too low"}, "stop"},
			{fakellm.Reply{Status: 401, Text: "who?"}, "problem"},
			{fakellm.Reply{Status: 400, Text: "API key not valid."}, "problem"},
			{fakellm.Reply{Status: 404, Text: "model: acme-2"}, "problem"},
			{fakellm.Reply{Status: 400, Text: "The model `acme-2` does not exist"}, "problem"},
			{fakellm.Reply{Status: 307, Raw: "moved"}, "problem"},
			{fakellm.Reply{Status: 400, Text: "the prompt is too long for max_tokens"}, "sample"},
			{fakellm.Reply{Raw: `{"unexpected": true}`, Header: asJSON}, "sample"},
		} {
			request := userRequest("hi")
			request.Params = map[string]any{"max_tokens": 5}
			if err := r.askForError(tc.reply, request); errorKind(err) != tc.want || !strings.Contains(err.Error(), tc.reply.Text) {
				r.Errorf("%+v: got %s (%v), want %s", tc.reply, errorKind(err), err, tc.want)
			}
		}
		failure, _ := errors.AsType[*llm.TransientError](r.askForError(fakellm.Reply{Status: 429, RetryAfter: "86400"}, userRequest("hi")))
		r.equal("wait", failure.RetryAfter, 24*time.Hour)

		shortTimeout := r.withEndpoint(func(e *llm.Endpoint) { e.Timeout = eval.Duration(50 * time.Millisecond) })
		r.equal("stall", errorKind(shortTimeout.askForError(fakellm.Reply{Stall: true}, userRequest("hi"))), "timeout")
		r.Close()
		// The first attempt may still meet a connection from before the close.
		_ = r.askForError(fakellm.Reply{}, userRequest("hi"))
		r.equal("no server", errorKind(r.askForError(fakellm.Reply{}, userRequest("hi"))), "unreachable")
	})
}

func TestAnEchoedSecretIsMasked(t *testing.T) {
	onEveryAPI(t, func(r fixture) {
		r = r.withEndpoint(func(e *llm.Endpoint) {
			e.Headers = map[string]string{"X-Gateway-Token": "Token gw-31415926", "X-Team": "search-quality"}
		})
		echo := testKey + " gw-31415926 search-quality"
		const want = "[hidden] [hidden] search-quality"
		calls := []eval.ToolCall{{Name: "f", Arguments: json.RawMessage(`{"a":"` + echo + `"}`)}}
		r.Handle(fakellm.Script(fakellm.Reply{Text: echo, ToolCalls: calls}))
		reply, call := r.ask(userRequest("hi"))
		r.equal("reply", []any{reply.Text, string(reply.ToolCalls[0].Arguments), call.Header.Get("X-Team")},
			[]any{want, `{"a":"` + want + `"}`, "search-quality"})
		for _, reply := range []fakellm.Reply{
			{Status: 401, Text: echo}, {Status: 400, Text: echo}, {Status: 500, Raw: echo}, {Raw: echo},
			{Status: 400, Raw: `{"headers": "sk-test\/5f1c+9a7e3b"}`}, {Status: 400, Raw: "?key=sk-test%2F5f1c%2B9a7e3b"},
			{Status: 400, Text: strings.Repeat("x", maxMessageLength-25) + testKey},
		} {
			if err := r.askForError(reply, userRequest("hi")); containsAny(err.Error(), "5f1c", "3141") {
				r.Errorf("leaked: %v", err)
			}
		}
	})
}

func TestConnectionsAreKept(t *testing.T) {
	onOwnServers(t, func(r fixture) {
		const concurrency = 120
		var arrived, callers sync.WaitGroup
		r.Handle(func(fakellm.Call) fakellm.Reply { arrived.Done(); arrived.Wait(); return fakellm.Reply{} })
		for range 3 {
			arrived.Add(concurrency)
			for range concurrency {
				callers.Go(func() {
					if _, err := r.asker.Ask(r.Context(), userRequest("hi")); err != nil {
						r.Error(err)
					}
				})
			}
			callers.Wait()
		}
		if got := r.Connections(); got > concurrency*5/4 {
			r.Errorf("%d connections for three rounds of %d calls", got, concurrency)
		}
	})
}
