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

// quirks is the set of things that a model or its server rejects. The ids of
// batched requests hold these bits, so a new one goes last.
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
	reasoningGPT = lazy.Regexp(`^(o\d|gpt-[5-9])`)
	// Claude takes no temperature after 4.6. Bedrock puts a region and a vendor before its name.
	recentClaude = lazy.Regexp(`(^|\.)claude-[a-z]+-(4-[7-9]($|[-@])|[5-9])`)
	// These hold on OpenAI's and Azure's own servers.
	responsesOnly  = lazy.Regexp(`^(o\d|gpt-[5-9]).*-(pro|codex|deep-research)($|-)|^codex-`)
	toolsResponses = lazy.Regexp(`^gpt-(5\.[6-9]|[6-9])`)
)

// isReasoningGPT reports whether a model is one of OpenAI's that take neither a temperature nor max_tokens.
func isReasoningGPT(name string) bool { return reasoningGPT().MatchString(name) }

// knownQuirks spares the best-known models a first, rejected call. Any other model's are learnt from its answers.
func knownQuirks(e llm.Endpoint) (known quirks) {
	if name := path.Base(e.BaseModel); isReasoningGPT(name) || recentClaude().MatchString(name) {
		known |= noTemperature
	}
	if e.Builtin && (e.ProviderName == "openai" || e.Cloud == llm.Azure) {
		if isReasoningGPT(e.BaseModel) {
			known |= noMaxTokens
		}
		if responsesOnly().MatchString(e.BaseModel) {
			known |= noChat
		}
		if toolsResponses().MatchString(e.BaseModel) {
			known |= noChatTools
		}
	}
	return known
}

// blame returns the quirk among open that a rejection points to, or 0.
func (c *client) blame(err error, open quirks) quirks {
	rejection, ok := errors.AsType[*wire.HTTPError](err)
	if !ok || rejection.MidStream {
		return 0
	}
	status, text := rejection.Status, strings.ToLower(message(rejection))
	invalid := status == http.StatusBadRequest || status == http.StatusUnprocessableEntity
	absent := status == http.StatusNotFound || status == http.StatusMethodNotAllowed || status == http.StatusNotImplemented
	switch {
	case open&(noChat|noChatTools) != 0 && (invalid || absent) &&
		mentions(text, "v1/responses", "responses api", "not a chat model", "chatcompletion operation does not work"):
		return open & (noChat | noChatTools)
	case open&noResponses != 0 && absent && !namesUnknownModel(rejection):
		return noResponses
	case !invalid && status != http.StatusInternalServerError && status != http.StatusNotImplemented:
		// Small servers also answer 500 or 501 to what they have not implemented.
		return 0
	}
	unknownField := mentions(text, "support", "unrecognized", "unknown", "unexpected", "not permitted", "not allowed", "instead")
	switch {
	case open&noTemperature != 0 && mentions(text, "temperature"):
		return noTemperature
	case open&noStreamUsage != 0 && mentions(text, "stream_options", "include_usage"):
		return noStreamUsage
	case open&noUnstreamed != 0 && demandsStream().MatchString(text):
		return noUnstreamed
	case open&noMaxTokens != 0 && unknownField && mentions(text, "max_tokens"):
		return noMaxTokens
	case open&noMaxCompletionTokens != 0 && unknownField && mentions(text, "max_completion_tokens"):
		return noMaxCompletionTokens
	case mentions(text, "response_format", "text.format", "schema", "output_config", "outputconfig", "textformat",
		"structured output", "json mode", "grammar"):
		return open & noSchema
	case invalid && !c.firstParty() && !c.takesSchema.Load():
		// A compatible server may not say what it dislikes, and a schema is the likeliest.
		return open & noSchema
	}
	return 0
}

var demandsStream = lazy.Regexp(`streaming is required|must (have|be|use|set) stream|only supports? stream|stream must be (set to )?true`)

// firstParty reports whether the server is the one whose makers define its protocol, and so says what it rejects.
func (c *client) firstParty() bool {
	return c.endpoint.Builtin && slices.Contains([]string{"openai", "anthropic", "google"}, c.endpoint.ProviderName)
}

func mentions(text string, words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(text, word) })
}
