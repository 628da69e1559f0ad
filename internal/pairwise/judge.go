// Package pairwise has a model choose between two outputs, and ranks candidates
// from its choices. Every pair is judged in both orders, and counts as won only
// when the two agree. The caller makes the runs, and supplies the Asker with its cache and limits.
package pairwise

import (
	"cmp"
	_ "embed" // the prompts
	"fmt"
	"slices"
	"strings"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/metric/judge"
	"github.com/assay/assay/internal/metric/judge/judgekit"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/suite"
	"github.com/assay/assay/internal/template"
)

var (
	//go:embed prompt.md
	builtinPrompt string
	//go:embed rubric.md
	builtinRubric string
)

// The verdicts of one order.
const (
	first  = "first"
	second = "second"
	tie    = "tie"
)

// Judge compares outputs. It is safe for concurrent use.
type Judge struct {
	// Definition describes the judge as the win_rate value: its model, fingerprint and trust.
	Definition eval.Definition
	// Warning is set if the calibration is missing, stale or does not trust the judge.
	Warning string

	suite          *suite.Suite
	model          judgekit.Model
	rubric, prompt *template.Template
	choices        judgekit.Choices[string]
}

// ForSuite makes the judge of a suite's pairwise section. Under it, an output
// that failed one of the suite's required metrics loses with no call. The error is a problem.List.
func ForSuite(s *suite.Suite) (*Judge, error) {
	j := &Judge{suite: s, model: judgekit.Model{Name: cmp.Or(s.Pairwise.Model, s.JudgeModel), Params: s.Pairwise.Params}}
	identity, err := judgekit.ModelIdentity(s.Models, j.model.Name, "model")
	problems := j.parseSettings()
	problems.Add(err)
	problems.Add(j.model.CheckParams(s.Models, "params"))
	promptText := systemPrompt(j.rubric.Text())
	if j.prompt != nil {
		promptText = j.prompt.Text() + j.rubric.Text()
	}
	fingerprint := eval.Fingerprint(promptText, j.choices, identity, j.model.FingerprintParams())
	calibration, err := judgekit.ReadCalibration(s.Env.ReadFile, s.Pairwise.Calibration, fingerprint)
	problems.Add(err)
	for i, p := range problems {
		problems[i].Position = cmp.Or(p.Position, s.At("pairwise."+p.Key))
	}
	if len(problems) > 0 {
		return nil, problems
	}
	j.Definition = eval.Definition{
		Name: eval.WinRate, Type: "pairwise", Max: 1, Fingerprint: fingerprint, Judge: j.model.Name, Trust: calibration.Trust,
	}
	j.Warning = cmp.Or(calibration.Warning, map[eval.Trust]string{
		eval.Stale:     "the pairwise judge's calibration is stale: its rubric or model has changed; run assay calibrate again",
		eval.Untrusted: "the pairwise judge is not trusted by its calibration",
	}[calibration.Trust])
	return j, nil
}

func (j *Judge) parseSettings() (problems problem.List) {
	var err error
	j.rubric, err = judgekit.ParseTemplate(j.suite.Pairwise.Rubric)
	problems.Add(err)
	j.prompt, err = judgekit.ParseTemplate(j.suite.Pairwise.Prompt, first, second)
	problems.Add(err)
	if j.prompt != nil && j.rubric != nil {
		problems.Add(judgekit.RequireVariable(j.prompt, "rubric"))
	}
	if j.suite.Pairwise.Choices != nil {
		j.choices, err = judgekit.NewChoices(j.suite.Pairwise.Choices, j.suite.Pairwise.Prompt)
		problems.Add(err)
	}
	return problems
}

// Check returns the problems that rendering the rubric or prompt would have on a case, and any attachments that are missing.
func (j *Judge) Check(c *eval.Case) problem.List {
	return slices.Concat(j.rubric.Check(c), j.prompt.Check(c, first, second, "rubric", "fence"), judgekit.CheckAttachments(c))
}

func systemPrompt(rubric string) string {
	rubric = strings.TrimSpace(cmp.Or(rubric, builtinRubric))
	return strings.NewReplacer("{{rubric}}", rubric, "{{rules}}", judge.Rules()).Replace(strings.TrimSpace(builtinPrompt))
}

// request asks which of a match's outputs is better, with one side shown first.
func (j *Judge) request(m Match, shownFirst Side) (request llm.Request, err error) {
	one, other := m.A.TextWithCalls(), m.B.TextWithCalls()
	if shownFirst == B {
		one, other = other, one
	}
	blocks := slices.Concat(
		[]judgekit.Block{{Name: "input", Text: m.Case.Input()}},
		judgekit.Blocks("context", judgekit.Passages(m.Case.Context)),
		judgekit.Blocks("reference", m.Case.ExpectedAnswers()),
		[]judgekit.Block{{Name: first, Text: one}, {Name: second, Text: other}},
	)
	fence, rubric := judgekit.NewFence(blocks...), ""
	values := map[string]any{first: one, second: other, "fence": string(fence)}
	if j.rubric != nil {
		if rubric, err = j.rubric.Render(m.Case, nil); err != nil {
			return request, err
		}
		values["rubric"] = rubric
	}
	q := judgekit.Question{System: systemPrompt(rubric), User: fence.Message(blocks...), Attachments: m.Case.Attachments()}
	if j.prompt != nil {
		q.System = ""
		q.User, err = j.prompt.Render(m.Case, values)
	}
	if j.choices == nil {
		// With the user's own prompt, assay adds only the instructions on the reply's format.
		_, form, _ := strings.Cut(builtinPrompt, "# Reply")
		q.System = cmp.Or(q.System, strings.TrimSpace(form))
		winner := judgekit.Property{Name: "winner", Schema: `{"type":"string","enum":["first","second","tie"]}`}
		q.Schema = judgekit.Schema(judgekit.ReasonProperty, winner)
	}
	return j.model.Request(q, &eval.Sample{Repeat: m.B.Repeat}), err
}

// choice is the verdict of one order.
type choice struct{ winner, reason string }

func (j *Judge) parseReply(text string) (choice, error) {
	if j.choices != nil {
		winner, err := j.choices.Read(text)
		return choice{winner, strings.TrimSpace(text)}, err
	}
	object, err := judgekit.FindObject(text, "winner")
	if err != nil {
		return choice{}, err
	}
	winner := strings.ToLower(object.Text("winner"))
	if winner != first && winner != second && winner != tie {
		return choice{}, fmt.Errorf("its winner is %s, not first, second or tie", eval.Quote(winner))
	}
	return choice{winner, object.Text("reason")}, nil
}
