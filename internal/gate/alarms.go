package gate

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/assay/assay/internal/eval"
)

func (d *decision) alarm(format string, args ...any) {
	d.report.Alarms = append(d.report.Alarms, fmt.Sprintf(format, args...))
}

// flagCaseChanges raises an alarm for cases that the change edited, removed, or no longer marks must_pass.
func (d *decision) flagCaseChanges() {
	if edited := d.report.Dataset.Edited; len(edited) > 0 {
		d.alarm("This change edited %s, which the gate therefore could not compare: %s.",
			eval.Count(len(edited), "case"), listNames(edited))
	}
	if removed := d.report.Dataset.Removed; len(removed) > 0 {
		d.alarm("This change removed %s, which the gate therefore could not compare: %s.",
			eval.Count(len(removed), "case"), listNames(removed))
	}
	var unmarked []string
	for _, p := range d.shared {
		if p.was.mustPass && !p.now.mustPass {
			unmarked = append(unmarked, p.id)
		}
	}
	if len(unmarked) > 0 {
		d.alarm("This change removed must_pass from %s: %s.", eval.Count(len(unmarked), "case"), listNames(unmarked))
	}
}

// limitKind is one of the four limits that a rule may set.
type limitKind struct {
	key   string
	value func(eval.Rule) *float64
	// looser is 1 where a larger number allows more, and -1 where a smaller one does.
	looser float64
}

var limitKinds = []limitKind{
	{"max_drop", func(r eval.Rule) *float64 { return r.MaxDrop }, 1},
	{"max_rise", func(r eval.Rule) *float64 { return r.MaxRise }, 1},
	{"min", func(r eval.Rule) *float64 { return r.Min }, -1},
	{"max", func(r eval.Rule) *float64 { return r.Max }, 1},
}

// strictest returns the strictest limit of this kind among the rules with the same metric and tag as rule, or nil.
func (l limitKind) strictest(rules []eval.Rule, rule eval.Rule) *float64 {
	var found *float64
	for _, r := range rules {
		if v := l.value(r); r.Metric == rule.Metric && r.Tag == rule.Tag && v != nil && (found == nil || l.looser**v < l.looser**found) {
			found = v
		}
	}
	return found
}

// flagLoosenedRules raises an alarm for each way in which the gate allows more than when the baseline was recorded.
func (d *decision) flagLoosenedRules() {
	if lacksSetup(d.Baseline) {
		return // the file does not say what its rules were
	}
	old, current := d.Baseline.Gate, d.Gate
	before, now := Rules(old, d.Baseline.Definitions), Rules(current, d.Current.Definitions)
	for i, rule := range before {
		if slices.ContainsFunc(before[:i], func(r eval.Rule) bool { return r.Metric == rule.Metric && r.Tag == rule.Tag }) {
			continue
		}
		name := RuleName(rule.Metric, rule.Tag)
		for _, l := range limitKinds {
			switch from, to := l.strictest(before, rule), l.strictest(now, rule); {
			case from == nil:
			case to == nil:
				d.alarm("This change loosened the gate: it removed the %s of %s on %s.", l.key, formatNumber(*from), name)
			case l.looser*(*to-*from) > tolerance:
				d.alarm("This change loosened the gate: %s on %s went from %s to %s.", l.key, name, formatNumber(*from), formatNumber(*to))
			}
		}
	}
	if old.OnInconclusive != "warn" && current.OnInconclusive == "warn" {
		d.alarm("This change loosened the gate: on_inconclusive went from fail to warn.")
	}
	if (old.Confirm == nil || *old.Confirm) != d.confirmEnabled() {
		d.alarm("This change altered the gate: confirm is now %t.", d.confirmEnabled())
	}
	runs := *cmp.Or(old.MaxExtraRuns, new(float64(defaultExtraRuns)))
	if current.MaxExtraRuns != nil && *current.MaxExtraRuns < runs {
		d.alarm("This change loosened the gate: max_extra_runs went from %s to %s.",
			formatNumber(runs), formatNumber(*current.MaxExtraRuns))
	}
}
