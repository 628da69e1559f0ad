package suite

import (
	"fmt"
	"math"
	"regexp"
	"slices"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/target"
)

func (c *checker) checkRules() {
	c.checkStreaming()
	for i, rule := range c.Gate.Rules {
		key := fmt.Sprintf("gate.rules.%d", i)
		d, ok := c.findDefinition(key, rule.Metric, eval.Definition{Name: eval.WinRate, Max: 1})
		if !ok {
			continue
		}
		if d.Trust == eval.Untrusted {
			c.fail(rule.Position, "improve the judge and run assay calibrate again, or remove this rule",
				"the judge of %q is not trusted by its calibration, so a rule cannot use it", d.Name)
		}
		if d.Max <= d.Min { // a count
			d.Max = math.Inf(1)
		}
		c.checkInRange(key, "min", rule.Min, d)
		c.checkInRange(key, "max", rule.Max, d)
		c.checkChangeLimit(key, rule, d)
		if rule.Min != nil && rule.Max != nil && *rule.Min > *rule.Max {
			c.fail(rule.Position, "swap them", "min %g is above max %g, so the rule can never pass", *rule.Min, *rule.Max)
		}
	}
}

// checkChangeLimit checks a rule's limit on the difference from the baseline.
func (c *checker) checkChangeLimit(key string, rule eval.Rule, d eval.Definition) {
	right, wrong, limit, misplaced := "max_drop", "max_rise", rule.MaxDrop, rule.MaxRise
	if d.LowerIsBetter {
		right, wrong, limit, misplaced = wrong, right, misplaced, limit
	}
	switch {
	case d.Name == eval.WinRate:
		if rule.Min == nil || limit != nil || misplaced != nil || rule.Max != nil {
			c.fail(rule.Position, "write {metric: win_rate, min: 0.5}",
				"win_rate is already measured against the baseline, so it takes min and no other limit")
		}
	case misplaced != nil:
		c.fail(c.At(key+"."+wrong), "use "+right, "%s would block an improvement of %q", wrong, d.Name)
	case limit != nil && *limit > d.Max-d.Min:
		c.fail(c.At(key+"."+right), "write it in the value's own units: on a scale of 0 to 1, two percentage points are 0.02",
			"%s %g can never be exceeded: %q ranges from %g to %g", right, *limit, d.Name, d.Min, d.Max)
	case limit == nil && rule.Min == nil && rule.Max == nil && !c.hasProblemIn(key):
		c.fail(rule.Position, fmt.Sprintf("add %s, min or max", right), "the rule for %q sets no limit", d.Name)
	}
}

func (c *checker) checkOnline() {
	for i, pattern := range c.Online.Redact {
		if _, err := regexp.Compile(pattern); err != nil {
			c.fail(c.At(fmt.Sprintf("online.redact.%d", i)), "write it in RE2 syntax, which has no lookaround, inside 'single quotes'",
				"redact: %v", err)
		}
	}
	for i, alert := range c.Online.Alerts {
		key := fmt.Sprintf("online.alerts.%d", i)
		d, ok := c.findDefinition(key, alert.Metric)
		if !ok {
			continue
		}
		if eval.IsFirstToken(d.Name) {
			c.fail(alert.Position, "alert on "+eval.P95Latency,
				"the monitor cannot watch %q, since events have no time to first token", d.Name)
		}
		if d.Max <= d.Min {
			c.fail(alert.Position, "give its metric a limit, such as max_steps, and alert on within_limits",
				"the monitor cannot watch %q, since a count has no upper bound", d.Name)
			continue
		}
		if d.AggregateOnly {
			c.fail(alert.Position, "alert on the metric's main value",
				"%q exists only for a whole run, so the monitor cannot watch it", d.Name)
		}
		if (alert.Below == nil) == (alert.Above == nil) && !c.hasProblemIn(key) {
			c.fail(alert.Position, "give one of them; for both, write two alerts", "an alert needs either below or above")
		}
		c.checkInRange(key, "below", alert.Below, d)
		c.checkInRange(key, "above", alert.Above, d)
	}
}

// findDefinition looks up the value that a rule or alert names among the metrics' values, the percentiles and others. If there is none,
// it reports a problem.
func (c *checker) findDefinition(key, name string, others ...eval.Definition) (eval.Definition, bool) {
	known := append(c.Definitions(), others...)
	for _, p := range eval.Percentiles {
		known = append(known, eval.Definition{Name: p.Name, Max: math.Inf(1), LowerIsBetter: true})
	}
	var names []string
	for _, d := range known {
		if d.Name == name {
			return d, true
		}
		names = append(names, d.Name)
	}
	if name == "" || c.metricFailed {
		return eval.Definition{}, false
	}
	fix := eval.Suggest(name, names)
	for _, m := range c.Metrics {
		if m.Type.Name == name {
			fix = fmt.Sprintf("did you mean %q, the main value of %s?", m.Name(), name)
		}
	}
	c.fail(c.At(key+".metric"), fix, "no metric of this suite reports %s", eval.Quote(name))
	return eval.Definition{}, false
}

// hasProblemIn reports whether a section already has a problem, such as a misspelt key, which would explain a missing key.
func (c *checker) hasProblemIn(key string) bool {
	for _, inner := range c.root.Find(key).Keys() {
		if slices.ContainsFunc(c.problems, func(p problem.Problem) bool { return p.Position == c.At(key+"."+inner) }) {
			return true
		}
	}
	return false
}

func (c *checker) checkInRange(key, name string, limit *float64, d eval.Definition) {
	if limit != nil && (*limit < d.Min || *limit > d.Max) {
		c.problems = append(c.problems, outOfRangeProblem(c.At(key+"."+name), name, *limit, d))
	}
}

func outOfRangeProblem(pos problem.Position, key string, limit float64, d eval.Definition) problem.Problem {
	return problem.At(pos, fmt.Sprintf("%s %g is outside the range of %q", key, limit, d.Name),
		fmt.Sprintf("write a number from %g to %g", d.Min, d.Max))
}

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
			problems = append(problems, problem.At(rule.Position, "the rule on "+rule.Metric+" cannot be checked: "+why, fix))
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
