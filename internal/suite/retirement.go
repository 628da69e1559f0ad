package suite

import (
	"fmt"
	"slices"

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
		name != s.Pairwise.Model && !containsText(s.root.Get("metrics"), name)
}

func containsText(n *yamltree.Node, text string) bool {
	return n != nil && (n.Text == text ||
		slices.ContainsFunc(n.Items, func(item *yamltree.Node) bool { return containsText(item, text) }) ||
		slices.ContainsFunc(n.Entries, func(entry yamltree.Entry) bool { return containsText(entry.Value, text) }))
}
