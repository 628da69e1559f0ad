package judge

import (
	"cmp"
	"context"
	"fmt"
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
}

func (r *rubricGrader) values() []eval.Definition {
	values := []eval.Definition{{Name: r.main, Min: r.low, Max: r.high}}
	for _, c := range r.criteria {
		values = append(values, eval.Definition{Name: r.prefix + c.Name, Min: r.low, Max: r.high})
	}
	return values
}

func (r *rubricGrader) fingerprintParts() []any {
	if r.userPrompt != nil {
		return []any{r.userPrompt.Text(), r.userRubric.Text(), r.replyFormat(), r.choices, r.criteria, r.low, r.high}
	}
	return []any{r.systemPrompt(r.userRubric.Text())}
}

func (r *rubricGrader) needs(c *eval.Case) (needs metric.Needs) {
	needs.Problems = append(r.userRubric.Check(c, "output", "context"), r.userPrompt.Check(c, "output", "context", "rubric", "fence")...)
	needs.Reads = r.userRubric.Reads("output")
	needs.Reads.Add(r.userPrompt.Reads("output"))
	return needs
}

func (r *rubricGrader) labellingGuide(c *eval.Case) string {
	userRubric := rubricForCase(r.userRubric, c)
	text := r.fullRubric(userRubric)
	if r.userPrompt != nil {
		text = strings.TrimSpace(r.criteriaText() + cmp.Or(userRubric, r.userPrompt.Text()))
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
		values["context"] = strings.Join(s.Context, "\n\n")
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

func (r *rubricGrader) systemPrompt(userRubric string) string {
	return renderPrompt("grade", promptData{Rubric: r.fullRubric(userRubric), Rules: Rules(), Reply: r.replyFormat()})
}

// scoreKeys returns the names of the scores in a JSON reply.
func (r *rubricGrader) scoreKeys() []string {
	if len(r.criteria) == 0 {
		return []string{"score"}
	}
	keys := make([]string, len(r.criteria))
	for i, c := range r.criteria {
		keys[i] = strings.ToLower(c.Name)
	}
	return keys
}

// replyFormat tells the judge how to format its reply. It is empty if the user's prompt asks for one of its choices.
func (r *rubricGrader) replyFormat() string {
	if r.choices != nil {
		return ""
	}
	return renderPrompt("reply", promptData{Min: r.low, Max: r.high, Keys: r.scoreKeys()})
}

func (r *rubricGrader) schema() []byte {
	if r.choices != nil {
		return nil
	}
	properties := []judgekit.Property{judgekit.ReasonProperty}
	for _, key := range r.scoreKeys() {
		properties = append(properties, judgekit.Property{Name: key, Schema: `{"type":"number"}`})
	}
	return judgekit.Schema(properties...)
}

func (r *rubricGrader) question(s *eval.Sample) (judgekit.Question, error) {
	output := judgekit.Block{Name: "output", Text: s.TextWithCalls()}
	blocks := []judgekit.Block{{Name: "input", Text: s.Case.Input()}}
	if r.showsContext {
		blocks = append(blocks, judgekit.Blocks("context", s.Context)...)
	}
	if r.showsExpected {
		blocks = append(blocks, judgekit.Blocks("reference", s.Case.ExpectedAnswers())...)
	}
	blocks = append(blocks, output)
	fence := judgekit.NewFence(blocks...)
	userRubric, err := renderRubric(r.userRubric, s, fence.Wrap(output))
	if err != nil {
		return judgekit.Question{}, err
	}
	q := judgekit.Question{Schema: r.schema(), Attachments: s.Case.Attachments()}
	if r.userPrompt == nil {
		q.System, q.User = r.systemPrompt(userRubric), fence.Message(blocks...)
		return q, nil
	}
	values := templateVariables(s, output.Text)
	values["fence"] = string(fence)
	if r.userRubric != nil || !s.Case.Has("rubric") {
		values["rubric"] = userRubric
	}
	q.System = r.criteriaText() + r.replyFormat()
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
	q, err := r.question(s)
	if err != nil {
		return nil
	}
	return []llm.Request{model.Request(q, s)}
}

func (r *rubricGrader) grade(ctx context.Context, in *metric.Input, model judgekit.Model) ([]eval.Score, error) {
	q, err := r.question(in.Sample)
	if err != nil {
		return nil, err
	}
	return judgekit.Ask(ctx, in.Asker, model.Request(q, in.Sample), r.parseReply)
}

// parseReply turns a reply into scores. With criteria, the main one is their mean.
func (r *rubricGrader) parseReply(text string) ([]eval.Score, error) {
	if r.choices != nil {
		value, err := r.choices.Read(text)
		return []eval.Score{{Value: value, Note: eval.Note{Reason: strings.TrimSpace(text)}}}, err
	}
	keys := r.scoreKeys()
	object, err := judgekit.FindObject(text, keys...)
	if err != nil {
		return nil, err
	}
	scores := []eval.Score{{Note: eval.Note{Reason: object.Text("reason")}}}
	for _, key := range keys {
		value, err := object.Number(key, r.low, r.high)
		if err != nil {
			return nil, err
		}
		scores[0].Value += value
		scores = append(scores, eval.Score{Value: value})
	}
	scores[0].Value /= float64(len(keys))
	return scores[:1+len(r.criteria)], nil
}
