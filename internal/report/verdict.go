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
	for _, o := range report.Regressions {
		if name := RuleName(o); o.Verdict == report.Verdict && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	on := ""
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
		return Warning, fmt.Sprintf("ACCEPTED: %s regressed%s", report.Suite, on)
	case report.Verdict == gate.Inconclusive:
		return Warning, fmt.Sprintf("INCONCLUSIVE: %s dropped%s, but that could be chance", report.Suite, on)
	}
	return Bad, fmt.Sprintf("FAIL: %s regressed%s", report.Suite, on)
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

// SinceBaseline says in a few sentences what may have caused a drop.
func SinceBaseline(report *gate.Report) (sentences []string) {
	const filesShown = 12
	if len(report.Changes) > 0 {
		sentences = append(sentences, "Changed since the baseline: "+strings.TrimSuffix(strings.Join(report.Changes, "; "), ".")+".")
	}
	if !report.Application {
		if report.Baseline != nil && len(sentences) == 0 {
			return []string{"Nothing that assay can see changed since the baseline, so any drop is chance or drift."}
		}
		return sentences
	}
	sentences = append(sentences, "assay cannot see inside your application, so any drop may come from a change to it.")
	diff := report.ChangedFiles
	if diff == nil {
		return sentences
	}
	if len(diff.Files) == 0 {
		return append(sentences, fmt.Sprintf("No file in this repository differs from the baseline's commit, %.7s.", diff.Commit))
	}
	shown := diff.Files[:min(len(diff.Files), filesShown)]
	files := strings.Join(shown, ", ")
	if more := len(diff.Files) - len(shown) + diff.More; more > 0 {
		files += " and " + eval.Thousands(more) + " more"
	}
	return append(sentences, fmt.Sprintf("Files that differ from the baseline's commit, %.7s: %s.", diff.Commit, files))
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

// RuleName names a rule by its metric and tag.
func RuleName(o gate.Outcome) string { return gate.RuleName(o.Metric, o.Tag) }

// describeOutcome says in a line how a rule's value moved.
func describeOutcome(o gate.Outcome) string {
	if o.BaselineValue == nil {
		return fmt.Sprintf("%s: %s", RuleName(o), Value(o.Metric, o.CurrentValue))
	}
	return fmt.Sprintf("%s: %s → %s, change %s",
		RuleName(o), Value(o.Metric, o.BaselineValue), Value(o.Metric, o.CurrentValue), formatChange(o))
}

func (p *Page) addVerdict(report *gate.Report, limits displayLimits) {
	p.Title(Headline(report))
	if report.Accepted != "" {
		p.Line(Warning, "Accepted as a deliberate trade-off: %s", report.Accepted)
	}
	for _, alarm := range report.Alarms {
		p.Line(Bad, "Review this: %s", alarm)
	}
	skipped := notEnforced(report)
	for _, sentence := range skipped {
		p.Line(Warning, "Not enforced: %s", sentence)
	}
	for _, sentence := range SinceBaseline(report) {
		p.Line(Plain, "%s", sentence)
	}
	p.addRules(report)
	for _, o := range report.Rules {
		if o.Verdict != gate.Pass && o.Reason != "" && (o.Verdict != gate.Skipped || o.NotEnforced == "") {
			p.Line(map[bool]Tone{true: Faint, false: Plain}[o.Verdict == gate.Skipped], "%s: %s", RuleName(o), o.Reason)
		}
	}
	for _, warning := range report.Warnings {
		if !slices.Contains(skipped, warning) {
			p.Line(Warning, "Warning: %s", warning)
		}
	}
	p.addComparisonDetails(report, limits)
}

func (p *Page) addRules(report *gate.Report) {
	var rows [][]Cell
	for _, o := range report.Rules {
		row := Row(string(o.Verdict), RuleName(o), valueWithInterval(o.Metric, o.BaselineValue, o.BaselineInterval),
			valueWithInterval(o.Metric, o.CurrentValue, o.CurrentInterval), formatChange(o), Limits(o))
		row[0].Tone = map[gate.Verdict]Tone{gate.Pass: Good, gate.Fail: Bad, gate.Inconclusive: Warning, gate.Skipped: Faint}[o.Verdict]
		rows = append(rows, row)
	}
	p.Table([]string{"verdict", "rule", "before (95%)", "after (95%)", "change (95%)", "limit"}, rows)
}

func valueWithInterval(metric string, value *float64, interval *[2]float64) string {
	if interval == nil {
		return Value(metric, value)
	}
	return withInterval(Value(metric, value), Interval(metric, &interval[0], &interval[1]))
}

func formatChange(o gate.Outcome) string {
	if o.Low == nil || o.High == nil || o.Delta == nil {
		return Signed(o.Metric, o.Delta)
	}
	return withInterval(Signed(o.Metric, o.Delta), Signed(o.Metric, o.Low)+" to "+Signed(o.Metric, o.High))
}

// Limits formats the limits of a rule, such as "drop ≤ 0.02".
func Limits(o gate.Outcome) string {
	var parts []string
	for _, limit := range []struct {
		word  string
		value *float64
	}{{"drop ≤", o.Rule.MaxDrop}, {"rise ≤", o.Rule.MaxRise}, {"≥", o.Rule.Min}, {"≤", o.Rule.Max}} {
		if limit.value != nil {
			parts = append(parts, fmt.Sprintf("%s %g", limit.word, *limit.value))
		}
	}
	return strings.Join(parts, ", ")
}

// addComparisonDetails adds which cases were compared, the smallest detectable drop, and each run's cost and speed.
func (p *Page) addComparisonDetails(report *gate.Report, limits displayLimits) {
	before, after, overlap := report.Baseline, report.Current, report.Dataset
	if before == nil {
		return
	}
	p.Line(Faint, "Compared on %s, with %s.", eval.Count(overlap.Shared, "shared case"), eval.Count(report.ExtraCalls, "retry"))
	for _, left := range []struct {
		how string
		ids []string
	}{{"added", overlap.Added}, {"edited", overlap.Edited}, {"removed", overlap.Removed}} {
		if len(left.ids) > 0 {
			p.Line(Faint, "Cases not compared because they were %s: %s.", left.how, listNames(left.ids, limits.names))
		}
	}
	var detectable []string
	for _, o := range report.Rules {
		if o.Detectable != nil {
			detectable = append(detectable, RuleName(o)+" "+Value(o.Metric, o.Detectable))
		}
	}
	if len(detectable) > 0 {
		note := ""
		if slices.ContainsFunc(report.Rules, func(o gate.Outcome) bool { return o.Steady }) {
			note = " A drop that shows in only some repeats may be missed."
		}
		p.Line(Faint, "Smallest drop that one run of this suite can detect: %s.%s", listNames(detectable, limits.names), note)
	}
	if a, b := before.AnswerCostUSD, after.AnswerCostUSD; a != nil && b != nil && *a+*b > 0 {
		p.Line(Faint, "Cost of 1,000 answers: %s before, %s after.", USD(new(1000**a)), USD(new(1000**b)))
	}
	if before.P95LatencyMS != nil && after.P95LatencyMS != nil {
		p.Line(Faint, "p95 latency: %.0f ms before, %.0f ms after.", *before.P95LatencyMS, *after.P95LatencyMS)
	}
	if before.P95FirstTokenMS != nil && after.P95FirstTokenMS != nil {
		p.Line(Faint, "p95 time to first token: %.0f ms before, %.0f ms after.", *before.P95FirstTokenMS, *after.P95FirstTokenMS)
	}
}
