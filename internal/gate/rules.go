package gate

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/problem"
)

// The limits of a suite that has no rules.
const (
	defaultDrop       = 0.02
	defaultJudgedDrop = 0.15 // on a five-point scale
	defaultRiseMS     = 500.0
)

// Rules returns the rules in force: those of the gate section or, where it has
// none, one for each metric's main value and one for p95 latency.
func Rules(section eval.Gate, definitions []eval.Definition) []eval.Rule {
	if len(section.Rules) > 0 {
		return section.Rules
	}
	var rules []eval.Rule
	for _, def := range definitions {
		if !def.Main {
			continue
		}
		limit := defaultLimit(def)
		if def.LowerIsBetter {
			rules = append(rules, eval.Rule{Metric: def.Name, MaxRise: &limit})
		} else {
			rules = append(rules, eval.Rule{Metric: def.Name, MaxDrop: &limit})
		}
	}
	return append(rules, eval.Rule{Metric: eval.P95Latency, MaxRise: new(defaultRiseMS)})
}

func defaultLimit(def eval.Definition) float64 {
	switch span := def.Max - def.Min; {
	case span == 4 || span == 5:
		return defaultJudgedDrop
	case span > 1 && def.Judge != "":
		return defaultJudgedDrop * span / 4
	case def.Max > 1: // not a cosine, whose span is 2 but whose values are like shares
		return defaultDrop * span
	}
	return defaultDrop
}

func definition(run *eval.Run, name string) (eval.Definition, bool) {
	if eval.IsPercentile(name) || name == eval.WinRate {
		return eval.Definition{Name: name, LowerIsBetter: eval.IsPercentile(name)}, true
	}
	return run.Definition(name)
}

func isComplete(run *eval.Run) bool { return run.Status == eval.Complete || run.Status == "" }

func whyIncomplete(run *eval.Run) string {
	return cmp.Or(run.Stopped, "its status is "+string(run.Status))
}

// Precheck reports the faults that show before any call is paid for: rules that
// cannot be applied, and a baseline that cannot be compared. Of in.Current it
// needs only Definitions and Setup. Decide starts with it.
func Precheck(in Input) error {
	var problems problem.List
	for _, rule := range in.Gate.Rules {
		if cause, fix := validateRule(rule, in.Current); cause != "" {
			problems = append(problems, problem.Problem{Position: rule.Position, Cause: cause, Fix: fix})
		}
	}
	if in.Current.Setup.NoJudge && len(problems) == 0 && allRulesNeedJudge(in) {
		problems = append(problems, problem.Problem{Cause: noQualityRule + " under --no-judge", Fix: noJudgeFix})
	}
	if in.Baseline == nil {
		return problems.Err()
	}
	if !isComplete(in.Baseline) {
		problems = append(problems, problem.Problem{
			Cause: "the baseline is not a complete run: " + whyIncomplete(in.Baseline),
			Fix:   "record it again with `assay baseline`",
		})
	}
	for _, def := range in.Baseline.Definitions {
		_, scored := in.Baseline.Metrics[def.Name]
		_, kept := definition(in.Current, def.Name)
		named := slices.ContainsFunc(in.Gate.Rules, func(r eval.Rule) bool { return r.Metric == def.Name })
		if def.Main && scored && !kept && !named && in.Accept == "" && !skippedByNoJudge(def, in.Current) {
			problems = append(problems, missingMetric(def.Name))
		}
	}
	return problems.Err()
}

const (
	noQualityRule = "no quality rule is left to gate on"
	noJudgeFix    = "gate on a metric that needs no judge, or run without --no-judge"
)

// allRulesNeedJudge reports whether every quality rule surely needs a judge.
func allRulesNeedJudge(in Input) bool {
	return !slices.ContainsFunc(Rules(in.Gate, in.Current.Definitions), func(r eval.Rule) bool {
		def, _ := definition(in.Current, r.Metric)
		return !eval.IsPercentile(r.Metric) && r.Metric != eval.WinRate && !alwaysJudged(def)
	})
}

// alwaysJudged reports whether every score of a value is a judge's. Two types
// pass only some of their cases to one.
func alwaysJudged(def eval.Definition) bool {
	return def.Judge != "" && def.Type != "by_type" && def.Type != "checks"
}

func skippedByNoJudge(def eval.Definition, run *eval.Run) bool {
	return run.Setup.NoJudge && def.Judge != ""
}

func missingMetric(name string) problem.Problem {
	return problem.Problem{
		Cause: fmt.Sprintf("the baseline has %s and the current run has not", name),
		Fix:   "put the metric back; to leave judges out use --no-judge, and to retire a metric, --accept",
	}
}

func validateRule(rule eval.Rule, run *eval.Run) (cause, fix string) {
	def, known := definition(run, rule.Metric)
	relative := rule.MaxDrop != nil || rule.MaxRise != nil
	switch {
	case !known:
		var have []string
		for _, d := range run.Definitions {
			have = append(have, d.Name)
		}
		return fmt.Sprintf("a rule names %s, which the current run does not have", rule.Metric),
			"add the metric to the suite, or name one of " + listNames(have)
	case def.Trust == eval.Untrusted:
		return fmt.Sprintf("a rule names %s, whose calibration says that its judge is not trusted", rule.Metric),
			"improve the judge and run `assay calibrate` again, or remove the rule"
	case rule.Metric == eval.WinRate && (relative || rule.Max != nil || rule.Min == nil):
		return "a win_rate rule takes min and no other limit", "write {metric: win_rate, min: 0.5}"
	case !relative && rule.Min == nil && rule.Max == nil:
		return fmt.Sprintf("the rule on %s has no limit", rule.Metric), "add max_drop, max_rise, min or max"
	case def.LowerIsBetter && rule.MaxDrop != nil:
		return fmt.Sprintf("lower is better for %s, so max_drop would block improvements", rule.Metric), "use max_rise"
	}
	return "", ""
}
