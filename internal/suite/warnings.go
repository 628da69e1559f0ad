package suite

import (
	"fmt"
	"slices"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/llm/catalog"
	"github.com/assay/assay/internal/yamltree"
)

// recommendedJudge is suggested when the default judge nears retirement. The default itself stays, since baselines are tied to it.
const recommendedJudge = "claude-opus-5-5"

// RetirementWarnings returns one warning for each of these models that is retired or soon will be. The two lists may overlap.
func (s *Suite) RetirementWarnings(models, judges []string) (warnings []string) {
	for _, name := range slices.Compact(slices.Sorted(slices.Values(slices.Concat(models, judges)))) {
		endpoint, err := s.Models.Resolve(name)
		if err != nil {
			continue // Whoever calls the model reports that.
		}
		const tied = "Baselines and calibrations are tied to the judge, so record them again afterwards"
		switch retiring := catalog.RetirementNotice(endpoint, llm.Now()); {
		case retiring == "":
		case !slices.Contains(judges, name):
			warnings = append(warnings, fmt.Sprintf("%s %s; move to a newer model", name, retiring))
		case s.isImplicitJudge(name):
			warnings = append(warnings, fmt.Sprintf(`the default judge, %s, %s; add the line "judge_model: %s" to the suite. %s`,
				name, retiring, recommendedJudge, tied))
		default:
			warnings = append(warnings, fmt.Sprintf("the judge %s %s; move to a newer one. %s", name, retiring, tied))
		}
	}
	return warnings
}

// isImplicitJudge reports whether a model is a judge only because the suite names none.
func (s *Suite) isImplicitJudge(name string) bool {
	return name == s.JudgeModel && s.root.Get("judge_model") == nil &&
		name != s.Pairwise.Model && !s.root.Get("metrics").Contains(func(n *yamltree.Node) bool { return n.Text == name })
}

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
