package text

import (
	"regexp"
	"strings"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/metric"
	"github.com/assay/assay/internal/problem"
)

type regexOptions struct {
	Pattern    string `json:"pattern" required:"true" doc:"A regular expression in RE2 syntax. It may match anywhere in the output, unless you anchor it with ^ and $."` //nolint:lll
	IgnoreCase bool   `json:"ignore_case,omitzero" doc:"If true, letter case is ignored. Default: false."`
}

func newRegex(o regexOptions, env metric.Env) (metric.Metric, error) {
	source := NFC(o.Pattern)
	if source == "" {
		return nil, problem.AtKey("pattern", "the pattern is empty, so it matches every output", "give a regular expression")
	}
	if o.IgnoreCase {
		source = "(?i)" + source
	}
	pattern, err := regexp.Compile(source)
	if err != nil {
		return nil, problem.AtKey("pattern", "the pattern is not valid: "+strings.TrimPrefix(err.Error(), "error parsing regexp: "),
			"use RE2 syntax, which has no lookaround or backreference; not: true negates a pattern")
	}
	return &metric.Stateless{Name: "regex", Settings: o, Grade: func(in *metric.Input) (eval.Score, error) {
		output := NFC(in.Text)
		if span := pattern.FindStringIndex(output); span != nil {
			return metric.Found(env.Common.Not, "found "+eval.Quote(output[span[0]:span[1]])), nil
		}
		return metric.Fail("no match for " + eval.Clip(o.Pattern, 60) + " in " + eval.Quote(output)), nil
	}}, nil
}
