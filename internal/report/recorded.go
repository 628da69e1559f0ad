package report

import (
	"fmt"
	"slices"

	"github.com/assay/assay/internal/gate"
)

// FirstBaseline reports whether the run became a baseline with no earlier one to be compared with.
func (v View) FirstBaseline() bool { return v.Recorded != "" && v.Gate.Baseline == nil }

// Headline gives the outcome of the run in one line.
func (v View) Headline() (Tone, string) {
	if v.Gate == nil {
		return Plain, runTitle(v.Run)
	}
	tone, text := Headline(v.Gate)
	switch {
	case v.FirstBaseline():
		return Good, fmt.Sprintf("Baseline recorded: %s, in %s", v.Gate.Suite, v.Recorded)
	case v.Recorded != "":
		return tone, fmt.Sprintf("%s. Baseline recorded in %s", text, v.Recorded)
	case v.Run.Setup.Partial():
		return tone, fmt.Sprintf("%s (partial run: %s)", text, v.Run.Setup.Selection())
	}
	return tone, text
}

// addOutcome adds the verdict. A first baseline has none to speak of, so it shows only the rules that could be checked.
func (p *Page) addOutcome(v View, limits displayLimits) {
	if !v.FirstBaseline() {
		if p.addVerdict(v.Gate, limits); v.Recorded != "" {
			p.Line(Good, "Baseline recorded in %s.", v.Recorded)
		}
		return
	}
	p.Title(v.Headline())
	if v.Gate.Accepted != "" {
		p.Line(Warning, "Accepted as a deliberate trade-off: %s", v.Gate.Accepted)
	}
	skipped := notEnforced(v.Gate)
	for _, sentence := range skipped {
		p.Line(Warning, "Not enforced: %s", sentence)
	}
	for _, warning := range v.Gate.Warnings {
		if !slices.Contains(skipped, warning) && warning != noBaselineWarning {
			p.Line(Warning, "Warning: %s", warning)
		}
	}
	checked := *v.Gate
	checked.Rules = slices.DeleteFunc(slices.Clone(checked.Rules), func(o gate.Outcome) bool { return o.Verdict == gate.Skipped })
	p.addRules(&checked)
}

// noBaselineWarning is the gate's, and no news to someone who is recording the first baseline.
const noBaselineWarning = "There is no baseline yet, so only min and max were checked."
