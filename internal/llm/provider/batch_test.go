package provider

import (
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/testkit/fakellm"
)

func TestBatches(t *testing.T) {
	onOwnServers(t, func(r fixture) {
		script := map[string]fakellm.Reply{
			"ok": {Text: "yes " + testKey}, "bad": {Status: 400, Text: "too long " + testKey}, "busy": {Status: 500, Text: "oops"},
			"late": {Expired: true}, "warm": {Status: 400, Text: "temperature is not supported"},
		}
		r.Handle(func(c fakellm.Call) fakellm.Reply { return script[c.Prompt()] })
		batcher := r.asker.(llm.Batcher)
		entry := func(id string) []byte {
			request := userRequest(id)
			request.Greedy = true
			encoded, err := batcher.BatchEntry(id, request)
			r.equal("encoding", []any{err, gjson.GetBytes(encoded, "@dig:stream").Raw}, []any{nil, "[]"})
			return encoded
		}
		var entries [][]byte
		for id := range script {
			entries = append(entries, entry(id))
		}
		id, err := batcher.SubmitBatch(r.Context(), entries)
		r.equal("submitting", err, nil)
		r.SetBatchFailures(fakellm.BatchFailures{Hold: true})
		state, err := batcher.PollBatch(r.Context(), id)
		r.equal("held", []any{state.Ended, err}, []any{false, nil})
		r.SetBatchFailures(fakellm.BatchFailures{})
		state, err = batcher.PollBatch(r.Context(), id)
		r.equal("ended", []any{state.Ended, state.Done, err}, []any{true, 5, nil})

		got := map[string]string{}
		r.equal("reading", batcher.BatchResults(r.Context(), state, func(id string, reply llm.Reply, failure error) error {
			if got[id] = reply.Text; failure != nil {
				got[id] = errorKind(failure) + strings.TrimPrefix(failure.Error(), "local/acme-2")
			}
			return nil
		}), nil)
		r.equal("results", got, map[string]string{
			"ok": "yes [hidden]", "bad": "sample: HTTP 400: too long [hidden]", "busy": "server: HTTP 500: oops",
			"late": "server: the request expired in its batch", "warm": "server: HTTP 400: temperature is not supported",
		})
		r.equal("temperature in the next round", gjson.GetBytes(entry("warm"), "@dig:temperature").Raw, "[]")

		r.SetBatchFailures(fakellm.BatchFailures{Forget: true})
		_, err = batcher.PollBatch(r.Context(), id)
		r.equal("forgotten", err, llm.ErrBatchGone)

		_, err = r.withEndpoint(func(e *llm.Endpoint) { e.BaseURL += "/elsewhere" }).asker.(llm.Batcher).SubmitBatch(r.Context(), entries)
		r.equal("no batch API", errorKind(err), "problem")
	}, llm.Anthropic, llm.OpenAI, llm.Responses)
}
