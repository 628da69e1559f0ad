package suite

import (
	"fmt"
	"slices"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/target"
)

// checkStreaming rejects rules on the time to first token if neither the suite's target nor any variant's can stream.
func (c *checker) checkStreaming() {
	mayStream := func(variant string) bool { return c.CheckFirstTokenRules(variant, "") == nil }
	if !slices.ContainsFunc(c.VariantNames(), mayStream) {
		c.problems.Add(c.CheckFirstTokenRules("", ""))
	}
}

// CheckFirstTokenRules rejects the gate's rules on the time to first token if the target for this variant and model is known not to
// stream. The error is a problem.List.
func (s *Suite) CheckFirstTokenRules(variant, modelOverride string) error {
	why, fix := s.whyCannotStream(s.TargetSettings(variant, modelOverride))
	var problems problem.List
	for _, rule := range s.Gate.Rules {
		if why != "" && eval.IsFirstToken(rule.Metric) {
			problems = append(problems, problem.At(rule.Position, fmt.Sprintf("the rule on %s cannot be checked: %s", rule.Metric, why),
				fix))
		}
	}
	return problems.Err()
}

// whyCannotStream returns empty strings if the target streams, or if only a run can tell, as for an HTTP target.
func (s *Suite) whyCannotStream(settings target.Settings) (why, fix string) {
	if settings.App != nil && settings.App.HTTP == nil {
		return "a command or a function does not stream", "gate on " + eval.P95Latency + ", or use an http target that streams"
	}
	if settings.Model == "" {
		return "", ""
	}
	// A model that cannot be found is reported elsewhere.
	if endpoint, err := s.Models.Resolve(settings.Model); err == nil && !endpoint.Stream {
		return settings.Model + " is not set to stream",
			fmt.Sprintf("add providers: {%s: {stream: true}}, or remove the rule", endpoint.ProviderName)
	}
	return "", ""
}
