// Package eval defines the types that every other package shares: cases, samples, scores, runs and the gate's rules.
// It also parses a case from a row's fields. Nothing in it opens a file, calls a model or uses the store.
package eval

import (
	"slices"
	"strings"

	"github.com/assay/assay/internal/problem"
)

// Message is one turn of a conversation.
type Message struct {
	Role       string     `json:"role"` // system, user, assistant or tool
	Content    string     `json:"content"`
	ToolCalls  []ToolCall `json:"tool_calls,omitempty"`
	ToolCallID string     `json:"tool_call_id,omitempty"`
	// Parts is the content in order if the message has an attachment, and otherwise nil. With Parts, Content holds only the text.
	Parts []Part `json:"-"`
	// Reasoning is set on a model's own turn in a live conversation or tool loop, if its provider wants any back.
	Reasoning *Reasoning `json:"-"`
}

// Case is one row of a dataset. Build it with NewCase, and treat it as
// read-only: goroutines share it.
type Case struct {
	ID string
	// Hash identifies the case's content: the bytes of its attachments, and every field for which
	// IsBookkeeping is false. Result.SameCase compares it.
	Hash string
	// Hashes covers the other fields that the suite reads. The job that runs the case fills it in.
	Hashes Hashes
	// Fields holds every field of the row as JSON has it: string, json.Number,
	// bool, nil, []any or map[string]any. expected_output appears as expected.
	Fields map[string]any
	// Messages is the input when that is a conversation, and otherwise nil.
	Messages   []Message
	Context    []string
	Tags       []string
	Difficulty string
	MustPass   bool
	Position   problem.Position
	// Trials has the rows of a case that was recorded several times, by their draw and starting with this one. They share its ID and Hash.
	Trials []*Case `json:"-"`

	inputFromTranscript bool

	// turns is the input with an *Attachment in place of each image and file. It and attachments are nil if there is no attachment.
	turns       []any
	attachments []*Attachment
}

// Has reports whether the case gives a field. An empty text, 0 and false are
// given; null is not.
func (c *Case) Has(field string) bool { return c.Fields[field] != nil }

// Text returns a field as text: a string as it is, anything else as JSON, and
// an absent field as "".
func (c *Case) Text(field string) string { return Text(c.Fields[field]) }

// Input returns the input as text; a conversation becomes its transcript. A case with no input gives its scenario or first turn.
func (c *Case) Input() string {
	if c.Messages == nil {
		return Text(c.StoredInput())
	}
	return Transcript(c.Messages)
}

// ExpectedAnswers returns the acceptable answers: each entry when expected is a list
// of plain values, and otherwise expected alone. It is nil when there is none.
func (c *Case) ExpectedAnswers() []string {
	expected := c.Fields["expected"]
	if expected == nil {
		return nil
	}
	list, _ := expected.([]any)
	if len(list) == 0 || slices.ContainsFunc(list, IsNested) {
		return []string{Text(expected)}
	}
	answers := make([]string, len(list))
	for i, entry := range list {
		answers[i] = Text(entry)
	}
	return answers
}

// Conversation returns the messages of a stored input, or nil if it is no conversation.
func Conversation(input any) []Message {
	if _, list := input.([]any); !list {
		return nil
	}
	c, err := NewCase(map[string]any{"input": input}, problem.Position{})
	if err != nil {
		return nil
	}
	return c.Messages
}

// InputText returns a stored input as Case.Input would.
func InputText(input any) string {
	if messages := Conversation(input); messages != nil {
		return Transcript(messages)
	}
	return Text(input)
}

// LastTurn returns the last message of a stored input. Lists of cases show it, since conversations often start
// alike. The conversation's attachments are named first, since a list cuts long texts short.
func LastTurn(input any) string {
	messages := Conversation(input)
	if len(messages) == 0 {
		return Text(input)
	}
	var words []string
	for _, m := range messages {
		for _, part := range m.Parts {
			if a := part.Attachment; a != nil {
				words = append(words, "["+strings.TrimSpace(a.Kind()+" "+a.Name)+"]")
			}
		}
	}
	last := messages[len(messages)-1]
	return strings.Join(append(words, textWithCalls(last.Content, last.ToolCalls, false)), " ")
}

// Transcript writes a conversation as "role: text" paragraphs.
func Transcript(messages []Message) string {
	turns := make([]string, len(messages))
	for i, m := range messages {
		turns[i] = m.Role + ": " + m.TextWithCalls()
	}
	return strings.Join(turns, "\n\n")
}
