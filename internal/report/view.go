package report

import (
	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/gate"
)

// maxMarkdownBytes keeps a report under GitHub's 65,536 characters for a comment.
const maxMarkdownBytes = 60_000

// View is a run to report on, with its verdict if it was gated.
type View struct {
	Run *eval.Run
	// Gate is nil for a run that was not gated.
	Gate *gate.Report
	// Worst is the run's worst cases. If nil, they are found in Run.Results.
	Worst []eval.Result
	// Recorded is the file in which the run became the baseline, or "".
	Recorded string
	// Moved compares the run with the suite's last one. It has no verdict, and is nil if there was no such comparison.
	Moved *gate.Report
	// Next holds the commands that the reader may want to type next, the likeliest first.
	Next []NextStep
}

// NextStep is a command to type, and what for, as in "To accept the change".
type NextStep struct{ Purpose, Command string }

// displayLimits says how many cases, names and groups a format shows, and how many characters of each text.
type displayLimits struct{ cases, names, groups, textLength int }

// Terminal lays the view out for a screen that scrolls, so the verdict comes last.
func (v View) Terminal() *Page {
	p, limits := &Page{}, displayLimits{cases: 5, names: 12, groups: 12, textLength: 280}
	p.Title(Plain, runTitle(v.Run))
	p.addMetrics(v.Run)
	p.addBreakdowns(v.Run, limits)
	if v.Gate == nil {
		p.addWorstCases(v, limits)
	} else {
		p.addChangedCases(v.Gate, limits)
	}
	p.addMoved(v.Moved, limits)
	p.addRunWarnings(v)
	if v.Gate != nil {
		p.addOutcome(v, limits)
	}
	p.blocks = append(p.blocks, heading(CostLine(v.Run)))
	for _, step := range v.Next {
		p.Line(Plain, "%s: %s", step.Purpose, step.Command)
	}
	return p
}

// Markdown lays the view out for a pull request, verdict first, in at most maxMarkdownBytes bytes.
func (v View) Markdown() string { return v.markdownPage().Markdown(maxMarkdownBytes) }

func (v View) markdownPage() *Page {
	p, limits := &Page{}, displayLimits{cases: 10, names: 30, groups: 20, textLength: 500}
	if v.Gate == nil {
		p.Title(map[bool]Tone{true: Plain, false: Bad}[v.Run.Status == eval.Complete], runTitle(v.Run))
	} else {
		p.addOutcome(v, limits)
	}
	p.addRunWarnings(v)
	p.Line(Plain, "%s", CostLine(v.Run))
	if v.Gate != nil {
		p.addChangedCases(v.Gate, limits)
		p.Heading("This run: %s", runTitle(v.Run))
	}
	p.addMetrics(v.Run)
	if v.Gate == nil {
		p.addBreakdowns(v.Run, limits)
		p.addWorstCases(v, limits)
	}
	return p
}
