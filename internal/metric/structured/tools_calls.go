package structured

import (
	"errors"
	"fmt"
	"regexp"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/problem"
)

// toolCall is a call that was made or is expected. An expected call with nil arguments accepts any arguments.
type toolCall struct {
	name      string
	arguments any
	// malformed marks a model's call whose arguments are not a JSON object.
	malformed bool
	// step is the call in the output's steps, and number is its place there, from 1. They are unset for an expected call, and for
	// one that was written as text.
	step   *eval.Step
	number int
}

// expectedField names the field that holds a case's expected calls.
func expectedField(c *eval.Case) string {
	if c.Has("expected_calls") {
		return "expected_calls"
	}
	return "expected"
}

// expectedCalls reads a case's expected calls. The error is a problem.Problem.
func expectedCalls(c *eval.Case) ([]toolCall, error) {
	field := expectedField(c)
	calls, err := parseCalls(c.Fields[field])
	if err != nil {
		return nil, problem.New(fmt.Sprintf(`%q of case %q is not a list of tool calls: %v`, field, c.ID, err),
			`write it as [{"name": "get_weather", "arguments": {"city": "Seoul"}}], or as [] for no call`)
	}
	return calls, nil
}

// parseCalls reads one call or a list. A call is a name, {name, arguments}, or that under "function".
func parseCalls(value any) ([]toolCall, error) {
	value, err := decodeIfJSON(value)
	if err != nil {
		return nil, err
	}
	entries, ok := value.([]any)
	if !ok {
		entries = []any{value}
	}
	calls := make([]toolCall, len(entries))
	for i, entry := range entries {
		if calls[i], err = parseCall(entry); err != nil {
			return nil, err
		}
	}
	return calls, nil
}

func parseCall(entry any) (call toolCall, err error) {
	object, _ := entry.(map[string]any)
	if inner, ok := object["function"].(map[string]any); ok {
		object = inner
	}
	if call.name, _ = entry.(string); call.name == "" {
		call.name, _ = object["name"].(string)
	}
	if call.name == "" {
		return call, errors.New(`a call has no "name"`)
	}
	for key, value := range object {
		switch key {
		case "name", "id", "type":
		case "arguments", "args", "input": // as OpenAI, Google and Anthropic have it
			call.arguments, err = decodeIfJSON(value)
		default:
			// A misspelt key would otherwise leave the arguments unchecked.
			return call, fmt.Errorf("a call has the unknown key %q", key)
		}
	}
	return call, err
}

func decodeCalls(made []eval.ToolCall) []toolCall {
	calls := make([]toolCall, len(made))
	for i, call := range made {
		calls[i].name = call.Name
		calls[i].arguments, _ = parse(string(call.Arguments))
	}
	return calls
}

// outputCalls also reads calls that are written as JSON text, which is all that a recorded output or a command can give.
// A model that had tools makes its calls through them, as does an agent with a trace, and no program would act on their text.
func outputCalls(output *eval.Output) (calls []toolCall) {
	steps := output.Steps()
	for i := range steps {
		if step := &steps[i]; step.Kind == eval.ToolCallStep {
			arguments, _ := parse(string(step.Arguments))
			calls = append(calls, toolCall{name: step.Name, arguments: arguments, step: step, number: i + 1})
		}
	}
	if len(calls) == 0 && !output.ToolsOffered && output.Trace == nil && !output.TraceDropped {
		value, err := parseOutput(output.Text, false)
		if _, isText := value.(string); err == nil && !isText {
			calls, _ = parseCalls(value)
		}
	}
	for i := range calls {
		if calls[i].arguments == nil {
			calls[i].arguments = map[string]any{}
		}
		// Some servers encode the arguments twice.
		arguments, _ := decodeIfJSON(calls[i].arguments)
		_, isObject := arguments.(map[string]any)
		calls[i].malformed = output.ToolsOffered && !isObject
	}
	return calls
}

// failed reports whether a call had no effect: its trace marks it as an error, or its result matches pattern, which may be nil.
func (c toolCall) failed(pattern *regexp.Regexp) bool {
	return c.step != nil && (c.step.Failed || pattern != nil && c.step.Result != nil && pattern.MatchString(*c.step.Result))
}

// readsRun declares what a metric reads of a recorded row, so that a run refuses a row in which those fields cannot be parsed.
func readsRun() eval.Reads {
	return eval.Reads{Fields: []string{"tool_calls", "transcript", "finished"}}
}

// readsToolCalls is readsRun for a metric that needs only the calls.
func readsToolCalls() eval.Reads { return eval.Reads{Fields: []string{"tool_calls"}} }
