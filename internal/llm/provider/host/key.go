package host

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
	"unicode"

	"github.com/assay/assay/internal/lazy"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/problem"
)

// A name in capitals can be printed. Anything else in api_key_env may be a key, pasted by mistake.
var variableName = lazy.Regexp(`^[A-Z_][A-Z0-9_]*$`)

// readCredential finds the endpoint's token command or key, if it has one.
func (h *Host) readCredential() error {
	e := h.endpoint
	if len(e.TokenCommand) > 0 {
		h.CredentialFix, h.authenticated = "check the token that token_command prints, and that it may use this model", true
		return h.useTokenCommand()
	}
	variables, optional := e.KeyVariables, e.KeyOptional || !e.Builtin
	if e.APIKeyEnv != "" {
		variables, optional = []string{e.APIKeyEnv}, false
	}
	found := slices.IndexFunc(variables, func(name string) bool { return getenv(name) != "" })
	switch {
	case found >= 0:
		return h.useKey(variables[found])
	case optional:
		if len(variables) > 0 {
			h.CredentialFix = "export this server's key in " + variables[0]
		}
		return nil
	case !variableName().MatchString(variables[0]):
		return problem.New(fmt.Sprintf("api_key_env of provider %q names no variable that is set", e.ProviderName),
			"give the name of a variable there, such as LOCAL_KEY, and export the key in it")
	}
	return problem.New(fmt.Sprintf("%s is not set, and provider %q reads its key from it", variables[0], e.ProviderName),
		"export "+strings.Join(variables, " or "))
}

// useKey puts a variable's key in the headers where the server looks for it.
func (h *Host) useKey(variable string) error {
	key := getenv(variable)
	if strings.ContainsFunc(key, unicode.IsControl) {
		return problem.New(variable+" has a line break or another control character inside it", "set it to the key alone")
	}
	h.Secrets.AddCredential(key)
	h.CredentialFix, h.authenticated = "check the key in "+variable+", and that it may use this model", true
	for _, name := range h.keyHeaders(variable) {
		if h.Header.Set(name, key); name == "Authorization" {
			h.Header.Set(name, "Bearer "+key)
		}
	}
	return nil
}

func (h *Host) keyHeaders(variable string) []string {
	switch e := h.endpoint; {
	case variable == "ANTHROPIC_AUTH_TOKEN", variable == "AZURE_OPENAI_AD_TOKEN":
	case e.Cloud == llm.Azure && e.API == llm.Anthropic:
		return []string{"Api-Key", "X-Api-Key"}
	case e.Cloud == llm.Azure:
		return []string{"Api-Key"}
	case e.Cloud == llm.Vertex, e.API == llm.Google:
		return []string{"X-Goog-Api-Key"}
	case e.API == llm.Anthropic && !h.isBedrockURL():
		// Anthropic takes either, and gateways read one or the other. Bedrock rejects a request that has both.
		return []string{"Authorization", "X-Api-Key"}
	}
	return []string{"Authorization"}
}

func (h *Host) isBedrockURL() bool {
	address, err := url.Parse(h.BaseURL)
	return err == nil && strings.HasPrefix(address.Hostname(), "bedrock-")
}

// credentialsProblem reports a cloud library's failure, whose message may run over many lines.
func credentialsProblem(cause string, err error, fix string) error {
	return problem.New(cause+": "+strings.Join(strings.Fields(err.Error()), " "), fix)
}
