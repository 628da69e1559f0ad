// Package wire holds what the protocols share. A protocol turns a request into
// a body, and a response into a reply. It knows nothing of where the server is
// or how it authenticates, which is the host's part.
//
// The provider package adapts a request to the model before a protocol sees it: its
// Params hold the token cap and the temperature under the names to use, and its tool
// calls have ids. That package also classifies the errors, and masks the secrets in them.
package wire

import (
	"errors"
	"net/http"
	"strconv"

	"github.com/tidwall/gjson"

	"github.com/assay/assay/internal/llm"
)

// Request is an llm.Request that is ready to be encoded.
type Request struct {
	llm.Request
	Stream bool
	// StreamUsage asks a chat-completions server to end its stream with a count of tokens.
	StreamUsage bool
}

// Codec encodes and decodes one kind of call to one model.
type Codec interface {
	// Encode returns the path under the host's address to post to, and the body for Marshal.
	Encode(r *Request) (path string, body any, err error)
	Decode(body gjson.Result) (llm.Reply, error)
}

// Protocol is a Codec for chat, whose replies can be streamed.
type Protocol interface {
	Codec
	// DecodeStream reads a stream to its end mark. A stream that lacks the mark is an error.
	DecodeStream(s *Stream) (llm.Reply, error)
}

// ModelError is a reply whose finish reason says that the model failed, such as MALFORMED_RESPONSE.
type ModelError struct{ Reason string }

// Error names the finish reason.
func (f *ModelError) Error() string { return "the model gave no usable reply: " + f.Reason }

// SetFinishReason returns r with the server's finish reason, or an error if that reason is a failure.
func SetFinishReason(r llm.Reply, word string) (llm.Reply, error) {
	switch r.Finish, r.UnknownEnding = llm.ParseFinishReason(word); r.Finish {
	case llm.ServerFailed:
		return llm.Reply{}, &HTTPError{Status: http.StatusBadGateway, Body: "it ended with " + strconv.Quote(word), MidStream: true}
	case llm.ModelFailed:
		return llm.Reply{}, &ModelError{Reason: word}
	default:
		return r, nil
	}
}

// ErrExpired is the result of a request that its batch did not process in time.
var ErrExpired = errors.New("the request expired in its batch")
