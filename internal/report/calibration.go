package report

import (
	"fmt"
	"strings"

	"github.com/assay/assay/internal/calibrate"
	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/stats"
)

// Calibration lays out how well a metric agrees with people, and where it does not.
func Calibration(r *calibrate.Report) *Page {
	p, name := &Page{}, r.Metric
	if r.Judge != "" {
		name += " by " + r.Judge
	}
	if r.Trusted {
		p.Title(Good, fmt.Sprintf("TRUSTED %s: %s", name, r.Reason))
	} else {
		p.Title(Bad, fmt.Sprintf("NOT TRUSTED %s: %s", name, r.Reason))
	}
	p.Line(Faint, "%s", labelCounts(r))
	if r.N > 0 {
		p.addAgreement(r)
		p.addCalibrationMatrix(r)
	}
	if r.Length != nil && r.Length.Metric != nil {
		p.Line(Plain, "Rank correlation with output length: %s for the metric, %s for people.",
			Value("", r.Length.Metric), Value("", r.Length.People))
	}
	if r.Position != nil && r.Position.Judged > 0 {
		p.Line(Plain, "Judge's bias: %s.", r.Position)
	}
	if r.Corrected != nil {
		p.addCorrected(r.Corrected, r.Scale)
	}
	if len(r.Disagreements) > 0 {
		p.Heading("Worst disagreements")
	}
	for _, e := range r.Disagreements[:min(examplesShown, len(r.Disagreements))] {
		score := Score(*e.Score)
		if r.Scale.Kind == calibrate.Pairwise {
			score = r.Scale.Name(*e.Score)
		}
		fields := []field{{"input", eval.Clip(e.Input, 90)}, {"output", eval.Clip(e.Output, 90)}}
		if e.Reason != "" {
			fields = append(fields, field{"reason", eval.Clip(e.Reason, 180)})
		}
		caption := fmt.Sprintf("%s: labelled %s, scored %s", e.CaseID, r.Scale.Name(e.Label), score)
		p.blocks = append(p.blocks, caseBlock{caption: caption, fields: fields})
	}
	if r.Errored > 0 {
		p.Heading("Not scored: %d", r.Errored)
	}
	for _, e := range r.Errors[:min(examplesShown, len(r.Errors))] {
		p.Line(Plain, "%s: %s", e.CaseID, eval.Clip(e.Reason, 200))
	}
	return p
}

func labelCounts(r *calibrate.Report) string {
	text := eval.Count(r.N, "label") + " compared"
	switch r.Scale.Kind {
	case calibrate.Graded:
		text += fmt.Sprintf(", from %g to %g", r.Scale.Min, r.Scale.Max)
	case calibrate.PassFail:
		text += fmt.Sprintf(", pass or fail; a score of %g or more is a pass", r.Scale.Pass)
	}
	var out []string
	for i, n := range []int{r.Blank, r.Errored, r.Skipped} {
		if n > 0 {
			out = append(out, eval.Thousands(n)+[]string{" blank", " errored", " not graded"}[i])
		}
	}
	if len(out) > 0 {
		text += ". Left out: " + strings.Join(out, ", ")
	}
	return text + "."
}

func (p *Page) addAgreement(r *calibrate.Report) {
	var rows [][]Cell
	add := func(name string, value *float64, in *stats.Interval) {
		interval := ""
		if in != nil {
			interval = Interval("", &in.Low, &in.High)
		}
		rows = append(rows, Row(name, Value("", value), interval))
	}
	add("agreement", r.Agreement.Agreement, nil)
	add("kappa", r.Kappa, r.KappaInterval)
	if r.Scale.Kind == calibrate.Graded {
		add("weighted kappa", r.WeightedKappa, r.WeightedKappaInterval)
		add("score minus label", r.Bias, nil)
	}
	for i, e := range []*stats.Estimate{r.Sensitivity, r.Specificity} {
		if e != nil {
			add([]string{"sensitivity", "specificity"}[i], &e.Value, &stats.Interval{Low: e.Low, High: e.High})
		}
	}
	add("Spearman", r.Spearman, nil)
	add("Kendall", r.Kendall, nil)
	p.Table([]string{"", "value", "95% interval"}, rows)
}

func (p *Page) addCalibrationMatrix(r *calibrate.Report) {
	var rows [][]Cell
	for i, counts := range r.Confusion.Counts {
		row := Row(r.Confusion.Labels[i])
		for j, n := range counts {
			cell := Cell{Text: eval.Thousands(n)}
			if n == 0 {
				cell.Tone = Faint
			} else if i == j {
				cell.Tone = Good
			}
			row = append(row, cell)
		}
		rows = append(rows, row)
	}
	p.Table(append([]string{"people ↓  metric →"}, r.Confusion.Labels...), rows)
}

func (p *Page) addCorrected(c *calibrate.Corrected, scale calibrate.Scale) {
	p.Heading("Mean of run %s", c.RunID)
	own := "the metric's own"
	if scale.Kind == calibrate.PassFail {
		own += " score"
	}
	rows := [][]Cell{Row(own, Value("", c.JudgeMean), "")}
	if e := c.LabelsOnly; e != nil {
		rows = append(rows, Row(eval.Count(c.Labelled, "label")+" alone", Value("", &e.Value), Interval("", &e.Low, &e.High)))
	}
	p.Table([]string{"", "mean", "95% interval"}, append(rows, Row("corrected (PPI++)", Value("", c.Value), Interval("", c.Low, c.High))))
	if c.Undefined != "" {
		p.Line(Warning, "There is no corrected mean: %s.", c.Undefined)
	} else {
		p.Line(Faint, "This holds if the labelled cases were picked at random, and the rubric was not tuned on them.")
	}
}

// Proposal lays out the ranges that a cascade could escalate, and the one to use.
func Proposal(c *calibrate.Proposal) *Page {
	p := &Page{}
	if c.Proven {
		p.Title(Good, fmt.Sprintf("%s: escalate: %s keeps %s agreement with %s, at 95%% confidence",
			c.Metric, formatRange(c.Escalate), percent(&c.Target), c.Strong))
	} else {
		p.Title(Bad, fmt.Sprintf("%s: no range is proven to keep %s agreement with %s", c.Metric, percent(&c.Target), c.Strong))
	}
	p.Line(Faint, "%s judged by both %s and %s; %d more errored.", eval.Count(c.N, "sample"), c.Small, c.Strong, c.Errored)
	var rows [][]Cell
	for _, r := range c.Ranges {
		n, verdict := float64(max(1, c.N)), Cell{"not proven", Faint}
		if r.Passed {
			verdict = Cell{"met", Good}
		}
		escalated, agreement := float64(r.Escalated)/n, 1-float64(r.Disagreements)/n
		rows = append(rows, append(Row(formatRange(r.Escalate), percent(&escalated), percent(&agreement), Value("", &r.P)), verdict))
	}
	p.Table([]string{"escalate", "escalated", "agreement", "p", "target"}, rows)
	if c.Proven {
		p.Line(Plain, "Put this in the suite: cascade: {model: %s, escalate: %s}", c.Small, formatRange(c.Escalate))
	} else {
		p.Line(Plain, "Judge more samples with --n, try another small model, or remove the cascade.")
	}
	return p
}

func formatRange(ends []float64) string {
	if len(ends) == 0 {
		return "[]"
	}
	return fmt.Sprintf("[%g, %g]", ends[0], ends[1])
}
