package judge

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/metric"
	"github.com/assay/assay/internal/metric/judge/judgekit"
	"github.com/assay/assay/internal/template"
)

// groundedness takes two calls. The first lists the output's claims without
// seeing the context, so that it cannot list only those that the context backs.
type groundedness struct{ userRubric *template.Template }

func newGroundedness(s Settings, env metric.Env) (metric.Metric, error) {
	return newJudgeWithRubric(s, env, func(rubric *template.Template) grader { return groundedness{rubric} })
}

// newJudgeWithRubric is newJudge for a grader that needs nothing but the user's rubric, which may be nil.
func newJudgeWithRubric(s Settings, env metric.Env, newGrader func(rubric *template.Template) grader) (metric.Metric, error) {
	rubric, err := judgekit.ParseTemplate(s.Rubric)
	if err != nil {
		return nil, err
	}
	return newJudge(newGrader(rubric), s, env)
}

func (groundedness) values() []eval.Definition {
	return []eval.Definition{{Name: "groundedness", Max: 1}, {
		Name: "hallucination_rate", Max: 1, LowerIsBetter: true,
		Rubric: "As the label, write 1 if the output makes any factual claim that the context does not support, and otherwise 0.",
	}}
}

func (g groundedness) fingerprintParts() []any {
	return []any{
		renderPrompt("claims", promptData{}),
		renderPrompt("groundedness", promptData{Rubric: g.userRubric.Text(), Rules: Rules()}),
	}
}

func (g groundedness) needs(c *eval.Case) metric.Needs {
	return metric.Needs{Context: true, Reads: g.userRubric.Reads("output"), Problems: g.userRubric.Check(c, "output", "context")}
}

func (g groundedness) labellingGuide(c *eval.Case) string {
	return strings.TrimSpace("What share of the output's factual claims does the context support, from 0 (none) to 1 (all)? " +
		"A claim that the context does not mention is unsupported, even if it is true.\n\n" + rubricForCase(g.userRubric, c))
}

func listClaimsQuestion(s *eval.Sample) judgekit.Question {
	blocks := []judgekit.Block{{Name: "input", Text: s.Case.Input()}, {Name: "output", Text: s.TextWithCalls()}}
	return judgekit.Question{
		System: renderPrompt("claims", promptData{}), User: judgekit.NewFence(blocks...).Message(blocks...),
		Attachments: s.Case.Attachments(),
		Schema:      judgekit.Schema(judgekit.Property{Name: "claims", Schema: `{"type":"array","items":{"type":"string"}}`}),
	}
}

func (g groundedness) checkClaimsQuestion(s *eval.Sample, claims []string) (judgekit.Question, error) {
	blocks := judgekit.Blocks("context", judgekit.Passages(s.Context))
	for i, claim := range claims {
		blocks = append(blocks, judgekit.Block{Name: "claim-" + strconv.Itoa(i+1), Text: claim})
	}
	userRubric, err := renderRubric(g.userRubric, s, "the output")
	return judgekit.Question{
		System: renderPrompt("groundedness", promptData{Rubric: userRubric, Rules: Rules()}),
		User:   judgekit.NewFence(blocks...).Message(blocks...),
		Schema: verdictsSchema("claim", "supported"),
	}, err
}

// requests uses the output in place of its claims, which are not known yet and are about as long.
func (g groundedness) requests(s *eval.Sample, model judgekit.Model) []llm.Request {
	check, _ := g.checkClaimsQuestion(s, []string{s.Text})
	return []llm.Request{model.Request(listClaimsQuestion(s), s), model.Request(check, s)}
}

func (g groundedness) grade(ctx context.Context, in *metric.Input, model judgekit.Model) ([]eval.Score, error) {
	var claims []string
	var err error
	if strings.TrimSpace(in.TextWithCalls()) != "" {
		if claims, err = judgekit.Ask(ctx, in.Asker, model.Request(listClaimsQuestion(in.Sample), in.Sample), parseClaims); err != nil {
			return nil, err
		}
	}
	if len(claims) == 0 {
		// With no claims the supported share is undefined, but the output has certainly invented nothing.
		return []eval.Score{{Note: eval.Note{Status: eval.Skipped, Reason: "the output makes no factual claim"}}, {}}, nil
	}
	if len(in.Context) == 0 {
		return []eval.Score{{Note: eval.Note{Reason: "there is no context to support the output's claims"}}, {Value: 1}}, nil
	}
	q, err := g.checkClaimsQuestion(in.Sample, claims)
	if err != nil {
		return nil, err
	}
	return judgekit.Ask(ctx, in.Asker, model.Request(q, in.Sample),
		func(text string) ([]eval.Score, error) { return parseClaimVerdicts(text, claims) })
}

func parseClaims(text string) ([]string, error) {
	object, err := judgekit.FindObject(text, "claims")
	if err != nil {
		return nil, err
	}
	entries, ok := object["claims"].([]any)
	if !ok {
		return nil, errors.New("its claims are not a list")
	}
	var claims []string
	for _, entry := range entries {
		claim, ok := entry.(string)
		if !ok {
			return nil, errors.New("one of its claims is not text")
		}
		if claim = strings.TrimSpace(claim); claim != "" && !slices.Contains(claims, claim) {
			claims = append(claims, claim)
		}
	}
	return claims, nil
}

func parseClaimVerdicts(text string, claims []string) ([]eval.Score, error) {
	verdicts, err := parseVerdicts(text, len(claims), "claim", "supported")
	if err != nil {
		return nil, err
	}
	var unsupported []string
	for i, v := range verdicts {
		if !v.holds {
			unsupported = append(unsupported, strings.TrimSpace("Unsupported: “"+claims[i]+"” "+v.reason))
		}
	}
	supported := len(claims) - len(unsupported)
	count := fmt.Sprintf("The context supports %d of %d claims.", supported, len(claims))
	reason := strings.Join(append([]string{count}, unsupported...), " ")
	return []eval.Score{
		{Value: float64(supported) / float64(len(claims)), Note: eval.Note{Reason: reason}},
		{Value: float64(min(1, len(unsupported)))},
	}, nil
}
