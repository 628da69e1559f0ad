package logs

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
)

var (
	errFailed       = errors.New("the request failed, so it has no answer")
	errNoHistory    = errors.New("it continues a conversation that the provider stores, so its earlier turns are missing")
	errNotAResponse = errors.New("its response is not one of OpenAI's or Anthropic's; log a stream as the whole response")
)

// bodies finds a row's request and its response, under the keys that loggers and batch files use. Either may be nil.
func bodies(row map[string]any) (request map[string]any, response any) {
	isRequest := func(body map[string]any) bool {
		return body["messages"] != nil || body["input"] != nil || body["prompt"] != nil
	}
	if isRequest(row) {
		request = row
	}
	for _, key := range []string{"params", "body", "request_body", "request"} {
		if body, _ := unwrap(row[key], "body").(map[string]any); isRequest(body) {
			request = body
		}
	}
	for _, key := range []string{"result", "response_body", "response"} {
		if row[key] != nil {
			response = row[key]
		}
	}
	return request, response
}

// unwrap returns a body, which may be JSON text, and may stand under key beside its headers or status.
func unwrap(value any, key string) any {
	var decoded any
	if text, isText := value.(string); isText && strings.HasPrefix(text, "{") && eval.DecodeJSON([]byte(text), &decoded) == nil {
		value = decoded
	}
	if wrapper, _ := value.(map[string]any); wrapper[key] != nil {
		return unwrap(wrapper[key], key)
	}
	return value
}

// readExchange reads a request to chat completions, Responses, Messages or the older completions, with its response if there is one.
func readExchange(row, request map[string]any, response any) (*Entry, error) {
	switch {
	case request["previous_response_id"] != nil:
		return nil, errNoHistory
	case eval.Text(row["error"]) != "" && row["error"] != false:
		return nil, errFailed
	}
	e := &Entry{hadTools: request["tools"] != nil, systemPrompt: eval.Text(request["system"]) + eval.Text(request["instructions"])}
	for _, key := range []string{"prompt", "input", "messages"} {
		if request[key] != nil {
			e.Input = request[key]
		}
	}
	if response != nil {
		return e, e.setAnswer(response)
	}
	// A whole conversation, as in a file for fine-tuning, ends with its answer.
	if turns, _ := e.Input.([]any); len(turns) > 1 && request["model"] == nil {
		if last, _ := turns[len(turns)-1].(map[string]any); last["role"] == "assistant" {
			e.Input = turns[:len(turns)-1]
			return e, e.setReply([]any{last}, "")
		}
	}
	return e, nil
}

func (e *Entry) setAnswer(response any) error {
	response = unwrap(unwrap(response, "body"), "message")
	if text, isText := response.(string); isText && !strings.HasPrefix(text, "data:") && !strings.HasPrefix(text, "event:") {
		e.Output, e.Answered = text, true
		return nil
	}
	body, _ := response.(map[string]any)
	choices, _ := body["choices"].([]any)
	items, isResponses := body["output"].([]any)
	switch {
	case body["error"] != nil || slices.Contains([]string{"error", "errored", "canceled", "expired"}, eval.Text(body["type"])):
		return errFailed
	case len(choices) > 0:
		choice, _ := choices[0].(map[string]any)
		message, isChat := choice["message"].(map[string]any)
		reason := eval.Text(choice["finish_reason"])
		switch {
		case !isChat && choice["text"] == nil:
			return errNotAResponse
		case eval.Text(message["refusal"]) != "":
			reason = "refusal"
		}
		reply := map[string]any{"role": "assistant", "content": choice["text"]}
		if isChat {
			reply["content"], reply["refusal"] = message["content"], message["refusal"]
			reply["tool_calls"], reply["function_call"] = message["tool_calls"], message["function_call"]
		}
		return e.setReply([]any{reply}, reason)
	case isResponses:
		details, _ := body["incomplete_details"].(map[string]any)
		reason := cmp.Or(eval.Text(details["reason"]), eval.Text(body["status"]))
		if strings.Contains(eval.Text(items), `"type":"refusal"`) {
			reason = "refusal"
		}
		// The empty message stands in for a reply that holds only reasoning.
		return e.setReply(append(items, map[string]any{"role": "assistant", "content": ""}), reason)
	case body["content"] != nil:
		reply := map[string]any{"role": "assistant", "content": body["content"], "tool_calls": body["tool_calls"]}
		return e.setReply([]any{reply, map[string]any{"role": "assistant", "content": ""}}, eval.Text(body["stop_reason"]))
	}
	return errNotAResponse
}

func (e *Entry) setReply(messages []any, finishReason string) error {
	finish, _ := llm.ParseFinishReason(finishReason)
	if finish.Failed() {
		return errFailed
	}
	trace, err := eval.ParseTranscript(messages)
	if err != nil {
		return errNotAResponse
	}
	var output eval.Output
	output.SetTrace(trace)
	e.Output, e.ToolCalls, e.Answered = output.Text, output.ToolCalls, true
	if finish != llm.Finished {
		e.Fields = map[string]any{"finish_reason": finishReason}
	}
	return nil
}

// BatchResults counts the rows that were a batch's results.
func (r *Reader) BatchResults() int { return r.batchResults }

// AnswerBatches gives the entries that came from a batch's requests their results. It reads the batch files again, so that only the
// results of a sample need memory. It returns how many entries stay unanswered since their custom_id was used more than once.
func (r *Reader) AnswerBatches(ctx context.Context, entries []*Entry) (ambiguous int, err error) {
	type matches struct {
		requests  int
		responses []any
	}
	wanted := map[string]*matches{}
	for _, e := range entries {
		if e.batchID != "" && r.batchResults > 0 {
			wanted[e.batchID] = new(matches)
		}
	}
	for _, path := range r.batchFiles {
		if path == Stdin || len(wanted) == 0 {
			continue
		}
		err := r.eachRow(ctx, path, func(string, string) {}, func(row map[string]any, _ string) {
			if m := wanted[eval.Text(row["custom_id"])]; m == nil {
				return
			} else if request, response := bodies(row); request != nil {
				m.requests++
			} else if response != nil {
				m.responses = append(m.responses, response)
			}
		})
		if err != nil {
			return 0, err
		}
	}
	for _, e := range entries {
		switch m := wanted[e.batchID]; {
		case m == nil || m.responses == nil:
		case m.requests > 1 || len(m.responses) > 1:
			ambiguous++
		default:
			_ = e.setAnswer(m.responses[0]) // The entry then has no answer, which the caller reports.
		}
	}
	return ambiguous, nil
}
