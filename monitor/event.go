package monitor

import (
	"encoding/json"
	"slices"
	"time"
)

// Event is one request that the application answered.
type Event struct {
	// RequestID decides sampling, and the server scores each id once. If it is
	// empty, a random one is used.
	RequestID string
	// Input is what the user asked.
	Input string
	// Messages is a whole conversation. If it has any, it is sent in place of Input.
	Messages []Message
	// Output is what the application answered.
	Output string
	// Model names the model that answered. Optional.
	Model string
	// Context holds the retrieved passages that the answer should be based on. Optional.
	Context []string
	// Latency is how long the answer took. Zero means unknown.
	Latency time.Duration
	// Tags are labels to slice scores by. Optional.
	Tags []string
	// Time is when the request was answered. Zero means when it is recorded.
	Time time.Time
	// Force sends and scores the event whatever the sample rates are, as
	// after a user's thumbs-down.
	Force bool
}

// Message is one turn of a conversation.
type Message struct {
	// Role is "system", "user" or "assistant".
	Role string `json:"role"`
	// Content is the turn's text.
	Content string `json:"content"`
}

// snapshot returns a copy that the caller's later changes cannot reach.
func (e Event) snapshot() Event {
	e.Messages, e.Context, e.Tags = slices.Clone(e.Messages), slices.Clone(e.Context), slices.Clone(e.Tags)
	if e.Time.IsZero() {
		e.Time = time.Now()
	}
	return e
}

// size is the bytes of text that the event keeps alive.
func (e Event) size() int {
	n := len(e.RequestID) + len(e.Input) + len(e.Output) + len(e.Model)
	for _, m := range e.Messages {
		n += len(m.Role) + len(m.Content)
	}
	for _, passage := range e.Context {
		n += len(passage)
	}
	for _, tag := range e.Tags {
		n += len(tag)
	}
	return n
}

// encode returns the body of a POST to /v1/events.
func encode(events []Event) ([]byte, error) {
	type wire struct {
		RequestID string   `json:"request_id"`
		Input     any      `json:"input"`
		Output    string   `json:"output"`
		Model     string   `json:"model,omitempty"`
		Context   []string `json:"context,omitempty"`
		LatencyMS float64  `json:"latency_ms,omitempty"`
		Tags      []string `json:"tags,omitempty"`
		Time      string   `json:"time"`
		Force     bool     `json:"force,omitempty"`
	}
	rows := make([]wire, len(events))
	for i, e := range events {
		rows[i] = wire{
			RequestID: e.RequestID, Input: e.Input, Output: e.Output, Model: e.Model,
			Context: e.Context, Tags: e.Tags, Force: e.Force,
			LatencyMS: float64(e.Latency) / float64(time.Millisecond),
			Time:      e.Time.UTC().Format(time.RFC3339Nano),
		}
		if len(e.Messages) > 0 {
			rows[i].Input = e.Messages
		}
	}
	return json.Marshal(rows)
}
