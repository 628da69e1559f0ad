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
	notCompared method = iota // nothing is left to check
	byBounds                  // only min and max apply
	byCase                    // case by case, with retries where needed
	byAggregate               // by the two runs' overall values, with no test
	byTiming                  // a percentile of the calls' times
	byWinRate                 // a pairwise judge
)

// check is the state of one rule while it is being decided.
type check struct {
	Outcome
	def    eval.Definition
	method method
	// sign is 1 for a max_drop rule and -1 for a max_rise rule. limit is the rule's max_drop or max_rise.
	sign, limit float64
	improved    bool
	// rivals counts the rules that share this one's risk of failing by chance, itself among them.
	rivals float64
	// whySkipped says why the rule was not fully checked. skippedPart names the unchecked part, unless that is the whole rule.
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

// applyThreshold fails any drop beyond the limit, with no test for chance. because explains why there is none.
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

// planChecks makes a check for each rule, or two for a rule that has both max_drop and max_rise.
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
			problems.AddAt(rule.Position, d.plan(c))
			d.checks = append(d.checks, c)
		}
	}
	return problems.Err()
}

// plan chooses how a check is compared, or skips it.
func (d *decision) plan(c *check) error {
	_, tagged := d.Current.ByTag[c.Tag]
	switch {
	case c.Tag != "" && !tagged && len(withTag(d.cases, c.Tag)) == 0:
		if !d.allowMissing {
			return problem.New("the rule on "+c.name()+" selects no case", "correct the tag, or remove the rule")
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

// hasScore reports whether the current run has any score that the rule applies to.
func (d *decision) hasScore(c *check) bool {
	if c.def.AggregateOnly || len(d.cases) == 0 {
		_, ok := summaryOf(d.Current, c.Tag).Metrics[c.Metric]
		return ok
	}
	return slices.ContainsFunc(d.cases, func(p *pair) bool {
		return p.hasTag(c.Tag) && len(d.scores(nil, p.current, c.Metric, 1)) > 0
	})
}

// planUnscored skips a rule that has no score in the current run, or returns an error if its metric has gone missing.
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
		if p.current[0].mark(value).note.NoJudge {
			n++
		}
	}
	return n
}

func (d *decision) warnAboutJudge(def eval.Definition) {
	switch {
	case d.Current.Setup.NoJudge:
		if n := d.countNoJudgeSkips(def.Name); n > 0 {
			d.warn("%s leaves out %s that only a judge can score (--no-judge).", def.Name, eval.Count(n, "case"))
		}
	case def.Judge == "":
	case def.Trust == eval.Stale:
		d.warn("The calibration of %s is for another rubric or model; run `assay calibrate` again.", def.Name)
	case def.Trust != eval.Trusted:
		d.warn("The judge for %s is uncalibrated; `assay calibrate` compares its scores with people's labels.", def.Name)
	}
}

// requireAQualityRule returns an error or warns if no rule on the outputs' quality was checked, since a pass would then mean nothing.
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
		return problem.New(cause, noJudgeFix)
	case len(skipped) > 0 && d.Baseline != nil && d.Accept == "":
		return problem.New(cause, "use `assay run --baseline`, or record the baseline again")
	}
	d.warn("No rule checks the quality of this suite's outputs.")
	return nil
}
