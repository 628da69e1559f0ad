package provider

import (
	"encoding/json"
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/llm/provider/wire"
	"github.com/assay/assay/internal/testkit/fakellm"
)

func TestKnownModelsAreNotSentATemperature(t *testing.T) {
	t.Parallel()
	for name, want := range map[string]quirks{
		"claude-opus-4-6": 0, "claude-haiku-4-5-20251001": 0, "claude-sonnet-4-20250514": 0,
		"claude-3-7-sonnet": 0, "gpt-4.1": 0, "gpt-oss-20b": 0, "olmo": 0,
		"claude-opus-4-7": noTemperature, "claude-sonnet-5-5": noTemperature, "gpt-6.2-sol": noTemperature, "o3": noTemperature,
		"us.anthropic.claude-opus-5-5-v1:0": noTemperature, "claude-opus-4-7@20260416": noTemperature, "openai/gpt-6-luna": noTemperature,
	} {
		if got := knownQuirks(llm.Endpoint{BaseModel: name}); got != want {
			t.Errorf("%s: got %b, want %b", name, got, want)
		}
	}
}

func TestARejectedTokenCapIsSentUnderItsOtherName(t *testing.T) {
	onEveryAPI(t, func(r fixture) {
		for _, names := range [][2]string{{"max_tokens", "max_completion_tokens"}, {"max_completion_tokens", "max_tokens"}} {
			rejected, accepted := names[0], names[1]
			r.Handle(func(c fakellm.Call) fakellm.Reply {
				if c.Body.Get(rejected).Exists() {
					text := fmt.Sprintf("Unsupported parameter: '%s'. Use '%s' instead.", rejected, accepted)
					return fakellm.Reply{Status: 400, Text: text}
				}
				return fakellm.Reply{}
			})
			r = r.redial()
			request := userRequest("hi")
			request.Params = map[string]any{rejected: json.Number("9")}
			_, call := r.ask(request)
			r.equal(accepted, call.Body.Get(accepted).Raw, "9")
		}
		request := userRequest("hi")
		request.MaxTokens = 9
		both := fakellm.Reply{Status: 400, Text: "max_tokens and max_completion_tokens are unsupported"}
		r.equal("a server that takes neither", errorKind(r.askForError(both, request)), "sample")
	}, llm.OpenAI)
}

func TestWhatCompatibleServersAnswer(t *testing.T) {
	onEveryAPI(t, func(r fixture) {
		const uncounted = `"finish":"finished","unknown_ending":"none given","tokens":{"input":0,"output":0},"uncounted":true}`
		for _, row := range []struct{ raw, want string }{
			{
				`{"choices":[{"message":{"content":[{"type":"thinking","text":"hm"},{"type":"text","text":"a"}]}}]}`,
				`{"text":"a","thoughts":"hm",` + uncounted,
			},
			{
				`{"choices":[{"message":{"content":null,"refusal":"No."}}],"usage":{"prompt_tokens":3,"total_tokens":9}}`,
				`{"text":"No.","finish":"refused","unknown_ending":"none given","tokens":{"input":3,"output":6}}`,
			},
			{
				`{"choices":[{"message":{"tool_calls":[{"function":{"name":"f","arguments":"{\"a\":"}}]}}],"usage":null}`,
				`{"text":"","tool_calls":[{"name":"f","arguments":"{\"a\":"}],` + uncounted,
			},
			{
				`{"choices":[{"message":{"tool_calls":[{"function":{"name":"f","arguments":{"a":1}}}]}}],"usage":{"x":true}}`,
				`{"text":"","tool_calls":[{"name":"f","arguments":{"a":1}}],` + uncounted,
			},
		} {
			r.Handle(fakellm.Script(fakellm.Reply{Raw: row.raw, Header: asJSON}))
			reply, _ := r.ask(userRequest("hi"))
			r.equal(row.raw, eval.Text(reply), row.want)
		}
		busy := fakellm.Reply{Raw: `{"error":{"code":429,"message":"busy"}}`, Header: asJSON}
		r.equal("an error inside a 200", errorKind(r.askForError(busy, userRequest("hi"))), "rate")
		r.equal("a page", errorKind(r.askForError(fakellm.Reply{Raw: "<html>Welcome</html>", Header: asJSON}, userRequest("hi"))), "sample")
	}, llm.OpenAI)
}

func TestParamsThatWouldBreakEveryCall(t *testing.T) {
	onEveryAPI(t, func(r fixture) {
		for _, params := range []map[string]any{{"stream": true}, {"model": "other"}, {"messages": []any{}}} {
			request := userRequest("hi")
			request.Params = params
			r.equal(eval.Text(params), errorKind(r.askForError(fakellm.Reply{}, request)), "problem")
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
		got := retryAfter(&wire.HTTPError{Header: http.Header{tc.header: {tc.value}}, Body: tc.body})
		if (got - tc.want).Abs() > tc.want/50 {
			t.Errorf("%+v: got %v", tc, got)
		}
	}
}

func TestOpenAIStaysOnChatUnlessTheRequestNeedsResponses(t *testing.T) {
	onEach(t, []hostAPI{{"openai", llm.OpenAI}, {"azure", llm.OpenAI}, {"local", llm.OpenAI}}, func(r fixture) {
		for _, tc := range []struct {
			model, effort string
			tools         bool
			want          llm.API
		}{
			{"gpt-6.2-sol", "", false, llm.OpenAI}, {"gpt-4.1", "", true, llm.OpenAI}, {"gpt-6-luna", "none", true, llm.OpenAI},
			{"gpt-6.2-sol", "", true, llm.Responses}, {"gpt-5.6-terra", "low", true, llm.Responses},
			{"gpt-5.5-pro", "", false, llm.Responses}, {"gpt-5.3-codex", "", true, llm.Responses},
		} {
			request := userRequest("hi")
			if tc.tools {
				request.Tools = []llm.Tool{{Name: "now"}}
			}
			if tc.effort != "" {
				request.Params = map[string]any{"reasoning_effort": tc.effort}
			}
			r, before, rejected := r.withModel(tc.model), r.Count(), 0
			if r.host == "local" && tc.want == llm.Responses {
				rejected = 1 // a suite's own server is believed to take chat completions until it says otherwise
			}
			r.ask(request)
			_, call := r.ask(request)
			r.equal(fmt.Sprint(tc), []any{call.API, r.Count() - before}, []any{tc.want, 2 + rejected})
			if _, call = r.ask(userRequest("hi")); tc.tools && tc.model != "gpt-5.3-codex" {
				r.equal("the same model with no tools", call.API, llm.OpenAI)
			}
		}
	})
}

func TestAReasoningModelIsNotSentMaxTokens(t *testing.T) {
	onEach(t, []hostAPI{{"openai", llm.OpenAI}, {"azure", llm.OpenAI}}, func(r fixture) {
		request := userRequest("hi")
		request.Params = map[string]any{"max_tokens": json.Number("9")}
		_, call := r.withModel("gpt-6.2-sol").ask(request)
		r.equal("cap", call.Body.Get("max_completion_tokens").Raw, "9")
	})
}

func TestAGatewayWithNoResponsesAPI(t *testing.T) {
	onEach(t, []hostAPI{{"openai", llm.OpenAI}}, func(r fixture) {
		r.Handle(func(c fakellm.Call) fakellm.Reply {
			if c.API == llm.Responses {
				return fakellm.Reply{Status: 404, Raw: "404 page not found"}
			}
			return fakellm.Reply{Text: "ok"}
		})
		request := userRequest("hi")
		request.Tools = []llm.Tool{{Name: "now"}}
		reply, call := r.withModel("gpt-7").ask(request)
		r.equal("a model that it serves on chat", []any{reply.Text, call.API}, []any{"ok", llm.OpenAI})
		_, err := r.withModel("gpt-6.2-sol").asker.Ask(r.Context(), request)
		r.equal("a model that it cannot serve",
			[]any{errorKind(err), containsAny(err.Error(), "has the Responses API")}, []any{"problem", true})
	})
}

func TestParamsGoWhereEachProtocolHasThem(t *testing.T) {
	const function = `{"type":"function","function":{"name":"now"}}`
	cases := map[llm.API][2]string{
		llm.Responses: {
			`{"reasoning_effort":"low","reasoning":{"summary":"auto"},"verbosity":"low","tool_choice":` + function +
				`,"response_format":{"type":"json_schema","json_schema":{"name":"r","schema":{}}},"store":true}`,
			`{"reasoning":{"effort":"low","summary":"auto"},"store":true,"tool_choice":{"name":"now","type":"function"},` +
				`"text":{"format":{"name":"r","schema":{},"type":"json_schema"},"verbosity":"low"}}`,
		},
		llm.Converse: {
			`{"top_p":0.5,"stop":"END","top_k":5,"max_tokens":9,"inferenceConfig":{"maxTokens":99},` +
				`"guardrailConfig":{"guardrailVersion":"1"}}`,
			`{"inferenceConfig":{"maxTokens":9,"stopSequences":["END"],"topP":0.5},"additionalModelRequestFields":{"top_k":5},` +
				`"guardrailConfig":{"guardrailVersion":"1"}}`,
		},
	}
	onOwnServers(t, func(r fixture) {
		request := userRequest("hi")
		request.Params = decodeObject(r.T, cases[r.api][0])
		_, call := r.ask(request)
		body := decodeObject(r.T, call.Body.Raw)
		for _, name := range []string{"model", "input", "messages", "stream"} {
			delete(body, name)
		}
		r.equal("body", body, decodeObject(r.T, cases[r.api][1]))
		r.equal("the suite's params are left alone", request.Params, decodeObject(r.T, cases[r.api][0]))
	}, llm.Responses, llm.Converse)
}

func decodeObject(tb testing.TB, text string) (object map[string]any) {
	tb.Helper()
	if err := json.Unmarshal([]byte(text), &object); err != nil {
		tb.Fatal(err, text)
	}
	return object
}

func TestAContentFilterThatAnswersWithAnErrorIsARefusal(t *testing.T) {
	onEveryAPI(t, func(r fixture) {
		r.Handle(fakellm.Script(fakellm.Reply{Status: 400, Code: "content_filter", Text: "The prompt was filtered."}))
		request := userRequest("hi")
		request.Schema = []byte(verdictSchema)
		reply, _ := r.ask(request)
		r.equal("reply", []any{reply.Finish, reply.Text, r.Count()}, []any{llm.Refused, "", 1})
	}, llm.OpenAI, llm.Responses)
}

func TestTheCostThatAServerReports(t *testing.T) {
	onOwnServers(t, func(r fixture) {
		r.Handle(fakellm.Script(fakellm.Reply{CostUSD: new(0.25)}))
		reply, _ := r.ask(userRequest("hi"))
		r.equal("OpenRouter", reply.ReportedUSD, new(0.25))
		for usage, want := range map[string]*float64{
			`{"cost":{"total_cost":0.5}}`: new(0.5), `{"cost":"free"}`: nil, `{"cost":-1}`: nil,
			`{"cost":0.25,"is_byok":true,"cost_details":{"upstream_inference_cost":2}}`: new(2.25),
		} {
			r.Handle(fakellm.Script(fakellm.Reply{Raw: `{"choices":[{"message":{}}],"usage":` + usage + `}`, Header: asJSON}))
			reply, _ = r.ask(userRequest("hi"))
			r.equal(usage, reply.ReportedUSD, want)
		}
	}, llm.OpenAI)
}

func TestAResponseThatFillsItsCapIsCutOff(t *testing.T) {
	onOwnServers(t, func(r fixture) {
		r.Handle(fakellm.Script(fakellm.Reply{Text: "Oslo is", Tokens: llm.Tokens{Input: 5, Output: 12}}))
		for limit, want := range map[int]llm.Finish{12: llm.CutOff, 13: llm.Finished, 0: llm.Finished} {
			request := userRequest("hi")
			request.MaxTokens = limit
			reply, _ := r.ask(request)
			r.equal(fmt.Sprint("a cap of ", limit), reply.Finish, want)
		}
	}, llm.Responses)
}
