package provider

import (
	"errors"
	"net/http"
	"path"
	"slices"
	"strings"

	"github.com/assay/assay/internal/lazy"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/llm/provider/wire"
)

// quirks is a set of things that a model or its server rejects. The ids of batched requests hold these bits, so add a new one last.
type quirks uint32

const (
	noTemperature quirks = 1 << iota
	noSchema
	noMaxTokens
	noMaxCompletionTokens
	noChat      // only Responses serves the model
	noChatTools // chat completions take no tools while the model reasons
	noResponses
	noStreamUsage // stream_options
	noUnstreamed
)

var (
	// reasoningGPT matches OpenAI's models that take neither a temperature nor max_tokens.
	reasoningGPT = lazy.Regexp(`^(o\d|gpt-[5-9])`)
	// Claude takes no temperature after 4.6. Bedrock puts a region and a vendor before its name.
	recentClaude = lazy.Regexp(`(^|\.)claude-[a-z]+-(4-[7-9]($|[-@])|[5-9])`)
	// These two apply only on OpenAI's and Azure's own servers.
	responsesOnly      = lazy.Regexp(`^(o\d|gpt-[5-9]).*-(pro|codex|deep-research)($|-)|^codex-`)
	toolsNeedResponses = lazy.Regexp(`^gpt-(5\.[6-9]|[6-9])`)
)

// knownQuirks returns the quirks of the best-known models, which saves a rejected
// first call. Other models' are learnt from their errors.
func knownQuirks(e llm.Endpoint) (known quirks) {
	if name := path.Base(e.BaseModel); reasoningGPT().MatchString(name) || recentClaude().MatchString(name) {
		known |= noTemperature
	}
	if e.Builtin && (e.ProviderName == "openai" || e.Cloud == llm.Azure) {
		if reasoningGPT().MatchString(e.BaseModel) {
			known |= noMaxTokens
		}
		if responsesOnly().MatchString(e.BaseModel) {
			known |= noChat
		}
		if toolsNeedResponses().MatchString(e.BaseModel) {
			known |= noChatTools
		}
	}
	return known
}

// rejectedQuirk returns the quirk among suspects that explains an error, or 0.
func (c *client) rejectedQuirk(err error, suspects quirks) quirks {
	httpErr, ok := errors.AsType[*wire.HTTPError](err)
	if !ok || httpErr.MidStream {
		return 0
	}
	status, text := httpErr.Status, strings.ToLower(serverMessage(httpErr))
	invalid := status == http.StatusBadRequest || status == http.StatusUnprocessableEntity
	absent := status == http.StatusNotFound || status == http.StatusMethodNotAllowed || status == http.StatusNotImplemented
	switch {
	case suspects&(noChat|noChatTools) != 0 && (invalid || absent) &&
		containsAny(text, "v1/responses", "responses api", "not a chat model", "chatcompletion operation does not work"):
		return suspects & (noChat | noChatTools)
	case suspects&noResponses != 0 && absent && !isUnknownModel(httpErr):
		return noResponses
	case !invalid && status != http.StatusInternalServerError && status != http.StatusNotImplemented:
		// Small servers also answer 500 or 501 to what they have not implemented.
		return 0
	}
	unknownField := containsAny(text, "support", "unrecognized", "unknown", "unexpected", "not permitted", "not allowed", "instead")
	switch {
	case suspects&noTemperature != 0 && containsAny(text, "temperature"):
		return noTemperature
	case suspects&noStreamUsage != 0 && containsAny(text, "stream_options", "include_usage"):
		return noStreamUsage
	case suspects&noUnstreamed != 0 && streamRequiredText().MatchString(text):
		return noUnstreamed
	case suspects&noMaxTokens != 0 && unknownField && containsAny(text, "max_tokens"):
		return noMaxTokens
	case suspects&noMaxCompletionTokens != 0 && unknownField && containsAny(text, "max_completion_tokens"):
		return noMaxCompletionTokens
	case containsAny(text, "response_format", "text.format", "schema", "output_config", "outputconfig", "textformat",
		"structured output", "json mode", "grammar"):
		return suspects & noSchema
	case invalid && !c.isFirstParty() && !c.acceptsSchema.Load():
		// A compatible server may not say what it rejects, and the schema is the likeliest cause.
		return suspects & noSchema
	}
	return 0
}

var streamRequiredText = lazy.Regexp(`streaming is required|must (have|be|use|set) stream|` +
	`only supports? stream|stream must be (set to )?true`)

// isFirstParty reports whether the server belongs to the makers of its protocol. Those servers say what they reject.
func (c *client) isFirstParty() bool {
	return c.endpoint.Builtin && slices.Contains([]string{"openai", "anthropic", "google"}, c.endpoint.ProviderName)
}

func containsAny(text string, words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(text, word) })
}
