package judge

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/metric"
	"github.com/assay/assay/internal/metric/judge/judgekit"
	"github.com/assay/assay/internal/template"
)

// rubricGrader grades an output in one call: as a whole, or criterion by criterion.
type rubricGrader struct {
	preset
	main       string
	high       float64
	userRubric *template.Template // the user's rubric
	userPrompt *template.Template // the user's whole prompt
	choices    judgekit.Choices[float64]
	categories []criterion
	traceUse   traceUse
	// maxTraceChars is 0 for the default.
	maxTraceChars int
	policy        *template.Template
}

func (r *rubricGrader) values() []eval.Definition {
	values := []eval.Definition{{Name: r.main, Min: r.low, Max: r.high}}
	for _, c := range r.criteria {
		values = append(values, eval.Definition{Name: r.prefix + c.Name, Min: r.low, Max: r.high})
	}
	return values
}

func (r *rubricGrader) fingerprintParts() []any {
	parts := []any{r.systemPrompt(r.userRubric.Text(), r.traceUse == traceAlways)}
	if r.userPrompt != nil {
		parts = []any{r.userPrompt.Text(), r.userRubric.Text(), r.replyFormat(false), r.choices, r.criteria, r.low, r.high}
	}
	if r.traceUse == traceTurnedOff || r.maxTraceChars != 0 || r.policy != nil {
		parts = append(parts, r.traceUse == traceTurnedOff, r.maxTraceChars, r.policy.Text())
	}
	return parts
}

func (r *rubricGrader) needs(c *eval.Case) (needs metric.Needs) {
	needs.Problems = slices.Concat(r.userRubric.Check(c, "output", "context"), r.policy.Check(c),
		r.userPrompt.Check(c, "output", "context", "rubric", "fence", "trace"))
	needs.Reads = r.userRubric.Reads("output")
	needs.Reads.Add(r.userPrompt.Reads("output"))
	needs.Reads.Add(r.policy.Reads())
	if r.traceUse == traceAlways {
		needs.Reads.Add(eval.Reads{Fields: []string{"transcript", "tool_calls", "finished"}})
	}
	if r.name == goalMet {
		needs.Hidden = []string{"scenario"}
		needs.Reads.Add(eval.Reads{Fields: needs.Hidden})
	}
	return needs
}

func (r *rubricGrader) labellingGuide(c *eval.Case) string {
	userRubric := rubricForCase(r.userRubric, c)
	text := r.fullRubric(userRubric)
	if r.userPrompt != nil {
		text = strings.TrimSpace(r.criteriaText() + cmp.Or(userRubric, r.userPrompt.Text()))
	}
	if r.policy != nil {
		text += "\n\nThe policy:\n\n" + strings.TrimSpace(rubricForCase(r.policy, c))
	}
	return fmt.Sprintf("%s\n\nAs the label, write one number from %g (worst) to %g (best).", text, r.low, r.high)
}

// rubricForCase returns the user's rubric for a person to read. It returns the template's source if there is no case, or if
// rendering fails.
func rubricForCase(userRubric *template.Template, c *eval.Case) string {
	if c != nil {
		if text, err := renderRubric(userRubric, &eval.Sample{Case: c, Output: eval.Output{Context: c.Context}}, "the output"); err == nil {
			return text
		}
	}
	return userRubric.Text()
}

// renderRubric fills the user's rubric, if there is one, for a sample.
func renderRubric(userRubric *template.Template, s *eval.Sample, output string) (string, error) {
	if userRubric == nil {
		return "", nil
	}
	return userRubric.Render(s.Case, templateVariables(s, output))
}

// templateVariables are what a sample adds to its case's fields in a template.
func templateVariables(s *eval.Sample, output string) map[string]any {
	values := map[string]any{"output": output}
	if !s.Case.Has("context") || strings.Join(s.Context, "\n\n") != strings.Join(s.Case.Context, "\n\n") {
		values["context"] = strings.Join(judgekit.Passages(s.Context), "\n\n")
	}
	return values
}

// fullRubric returns the whole rubric, including the user's own part.
func (r *rubricGrader) fullRubric(userRubric string) string {
	userRubric = strings.TrimSpace(userRubric)
	if r.name == "llm_judge" {
		return renderPrompt(r.name, promptData{Rubric: userRubric, Criteria: r.criteria, Levels: scaleLevels(r.low, r.high)})
	}
	return strings.TrimSpace(renderPrompt(r.name, promptData{}) + "\n\n" + userRubric)
}

func (r *rubricGrader) systemPrompt(userRubric string, wholeTrace bool) string {
	name := "grade"
	if wholeTrace {
		name = "grade_trace"
	}
	return renderPrompt(name, promptData{Rubric: r.fullRubric(userRubric), Rules: Rules(), Reply: r.replyFormat(wholeTrace)})
}

func (r *rubricGrader) question(s *eval.Sample, trace *shownTrace) (judgekit.Question, error) {
	output := judgekit.Block{Name: "output", Text: s.TextWithCalls()}
	blocks := []judgekit.Block{{Name: "input", Text: s.Case.Input()}}
	if r.showsContext {
		blocks = append(blocks, judgekit.Blocks("context", judgekit.Passages(s.Context))...)
	}
	if r.showsExpected {
		blocks = append(blocks, judgekit.Blocks("reference", s.Case.ExpectedAnswers())...)
	}
	fenced := append(blocks, output)
	if blocks = fenced; trace != nil {
		var err error
		if blocks, err = r.traceBlocks(s, blocks[:len(blocks)-1], trace); err != nil {
			return judgekit.Question{}, err
		}
		fenced = append(slices.Clip(blocks), output) // the user's rubric may quote the output
	}
	fence := judgekit.NewFence(fenced...)
	userRubric, err := renderRubric(r.userRubric, s, fence.Wrap(output))
	if err != nil {
		return judgekit.Question{}, err
	}
	q := judgekit.Question{Schema: r.schema(trace != nil), Attachments: s.Case.Attachments()}
	if r.userPrompt == nil {
		q.System, q.User = r.systemPrompt(userRubric, trace != nil), fence.Message(blocks...)
		return q, nil
	}
	values := templateVariables(s, output.Text)
	values["fence"] = string(fence)
	if trace != nil {
		values["trace"] = trace.text
	}
	if r.userRubric != nil || !s.Case.Has("rubric") {
		values["rubric"] = userRubric
	}
	q.System = r.criteriaText() + r.replyFormat(false)
	q.User, err = r.userPrompt.Render(s.Case, values)
	return q, err
}

// criteriaText explains the criteria to a judge that gets the user's own prompt.
func (r *rubricGrader) criteriaText() string {
	var text strings.Builder
	for _, c := range r.criteria {
		if c.Description != "" {
			text.WriteString(c.Name + ": " + c.Description + "\n\n")
		}
	}
	return text.String()
}

func (r *rubricGrader) requests(s *eval.Sample, model judgekit.Model) []llm.Request {
	trace, err := r.showTrace(s)
	if err != nil {
		return nil
	}
	q, err := r.question(s, trace)
	if err != nil {
		return nil
	}
	return []llm.Request{model.Request(q, s)}
}

func (r *rubricGrader) grade(ctx context.Context, in *metric.Input, model judgekit.Model) ([]eval.Score, error) {
	trace, err := r.showTrace(in.Sample)
	if err != nil {
		return nil, err
	}
	if r.name == policyKept && r.policy == nil && r.userRubric == nil && !trace.hasSystemMessage {
		return nil, errNoPolicy
	}
	q, err := r.question(in.Sample, trace)
	if err != nil {
		return nil, err
	}
	scores, err := judgekit.Ask(ctx, in.Asker, model.Request(q, in.Sample), r.parseReply)
	if err == nil {
		trace.annotate(&scores[0], r.high)
	}
	return scores, err
}
