package text

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/metric"
	"github.com/assay/assay/internal/problem"
)

type containsOptions struct {
	Value      any    `json:"value,omitempty" doc:"The text, or the list of texts, to look for. A text may be a template, such as {{ city }}. Default: each case's expected answers."` //nolint:lll
	Field      string `json:"field,omitempty" doc:"Names the field of each case that holds the texts, in place of \"value\"."`
	Match      string `json:"match,omitempty" enum:"all,any" doc:"Says whether the output must contain all of the texts or any of them. Default: \"any\" for the expected answers, and otherwise \"all\"."` //nolint:lll
	At         string `json:"at,omitempty" enum:"start,end" doc:"Requires the text to be at the start or the end of the output. By default it may be anywhere."`                                            //nolint:lll
	IgnoreCase bool   `json:"ignore_case,omitzero" doc:"If true, letter case is ignored. Default: false."`
	negated    bool
}

func newContains(o containsOptions, env metric.Env) (metric.Metric, error) {
	o.negated = env.Common.Not
	m := &metric.Stateless{Name: "contains", Settings: o}
	switch {
	case o.Value != nil && o.Field != "":
		return nil, problem.AtKey("field", `contains has both "value" and "field"`, "keep one")
	case o.Value != nil:
		if hasEmptyText(o.Value) {
			return nil, problem.AtKey("value", "contains looks for an empty text, which every output has", "give a text, or a list of them")
		}
	default:
		o.Field = cmp.Or(o.Field, "expected")
		if o.Field == "expected" && o.Match == "" {
			o.Match = "any"
		}
		m.Fields, m.Check = []string{o.Field}, o.check
	}
	m.Grade = o.grade
	return m, nil
}

func hasEmptyText(value any) bool {
	texts := List(value)
	return len(texts) == 0 || slices.Contains(texts, "")
}

func (o containsOptions) check(c *eval.Case) error {
	if !hasEmptyText(c.Fields[o.Field]) {
		return nil
	}
	return problem.New(fmt.Sprintf("%q of case %q is empty, so contains could never fail", o.Field, c.ID), "give a text, or a list of them")
}

func (o containsOptions) grade(in *metric.Input) (eval.Score, error) {
	texts := List(o.Value)
	if o.Field != "" {
		texts = List(in.Case.Fields[o.Field])
	}
	normalize, has, verb := NFC, strings.Contains, "does not contain "
	if o.IgnoreCase {
		normalize = Fold
	}
	switch o.At {
	case "start":
		has, verb = strings.HasPrefix, "does not start with "
	case "end":
		has, verb = strings.HasSuffix, "does not end with "
	}
	output := normalize(in.Text)
	var found, missing []string
	for _, s := range texts {
		if has(output, normalize(s)) {
			found = append(found, s)
		} else {
			missing = append(missing, s)
		}
	}
	if len(missing) == 0 || o.Match == "any" && len(found) > 0 {
		return metric.Found(o.negated, "found "+QuoteAll(found)), nil
	}
	return metric.Fail(verb + QuoteAll(missing)), nil
}
