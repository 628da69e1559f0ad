package eval

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/assay/assay/internal/problem"
)

// Reasoning is the part of a model's reply that its provider wants back unchanged in later requests, such as signed thinking blocks.
// Only the protocol that wrote it can read it.
type Reasoning struct {
	API string `json:"api"`
	// JSON is text, so that it keeps its bytes in the journal and the cache.
	JSON string `json:"json"`
}

// Turn is one entry of a case's turns: what the user says, and the checks on the answer to that.
type Turn struct {
	User   string
	Checks []any
}

// Mock is one entry of a case's mocks: the result of the calls to a tool that have these arguments.
type Mock struct {
	Name string
	// Arguments is nil for a mock that answers any call of the tool.
	Arguments map[string]any
	Result    string
	// Failed marks the call as an error in the trace.
	Failed bool
}

// Turns reads the user's scripted turns. The error is a problem.Problem.
func (c *Case) Turns() ([]Turn, error) {
	var turns []Turn
	for i, entry := range c.listField("turns") {
		fields, isMap := entry.(map[string]any)
		if !isMap {
			fields = map[string]any{"user": entry}
		}
		cause := unknownKey(fields, "user", "checks")
		if cause == "" && (!isScalar(fields["user"]) || strings.TrimSpace(Text(fields["user"])) == "") {
			cause = "has no text for the user to say"
		}
		if cause != "" {
			return nil, problem.At(c.Position, fmt.Sprintf(`entry %d of the "turns" of case %s %s`, i+1, Quote(c.ID), cause),
				`write each as a text, or as {"user": "…", "checks": […]}`)
		}
		turns = append(turns, Turn{User: Text(fields["user"]), Checks: asList(fields["checks"])})
	}
	return turns, nil
}

// FirstTurn returns what the user says in the first of a row's turns, if that is written as {user, checks}, or else "".
// Such a row needs no input, which is how the first answer of a conversation gets checks.
func FirstTurn(fields map[string]any) string {
	turns := (&Case{Fields: fields}).listField("turns")
	if len(turns) == 0 {
		return ""
	}
	first, _ := turns[0].(map[string]any)
	return strings.TrimSpace(Text(first["user"]))
}

// HasTurnChecks reports whether one of the case's turns has checks.
func (c *Case) HasTurnChecks() bool {
	turns, _ := c.Turns()
	return slices.ContainsFunc(turns, func(turn Turn) bool { return len(turn.Checks) > 0 })
}

// InputAsks reports whether the input ends with something to answer. If so, it is the first turn of the case's conversation.
func (c *Case) InputAsks() bool {
	if n := len(c.Messages); n > 0 {
		return c.Messages[n-1].Role == "user" || c.Messages[n-1].Role == "tool"
	}
	return strings.TrimSpace(c.Text("input")) != ""
}

// Mocks reads the case's mocks. The error is a problem.Problem.
func (c *Case) Mocks() ([]Mock, error) {
	var mocks []Mock
	for i, entry := range c.listField("mocks") {
		mock, cause := parseMock(entry)
		if cause != "" {
			return nil, problem.At(c.Position, fmt.Sprintf(`entry %d of the "mocks" of case %s %s`, i+1, Quote(c.ID), cause),
				`write each as {"name": "get_order", "arguments": {"id": 7}, "result": …}; without "arguments", it answers any call`)
		}
		mocks = append(mocks, mock)
	}
	return mocks, nil
}

// parseMock reads one entry of mocks, or says what is wrong with it.
func parseMock(entry any) (_ Mock, cause string) {
	fields, isMap := entry.(map[string]any)
	if !isMap {
		return Mock{}, "is " + describeValue(entry)
	}
	if cause := unknownKey(fields, "name", "arguments", "result", "failed"); cause != "" {
		return Mock{}, cause
	}
	mock := Mock{Name: strings.TrimSpace(Text(fields["name"])), Result: Text(fields["result"])}
	result, hasResult := fields["result"]
	if result == nil {
		mock.Result = "null"
	}
	arguments, isBool := decodeCell(fields["arguments"]), true
	mock.Arguments, isMap = arguments.(map[string]any)
	if fields["failed"] != nil {
		mock.Failed, isBool = ParseBool(Text(fields["failed"]))
	}
	switch {
	case mock.Name == "" || IsNested(fields["name"]):
		cause = `has no "name"`
	case !hasResult:
		cause = `has no "result"`
	case arguments != nil && !isMap:
		cause = fmt.Sprintf(`has %s as its "arguments"`, describeValue(arguments))
	case !isBool:
		cause = fmt.Sprintf(`has %s as its "failed", which is neither true nor false`, describeValue(fields["failed"]))
	}
	return mock, cause
}

// listField returns the entries of a field that holds one or several. A spreadsheet's cell holds them as JSON text.
func (c *Case) listField(name string) []any {
	value := c.Fields[name]
	if text, isText := value.(string); isText && strings.TrimSpace(text) == "" {
		return nil
	}
	return asList(decodeCell(value))
}

// unknownKey names the first key that is not among the known ones, as the cause of a problem, or returns "".
func unknownKey(fields map[string]any, known ...string) string {
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		if !slices.Contains(known, key) {
			return "has the unknown key " + Quote(key)
		}
	}
	return ""
}
