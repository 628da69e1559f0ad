// Package llm defines how assay asks a model. It holds only the vocabulary:
// the clients, the prices and the layers around a call are its subpackages.
package llm

import (
	"context"
	"iter"
	"strconv"
	"time"

	"github.com/assay/assay/internal/eval"
)

// Asker is the one way to a model. It is safe for concurrent use.
type Asker interface {
	Ask(ctx context.Context, request Request) (Reply, error)
}

// AskerFunc makes an Asker of a function.
type AskerFunc func(ctx context.Context, request Request) (Reply, error)

// Ask calls f.
func (f AskerFunc) Ask(ctx context.Context, request Request) (Reply, error) { return f(ctx, request) }

// Tool is a function that a model may ask to call.
type Tool struct {
	Name        string         `json:"name" required:"true"`
	Description string         `json:"description,omitempty"`
	Parameters  map[string]any `json:"parameters,omitempty" doc:"A JSON Schema for the arguments."`
}

// Request is one question to one model.
type Request struct {
	Model    string // as the suite names it
	System   string
	Messages []eval.Message
	Tools    []Tool
	// Params are the user's, sent as given. They override MaxTokens and Greedy.
	Params map[string]any
	// MaxTokens caps the reply, under whichever name the provider has for that. 0 leaves it open.
	MaxTokens int
	// Greedy asks for temperature 0 if the model takes it.
	Greedy bool
	// Schema asks for JSON of this shape, where the provider has a mode for it.
	// It is text so that its properties keep their order.
	Schema []byte
	// Embed asks for the embeddings of these texts in place of a chat reply.
	Embed []string

	// The rest is never sent. It says whether two equal requests are the same call.

	Role eval.Role
	// CaseID keeps apart the target calls of two cases with the same prompt.
	// Judges leave it empty, so that an equal question is paid once.
	CaseID string
	Draw   int
	// First is the request that this one puts again, in other words or with more
	// room, because its reply was not usable. The two share a place in the cache.
	First *Request
	// Fresh keeps the call away from the cache, in both directions.
	Fresh bool
	// Redo, when above 0, asks anew if the journal's reply is not usable. Each
	// resumption of a run has its own number.
	Redo int
	// Usable says whether a reply may be cached. nil accepts any that finished.
	Usable func(Reply) bool
	// Screening marks a cascade's call to its small model, whose cost counts against the saving.
	Screening bool
}

// DefaultMaxTokens caps a reply that needs a cap and was given none: Anthropic
// demands one, and so does a run with a cost cap.
const DefaultMaxTokens = 4096

// TokenCapNames are the names under which Params may cap the reply.
var TokenCapNames = [...]string{"max_tokens", "max_completion_tokens", "max_output_tokens", "maxOutputTokens", "maxTokens"}

// TokenCap returns the most tokens that the reply may have, or 0 if that is
// open, and the name under which Params set it, if they did.
func (r *Request) TokenCap() (limit int, param string) {
	for _, name := range TokenCapNames {
		if value := r.Params[name]; value != nil {
			number, _ := strconv.ParseFloat(eval.Text(value), 64)
			return max(0, int(number)), name
		}
	}
	return r.MaxTokens, ""
}

// Attachments yields the images and PDFs of every message.
func (r *Request) Attachments() iter.Seq[*eval.Attachment] {
	return func(yield func(*eval.Attachment) bool) {
		for _, m := range r.Messages {
			for _, part := range m.Parts {
				if part.Attachment != nil && !yield(part.Attachment) {
					return
				}
			}
		}
	}
}

// Tokens counts a call's tokens. Input includes CacheRead and CacheWrite;
// Output includes reasoning.
type Tokens struct {
	Input      int `json:"input"`
	CacheRead  int `json:"cache_read,omitzero"`
	CacheWrite int `json:"cache_write,omitzero"`
	Output     int `json:"output"`
}

// Reply is a model's answer.
type Reply struct {
	// Text is as the server sent it, so it may begin with thoughts; see eval.SplitThoughts.
	Text string `json:"text"`
	// Thoughts are those that the server sent apart from the text.
	Thoughts  string          `json:"thoughts,omitempty"`
	ToolCalls []eval.ToolCall `json:"tool_calls,omitempty"`
	Vectors   [][]float32     `json:"vectors,omitempty"`
	Finish    Finish          `json:"finish"`
	// UnknownEnding is as in eval.Output. Such a reply counts as Finished.
	UnknownEnding string `json:"unknown_ending,omitempty"`
	Tokens        Tokens `json:"tokens"`
	// Masked marks a reply in which a credential was hidden.
	Masked bool `json:"masked,omitzero"`
	// Uncounted marks a reply whose server did not say how many tokens it took, or said so only of the input.
	Uncounted bool `json:"uncounted,omitzero"`
	// ReportedUSD is what the server itself said that the call cost, or nil if it did not say.
	ReportedUSD *float64 `json:"reported_usd,omitempty"`
	// CostUSD is the call's list price, or nil where that is unknown.
	CostUSD *float64 `json:"cost_usd,omitempty"`
	// Latency is the time of the attempt that succeeded, with no waiting in it.
	// It is 0 for a reply from the cache or a batch.
	Latency time.Duration `json:"-"`
	// FirstToken is how long that attempt took to stream its first token, or 0 if it was not streamed.
	FirstToken time.Duration `json:"-"`
	// RateLimit is what the reply's headers said of the account's rate limit.
	RateLimit RateLimit `json:"-"`
}

// Planned is a call that a run would make, for an estimate.
type Planned struct {
	Request Request
	// Maybe marks a call that depends on a reply or score not yet known.
	Maybe bool
}
