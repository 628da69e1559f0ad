// Package pairwise has a model choose between two outputs, and ranks candidates
// from its choices. Every pair is judged in both orders, and counts as won only
// when the two agree. Making the runs, and the layers around a call, are left to the caller.
package pairwise

import (
	"cmp"
	_ "embed" // the prompts
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/metric"
	"github.com/assay/assay/internal/metric/judge"
	"github.com/assay/assay/internal/metric/judge/verdict"
	"github.com/assay/assay/internal/model"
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

// Config is what a Judge takes from its suite.
type Config struct {
	suite.Pairwise
	// JudgeModel is used where Pairwise names none.
	JudgeModel string
	Models     model.Directory
	// ReadFile reads the calibration, by the path that the suite gives.
	ReadFile func(path string) ([]byte, error)
	// Metrics are the suite's. An output that failed a required one loses with no call.
	Metrics []*metric.Built
	// Concurrency is how many pairs are judged at once.
	Concurrency int
}

// Judge compares outputs. It is safe for concurrent use.
type Judge struct {
	// Definition describes the judge as the win_rate value: its model, fingerprint and trust.
	Definition eval.Definition
	// Warning tells of a missing or stale calibration.
	Warning string

	config         Config
	model          verdict.Model
	rubric, prompt *template.Template
	choices        verdict.Choices[string]
}

// NewJudge checks the suite's pairwise section. Its error is an eval.Problems
// whose keys are within that section.
func NewJudge(config Config) (*Judge, error) {
	j := &Judge{config: config, model: verdict.Model{Name: cmp.Or(config.Model, config.JudgeModel), Params: config.Params}}
	identity, err := verdict.Identity(config.Models, j.model.Name, "model")
	var problems eval.Problems
	problems.Add(eval.Position{}, err)
	problems = append(problems, j.parse()...)
	if len(problems) > 0 {
		return nil, problems
	}
	asked := system(verdict.Written(j.rubric))
	if j.prompt != nil {
		asked = j.prompt.Text() + verdict.Written(j.rubric)
	}
	fingerprint := eval.Fingerprint(asked, j.choices, identity, j.model.Settings())
	calibration, err := verdict.ReadCalibration(config.ReadFile, config.Calibration, fingerprint)
	if problems.Add(eval.Position{}, err); err != nil {
		return nil, problems
	}
	j.Warning = calibration.Warning
	j.Definition = eval.Definition{Name: eval.WinRate, Type: "pairwise", Max: 1, Fingerprint: fingerprint, Judge: j.model.Name, Trust: calibration.Trust}
	return j, nil
}

func (j *Judge) parse() (problems eval.Problems) {
	add := func(err error) { problems.Add(eval.Position{}, err) }
	var err error
	j.rubric, err = verdict.Parse(j.config.Rubric)
	add(err)
	j.prompt, err = verdict.Parse(j.config.Prompt, first, second)
	add(err)
	if j.prompt != nil && j.rubric != nil {
		add(verdict.MustShow(j.config.Prompt, "rubric"))
	}
	if j.config.Choices == nil {
		return problems
	}
	for _, answer := range slices.Sorted(maps.Keys(j.config.Choices)) {
		if value := j.config.Choices[answer]; value != first && value != second && value != tie {
			add(eval.Problem{Key: "choices", Cause: fmt.Sprintf("the choice %q maps to %q", answer, value), Fix: "map it to first, second or tie"})
		}
	}
	j.choices, err = verdict.NewChoices(j.config.Choices, j.config.Prompt)
	add(err)
	return problems
}

// Check returns the faults that the rubric or prompt would meet on a case.
func (j *Judge) Check(c *eval.Case) (problems eval.Problems) {
	if j.rubric != nil {
		problems = j.rubric.Check(c)
	}
	if j.prompt != nil {
		problems = append(problems, j.prompt.Check(c, first, second, "rubric", "fence")...)
	}
	return problems
}

func system(rubric string) string {
	rubric = strings.TrimSpace(cmp.Or(rubric, builtinRubric))
	return strings.NewReplacer("{{rubric}}", rubric, "{{rules}}", judge.Rules()).Replace(strings.TrimSpace(builtinPrompt))
}

// request asks which of two texts is better, in the order given.
func (j *Judge) request(m Match, one, other string) (request model.Request, err error) {
	blocks := slices.Concat(
		[]verdict.Block{{Name: "input", Text: m.Case.Input()}},
		verdict.Each("context", m.Case.Context), verdict.Each("reference", m.Case.Answers()),
		[]verdict.Block{{Name: first, Text: one}, {Name: second, Text: other}},
	)
	fence, rubric := verdict.NewFence(blocks...), ""
	values := map[string]any{first: one, second: other, "fence": string(fence)}
	if j.rubric != nil {
		if rubric, err = j.rubric.Render(m.Case, nil); err != nil {
			return request, err
		}
		values["rubric"] = rubric
	}
	q := verdict.Question{System: system(rubric), User: fence.Message(blocks...)}
	if j.prompt != nil {
		q.System = ""
		q.User, err = j.prompt.Render(m.Case, values)
	}
	if j.choices == nil {
		// With the user's own prompt, only the form of the reply is ours to give.
		_, form, _ := strings.Cut(builtinPrompt, "# Reply")
		q.System = cmp.Or(q.System, strings.TrimSpace(form))
		q.Schema = verdict.Schema(verdict.Reason, verdict.Property{Name: "winner", Schema: `{"type":"string","enum":["first","second","tie"]}`})
	}
	return j.model.Request(q, &eval.Sample{Draw: m.B.Draw}), err
}

// choice is the verdict of one order.
type choice struct{ winner, reason string }

func (j *Judge) read(text string) (choice, error) {
	if j.choices != nil {
		winner, err := j.choices.Read(text)
		return choice{winner, strings.TrimSpace(text)}, err
	}
	object, err := verdict.Find(text, "winner")
	if err != nil {
		return choice{}, err
	}
	winner := strings.ToLower(object.Text("winner"))
	if winner != first && winner != second && winner != tie {
		return choice{}, fmt.Errorf("its winner is %s, not first, second or tie", eval.Quote(winner))
	}
	return choice{winner, object.Text("reason")}, nil
}
