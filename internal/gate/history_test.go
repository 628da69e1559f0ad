package gate_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/gate"
	"github.com/assay/assay/internal/testkit"
)

// remembered is the suite of flakyBaseline after five recordings. Its flaky cases fail every third sample.
func remembered(after fakeTarget) fakeSuite {
	var script []float64
	for range 5 {
		script = append(script, 1, 0, 1)
	}
	return fakeSuite{cases: 100, recordings: 5, before: scripted(sameScript(80, 100, script...)), after: after}
}

func TestAHistoryKeepsFiveRecordingsAndStartsAfreshAfterAnEdit(t *testing.T) {
	w := fakeSuite{cases: 2, definitions: []eval.Definition{passFail}}
	var baseline *eval.Run
	for n := range 7 {
		baseline = record(baseline, w.run(scoring("score", func(int) float64 { return float64(n) / 7 }), 1))
	}
	testkit.Equal(t, "history", baseline.Results[1].History, eval.History{"score": {{0.2857}, {0.4286}, {0.5714}, {0.7143}}})
	testkit.Equal(t, "recordings", len(baseline.Recordings), 4)

	edited := w.run(passing(0, 2), 1)
	edit(edited, func(r *eval.Result) { r.CaseHash = "other" }, 0)
	next := record(baseline, edited)
	testkit.Equal(t, "lengths after an edit", []int{len(next.Results[0].History), len(next.Results[1].History["score"])}, []int{0, 4})

	w.definitions = []eval.Definition{{Name: "score", Main: true, Max: 1, Fingerprint: "b"}}
	next = record(baseline, w.run(passing(0, 2), 1))
	testkit.Equal(t, "lengths under a changed metric", []int{len(next.Results[1].History), len(next.Recordings)}, []int{0, 0})
}

func TestAnOldBaselineStartsAHistoryUnlessItScoredThoughts(t *testing.T) {
	w := fakeSuite{cases: 2, definitions: []eval.Definition{passFail}}
	for text, recordings := range map[string]int{"yes": 1, "<think>hm</think>yes": 0} {
		old, next := w.run(passing(0, 2), 3), w.run(passing(0, 2), 3)
		edit(old, func(r *eval.Result) { r.Text = text })
		next.Setup.Thoughts = eval.ThoughtsSeparated
		testkit.Equal(t, text, len(record(old, next).Recordings), recordings)
	}
}

func TestHistoryDecidesWithNoRetryAndExplainsEachCase(t *testing.T) {
	report := expect(t, remembered(flakyCurrent(sameScript(0, 7, 0))).input(), gate.Fail, "how these cases varied in 5 recordings")
	testkit.Equal(t, "retries and lists", []int{report.ExtraCalls, len(report.Broken), len(report.Flaky)}, []int{0, 7, 20})
	testkit.Equal(t, "a broken case", report.Broken[0].History, "passed 15 of 15 before, failed 1 of 1 now")
	testkit.Equal(t, "a flaky case", report.Flaky[19].History, "passed 10 of 15 before, passed 1 of 1 now")
	testkit.Equal(t, "its earlier scores", len(report.Flaky[19].EarlierScores), 4)
}

func TestACaseIsJudgedByWhatItHasDoneSinceItChanged(t *testing.T) {
	w := fakeSuite{cases: 20, recordings: 5, earlier: passing(2, 20), before: passing(0, 20), after: passing(2, 20)}
	report := expect(t, w.input(), gate.Fail)
	testkit.Equal(t, "history", report.Broken[0].History, "passed 3 of 3 before, failed 4 of 4 now")
	w.earlier, w.before = w.before, w.earlier
	report = expect(t, w.input(), gate.Pass)
	testkit.Equal(t, "retries and lists", []int{report.ExtraCalls, len(report.Broken), len(report.Flaky)}, []int{0, 0, 0})
}

func TestAChangeThatWasRevertedMakesNoCaseFlaky(t *testing.T) {
	w := fakeSuite{cases: 20, definitions: []eval.Definition{passFail}, before: passing(0, 20), after: passing(5, 20)}
	in, accepted := w.input(), w.run(w.after, 3)
	accepted.Accepted = "worth it"
	in.Baseline = record(record(in.Baseline, accepted), w.run(w.before, 3))
	report := expect(t, in, gate.Fail)
	testkit.Equal(t, "broken and flaky", []int{len(report.Broken), len(report.Flaky)}, []int{5, 0})
	if history := report.Broken[0].History; !strings.HasPrefix(history, "passed 3 of 3 before") {
		t.Error(history)
	}
}

func TestAStreakInAFlakyCaseIsNoChange(t *testing.T) {
	recordings := [][]float64{{0, 0, 0}, {1, 1, 1}, {0, 1, 1}, {0, 1, 0}, {1, 0, 0}}
	testkit.Equal(t, "history", gate.DescribeHistory(recordings, []float64{1}, passFail), "passed 7 of 15 before, passed 1 of 1 now")
}

func TestTheHistoryOfARescoredValueIsIgnored(t *testing.T) {
	in := remembered(passing(0, 0)).input()
	in.Current.Definitions = []eval.Definition{{Name: "score", Main: true, Max: 1, Fingerprint: "harsh"}}
	in.Rescore = rescoreAs(eval.Score{Name: "score", Note: eval.Note{Status: eval.Scored}})
	report := expect(t, in, gate.Pass, "score pass: Unchanged")
	testkit.Equal(t, "listed cases", len(report.Broken)+len(report.Flaky), 0)
	if warnings := strings.Join(report.Warnings, "\n"); !strings.Contains(warnings, "The history of score starts afresh") {
		t.Error(warnings)
	}
}

func TestANewMetricThatNeedsTracesIsSkippedAndNamed(t *testing.T) {
	in := bothMetrics(1)
	edit(in.Baseline, func(r *eval.Result) { r.TraceDropped = true })
	in.Current.Definitions[1].Fingerprint = "b"
	in.Rescore = rescoreAs(eval.Score{Name: "judge_score", Note: eval.Note{Status: eval.Errored}})
	expect(t, in, gate.Pass, "judge_score was skipped", "which keep no traces")
}

func TestAChangedAgentCaseShowsWhereItLeftThePassingRun(t *testing.T) {
	in := threeBroken().input()
	calls := func(names ...string) func(*eval.Result) {
		return func(r *eval.Result) {
			for _, name := range names {
				r.ToolCalls = append(r.ToolCalls, eval.ToolCall{Name: name, Arguments: json.RawMessage("{}")})
			}
		}
	}
	edit(in.Baseline, calls("find", "refund"))
	edit(in.Current, calls("find", "cancel"))
	c := expect(t, in, gate.Fail).Broken[0]
	divergence, _ := eval.FirstDivergence(c.New, c.Old)
	if where := divergence.String(); !strings.Contains(where, "cancel") || !strings.Contains(where, "refund") {
		t.Errorf("the first divergence is %s", where)
	}
}

func TestAFailedBoundNamesItsCases(t *testing.T) {
	w := fakeSuite{cases: 10, before: passing(0, 10), after: scripted(map[int][]float64{3: {0.5}, 4: {0.95}, 7: {0}}),
		gate: rules(eval.Rule{Metric: "score", Min: new(0.9)})}
	in := w.input()
	in.Baseline, in.Current.Setup.Prompt = nil, "Be brief."
	report := expect(t, in, gate.Fail)
	testkit.Equal(t, "cases", [][]string{report.Rules[0].Cases, caseIDs(report.OutOfBounds)}, [][]string{{"7", "3"}, {"7", "3"}})
	c := report.OutOfBounds[1]
	testkit.Equal(t, "texts", []string{c.NewOutput, c.History, report.Current.Prompt}, []string{"worth 0.5", "scored 0.5 now", "Be brief."})
}

func TestACountWithNoScaleIsGatedLikeAnyValue(t *testing.T) {
	counting := func(more float64) fakeTarget {
		return scoring("steps", func(i int) float64 { return float64(3+i%4) + more*oneIf(i < 10) })
	}
	w := fakeSuite{cases: 20, definitions: []eval.Definition{{Name: "steps", LowerIsBetter: true}}, before: counting(0), after: counting(4),
		gate: rules(eval.Rule{Metric: "steps", MaxRise: new(1.0)})}
	report := expect(t, w.input(), gate.Fail, "Rose by 2, beyond the limit of 1")
	testkit.Equal(t, "broken", len(report.Broken), 10)
	w.before, w.after = scoring("steps", func(int) float64 { return 0 }), scoring("steps", func(int) float64 { return 0 })
	testkit.Equal(t, "flaky when all are zero", len(expect(t, w.input(), gate.Pass).Flaky), 0)
}

func TestRecordedTrialsAreSamplesAndMayDifferInNumber(t *testing.T) {
	trials := func(seed uint64, chance float64) *eval.Run {
		target := flakyTarget(seeded(seed), func(int) float64 { return chance })
		run := fakeSuite{cases: 60, definitions: []eval.Definition{passFail}}.run(target, 4)
		all := run.Results
		run.Setup.Kind, run.Results = eval.RecordedTarget, nil
		for _, r := range all {
			if r.Repeat <= 1+index(r.CaseID)%3 {
				run.Results = append(run.Results, r)
			}
		}
		return run
	}
	expect(t, gate.Input{Baseline: trials(1, 0.7), Current: trials(2, 0.64)}, gate.Inconclusive, "could be chance")
	expect(t, gate.Input{Baseline: trials(1, 0.7), Current: trials(2, 0.4)}, gate.Fail, "too much to be chance")
}

func TestLuckInEarlierRecordingsIsNoGradualDrop(t *testing.T) {
	random, warnings := seeded(3), 0
	w := fakeSuite{cases: 100, recordings: 10, before: flakyTarget(random, usualChance), after: flakyTarget(random, usualChance)}
	for range 20 {
		warnings += strings.Count(strings.Join(decide(t, w.input()).Warnings, ""), "small steps")
	}
	if warnings > 1 {
		t.Errorf("%d of 20 unchanged systems were said to be getting worse", warnings)
	}
}

func TestABaselineThatWasFastByChanceIsJudgedByItsHistory(t *testing.T) {
	in := timed(100, delayed(510))
	for _, ms := range []float64{975, 980} { // The baseline's own p95 is 950.5 ms.
		in.Baseline.Recordings = append(in.Baseline.Recordings, eval.Recording{Times: map[string]float64{eval.P95Latency: ms}})
	}
	testkit.Equal(t, "retries", expect(t, in, gate.Pass, "the mean of its last 3 recordings").ExtraCalls, 0)
	in.Baseline.Recordings[1].Times[eval.P95Latency] = 3000 // The system has really become faster since.
	expect(t, in, gate.Fail)
}
