package gate

import (
	"fmt"
	"slices"

	"github.com/assay/assay/internal/eval"
)

func (d *decision) alarm(format string, args ...any) {
	d.report.Alarms = append(d.report.Alarms, fmt.Sprintf(format, args...))
}

// alarmOfCases names the cases that the change took out of the gate's sight.
func (d *decision) alarmOfCases() {
	if edited := d.report.Dataset.Edited; len(edited) > 0 {
		d.alarm("This change edited %s, which the gate therefore could not compare: %s.", count(len(edited), "case"), names(edited))
	}
	if removed := d.report.Dataset.Removed; len(removed) > 0 {
		d.alarm("This change removed %s, which the gate therefore could not compare: %s.", count(len(removed), "case"), names(removed))
	}
	var unmarked []string
	for _, p := range d.shared {
		if p.old[0].MustPass && !p.now[0].MustPass {
			unmarked = append(unmarked, p.id)
		}
	}
	if len(unmarked) > 0 {
		d.alarm("This change took must_pass off %s: %s.", count(len(unmarked), "case"), names(unmarked))
	}
}

// limit is one of the four limits that a rule may set.
type limit struct {
	key string
	of  func(eval.Rule) *float64
	// looser is 1 where a larger number allows more, and -1 where a smaller one does.
	looser float64
}

func limits() []limit {
	return []limit{
		{"max_drop", func(r eval.Rule) *float64 { return r.MaxDrop }, 1},
		{"max_rise", func(r eval.Rule) *float64 { return r.MaxRise }, 1},
		{"min", func(r eval.Rule) *float64 { return r.Min }, -1},
		{"max", func(r eval.Rule) *float64 { return r.Max }, 1},
	}
}

// tightest returns the strictest such limit among the rules on the same value and tag as like.
func (l limit) tightest(rules []eval.Rule, like eval.Rule) *float64 {
	var found *float64
	for _, r := range rules {
		if v := l.of(r); r.Metric == like.Metric && r.Tag == like.Tag && v != nil && (found == nil || l.looser**v < l.looser**found) {
			found = v
		}
	}
	return found
}

// alarmOfRules names each way in which the gate allows more than it did when the baseline was recorded.
func (d *decision) alarmOfRules() {
	if bare(d.Baseline) {
		return // the file does not say what its rules were
	}
	was, is := d.Baseline.Gate, d.Gate
	before, now := Rules(was, d.Baseline.Definitions), Rules(is, d.Current.Definitions)
	for i, rule := range before {
		if slices.ContainsFunc(before[:i], func(r eval.Rule) bool { return r.Metric == rule.Metric && r.Tag == rule.Tag }) {
			continue
		}
		for _, l := range limits() {
			switch from, to := l.tightest(before, rule), l.tightest(now, rule); {
			case from == nil:
			case to == nil:
				d.alarm("This change loosened the gate: it removed the %s of %s on %s.", l.key, number(*from), ruleName(rule))
			case l.looser*(*to-*from) > tolerance:
				d.alarm("This change loosened the gate: %s on %s went from %s to %s.", l.key, ruleName(rule), number(*from), number(*to))
			}
		}
	}
	if was.OnInconclusive != "warn" && is.OnInconclusive == "warn" {
		d.alarm("This change loosened the gate: on_inconclusive went from fail to warn.")
	}
	if (was.Confirm == nil || *was.Confirm) != d.confirming() {
		d.alarm("This change altered the gate: confirm is now %t.", d.confirming())
	}
	runs := float64(defaultExtraRuns)
	if was.MaxExtraRuns != nil {
		runs = *was.MaxExtraRuns
	}
	if is.MaxExtraRuns != nil && *is.MaxExtraRuns < runs {
		d.alarm("This change loosened the gate: max_extra_runs went from %s to %s.", number(runs), number(*is.MaxExtraRuns))
	}
}
