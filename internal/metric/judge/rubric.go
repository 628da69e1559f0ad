package judge

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/metric"
	"github.com/assay/assay/internal/metric/judge/verdict"
	"github.com/assay/assay/internal/template"
)

// rubric grades an output in one call: as a whole, or criterion by criterion.
type rubric struct {
	preset
	main    string
	high    float64
	own     *template.Template // the user's rubric
	prompt  *template.Template // the user's whole prompt
	choices verdict.Choices[float64]
}

func (r *rubric) values() []eval.Definition {
	values := []eval.Definition{{Name: r.main, Min: r.low, Max: r.high}}
	for _, c := range r.criteria {
		values = append(values, eval.Definition{Name: r.prefix + c.Name, Min: r.low, Max: r.high})
	}
	return values
}

func (r *rubric) recipe() []any {
	if r.prompt != nil {
		return []any{r.prompt.Text(), verdict.Written(r.own), r.replyForm(), r.choices, r.criteria, r.low, r.high}
	}
	return []any{r.system(verdict.Written(r.own))}
}

func (r *rubric) needs(c *eval.Case) (needs metric.Needs) {
	if r.own != nil {
		needs.Problems = r.own.Check(c, "output", "context")
	}
	if r.prompt != nil {
		needs.Problems = append(needs.Problems, r.prompt.Check(c, "output", "context", "rubric", "fence")...)
	}
	needs.Reads = r.own.Reads("output")
	needs.Reads.Add(r.prompt.Reads("output"))
	return needs
}

func (r *rubric) guide(c *eval.Case) string {
	own := filled(r.own, c)
	text := r.text(own)
	if r.prompt != nil {
		text = strings.TrimSpace(r.described() + cmp.Or(own, r.prompt.Text()))
	}
	return fmt.Sprintf("%s\n\nAs the label, write one number from %g (worst) to %g (best).", text, r.low, r.high)
}

// filled returns the user's rubric for a person to read. It returns the template's source if there is no case, or if
// rendering fails.
func filled(own *template.Template, c *eval.Case) string {
	if c != nil {
		if text, err := render(own, &eval.Sample{Case: c, Output: eval.Output{Context: c.Context}}, "the output"); err == nil {
			return text
		}
	}
	return verdict.Written(own)
}

// render fills the user's rubric, if there is one, for a sample.
func render(own *template.Template, s *eval.Sample, output string) (string, error) {
	if own == nil {
		return "", nil
	}
	return own.Render(s.Case, variables(s, output))
}

// variables are what a sample adds to its case's fields in a template.
func variables(s *eval.Sample, output string) map[string]any {
	values := map[string]any{"output": output}
	if !s.Case.Has("context") || strings.Join(s.Context, "\n\n") != strings.Join(s.Case.Context, "\n\n") {
		values["context"] = strings.Join(s.Context, "\n\n")
	}
	return values
}

// text returns the whole rubric, including the user's own part.
func (r *rubric) text(own string) string {
	own = strings.TrimSpace(own)
	if r.name == "llm_judge" {
		return fill(r.name, slots{Rubric: own, Criteria: r.criteria, Levels: levels(r.low, r.high)})
	}
	return strings.TrimSpace(fill(r.name, slots{}) + "\n\n" + own)
}

func (r *rubric) system(own string) string {
	return fill("grade", slots{Rubric: r.text(own), Rules: Rules(), Reply: r.replyForm()})
}

// keys returns the names of the scores in a JSON reply.
func (r *rubric) keys() []string {
	if len(r.criteria) == 0 {
		return []string{"score"}
	}
	keys := make([]string, len(r.criteria))
	for i, c := range r.criteria {
		keys[i] = strings.ToLower(c.Name)
	}
	return keys
}

// replyForm tells the judge how to format its reply. It is empty if the user's prompt asks for one of its choices.
func (r *rubric) replyForm() string {
	if r.choices != nil {
		return ""
	}
	return fill("reply", slots{Min: r.low, Max: r.high, Keys: r.keys()})
}

func (r *rubric) schema() []byte {
	if r.choices != nil {
		return nil
	}
	properties := []verdict.Property{verdict.Reason}
	for _, key := range r.keys() {
		properties = append(properties, verdict.Property{Name: key, Schema: `{"type":"number"}`})
	}
	return verdict.Schema(properties...)
}

func (r *rubric) question(s *eval.Sample) (verdict.Question, error) {
	output := verdict.Block{Name: "output", Text: s.InWords()}
	blocks := []verdict.Block{{Name: "input", Text: s.Case.Input()}}
	if r.context {
		blocks = append(blocks, verdict.Each("context", s.Context)...)
	}
	if r.reference {
		blocks = append(blocks, verdict.Each("reference", s.Case.Answers())...)
	}
	blocks = append(blocks, output)
	fence := verdict.NewFence(blocks...)
	own, err := render(r.own, s, fence.Wrap(output))
	if err != nil {
		return verdict.Question{}, err
	}
	q := verdict.Question{Schema: r.schema(), Attachments: s.Case.Attachments()}
	if r.prompt == nil {
		q.System, q.User = r.system(own), fence.Message(blocks...)
		return q, nil
	}
	values := variables(s, output.Text)
	values["fence"] = string(fence)
	if r.own != nil || !s.Case.Has("rubric") {
		values["rubric"] = own
	}
	q.System = r.described() + r.replyForm()
	q.User, err = r.prompt.Render(s.Case, values)
	return q, err
}

// described explains the criteria to a judge that gets the user's own prompt.
func (r *rubric) described() string {
	var text strings.Builder
	for _, c := range r.criteria {
		if c.Description != "" {
			text.WriteString(c.Name + ": " + c.Description + "\n\n")
		}
	}
	return text.String()
}

func (r *rubric) calls(s *eval.Sample, by verdict.Model) []llm.Request {
	q, err := r.question(s)
	if err != nil {
		return nil
	}
	return []llm.Request{by.Request(q, s)}
}

func (r *rubric) grade(ctx context.Context, in *metric.Input, by verdict.Model) ([]eval.Score, error) {
	q, err := r.question(in.Sample)
	if err != nil {
		return nil, err
	}
	return verdict.Ask(ctx, in.Asker, by.Request(q, in.Sample), r.read)
}

// read turns a reply into scores. With criteria, the main one is their mean.
func (r *rubric) read(text string) ([]eval.Score, error) {
	if r.choices != nil {
		value, err := r.choices.Read(text)
		return []eval.Score{{Value: value, Note: eval.Note{Reason: strings.TrimSpace(text)}}}, err
	}
	keys := r.keys()
	object, err := verdict.Find(text, keys...)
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
