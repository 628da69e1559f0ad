package catalog

import (
	"strings"
	"sync"
	"time"

	"charm.land/catwalk/pkg/catwalk"
	"charm.land/catwalk/pkg/embedded"

	"github.com/assay/assay/internal/model"
)

func (d *directory) Price(name string) (model.Price, bool) {
	provider, wireName := split(name)
	full := provider + "/" + wireName
	if price, ok := d.prices[name]; ok {
		return price, true
	}
	if price, ok := d.prices[full]; ok {
		return price, true
	}
	// A bare name in prices: means this model unless it means another provider's.
	if owner, _ := split(wireName); owner == provider || owner == "" {
		if price, ok := d.prices[wireName]; ok {
			return price, true
		}
	}
	if _, builtin := baseURLVariables[provider]; !builtin {
		return model.Price{}, false
	}
	price, ok := listPrices()[full]
	return price, ok
}

// listPrices holds catwalk's prices of the built-in providers, by provider/model.
var listPrices = sync.OnceValue(func() map[string]model.Price {
	names := map[catwalk.InferenceProvider]model.API{
		catwalk.InferenceProviderAnthropic: model.Anthropic,
		catwalk.InferenceProviderOpenAI:    model.OpenAI,
		catwalk.InferenceProviderGemini:    model.Google,
	}
	prices := map[string]model.Price{}
	for _, provider := range embedded.GetAll() {
		api, ok := names[provider.ID]
		if !ok {
			continue
		}
		for _, m := range provider.Models {
			// The catalogue writes 0 for a price that it lacks.
			if m.CostPer1MIn <= 0 || m.CostPer1MOut <= 0 {
				continue
			}
			prices[string(api)+"/"+m.ID] = listPrice(m)
			// Anthropic's undated name is an alias of the dated model. OpenAI's
			// snapshots differ in price, so nothing is inferred for them.
			if alias, ok := undated(m.ID); ok && api == model.Anthropic {
				prices[string(api)+"/"+alias] = listPrice(m)
			}
		}
	}
	return prices
})

func undated(id string) (string, bool) {
	dash := strings.LastIndexByte(id, '-')
	if _, err := time.Parse("20060102", id[dash+1:]); err != nil || dash < 0 {
		return "", false
	}
	return id[:dash], true
}

// listPrice tells the two cache prices apart by size, because the catalogue
// puts each in either field, and at times the output or storage price too. A
// read costs at most half of plain input; a write costs more, up to double.
func listPrice(m catwalk.Model) model.Price {
	price := model.Price{Input: m.CostPer1MIn, Output: m.CostPer1MOut}
	for _, cached := range []float64{m.CostPer1MInCached, m.CostPer1MOutCached} {
		switch {
		case cached > 0 && cached <= price.Input/2:
			price.CachedInput = &cached
		case cached > price.Input && cached <= 2*price.Input && cached != price.Output:
			price.CacheWrite = &cached
		}
	}
	return price
}
