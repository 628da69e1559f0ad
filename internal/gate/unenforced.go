package gate

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/assay/assay/internal/eval"
)

const noBaseline = "there is no baseline yet"

// BrokenRule starts each warning of BrokenRules.
const BrokenRule = "a rule is broken and was not enforced: "

// noteNotEnforced records which part of a rule was not checked, so that nobody takes a pass to cover it.
func (d *decision) noteNotEnforced(c *check) {
	if c.whySkipped == "" {
		return
	}
	c.NotEnforced = strings.TrimSpace(fmt.Sprintf("%s %s was skipped: %s.", c.skippedPart, c.name(), c.whySkipped))
	if !c.NeedsBaseline { // one warning covers a whole first run
		d.warn("%s", c.NotEnforced)
	}
}

// limitKeys lists which of the keys the rule sets, as words to put before the rule's name: "min and max on".
func limitKeys(rule eval.Rule, keys ...string) string {
	var set []string
	for _, l := range limitKinds {
		if l.value(rule) != nil && slices.Contains(keys, l.key) {
			set = append(set, l.key)
		}
	}
	return strings.Join(set, " and ") + " on"
}

// BrokenRules returns a warning for each min, max and must_pass that a run with no gate has broken.
// It takes min and max from the run's summary. results needs only the must_pass cases, with each
// case's repeats together. Only one case at a time is held in memory.
func BrokenRules(run *eval.Run, results iter.Seq[eval.Result]) (warnings []string) {
	d := &decision{Input: Input{Current: run}}
	for _, rule := range run.Gate.Rules {
		if cause, _ := validateRule(rule, run); cause != "" {
			continue
		}
		summary := summaryOf(run, rule.Tag)
		value, known := summary.Metrics[rule.Metric]
		// Under --no-judge, a judged value has scores only for samples that failed a required metric.
		if s := summary.Statistics[rule.Metric]; !known || run.Setup.NoJudge && s.FailedRequired > 0 && s.Scored == 0 {
			continue
		}
		c := newCheck(rule, eval.Definition{})
		if verdict, description := c.compareWithBounds(value); verdict == Fail {
			warnings = append(warnings, fmt.Sprintf(BrokenRule+"%s is %s, %s. To enforce it, add --baseline FILE, "+
				"or --allow-missing-baseline if there is none yet", c.name(), c.withUnit(value), description))
		}
	}
	if failing := d.failingMustPass(results); len(failing) > 0 {
		const fix = ". To enforce it, record a baseline and add --baseline FILE"
		warnings = append(warnings, BrokenRule+describeMustPassFailures(failing)+fix)
	}
	return warnings
}

func (d *decision) failingMustPass(results iter.Seq[eval.Result]) (failing []string) {
	values, p, s := d.mustPassValues(), &pair{}, newSampler(d.Current, eval.Gate{})
	endCase := func() {
		if d.alwaysFails(p, values) {
			failing = append(failing, p.id)
		}
	}
	for r := range results {
		if r.CaseID != p.id {
			endCase()
			p = &pair{id: r.CaseID}
		}
		if r.MustPass {
			p.current = append(p.current, s.sample(&r))
		}
	}
	endCase()
	return failing
}
