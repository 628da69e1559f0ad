package judge

import (
	"context"
	"fmt"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/metric"
	"github.com/assay/assay/internal/metric/judge/judgekit"
	"github.com/assay/assay/internal/problem"
)

// Cascade calls a small model first. It calls the judge's own model only if the small model's score is borderline or its
// reply cannot be read.
type Cascade struct {
	Model    string         `json:"model" required:"true" doc:"The small model that judges first."`
	Escalate []float64      `json:"escalate,omitzero" doc:"The judge's own model grades again when the small model's score is in this range, written [lowest, highest]; [] means no range. Default: the middle half of the scale."` //nolint:lll
	Params   map[string]any `json:"params,omitempty" doc:"Parameters that are sent to the small model unchanged."`
}

// validate checks the options, fills in their defaults, and returns the cascade's part of the fingerprint.
func (c *Cascade) validate(main eval.Definition, models llm.Catalog) ([]any, error) {
	if c == nil {
		return nil, nil
	}
	if c.Escalate == nil {
		quarter := (main.Max - main.Min) / 4
		c.Escalate = []float64{main.Min + quarter, main.Max - quarter}
	}
	if e := c.Escalate; len(e) != 0 && (len(e) != 2 || e[0] > e[1] || e[0] < main.Min || e[1] > main.Max) {
		return nil, problem.AtKey("cascade.escalate",
			fmt.Sprintf("%s is not a range on this judge's scale, from %g to %g", eval.Text(e), main.Min, main.Max),
			"write [lowest, highest]; assay calibrate --cascade proposes one")
	}
	if err := c.smallModel().CheckParams(models, "cascade.params"); err != nil {
		return nil, err
	}
	identity, err := judgekit.ModelIdentity(models, c.Model, "cascade.model")
	return []any{identity, c.Escalate, c.smallModel().FingerprintParams()}, err
}

func (c *Cascade) smallModel() judgekit.Model {
	return judgekit.Model{Name: c.Model, Params: c.Params, Screening: true}
}

// Escalates reports whether the strong model must grade a sample again, given the small model's main score. escalate is
// empty, or holds the lowest and the highest score of the borderline range.
func Escalates(escalate []float64, small eval.Score) bool {
	return small.Status != eval.Scored || len(escalate) == 2 && escalate[0] <= small.Value && small.Value <= escalate[1]
}

func (j *Judge) gradeWithCascade(ctx context.Context, in *metric.Input) ([]eval.Score, error) {
	scores, err := j.gradeWith(ctx, in, j.cascade.smallModel())
	if err != nil {
		return nil, err
	}
	if Escalates(j.cascade.Escalate, scores[0]) {
		return j.gradeWith(ctx, in, j.strong)
	}
	j.reportSavedCalls(in, eval.ByCascade)
	return scores, nil
}

// CascadeJudges returns the two models of the cascade as judges of their own, with no
// prefilter, so that their verdicts can be compared. Both are nil with no cascade.
func (j *Judge) CascadeJudges() (small, strong *Judge) {
	if j.cascade == nil {
		return nil, nil
	}
	return &Judge{grader: j.grader, values: j.values, strong: j.cascade.smallModel()},
		&Judge{grader: j.grader, values: j.values, strong: j.strong}
}
