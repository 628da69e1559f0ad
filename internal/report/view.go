package report

import (
	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/gate"
)

// MarkdownLimit keeps a report under GitHub's 65,536 characters for a comment.
const MarkdownLimit = 60_000

// View is what there is to report.
type View struct {
	Run *eval.Run
	// Gate is nil for a run that was not gated.
	Gate *gate.Report
	// Worst is the run's worst cases. If nil, they are found in Run.Results.
	Worst []eval.Result
}

// room is how much of each list and text a format shows.
type room struct{ cases, names, groups, text int }

// Terminal lays the view out for a screen that scrolls, so the verdict comes last.
func (v View) Terminal() *Page {
	p, r := &Page{}, room{cases: 5, names: 12, groups: 12, text: 280}
	p.Title(Plain, runTitle(v.Run))
	p.metrics(v.Run)
	p.breakdowns(v.Run, r)
	if v.Gate == nil {
		p.worst(v, r)
	} else {
		p.cases(v.Gate, r)
	}
	p.runNotes(v)
	if v.Gate != nil {
		p.verdict(v.Gate, r)
	}
	p.blocks = append(p.blocks, heading(CostLine(v.Run)))
	return p
}

// Markdown lays the view out for a pull request, verdict first, in at most MarkdownLimit bytes.
func (v View) Markdown() string { return v.document().Markdown(MarkdownLimit) }

func (v View) document() *Page {
	p, r := &Page{}, room{cases: 10, names: 30, groups: 20, text: 500}
	if v.Gate == nil {
		p.Title(map[bool]Tone{true: Plain, false: Bad}[v.Run.Status == eval.Complete], runTitle(v.Run))
	} else {
		p.verdict(v.Gate, r)
	}
	p.runNotes(v)
	p.Line(Plain, "%s", CostLine(v.Run))
	if v.Gate != nil {
		p.cases(v.Gate, r)
		p.Heading("This run: %s", runTitle(v.Run))
	}
	p.metrics(v.Run)
	if v.Gate == nil {
		p.breakdowns(v.Run, r)
		p.worst(v, r)
	}
	return p
}
