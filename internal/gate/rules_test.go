package gate_test

import (
	"context"
	"testing"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/gate"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/testkit"
)

func unchanged() fakeSuite { return fakeSuite{cases: 10, before: passing(0, 8), after: passing(0, 8)} }

func TestDefaultRules(t *testing.T) {
	got := gate.Rules(eval.Gate{}, []eval.Definition{
		passFail, {Name: "second", Max: 1}, judged, {Name: "similarity", Main: true, Min: -1, Max: 1},
		{Name: "percent", Main: true, Max: 100}, {Name: "risk", Main: true, Max: 1, LowerIsBetter: true},
	})
	testkit.Equal(t, "rules", got, []eval.Rule{
		maxDrop("score", 0.02), maxDrop("judge_score", 0.15), maxDrop("similarity", 0.02), maxDrop("percent", 2),
		{Metric: "risk", MaxRise: new(0.02)}, {Metric: eval.P95Latency, MaxRise: new(500.0)},
	})
}

func TestRulesThatCannotBeApplied(t *testing.T) {
	for phrase, rule := range map[string]eval.Rule{
		"s.yaml:7: a rule names scroe": maxDrop("scroe", 0.1),
		"has no limit":                 {Metric: "score"},
		"use max_rise":                 maxDrop(eval.P95Latency, 100),
		"takes min":                    maxDrop(eval.WinRate, 0.1),
	} {
		in := unchanged().input()
		rule.Position = problem.Position{File: "s.yaml", Line: 7}
		in.Gate = rules(rule)
		expectProblem(t, in, phrase)
	}
}

func TestMinAndMaxApplyEvenToAFirstRun(t *testing.T) {
	for _, first := range []bool{false, true} {
		in := unchanged().input()
		if first {
			in.Baseline = nil
		}
		in.Gate = rules(eval.Rule{Metric: "score", MaxDrop: new(0.02), Min: new(0.8)})
		expect(t, in, gate.Pass)
		in.Gate.Rules[0].Min = new(0.81)
		testkit.Near(t, "current", expect(t, in, gate.Fail, "0.8 is below the minimum of 0.81").Regressions[0].CurrentValue, 0.8)
		in.Gate = rules(eval.Rule{Metric: "score", Max: new(0.5)})
		expect(t, in, gate.Fail, "above the maximum of 0.5")
	}
	in := unchanged().input()
	in.Baseline = nil
	expect(t, in, gate.Pass, "only min and max were checked")
}

func TestARuleMayLimitBothDirections(t *testing.T) {
	w := fakeSuite{cases: 10, before: passing(0, 5), after: passing(0, 8),
		gate: rules(eval.Rule{Metric: "score", MaxDrop: new(0.1), MaxRise: new(0.1)})}
	expect(t, w.input(), gate.Fail, "Rose by 0.3, beyond the limit of 0.1")
}

func TestAnAggregateIsComparedDirectly(t *testing.T) {
	w := unchanged()
	w.definitions, w.gate = []eval.Definition{passFail, {Name: "macro_f1", Max: 1, AggregateOnly: true}},
		rules(maxDrop("score", 0.02), maxDrop("macro_f1", 0.02))
	in := w.input()
	in.Baseline.Metrics["macro_f1"], in.Current.Metrics["macro_f1"] = 0.82, 0.80
	expect(t, in, gate.Pass)
	in.Current.Metrics["macro_f1"] = 0.79
	testkit.Equal(t, "retries", expect(t, in, gate.Fail, "the limit alone decides").ExtraCalls, 0)
	in.Current.Results, in.Current.Setup.Limit = in.Current.Results[:5], 5
	expect(t, in, gate.Pass, "covers only part of the baseline's cases")
	delete(in.Current.Metrics, "macro_f1")
	in.Gate, in.Current.Setup.Limit = eval.Gate{}, 0
	expect(t, in, gate.Pass) // only a rule makes a secondary value necessary
}

func TestFilesWithNoSetupOrResults(t *testing.T) {
	in := fakeSuite{cases: 100, baselineRepeats: 1, before: passing(0, 100), after: passing(9, 100)}.input()
	in.Baseline.Setup, in.Current.Setup.Prompt, in.Retry = eval.Setup{}, "Answer: {{ input }}", nil
	in.Gate = rules(maxDrop("score", 0.05))
	report := expect(t, in, gate.Fail, "too much to be chance")
	testkit.Equal(t, "changes", report.Changes, []string{"prompts and settings unknown (a run file has no setup)"})
	testkit.Equal(t, "alarms", report.Alarms, nil)
	in.Baseline.Results, in.Current.Results = nil, nil
	expect(t, in, gate.Fail, "no per_case_results", "Fell by 0.09")
}

func mustPass(script ...float64) gate.Input {
	in := fakeSuite{cases: 1000, before: passing(0, 1000), after: scripted(sameScript(7, 8, script...))}.input()
	edit(in.Current, func(r *eval.Result) { r.MustPass = true }, 7, 8)
	return in
}

func TestMustPass(t *testing.T) {
	report := expect(t, mustPass(0), gate.Fail, "1 must_pass case failed: 7")
	testkit.Equal(t, "report", []any{report.ExtraCalls, report.Regressions[0].Cases, caseIDs(report.Broken), report.Broken[0].MustPass},
		[]any{3, []string{"7"}, []string{"7"}, true})
	testkit.Equal(t, "three failures in five", expect(t, mustPass(0, 1, 0, 1, 0, 0), gate.Fail).ExtraCalls, 5)
	expect(t, mustPass(0, 0, 0, 1, 1, 1), gate.Pass, "it is flaky")
	testkit.Equal(t, "calls for a pass", expect(t, mustPass(1), gate.Pass, "2 must_pass cases passed").ExtraCalls, 0)
	expect(t, mustPass(-1), gate.Inconclusive, "retries could not decide: 7")
	expect(t, mustPass(-1, 1), gate.Pass)
	in := mustPass(0)
	in.Retry = nil
	expect(t, in, gate.Fail)
}

func TestWhatAMustPassCaseMustScore(t *testing.T) {
	overlap, byType := eval.Definition{Name: "v", Main: true, Max: 1}, eval.Definition{Name: "v", Type: "by_type", Main: true, Max: 1}
	for _, c := range []struct {
		def         eval.Definition
		before, now float64
		want        gate.Verdict
	}{
		{judged, 5, 4, gate.Pass}, {judged, 3, 3, gate.Fail},
		{overlap, 0.4, 0.35, gate.Pass}, {overlap, 0.4, 0.2, gate.Fail}, {overlap, 0, 0, gate.Fail},
		{byType, 1, 0.8, gate.Fail},
	} {
		in := fakeSuite{cases: 1, definitions: []eval.Definition{c.def}, gate: rules(maxDrop(c.def.Name, 4)),
			before: scoring(c.def.Name, func(int) float64 { return c.before }),
			after:  scoring(c.def.Name, func(int) float64 { return c.now })}.input()
		in.Current.Results[0].MustPass = true
		expect(t, in, c.want)
	}
}

// timed adds to each case's usual time a delay that may depend on the repeat.
func timed(cases int, delay func(repeat int) float64) gate.Input {
	slow := func(delay func(int) float64) fakeTarget {
		calls := map[int]int{}
		return func(i int) eval.Result {
			r := passing(0, cases)(i)
			r.LatencyMS = new(float64(10*(i+1)) + delay(calls[i]))
			calls[i]++
			return r
		}
	}
	return fakeSuite{cases: cases, before: slow(func(int) float64 { return 0 }), after: slow(delay)}.input()
}

func TestLatency(t *testing.T) {
	always := func(ms float64) func(int) float64 { return func(int) float64 { return ms } }
	testkit.Equal(t, "calls within the limit", expect(t, timed(100, always(500)), gate.Pass, "Rose by 500 ms, within").ExtraCalls, 0)
	testkit.Equal(t, "calls to confirm", expect(t, timed(100, always(800)), gate.Fail,
		"by 800 ms when the cases were retried").ExtraCalls, 100)
	testkit.Equal(t, "calls in a small suite", expect(t, timed(10, always(800)), gate.Fail, "again in all 3 retries").ExtraCalls, 30)
	testkit.Equal(t, "calls in a large one", expect(t, timed(1000, always(5000)), gate.Fail).ExtraCalls, 400)
	expect(t, timed(100, func(repeat int) float64 { return 900 * oneIf(repeat == 0) }), gate.Pass,
		"within the limit when the cases were retried")
	for cases, want := range map[int]gate.Verdict{10: gate.Inconclusive, 100: gate.Fail} {
		in := timed(cases, always(800))
		in.Retry = nil
		expect(t, in, want)
	}
	in := timed(100, always(0))
	in.Gate = rules(maxDrop("score", 0), eval.Rule{Metric: eval.P50Latency, Max: new(500.0)})
	expect(t, in, gate.Fail, "505 ms is above the maximum of 500 ms")
	edit(in.Current, func(r *eval.Result) { r.LatencyMS = nil })
	in.Current.Setup.Batch = true
	expect(t, in, gate.Pass, "p50_latency_ms was skipped: this run was batched")
	in.Gate = eval.Gate{}
	expect(t, in, gate.Pass, "p95_latency_ms was skipped: this run was batched")
	in.Current.Setup = eval.Setup{Kind: eval.RecordedTarget}
	expect(t, in, gate.Pass, "p95_latency_ms skipped: Skipped: this run scored recorded outputs")
}

func TestWinRate(t *testing.T) {
	// The first wins+losses+errors of 40 outputs differ from the baseline's.
	judgedAs := func(wins, losses, errors int) gate.Input {
		in := fakeSuite{cases: 40, before: passing(0, 40), after: passing(wins+losses+errors, 40),
			gate: rules(eval.Rule{Metric: eval.WinRate, Min: new(0.5)})}.input()
		in.JudgePairs = func(_ context.Context, _, current []eval.Result) ([]gate.Preference, error) {
			testkit.Equal(t, "pairs judged", len(current), wins+losses+errors)
			verdicts := make([]gate.Preference, len(current))
			for i := range verdicts {
				verdicts[i] = gate.Preference{Score: oneIf(i < wins), Errored: i >= wins+losses}
			}
			return verdicts, nil
		}
		return in
	}
	o := expect(t, judgedAs(1, 9, 0), gate.Fail, "too much to be chance").Regressions[0]
	testkit.Near(t, "win rate", o.CurrentValue, 0.4)
	testkit.Equal(t, "lost cases", len(o.Cases), 9)
	expect(t, judgedAs(4, 6, 1), gate.Pass, "could be chance", "leaves out 1 case that errored")
	expect(t, judgedAs(5, 0, 20), gate.Inconclusive, "20 of 40 cases could not be judged")
	testkit.Equal(t, "improvements", len(expect(t, judgedAs(30, 0, 0), gate.Pass).Improvements), 1)
	in := judgedAs(1, 9, 0)
	in.JudgePairs = nil
	expectProblem(t, in, "no quality rule is left")
}
