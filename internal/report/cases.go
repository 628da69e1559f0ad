package report

import (
	"fmt"
	"strings"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/gate"
)

// addChangedCases shows what broke, with both outputs, and names what was fixed or is merely flaky.
func (p *Page) addChangedCases(report *gate.Report, limits displayLimits) {
	if broken := report.Broken; len(broken) > 0 {
		p.Heading("Broke: %s", eval.Count(len(broken), "case"))
		for _, c := range broken[:min(len(broken), limits.cases)] {
			p.blocks = append(p.blocks, changeBlock(c, limits))
		}
		if len(broken) > limits.cases {
			p.Line(Plain, "%s left out here, all in the report file: %s.",
				eval.Count(len(broken)-limits.cases, "more broken case"), listNames(caseIDs(broken[limits.cases:]), limits.names))
		}
	}
	if fixed := report.Fixed; len(fixed) > 0 {
		p.Heading("Fixed: %s", eval.Count(len(fixed), "case"))
		p.Line(Plain, "Better than before: %s.", listNames(caseIDs(fixed), limits.names))
	}
	if flaky := report.Flaky; len(flaky) > 0 {
		p.Heading("Flaky: %s", eval.Count(len(flaky), "case"))
		p.Line(Plain, "These score differently from one repeat to the next: %s.", listNames(caseIDs(flaky), limits.names))
	}
}

func caseIDs(changes []gate.CaseChange) []string {
	names := make([]string, len(changes))
	for i, c := range changes {
		names[i] = c.CaseID
	}
	return names
}

func changeBlock(c gate.CaseChange, limits displayLimits) caseBlock {
	e := caseBlock{caption: fmt.Sprintf("%s · %s %s → %s",
		eval.Clip(c.CaseID, 80), c.Metric, formatScores(c.OldScores), formatScores(c.NewScores))}
	if c.MustPass {
		e.caption += " · must pass"
	}
	e.addField("input", c.Input, limits)
	e.addField("expected", c.Expected, limits)
	e.addField("reason", c.Reason, limits)
	before, after := clipPair(markEmpty(c.OldOutput), markEmpty(c.NewOutput), limits.textLength)
	e.columns = []field{{"before", clipLines(before)}, {"after", clipLines(after)}}
	if len(c.OldScores) == 0 { // a new case that must pass has no baseline output
		e.columns = e.columns[1:]
	}
	return e
}

func formatScores(scores []float64) string {
	if len(scores) == 0 {
		return noValue
	}
	texts := make([]string, len(scores))
	for i, score := range scores {
		texts[i] = Score(score)
	}
	return listNames(texts, 7)
}

func clipLines(text string) string {
	const most = 12
	lines := strings.SplitN(text, "\n", most+1)
	if len(lines) > most {
		lines[most] = "…"
	}
	return strings.Join(lines, "\n")
}
