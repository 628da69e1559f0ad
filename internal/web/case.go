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

// question is what a target was given, and what would have been right.
type question struct {
	Input    string
	Turns    []eval.Message
	Expected []string
	Context  []string
	// System and Prompt are what the model was sent, where that is more than the input.
	System, Prompt string
	// InFile marks a page of an HTML file, which has no server to fetch attachments from.
	InFile bool
}

func newQuestion(input, expected any, context []string) question {
	return question{Turns: eval.Conversation(input), Input: eval.Text(input), Expected: answers(expected), Context: context}
}

// answers returns the acceptable answers, each once.
func answers(expected any) (distinct []string) {
	for _, answer := range (&eval.Case{Fields: map[string]any{"expected": expected}}).Answers() {
		if !slices.Contains(distinct, answer) {
			distinct = append(distinct, answer)
		}
	}
	return distinct
}

// answer is one draw, with its scores.
type answer struct {
	*eval.Result
	Number int
	Shown  string
	// Marks are the scores that come with a reason, and Bare the others.
	Marks, Bare []mark
	// OwnContext is what this draw retrieved, where that is not what the first did.
	OwnContext []string
}

// mark is one score of an answer.
type mark struct {
	eval.Score
	// Max is the top of the scale, or 0 where that is unknown.
	Max float64
}

func marks(r *eval.Result, definitions []eval.Definition) (all []mark) {
	others := maps.Clone(r.Scores)
	for _, d := range definitions {
		if s := r.Score(d.Name); s.Status != "" {
			all = append(all, mark{s, d.Max})
		}
		delete(others, d.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(others)) {
		all = append(all, mark{Score: r.Score(name)})
	}
	return all
}

func (d draws) answers(definitions []eval.Definition) (all []answer) {
	for i := range d.results {
		r := &d.results[i]
		a := answer{Result: r, Shown: r.InWords()}
		for _, m := range marks(r, definitions) {
			if m.Reason == "" && m.Raw == "" {
				a.Bare = append(a.Bare, m)
			} else {
				a.Marks = append(a.Marks, m)
			}
		}
		if len(d.results) > 1 {
			a.Number = r.Draw + 1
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
	ID       string
	Badges   []badge
	Tags     []string
	Question question
	Change   *gate.CaseChange
	// Diffs are of the output, and of whatever else differs from the earlier run.
	Diffs       []*wordDiff
	Now, Before []answer
	Around      neighbours
	// Back names the page that the case is listed on.
	Back string
}

// page lays out the case. before is the earlier run, or nil.
func (c subject) page(before, run *eval.Run, states []string) *casePage {
	first := c.first()
	p := &casePage{
		ID: first.CaseID, Badges: badges(states), Tags: first.Tags, Change: c.change,
		Question: newQuestion(first.Input, first.Expected, first.Context), Now: c.now.answers(run.Definitions),
	}
	p.Question.System, p.Question.Prompt = run.Setup.SystemPrompt, first.Prompt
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
	if p.Before = c.before.answers(before.Definitions); len(c.now.results) == 0 {
		return p
	}
	if p.Diffs == nil {
		p.Diffs = []*wordDiff{diffWords("Output", old.InWords(), first.InWords())}
	}
	texts := [][3]string{
		{"Input", eval.InputText(old.Input), eval.InputText(first.Input)},
		{"Expected", eval.Text(old.Expected), eval.Text(first.Expected)},
		{"System prompt", before.Setup.SystemPrompt, run.Setup.SystemPrompt},
		{"Prompt template", before.Setup.Prompt, run.Setup.Prompt},
	}
	// A baseline's file does not keep the filled prompt.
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

func (s *site) runCase(r *http.Request) (*page, error) {
	run, err := s.openRun(r.Context(), r.PathValue("run"))
	if err != nil {
		return nil, err
	}
	at := place{runPlace(run.ID).path, r.URL.Query()}
	return s.showCase(r.Context(), caseListing(at, run.Run), run.cases, nil, run.Run, "Run "+run.ID)
}

func (s *site) diffCase(r *http.Request) (*page, error) {
	two, err := s.openDiff(r)
	if err != nil {
		return nil, err
	}
	at := place{diffPlace("", "").path, r.URL.Query()}
	return s.showCase(r.Context(), caseListing(at, two.After), two.cases, two.Before, two.After, "Two runs")
}

func (s *site) showCase(ctx context.Context, list *listing, cases *index.Index, before, run *eval.Run, back string) (*page, error) {
	position, err := cases.Position(ctx, list.at.query.Get("id"))
	if err != nil {
		return nil, err
	}
	rows, err := index.Rows[row](ctx, cases, position)
	if err != nil {
		return nil, err
	}
	c, err := s.readCase(ctx, cases, position, before, run)
	if err != nil {
		return nil, err
	}
	p := c.page(before, run, rows[0].States)
	p.Back = back
	p.Around, err = list.around(ctx, cases)
	return &page{template: "case", data: p, Title: p.ID + " · " + run.Suite, Section: "history"}, err
}

func (s *site) readCase(ctx context.Context, cases *index.Index, position int, before, run *eval.Run) (c subject, _ error) {
	detail, err := index.Detail[caseDetail](ctx, cases, position)
	if err != nil {
		return c, err
	}
	c.change = detail.Change
	if c.now, err = s.readDraws(ctx, run, detail.Now); err == nil {
		c.before, err = s.readDraws(ctx, before, detail.Before)
	}
	return c, err
}

func (s *site) readDraws(ctx context.Context, run *eval.Run, at span) (d draws, _ error) {
	for i := range at.Draws {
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
