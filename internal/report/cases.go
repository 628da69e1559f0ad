package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/gate"
)

// FlakyAdvice says why a flaky case is worth fixing.
const FlakyAdvice = "A score that varies by chance costs retries and can hide a regression."

// addChangedCases shows the cases behind a verdict, and names those that were fixed or are flaky.
func (p *Page) addChangedCases(v View, limits displayLimits) {
	report := v.Gate
	p.addCases(v.Run, map[bool]string{false: "Broke", true: "May have broken"}[report.BrokenUnconfirmed()], report.Broken, limits)
	p.addCases(v.Run, "Out of bounds", OnlyOutOfBounds(report), limits)
	if flaky := report.Flaky; len(flaky) > 0 {
		p.Heading("Flaky: %s to fix", eval.Count(len(flaky), "case"))
		p.addCaptions(flaky, limits)
		p.Line(Faint, "%s", FlakyAdvice)
	}
	if fixed := report.Fixed; len(fixed) > 0 {
		p.newGroup()
		p.Line(Good, "Fixed: %s (%s).", eval.Count(len(fixed), "case"), listNames(caseIDs(fixed), limits.names))
	}
}

// OnlyOutOfBounds returns the cases behind a failed min or max that are not among the broken ones.
func OnlyOutOfBounds(report *gate.Report) []gate.CaseChange {
	broken := map[string]bool{}
	for _, c := range report.Broken {
		broken[c.CaseID] = true
	}
	return slices.DeleteFunc(slices.Clone(report.OutOfBounds), func(c gate.CaseChange) bool { return broken[c.CaseID] })
}

func (p *Page) addCases(run *eval.Run, name string, cases []gate.CaseChange, limits displayLimits) {
	if len(cases) == 0 {
		return
	}
	if blamed := BlameSentence(run, cases); blamed != "" {
		p.Heading("%s: %s. %s", name, eval.Count(len(cases), "case"), blamed)
	} else {
		p.Heading("%s: %s", name, eval.Count(len(cases), "case"))
	}
	inFull := min(len(cases), limits.cases)
	for _, c := range cases[:inFull] {
		p.blocks = append(p.blocks, changeBlock(run, c, limits))
	}
	p.addCaptions(cases[inFull:], limits)
}

// addCaptions gives the first cases a line each, and names the next.
func (p *Page) addCaptions(cases []gate.CaseChange, limits displayLimits) {
	shown := min(len(cases), limits.captions)
	for _, c := range cases[:shown] {
		p.Line(Plain, "▸ %s", caption(c))
	}
	if rest := cases[shown:]; len(rest) > 0 {
		p.Line(Plain, "%s left out here: %s.", eval.Count(len(rest), "more case"), listNames(caseIDs(rest), limits.names))
	}
}

func caseIDs(changes []gate.CaseChange) []string {
	names := make([]string, len(changes))
	for i, c := range changes {
		names[i] = c.CaseID
	}
	return names
}

// CaseHistory says how a case scored: "exact_match passed 15 of 15 before, failed 3 of 3 now".
func CaseHistory(c gate.CaseChange) string {
	if c.History == "" { // A report saved by an earlier version has only the scores.
		return fmt.Sprintf("%s scored %s before, %s now", c.Metric, formatScores(c.OldScores), formatScores(c.NewScores))
	}
	return c.Metric + " " + c.History
}

func caption(c gate.CaseChange) string {
	text := eval.Clip(c.CaseID, 80) + " · " + CaseHistory(c)
	if c.MustPass {
		text += " · must pass"
	}
	return text
}

func changeBlock(run *eval.Run, c gate.CaseChange, limits displayLimits) caseBlock {
	e := caseBlock{caption: caption(c)}
	for _, cause := range Causes(run, c) {
		e.addField(cause.Label, cause.Text, displayLimits{textLength: 2 * limits.textLength})
	}
	// The commonest reason only repeats two of the texts below.
	if c.Reason != eval.Mismatch(c.Expected, c.NewOutput) {
		e.addField("reason", c.Reason, limits)
	}
	e.addField("input", c.Input, limits)
	e.addField("expected", c.Expected, limits)
	// An agent's calls, listed under its last answer, read as if they came after it. The step at which it diverges stands for them.
	if c.Old != nil && c.New != nil && c.Old.Text != "" && c.New.Text != "" && HasSteps(c.Old, c.New) {
		c.OldOutput, c.NewOutput = c.Old.Text, c.New.Text
	}
	before, after := eval.ClipPair(markEmpty(c.OldOutput), markEmpty(c.NewOutput), limits.textLength)
	switch {
	case c.OldOutput+c.NewOutput == "" && c.New != nil: // A retriever, or a model that only calls tools, has no text to show.
	case len(c.OldScores) == 0: // The case is new, or there is no baseline.
		e.columns = []field{{"output", clipLines(eval.Clip(markEmpty(c.NewOutput), limits.textLength))}}
	case c.OldOutput == c.NewOutput:
		e.columns = []field{{"output", "(unchanged) " + clipLines(after)}}
	default:
		e.columns = []field{{"before", clipLines(before)}, {"after", clipLines(after)}}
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
