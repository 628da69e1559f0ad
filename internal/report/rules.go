package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/gate"
)

// RuleName names a rule by its metric and tag.
func RuleName(o gate.Outcome) string { return gate.RuleName(o.Metric, o.Tag) }

// describeOutcome says in a line how a rule's value moved.
func describeOutcome(o gate.Outcome) string {
	switch {
	case o.Metric == gate.MustPass:
		return RuleName(o) + ": " + mustPassCount(o)
	case o.BaselineValue == nil:
		return fmt.Sprintf("%s: %s", RuleName(o), Value(o.Metric, o.CurrentValue))
	}
	return fmt.Sprintf("%s: %s → %s, change %s",
		RuleName(o), Value(o.Metric, o.BaselineValue), Value(o.Metric, o.CurrentValue), formatChange(o))
}

func mustPassCount(o gate.Outcome) string {
	if o.Verdict == gate.Skipped {
		return noValue
	}
	return eval.Thousands(o.Compared-len(o.Cases)) + " of " + eval.Thousands(o.Compared) + " pass"
}

// addRules adds a row for each rule that was checked; the caveats name the others. Unless limits ask for every
// interval, a row has only the one that bears on its verdict.
func (p *Page) addRules(report *gate.Report, limits displayLimits) {
	var rows [][]Cell
	for _, o := range report.Rules {
		before, after, limit := Value(o.Metric, o.BaselineValue), Value(o.Metric, o.CurrentValue), Limits(o)
		if limits.everyInterval {
			before = valueWithInterval(o.Metric, o.BaselineValue, o.BaselineInterval)
		}
		if limits.everyInterval || o.Rule.Min != nil || o.Rule.Max != nil {
			after = valueWithInterval(o.Metric, o.CurrentValue, o.CurrentInterval)
		}
		if o.Metric == gate.MustPass {
			after, limit = mustPassCount(o), "all pass"
		}
		if o.Verdict != gate.Skipped {
			row := Row(string(o.Verdict), RuleName(o), before, after, formatChange(o), limit)
			row[0].Tone = map[gate.Verdict]Tone{gate.Pass: Good, gate.Fail: Bad, gate.Inconclusive: Warning}[o.Verdict]
			rows = append(rows, row)
		}
	}
	header := []string{"verdict", "rule", "before", "after", "change (95%)", "limit"}
	if limits.everyInterval {
		header[2], header[3] = "before (95%)", "after (95%)"
	}
	if report.Baseline == nil {
		header = []string{"verdict", "rule", "value (95%)", "limit"}
		for i, row := range rows {
			rows[i] = []Cell{row[0], row[1], row[3], row[5]}
		}
	}
	p.Table(header, rows)
}

// addReasons says why each rule got its verdict, unless it plainly passed or a warning says so.
func (p *Page) addReasons(report *gate.Report, limits displayLimits) {
	var explained []string
	for _, o := range report.Rules {
		if !NeedsReason(report, o) || o.Verdict == gate.Skipped && o.NotEnforced != "" {
			continue
		}
		tone := Plain
		if o.Verdict == gate.Skipped || o.Verdict == gate.Pass {
			tone = Faint
		}
		p.Line(tone, "%s: %s", RuleName(o), reasonWithCases(o, limits))
		if why := o.WhyIntervalSpansZero; why != "" && !slices.Contains(explained, why) {
			p.Line(Faint, "%s", why)
			explained = append(explained, why)
		}
	}
}

// NeedsReason reports whether a rule's verdict is to be explained: it did not pass, or it passed although beyond its limit.
func NeedsReason(report *gate.Report, o gate.Outcome) bool {
	warned := func(warning string) bool { return strings.HasSuffix(warning, o.Reason) }
	return o.Reason != "" && (o.Verdict != gate.Pass || o.BeyondLimit() && !slices.ContainsFunc(report.Warnings, warned))
}

func reasonWithCases(o gate.Outcome, limits displayLimits) string {
	if len(o.CasesOutOfBounds) == 0 {
		return o.Reason
	}
	return fmt.Sprintf("%s Out of bounds: %s.", o.Reason, listNames(o.CasesOutOfBounds, limits.names))
}

// explain gives all the reasons for a rule's verdict as one text.
func explain(o gate.Outcome, limits displayLimits) string {
	return strings.TrimSpace(reasonWithCases(o, limits) + " " + o.WhyIntervalSpansZero)
}

// addOtherValues gives the main values that no checked rule shows.
func (p *Page) addOtherValues(v View, limits displayLimits) {
	var others []string
	for _, d := range v.Run.Definitions {
		s, value := v.Run.Statistics[d.Name], lookup(v.Run.Metrics, d.Name)
		shown := slices.ContainsFunc(v.Gate.Rules, func(o gate.Outcome) bool {
			return o.Metric == d.Name && o.Tag == "" && o.Verdict != gate.Skipped
		})
		if d.Main && !shown && value != nil {
			others = append(others, d.Name+" "+withInterval(Value(d.Name, value), Interval(d.Name, s.Low, s.High)))
		}
	}
	if others != nil {
		p.Line(Faint, "Also measured: %s.", eval.ListFirst(others, limits.names, nil))
	}
}

// addErrored counts the samples that errored, and shows the first.
func (p *Page) addErrored(v View, limits displayLimits) {
	var errored []string
	for _, d := range v.Run.Definitions {
		if n := v.Run.Statistics[d.Name].Errored; d.Main && n > 0 {
			errored = append(errored, eval.Thousands(n)+" for "+d.Name)
		}
	}
	if errored == nil {
		return
	}
	p.Line(Warning, "Samples that errored and have no score: %s.", eval.ListFirst(errored, limits.names, nil))
	if worst := v.worstCases(); len(worst) > 0 && worst[0].Errored() {
		p.blocks = append(p.blocks, resultBlock(v.Run, &worst[0], limits))
	}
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
