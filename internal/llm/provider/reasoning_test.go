package provider

import (
	"cmp"
	"encoding/json"
	"strings"
	"testing"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/testkit/fakellm"
)

var signedReply = fakellm.Reply{
	Text: "Ok.", Thinking: "Look <it> up in 서울.", Signature: "c2lnbmVk",
	ToolCalls: []eval.ToolCall{{ID: "c1", Name: "find", Arguments: json.RawMessage(`{"order":8}`)}},
}

// modelsTurn returns what a request holds of the model's first reply, as JSON.
func modelsTurn(c fakellm.Call) string {
	if c.API == llm.Responses {
		return c.Body.Get(`input.#(id%"?*")#`).Raw
	}
	return c.Body.Get("messages.1").Raw + c.Body.Get("contents.1").Raw
}

// followUp asks, and asks again with the reply and the results of its calls. It returns the second call.
func (r fixture) followUp() fakellm.Call {
	r.Helper()
	request := userRequest("Where is it?")
	request.KeepReasoning, request.Tools = true, []llm.Tool{{Name: "find"}}
	reply, _ := r.ask(request)
	request.Messages = append(request.Messages,
		eval.Message{Role: "assistant", Content: reply.Text, ToolCalls: reply.ToolCalls, Reasoning: reply.Reasoning})
	for _, call := range reply.ToolCalls {
		request.Messages = append(request.Messages, eval.Message{Role: "tool", ToolCallID: call.ID, Content: "late"})
	}
	_, call := r.ask(request)
	return call
}

func (r fixture) sendBack() string { return modelsTurn(r.followUp()) }

func TestReasoningGoesBackAsItCame(t *testing.T) {
	const thought = `"Look <it> up in 서울."`
	onOwnServers(t, func(r fixture) {
		r.Handle(fakellm.Script(signedReply))
		got := r.sendBack()
		want := map[llm.API]string{
			llm.Anthropic: `{"role":"assistant","content":[{"type":"thinking","thinking":` + thought + `,"signature":"c2lnbmVk"},
				{"type":"text","text":"Ok."},{"type":"tool_use","id":"c1","name":"find","input":{"order":8},"caller":{"type":"direct"}}]}`,
			llm.Converse: `{"role":"assistant","content":[{"reasoningContent":{"reasoningText":{"text":` + thought +
				`,"signature":"c2lnbmVk"}}},
				{"text":"Ok."},{"toolUse":{"toolUseId":"c1","name":"find","input":{"order":8}}}]}`,
			llm.Google: `{"role":"model","parts":[{"text":` + thought + `,"thought":true},{"text":"Ok."},
				{"functionCall":{"id":"c1","name":"find","args":{"order":8}},"thoughtSignature":"c2lnbmVk"}]}`,
			llm.Responses: `[{"type":"reasoning","id":"rs_1","encrypted_content":"c2lnbmVk",
				"summary":[{"type":"summary_text","text":` + thought + `}]},
				{"type":"message","id":"msg_1","role":"assistant","status":"completed",
				"content":[{"type":"output_text","text":"Ok.","annotations":[]}]},
				{"type":"function_call","id":"fc_0","call_id":"c1","name":"find","arguments":"{\"order\":8}"}]`,
			llm.OpenAI: `{"role":"assistant","content":"Ok.","reasoning_content":` + thought + `,
				"reasoning_details":[{"type":"reasoning.text","index":0,"text":` + thought + `,"signature":"c2lnbmVk"}],
				"tool_calls":[{"id":"c1","type":"function","function":{"name":"find","arguments":"{\"order\":8}"}}]}`,
		}[r.api]
		if r.api == llm.Google && r.endpoint.Stream { // Its parts go back in the pieces in which they came.
			pieces := `"Loo","k <","it>"," up"," in"," 서울","."`
			want = strings.Replace(want, thought, strings.ReplaceAll(pieces, ",", `,"thought":true},{"text":`), 1)
		}
		r.equal("the model's turn", decodeObject(r.T, `{"turn":`+got+`}`), decodeObject(r.T, `{"turn":`+want+`}`))
		reply, _ := r.ask(userRequest("Where is it?"))
		r.equal("the reasoning of a single question", reply.Reasoning, (*eval.Reasoning)(nil))
	})
}

func TestReasoningInItsRarerForms(t *testing.T) {
	t.Parallel()
	for name, row := range map[string]struct {
		api               llm.API
		model, reply      string
		path, want, lacks string
	}{
		"redacted thinking between calls": {
			api: llm.Anthropic, path: "messages.1.content.#.type", want: `["tool_use","redacted_thinking","tool_use"]`,
			reply: `{"stop_reason":"tool_use","content":[{"type":"text","text":""},{"type":"tool_use","id":"a","name":"find","input":{}},
				{"type":"redacted_thinking","data":"eA=="},{"type":"tool_use","id":"b","name":"find","input":{}}]}`,
		},
		"encrypted on Bedrock": {
			api: llm.Converse, path: "messages.1.content.0.reasoningContent.redactedContent", want: `"eA=="`,
			reply: `{"stopReason":"end_turn","output":{"message":{"content":[` +
				`{"reasoningContent":{"redactedContent":"eA=="}},{"text":"Ok."}]}}}`,
		},
		"unsigned on Bedrock": {
			api: llm.Converse, path: "messages.1.content", want: `[{"text":"Ok."}]`,
			reply: `{"stopReason":"end_turn","output":{"message":{"content":[{"reasoningContent":{"reasoningText":{"text":"Hm."}}},
				{"text":"Ok."}]}}}`,
		},
		"Gemini's parallel calls, with no ids": {
			api: llm.Google, path: "contents.1.parts.#.thoughtSignature", want: `["eA=="]`, lacks: `"id"`,
			reply: `{"candidates":[{"finishReason":"STOP","content":{"parts":[{"functionCall":{"name":"find"},"thoughtSignature":"eA=="},
				{"functionCall":{"name":"find"}}]}}]}`,
		},
		"Gemini through chat completions": {
			api: llm.OpenAI, path: "messages.1.tool_calls.#.extra_content.google.thought_signature", want: `["eA=="]`,
			reply: `{"choices":[{"finish_reason":"tool_calls","message":{"tool_calls":[{"id":"b","function":{"name":"find"}},
				{"id":"a","function":{"name":"find"},"extra_content":{"google":{"thought_signature":"eA=="}}}]}}]}`,
		},
		"reasoning that only an id stands for, and a phase": {
			api: llm.Responses, model: "gpt-6-luna", path: "[include,input.1.phase]",
			want:  `[["reasoning.encrypted_content"],"commentary"]`,
			lacks: `"id"`, reply: `{"status":"completed","output":[{"type":"reasoning","id":"rs_1","summary":[]},
				{"type":"message","id":"m","role":"assistant","phase":"commentary","content":[{"type":"output_text","text":"Ok."}]}]}`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			fake, p := fakellm.New(t, fakellm.Script(fakellm.Reply{Raw: row.reply})), hostAPI{"local", row.api}
			r := fixture{T: t, Server: fake, hostAPI: p, endpoint: p.endpoint(t, cmp.Or(row.model, "acme-2"), fake.URL)}.redial()
			body := r.followUp().Body
			r.equal(row.path, body.Get(row.path).Raw, row.want)
			if row.lacks != "" && strings.Contains(body.Raw, row.lacks) {
				t.Errorf("the request has %s: %s", row.lacks, body.Raw)
			}
		})
	}
}
