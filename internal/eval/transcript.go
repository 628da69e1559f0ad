package eval

import (
	"errors"
	"fmt"
)

// ParseTranscript reads the trace of a recorded run from a JSON value: chat messages, in OpenAI's or Anthropic's form.
func ParseTranscript(value any) (Trace, error) {
	turns, _ := value.([]any)
	if len(turns) == 0 {
		return nil, errors.New("the transcript is not a list of chat messages")
	}
	var messages []Message
	for i, turn := range turns {
		read, err := parseTurn(turn)
		if err != nil {
			return nil, fmt.Errorf("message %d of the transcript %s", i+1, asProblem(err).Cause)
		}
		messages = append(messages, read...)
	}
	return TraceOf(messages), nil
}
