package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/gate"
)

func runTitle(run *eval.Run) string {
	parts := []string{run.Suite}
	if run.Variant != "" {
		parts = append(parts, run.Variant)
	}
	parts = append(parts, run.Model, Size(run))
	if run.Setup.Partial() {
		parts = append(parts, "partial run: "+run.Setup.Selection())
	}
	if StateOf(run, false).Name == Stopped {
		parts = append(parts, Stopped)
	}
	return strings.Join(parts, " · ")
}

// ValueNames lists a run's values in the suite's order, with the percentiles of its times last.
func ValueNames(run *eval.Run) []string {
	var names []string
	for _, d := range run.Definitions {
		names = append(names, d.Name)
	}
	for _, p := range eval.Percentiles {
		if _, ok := run.Metrics[p.Name]; ok {
			names = append(names, p.Name)
		}
	}
	return names
}

func (p *Page) addMetrics(run *eval.Run) {
	var rows [][]Cell
	for _, name := range ValueNames(run) {
		s := run.Statistics[name]
		row := Row(name, Value(name, lookup(run.Metrics, name)), Interval(name, s.Low, s.High),
			eval.Thousands(s.Scored), eval.Thousands(s.FailedRequired), eval.Thousands(s.Skipped), eval.Thousands(s.Errored))
		if s.Errored > 0 {
			row[len(row)-1].Tone = Warning
		}
		rows = append(rows, row)
	}
	header := []string{"metric", "value", "95% interval", "scored", "failed required", "skipped", "errored"}
	column := slices.Index(header, "failed required")
	if !slices.ContainsFunc(rows, func(row []Cell) bool { return row[column].Text != "0" }) {
		header = slices.Delete(header, column, column+1)
		for i := range rows {
			rows[i] = slices.Delete(rows[i], column, column+1)
		}
	}
	p.Table(header, rows)
	for _, d := range run.Definitions {
		if correlation := run.Statistics[d.Name].LengthCorrelation; d.Main && correlation != nil {
			p.Line(Faint, "%s has a rank correlation of %+.2f with output length (judge: %s, %s)", d.Name, *correlation, d.Judge, d.Trust)
		}
	}
}

func (p *Page) addBreakdowns(run *eval.Run, limits displayLimits) {
	p.addFailureCounts(run)
	p.addWrongAnswers(run)
	tags := slices.SortedFunc(maps.Keys(run.ByTag), func(a, b string) int {
		return cmp.Or(run.ByTag[b].Cases-run.ByTag[a].Cases, cmp.Compare(a, b))
	})
	p.addBreakdown(run, "tag", tags[:min(len(tags), limits.groups)], run.ByTag)
	if len(tags) > limits.groups {
		p.Line(Faint, "%s with fewer cases: see by_tag in the run file", eval.Count(len(tags)-limits.groups, "more tag"))
	}
	p.addBreakdown(run, "difficulty", []string{"easy", "medium", "hard"}, run.ByDifficulty)
	for _, d := range run.Definitions {
		if matrix, ok := run.Confusion[d.Name]; ok && len(matrix.Labels) <= 8 {
			p.addConfusion(matrix)
		}
	}
}

// maxBreakdownValues is how many values fit across a screen with their intervals.
const maxBreakdownValues = 3

func (p *Page) addBreakdown(run *eval.Run, by string, names []string, groups map[string]eval.Summary) {
	header := []string{by, "cases"}
	for _, d := range run.Definitions {
		if _, scored := run.Metrics[d.Name]; d.Main && scored && len(header) < 2+maxBreakdownValues {
			header = append(header, d.Name)
		}
	}
	var rows [][]Cell
	for _, name := range names {
		group, ok := groups[name]
		if !ok {
			continue
		}
		row := Row(eval.Clip(name, 30), eval.Thousands(group.Cases))
		for _, metric := range header[2:] {
			s := group.Statistics[metric]
			row = append(row, Cell{Text: withInterval(Value(metric, lookup(group.Metrics, metric)), Interval(metric, s.Low, s.High))})
		}
		rows = append(rows, row)
	}
	p.Table(header, rows)
}

func withInterval(value, interval string) string {
	if interval == noValue {
		return value
	}
	return value + " (" + interval + ")"
}

func (p *Page) addConfusion(matrix eval.Confusion) {
	header, rows := []string{"expected ↓ answered →"}, [][]Cell{}
	for i, label := range matrix.Labels {
		header = append(header, eval.Clip(label, 12))
		if i >= len(matrix.Counts) || slices.Max(matrix.Counts[i]) == 0 {
			continue
		}
		row := Row(eval.Clip(label, 24))
		for _, count := range matrix.Counts[i] {
			row = append(row, Cell{Text: eval.Thousands(count)})
		}
		rows = append(rows, row)
	}
	p.Table(header, rows)
}

func (v View) worstCases() []eval.Result {
	if v.Worst != nil {
		return v.Worst
	}
	worst := eval.WorstCases{Definitions: v.Run.Definitions}
	worst.Add(v.Run.Results...)
	return worst.Results()
}

func (p *Page) addWorstCases(v View, limits displayLimits) {
	results := v.worstCases()
	if len(results) > 0 {
		p.Heading("Worst cases")
	}
	for i := range results {
		p.blocks = append(p.blocks, resultBlock(v.Run, &results[i], limits))
	}
}

func resultBlock(run *eval.Run, result *eval.Result, limits displayLimits) caseBlock {
	e := caseBlock{caption: eval.Clip(result.CaseID, 80)}
	e.addField("input", eval.LastTurn(result.Input), limits)
	e.addField("expected", eval.Text(result.Expected), limits)
	if result.Error != "" {
		e.addField("error", result.Error, limits)
		return e
	}
	output := result.ReportText()
	if result.Text != "" && len(result.Trace) > 0 { // Calls listed under an agent's last answer read as if they came after it.
		output = result.Text
	}
	e.addField("output", markEmpty(output), limits)
	for _, d := range run.Definitions {
		score := result.Score(d.Name)
		switch {
		case !d.Main || score.Status == "" || score.Status == eval.Skipped:
			continue
		case score.Status.HasValue():
			e.caption += fmt.Sprintf(" · %s %s", d.Name, Score(score.Value))
		default:
			e.caption += fmt.Sprintf(" · %s %s", d.Name, score.Status)
		}
		if score.Reason != "" && (!score.Status.HasValue() || d.Normalize(score.Value) < 1) {
			e.addField("reason", d.Name+": "+score.Reason, limits)
		}
	}
	return e
}

func (e *caseBlock) addField(label, text string, limits displayLimits) {
	if text != "" {
		e.fields = append(e.fields, field{label, eval.Clip(text, limits.textLength)})
	}
}

// markEmpty returns an output in a form that cannot be mistaken for a missing one.
func markEmpty(text string) string {
	if strings.TrimSpace(text) == "" {
		return "(empty)"
	}
	return text
}

func (p *Page) addRunWarnings(v View) {
	run := v.Run
	if state := StateOf(run, false); state.Name == Stopped {
		p.Line(state.Tone, "%s", state.Sentence)
	}
	if other := v.OtherVerdict(); other != "" {
		p.Line(Warning, "%s", other)
	}
	for _, warning := range run.Warnings {
		// A run that had no gate when it was made may have one now, and its verdict replaces these warnings.
		if v.Gate == nil || !strings.HasPrefix(warning, gate.BrokenRule) {
			p.Line(Warning, "Warning: %s", warning)
		}
	}
}
