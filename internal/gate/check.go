package gate

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/problem"
)

// method is how a rule is compared with the baseline.
type method int

const (
	notCompared method = iota // settled already
	byBounds                  // only min and max apply
	byCase                    // case by case, asking again where needed
	byAggregate               // the two runs' own figures, directly
	byTiming                  // a percentile of the calls' times
	byWinRate                 // a pairwise judge
)

// check is one rule on its way to an Outcome. It is open until it has a verdict.
type check struct {
	Outcome
	def    eval.Definition
	method method
	// sign is 1 where a fall is the loss that limit bounds, and -1 where a rise is.
	sign, limit float64
	improved    bool
	// whySkipped says why some of the rule went unchecked, and skippedPart which, if not all of it.
	whySkipped, skippedPart string
	// comparison holds the scores of a check made byCase.
	comparison
}

func (c *check) name() string                   { return RuleName(c.Metric, c.Tag) }
func (c *check) undecided() bool                { return c.Verdict == "" }
func (c *check) exceedsLimit(drop float64) bool { return drop > c.limit+tolerance }
func (c *check) needsComparison() bool          { return c.Rule.MaxDrop != nil || c.Rule.MaxRise != nil }

func (c *check) setVerdict(v Verdict, format string, args ...any) {
	c.Verdict, c.Reason = v, fmt.Sprintf(format, args...)
}

// applyThreshold applies the plain threshold.
func (c *check) applyThreshold(drop float64, because string) {
	if c.exceedsLimit(drop) {
		c.setVerdict(Fail, "%s; %s.", c.describeChange(drop), because)
	} else {
		c.setVerdict(Pass, "%s.", c.describeChange(drop))
	}
}

// skip gives up the comparison with the baseline; min and max still apply.
func (d *decision) skip(c *check, why string) {
	c.method, c.whySkipped, c.NeedsBaseline = byBounds, why, false
	c.setVerdict(Skipped, "Skipped: %s.", why)
}

func (d *decision) confirmEnabled() bool { return d.Gate.Confirm == nil || *d.Gate.Confirm }

func newCheck(rule eval.Rule, def eval.Definition) *check {
	c := &check{Outcome: Outcome{Metric: rule.Metric, Tag: rule.Tag, Rule: rule, Cases: []string{}}, def: def, sign: 1}
	switch {
	case rule.MaxDrop != nil:
		c.limit = *rule.MaxDrop
	case rule.MaxRise != nil:
		c.sign, c.limit = -1, *rule.MaxRise
	}
	return c
}

// planChecks makes a check of each rule; one that limits both a drop and a rise makes two.
func (d *decision) planChecks(context.Context) error {
	var problems problem.List
	for _, rule := range Rules(d.Gate, d.Current.Definitions) {
		def, _ := definition(d.Current, rule.Metric)
		parts := []eval.Rule{rule}
		if rule.MaxDrop != nil && rule.MaxRise != nil {
			parts[0].MaxRise = nil
			parts = append(parts, eval.Rule{Metric: rule.Metric, Tag: rule.Tag, MaxRise: rule.MaxRise})
		}
		for _, part := range parts {
			c := newCheck(part, def)
			problems.Add(rule.Position, d.plan(c))
			d.checks = append(d.checks, c)
		}
	}
	return problems.Err()
}

func (d *decision) plan(c *check) error {
	_, tagged := d.Current.ByTag[c.Tag]
	switch {
	case c.Tag != "" && !tagged && len(withTag(d.cases, c.Tag)) == 0:
		if !d.allowMissing {
			return problem.Problem{Cause: "the rule on " + c.name() + " selects no case", Fix: "correct the tag, or remove the rule"}
		}
		d.skip(c, "no case of this run has the tag")
	case c.Metric == eval.WinRate:
		c.method = byWinRate
	case eval.IsPercentile(c.Metric):
		d.planComparison(c, byTiming)
	case c.def.Trust == eval.Untrusted:
		d.skip(c, "its calibration says that the judge is not trusted, so it is reported but cannot fail the gate")
	case !d.hasScore(c):
		return d.planUnscored(c)
	default:
		d.warnAboutJudge(c.def)
		d.planComparison(c, byCase)
	}
	return nil
}

func (d *decision) planComparison(c *check, m method) {
	switch {
	case !c.needsComparison():
		c.method = byBounds
	case d.Baseline == nil:
		d.skip(c, noBaseline)
		c.NeedsBaseline = true
	case c.def.AggregateOnly || len(d.shared) == 0:
		c.method = byAggregate
	default:
		c.method = m
	}
}

// hasScore reports whether the current run has anything for the rule to look at.
func (d *decision) hasScore(c *check) bool {
	if c.def.AggregateOnly || len(d.cases) == 0 {
		_, ok := summaryOf(d.Current, c.Tag).Metrics[c.Metric]
		return ok
	}
	return slices.ContainsFunc(d.cases, func(p *pair) bool {
		return p.hasTag(c.Tag) && len(d.scores(nil, p.current, c.Metric, 1)) > 0
	})
}

func (d *decision) planUnscored(c *check) error {
	had := false
	if d.Baseline != nil {
		_, had = summaryOf(d.Baseline, c.Tag).Metrics[c.Metric]
	}
	switch {
	case d.Current.Setup.NoJudge && (c.def.Judge != "" || d.countNoJudgeSkips(c.Metric) > 0):
		d.skip(c, "it needs a judge, and this run has --no-judge")
	case had && !d.allowMissing:
		return missingMetric(c.name())
	default:
		d.skip(c, "no case of this run has a score for it")
	}
	c.method = notCompared
	return nil
}

func (d *decision) countNoJudgeSkips(value string) (n int) {
	for _, p := range d.cases {
		if p.current[0].Notes[value].NoJudge {
			n++
		}
	}
	return n
}

func (d *decision) warnAboutJudge(def eval.Definition) {
	switch {
	case d.Current.Setup.NoJudge:
		if n := d.countNoJudgeSkips(def.Name); n > 0 {
			d.warn("%s leaves out %s that only a judge can score (--no-judge).", def.Name, count(n, "case"))
		}
	case def.Judge == "":
	case def.Trust == eval.Stale:
		d.warn("The calibration of %s is for another rubric or model; run `assay calibrate` again.", def.Name)
	case def.Trust != eval.Trusted:
		d.warn("The judge for %s is uncalibrated; `assay calibrate` compares its scores with people's labels.", def.Name)
	}
}

// requireAQualityRule refuses a pass that rests on nothing.
func (d *decision) requireAQualityRule() error {
	var skipped []string
	for _, c := range d.checks {
		if eval.IsPercentile(c.Metric) || c.Metric == MustPass || c.def.Trust == eval.Untrusted {
			continue
		}
		// On a first run, a rule that lacks only its baseline will apply next time.
		if c.Verdict != Skipped || d.Baseline == nil && c.method == byBounds {
			return nil
		}
		skipped = append(skipped, c.name()+": "+strings.TrimSuffix(strings.TrimPrefix(c.Reason, "Skipped: "), "."))
	}
	cause := noQualityRule
	if len(skipped) > 0 {
		cause += " (" + strings.Join(skipped, "; ") + ")"
	}
	switch {
	case d.Current.Setup.NoJudge:
		return problem.Problem{Cause: cause, Fix: noJudgeFix}
	case len(skipped) > 0 && d.Baseline != nil && d.Accept == "":
		return problem.Problem{Cause: cause, Fix: "use `assay run --baseline`, or record the baseline again"}
	}
	d.warn("No rule checks the quality of this suite's outputs.")
	return nil
}
