package target

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
)

// readAnswer reads what a function returned: text, an object with "output" and other
// optional keys, or any other JSON, which is then the output itself.
func readAnswer(answer gjson.Result) (eval.Output, error) {
	if answer.Type == gjson.Null {
		return eval.Output{}, errors.New(`the function returned nothing; return text, or an object with "output"`)
	}
	text := answer.Get("output")
	if !answer.IsObject() || !text.Exists() && !hasTranscript(answer) {
		return asOutput(answer), nil
	}
	calls, err := readToolCalls(answer)
	if err != nil {
		return eval.Output{}, err
	}
	output := asOutput(text)
	output.ToolCalls, output.Context = calls, readPassages(answer.Get("context"))
	if err := readDocumentsAndTranscript(answer, &output); err != nil {
		return eval.Output{}, err
	}
	if text.Type == gjson.Null && output.ToolCalls == nil && output.Trace == nil {
		return eval.Output{}, errors.New(`"output" is null`)
	}
	llm.MarkEnding(&output, map[string]any{"finish_reason": answer.Get("finish_reason").Value()})
	return output, readUsage(answer, &output)
}

// hasTranscript reports whether an answer's "transcript" holds chat messages.
// Anything else, such as the text of a recording, is the user's own.
func hasTranscript(answer gjson.Result) bool {
	return answer.Get("transcript.#.role").Get("0").Exists()
}

func readDocumentsAndTranscript(answer gjson.Result, output *eval.Output) error {
	// Documents in another form may be for another reader, so they only get the warning of application.checkDocuments.
	documents, _ := eval.ParseDocuments(asValue(answer.Get("documents")))
	if output.SetDocuments(documents); !hasTranscript(answer) {
		return nil
	}
	trace, err := eval.ParseTranscript(asValue(answer.Get("transcript")))
	if err == nil {
		output.SetTrace(trace)
	}
	return err
}

// checkDocuments remembers why an answer's documents could not be read, if they could not.
func (a *application) checkDocuments(answer gjson.Result, output eval.Output) {
	if output.Documents != nil {
		return
	}
	if !answer.Get("output").Exists() {
		for _, key := range []string{"answer", "response", "result", "text"} {
			if answer.Get(key).Type == gjson.String && answer.Get("documents").IsArray() {
				why := fmt.Sprintf(`they have no "output", so the whole object was scored as the output; rename %q to "output"`, key)
				a.unreadDocuments.CompareAndSwap(nil, &why)
			}
		}
		return
	}
	if _, err := eval.ParseDocuments(asValue(answer.Get("documents"))); err != nil {
		a.unreadDocuments.CompareAndSwap(nil, new(a.secrets.MaskMessage(err.Error())))
	}
}

// asValue returns a value as a case would hold it, and nil for one that is absent.
func asValue(found gjson.Result) (value any) {
	_ = eval.DecodeJSON([]byte(found.Raw), &value) // only an absent value fails
	return value
}

// answerKeys are the keys of the map that a function may return.
var answerKeys = []string{
	"output", "context", "documents", "transcript", "tool_calls", "finish_reason", "input_tokens", "output_tokens", "cost_usd",
}

// joinPieces makes one answer of what a generator yielded: texts, and maps with the keys of an answer. The outputs and
// the lists of those maps are joined, and of each number the last counts.
func joinPieces(pieces []json.RawMessage) (json.RawMessage, error) {
	var text strings.Builder
	answer := map[string]any{}
	for i, raw := range pieces {
		piece := gjson.ParseBytes(raw)
		if piece.Type == gjson.String || piece.Type == gjson.Null {
			text.WriteString(piece.Str)
			continue
		}
		fields, _ := asValue(piece).(map[string]any)
		if !slices.ContainsFunc(answerKeys, func(key string) bool { _, has := fields[key]; return has }) {
			return nil, fmt.Errorf(
				`piece %d of the generator is neither text nor a map with a key such as "output"; yield only the text`, i+1)
		}
		text.WriteString(asText(piece.Get("output")))
		for key, value := range fields {
			earlier, _ := answer[key].([]any)
			if list, isList := value.([]any); isList && earlier != nil {
				value = append(earlier, list...)
			}
			if value != nil {
				answer[key] = value
			}
		}
	}
	answer["output"] = text.String()
	return json.RawMessage(eval.Text(answer)), nil
}

func readToolCalls(answer gjson.Result) (calls []eval.ToolCall, err error) {
	for _, call := range answer.Get("tool_calls").Array() {
		if !call.Get("name").Exists() {
			return nil, errors.New(`each of tool_calls needs a "name"`)
		}
		calls = append(calls, eval.ToolCall{
			ID: call.Get("id").String(), Name: call.Get("name").String(), Arguments: toolArguments(asText(call.Get("arguments"))),
		})
	}
	return calls, nil
}

// readUsage sets the figures that the answer gives, and leaves the others as they are.
func readUsage(answer gjson.Result, output *eval.Output) error {
	for _, key := range []string{"input_tokens", "output_tokens", "cost_usd"} {
		value := answer.Get(key)
		if value.Type != gjson.Null && (value.Type != gjson.Number || value.Num < 0 || value.Num > math.MaxInt32) {
			return fmt.Errorf("%s must be a number, 0 or more", key)
		}
	}
	in, out := answer.Get("input_tokens"), answer.Get("output_tokens")
	both := output.ZeroTokens || in.Type == gjson.Number && out.Type == gjson.Number
	output.SetTokens(cmp.Or(int(in.Int()), output.InputTokens), cmp.Or(int(out.Int()), output.OutputTokens), both)
	if cost := answer.Get("cost_usd"); cost.Type == gjson.Number {
		output.CostUSD = &cost.Num
	}
	return nil
}

func asOutput(value gjson.Result) eval.Output {
	return eval.Output{Text: asText(value), Structured: value.Type != gjson.String && value.Type != gjson.Null}
}

// asText gives a string as it is, null as "", and anything else as compact JSON.
func asText(value gjson.Result) string {
	if value.Type == gjson.String || value.Type == gjson.Null {
		return value.Str
	}
	return value.Get("@ugly").Raw
}

// readPassages returns nil if the application gives no context, and an empty list if it
// retrieved nothing. Only nil is replaced by the case's own context.
func readPassages(value gjson.Result) []string {
	if value.Type == gjson.Null {
		return nil
	}
	texts := []string{}
	for _, passage := range value.Array() {
		texts = append(texts, asText(passage))
	}
	return texts
}

// toolArguments keeps text that is not JSON as a JSON string.
func toolArguments(text string) json.RawMessage {
	if text == "" {
		return nil
	}
	if json.Valid([]byte(text)) {
		return json.RawMessage(text)
	}
	quoted, _ := json.Marshal(text)
	return quoted
}
