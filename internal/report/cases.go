package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/assay/assay/internal/gate"
)

// cases shows what broke, with both outputs, and names what was fixed or is merely flaky.
func (p *Page) cases(report *gate.Report, r room) {
	if broken := distinct(report.Broken); len(broken) > 0 {
		p.Heading("Broke: %s", Count(len(broken), "case"))
		for _, c := range broken[:min(len(broken), r.cases)] {
			p.blocks = append(p.blocks, changeExhibit(c, r))
		}
		if len(broken) > r.cases {
			p.Line(Plain, "%s left out here, all in the report file: %s.", Count(len(broken)-r.cases, "more broken case"), listed(ids(broken[r.cases:]), r.names))
		}
	}
	if fixed := distinct(report.Fixed); len(fixed) > 0 {
		p.Heading("Fixed: %s", Count(len(fixed), "case"))
		p.Line(Plain, "Better than before: %s.", listed(ids(fixed), r.names))
	}
	if flaky := distinct(report.Flaky); len(flaky) > 0 {
		p.Heading("Flaky: %s", Count(len(flaky), "case"))
		p.Line(Plain, "These vary from draw to draw: %s.", listed(ids(flaky), r.names))
	}
}

// distinct keeps each case's first entry; it may have one for each metric.
func distinct(changes []gate.CaseChange) []gate.CaseChange {
	seen := map[string]bool{}
	return slices.DeleteFunc(slices.Clone(changes), func(c gate.CaseChange) bool {
		repeat := seen[c.CaseID]
		seen[c.CaseID] = true
		return repeat
	})
}

func ids(changes []gate.CaseChange) []string {
	names := make([]string, len(changes))
	for i, c := range changes {
		names[i] = c.CaseID
	}
	return names
}

func changeExhibit(c gate.CaseChange, r room) exhibit {
	e := exhibit{caption: fmt.Sprintf("%s · %s %s → %s", Clip(c.CaseID, 80), c.Metric, draws(c.OldScores), draws(c.NewScores))}
	if c.MustPass {
		e.caption += " · must pass"
	}
	e.add("input", c.Input, r)
	e.add("expected", c.Expected, r)
	e.add("reason", c.Reason, r)
	before, after := clipPair(shown(c.OldOutput), shown(c.NewOutput), r.text)
	e.sides = []labelled{{"before", fewLines(before)}, {"after", fewLines(after)}}
	if len(c.OldScores) == 0 { // a new case that must pass has no past
		e.sides = e.sides[1:]
	}
	return e
}

func draws(scores []float64) string {
	if len(scores) == 0 {
		return undefined
	}
	texts := make([]string, len(scores))
	for i, score := range scores {
		texts[i] = short(score)
	}
	return listed(texts, 7)
}

func fewLines(text string) string {
	const most = 12
	lines := strings.SplitN(text, "\n", most+1)
	if len(lines) > most {
		lines[most] = "…"
	}
	return strings.Join(lines, "\n")
}
