package provider

import (
	"fmt"
	"slices"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/llm/provider/anthropic"
	"github.com/assay/assay/internal/llm/provider/wire"
)

// adaptRequest changes a request to avoid the model's known quirks. It also returns the protocol to send it
// in, and the suspects: the quirks that could explain a rejection of the adapted request.
func (c *client) adaptRequest(r llm.Request, known quirks, stream bool) (_ wire.Request, api llm.API, suspects quirks) {
	api, suspects = c.chooseAPI(&r, known)
	params := make(map[string]any, len(r.Params)+2)
	for name, value := range r.Params {
		// A null removes a default.
		if value != nil && !slices.Contains(llm.TokenCapNames[:], name) {
			params[name] = value
		}
	}
	if _, own := r.Params["temperature"]; r.Greedy && !own && known&noTemperature == 0 {
		params["temperature"] = 0
		suspects |= noTemperature
	}
	if name, value, quirk := c.tokenCapParam(&r, api, known); value != nil {
		params[name] = value
		suspects |= quirk &^ known
	}
	// OpenAI sends it unasked. Other hosts of its models may not, and models that do not reason refuse the request for it.
	if _, own := r.Params["include"]; api == llm.Responses && r.KeepReasoning && c.reasoningGPT && !own {
		params["include"] = []any{"reasoning.encrypted_content"}
	}
	if known&noSchema != 0 || len(r.Schema) == 0 {
		r.Schema = nil
	} else {
		suspects |= noSchema
	}
	limit, _ := r.TokenCap()
	r.Params, r.Messages = params, withCallIDs(r.Messages)
	adapted := wire.Request{Request: r}
	adapted.Stream = stream || known&noUnstreamed != 0 || api == llm.Anthropic && limit > anthropic.MaxUnstreamedTokens
	switch {
	case !adapted.Stream:
		suspects |= noUnstreamed
	case api == llm.OpenAI && known&noStreamUsage == 0:
		adapted.StreamUsage = true
		suspects |= noStreamUsage
	}
	return adapted, api, suspects
}

// tokenCapParam returns the token cap under this model's name for it, so that one suite works with
// every provider. quirk is the one that a rejection of that name would show.
func (c *client) tokenCapParam(r *llm.Request, api llm.API, known quirks) (name string, value any, quirk quirks) {
	limit, given := r.TokenCap()
	switch {
	case given != "":
		value = r.Params[given]
	case limit > 0:
		value = limit
	case api == llm.Anthropic:
		value = llm.DefaultMaxTokens
	}
	switch api {
	case llm.Anthropic:
		return "max_tokens", value, 0
	case llm.Google:
		return "maxOutputTokens", value, 0
	case llm.Converse:
		return "maxTokens", value, 0
	case llm.Responses:
		return "max_output_tokens", value, 0
	}
	// Compatible servers start with the older name, since some silently ignore the newer one.
	acceptsNewerName := c.isFirstParty() && c.endpoint.BaseURL == "" || c.reasoningGPT
	useNewerName := given == "max_completion_tokens" || given != "max_tokens" && acceptsNewerName
	if known&noMaxCompletionTokens == 0 && (useNewerName || known&noMaxTokens != 0) {
		return "max_completion_tokens", value, noMaxCompletionTokens
	}
	return "max_tokens", value, noMaxTokens
}

// withCallIDs gives an id to each tool call in a conversation that lacks one. A tool
// result with no id is paired with the oldest unanswered call.
func withCallIDs(messages []eval.Message) []eval.Message {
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
