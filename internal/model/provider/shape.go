package provider

import (
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/model"
	"github.com/assay/assay/internal/model/provider/wire"
)

// quirks is the set of things that a model rejects.
type quirks uint32

const (
	noTemperature quirks = 1 << iota
	noSchema
	noMaxTokens
	noMaxCompletionTokens
)

var (
	// OpenAI's reasoning models take neither a temperature nor max_tokens.
	reasoningGPT = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(o\d|gpt-[5-9])`) })
	// Claude takes no temperature after 4.6.
	recentClaude = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^claude-[a-z]+-(4-[7-9](-|$)|[5-9])`) })
)

// knownQuirks spares the best-known models a first, rejected call. Any other model's are learnt from its answers.
func knownQuirks(e model.Endpoint) quirks {
	if reasoningGPT().MatchString(e.Model) || recentClaude().MatchString(e.Model) {
		return noTemperature
	}
	return 0
}

// shape fits a request to the model. It also returns the quirks that could still get it rejected.
func (c *client) shape(r model.Request, known quirks) (_ model.Request, open quirks) {
	if r.Embed != nil {
		return r, 0
	}
	params := make(map[string]any, len(r.Params)+2)
	for name, value := range r.Params {
		// A null takes a default away.
		if value != nil && !slices.Contains(model.TokenCapNames[:], name) {
			params[name] = value
		}
	}
	if _, own := r.Params["temperature"]; r.Greedy && !own && known&noTemperature == 0 {
		params["temperature"] = 0
		open |= noTemperature
	}
	if name, value, quirk := c.tokenCap(&r, known); value != nil {
		params[name] = value
		open |= quirk &^ known
	}
	if known&noSchema != 0 || len(r.Schema) == 0 {
		r.Schema = nil
	} else {
		open |= noSchema
	}
	r.Params, r.Messages = params, withCallIDs(r.Messages)
	return r, open
}

// tokenCap returns the cap under the name that this model knows it by, so that
// one suite serves every provider, and the quirk of rejecting that name.
func (c *client) tokenCap(r *model.Request, known quirks) (name string, value any, quirk quirks) {
	limit, given := r.TokenCap()
	switch {
	case given != "":
		value = r.Params[given]
	case limit > 0:
		value = limit
	case c.endpoint.API == model.Anthropic:
		value = model.DefaultMaxTokens
	}
	switch c.endpoint.API {
	case model.Anthropic:
		return "max_tokens", value, 0
	case model.Google:
		return "maxOutputTokens", value, 0
	}
	// Compatible servers start with the older name, since some ignore the newer one in silence.
	newer := given == "max_completion_tokens" ||
		given != "max_tokens" && (c.endpoint.Builtin && c.endpoint.BaseURL == "" || reasoningGPT().MatchString(c.endpoint.Model))
	if known&noMaxCompletionTokens == 0 && (newer || known&noMaxTokens != 0) {
		return "max_completion_tokens", value, noMaxCompletionTokens
	}
	return "max_tokens", value, noMaxTokens
}

// blame returns the quirk among open that a rejection points to, or 0.
func (c *client) blame(err error, open quirks) quirks {
	refusal, ok := errors.AsType[*wire.Refusal](err)
	if !ok {
		return 0
	}
	invalid := refusal.Status == http.StatusBadRequest || refusal.Status == http.StatusUnprocessableEntity
	// Small servers also answer 500 or 501 to what they have not implemented.
	if !invalid && refusal.Status != http.StatusInternalServerError && refusal.Status != http.StatusNotImplemented {
		return 0
	}
	text := strings.ToLower(message(refusal))
	unknownField := mentions(text, "support", "unrecognized", "unknown", "unexpected", "not permitted", "not allowed", "instead")
	switch {
	case open&noTemperature != 0 && mentions(text, "temperature"):
		return noTemperature
	case open&noMaxTokens != 0 && unknownField && mentions(text, "max_tokens"):
		return noMaxTokens
	case open&noMaxCompletionTokens != 0 && unknownField && mentions(text, "max_completion_tokens"):
		return noMaxCompletionTokens
	case mentions(text, "response_format", "schema", "output_config", "structured output", "json mode", "grammar"):
		return open & noSchema
	case invalid && !c.endpoint.Builtin && !c.takesSchema.Load():
		// A compatible server may not say what it dislikes, and a schema is the likeliest.
		return open & noSchema
	}
	return 0
}

func mentions(text string, words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(text, word) })
}

// withCallIDs gives ids to the tool calls of a written conversation that has
// none, and pairs each result that names no call with the oldest open one.
func withCallIDs(messages []eval.Message) []eval.Message {
	if !slices.ContainsFunc(messages, func(m eval.Message) bool { return len(m.ToolCalls) > 0 }) {
		return messages
	}
	messages = slices.Clone(messages)
	var unanswered []string
	for i := range messages {
		m := &messages[i]
		m.ToolCalls = slices.Clone(m.ToolCalls)
		for j := range m.ToolCalls {
			if m.ToolCalls[j].ID == "" {
				m.ToolCalls[j].ID = fmt.Sprintf("call_%d_%d", i, j)
			}
			unanswered = append(unanswered, m.ToolCalls[j].ID)
		}
		if m.Role == "tool" && m.ToolCallID == "" && len(unanswered) > 0 {
			m.ToolCallID = unanswered[0]
		}
		unanswered = slices.DeleteFunc(unanswered, func(id string) bool { return id == m.ToolCallID })
	}
	return messages
}
