package fakellm

import (
	"net/http"
	"strings"

	"github.com/assay/assay/internal/lazy"
	"github.com/assay/assay/internal/llm"
)

var (
	reasonsByDefault = lazy.Regexp(`^gpt-(5\.6|6)`)
	onlyInResponses  = lazy.Regexp(`^(gpt-|o\d).*-(pro|codex)`)
)

// providerRejection returns what the real provider answers to a call that breaks one of its rules, or nil.
func providerRejection(c Call) *Reply {
	invalid := func(text string) *Reply { return &Reply{Status: http.StatusBadRequest, Text: text} }
	version := c.Header.Get("Anthropic-Version") + c.Body.Get("anthropic_version").Str
	switch {
	case c.API == llm.Anthropic && version == "":
		return invalid("anthropic-version: header is required")
	case c.API == llm.Anthropic && version == "2026-10-21" && c.Temperature().Exists():
		return invalid("temperature: Extra inputs are not permitted")
	case c.API == llm.Anthropic && c.MaxTokens > 21_333 && !c.Stream && c.Batch == "":
		return invalid("Streaming is required for operations that may take longer than 10 minutes.")
	case c.API == llm.OpenAI && onlyInResponses().MatchString(c.Model):
		return &Reply{Status: http.StatusNotFound, Text: "This model is only supported in v1/responses and not in v1/chat/completions."}
	case c.API == llm.OpenAI && c.Tools != nil && reasonsByDefault().MatchString(c.Model) && c.Body.Get("reasoning_effort").Str != "none":
		return invalid("Function tools with reasoning_effort are not supported for " + c.Model + " in /v1/chat/completions. " +
			"To use function tools, use /v1/responses or set reasoning_effort to 'none'.")
	case c.API == llm.Google && strings.HasPrefix(c.Path, "/v1/models/") && strings.HasSuffix(c.Model, "-preview"):
		return &Reply{Status: http.StatusNotFound, Text: "models/" + c.Model + " is not found for API version v1"}
	}
	return nil
}
