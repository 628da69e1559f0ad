package wire

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"github.com/tmaxmax/go-sse"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
)

// ErrUnfinished is a stream that closed without its protocol's end mark.
var ErrUnfinished = errors.New("the stream ended before the reply did")

// DoneEvent is the event with which chat completions end. It is the only one that is not JSON.
const DoneEvent = "[DONE]"

// Stream is a streamed response, and the reply that its events have built so far.
type Stream struct {
	Body io.Reader
	// OnEvent is called for each event, so that the caller can reset its idle timeout.
	OnEvent func()
	// KeepReasoning is the request's.
	KeepReasoning bool

	text, thoughts strings.Builder
	chunks         []textChunk
	calls          []*partialCall
	// startedAt is when the first tool call or refusal came.
	startedAt time.Time
}

// textChunk is a part of the text that is not blank: its end offset, and when it arrived.
type textChunk struct {
	end int
	at  time.Time
}

type partialCall struct {
	index     int
	id, name  string
	arguments strings.Builder
}

// Events yields the data of each server-sent event. DoneEvent comes as a result with that text in Raw.
func (s *Stream) Events() iter.Seq2[gjson.Result, error] {
	return func(yield func(gjson.Result, error) bool) {
		for event, err := range sse.Read(s.Body, &sse.ReadConfig{MaxEventSize: MaxReplyBytes}) {
			s.OnEvent()
			data := strings.TrimSpace(event.Data)
			if err == nil && data == "" {
				continue
			}
			// Skipping an event that cannot be read could leave a hole in the answer.
			if err == nil && data != DoneEvent && !gjson.Valid(data) {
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
	for _, p := range s.chunks {
		if p.end > offset && (s.startedAt.IsZero() || p.at.Before(s.startedAt)) {
			return p.at
		}
	}
	return s.startedAt
}

// MarkStarted notes that the answer has begun with something other than its text.
func (s *Stream) MarkStarted() {
	if s.startedAt.IsZero() {
		s.startedAt = time.Now()
	}
}

// MarkStartedIfVisible notes that the answer has begun if text is not blank.
func (s *Stream) MarkStartedIfVisible(text string) {
	if strings.TrimSpace(text) != "" {
		s.MarkStarted()
	}
}

// AddText adds a piece of the text.
func (s *Stream) AddText(text string) {
	if s.text.WriteString(text); strings.TrimSpace(text) != "" {
		s.chunks = append(s.chunks, textChunk{s.text.Len(), time.Now()})
	}
}

// AddThoughts adds a piece of the thoughts that come separately from the text.
func (s *Stream) AddThoughts(text string) { s.thoughts.WriteString(text) }

// StartCall begins the tool call at an index, unless it has begun. Some servers
// give every call the same index, so a new id makes a new call too.
func (s *Stream) StartCall(index int, id, name string) {
	s.MarkStarted()
	call := s.findCall(index)
	if call == nil || id != "" && call.id != "" && id != call.id {
		call = &partialCall{index: index}
		s.calls = append(s.calls, call)
	}
	call.id, call.name = cmp.Or(call.id, id), cmp.Or(call.name, name)
}

// AddArguments adds a piece of a call's arguments. It ignores an index with no call, which is a server-side tool's.
func (s *Stream) AddArguments(index int, text string) {
	if call := s.findCall(index); call != nil {
		call.arguments.WriteString(text)
	}
}

func (s *Stream) findCall(index int) *partialCall {
	for _, call := range slices.Backward(s.calls) {
		if call.index == index {
			return call
		}
	}
	return nil
}

// Reply returns the text, the thoughts and the tool calls so far.
func (s *Stream) Reply() llm.Reply {
	reply := llm.Reply{Text: s.text.String(), Thoughts: s.thoughts.String()}
	for _, call := range s.calls {
		reply.ToolCalls = append(reply.ToolCalls, NewToolCall(call.id, call.name, call.arguments.String()))
	}
	return reply
}

// EventError returns the error for an event that reports one. status is what an unstreamed call would have got.
func (s *Stream) EventError(status int, body string) error {
	return &HTTPError{Status: status, Body: body, MidStream: len(s.chunks) > 0 || !s.startedAt.IsZero()}
}
