package structured

import (
	"errors"
	"fmt"
	"slices"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/metric"
	"github.com/assay/assay/internal/problem"
)

type toolOptions struct {
	Ordered    bool `json:"ordered,omitzero" doc:"If true, the calls must come in the expected order. Default: false."`
	Subset     bool `json:"subset,omitzero" doc:"If true, a call may have more arguments than the expected one. Default: false."`
	ExtraCalls bool `json:"extra_calls,omitzero" doc:"If true, the model may make other calls besides the expected ones. Default: false."`
}

// toolCall is a call that was made or is expected. An expected call with nil arguments accepts any arguments.
type toolCall struct {
	name      string
	arguments any
	// malformed marks a model's call whose arguments are not a JSON object.
	malformed bool
}

func newToolCalls(o toolOptions, _ metric.Env) (metric.Metric, error) {
	check := func(c *eval.Case) error {
		if _, err := parseCalls(c.Fields["expected"]); err != nil {
			return problem.New(fmt.Sprintf(`"expected" of case %q is not a list of tool calls: %v`, c.ID, err),
				`write it as [{"name": "get_weather", "arguments": {"city": "Seoul"}}], or as [] for no call`)
		}
		return nil
	}
	return &metric.Stateless{
		Name: "tool_calls", Settings: o, Fields: metric.ExpectedField(), Reads: readsToolCalls(), Check: check, Grade: o.grade,
	}, nil
}

// readsToolCalls declares that a metric reads tool_calls, so that a run refuses a recorded row whose calls cannot be parsed.
func readsToolCalls() eval.Reads { return eval.Reads{Fields: []string{"tool_calls"}} }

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
// A model that had tools makes its calls through them, and no program would act on its text.
func outputCalls(output eval.Output) []toolCall {
	calls := decodeCalls(output.ToolCalls)
	if value, err := parseOutput(output.Text, false); len(calls) == 0 && err == nil && !output.ToolsOffered {
		if _, isText := value.(string); !isText {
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

func (o toolOptions) grade(in *metric.Input) (eval.Score, error) {
	want, err := parseCalls(in.Case.Fields["expected"])
	if err != nil {
		return eval.Score{}, err
	}
	got := outputCalls(in.Output)
	owner, missing := o.match(want, got)
	if len(missing) > 0 {
		return metric.Fail(o.explain(want, got, missing[0])), nil
	}
	if j := slices.Index(owner, -1); j >= 0 && !o.ExtraCalls {
		return metric.Fail("unexpected call of " + got[j].name + " with " + formatValue(got[j].arguments)), nil
	}
	return metric.Pass(), nil
}

// match pairs expected calls with the calls that were made. owner holds, for each call that was made, the index of its
// expected call or -1. missing lists the expected calls with no match.
func (o toolOptions) match(want, got []toolCall) (owner []int, missing []toolCall) {
	owner = slices.Repeat([]int{-1}, len(got))
	for i := range want {
		if !o.matchCall(i, want, got, owner, make([]bool, len(got))) {
			if missing = append(missing, want[i]); o.Ordered {
				break
			}
		}
	}
	return owner, missing
}

// matchCall finds a call that matches want[i]. Without the option ordered it may reassign an earlier match (an augmenting path),
// since a loose expectation can take a strict one's only match.
func (o toolOptions) matchCall(i int, want, got []toolCall, owner []int, tried []bool) bool {
	first := 0
	if o.Ordered && i > 0 {
		first = slices.Index(owner, i-1) + 1
	}
	for j := first; j < len(got); j++ {
		if tried[j] || want[i].name != got[j].name || o.difference(want[i], got[j]) != "" {
			continue
		}
		tried[j] = true
		if owner[j] < 0 || o.matchCall(owner[j], want, got, owner, tried) {
			owner[j] = i
			return true
		}
	}
	return false
}

func (o toolOptions) difference(want, got toolCall) string {
	if got.malformed {
		return "the arguments of " + got.name + " are not a JSON object: " + formatValue(got.arguments)
	}
	if want.arguments == nil {
		return ""
	}
	return comparison{subset: o.Subset}.difference(want.name, want.arguments, got.arguments)
}

// explain says why the calls do not match. It blames the order only if every expected call was made.
func (o toolOptions) explain(want, got []toolCall, unmatched toolCall) string {
	o.Ordered = false
	owner, missing := o.match(want, got)
	if len(missing) == 0 {
		return unmatched.name + " was called out of order"
	}
	among := func(calls []toolCall, name string) bool {
		return slices.ContainsFunc(calls, func(call toolCall) bool { return call.name == name })
	}
	if i := slices.IndexFunc(missing, func(call toolCall) bool { return !among(got, call.name) }); i >= 0 {
		for _, call := range got {
			if !o.ExtraCalls && !among(want, call.name) {
				return "called " + call.name + ", expected " + missing[i].name
			}
		}
		return missing[i].name + " was never called"
	}
	for j, call := range got {
		if owner[j] < 0 && call.name == missing[0].name {
			return o.difference(missing[0], call)
		}
	}
	return "a call of " + missing[0].name + " is missing"
}
