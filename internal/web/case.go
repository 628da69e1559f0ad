package web

import (
	"context"
	"maps"
	"net/http"
	"slices"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/gate"
	"github.com/assay/assay/internal/runfile"
	"github.com/assay/assay/internal/web/index"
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

// sampleView shows one sample with its scores.
type sampleView struct {
	*eval.Result
	RepeatNumber int
	OutputText   string
	// ExplainedScores come with a reason or an unreadable reply, and OtherScores with neither.
	ExplainedScores, OtherScores []scoreView
	// OwnContext is the context that this sample retrieved, if it differs from the first sample's.
	OwnContext []string
}

// KnownTokens returns the sample's token count, or 0 if some tokens were not counted. Pages leave out a 0.
func (a sampleView) KnownTokens() int {
	if total, _, _ := a.TokenCounts(); total != nil {
		return *total
	}
	return 0
}

// scoreView shows one score of a sample.
type scoreView struct {
	eval.Score
	// Max is the top of the scale, or 0 where that is unknown.
	Max float64
}

// scoreViews returns a sample's scores: those of definitions in their order, and then the others by name.
func scoreViews(r *eval.Result, definitions []eval.Definition) (all []scoreView) {
	others := maps.Clone(r.Scores)
	for _, d := range definitions {
		if s := r.Score(d.Name); s.Status != "" {
			all = append(all, scoreView{s, d.Max})
		}
		delete(others, d.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(others)) {
		all = append(all, scoreView{Score: r.Score(name)})
	}
	return all
}

func (d caseSamples) views(definitions []eval.Definition) (all []sampleView) {
	for i := range d.results {
		r := &d.results[i]
		a := sampleView{Result: r, OutputText: r.TextWithCalls()}
		for _, score := range scoreViews(r, definitions) {
			if score.Reason == "" && score.Raw == "" {
				a.OtherScores = append(a.OtherScores, score)
			} else {
				a.ExplainedScores = append(a.ExplainedScores, score)
			}
		}
		if len(d.results) > 1 {
			a.RepeatNumber = r.Repeat + 1
		}
		if !slices.Equal(r.Context, d.results[0].Context) {
			a.OwnContext = r.Context
		}
		all = append(all, a)
	}
	return all
}

// casePage is the data of a case's page.
type casePage struct {
	ID     string
	Badges []badge
	Tags   []string
	Inputs inputsView
	Change *gate.CaseChange
	// Diffs are of the output, and of whatever else differs from the earlier run.
	Diffs       []*wordDiff
	Now, Before []sampleView
	Neighbours  neighbours
	// BackText is the text of the link back to the list of cases.
	BackText string
}

// newPage builds the case's page. before is the earlier run, or nil.
func (c caseData) newPage(before, run *eval.Run, states []string) *casePage {
	first := c.firstSample()
	p := &casePage{
		ID: first.CaseID, Badges: badges(states), Tags: first.Tags, Change: c.change,
		Inputs: newInputsView(first.Input, first.Expected, first.Context), Now: c.now.views(run.Definitions),
	}
	p.Inputs.System, p.Inputs.Prompt = run.Setup.SystemPrompt, first.Prompt
	if first.Difficulty != "" {
		p.Tags = append(slices.Clip(p.Tags), first.Difficulty)
	}
	if c.change != nil && len(c.change.OldScores) > 0 {
		p.Diffs = []*wordDiff{diffWords("Output", c.change.OldOutput, c.change.NewOutput)}
	}
	if len(c.before.results) == 0 {
		return p
	}
	old := &c.before.results[0]
	if p.Before = c.before.views(before.Definitions); len(c.now.results) == 0 {
		return p
	}
	if p.Diffs == nil {
		p.Diffs = []*wordDiff{diffWords("Output", old.TextWithCalls(), first.TextWithCalls())}
	}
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
	return p
}

// changedTexts compares texts, each given as a name, a before and an after, and keeps those that differ.
func changedTexts(texts [][3]string) (diffs []*wordDiff) {
	for _, t := range texts {
		if t[1] != t[2] {
			diffs = append(diffs, diffWords(t[0], t[1], t[2]))
		}
	}
	return diffs
}

func (s *site) handleRunCase(r *http.Request) (*page, error) {
	run, err := s.openRun(r.Context(), r.PathValue("run"))
	if err != nil {
		return nil, err
	}
	at := pageURL{runURL(run.ID).path, r.URL.Query()}
	return s.buildCasePage(r.Context(), caseListing(at, run.Run), run.cases, nil, run.Run, "Run "+run.ID)
}

func (s *site) handleDiffCase(r *http.Request) (*page, error) {
	diff, err := s.openDiff(r)
	if err != nil {
		return nil, err
	}
	at := pageURL{diffURL("", "").path, r.URL.Query()}
	return s.buildCasePage(r.Context(), caseListing(at, diff.After), diff.cases, diff.Before, diff.After, "Two runs")
}

func (s *site) buildCasePage(ctx context.Context, list *listing, cases *index.Index, before, run *eval.Run, back string) (*page, error) {
	position, err := cases.Position(ctx, list.url.query.Get("id"))
	if err != nil {
		return nil, err
	}
	rows, err := index.Rows[listRow](ctx, cases, position)
	if err != nil {
		return nil, err
	}
	c, err := s.readCase(ctx, cases, position, before, run)
	if err != nil {
		return nil, err
	}
	p := c.newPage(before, run, rows[0].States)
	p.BackText = back
	p.Neighbours, err = list.neighbours(ctx, cases)
	return &page{template: "case", data: p, Title: p.ID + " · " + run.Suite, Section: "history"}, err
}

func (s *site) readCase(ctx context.Context, cases *index.Index, position int, before, run *eval.Run) (c caseData, _ error) {
	detail, err := index.Detail[caseDetail](ctx, cases, position)
	if err != nil {
		return c, err
	}
	c.change = detail.Change
	if c.now, err = s.readSamples(ctx, run, detail.Now); err == nil {
		c.before, err = s.readSamples(ctx, before, detail.Before)
	}
	return c, err
}

func (s *site) readSamples(ctx context.Context, run *eval.Run, at resultRange) (d caseSamples, _ error) {
	for i := range at.Count {
		line, err := s.Store.ResultLine(ctx, run.ID, at.First+i)
		if err != nil {
			return d, err
		}
		r, err := runfile.Decode(line)
		if err != nil {
			return d, err
		}
		d.results = append(d.results, r)
	}
	return d, nil
}
