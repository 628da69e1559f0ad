// Package catalog turns the model names of a suite into endpoints and prices.
// It makes no call and reads no key, so a dry run can use it anywhere.
package catalog

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/secret"
)

type suiteCatalog struct {
	providers map[string]llm.Provider
	prices    map[string]llm.Price
	resolved  sync.Map // name → llm.Endpoint
}

// New returns the catalog for a suite with these providers and prices. Either may be nil.
func New(providers map[string]llm.Provider, prices map[string]llm.Price) llm.Catalog {
	return &suiteCatalog{providers: providers, prices: prices}
}

func (c *suiteCatalog) Resolve(name string) (llm.Endpoint, error) {
	if known, ok := c.resolved.Load(name); ok {
		return known.(llm.Endpoint), nil
	}
	providerName, wireName := splitModelName(name)
	settings, defined := c.providers[providerName]
	builtin, known := services[providerName]
	if wireName == "" || strings.TrimSpace(name) != name || !defined && !known {
		return llm.Endpoint{}, c.unknownProviderError(name)
	}
	if string(settings.API) == llm.Google.SuiteName() {
		settings.API = llm.Google
	}
	e := llm.Endpoint{ProviderName: providerName, Provider: settings, WrittenURL: settings.BaseURL, Model: wireName}
	e.BaseModel = cmp.Or(settings.Deployments[wireName], wireName)
	e.Family = modelFamily(e.BaseModel)
	// A suite that gives a built-in name another base_url defines a server of its own, which must not get the built-in provider's key.
	e.Builtin = known && settings.BaseURL == "" && (settings.API == "" || slices.Contains(builtin.apis, settings.API))
	if known && (e.Builtin || builtin.Cloud == "") {
		e.API = cmp.Or(settings.API, builtin.defaultAPI(e.Family))
	}
	e.IsReasoning = isReasoningModel(e)
	source, unset := "providers."+providerName+".base_url", error(nil)
	if e.Builtin {
		e.Service = builtin.Service
		e.BaseURL, source = builtin.urlFromEnv()
	} else if e.BaseURL, unset = new(secret.Set).Expand(settings.BaseURL); unset != nil {
		// Only a call needs the variable, so Dial is the one to report it.
		e.BaseURL = settings.BaseURL
	}
	if err := checkSettings(e); err != nil {
		return llm.Endpoint{}, err
	}
	if e.BaseURL = strings.TrimSpace(e.BaseURL); unset == nil {
		if err := checkURL(e, source); err != nil {
			return llm.Endpoint{}, err
		}
	}
	c.resolved.Store(name, e)
	return e, nil
}

// splitModelName separates the provider from the name that is sent to the server, which may hold
// slashes of its own. The provider is "" when the name does not imply one.
func splitModelName(name string) (provider, wireName string) {
	if provider, wireName, ok := strings.Cut(name, "/"); ok {
		return provider, wireName
	}
	switch {
	case strings.HasPrefix(name, "claude-"):
		return string(llm.Anthropic), name
	case strings.HasPrefix(name, "gemini-"):
		return string(llm.Google), name
	case modelFamily(name) == "gpt", strings.HasPrefix(name, "text-embedding-3"), strings.HasPrefix(name, "text-embedding-ada"):
		return string(llm.OpenAI), name
	}
	return "", name
}

func (c *suiteCatalog) unknownProviderError(name string) error {
	builtin := slices.DeleteFunc(slices.Sorted(maps.Keys(services)), func(name string) bool {
		_, defined := c.providers[name]
		return defined
	})
	known := slices.Concat(slices.Sorted(maps.Keys(c.providers)), builtin)
	return problem.New(fmt.Sprintf("model %q belongs to no known provider", name),
		fmt.Sprintf("write it as PROVIDER/MODEL with one of %s, or define its server under providers:",
			strings.Join(known, ", ")))
}

// checkSettings refuses a provider whose settings are incomplete or contradictory.
func checkSettings(e llm.Endpoint) error {
	invalid := func(cause, fix string) error {
		return problem.AtKey("providers."+e.ProviderName, fmt.Sprintf("provider %q %s", e.ProviderName, cause), fix)
	}
	builtin, known := services[e.ProviderName]
	if !known && e.API == "" && e.WrittenURL == "" {
		if nearest := eval.Nearest(e.ProviderName, slices.Sorted(maps.Keys(services))); nearest != "" {
			return invalid("is not a built-in one, and has no api or base_url", fmt.Sprintf("did you mean %q?", nearest))
		}
	}
	switch {
	case known && !e.Builtin && e.WrittenURL == "":
		return invalid(fmt.Sprintf("does not speak the protocol %q", e.API.SuiteName()),
			fmt.Sprintf("leave api out to use %q, or add the base_url of a server that does", builtin.apis[0].SuiteName()))
	case e.API == "":
		return invalid("does not say which protocol it speaks", "add api: openai, or responses, anthropic, gemini or converse")
	case !e.Builtin && e.WrittenURL == "":
		return invalid("has no base_url", "add one, such as http://127.0.0.1:8080/v1")
	case e.Project != "" && e.Cloud != llm.Vertex:
		return invalid("has a project, which only the built-in vertex takes", "remove it")
	case e.Region != "" && e.Cloud != llm.Vertex && e.Cloud != llm.Bedrock:
		return invalid("has a region, which only the built-in bedrock and vertex take", "remove it")
	case len(e.TokenCommand) > 0 && e.APIKeyEnv != "":
		return invalid("has both api_key_env and token_command", "keep one; a gateway's second key can go under headers")
	}
	return nil
}

// checkURL refuses an address that no call could reach. source says where it came from.
func checkURL(e llm.Endpoint, source string) error {
	if _, ok := eval.ParseHTTPURL(e.BaseURL); ok || e.Builtin && e.BaseURL == "" {
		return nil
	}
	// The URL stays out of the message: it may hold a password.
	fix := "write it in full, such as http://127.0.0.1:8080/v1"
	if strings.HasPrefix(e.BaseURL, "$") {
		fix = "put braces around a variable's name, as in ${GATEWAY_URL}"
	}
	return problem.AtKey("providers."+e.ProviderName, source+" is not an http or https URL", fix)
}
