package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/gate"
)

// Headline gives a report's verdict and its main cause in one line.
func Headline(report *gate.Report) (Tone, string) {
	var names []string
	for _, o := range deciding(report) {
		if name := RuleName(o); !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	on, failed := "", "regressed"
	if all := deciding(report); len(all) > 0 && !slices.ContainsFunc(all, func(o gate.Outcome) bool { return !onlyBoundFailed(o) }) {
		failed = "is out of bounds"
	}
	if len(names) > 0 {
		on = " on " + listNames(names, 3)
	}
	switch {
	case report.Verdict == gate.Pass || report.Accepted != "" && len(report.Regressions) == 0:
		if caveat := UnenforcedSummary(report); caveat != "" {
			return Warning, fmt.Sprintf("PASS: %s, but %s", report.Suite, caveat)
		}
		if o := report.Dataset; o.NotRun > 0 {
			return Good, fmt.Sprintf("PASS: %s, on %s of the baseline's %s", report.Suite,
				eval.Thousands(o.Shared), eval.Count(o.Shared+len(o.Edited)+len(o.Removed)+o.NotRun, "case"))
		}
		return Good, "PASS: " + report.Suite
	case report.Accepted != "":
		return Warning, fmt.Sprintf("ACCEPTED: %s %s%s", report.Suite, failed, on)
	case report.Verdict == gate.Inconclusive && !slices.ContainsFunc(deciding(report), gate.Outcome.BeyondLimit):
		return Warning, fmt.Sprintf("INCONCLUSIVE: %s may have regressed%s", report.Suite, on)
	case report.Verdict == gate.Inconclusive:
		return Warning, fmt.Sprintf("INCONCLUSIVE: %s dropped%s, but that could be chance", report.Suite, on)
	}
	return Bad, fmt.Sprintf("FAIL: %s %s%s", report.Suite, failed, on)
}

// deciding returns the rules that gave a report its verdict, unless that is a pass.
func deciding(report *gate.Report) []gate.Outcome {
	return slices.DeleteFunc(slices.Clone(report.Regressions), func(o gate.Outcome) bool { return o.Verdict != report.Verdict })
}

// brokenBound describes the min or max that a rule failed, as in "below the minimum of 0.9". It is empty if there is none.
func brokenBound(o gate.Outcome) string {
	switch r, value := o.Rule, o.CurrentValue; {
	case o.Verdict != gate.Fail || value == nil || o.Metric == eval.WinRate:
	case r.Min != nil && *value < *r.Min:
		return fmt.Sprintf("below the minimum of %g", *r.Min)
	case r.Max != nil && *value > *r.Max:
		return fmt.Sprintf("above the maximum of %g", *r.Max)
	}
	return ""
}

// onlyBoundFailed reports whether a value is out of bounds although it is not known to have got worse.
func onlyBoundFailed(o gate.Outcome) bool {
	if brokenBound(o) == "" {
		return false
	}
	tooLow := o.Rule.Min != nil && *o.CurrentValue < *o.Rule.Min
	return o.Delta == nil || *o.Delta == 0 || *o.Delta > 0 == tooLow
}

// Sentence gives the verdict with the figures and cases behind it. It starts with the Headline.
func (v View) Sentence() (Tone, string) {
	tone, text := v.Headline()
	if v.Gate == nil || v.Recorded != "" || len(deciding(v.Gate)) == 0 {
		return tone, text
	}
	var facts []string
	if figures := describeFigures(deciding(v.Gate)); figures != "" {
		facts = append(facts, figures)
	}
	cases, did := v.Gate.Broken, "broke"
	if len(cases) == 0 {
		cases, did = v.Gate.OutOfBounds, "fell short"
	} else if v.Gate.Verdict == gate.Inconclusive {
		did = "got worse"
	}
	if len(cases) > 0 {
		facts = append(facts, fmt.Sprintf("%s of %s %s", eval.Thousands(len(cases)), eval.Count(v.Run.Cases, "case"), did))
	}
	if facts != nil {
		text += ": " + strings.Join(facts, ", and ")
	}
	return tone, strings.TrimSpace(text + ". " + BlameSentence(v.Run, cases))
}

// describeFigures says how the value of the first of some rules moved.
func describeFigures(rules []gate.Outcome) string {
	i := slices.IndexFunc(rules, func(o gate.Outcome) bool { return o.CurrentValue != nil })
	if i < 0 {
		return ""
	}
	o, subject := rules[i], "it"
	if len(rules) > 1 {
		subject = RuleName(o)
	}
	before, after := Value(o.Metric, o.BaselineValue), Value(o.Metric, o.CurrentValue)
	switch {
	case brokenBound(o) != "":
		return fmt.Sprintf("%s is %s, %s", subject, after, brokenBound(o))
	case o.Verdict == gate.Inconclusive && !o.BeyondLimit():
		return ""
	case o.BaselineValue == nil || before == after:
		return fmt.Sprintf("%s is %s", subject, after)
	case *o.CurrentValue > *o.BaselineValue:
		return fmt.Sprintf("%s rose from %s to %s", subject, before, after)
	}
	return fmt.Sprintf("%s fell from %s to %s", subject, before, after)
}

// UnenforcedSummary says which rules a verdict does not cover. It is empty if every rule was enforced.
func UnenforcedSummary(report *gate.Report) string {
	var names []string
	for _, o := range report.Rules {
		if name := RuleName(o); o.NotEnforced != "" && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	enforced := slices.ContainsFunc(report.Rules, func(o gate.Outcome) bool { return o.Verdict != gate.Skipped })
	inPart := slices.ContainsFunc(report.Rules, func(o gate.Outcome) bool { return o.Verdict != gate.Skipped && o.NotEnforced != "" })
	were := map[bool]string{true: "was", false: "were"}[len(names) == 1]
	switch {
	case !enforced && report.Baseline == nil:
		return "nothing was checked: there is no baseline yet"
	case !enforced:
		return "nothing was checked: no rule could be enforced"
	case inPart:
		return fmt.Sprintf("%s %s not enforced in full: %s", eval.Count(len(names), "rule"), were, listNames(names, 5))
	case len(names) > 0:
		return fmt.Sprintf("%s %s not enforced: %s", eval.Count(len(names), "rule"), were, listNames(names, 5))
	}
	return ""
}

// notEnforced returns a sentence for each rule that went unchecked, in whole or in part.
func notEnforced(report *gate.Report) (sentences []string) {
	for _, o := range report.Rules {
		// On a first run, one warning covers all the rules that lack only a baseline.
		// A report that was saved without needs_baseline says so only in its sentence.
		needsBaseline := o.NeedsBaseline || strings.HasSuffix(o.NotEnforced, "was skipped: there is no baseline yet.")
		if o.NotEnforced != "" && !needsBaseline && !slices.Contains(sentences, o.NotEnforced) {
			sentences = append(sentences, o.NotEnforced)
		}
	}
	return sentences
}

// caveats returns what a reader must know whatever the verdict, the gravest first.
func (v View) caveats() (lines []line) {
	report := v.Gate
	if report.Accepted != "" {
		lines = append(lines, line{"Accepted as a deliberate trade-off: " + report.Accepted, Warning})
	}
	for _, alarm := range report.Alarms {
		lines = append(lines, line{"Review this: " + alarm, Bad})
	}
	for _, sentence := range notEnforced(report) {
		lines = append(lines, line{"Not enforced: " + sentence, Warning})
	}
	return lines
}

func (p *Page) addCaveats(v View) {
	for _, caveat := range v.caveats() {
		p.blocks = append(p.blocks, caveat)
	}
}

// addWarnings adds the run's warnings, and those of the gate that the page does not say in another way.
func (p *Page) addWarnings(v View) {
	p.addRunWarnings(v)
	for _, warning := range v.Gate.Warnings {
		said := slices.Contains(notEnforced(v.Gate), warning) || strings.HasPrefix(warning, "Compared on the ") ||
			v.FirstBaseline() && warning == noBaselineWarning
		if !said {
			p.Line(Warning, "Warning: %s", warning)
		}
	}
}
