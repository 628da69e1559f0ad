package suite

import (
	"fmt"
	"slices"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/llm/catalog"
)

// PriceWarnings warns of entries under prices that probably made the bill wrong: one with no output price, or with a misspelt model.
// Load cannot reject either, since an embedding model has no output and any name may be meant for --model.
func (s *Suite) PriceWarnings(usage []eval.Usage) (warnings []string) {
	prices, listed := s.root.Get("prices"), catalog.New(s.Providers, nil)
	for _, key := range prices.Keys() {
		// A catalog with only this entry shows which models the entry applies to.
		alone := catalog.New(s.Providers, map[string]llm.Price{key: s.Prices[key]})
		applies := func(u eval.Usage) bool { return hasOwnPrice(alone, u.Model) }
		writes := func(u eval.Usage) bool { return applies(u) && u.OutputTokens > 0 }
		misspelt := func(u eval.Usage) bool {
			return u.UnreportedCalls == 0 && !hasOwnPrice(s.Models, u.Model) && eval.Nearest(key, []string{u.Model}) != ""
		}
		_, isListed := listed.Price(key)
		if slices.ContainsFunc(usage, writes) && prices.Get(key).Get("output") == nil {
			warnings = append(warnings, fmt.Sprintf("the price of %s has no \"output\", "+
				"so the bill and --max-cost counted its replies as free; add it, in USD per million tokens", key))
		} else if i := slices.IndexFunc(usage, misspelt); i >= 0 && !isListed && !slices.ContainsFunc(usage, applies) {
			warnings = append(warnings, fmt.Sprintf("the price of %s was not used; did you mean %q?", key, usage[i].Model))
		}
	}
	return warnings
}

func hasOwnPrice(models llm.Catalog, name string) bool {
	price, known := models.Price(name)
	return known && !price.FromCatalog
}
