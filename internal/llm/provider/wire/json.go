package wire

import (
	"net/http"

	fastjson "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
)

// Object is a JSON object under construction.
type Object = map[string]any

// Raw is JSON that goes out as it is.
type Raw = jsontext.Value

var marshalOptions = fastjson.JoinOptions(jsontext.AllowInvalidUTF8(true), fastjson.Deterministic(true))

// Marshal encodes a request. Text that is not UTF-8 is sent with replacement characters. encoding/json would change the bytes:
// it cannot inline a map into a struct, and it escapes U+2028, U+2029 and those replacement characters.
func Marshal(body any) ([]byte, error) {
	return fastjson.Marshal(body, marshalOptions)
}

// UserValue prepares a user's value for Marshal, with its numbers as they were written.
func UserValue(value any) any {
	switch value.(type) {
	case nil, string, bool, int:
		return value
	}
	return Raw(eval.Text(withOrderedProperties(value)))
}

// Merge adds a user's params to body. Where both have an object under one name
// the two are merged, and otherwise the user's value wins.
func Merge(body Object, params map[string]any) Object {
	for name, value := range params {
		existing, isObject := body[name].(Object)
		if given, ok := value.(map[string]any); ok && isObject {
			Merge(existing, given)
			continue
		}
		body[name] = UserValue(value)
	}
	return body
}

// RequireMember fails if a response lacks a member, or also has an error. Some gateways answer 200 and put the real status in the body.
func RequireMember(body gjson.Result, member string) error {
	if body.Get(member).Type != gjson.Null {
		return EmbeddedError(body)
	}
	return &HTTPError{Status: max(http.StatusOK, int(body.Get("error.code").Int())), Body: body.Raw}
}

// EmbeddedError returns the error inside a reply or a part of one, or nil. An
// empty error, which some servers always send, does not count.
func EmbeddedError(object gjson.Result) error {
	failure := object.Get("error")
	code := failure.Get("code")
	status := int(code.Int())
	if failure.Str+failure.Get("message").Str+failure.Get("type").Str+code.Str == "" && status == 0 && failure.Type != gjson.True {
		return nil
	}
	if status < http.StatusBadRequest || status >= 600 {
		status = http.StatusBadGateway
	}
	return &HTTPError{Status: status, Body: object.Raw, MidStream: true}
}

// IntAt returns the integer at a path, such as a token count, or 0 if there is none.
func IntAt(body gjson.Result, path string) int { return int(body.Get(path).Int()) }

// DecodeVector reads an embedding.
func DecodeVector(values gjson.Result) (vector []float32) {
	if values.IsArray() {
		for _, value := range values.Array() {
			vector = append(vector, float32(value.Num))
		}
	}
	return vector
}

// DecodeSingleEmbedding reads a response that has one vector, given the paths of the vector and of the token count.
func DecodeSingleEmbedding(body gjson.Result, vector, tokens string) (llm.Reply, error) {
	r := llm.Reply{Finish: llm.Finished, Vectors: [][]float32{DecodeVector(body.Get(vector))}}
	r.Tokens.Input = IntAt(body, tokens)
	return r, RequireMember(body, vector)
}
