package web

import (
	"cmp"
	"slices"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/gate"
)

// inputsView shows what the target was given, and the expected answers.
type inputsView struct {
	Input    string
	Turns    []eval.Message
	Expected []string
	Context  []string
	// System and Prompt are the system prompt and the rendered prompt template, if the suite has them.
	System, Prompt string
	// InFile is set in an HTML file, which has no server to fetch attachments from.
	InFile bool
}

func newInputsView(input, expected any, context []string) inputsView {
	return inputsView{Turns: eval.Conversation(input), Input: eval.Text(input), Expected: expectedAnswers(expected), Context: context}
}

// expectedAnswers returns the acceptable answers, each once.
func expectedAnswers(expected any) (distinct []string) {
	for _, answer := range (&eval.Case{Fields: map[string]any{"expected": expected}}).ExpectedAnswers() {
		if !slices.Contains(distinct, answer) {
			distinct = append(distinct, answer)
		}
	}
	return distinct
}

// casePage is the data of a case's page.
type casePage struct {
	ID        string
	Badges    []badge
	Tags      []string
	Inputs    inputsView
	Change    *gate.CaseChange
	Causes    []causeView
	TopK      *topKView
	Histories []metricHistory
	// Diffs are of the output, and of whatever else differs from the earlier run.
	Diffs       []*wordDiff
	Now, Before []sampleView
	Neighbours  neighbours
	// BackText is the text of the link back to the list of cases.
	BackText string
}

// newPage builds the case's page. before is the earlier run, or nil. recordings are those of the case's history.
func (c caseData) newPage(before, run *eval.Run, recordings []eval.Recording, states []string) *casePage {
	first := c.firstSample()
	p := &casePage{
		ID: first.CaseID, Badges: badges(states), Tags: first.Tags, Change: c.change, Histories: c.histories(run, recordings),
		Inputs: newInputsView(first.Input, first.Expected, contextBesideDocuments(&first.Output)),
	}
	p.Inputs.System, p.Inputs.Prompt = run.Setup.SystemPrompt, first.Prompt
	if first.Difficulty != "" {
		p.Tags = append(slices.Clip(p.Tags), first.Difficulty)
	}
	now := newSampleSet("now", c.now.results, run.Definitions)
	earlier := newSampleSet("before", c.before.results, cmp.Or(before, run).Definitions)
	if c.change != nil && c.state != stateFixed && c.state != stateFlaky {
		p.Causes = causeViews(run, *c.change, "#"+divergenceAnchor)
		p.Causes = slices.DeleteFunc(p.Causes, func(v causeView) bool { return v.Label == documentsCause }) // TopK has them all.
	}
	if slices.ContainsFunc(p.Causes, func(v causeView) bool { return v.Label == divergesCause }) {
		c.markDivergence(run, now, earlier)
	}
	relevant, onPage := now.relevant(), len(now.results)+len(earlier.results)
	p.Now, p.Before = now.views(relevant, onPage), earlier.views(relevant, onPage)
	p.compareOutputs(c, relevant, eval.TopK(run.Definitions))
	if len(c.before.results) > 0 && len(c.now.results) > 0 {
		p.compareInputs(before, run, &c.before.results[0], first)
	}
	return p
}

// hasTexts reports whether a report kept a case's texts, which it does only for the start of a long list.
func hasTexts(c *gate.CaseChange) bool { return c.Input+c.OldOutput+c.NewOutput != "" }

// compareOutputs shows how the two outputs that the report chose differ, or else two of the runs' own.
func (p *casePage) compareOutputs(c caseData, relevant []string, k int) {
	var old, now *eval.Output
	var oldText, newText string
	switch {
	case c.change != nil && len(c.change.OldScores) > 0 && hasTexts(c.change):
		old, now = c.change.Outputs()
		oldText, newText = c.change.OldOutput, c.change.NewOutput
	case len(c.before.results) > 0 && len(c.now.results) > 0:
		old, now = c.differingOutputs()
		oldText, newText = old.ReportText(), now.ReportText()
	default:
		return
	}
	// A retriever's own output is a list of ids, whose diff would say less than TopK does.
	if p.TopK = newTopKView(old, now, relevant, k); p.TopK == nil || now.Documents != nil {
		p.Diffs = []*wordDiff{diffWords("Output", oldText, newText).folded()}
	}
}

// differingOutputs returns an output of each run that the other lacks, where there is one, and otherwise its first.
func (c caseData) differingOutputs() (old, now *eval.Output) {
	own := func(d, other caseSamples) *eval.Output {
		others := other.outputs()
		i := slices.IndexFunc(d.results, func(r eval.Result) bool { return !slices.Contains(others, r.TextWithCalls()) })
		return &d.results[max(i, 0)].Output
	}
	return own(c.before, c.now), own(c.now, c.before)
}

func (p *casePage) compareInputs(before, run *eval.Run, old, first *eval.Result) {
	texts := [][3]string{
		{"Input", eval.InputText(old.Input), eval.InputText(first.Input)},
		{"Expected", eval.Text(old.Expected), eval.Text(first.Expected)},
		{"System prompt", before.Setup.SystemPrompt, run.Setup.SystemPrompt},
		{"Prompt template", before.Setup.Prompt, run.Setup.Prompt},
	}
	// A baseline file does not store the rendered prompt.
	if old.Prompt != "" && first.Prompt != "" {
		texts[3] = [3]string{"Prompt", old.Prompt, first.Prompt}
	}
	p.Diffs = append(p.Diffs, changedTexts(texts)...)
}

// changedTexts compares texts, each given as a name, a before and an after, and keeps those that differ.
func changedTexts(texts [][3]string) (diffs []*wordDiff) {
	for _, t := range texts {
		if t[1] != t[2] {
			diffs = append(diffs, diffWords(t[0], t[1], t[2]).folded())
		}
	}
	return diffs
}
