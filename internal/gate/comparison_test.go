package gate_test

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/gate"
	"github.com/assay/assay/internal/testkit"
)

// bothMetrics has a cheap metric, and a judge that gave 5 and now gives judgeNow.
func bothMetrics(judgeNow float64) gate.Input {
	both := func(verdict float64) fakeTarget {
		return func(int) eval.Result {
			return eval.Result{Scores: map[string]float64{"score": 1, "judge_score": verdict}}
		}
	}
	in := fakeSuite{cases: 20, definitions: []eval.Definition{passFail, judged}, before: both(5), after: both(judgeNow)}.input()
	in.Current.Definitions = slices.Clone(in.Current.Definitions)
	return in
}

func dropJudgeScores(run *eval.Run, note eval.Note) {
	delete(run.Metrics, "judge_score")
	edit(run, func(r *eval.Result) { r.Set(eval.Score{Name: "judge_score", Note: note}) })
}

func TestAMissingMetricIsRefused(t *testing.T) {
	in := bothMetrics(5)
	dropJudgeScores(in.Current, eval.Note{Status: eval.Skipped})
	expectProblem(t, in, "the baseline has judge_score but the current run does not")
	in.Current.Definitions = in.Current.Definitions[:1]
	expectProblem(t, in, "the baseline has judge_score but the current run does not")
	in.Accept = "the judge is retired"
	expect(t, in, gate.Pass, "metric judge_score: removed", "removed the max_drop of 0.15 on judge_score")
}

func TestNoJudge(t *testing.T) {
	in := bothMetrics(5)
	in.Current.Setup.NoJudge = true
	dropJudgeScores(in.Current, eval.Note{Status: eval.Skipped, NoJudge: true})
	// A sample that failed a required check has a judge's score, but must not stand for all.
	edit(in.Current, func(r *eval.Result) {
		r.Set(eval.Score{Name: "judge_score", Value: 1, Note: eval.Note{Status: eval.FailedRequired}})
	}, 0)
	report := expect(t, in, gate.Pass, "judge_score was skipped: it needs a judge")
	testkit.Equal(t, "alarms", report.Alarms, nil)
	in.Gate = rules(maxDrop("judge_score", 0.1), eval.Rule{Metric: eval.P95Latency, MaxRise: new(1.0)})
	in.Current.Results = nil
	if err := gate.Precheck(in); err == nil || !strings.Contains(err.Error(), "no quality rule is left") {
		t.Errorf("before any call: %v", err)
	}
}

func TestOnlyAnUntrustedJudgeNeverGates(t *testing.T) {
	in := bothMetrics(1)
	for trust, phrase := range map[eval.Trust]string{eval.Uncalibrated: "is uncalibrated", eval.Stale: "another rubric or model"} {
		in.Current.Definitions[1].Trust = trust
		expect(t, in, gate.Fail, phrase)
	}
	in.Current.Definitions[1].Trust = eval.Untrusted
	testkit.Near(t, "reported value", expect(t, in, gate.Pass, "reported but cannot fail the gate").Rules[1].CurrentValue, 1)
	in.Gate = rules(maxDrop("judge_score", 0.1))
	expectProblem(t, in, "not trusted")
}

func rescoreAs(score eval.Score) func(context.Context, []eval.Result, []string, bool) ([]eval.Result, error) {
	return func(_ context.Context, results []eval.Result, _ []string, _ bool) ([]eval.Result, error) {
		for i := range results {
			results[i].Set(score)
		}
		return results, nil
	}
}

func TestAChangedJudgeScoresTheBaselineAgain(t *testing.T) {
	in := bothMetrics(3)
	in.Current.Definitions[1].Fingerprint, in.Current.Definitions[1].Judge = "b", "harsh"
	expectProblem(t, in, "judge_score has changed since the baseline")
	in.Rescore = rescoreAs(eval.Score{Name: "judge_score", Value: 3, Note: eval.Note{Status: eval.Scored}})
	report := expect(t, in, gate.Pass, "scored again for judge_score", "judge big → harsh")
	testkit.Near(t, "baseline", report.Rules[1].BaselineValue, 3)
	testkit.Equal(t, "rescored", report.Rescored, 60)
	in.Rescore = rescoreAs(eval.Score{Name: "judge_score", Note: eval.Note{Status: eval.Errored}})
	if _, err := gate.Decide(t.Context(), in); !errors.Is(err, gate.ErrIncomplete) {
		t.Errorf("with the judge down: %v", err)
	}
}

func TestANewMetricIsScoredOnTheBaselineOrSkipped(t *testing.T) {
	in := bothMetrics(3)
	dropJudgeScores(in.Baseline, eval.Note{Status: eval.Skipped})
	in.Baseline.Definitions = in.Baseline.Definitions[:1]
	expect(t, in, gate.Pass, "the baseline has no score for it", "metric judge_score: added")
	in.Rescore = rescoreAs(eval.Score{Name: "judge_score", Value: 5, Note: eval.Note{Status: eval.Scored}})
	expect(t, in, gate.Fail, "Fell by 2")
}

func TestEditedDatasetsAreComparedOnSharedCases(t *testing.T) {
	in := fakeSuite{cases: 10, before: passing(0, 10), after: passing(3, 10)}.input()
	edit(in.Current, func(r *eval.Result) { r.CaseID = "new" }, 0)
	edit(in.Current, func(r *eval.Result) { r.CaseHash = "other" }, 1, 2)
	edit(in.Baseline, func(r *eval.Result) { r.MustPass = true }, 5)
	report := expect(t, in, gate.Pass, "dataset: 1 added, 2 edited, 1 removed")
	testkit.Equal(t, "overlap", report.Dataset,
		gate.Overlap{Shared: 7, Added: []string{"new"}, Edited: []string{"1", "2"}, Removed: []string{"0"}})
	testkit.Equal(t, "alarms", report.Alarms, []string{
		"This change edited 2 cases, which the gate therefore could not compare: 1, 2.",
		"This change removed 1 case, which the gate therefore could not compare: 0.",
		"This change removed must_pass from 1 case: 5.",
	})
	edit(in.Current, func(r *eval.Result) { r.CaseHash = "other" })
	expectProblem(t, in, "shares no case")
}

func TestCasesThatATagLeftOutAreNotRemoved(t *testing.T) {
	w := unchanged()
	w.tag = func(i int) string { return map[bool]string{true: "a", false: "b"}[i < 5] }
	in := w.input()
	in.Current.Results, in.Current.Setup.Tags = in.Current.Results[1:5], []string{"a"}
	testkit.Equal(t, "overlap", expect(t, in, gate.Pass).Dataset, gate.Overlap{Shared: 4, Removed: []string{"0"}, NotRun: 5})
	in.Current.Setup.Tags = []string{"a", "c"} // a case needs only one of them
	testkit.Equal(t, "removed under two tags", expect(t, in, gate.Pass).Dataset.Removed, []string{"0"})
}

func TestLoosenedRulesRaiseAlarms(t *testing.T) {
	in := unchanged().input()
	in.Baseline.Gate = rules(eval.Rule{Metric: "score", MaxDrop: new(0.02), Min: new(0.7)},
		eval.Rule{Metric: "score", Tag: "a", MaxDrop: new(0.1)})
	in.Gate = eval.Gate{OnInconclusive: "warn", MaxExtraRuns: new(0.0),
		Rules: []eval.Rule{{Metric: "score", MaxDrop: new(0.2), Min: new(0.5)}}}
	testkit.Equal(t, "alarms", expect(t, in, gate.Pass).Alarms, []string{
		"This change loosened the gate: max_drop on score went from 0.02 to 0.2.",
		"This change loosened the gate: min on score went from 0.7 to 0.5.",
		"This change loosened the gate: it removed the max_drop of 0.1 on score (tag a).",
		"This change loosened the gate: on_inconclusive went from fail to warn.",
		"This change loosened the gate: max_extra_runs went from 5 to 0.",
	})
	in.Baseline.Gate, in.Gate = in.Gate, rules(eval.Rule{Metric: "score", MaxDrop: new(0.1)}, eval.Rule{Metric: "score", Min: new(0.6)})
	testkit.Equal(t, "alarms on tightening", expect(t, in, gate.Pass).Alarms, nil)
}

func TestCompareDescribesRunsThatCouldNotBeGated(t *testing.T) {
	in := threeBroken().input()
	in.Current.Status, in.Current.Model, in.Current.Gate = eval.Incomplete, "cheap", rules(maxDrop("absent", 0))
	values := []eval.Definition{{Name: "score", Max: 1, Judge: "big", Trust: eval.Untrusted}}
	diff := testkit.Must(gate.Compare(t.Context(), in.Baseline, in.Current, values))
	testkit.Near(t, "delta", diff.Rules[0].Delta, -0.03)
	testkit.Equal(t, "broken", caseIDs(diff.Broken), []string{"0", "1", "2"})
	testkit.Equal(t, "changes", diff.Changes, []string{"model: m → cheap"})
	testkit.Equal(t, "verdict", diff.Verdict, "")
	testkit.Equal(t, "the caller's definition", values[0].Trust, eval.Untrusted)
}

func TestCompareDescribesANoJudgeRunWithNoScoreToCompare(t *testing.T) {
	in := bothMetrics(5)
	in.Current.Setup.NoJudge, in.Current.Model = true, "cheap"
	dropJudgeScores(in.Current, eval.Note{Status: eval.Skipped, NoJudge: true})
	for name, values := range map[string][]eval.Definition{"no value": nil, "only a judged value": {judged}} {
		diff := testkit.Must(gate.Compare(t.Context(), in.Baseline, in.Current, values))
		testkit.Equal(t, name+": changes", diff.Changes, []string{"model: m → cheap"})
		testkit.Equal(t, name+": verdict", diff.Verdict, "")
		testkit.Equal(t, name+": changed cases", len(diff.Broken)+len(diff.Fixed)+len(diff.Flaky), 0)
		testkit.Equal(t, name+": rules, with the one on latency", len(diff.Rules), len(values)+1)
		for _, o := range diff.Rules[:len(values)] {
			testkit.Equal(t, name+": the judge's verdict", o.Verdict, gate.Skipped)
			testkit.Equal(t, name+": the judge's change", o.Delta, nil)
		}
	}
}

func TestWhatChanged(t *testing.T) {
	in := threeBroken().input()
	testkit.Equal(t, "changes under drift", expect(t, in, gate.Fail).Changes, []string{})
	in.Baseline.Setup.Params = map[string]any{"max_tokens": 10.0, "temperature": 0}
	in.Current.Setup.Params = map[string]any{"max_tokens": 10, "top_p": 0.9}
	in.Current.Model, in.Current.Setup.SystemPrompt = "cheap", "Be brief."
	testkit.Equal(t, "changes", expect(t, in, gate.Fail).Changes,
		[]string{"model: m → cheap", "system prompt", "parameter temperature: 0 → unset", "parameter top_p: unset → 0.9"})
}

func TestTheCostOfAnAnswerLeavesJudgesOut(t *testing.T) {
	in := unchanged().input()
	in.Baseline.Usage = []eval.Usage{{Role: eval.TargetRole, Calls: 30, CostUSD: new(0.3)},
		{Role: eval.JudgeRole, Calls: 30, CostUSD: new(9.0)}}
	in.Current.Usage = []eval.Usage{{Role: eval.TargetRole, Calls: 10}}
	report := expect(t, in, gate.Pass)
	testkit.Near(t, "before", report.Baseline.AnswerCostUSD, 0.01)
	testkit.Equal(t, "with no price", report.Current.AnswerCostUSD, nil)
}

func TestSmallDropsThatAddUpGiveAWarning(t *testing.T) {
	var previous *eval.Run
	for merge := range 6 {
		in := fakeSuite{cases: 200, before: passing(3*merge, 200), after: passing(3*merge+3, 200)}.input()
		in.Baseline.Accepted = map[bool]string{true: "worth it"}[merge == 5]
		in.Baseline = record(previous, in.Baseline)
		in.Accept = map[bool]string{true: "only the docs changed"}[merge == 3]
		now := strconv.FormatFloat(float64(197-3*merge)/200, 'f', -1, 64)
		warnings := strings.Join(expect(t, in, gate.Pass).Warnings, "")
		warned := strings.Contains(warnings, "it is now "+now+", and its best since the last --accept was 1.")
		testkit.Equal(t, "warned", warned, merge > 0 && merge < 5)
		previous = in.Baseline
	}
}

func TestHardNewCasesAreNotADrop(t *testing.T) {
	w := fakeSuite{cases: 10, definitions: []eval.Definition{passFail}}
	previous := w.run(passing(1, 10), 3)
	previous.Best = map[string]float64{"score": 0.95}
	w.cases = 20
	testkit.Equal(t, "best", record(previous, w.run(passing(1, 10), 3)).Best, map[string]float64{"score": 0.5})
	testkit.Equal(t, "a new best", record(previous, w.run(passing(0, 10), 3)).Best, map[string]float64{"score": 0.5})
}

// filtered judges cases below fallen as low, and of the others audits 10 and 11.
func filtered(fallen int) fakeTarget {
	return func(i int) (r eval.Result) {
		note := eval.Note{Status: eval.Skipped, Stratum: eval.StratumHigh, Audited: i == 10 || i == 11}
		score := eval.Score{Name: "judge_score", Note: note}
		if score.Audited {
			score.Status, score.Value = eval.Scored, 4
		} else if i < fallen {
			score.Status, score.Value, score.Stratum = eval.Scored, 1, eval.StratumLow
		}
		r.Set(score)
		return r
	}
}

func TestAPrefilterWeighsByInclusionInEitherRun(t *testing.T) {
	def := judged
	def.Audit = 0.1
	in := fakeSuite{cases: 20, definitions: []eval.Definition{def}, before: filtered(2), after: filtered(4)}.input()
	in.Rescore = rescoreAs(eval.Score{Name: "judge_score", Value: 5, Note: eval.Note{Status: eval.Scored}})
	report := expect(t, in, gate.Fail)
	testkit.Near(t, "baseline", report.Rules[0].BaselineValue, (2*1+2*5+16*4)/20.0)
	testkit.Near(t, "current", report.Rules[0].CurrentValue, (4*1+16*4)/20.0)
	testkit.Equal(t, "report", []any{report.Rescored, caseIDs(report.Broken)}, []any{6, []string{"2", "3"}})

	in.Rescore, in.Retry = nil, nil
	testkit.Equal(t, "cases", expect(t, in, gate.Inconclusive, "2 cases fell below the prefilter").Regressions[0].Cases, []string{"2", "3"})
}
