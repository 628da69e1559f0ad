package wire

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"github.com/tmaxmax/go-sse"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
)

// ErrUnfinished is a stream that closed without its protocol's end mark.
var ErrUnfinished = errors.New("the stream ended before the reply did")

// Done is the event with which chat completions end. It is the only one that is not JSON.
const Done = "[DONE]"

// Stream is a streamed response, and the reply that its events have built so far.
type Stream struct {
	Body io.Reader
	// OnEvent is called for each event, as a sign of life.
	OnEvent func()

	text, thoughts strings.Builder
	pieces         []piece
	calls          []*partialCall
	// begun is when the first tool call or refusal came.
	begun time.Time
}

// piece is a part of the text that a reader would see: where it ends, and when it came.
type piece struct {
	end int
	at  time.Time
}

type partialCall struct {
	index     int
	id, name  string
	arguments strings.Builder
}

// Events yields the data of each server-sent event. Done comes as a result whose Raw is that mark.
func (s *Stream) Events() iter.Seq2[gjson.Result, error] {
	return func(yield func(gjson.Result, error) bool) {
		for event, err := range sse.Read(s.Body, &sse.ReadConfig{MaxEventSize: MaxReplyBytes}) {
			s.OnEvent()
			data := strings.TrimSpace(event.Data)
			if err == nil && data == "" {
				continue
			}
			// Skipping an event that cannot be read could leave a hole in the answer.
			if err == nil && data != Done && !gjson.Valid(data) {
				err = fmt.Errorf("the stream has an event that is not JSON: %s", data)
			}
			if !yield(gjson.Parse(data), err) || err != nil {
				return
			}
		}
	}
}

// FirstToken returns when the answer began, with text or a tool call, or the zero time. Thoughts do not count.
func (s *Stream) FirstToken() time.Time {
	offset := eval.AnswerOffset(s.text.String())
	for _, p := range s.pieces {
		if p.end > offset && (s.begun.IsZero() || p.at.Before(s.begun)) {
			return p.at
		}
	}
	return s.begun
}

// Begin notes that the answer has begun with something other than its text.
func (s *Stream) Begin() {
	if s.begun.IsZero() {
		s.begun = time.Now()
	}
}

// BeginWith notes that the answer has begun if text has anything that a reader would see.
func (s *Stream) BeginWith(text string) {
	if strings.TrimSpace(text) != "" {
		s.Begin()
	}
}

// AddText adds a piece of the text.
func (s *Stream) AddText(text string) {
	if s.text.WriteString(text); strings.TrimSpace(text) != "" {
		s.pieces = append(s.pieces, piece{s.text.Len(), time.Now()})
	}
}

// AddThoughts adds a piece of the thoughts that come apart from the text.
func (s *Stream) AddThoughts(text string) { s.thoughts.WriteString(text) }

// StartCall begins the tool call at an index, unless it has begun. Some servers
// give every call the same index, so a new id makes a new call too.
func (s *Stream) StartCall(index int, id, name string) {
	s.Begin()
	call := s.call(index)
	if call == nil || id != "" && call.id != "" && id != call.id {
		call = &partialCall{index: index}
		s.calls = append(s.calls, call)
	}
	if call.id == "" {
		call.id = id
	}
	if call.name == "" {
		call.name = name
	}
}

// AddArguments adds a piece of a call's arguments. An index with no call is a tool that the server runs itself.
func (s *Stream) AddArguments(index int, text string) {
	if call := s.call(index); call != nil {
		call.arguments.WriteString(text)
	}
}

func (s *Stream) call(index int) *partialCall {
	for i := len(s.calls) - 1; i >= 0; i-- {
		if s.calls[i].index == index {
			return s.calls[i]
		}
	}
	return nil
}

// Reply returns the text, the thoughts and the tool calls so far.
func (s *Stream) Reply() llm.Reply {
	reply := llm.Reply{Text: s.text.String(), Thoughts: s.thoughts.String()}
	for _, call := range s.calls {
		arguments := Arguments(call.arguments.String())
		reply.ToolCalls = append(reply.ToolCalls, eval.ToolCall{ID: call.id, Name: call.name, Arguments: arguments})
	}
	return reply
}

// Failure returns the error for an event that reports one. status is what an unstreamed call would have got.
func (s *Stream) Failure(status int, body string) error {
	return &HTTPError{Status: status, Body: body, MidStream: len(s.pieces) > 0 || !s.begun.IsZero()}
}
