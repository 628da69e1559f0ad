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

// displayLimits says how much a format shows.
type displayLimits struct {
	// cases is how many cases of a list are shown in full, and captions how many get a line each. Of the rest, names are named.
	cases, captions, names int
	// groups counts tags, textLength the characters of each text, and diffLines the lines of a prompt's diff.
	groups, textLength, diffLines int
	// everyInterval gives each of a rule's values its own interval.
	everyInterval bool
}

var (
	terminalLimits = displayLimits{cases: 3, captions: 5, names: 12, groups: 12, textLength: 280, diffLines: 12}
	markdownLimits = displayLimits{cases: 10, captions: 10, names: 30, groups: 20, textLength: 500, diffLines: 60, everyInterval: true}
)

// Terminal lays the view out for a screen that scrolls, so the verdict comes last, with what to type next.
// Where there is a baseline it shows what changed, and leaves the run's breakdowns to the comment and the pages.
func (v View) Terminal() *Page {
	p, limits := &Page{}, terminalLimits
	p.Title(Plain, runTitle(v.Run))
	if v.Gate == nil || v.Gate.Baseline == nil {
		p.addMetrics(v.Run)
		p.addBreakdowns(v.Run, limits)
	} else if len(v.Run.Failures) > 0 {
		p.Line(Faint, "%s", failuresLine(v.Run))
	}
	if v.Gate == nil {
		p.addWorstCases(v, limits)
		p.addMoved(v.Moved, limits)
		p.newGroup()
		p.addRunWarnings(v)
		p.Line(Plain, "%s", CostLine(v.Run))
		p.endWith(Plain, "", v.Next)
		return p
	}
	p.addChanges(v.Gate, len(v.Gate.Regressions)+len(v.Gate.Broken) > 0, limits)
	p.addChangedCases(v, limits)
	p.addMoved(v.Moved, limits)
	p.addRules(v.Gate, limits)
	p.addReasons(v.Gate, limits)
	p.newGroup()
	if v.Gate.Baseline != nil {
		p.addOtherValues(v, limits)
	}
	p.addErrored(v, limits)
	p.addOverlap(v.Gate, limits)
	p.addSensitivity(v.Gate, limits)
	p.addCostAndSpeed(v.Gate, notableShare)
	p.Line(Faint, "%s", CostLine(v.Run))
	p.newGroup()
	p.addWarnings(v)
	p.addCaveats(v)
	tone, sentence := v.Sentence()
	p.endWith(tone, sentence, v.Next)
	return p
}

// notableShare is how much a cost or a time must change for the terminal to mention it.
const notableShare = 0.1

// Markdown lays the view out for a pull request, in at most maxMarkdownBytes bytes. The verdict is its title and its last sentence.
func (v View) Markdown() string { return v.markdownPage().Markdown(maxMarkdownBytes) }

func (v View) markdownPage() *Page {
	p, limits := &Page{}, markdownLimits
	if v.Gate == nil {
		p.Title(map[bool]Tone{true: Plain, false: Bad}[v.Run.Status == eval.Complete], runTitle(v.Run))
		p.addRunWarnings(v)
		p.Line(Plain, "%s", CostLine(v.Run))
		p.addMetrics(v.Run)
		p.addBreakdowns(v.Run, limits)
		p.addWorstCases(v, limits)
		p.endWith(Plain, "", v.Next)
		return p
	}
	tone, headline := v.Headline()
	p.Title(tone, headline)
	p.addCaveats(v)
	p.addWarnings(v)
	p.addRules(v.Gate, limits)
	p.addReasons(v.Gate, limits)
	p.addErrored(v, limits)
	p.addOverlap(v.Gate, limits)
	p.Line(Plain, "%s", CostLine(v.Run))
	p.addChanges(v.Gate, true, limits)
	p.addChangedCases(v, limits)
	details := &Page{}
	details.addMetrics(v.Run)
	details.addBreakdowns(v.Run, limits)
	details.addSensitivity(v.Gate, limits)
	details.addCostAndSpeed(v.Gate, 0)
	p.blocks = append(p.blocks, folded{"This run: " + runTitle(v.Run), details.blocks})
	_, sentence := v.Sentence()
	if sentence == headline {
		sentence = ""
	}
	p.endWith(tone, sentence, v.Next)
	return p
}
