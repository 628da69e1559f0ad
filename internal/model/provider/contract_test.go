package provider

import (
	"encoding/json"
	"errors"
	"os"
	"reflect"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/model"
	"github.com/assay/assay/internal/testkit/fakellm"
)

const testKey = "sk-test/5f1c+9a7e3b"

func TestMain(m *testing.M) {
	os.Setenv("ASSAY_TEST_KEY", testKey+"\n")
	os.Exit(m.Run())
}

func endpoint(api model.API, llm *fakellm.Server) model.Endpoint {
	e := model.Endpoint{ProviderName: "local", Model: "acme-2", Provider: model.Provider{API: api, BaseURL: llm.URL, APIKeyEnv: "ASSAY_TEST_KEY"}}
	if api == model.OpenAI {
		e.BaseURL += "/v1"
	}
	return e
}

func dial(tb testing.TB, e model.Endpoint) model.Asker {
	tb.Helper()
	asker, err := Dial(e)
	if err != nil {
		tb.Fatal(err)
	}
	return asker
}

func question(text string) model.Request {
	return model.Request{Messages: []eval.Message{{Role: "user", Content: text}}}
}

// rig is a client of one API and the server behind it.
type rig struct {
	*testing.T
	*fakellm.Server
	api   model.API
	asker model.Asker
}

func (r rig) ask(request model.Request) (model.Reply, fakellm.Call) {
	r.Helper()
	reply, err := r.asker.Ask(r.Context(), request)
	if err != nil {
		r.Fatal(err)
	}
	calls := r.Calls()
	return reply, calls[len(calls)-1]
}

func (r rig) fail(reply fakellm.Reply, request model.Request) error {
	r.Helper()
	r.Handle(fakellm.Script(reply))
	_, err := r.asker.Ask(r.Context(), request)
	if err == nil {
		r.Fatalf("%+v gave no error", reply)
	}
	return err
}

func (r rig) equal(what string, got, want any) {
	r.Helper()
	if !reflect.DeepEqual(got, want) {
		r.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}

// onEveryAPI holds each client to the same test.
func onEveryAPI(t *testing.T, test func(rig), apis ...model.API) {
	t.Parallel()
	if apis == nil {
		apis = []model.API{model.Anthropic, model.OpenAI, model.Google}
	}
	for _, api := range apis {
		t.Run(string(api), func(t *testing.T) {
			t.Parallel()
			llm := fakellm.New(t, nil)
			test(rig{T: t, Server: llm, api: api, asker: dial(t, endpoint(api, llm))})
		})
	}
}

func TestChat(t *testing.T) {
	onEveryAPI(t, func(r rig) {
		const awkward = " Explain {{ total }} and {# in a < b & \"c\"\n예산 🙂\t"
		tokens := model.Tokens{Input: 100, CacheRead: 40, Output: 31}
		r.Handle(fakellm.Script(fakellm.Reply{Text: awkward, Thinking: "hm", Tokens: tokens}))
		request := model.Request{System: "Be brief.", MaxTokens: 77, Greedy: true, Params: map[string]any{"seed": json.Number("9007199254740993")}}
		request.Messages = []eval.Message{{Role: "user", Content: "a"}, {Role: "assistant", Content: "b"}, {Role: "user", Content: awkward}}
		reply, call := r.ask(request)
		r.equal("sent", []any{call.Model, call.System, call.Messages, call.MaxTokens, call.Temperature().Raw, call.Key()},
			[]any{"acme-2", "Be brief.", request.Messages, 77, "0", testKey})
		r.equal("seed as written", strings.Contains(call.Body.Raw, `"seed":9007199254740993`), true)
		r.equal("timed", reply.Latency > 0, true)
		reply.Latency = 0
		r.equal("reply", reply, model.Reply{Text: awkward, Finish: model.Finished, Tokens: tokens})
	})
}

func TestParamsOverrideDefaults(t *testing.T) {
	onEveryAPI(t, func(r rig) {
		request := question("hi")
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
	onEveryAPI(t, func(r rig) {
		for _, finish := range []model.Finish{model.CutOff, model.Refused} {
			r.Handle(fakellm.Script(fakellm.Reply{Finish: finish, Tokens: model.Tokens{Input: 5, Output: 64}}))
			reply, _ := r.ask(question("hi"))
			r.equal("empty reply", []any{reply.Text, reply.Finish, reply.Tokens.Output, reply.Uncounted}, []any{"", finish, 64, false})
		}
		r.Handle(fakellm.Script(fakellm.Reply{Text: "ok", NoUsage: true}))
		reply, _ := r.ask(question("hi"))
		r.equal("no usage", reply.Uncounted, true)
	})
}

func TestTools(t *testing.T) {
	onEveryAPI(t, func(r rig) {
		asked := []eval.ToolCall{{ID: "c9", Name: "refund", Arguments: json.RawMessage(`{"order":7}`)}}
		r.Handle(fakellm.Script(fakellm.Reply{ToolCalls: asked}))
		request := question("Where are they?")
		request.Tools = []model.Tool{{Name: "find", Parameters: map[string]any{"type": "object"}}, {Name: "refund"}}
		request.Messages = append(request.Messages,
			eval.Message{Role: "assistant", ToolCalls: []eval.ToolCall{{Name: "find", Arguments: json.RawMessage(`"{\"order\":7}"`)}, {ID: "b", Name: "find"}}},
			eval.Message{Role: "tool", ToolCallID: "b", Content: "late"}, eval.Message{Role: "tool", Content: "lost"})
		reply, call := r.ask(request)
		r.equal("calls", []any{reply.ToolCalls, reply.Finish, call.Tools}, []any{asked, model.Finished, []string{"find", "refund"}})
		r.equal("turns", call.Messages[1:], []eval.Message{
			{Role: "assistant", ToolCalls: []eval.ToolCall{{ID: "call_1_0", Name: "find", Arguments: json.RawMessage(`{"order":7}`)}, {ID: "b", Name: "find", Arguments: json.RawMessage(`{}`)}}},
			{Role: "tool", ToolCallID: "b", Content: "late"}, {Role: "tool", ToolCallID: "call_1_0", Content: "lost"},
		})
		r.equal("the case is left alone", request.Messages[1].ToolCalls[0].ID, "")
	})
}

const verdictSchema = `{"type":"object","properties":{"reason":{"type":"string"},"accuracy":{"type":"integer"}}}`

func TestSchemaKeepsItsOrderAndIsDroppedWhereRejected(t *testing.T) {
	onEveryAPI(t, func(r rig) {
		request := question("hi")
		request.Schema = []byte(verdictSchema)
		_, call := r.ask(request)
		r.equal("schema", call.Schema, verdictSchema)
		for _, complaint := range []string{"response_format is not available", "bad request"} {
			r.Handle(func(c fakellm.Call) fakellm.Reply {
				if c.Schema != "" {
					return fakellm.Reply{Status: 400, Text: complaint}
				}
				return fakellm.Reply{Text: "{}"}
			})
			r.asker = dial(r.T, endpoint(r.api, r.Server))
			before := r.Count()
			r.ask(request)
			r.ask(request)
			r.equal("calls, of which one is rejected", r.Count()-before, 3)
		}
	})
}

func TestRejectedTemperature(t *testing.T) {
	onEveryAPI(t, func(r rig) {
		r.Handle(func(c fakellm.Call) fakellm.Reply {
			if c.Temperature().Exists() {
				return fakellm.Reply{Status: 400, Text: "`temperature` is deprecated for this model."}
			}
			return fakellm.Reply{Text: "ok"}
		})
		request := question("hi")
		request.Greedy = true
		r.ask(request)
		r.ask(request)
		r.equal("calls, of which one is rejected", r.Count(), 3)
		request.Params = map[string]any{"temperature": json.Number("0")}
		_, err := r.asker.Ask(r.Context(), request)
		r.equal("the user's own", kind(err), "problem")
	})
}

func TestEmbeddings(t *testing.T) {
	onEveryAPI(t, func(r rig) {
		request := model.Request{Embed: []string{"a", "b"}}
		if r.api == model.Anthropic {
			r.equal("none", kind(r.fail(fakellm.Reply{}, request)), "problem")
			return
		}
		vectors := [][]float32{{1, 0.5}, {-2, 0.25}}
		r.Handle(fakellm.Script(fakellm.Reply{Vectors: vectors}))
		reply, call := r.ask(request)
		r.equal("vectors", []any{reply.Vectors, call.Embed}, []any{vectors, request.Embed})
		r.equal("one short", kind(r.fail(fakellm.Reply{Vectors: vectors[:1]}, request)), "sample")
	})
}

// kind names what the layers above would do with an error.
func kind(err error) string {
	if _, stop := errors.AsType[*model.Stop](err); stop {
		if _, problem := eval.AsProblems(err); problem {
			return "problem"
		}
		return "stop"
	}
	if t, ok := errors.AsType[*model.Transient](err); ok {
		return [...]string{"server", "rate", "unreachable", "timeout", "dropped"}[t.Kind]
	}
	if err == nil {
		return "none"
	}
	return "sample"
}

func TestFailures(t *testing.T) {
	onEveryAPI(t, func(r rig) {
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
			{fakellm.Reply{Status: 400, Text: "Your credit balance is too low"}, "stop"},
			{fakellm.Reply{Status: 401, Text: "who?"}, "problem"},
			{fakellm.Reply{Status: 400, Text: "API key not valid."}, "problem"},
			{fakellm.Reply{Status: 404, Text: "model: acme-2"}, "problem"},
			{fakellm.Reply{Status: 400, Text: "The model `acme-2` does not exist"}, "problem"},
			{fakellm.Reply{Status: 307, Raw: "moved"}, "problem"},
			{fakellm.Reply{Status: 400, Text: "the prompt is too long for max_tokens"}, "sample"},
			{fakellm.Reply{Raw: `{"unexpected": true}`}, "sample"},
		} {
			request := question("hi")
			request.Params = map[string]any{"max_tokens": 5}
			if err := r.fail(tc.reply, request); kind(err) != tc.want || !strings.Contains(err.Error(), tc.reply.Text) {
				r.Errorf("%+v: got %s (%v), want %s", tc.reply, kind(err), err, tc.want)
			}
		}
		failure, _ := errors.AsType[*model.Transient](r.fail(fakellm.Reply{Status: 429, RetryAfter: "86400"}, question("hi")))
		r.equal("wait", failure.RetryAfter, 24*time.Hour)

		hasty := endpoint(r.api, r.Server)
		hasty.Timeout = eval.Duration(50 * time.Millisecond)
		patient := r.asker
		r.asker = dial(r.T, hasty)
		r.equal("stall", kind(r.fail(fakellm.Reply{Stall: true}, question("hi"))), "timeout")
		r.asker = patient
		r.Close()
		// The first attempt may still meet a connection from before the close.
		_ = r.fail(fakellm.Reply{}, question("hi"))
		r.equal("no server", kind(r.fail(fakellm.Reply{}, question("hi"))), "unreachable")
	})
}

func TestAnEchoedSecretGoesNoFurther(t *testing.T) {
	onEveryAPI(t, func(r rig) {
		e := endpoint(r.api, r.Server)
		e.Headers = map[string]string{"X-Gateway-Token": "Token gw-31415926", "X-Team": "search-quality"}
		r.asker = dial(r.T, e)
		echo := testKey + " gw-31415926 search-quality"
		const want = "[hidden] [hidden] search-quality"
		r.Handle(fakellm.Script(fakellm.Reply{Text: echo, ToolCalls: []eval.ToolCall{{Name: "f", Arguments: json.RawMessage(`{"a":"` + echo + `"}`)}}}))
		reply, call := r.ask(question("hi"))
		r.equal("reply", []any{reply.Text, string(reply.ToolCalls[0].Arguments), call.Header.Get("X-Team")}, []any{want, `{"a":"` + want + `"}`, "search-quality"})
		for _, reply := range []fakellm.Reply{
			{Status: 401, Text: echo}, {Status: 400, Text: echo}, {Status: 500, Raw: echo}, {Raw: echo},
			{Status: 400, Raw: `{"headers": "sk-test\/5f1c+9a7e3b"}`}, {Status: 400, Raw: "?key=sk-test%2F5f1c%2B9a7e3b"},
			{Status: 400, Text: strings.Repeat("x", longestMessage-25) + testKey},
		} {
			if err := r.fail(reply, question("hi")); mentions(err.Error(), "5f1c", "3141") {
				r.Errorf("leaked: %v", err)
			}
		}
	})
}

func TestConnectionsAreKept(t *testing.T) {
	onEveryAPI(t, func(r rig) {
		const concurrency = 120
		var arrived, asking sync.WaitGroup
		r.Handle(func(fakellm.Call) fakellm.Reply { arrived.Done(); arrived.Wait(); return fakellm.Reply{} })
		for range 3 {
			arrived.Add(concurrency)
			for range concurrency {
				asking.Go(func() {
					if _, err := r.asker.Ask(r.Context(), question("hi")); err != nil {
						r.Error(err)
					}
				})
			}
			asking.Wait()
		}
		if got := r.Connections(); got > concurrency*5/4 {
			r.Errorf("%d connections for three rounds of %d calls", got, concurrency)
		}
	})
}
