package fakellm

import (
	"cmp"
	"context"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/tidwall/gjson"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
)

// Call is a request in any of the wire formats, parsed.
type Call struct {
	API      llm.API
	Model    string
	System   string
	Messages []eval.Message // without the system prompt
	Tools    []string       // their names
	Schema   string         // the structured-output schema, as sent
	// MaxTokens is the token cap under any of its names, or 0.
	MaxTokens int
	Embed     []string
	Stream    bool
	// Path is the request's, as it was sent and with its query.
	Path string
	// Body is the whole request, for what the fields above leave out.
	Body   gjson.Result
	Header http.Header
	// Batch is the id of the batch that carried the call, or "".
	Batch string
}

// Prompt returns the last message's text.
func (c Call) Prompt() string {
	if len(c.Messages) == 0 {
		return ""
	}
	return c.Messages[len(c.Messages)-1].Content
}

// Text returns the system prompt and every message, one after another.
func (c Call) Text() string {
	parts := []string{c.System}
	for _, m := range c.Messages {
		parts = append(parts, m.Content)
	}
	return strings.TrimPrefix(strings.Join(parts, "\n"), "\n")
}

// Key returns the API key that the call carried, in whichever header.
func (c Call) Key() string {
	return cmp.Or(c.Header.Get("X-Api-Key"), c.Header.Get("Api-Key"), c.Header.Get("X-Goog-Api-Key"),
		strings.TrimPrefix(c.Header.Get("Authorization"), "Bearer "))
}

// Temperature returns the temperature, which may not exist.
func (c Call) Temperature() gjson.Result {
	return c.Body.Get(map[llm.API]string{llm.Google: "generationConfig.", llm.Converse: "inferenceConfig."}[c.API] + "temperature")
}

// Reply is what the server does with a call. The zero value is an empty answer.
type Reply struct {
	// Text is the answer, or with Status the error's message.
	Text      string
	ToolCalls []eval.ToolCall
	// Thinking is reasoning that precedes the answer and is not part of it.
	Thinking string
	// Signature signs or encrypts the thinking, as each protocol does.
	Signature string
	Finish    llm.Finish // default: finished
	// Ending replaces the protocol's own word for Finish.
	Ending string
	// Vectors answers an embedding call. The default counts each text's letters.
	Vectors [][]float32
	// Tokens defaults to one for every four bytes, each way. NoUsage leaves the count out.
	Tokens  llm.Tokens
	NoUsage bool
	// CostUSD is what a chat-completions server says that the call cost.
	CostUSD *float64
	Delay   time.Duration
	Header  http.Header

	// Status makes the reply an HTTP error, with Code as the provider's name for it.
	Status     int
	Code       string
	RetryAfter string
	// Raw replaces the whole body.
	Raw string
	// Hangup cuts the connection. Stall never answers.
	Hangup, Stall bool
	// Midway is what happens to a stream after half of its events: a Delay, a Hangup, a
	// Stall, an error with a Status, or a clean close that leaves the rest Missing.
	Midway *Reply

	// In a batch, the result can also be left out, expire, or come twice.
	Missing, Expired, Twice bool
}

// Handler decides each reply. It is called from many goroutines.
type Handler func(Call) Reply

// Echo answers with the prompt.
func Echo(c Call) Reply { return Reply{Text: c.Prompt()} }

// Say always answers with text.
func Say(text string) Handler { return Script(Reply{Text: text}) }

// Script gives the replies in order, and then the last one for ever.
func Script(replies ...Reply) Handler {
	var calls atomic.Int64
	return func(Call) Reply { return replies[min(int(calls.Add(1)), len(replies))-1] }
}

// withDefaults fills in what the handler left unset.
func (r Reply) withDefaults(c Call) Reply {
	if r.Tokens == (llm.Tokens{}) {
		r.Tokens.Input = 1 + (len(c.Text())+len(strings.Join(c.Embed, "")))/4
		if c.Embed == nil {
			r.Tokens.Output = 1 + len(r.Text)/4
		}
	}
	if r.Finish == "" {
		r.Finish = llm.Finished
	}
	if r.Vectors == nil {
		for _, text := range c.Embed {
			vector := make([]float32, 32)
			for _, letter := range strings.ToLower(text) {
				vector[int(letter)%len(vector)]++
			}
			r.Vectors = append(r.Vectors, vector)
		}
	}
	return r
}

// AskerFunc makes an llm.Asker of a function, for a test that needs no server.
type AskerFunc func(ctx context.Context, request llm.Request) (llm.Reply, error)

// Ask calls f.
func (f AskerFunc) Ask(ctx context.Context, request llm.Request) (llm.Reply, error) {
	return f(ctx, request)
}
