package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/failures"
	"github.com/assay/assay/internal/stats"
)

// Percent formats a share.
func Percent(share float64) string { return fmt.Sprintf("%.1f%%", 100*share) }

// PercentInterval formats the interval of a share.
func PercentInterval(low, high float64) string { return Percent(low) + " to " + Percent(high) }

var failuresHeader = []string{"kind of failure", "cases", "share", "95% interval"}

func failureRow(name string, count int, share stats.Estimate) []Cell {
	return Row(name, eval.Thousands(count), Percent(share.Value), PercentInterval(share.Low, share.High))
}

// addFailureCounts shows the kinds of failure that need no model.
func (p *Page) addFailureCounts(run *eval.Run) {
	var rows [][]Cell
	for _, f := range run.Failures {
		share, _ := stats.Share(f.Cases, run.Cases-run.Unanswered)
		rows = append(rows, failureRow(eval.Clip(f.Kind, 60), f.Cases, share))
	}
	p.Table(failuresHeader, rows)
}

func failuresLine(run *eval.Run) string {
	var counts []string
	for _, f := range run.Failures {
		counts = append(counts, eval.Clip(f.Kind, 60)+" "+eval.Thousands(f.Cases))
	}
	return "Cases by kind of failure: " + strings.Join(counts, ", ") + "."
}

// Failures lays out the kinds of failure in a run. The examples come first, since a terminal shows its last lines.
func Failures(r *failures.Report) *Page {
	p := &Page{}
	p.Title(Plain, fmt.Sprintf("%s · %s of %s failed", r.Suite, eval.Thousands(r.Failed), eval.Count(r.Cases, "case")))
	shown := slices.Clone(r.Kinds)
	for _, group := range []*failures.Kind{r.NoKind, r.NotJudged, r.Errored} {
		if group != nil {
			shown = append(shown, *group)
		}
	}
	var rows [][]Cell
	for _, kind := range shown {
		p.addExamples(kind)
		rows = append(rows, failureRow(kind.Name, kind.Count, stats.Estimate{Value: kind.Share, Low: kind.Low, High: kind.High}))
	}
	p.addGuards(r.Kinds)
	p.Table(failuresHeader, rows)
	if len(r.Kinds) > 1 {
		p.Line(Faint, "A case can be of several kinds.")
	}
	if r.Repeats > 1 {
		p.Line(Faint, "A case counts if any of its %d repeats is of the kind.", r.Repeats)
	}
	if slices.ContainsFunc(r.Kinds, func(k failures.Kind) bool { return k.Judged }) {
		p.Line(Faint, "%s proposed some of these kinds, and assigned their cases. The intervals do not allow for its mistakes.", r.Judge)
	}
	p.addFailureChanges(r.Baseline)
	return p
}

func (p *Page) addExamples(kind failures.Kind) {
	const shown = 2
	p.Heading("%s", strings.TrimSuffix(fmt.Sprintf("%s (%s): %s", kind.Name, eval.Thousands(kind.Count), kind.Description), ": "))
	for _, example := range kind.Examples[:min(len(kind.Examples), shown)] {
		block := caseBlock{caption: eval.Clip(example.CaseID, 80)}
		block.addField("input", example.Input, terminalLimits)
		block.addField("output", markEmpty(example.Output), terminalLimits)
		block.addField("why", example.Evidence, terminalLimits)
		p.blocks = append(p.blocks, block)
	}
}

func (p *Page) addGuards(kinds []failures.Kind) {
	if len(kinds) > 0 {
		p.Heading("To gate on a kind, add its line under metrics in the suite, and a rule if it has gate.rules")
	}
	for _, kind := range kinds {
		if kind.Metric != "" {
			p.Line(Plain, "  - %s", kind.Metric)
		} else {
			p.Line(Faint, "  # %s: the suite's %s measures it already", kind.Name, kind.MeasuredBy)
		}
	}
}

func (p *Page) addFailureChanges(c *failures.Comparison) {
	if c == nil {
		return
	}
	if c.SharedCases > 0 {
		p.Heading("Since the baseline, on %s that both have", eval.Count(c.SharedCases, "case"))
	} else {
		p.Heading("Since the baseline, which has mostly other cases")
	}
	var rows [][]Cell
	var grew []string
	for _, change := range c.Changes {
		interval := fmt.Sprintf("%+.1f to %+.1f points", 100*change.Low, 100*change.High)
		row := Row(change.Name, Percent(change.Before), Percent(change.Now), interval, change.Verdict)
		row[len(row)-1].Tone = map[string]Tone{failures.Grew: Bad, failures.Shrank: Good}[change.Verdict]
		if rows = append(rows, row); change.Verdict == failures.Grew {
			grew = append(grew, change.Name)
		}
	}
	p.Table([]string{"kind of failure", "before", "now", "95% interval of the change", ""}, rows)
	if grew == nil {
		p.Line(Plain, "No kind grew by more than chance explains.")
	} else {
		p.Line(Bad, "Grew: %s.", strings.Join(grew, ", "))
	}
}
