// Package catalog turns the model names of a suite into endpoints and prices.
// It makes no call and reads no key, so a dry run can use it anywhere.
package catalog

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/model"
)

// baseURLVariables has an entry for each built-in provider, whose name is also its API's.
var baseURLVariables = map[string]string{
	string(model.Anthropic): "ANTHROPIC_BASE_URL",
	string(model.OpenAI):    "OPENAI_BASE_URL",
	string(model.Google):    "GOOGLE_GEMINI_BASE_URL",
}

type directory struct {
	providers map[string]model.Provider
	prices    map[string]model.Price
	resolved  sync.Map // name → model.Endpoint
}

// New returns the directory of a suite with these providers and prices. Either may be nil.
func New(providers map[string]model.Provider, prices map[string]model.Price) model.Directory {
	return &directory{providers: providers, prices: prices}
}

func (d *directory) Resolve(name string) (model.Endpoint, error) {
	if known, ok := d.resolved.Load(name); ok {
		return known.(model.Endpoint), nil
	}
	providerName, wireName := split(name)
	settings, defined := d.providers[providerName]
	variable, builtin := baseURLVariables[providerName]
	if wireName == "" || strings.TrimSpace(name) != name || !defined && !builtin {
		return model.Endpoint{}, d.unknown(name)
	}
	endpoint := model.Endpoint{ProviderName: providerName, Provider: settings, Model: wireName, BaseModel: wireName, Family: family(wireName)}
	source := "providers." + providerName + ".base_url"
	if builtin {
		endpoint.API = cmp.Or(settings.API, model.API(providerName))
		// A suite that points a built-in name elsewhere defines a server of its
		// own, which must not be handed the built-in's key.
		endpoint.Builtin = settings.BaseURL == "" && endpoint.API == model.API(providerName)
	}
	if endpoint.Builtin {
		source, endpoint.BaseURL = variable, strings.TrimSpace(os.Getenv(variable))
	}
	if err := check(endpoint, source); err != nil {
		return model.Endpoint{}, err
	}
	d.resolved.Store(name, endpoint)
	return endpoint, nil
}

// split separates the provider from the name on the wire, which may hold
// slashes of its own. The provider is "" when the name does not tell.
func split(name string) (provider, wireName string) {
	if provider, wireName, ok := strings.Cut(name, "/"); ok {
		return provider, wireName
	}
	switch {
	case strings.HasPrefix(name, "claude-"):
		return string(model.Anthropic), name
	case strings.HasPrefix(name, "gemini-"):
		return string(model.Google), name
	case family(name) == "gpt", strings.HasPrefix(name, "text-embedding-3"), strings.HasPrefix(name, "text-embedding-ada"):
		return string(model.OpenAI), name
	}
	return "", name
}

func (d *directory) unknown(name string) error {
	known := slices.AppendSeq(slices.Collect(maps.Keys(baseURLVariables)), maps.Keys(d.providers))
	slices.Sort(known)
	return eval.Problem{
		Cause: fmt.Sprintf("model %q belongs to no known provider", name),
		Fix:   fmt.Sprintf("write it as PROVIDER/MODEL with one of %s, or define its server under providers:", strings.Join(slices.Compact(known), ", ")),
	}
}

// check refuses an endpoint that no call could reach. source says where its URL came from.
func check(e model.Endpoint, source string) error {
	key := "providers." + e.ProviderName
	if e.API != model.Anthropic && e.API != model.OpenAI && e.ProviderName != string(e.API) {
		return eval.Problem{Key: key, Cause: fmt.Sprintf("provider %q does not say which protocol it speaks", e.ProviderName), Fix: "add api: openai or api: anthropic"}
	}
	if e.BaseURL == "" {
		if e.Builtin {
			return nil
		}
		return eval.Problem{Key: key, Cause: fmt.Sprintf("provider %q has no base_url", e.ProviderName), Fix: "add one, such as http://127.0.0.1:8080/v1"}
	}
	// The URL stays out of the message: it may hold a password.
	if parsed, err := url.Parse(e.BaseURL); err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return eval.Problem{Key: key, Cause: source + " is not an http or https URL", Fix: "write it in full, such as http://127.0.0.1:8080/v1"}
	}
	return nil
}
