package report

import (
	"slices"
	"strings"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/gate"
)

// Tests returns a gated run as a test framework shows it: a test for each value that has rules, and for each must_pass case.
// A test fails only if the gate did, so a regression that was accepted is skipped.
func (v View) Tests(mustPass []string) (tests []gate.Test) {
	var ofMustPass gate.Outcome
	// Of several rules on one value, the test has the result of the one that comes last in this order.
	order, worst := []gate.Verdict{gate.Skipped, gate.Pass, gate.Inconclusive, gate.Fail}, map[string]int{}
	for _, o := range v.Gate.Rules {
		test, rank := v.ruleAsTest(o), slices.Index(order, o.Verdict)
		if o.Metric == gate.MustPass {
			ofMustPass = o
		}
		if i := slices.IndexFunc(tests, func(t gate.Test) bool { return t.Name == test.Name }); i < 0 {
			tests = append(tests, test)
		} else if tests[i].Text += "\n" + test.Text; rank > worst[test.Name] {
			tests[i].Result = test.Result
		}
		worst[test.Name] = max(worst[test.Name], rank)
	}
	for _, id := range mustPass {
		test := gate.Test{Name: gate.CaseTestName(id), Result: gate.Pass}
		switch {
		case slices.Contains(ofMustPass.Cases, id):
			test.Result, test.Text = v.resultOf(ofMustPass), strings.TrimSpace(ofMustPass.Reason+"\n"+v.describeCases([]string{id}))
		case slices.Contains(ofMustPass.Unchecked, id):
			test.Result, test.Text = gate.Skipped, "The case has no score in this run."
		case ofMustPass.Verdict == gate.Skipped:
			test.Result, test.Text = gate.Skipped, ofMustPass.Reason
		}
		tests = append(tests, test)
	}
	return tests
}

func (v View) resultOf(o gate.Outcome) gate.Verdict {
	switch {
	case o.Verdict == gate.Pass:
		return gate.Pass
	case o.Verdict == gate.Skipped || v.Gate.Passed:
		return gate.Skipped
	}
	return gate.Fail
}

func (v View) ruleAsTest(o gate.Outcome) gate.Test {
	test := gate.Test{Name: RuleName(o), Result: v.resultOf(o), Text: explain(o, markdownLimits)}
	if test.Result == gate.Fail {
		test.Text = strings.TrimSpace(test.Text + "\n" + describeOutcome(o) + "\n" + v.describeCases(o.Cases))
	} else if o.Verdict != test.Result && v.Gate.Accepted != "" {
		test.Text = "Accepted: " + v.Gate.Accepted + ". " + test.Text
	}
	return test
}

// describeCases shows the first few of the cases that broke or are out of bounds.
func (v View) describeCases(ids []string) string {
	const most = 5
	page, changes := &Page{}, slices.Concat(v.Gate.Broken, v.Gate.OutOfBounds)
	for _, id := range ids[:min(len(ids), most)] {
		if i := slices.IndexFunc(changes, func(c gate.CaseChange) bool { return c.CaseID == id }); i >= 0 {
			page.blocks = append(page.blocks, changeBlock(v.Run, changes[i], displayLimits{textLength: 500}))
		}
	}
	if len(ids) > most {
		page.Line(Faint, "And %s.", eval.Count(len(ids)-most, "more case"))
	}
	return page.Text()
}
