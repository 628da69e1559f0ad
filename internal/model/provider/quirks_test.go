package provider

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/model"
	"github.com/assay/assay/internal/model/catalog"
	"github.com/assay/assay/internal/model/provider/wire"
	"github.com/assay/assay/internal/testkit/fakellm"
)

func TestKnownModelsAreNotSentATemperature(t *testing.T) {
	t.Parallel()
	for name, want := range map[string]quirks{
		"claude-opus-4-6": 0, "claude-haiku-4-5-20251001": 0, "claude-sonnet-4-20250514": 0, "claude-3-7-sonnet": 0, "gpt-4.1": 0, "gpt-oss-20b": 0, "olmo": 0,
		"claude-opus-4-7": noTemperature, "claude-sonnet-5-5": noTemperature, "gpt-6.2-sol": noTemperature, "o3": noTemperature,
	} {
		if got := knownQuirks(model.Endpoint{Model: name}); got != want {
			t.Errorf("%s: got %b, want %b", name, got, want)
		}
	}
}

func TestTheTokenCapFindsItsName(t *testing.T) {
	onEveryAPI(t, func(r rig) {
		for _, names := range [][2]string{{"max_tokens", "max_completion_tokens"}, {"max_completion_tokens", "max_tokens"}} {
			rejected, accepted := names[0], names[1]
			r.Handle(func(c fakellm.Call) fakellm.Reply {
				if c.Body.Get(rejected).Exists() {
					return fakellm.Reply{Status: 400, Text: fmt.Sprintf("Unsupported parameter: '%s'. Use '%s' instead.", rejected, accepted)}
				}
				return fakellm.Reply{}
			})
			r.asker = dial(r.T, endpoint(r.api, r.Server))
			request := question("hi")
			request.Params = map[string]any{rejected: json.Number("9")}
			_, call := r.ask(request)
			r.equal(accepted, call.Body.Get(accepted).Raw, "9")
		}
		request := question("hi")
		request.MaxTokens = 9
		both := fakellm.Reply{Status: 400, Text: "max_tokens and max_completion_tokens are unsupported"}
		r.equal("a server that takes neither", kind(r.fail(both, request)), "sample")
	}, model.OpenAI)
}

func TestWhatCompatibleServersAnswer(t *testing.T) {
	onEveryAPI(t, func(r rig) {
		for raw, want := range map[string]string{
			`{"choices":[{"message":{"content":[{"type":"thinking","text":"hm"},{"type":"text","text":"a"}]}}]}`:          `{"text":"a","finish":"finished","tokens":{"input":0,"output":0},"uncounted":true}`,
			`{"choices":[{"message":{"content":null,"refusal":"No."}}],"usage":{"prompt_tokens":3,"total_tokens":9}}`:     `{"text":"No.","finish":"refused","tokens":{"input":3,"output":6}}`,
			`{"choices":[{"message":{"tool_calls":[{"function":{"name":"f","arguments":"{\"a\":"}}]}}],"usage":null}`:     `{"text":"","tool_calls":[{"name":"f","arguments":"{\"a\":"}],"finish":"finished","tokens":{"input":0,"output":0},"uncounted":true}`,
			`{"choices":[{"message":{"tool_calls":[{"function":{"name":"f","arguments":{"a":1}}}]}}],"usage":{"x":true}}`: `{"text":"","tool_calls":[{"name":"f","arguments":{"a":1}}],"finish":"finished","tokens":{"input":0,"output":0},"uncounted":true}`,
		} {
			r.Handle(fakellm.Script(fakellm.Reply{Raw: raw}))
			reply, _ := r.ask(question("hi"))
			r.equal(raw, eval.Text(reply), want)
		}
		r.equal("an error inside a 200", kind(r.fail(fakellm.Reply{Raw: `{"error":{"code":429,"message":"busy"}}`}, question("hi"))), "rate")
		r.equal("a page", kind(r.fail(fakellm.Reply{Raw: "<html>Welcome</html>"}, question("hi"))), "sample")
	}, model.OpenAI)
}

func TestParamsThatWouldBreakEveryCall(t *testing.T) {
	onEveryAPI(t, func(r rig) {
		for _, params := range []map[string]any{{"stream": true}, {"model": "other"}, {"messages": []any{}}} {
			request := question("hi")
			request.Params = params
			r.equal(eval.Text(params), kind(r.fail(fakellm.Reply{}, request)), "problem")
		}
		r.equal("calls", r.Count(), 0)
	})
}

func TestRetryAfter(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct {
		header, value, body string
		want                time.Duration
	}{
		{"Retry-After", "1.5", "", 1500 * time.Millisecond},
		{"Retry-After-Ms", "2000", "", 2 * time.Second},
		{"Retry-After", time.Now().Add(time.Hour).UTC().Format(http.TimeFormat), "", time.Hour},
		{"Retry-After", "1e30", "", 365 * 24 * time.Hour},
		{"Retry-After", "NaN", "", 0},
		{"Retry-After", "-3", "", 0},
		{"Date", "", `{"error":{"details":[{"violations":[]},{"retryDelay":"37s"}]}}`, 37 * time.Second},
	} {
		got := retryAfter(&wire.Refusal{Header: http.Header{tc.header: {tc.value}}, Body: tc.body})
		if (got - tc.want).Abs() > tc.want/50 {
			t.Errorf("%+v: got %v", tc, got)
		}
	}
}

func TestBuiltinKeysGoOnlyToBuiltinProviders(t *testing.T) {
	llm := fakellm.New(t, nil)
	llm.Setenv(t)
	for _, name := range []string{"ANTHROPIC_AUTH_TOKEN", "OPENAI_ADMIN_KEY", "OPENAI_ORG_ID"} {
		t.Setenv(name, "fake-from-"+name)
	}
	t.Setenv("OPENAI_CUSTOM_HEADERS", "X-Gate: fake-gate")
	t.Setenv("ANTHROPIC_CUSTOM_HEADERS", "X-Gate: fake-gate")
	ask := func(models model.Directory, name string) fakellm.Call {
		e, err := models.Resolve(name)
		if err != nil {
			t.Fatal(err)
		}
		_, call := rig{T: t, Server: llm, asker: dial(t, e)}.ask(question("hi"))
		return call
	}
	for name, key := range map[string]string{"claude-x": fakellm.AnthropicKey, "gpt-x": fakellm.OpenAIKey, "gemini-x": fakellm.GoogleKey} {
		if got := ask(catalog.New(nil, nil), name).Key(); got != key {
			t.Errorf("%s was sent the key %q", name, got)
		}
	}
	own := catalog.New(map[string]model.Provider{
		"a": {API: model.Anthropic, BaseURL: llm.URL + "/v1"}, "o": {API: model.OpenAI, BaseURL: llm.URL + "/v1?api-version=1"},
		"openai": {BaseURL: llm.URL + "/v1"}, "anthropic": {BaseURL: llm.URL},
	}, nil)
	for _, name := range []string{"a/claude-x", "o/gpt-x", "gpt-x", "claude-x"} {
		if call := ask(own, name); strings.Contains(fmt.Sprint(call.Header), "fake") || call.Key() != "" {
			t.Errorf("%s was sent %v", name, call.Header)
		}
	}
}

func TestMissingCredentials(t *testing.T) {
	t.Setenv("OPENAI_API_KEY", " ")
	t.Setenv("BROKEN_KEY", "sk-hunter2\nmore")
	for want, e := range map[string]model.Endpoint{
		"OPENAI_API_KEY is not set": {Builtin: true},
		"NO_SUCH_KEY is not set":    {Provider: model.Provider{APIKeyEnv: "NO_SUCH_KEY"}},
		"names no variable":         {Provider: model.Provider{APIKeyEnv: "sk-hunter2"}},
		"line break":                {Provider: model.Provider{APIKeyEnv: "BROKEN_KEY"}},
		"header X-Key of":           {Provider: model.Provider{Headers: map[string]string{"X-Key": "${NO_SUCH_KEY}"}}},
		"that HTTP forbids":         {Provider: model.Provider{Headers: map[string]string{"X-Key": "${BROKEN_KEY}"}}},
	} {
		e.API = model.OpenAI
		_, err := Dial(e)
		if _, ok := eval.AsProblems(err); !ok || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v, want a problem with %q", err, want)
		}
	}
}

func TestBatches(t *testing.T) {
	onEveryAPI(t, func(r rig) {
		script := map[string]fakellm.Reply{
			"ok": {Text: "yes " + testKey}, "bad": {Status: 400, Text: "too long " + testKey}, "busy": {Status: 500, Text: "oops"},
			"late": {Expired: true}, "warm": {Status: 400, Text: "temperature is not supported"},
		}
		r.Handle(func(c fakellm.Call) fakellm.Reply { return script[c.Prompt()] })
		batcher := r.asker.(model.Batcher)
		entry := func(id string) []byte {
			request := question(id)
			request.Greedy = true
			encoded, err := batcher.BatchEntry(id, request)
			r.equal("encoding", err, nil)
			return encoded
		}
		var entries [][]byte
		for id := range script {
			entries = append(entries, entry(id))
		}
		id, err := batcher.SubmitBatch(r.Context(), entries)
		r.equal("submitting", err, nil)
		r.SetBatchFaults(fakellm.BatchFaults{Hold: true})
		state, err := batcher.PollBatch(r.Context(), id)
		r.equal("held", []any{state.Ended, err}, []any{false, nil})
		r.SetBatchFaults(fakellm.BatchFaults{})
		state, err = batcher.PollBatch(r.Context(), id)
		r.equal("ended", []any{state.Ended, state.Done, err}, []any{true, 5, nil})

		got := map[string]string{}
		r.equal("reading", batcher.BatchResults(r.Context(), state, func(id string, reply model.Reply, failure error) error {
			if got[id] = reply.Text; failure != nil {
				got[id] = kind(failure) + strings.TrimPrefix(failure.Error(), "local/acme-2")
			}
			return nil
		}), nil)
		r.equal("results", got, map[string]string{
			"ok": "yes [hidden]", "bad": "sample: HTTP 400: too long [hidden]", "busy": "server: HTTP 500: oops",
			"late": "server: the request expired in its batch", "warm": "server: HTTP 400: temperature is not supported",
		})
		r.equal("temperature in the next round", gjson.GetBytes(entry("warm"), "@dig:temperature").Raw, "[]")

		r.SetBatchFaults(fakellm.BatchFaults{Forget: true})
		_, err = batcher.PollBatch(r.Context(), id)
		r.equal("forgotten", err, model.ErrBatchGone)

		elsewhere := endpoint(r.api, r.Server)
		elsewhere.BaseURL += "/elsewhere"
		_, err = dial(r.T, elsewhere).(model.Batcher).SubmitBatch(r.Context(), entries)
		r.equal("no batch API", kind(err), "problem")
	}, model.Anthropic, model.OpenAI)
}
