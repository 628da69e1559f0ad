package structured

import (
	"fmt"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/metric"
	"github.com/assay/assay/internal/problem"
)

type equalOptions struct {
	Value   any  `json:"value,omitempty" doc:"The JSON value that every output is compared with. Its texts may be templates. Default: each case's expected answer."` //nolint:lll
	Unfence bool `json:"unfence,omitzero" doc:"If true, JSON inside a Markdown code fence is accepted too. Default: false."`
	Subset  bool `json:"subset,omitzero" doc:"If true, an object may have more keys than the expected one. Default: false."`
}

// Equal returns json_equal, comparing with each case's expected value.
func Equal(unfence bool) *metric.Stateless { return equalOptions{Unfence: unfence}.metric() }

func newEqual(o equalOptions, _ metric.Env) (metric.Metric, error) {
	if _, err := decodeIfJSON(o.Value); err != nil {
		return nil, problem.AtKey("value", "value looks like JSON but is not: "+err.Error(), "write it as a YAML map or list")
	}
	return o.metric(), nil
}

func (o equalOptions) metric() *metric.Stateless {
	m := &metric.Stateless{Name: "json_equal", Settings: o, Grade: o.grade}
	if o.Value == nil {
		m.Fields, m.Check = metric.ExpectedField(), checkExpected
	}
	return m
}

func checkExpected(c *eval.Case) error {
	if _, err := decodeIfJSON(c.Fields["expected"]); err != nil {
		return problem.New(fmt.Sprintf(`"expected" of case %q looks like JSON but is not: %v`, c.ID, err),
			"write it as JSON, with double quotes around keys and text")
	}
	return nil
}

func (o equalOptions) grade(in *metric.Input) (eval.Score, error) {
	written := o.Value
	if written == nil {
		written = in.Case.Fields["expected"]
	}
	want, err := decodeIfJSON(written)
	if err != nil {
		return eval.Score{}, fmt.Errorf("the expected value is not JSON: %w", err)
	}
	got, unreadable := parseOutput(in.Text, o.Unfence)
	if unreadable != nil {
		return metric.Fail(unreadable.Error()), nil //nolint:nilerr // an output that is not JSON is a wrong answer
	}
	// The text "42" may be a cell's number or a JSON string, so either reading passes.
	if s, ok := written.(string); ok && got == s {
		return metric.Pass(), nil
	}
	if found := (comparison{subset: o.Subset}).difference("$", want, got); found != "" {
		return metric.Fail(found), nil
	}
	return metric.Pass(), nil
}
