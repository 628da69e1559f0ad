package gate_test

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/gate"
	"github.com/assay/assay/internal/testkit"
)

// flakyBaseline passes every case but 80 to 99, which fail one repeat in three.
func flakyBaseline() fakeTarget { return scripted(sameScript(80, 100, 1, 0, 1)) }

// flakyCurrent adds to the scripts an unchanged future for the cases of flakyBaseline.
func flakyCurrent(scripts ...map[int][]float64) fakeTarget {
	all := sameScript(80, 87, 0, 1, 1, 0)
	maps.Copy(all, sameScript(87, 100, 1, 0, 1, 1))
	for _, s := range scripts {
		maps.Copy(all, s)
	}
	return scripted(all)
}

func threeBroken() fakeSuite {
	return fakeSuite{cases: 100, before: passing(0, 100), after: passing(3, 100)}
}

func TestADropEqualToTheLimitPasses(t *testing.T) {
	w := fakeSuite{cases: 100, before: passing(0, 82), after: passing(2, 82)}
	report := expect(t, w.input(), gate.Pass, "Fell by 0.02, within the limit of 0.02")
	testkit.Equal(t, "delta", *report.Rules[0].Delta, -0.02)
	testkit.Equal(t, "retries", report.ExtraCalls, 0)
	w.gate = rules(maxDrop("score", 0))
	expect(t, w.input(), gate.Fail, "beyond the limit of 0")
}

func TestAClearDropFailsWithNoExtraCall(t *testing.T) {
	report := expect(t, fakeSuite{cases: 100, before: passing(0, 80), after: passing(20, 80)}.input(), gate.Fail, "too much to be chance")
	o := report.Regressions[0]
	testkit.Near(t, "baseline", o.BaselineValue, 0.8)
	testkit.Near(t, "current", o.CurrentValue, 0.6)
	testkit.Near(t, "delta_pct", o.DeltaPct, -25)
	testkit.Near(t, "low", o.Low, -0.2798)
	testkit.Near(t, "high", o.High, -0.1202)
	testkit.Equal(t, "calls and cases", []int{report.ExtraCalls, len(o.Cases), len(report.Broken)}, []int{0, 20, 20})
}

func TestASteadyTargetRetriesOnlyTheChangedCases(t *testing.T) {
	report := expect(t, threeBroken().input(), gate.Fail, "3 cases that changed kept the new score in all 3 retries")
	testkit.Equal(t, "retries", report.ExtraCalls, 9)
	testkit.Equal(t, "first broken case", report.Broken[0], gate.CaseChange{
		CaseID: "0", Metric: "score", OldOutput: "worth 1", NewOutput: "worth 0",
		OldScores: []float64{1, 1, 1}, NewScores: []float64{0, 0, 0, 0}, Confirmed: true,
		History: "passed 3 of 3 before, failed 4 of 4 now",
	})
}

func TestCasesThatStayDownAreNamedAndKeptOutOfTheMean(t *testing.T) {
	// Case 9 falls once and recovers, and enough flaky cases happen to pass to hide the drop.
	after := flakyCurrent(sameScript(0, 5, 0), sameScript(9, 10, 0, 1), sameScript(80, 85, 1, 0, 1, 0, 1))
	report := expect(t, fakeSuite{cases: 100, before: flakyBaseline(), after: after}.input(), gate.Fail, "luck hid a real drop")
	testkit.Equal(t, "cases", report.Regressions[0].Cases, []string{"0", "1", "2", "3", "4"})
	testkit.Equal(t, "broken", caseIDs(report.Broken), []string{"0", "1", "2", "3", "4"})
	testkit.Near(t, "current", report.Regressions[0].CurrentValue, 0.92)
	if why := report.Regressions[0].WhyIntervalSpansZero; !strings.Contains(why, "their retries confirmed the drop") {
		t.Errorf("why the interval spans zero: %q", why)
	}
	if flaky := caseIDs(report.Flaky); len(flaky) != 21 || !slices.Contains(flaky, "9") {
		t.Errorf("flaky = %v", flaky)
	}
}

func TestFixedCasesMakeUpForBrokenOnes(t *testing.T) {
	stored := sameScript(80, 100, 1, 0, 1)
	maps.Copy(stored, sameScript(10, 14, 0))
	report := expect(t, fakeSuite{cases: 100, before: scripted(stored), after: flakyCurrent(sameScript(0, 4, 0))}.input(), gate.Pass)
	testkit.Equal(t, "broken", caseIDs(report.Broken), []string{"0", "1", "2", "3"})
	testkit.Equal(t, "fixed", caseIDs(report.Fixed), []string{"10", "11", "12", "13"})
	testkit.Equal(t, "its outputs", []string{report.Fixed[0].OldOutput, report.Fixed[0].NewOutput}, []string{"worth 0", "worth 1"})
	// Cases that rose by luck make up for nothing.
	expect(t, fakeSuite{cases: 100, before: scripted(stored),
		after: flakyCurrent(sameScript(0, 4, 0), sameScript(10, 14, 1, 0))}.input(), gate.Fail)
}

func TestADropThatRetriesDoNotConfirm(t *testing.T) {
	w := fakeSuite{cases: 10, before: scripted(sameScript(0, 2, 1, 0, 1)), after: scripted(sameScript(0, 2, 0, 1, 0, 1))}
	expect(t, w.input(), gate.Pass, "beyond the limit of 0.02, but that could be chance")
	w = fakeSuite{cases: 10, baselineRepeats: 1, before: passing(0, 10), after: passing(1, 10)}
	testkit.Equal(t, "passed", expect(t, w.input(), gate.Inconclusive, "fewer than three repeats").Passed, false)
	w.gate.OnInconclusive = "warn"
	testkit.Equal(t, "passed", expect(t, w.input(), gate.Inconclusive, "on_inconclusive: warn").Passed, true)
}

func TestWithoutRetries(t *testing.T) {
	w := threeBroken()
	w.baselineRepeats = 1
	in := w.input()
	in.Retry = nil
	report := expect(t, in, gate.Inconclusive, "could be chance (p = 0.12; the rule fails at p < 0.05)")
	testkit.Near(t, "detectable drop", report.Rules[0].Detectable, 0.0663)
	in.Current = w.run(passing(5, 100), 1)
	in.Current.Definitions = in.Baseline.Definitions
	expect(t, in, gate.Fail, "p = 0.031")
	in.Gate = rules(maxDrop("score", 0.02), maxDrop("score", 0.5))
	expect(t, in, gate.Inconclusive, "p = 0.031; the rule fails at p < 0.025") // two rules halve the level
}

func TestTheThresholdDecidesForFixedScoresOrWithConfirmOff(t *testing.T) {
	w := fakeSuite{cases: 10, baselineRepeats: 1, before: passing(0, 10), after: passing(1, 10)}
	in := w.input()
	in.Current.Setup.Kind = eval.RecordedTarget
	testkit.Equal(t, "retries", expect(t, in, gate.Fail, "a retry would not change them", "recorded outputs: 1 case").ExtraCalls, 0)
	in.Current.Definitions[0].Judge = "big"
	expect(t, in, gate.Inconclusive, "recorded outputs cannot be retried")
	w.gate.Confirm = new(false)
	testkit.Equal(t, "retries", expect(t, w.input(), gate.Fail, "confirm is off").ExtraCalls, 0)
}

func TestTheRetryBudgetIsNeverExceeded(t *testing.T) {
	for runs, calls := range map[float64]int{0: 0, 0.02: 0, 0.05: 2} {
		w := fakeSuite{cases: 40, before: passing(0, 40), after: passing(1, 40)}
		w.gate.MaxExtraRuns = new(runs)
		report := expect(t, w.input(), gate.Inconclusive, "max_extra_runs")
		testkit.Equal(t, "retries", report.ExtraCalls, calls)
	}
}

func TestRulesShareRetriesAndScoreOnlyUndecidedValues(t *testing.T) {
	three := func(s fakeTarget) fakeTarget {
		return func(i int) eval.Result {
			v := s(i).Scores["score"]
			return eval.Result{Scores: map[string]float64{"a": v, "b": 1 - v, "c": 1}}
		}
	}
	w := fakeSuite{cases: 100, before: three(passing(0, 100)), after: three(passing(3, 100)), definitions: []eval.Definition{
		{Name: "a", Main: true, Max: 1}, {Name: "b", Main: true, Max: 1, LowerIsBetter: true}, {Name: "c", Main: true, Max: 1},
	}}
	in := w.input()
	retry := in.Retry
	in.Retry = func(ctx context.Context, ids, values []string) ([]eval.Result, error) {
		testkit.Equal(t, "values", values, []string{"a", "b"})
		return retry(ctx, ids, values)
	}
	report := expect(t, in, gate.Fail, "a fail: Fell by 0.03", "b fail: Rose by 0.03", "c pass: Unchanged")
	testkit.Equal(t, "retries", report.ExtraCalls, 9)
	testkit.Near(t, "the rise", report.Regressions[1].Delta, 0.03)
	testkit.Equal(t, "broken", caseIDs(report.Broken), []string{"0", "1", "2"})

	in.Baseline, in.Current = w.run(w.after, 3), w.run(w.before, 1)
	testkit.Equal(t, "improvements when turned round", len(expect(t, in, gate.Pass).Improvements), 2)
}

func TestARuleByTagSeesWhatTheWholeHides(t *testing.T) {
	w := fakeSuite{cases: 100, before: passing(0, 100), after: passing(1, 100),
		tag:  func(i int) string { return map[bool]string{true: "refunds", false: "other"}[i < 5] },
		gate: rules(maxDrop("score", 0.02), eval.Rule{Metric: "score", Tag: "refunds", MaxDrop: new(0.1)})}
	in := w.input()
	edit(in.Current, func(r *eval.Result) { r.Tags = nil }, 0) // untagging the broken case hides nothing
	o := expect(t, in, gate.Fail).Regressions[0]
	testkit.Equal(t, "regression", []any{o.Tag, o.Compared, o.Cases}, []any{"refunds", 5, []string{"0"}})
	in.Gate.Rules[1].Tag = "refnuds"
	expectProblem(t, in, "selects no case")
	in.Current.Setup.Limit = 100
	expect(t, in, gate.Pass, "no case of this run has the tag")
}

func TestErrorsAreNeitherZerosNorSilent(t *testing.T) {
	w := fakeSuite{cases: 50, before: passing(0, 50), after: scripted(sameScript(0, 2, -1))}
	report := expect(t, w.input(), gate.Pass, "leaves out 2 cases that errored in this run: 0, 1", "would be beyond its limit")
	testkit.Near(t, "current", report.Rules[0].CurrentValue, 1)
	expect(t, fakeSuite{cases: 10, before: passing(0, 10), after: scripted(sameScript(0, 4, -1))}.input(), gate.Inconclusive,
		"4 of 10 cases errored")
	expect(t, fakeSuite{cases: 10, before: scripted(sameScript(0, 1, -1)), after: passing(0, 10)}.input(), gate.Pass,
		"errored in the baseline: 0")

	w = fakeSuite{cases: 40, before: passing(0, 40), after: scripted(sameScript(0, 1, 0, -1, 0))}
	report = expect(t, w.input(), gate.Fail, "1 of 4 retries failed")
	testkit.Equal(t, "scores", report.Broken[0].NewScores, []float64{0, 0, 0, 0})
	w.after = scripted(sameScript(0, 1, 0, -1))
	testkit.Equal(t, "calls to a case that keeps failing", expect(t, w.input(), gate.Inconclusive, "the retries failed").ExtraCalls, 2)
}

func TestAnIncompleteRunOrAFailedCallbackGivesNoVerdict(t *testing.T) {
	in, capped := threeBroken().input(), errors.New("the cost cap was reached")
	in.Retry = func(context.Context, []string, []string) ([]eval.Result, error) { return nil, capped }
	if _, err := gate.Decide(t.Context(), in); !errors.Is(err, capped) {
		t.Errorf("got %v", err)
	}
	in.Current.Status, in.Current.Stopped = eval.Incomplete, "4 of 10 scores errored"
	if _, err := gate.Decide(t.Context(), in); !errors.Is(err, gate.ErrIncomplete) || !strings.Contains(err.Error(), "4 of 10") {
		t.Errorf("got %v", err)
	}
	in.Baseline, in.Current = in.Current, in.Baseline
	expectProblem(t, in, "the baseline is not a complete run")
}

func TestAcceptReportsTheRegressionAndPasses(t *testing.T) {
	in := threeBroken().input()
	in.Accept = "cheaper model"
	report := expect(t, in, gate.Fail)
	testkit.Equal(t, "report", []any{report.Passed, report.Accepted, len(report.Regressions)}, []any{true, "cheaper model", 1})
}
