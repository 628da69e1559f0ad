package judge

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/metric"
	"github.com/assay/assay/internal/metric/judge/judgekit"
	"github.com/assay/assay/internal/template"
)

// withoutPassages returns the outcome for a sample with no passage to judge: 0 if the retrieval found nothing, and an error if what
// it found is not known.
func withoutPassages(s *eval.Sample) ([]eval.Score, error) {
	switch {
	case len(s.Documents) > 0:
		return nil, errors.New(`the documents have no "text" for the judge to read; return it, or use the retrieval metric with their ids`)
	case s.Context == nil && s.Documents == nil && !s.Case.Has("context"):
		return nil, errors.New(`the output does not say what was retrieved; return "documents" or "context" with it`)
	}
	return []eval.Score{metric.Fail("nothing was retrieved")}, nil
}

// noteWhoseContext warns in the reason if the score is not about the target's own retrieval.
func noteWhoseContext(s *eval.Sample, scores []eval.Score) []eval.Score {
	if len(scores) > 0 && s.ContextFromCase {
		scores[0].Reason = "The target returned no passages, so the case's own context was judged. " + scores[0].Reason
	}
	return scores
}

// contextPrecision judges each passage, and reports the average precision of their order, as Ragas does.
type contextPrecision struct{ userRubric *template.Template }

func newContextPrecision(s Settings, env metric.Env) (metric.Metric, error) {
	return newJudgeWithRubric(s, env, func(rubric *template.Template) grader { return contextPrecision{rubric} })
}

func (contextPrecision) values() []eval.Definition {
	return []eval.Definition{{Name: "context_precision", Max: 1}}
}

func (p contextPrecision) fingerprintParts() []any {
	return []any{renderPrompt("context_precision", promptData{Rubric: p.userRubric.Text(), Rules: Rules()})}
}

func (p contextPrecision) needs(c *eval.Case) metric.Needs { return groundedness(p).needs(c) }

func (p contextPrecision) labellingGuide(c *eval.Case) string {
	return strings.TrimSpace("Which passages help to answer the input? For each one that does, take the share of such passages among " +
		"those up to it. Write the mean of those shares, or 0 if no passage helps.\n\n" + rubricForCase(p.userRubric, c))
}

func (p contextPrecision) question(s *eval.Sample) (judgekit.Question, error) {
	blocks := append([]judgekit.Block{{Name: "input", Text: s.Case.Input()}}, judgekit.Blocks("reference", s.Case.ExpectedAnswers())...)
	for i, passage := range judgekit.Passages(s.Context) {
		blocks = append(blocks, judgekit.Block{Name: "passage-" + strconv.Itoa(i+1), Text: passage})
	}
	userRubric, err := renderRubric(p.userRubric, s, "the output")
	return judgekit.Question{
		System: renderPrompt("context_precision", promptData{Rubric: userRubric, Rules: Rules()}),
		User:   judgekit.NewFence(blocks...).Message(blocks...), Schema: verdictsSchema("passage", "relevant"),
		Attachments: s.Case.Attachments(),
	}, err
}

// request leaves room in the reply for a verdict on each passage.
func (p contextPrecision) request(s *eval.Sample, model judgekit.Model) (llm.Request, error) {
	const tokensPerVerdict, mostTokens = 64, 16384
	q, err := p.question(s)
	request := model.Request(q, s)
	request.MaxTokens = max(request.MaxTokens, min(tokensPerVerdict*len(s.Context), mostTokens))
	return request, err
}

func (p contextPrecision) requests(s *eval.Sample, model judgekit.Model) []llm.Request {
	request, _ := p.request(s, model)
	return []llm.Request{request}
}

func (p contextPrecision) grade(ctx context.Context, in *metric.Input, model judgekit.Model) ([]eval.Score, error) {
	if len(in.Context) == 0 {
		return withoutPassages(in.Sample)
	}
	request, err := p.request(in.Sample, model)
	if err != nil {
		return nil, err
	}
	verdicts, err := judgekit.Ask(ctx, in.Asker, request,
		func(text string) ([]verdict, error) {
			return parseVerdicts(text, len(in.Context), "passage", "relevant")
		})
	if err != nil {
		return nil, err
	}
	relevant, sum, firstMiss := 0, 0.0, ""
	for i, v := range verdicts {
		if v.holds {
			relevant++
			sum += float64(relevant) / float64(i+1)
		} else if firstMiss == "" {
			firstMiss = fmt.Sprintf(" Passage %d is not: %s", i+1, v.reason)
		}
	}
	reason := strings.TrimSpace(fmt.Sprintf("%d of %d passages are relevant.%s", relevant, len(verdicts), firstMiss))
	return noteWhoseContext(in.Sample, []eval.Score{metric.Partial(sum/float64(max(relevant, 1)), reason)}), nil
}

// contextRecall is the groundedness of the expected answer. The call that lists its claims does not depend on the target, so the
// cache gives every run the same ones.
type contextRecall struct{ groundedness }

func newContextRecall(s Settings, env metric.Env) (metric.Metric, error) {
	return newJudgeWithRubric(s, env, func(rubric *template.Template) grader { return contextRecall{groundedness{rubric}} })
}

func (contextRecall) values() []eval.Definition {
	return []eval.Definition{{Name: "context_recall", Max: 1}}
}

func (r contextRecall) fingerprintParts() []any {
	return append(r.groundedness.fingerprintParts(), "context_recall")
}

func (r contextRecall) needs(c *eval.Case) metric.Needs {
	needs := r.groundedness.needs(c)
	needs.Fields = metric.ExpectedField()
	return needs
}

func (r contextRecall) labellingGuide(c *eval.Case) string {
	return strings.TrimSpace("What share of the expected answer's factual claims does the context support, from 0 (none) to 1 (all)?" +
		"\n\n" + rubricForCase(r.userRubric, c))
}

// asOutput returns the sample with the first expected answer as its output. Any others say the same in other words.
func asOutput(s *eval.Sample) *eval.Sample {
	expected := &eval.Sample{Case: s.Case, Repeat: s.Repeat, Fresh: s.Fresh, Output: eval.Output{Context: s.Context}}
	if answers := s.Case.ExpectedAnswers(); answers != nil {
		expected.Text = answers[0]
	}
	return expected
}

func (r contextRecall) requests(s *eval.Sample, model judgekit.Model) []llm.Request {
	return r.groundedness.requests(asOutput(s), model)
}

func (r contextRecall) grade(ctx context.Context, in *metric.Input, model judgekit.Model) ([]eval.Score, error) {
	if len(in.Context) == 0 {
		if _, err := withoutPassages(in.Sample); err != nil {
			return nil, err
		}
	}
	scores, err := r.groundedness.grade(ctx, &metric.Input{Sample: asOutput(in.Sample), Asker: in.Asker}, model)
	switch {
	case err != nil:
		return nil, err
	case scores[0].Status == eval.Skipped:
		scores[0].Reason = "the expected answer makes no factual claim"
	case len(in.Context) == 0:
		return withoutPassages(in.Sample)
	}
	return noteWhoseContext(in.Sample, scores[:1]), nil
}
