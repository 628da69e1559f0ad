package target

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/tmaxmax/go-sse"

	"github.com/assay/assay/internal/subprocess"
)

const (
	doneMark      = "[DONE]"
	byteOrderMark = "\uFEFF"
)

// stream is a reply that came as server-sent events.
type stream struct {
	events []event
	// done is set if [DONE] ended the stream.
	done bool
	// readErr is the error that ended the reading early, if one did.
	readErr error
	// incompleteEvent is set if the body ends before its last event does.
	incompleteEvent bool
	// strayLines are the lines that belong to no event, and that a browser would silently ignore.
	strayLines []string
}

func isDone(data string) bool { return strings.Trim(data, "\" \n") == doneMark }

// startsWithField reports whether a line is one of an event's, or a comment.
func startsWithField(line string) bool {
	name, _, _ := strings.Cut(line, ":")
	return slices.Contains([]string{"data", "event", "id", "retry", ""}, name)
}

// startsLikeStream looks at the first line of a body, and consumes nothing.
func startsLikeStream(body *bufio.Reader) bool {
	for n := 1; ; n++ {
		head, err := body.Peek(n)
		line := strings.TrimLeft(strings.TrimPrefix(string(head), byteOrderMark), "\r\n")
		if err != nil || len(line) >= len("event:") {
			return strings.Contains(line, ":") && startsWithField(line)
		}
	}
}

// readStream reads events up to [DONE] or the end of the body, noting how long after began each one came.
func readStream(body io.Reader, began time.Time) *stream {
	s := &stream{}
	for e, err := range sse.Read(body, &sse.ReadConfig{MaxEventSize: 2 * subprocess.MaxOutput}) {
		if err != nil {
			s.readErr = err
			break
		}
		if s.done = isDone(e.Data); s.done {
			break
		}
		s.events = append(s.events, newEvent(e.Type, e.Data, time.Since(began)))
	}
	return s
}

// scanIgnoredLines finds what the parser silently ignores, as the standard requires: stray lines and an incomplete last event.
func (s *stream) scanIgnoredLines(body string) {
	body = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(strings.TrimPrefix(body, byteOrderMark))
	for line := range strings.Lines(body) {
		data, isData := strings.CutPrefix(line, "data:")
		switch {
		case line == "\n":
			s.incompleteEvent = false
		case isData && isDone(data):
			s.done = true // many servers leave out the blank line after it
			return
		case strings.TrimSpace(line) == "" || line[0] == ':':
		case startsWithField(strings.TrimSuffix(line, "\n")):
			s.incompleteEvent = true
		case !strings.HasSuffix(line, "\n") && !strings.HasPrefix(line, "{"):
			s.incompleteEvent = true // cut within the field's name
		default:
			s.strayLines = append(s.strayLines, line)
		}
	}
}

// isRealStream distinguishes a stream from text that only resembles one. declared says that the
// Content-Type is that of a stream, which many services also use for plain text.
func (s *stream) isRealStream(body string, declared bool) bool {
	withData := slices.DeleteFunc(slices.Clone(s.events), func(e event) bool { return e.data == "" })
	switch {
	case s.done || len(withData) > 1:
		return true
	case declared:
		return len(withData) == 1 || strings.TrimSpace(body) == "" || startsLikeStream(bufio.NewReader(strings.NewReader(body)))
	}
	return len(withData) == 1 &&
		(withData[0].json.IsObject() || len(s.strayLines) == 0 && !s.incompleteEvent || strings.Contains(body, "\n\ndata:"))
}

// check returns an error if the stream failed or is missing a part, whatever its format.
func (s *stream) check(show func(event) string) error {
	for _, e := range s.events {
		if e.isError() {
			return fmt.Errorf("the stream reported an error: %s", show(e))
		}
	}
	if s.readErr != nil {
		return fmt.Errorf("the stream was cut off after event %d: %w", len(s.events), s.readErr)
	}
	inJSON := slices.ContainsFunc(s.events, func(e event) bool { return e.mayHoldAnswer() && e.json.IsObject() })
	for _, line := range s.strayLines {
		if !inJSON {
			return errors.New(`the stream has a line that is not part of an event; start every line of the text with "data: "`)
		}
		// In a stream of JSON, a field that the standard does not know cannot be part of the answer.
		if name, _, isField := strings.Cut(line, ":"); !isField || strings.ContainsAny(name, ` {"`) || name == "error" {
			return fmt.Errorf("the stream has a line that is not part of an event: %s", show(event{data: line}))
		}
	}
	if s.incompleteEvent {
		return errors.New("the stream ended in the middle of an event; an event ends with a blank line")
	}
	return nil
}
