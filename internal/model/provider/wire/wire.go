// Package wire holds what the clients of the three APIs share. Each of them
// sends a request that the provider package has already shaped: its Params hold
// the token cap and the temperature under the names to use, its tool calls have
// ids, and its errors are left for that package to judge and to clean of secrets.
package wire

import (
	"encoding/json"
	"net/http"
	"net/url"

	fastjson "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/model"
)

// Connection is all that a client may use to reach its server. It must read
// nothing from the environment, where another provider's key may lie.
type Connection struct {
	model.Endpoint
	// Key is "" for a server that takes none.
	Key    string
	Header http.Header
	// Query is the part of the base URL that the SDKs would drop, such as an API version.
	Query url.Values
	HTTP  *http.Client
}

// Object is a JSON object under construction.
type Object = map[string]any

// Raw is JSON that goes out as it is.
type Raw = jsontext.Value

// Marshal encodes a request. Text that is not UTF-8 goes out with replacement characters.
func Marshal(body any) ([]byte, error) {
	return fastjson.Marshal(body, jsontext.AllowInvalidUTF8(true), fastjson.Deterministic(true))
}

// Value prepares a user's value for Marshal, with its numbers as they were written.
func Value(value any) any {
	switch value.(type) {
	case nil, string, bool, int:
		return value
	}
	return Raw(eval.Text(value))
}

// Merge adds a user's params to body. Where both have an object under one name
// the two are merged, and otherwise the user's value wins.
func Merge(body Object, params map[string]any) Object {
	for name, value := range params {
		ours, isObject := body[name].(Object)
		if theirs, ok := value.(map[string]any); ok && isObject {
			Merge(ours, theirs)
			continue
		}
		body[name] = Value(value)
	}
	return body
}

// Parse reads a successful response, which must have the given member.
func Parse(response []byte, member string) (gjson.Result, error) {
	body := gjson.ParseBytes(response)
	if !gjson.ValidBytes(response) {
		return body, &Refusal{Status: http.StatusOK, Body: string(response)}
	}
	return body, Expect(body, member)
}

// Expect fails on a response that lacks a member. Some gateways answer 200 and
// put the real status in the body.
func Expect(body gjson.Result, member string) error {
	if body.Get(member).Type != gjson.Null {
		return nil
	}
	return &Refusal{Status: max(http.StatusOK, int(body.Get("error.code").Int())), Body: body.Raw}
}

// Arguments keeps a model's tool arguments as valid JSON: as they are, or as a string if they are garbled.
func Arguments(text string) json.RawMessage {
	if text == "" {
		return json.RawMessage("{}")
	}
	if gjson.Valid(text) {
		return json.RawMessage(text)
	}
	quoted, _ := Marshal(text)
	return quoted
}

// ArgumentsText returns a call's arguments as the model wrote them.
func ArgumentsText(call eval.ToolCall) string {
	if arguments := gjson.ParseBytes(call.Arguments); arguments.Type != gjson.Null {
		return arguments.String()
	}
	return "{}"
}

// ArgumentsObject returns a call's arguments for an API that takes nothing but an object.
func ArgumentsObject(call eval.ToolCall) any {
	text := ArgumentsText(call)
	if gjson.Valid(text) && gjson.Parse(text).IsObject() {
		return Raw(text)
	}
	return Object{"input": text}
}

// Parameters returns a tool's schema, which for a tool with none is an empty object's.
func Parameters(tool model.Tool) any {
	if tool.Parameters == nil {
		return Object{"type": "object", "properties": Object{}}
	}
	return Value(tool.Parameters)
}

// SplitSystem moves a conversation's system turns into the system prompt, for the APIs that keep it apart.
func SplitSystem(r *model.Request) (system string, turns []eval.Message) {
	system = r.System
	for _, m := range r.Messages {
		switch {
		case m.Role != "system":
			turns = append(turns, m)
		case system == "":
			system = m.Content
		default:
			system += "\n\n" + m.Content
		}
	}
	return system, turns
}
