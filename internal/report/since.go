package report

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/gate"
)

// SinceBaseline says in a few sentences what may have caused a drop.
func SinceBaseline(report *gate.Report) (sentences []string) {
	const filesShown = 12
	if len(report.Changes) > 0 {
		sentences = append(sentences, "Changed since the baseline: "+strings.TrimSuffix(strings.Join(report.Changes, "; "), ".")+".")
	}
	if len(report.Regressions) == 0 { // There is no drop to explain.
		return sentences
	}
	if !report.Application {
		if report.Baseline != nil && len(sentences) == 0 {
			return []string{"Nothing that assay can see changed since the baseline, so any drop is chance or drift."}
		}
		return sentences
	}
	if !slices.ContainsFunc(report.Changes, func(change string) bool { return strings.HasPrefix(change, "the target's") }) {
		sentences = append(sentences, "assay cannot see inside your application, so any drop may come from a change to it.")
	}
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

// addChanges says what differs from the baseline. The prompts' diffs, if wanted, follow the sentence that names them.
func (p *Page) addChanges(report *gate.Report, withDiffs bool, limits displayLimits) {
	for i, sentence := range SinceBaseline(report) {
		if p.Line(Plain, "%s", sentence); i == 0 && withDiffs {
			p.addPromptDiffs(report, limits)
		}
	}
}

// addOverlap says which cases were compared, unless that was all of them, once.
func (p *Page) addOverlap(report *gate.Report, limits displayLimits) {
	o := report.Dataset
	if report.Baseline == nil || len(o.Added)+len(o.Edited)+len(o.Removed)+o.NotRun+report.ExtraCalls == 0 {
		return
	}
	text := "Compared on " + eval.Count(o.Shared, "shared case")
	if o.NotRun > 0 {
		text += " of the baseline's " + eval.Thousands(o.Shared+len(o.Edited)+len(o.Removed)+o.NotRun)
	}
	if report.ExtraCalls > 0 {
		text += ", with " + eval.Count(report.ExtraCalls, "retry")
	}
	p.Line(Faint, "%s.", text)
	for _, left := range []struct {
		how string
		ids []string
	}{{"added", o.Added}, {"edited", o.Edited}, {"removed", o.Removed}} {
		if len(left.ids) > 0 {
			p.Line(Faint, "Cases not compared because they were %s: %s.", left.how, listNames(left.ids, limits.names))
		}
	}
}

// addSensitivity says how large a drop a verdict that found none could have missed.
func (p *Page) addSensitivity(report *gate.Report, limits displayLimits) {
	p.addFaintLines(sensitivity(report, limits))
}

func (p *Page) addCostAndSpeed(report *gate.Report, share float64) {
	p.addFaintLines(costAndSpeed(report, share))
}

func (p *Page) addFaintLines(sentences []string) {
	for _, sentence := range sentences {
		p.Line(Faint, "%s", sentence)
	}
}

// Footnotes returns what the terminal says under a verdict: the smallest drop that can be detected, and changes of cost and speed.
func Footnotes(report *gate.Report) []string {
	return append(sensitivity(report, markdownLimits), costAndSpeed(report, 0)...)
}

func sensitivity(report *gate.Report, limits displayLimits) []string {
	var detectable []string
	for _, o := range report.Rules {
		if o.Detectable != nil {
			detectable = append(detectable, RuleName(o)+" "+Value(o.Metric, o.Detectable))
		}
	}
	if len(detectable) == 0 || report.Verdict == gate.Fail {
		return nil
	}
	note := ""
	if slices.ContainsFunc(report.Rules, func(o gate.Outcome) bool { return o.Steady }) {
		note = " A drop that shows in only some repeats may be missed."
	}
	return []string{"Smallest drop that one run of this suite can detect: " + listNames(detectable, limits.names) + "." + note}
}

// costAndSpeed compares the runs' cost and times, where they differ by more than a share and no rule shows them.
func costAndSpeed(report *gate.Report, share float64) (sentences []string) {
	before, after := report.Baseline, report.Current
	if before == nil {
		return nil
	}
	differ := func(a, b *float64) bool { return a != nil && b != nil && *a+*b > 0 && math.Abs(*a-*b) >= share**a }
	if a, b := before.AnswerCostUSD, after.AnswerCostUSD; differ(a, b) {
		sentences = append(sentences, fmt.Sprintf("Cost of 1,000 answers: %s before, %s after.", USD(new(1000**a)), USD(new(1000**b))))
	}
	addTime := func(metric, name string, a, b *float64) {
		ruled := slices.ContainsFunc(report.Rules, func(o gate.Outcome) bool { return o.Metric == metric && o.Delta != nil })
		// A share of a second, too: nobody waits for the difference between 2 ms and 3 ms.
		if differ(a, b) && math.Abs(*a-*b) >= share*1000 && !ruled {
			sentences = append(sentences, fmt.Sprintf("%s: %.0f ms before, %.0f ms after.", name, *a, *b))
		}
	}
	addTime(eval.P95Latency, "p95 latency", before.P95LatencyMS, after.P95LatencyMS)
	addTime(eval.P95FirstToken, "p95 time to first token", before.P95FirstTokenMS, after.P95FirstTokenMS)
	return sentences
}
