package bedrock

import (
	"cmp"
	"errors"
	"io"
	"net/http"
	"strings"

	"github.com/aws/smithy-go/eventstream"
	"github.com/tidwall/gjson"

	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/llm/provider/wire"
)

// DecodeStream reads a streamed reply, which comes in AWS's binary frames.
func (Converse) DecodeStream(s *wire.Stream) (llm.Reply, error) {
	var stopReason string
	var usage gjson.Result
	decoder := eventstream.NewDecoder()
	for stopReason == "" || !usage.Exists() {
		frame, err := decoder.Decode(s.Body, nil)
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return llm.Reply{}, err
		}
		s.OnEvent()
		event := gjson.ParseBytes(frame.Payload)
		if frameHeader(frame, ":message-type") != "event" {
			kind := cmp.Or(frameHeader(frame, ":exception-type"), frameHeader(frame, ":error-code"))
			return llm.Reply{}, s.EventError(errorStatus(kind), cmp.Or(event.Raw, frameHeader(frame, ":error-message"), kind))
		}
		switch index := int(event.Get("contentBlockIndex").Int()); frameHeader(frame, ":event-type") {
		case "contentBlockStart":
			if call := event.Get("start.toolUse"); isClientCall(call) {
				s.StartCall(index, call.Get("toolUseId").Str, call.Get("name").Str)
			}
		case "contentBlockDelta":
			s.AddThoughts(event.Get("delta.reasoningContent.text").Str)
			s.AddText(event.Get("delta.text").Str)
			s.AddArguments(index, event.Get("delta.toolUse.input").Str)
		case "messageStop":
			stopReason = event.Get("stopReason").Str
		case "metadata":
			usage = event.Get("usage")
		}
	}
	if stopReason == "" {
		return llm.Reply{}, wire.ErrUnfinished
	}
	return completeReply(s.Reply(), stopReason, usage)
}

func frameHeader(frame eventstream.Message, name string) string {
	if value := frame.Headers.Get(name); value != nil {
		return value.String()
	}
	return ""
}

// errorStatus returns the status that an exception in a stream would have had as the answer to a call.
func errorStatus(exception string) int {
	switch strings.ToLower(exception) {
	case "throttlingexception":
		return http.StatusTooManyRequests
	case "validationexception":
		return http.StatusBadRequest
	}
	return http.StatusInternalServerError
}
