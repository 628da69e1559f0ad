// Package llm defines the types for calling a model: requests, replies, errors, endpoints and prices. Its subpackages
// hold the clients (provider), the known models (catalog) and the steps around a call (pipeline).
package llm

import (
	"context"
	"strconv"
	"time"

	"github.com/assay/assay/internal/eval"
)

// Asker calls a model. Every model call goes through one. It is safe for concurrent use.
type Asker interface {
	Ask(ctx context.Context, request Request) (Reply, error)
}

// Tool is a function that a model may ask to call.
type Tool struct {
	Name        string         `json:"name" required:"true" doc:"The name by which the model calls the function."`
	Description string         `json:"description,omitempty" doc:"Tells the model what the function does and when to call it."`
	Parameters  map[string]any `json:"parameters,omitempty" doc:"A JSON Schema for the function's arguments."`
}

// Request is one call to one model.
type Request struct {
	Model    string // as the suite names it
	System   string
	Messages []eval.Message
	Tools    []Tool
	// Params are the user's, sent as given. They override MaxTokens and Greedy.
	Params map[string]any
	// MaxTokens caps the reply, under whichever name the provider has for that. 0 means no cap.
	MaxTokens int
	// Greedy asks for temperature 0 if the model takes it.
	Greedy bool
	// Schema asks for JSON of this shape, where the provider has a mode for it.
	// It is text so that its properties keep their order.
	Schema []byte
	// Embed asks for the embeddings of these texts in place of a chat reply.
	Embed []string
	// KeepReasoning asks for Reply.Reasoning, since the reply will be a turn of later requests.
	KeepReasoning bool

	// The fields below are never sent. They tell the journal and the cache whether two equal requests are the same call.

	Role eval.Role
	// CaseID distinguishes the target calls of two cases with the same prompt. Judges
	// leave it empty, so that an identical request is paid for once.
	CaseID string
	// Repeat is the number of the repeat that the call belongs to.
	Repeat int
	// Original is set on a retry of a request whose reply was not usable, reworded or with a higher
	// token cap. It is the original request, and the two share one cache entry.
	Original *Request
	// Fresh bypasses the cache: the call neither reads it nor writes it.
	Fresh bool
	// Resumption numbers the resumptions of a run, and is 0 before the first. Above 0, the call
	// is sent again if the journal has a reply that is not usable.
	Resumption int
	// Usable says whether a reply may be cached. nil accepts any that finished.
	Usable func(Reply) bool
	// Screening marks a cascade's call to its small model, whose cost counts against the saving.
	Screening bool
}

// DefaultMaxTokens is the token cap of a request that needs one and has none.
// Anthropic requires a cap, and so does a run with a cost cap.
const DefaultMaxTokens = 4096

// TokenCapNames are the names under which Params may cap the reply.
var TokenCapNames = [...]string{"max_tokens", "max_completion_tokens", "max_output_tokens", "maxOutputTokens", "maxTokens"}

// TokenCap returns the most tokens that the reply may have, or 0 if there is no cap.
// param is the name under which Params set the cap, if they did.
func (r *Request) TokenCap() (limit int, param string) {
	for _, name := range TokenCapNames {
		if value := r.Params[name]; value != nil {
			number, _ := strconv.ParseFloat(eval.Text(value), 64)
			return max(0, int(number)), name
		}
	}
	return r.MaxTokens, ""
}

// Attachments returns the images and PDFs of every message.
func (r *Request) Attachments() (all []*eval.Attachment) {
	for _, m := range r.Messages {
		for _, part := range m.Parts {
			if part.Attachment != nil {
				all = append(all, part.Attachment)
			}
		}
	}
	return all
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
	// Thoughts is the reasoning that the server sent separately from the text.
	Thoughts  string          `json:"thoughts,omitempty"`
	ToolCalls []eval.ToolCall `json:"tool_calls,omitempty"`
	// Reasoning goes into the Message that repeats this reply. Use it only if the request had KeepReasoning.
	Reasoning *eval.Reasoning `json:"reasoning,omitempty"`
	Vectors   [][]float32     `json:"vectors,omitempty"`
	Finish    Finish          `json:"finish"`
	// UnknownEnding is a finish reason that assay does not know; see eval.Output. Such a reply counts as Finished.
	UnknownEnding string `json:"unknown_ending,omitempty"`
	Tokens        Tokens `json:"tokens"`
	// Masked marks a reply in which a credential was hidden.
	Masked bool `json:"masked,omitzero"`
	// Uncounted marks a reply whose server reported no token counts, or only that of the input.
	Uncounted bool `json:"uncounted,omitzero"`
	// ReportedUSD is what the server itself said that the call cost, or nil if it did not say.
	ReportedUSD *float64 `json:"reported_usd,omitempty"`
	// CostUSD is the call's list price, or nil where that is unknown.
	CostUSD *float64 `json:"cost_usd,omitempty"`
	// Latency is the duration of the attempt that succeeded, without any wait before it. It is 0 for a reply from the cache or a batch.
	Latency time.Duration `json:"-"`
	// FirstToken is how long that attempt took to stream its first token, or 0 if it was not streamed.
	FirstToken time.Duration `json:"-"`
	// RateLimit is what the reply's headers said of the account's rate limit.
	RateLimit RateLimit `json:"-"`
}

// PlannedCall is a call that a run would make, for an estimate.
type PlannedCall struct {
	Request Request
	// Conditional marks a call that is made only for some replies or scores, which are not known yet.
	Conditional bool
	// Times, above 1, makes this stand for so many calls.
	Times int
	// UnknownOutputs counts the replies and tool results, not known yet, that the request will contain. With Times, it is their mean.
	UnknownOutputs int
}
