package catalog

import (
	"net/url"
	"strings"

	"github.com/assay/assay/internal/llm"
)

func (d *suiteCatalog) Price(name string) (llm.Price, bool) {
	provider, wireName := splitModelName(name)
	if price, ok := d.suitePrice(name, provider, wireName); ok {
		return price, true
	}
	// Resolve only if the endpoint affects the price: it caches every name, and production events may bring any number of names.
	if _, defined := d.providers[provider]; defined || provider == ollama {
		endpoint, err := d.Resolve(name)
		if err != nil {
			return llm.Price{}, false
		}
		if price, ok := d.suitePrice(provider+"/"+endpoint.BaseModel, provider, endpoint.BaseModel); ok {
			return price, true
		}
		if !usesListPrices(endpoint) {
			return llm.Price{}, false
		}
		wireName = endpoint.BaseModel
	}
	if provider == "" { // Spans name no provider, and only Bedrock has ids like us.anthropic.claude-….
		provider = bedrock
	}
	price, ok := listPrice(provider, wireName)
	return price.At(llm.Now()), ok
}

// suitePrice looks in the suite's prices.
func (d *suiteCatalog) suitePrice(name, provider, wireName string) (llm.Price, bool) {
	if price, ok := d.prices[name]; ok {
		return price, true
	}
	if price, ok := d.prices[provider+"/"+wireName]; ok {
		return price, true
	}
	// A name with no provider under prices: means this model, unless the name implies another provider.
	if owner, _ := splitModelName(wireName); owner == provider || owner == "" {
		price, ok := d.prices[wireName]
		return price, ok
	}
	return llm.Price{}, false
}

// usesListPrices reports whether the built-in tables apply to an endpoint. A suite's own server
// named anthropic, openai or google is assumed to be a gateway to that provider.
func usesListPrices(e llm.Endpoint) bool {
	switch e.ProviderName {
	case "anthropic", "openai", "google":
		return true
	case ollama: // Ollama's own host is not free.
		address, err := url.Parse(e.BaseURL)
		return e.Builtin && err == nil && !strings.HasSuffix("."+address.Hostname(), ".ollama.com")
	}
	return e.Builtin
}
