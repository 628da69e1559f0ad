package gate

import (
	"context"
	"fmt"
	"slices"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/problem"
)

// Precheck reports the problems that can be found before any call is paid for: rules that cannot be applied, and
// a baseline that cannot be compared. It reads only Definitions and Setup of in.Current. Decide calls it first.
func Precheck(in Input) error {
	var problems problem.List
	for _, rule := range in.Gate.Rules {
		if cause, fix := validateRule(rule, in.Current); cause != "" {
			problems = append(problems, problem.At(rule.Position, cause, fix))
		}
	}
	if in.Current.Setup.NoJudge && len(problems) == 0 && allRulesNeedJudge(in) {
		problems = append(problems, problem.New(noQualityRule+" under --no-judge", noJudgeFix))
	}
	if in.Baseline == nil {
		return problems.Err()
	}
	if !isComplete(in.Baseline) {
		problems = append(problems, problem.New("the baseline is not a complete run: "+whyIncomplete(in.Baseline),
			"record it again with `assay baseline`"))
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

// PrecheckCases is Precheck plus the problems that show once the run's cases are known: no case is shared with
// the baseline, or no rule applies to them. in.Current must have a placeholder for every score that the run
// could give. Whatever it refuses, Decide would refuse too, but only after the calls were paid for.
func PrecheckCases(ctx context.Context, in Input) error {
	if err := Precheck(in); err != nil {
		return err
	}
	d := newDecision(in)
	for _, step := range []func(context.Context) error{d.matchCases, d.planChecks} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	for _, c := range d.checks {
		if c.method == byAggregate {
			d.compareAggregates(c)
		}
	}
	return d.requireAQualityRule()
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

func missingMetric(name string) problem.Problem {
	return problem.New(fmt.Sprintf("the baseline has %s but the current run does not", name),
		"put the metric back; or use --no-judge to skip judges, or --accept REASON to remove the metric for good")
}

// validateRule says why a rule cannot be applied to a run, and how to fix it. cause is "" for a valid rule.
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
