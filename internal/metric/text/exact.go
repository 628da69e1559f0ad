package text

import (
	"strings"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/metric"
)

// Reference is the option of a metric that compares the output with the case's answer.
type Reference struct {
	Value any `json:"value,omitempty" doc:"The text, or list of acceptable texts, that every output is compared with. Default: each case's expected answers."` //nolint:lll
}

// Fields returns what a case must have.
func (r Reference) Fields() []string {
	if r.Value != nil {
		return nil
	}
	return metric.ExpectedField()
}

// Answers returns the acceptable answers to a case.
func (r Reference) Answers(c *eval.Case) []string {
	if r.Value != nil {
		c = &eval.Case{Fields: map[string]any{"expected": r.Value}}
	}
	return c.ExpectedAnswers()
}

type exactOptions struct {
	Reference
	Normalize  string `json:"normalize,omitempty" enum:"trim,none,squad" doc:"Says what to ignore: \"trim\" ignores surrounding space, \"none\" ignores nothing, and \"squad\" also ignores letter case, ASCII punctuation and articles. Default: trim."` //nolint:lll
	IgnoreCase bool   `json:"ignore_case,omitzero" doc:"If true, letter case is ignored. Default: false."`
}

func newExact(o exactOptions, _ metric.Env) (metric.Metric, error) {
	return &metric.Stateless{Name: "exact_match", Settings: o, Fields: o.Fields(), Grade: func(in *metric.Input) (eval.Score, error) {
		return matchAny(o.Answers(in.Case), in.Text, o.normalize), nil
	}}, nil
}

func (o exactOptions) normalize(s string) string {
	switch o.Normalize {
	case "squad":
		return strings.Join(squadWords(s), " ")
	case "none":
	default:
		s = strings.TrimSpace(s)
	}
	if o.IgnoreCase {
		return Fold(s)
	}
	return NFC(s)
}

// Accuracy returns a metric that passes if the output is an expected label, after trimming and case folding.
func Accuracy() *metric.Stateless {
	return &metric.Stateless{Name: "accuracy", Fields: metric.ExpectedField(), Grade: func(in *metric.Input) (eval.Score, error) {
		return matchAny(in.Case.ExpectedAnswers(), in.Text, NormalizeLabel), nil
	}}
}

func matchAny(answers []string, output string, normalize func(string) string) eval.Score {
	got := normalize(output)
	for _, answer := range answers {
		if normalize(answer) == got {
			return metric.Pass()
		}
	}
	if len(answers) == 1 {
		return metric.Fail(eval.Mismatch(answers[0], output))
	}
	return metric.Fail("expected one of " + QuoteAll(answers) + ", got " + eval.Quote(output))
}
