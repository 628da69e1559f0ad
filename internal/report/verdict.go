package report

import (
	"fmt"
	"slices"
	"strings"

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
		on = " on " + listed(names, 3)
	}
	switch {
	case report.Verdict == gate.Pass || report.Accepted != "" && len(report.Regressions) == 0:
		return Good, "PASS: " + report.Suite
	case report.Accepted != "":
		return Unsure, fmt.Sprintf("ACCEPTED: %s regressed%s", report.Suite, on)
	case report.Verdict == gate.Inconclusive:
		return Unsure, fmt.Sprintf("INCONCLUSIVE: %s dropped%s, but that could be chance", report.Suite, on)
	}
	return Bad, fmt.Sprintf("FAIL: %s regressed%s", report.Suite, on)
}

// RuleName names a rule by its metric and tag.
func RuleName(o gate.Outcome) string {
	if o.Tag != "" {
		return fmt.Sprintf("%s (tag %s)", o.Metric, o.Tag)
	}
	return o.Metric
}

// Movement says in a line how a rule's value moved.
func Movement(o gate.Outcome) string {
	if o.BaselineValue == nil {
		return fmt.Sprintf("%s: %s", RuleName(o), Value(o.Metric, o.CurrentValue))
	}
	return fmt.Sprintf("%s: %s → %s, change %s", RuleName(o), Value(o.Metric, o.BaselineValue), Value(o.Metric, o.CurrentValue), change(o))
}

func (p *Page) verdict(report *gate.Report, r room) {
	p.Title(Headline(report))
	if report.Accepted != "" {
		p.Line(Unsure, "Accepted as a deliberate trade-off: %s", report.Accepted)
	}
	for _, alarm := range report.Alarms {
		p.Line(Bad, "Look first: %s", alarm)
	}
	switch {
	case report.Baseline == nil:
	case len(report.Changes) == 0:
		p.Line(Plain, "Nothing that assay can see changed since the baseline, so any drop is drift.")
	default:
		p.Line(Plain, "Since the baseline: %s.", strings.TrimSuffix(strings.Join(report.Changes, "; "), "."))
	}
	p.rules(report)
	for _, o := range report.Rules {
		if o.Verdict != gate.Pass && o.Reason != "" {
			p.Line(map[bool]Tone{true: Faint, false: Plain}[o.Verdict == gate.Skipped], "%s: %s", RuleName(o), o.Reason)
		}
	}
	for _, warning := range report.Warnings {
		p.Line(Unsure, "Warning: %s", warning)
	}
	p.footing(report, r)
}

func (p *Page) rules(report *gate.Report) {
	var rows [][]Cell
	for _, o := range report.Rules {
		row := Row("", RuleName(o), side(o.Metric, o.BaselineValue, o.BaselineInterval), side(o.Metric, o.CurrentValue, o.CurrentInterval), change(o), Limits(o))
		row[0] = Cell{string(o.Verdict), map[gate.Verdict]Tone{gate.Pass: Good, gate.Fail: Bad, gate.Inconclusive: Unsure, gate.Skipped: Faint}[o.Verdict]}
		rows = append(rows, row)
	}
	p.Table([]string{"verdict", "rule", "before (95%)", "after (95%)", "change (95%)", "limit"}, rows)
}

func side(metric string, value *float64, interval *[2]float64) string {
	if interval == nil {
		return Value(metric, value)
	}
	return withInterval(Value(metric, value), Interval(metric, &interval[0], &interval[1]))
}

func change(o gate.Outcome) string {
	if o.Low == nil || o.High == nil || o.Delta == nil {
		return Signed(o.Metric, o.Delta)
	}
	return withInterval(Signed(o.Metric, o.Delta), Signed(o.Metric, o.Low)+" to "+Signed(o.Metric, o.High))
}

// Limits words the limits of a rule.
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

// footing says what the verdict rests on: the cases, their power, and what was spent.
func (p *Page) footing(report *gate.Report, r room) {
	before, after, overlap := report.Baseline, report.Current, report.Dataset
	if before == nil {
		return
	}
	p.Line(Faint, "Compared on %s, with %s.", Count(overlap.Shared, "shared case"), Count(report.ExtraCalls, "extra call"))
	for _, left := range []struct {
		how string
		ids []string
	}{{"added", overlap.Added}, {"edited", overlap.Edited}, {"removed", overlap.Removed}} {
		if len(left.ids) > 0 {
			p.Line(Faint, "Not compared, because %s: %s.", left.how, listed(left.ids, r.names))
		}
	}
	var detectable []string
	for _, o := range report.Rules {
		if o.Detectable != nil {
			detectable = append(detectable, RuleName(o)+" "+Value(o.Metric, o.Detectable))
		}
	}
	if len(detectable) > 0 {
		p.Line(Faint, "Smallest drop that one look at this suite can detect: %s.", listed(detectable, r.names))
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
