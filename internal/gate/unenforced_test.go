package gate_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/gate"
	"github.com/assay/assay/internal/testkit"
)

func TestEveryRuleThatWentUncheckedSaysSo(t *testing.T) {
	quality := maxDrop("score", 0.02)
	noJudge := func(in *gate.Input) {
		in.Current.Setup.NoJudge, in.Current.Definitions = true, []eval.Definition{passFail, judged}
		edit(in.Current, func(r *eval.Result) {
			r.Notes = map[string]eval.Note{judged.Name: {Status: eval.Skipped, NoJudge: true}}
		})
	}
	mark := func(in *gate.Input, cases ...int) {
		edit(in.Current, func(r *eval.Result) { r.MustPass = true }, cases...)
	}
	for want, arrange := range map[string]func(in *gate.Input){
		"": func(in *gate.Input) { in.Gate = eval.Gate{} }, // nobody asked for the default rule on latency
		"score was skipped: there is no baseline yet.": func(in *gate.Input) { in.Baseline = nil },
		"max_drop on score was skipped: there is no baseline yet.": func(in *gate.Input) {
			in.Baseline, in.Gate.Rules[0].Min = nil, new(0.5)
		},
		"must_pass was skipped: there is no baseline yet, and 1 must_pass case failed: 9.": func(in *gate.Input) {
			in.Baseline, in.Gate = nil, rules(eval.Rule{Metric: "score", Min: new(0.5)})
			mark(in, 0, 9)
		},
		"judge_score was skipped: it needs a judge, and this run has --no-judge.": func(in *gate.Input) {
			noJudge(in)
			in.Gate = rules(quality, eval.Rule{Metric: judged.Name, Min: new(4.0)})
		},
		"Part of must_pass was skipped: --no-judge left out judge_score.": func(in *gate.Input) {
			noJudge(in)
			mark(in, 0)
		},
		"judge_score was skipped: its calibration says that the judge is not trusted, " +
			"so it is reported but cannot fail the gate.": func(in *gate.Input) {
			untrusted := judged
			untrusted.Trust = eval.Untrusted
			in.Gate, in.Current.Definitions = eval.Gate{}, []eval.Definition{passFail, untrusted}
		},
		"score (tag rare) was skipped: no case of this run has the tag.": func(in *gate.Input) {
			in.Current.Setup.Limit, in.Gate = 10, rules(quality, eval.Rule{Metric: "score", Tag: "rare", Min: new(1.0)})
		},
		"score (tag new) was skipped: no case has a score for it in both runs.": func(in *gate.Input) {
			in.Gate = rules(quality, eval.Rule{Metric: "score", Tag: "new", MaxDrop: new(0.0)})
			edit(in.Current, func(r *eval.Result) { r.CaseHash, r.Tags = "edited", []string{"new"} }, 3)
		},
		"p95_latency_ms was skipped: this run has no timed calls; cached answers have no latency.": func(in *gate.Input) {
			in.Gate = rules(quality, eval.Rule{Metric: eval.P95Latency, Max: new(1.0)})
		},
		"min on score was skipped: this run has no value for it.": func(in *gate.Input) {
			in.Gate.Rules[0].Min, in.Current.Metrics = new(0.9), nil
			in.Current.Definitions[0].Audit = 0.1
		},
	} {
		in := unchanged().input()
		in.Gate = rules(quality)
		arrange(&in)
		var got []string
		for _, o := range expect(t, in, gate.Pass).Rules {
			if o.NotEnforced != "" {
				got = append(got, o.NotEnforced)
			}
		}
		testkit.Equal(t, "not enforced", strings.Join(got, "\n"), want)
	}
}

func TestARunWithNoGateIsToldWhatItBroke(t *testing.T) {
	w := fakeSuite{cases: 4, definitions: []eval.Definition{passFail, judged}}
	run := w.run(scripted(map[int][]float64{0: {0}, 1: {0, 1}, 2: {-1}}), 2)
	edit(run, func(r *eval.Result) { r.MustPass = true })
	run.Setup.NoJudge, run.Metrics[judged.Name], run.Metrics[eval.P95Latency] = true, 1, 900
	run.Statistics = map[string]eval.Statistic{judged.Name: {FailedRequired: 1}}
	run.ByTag = map[string]eval.Summary{"hard": {Metrics: map[string]float64{"score": 0.25}}}
	run.Gate = rules(
		eval.Rule{Metric: "score", Min: new(0.9)}, eval.Rule{Metric: "score", Min: new(0.5), MaxDrop: new(0.0)},
		eval.Rule{Metric: "score", Tag: "hard", Min: new(0.3)}, eval.Rule{Metric: "score", Tag: "absent", Min: new(0.3)},
		eval.Rule{Metric: eval.P95Latency, Max: new(800.0)}, eval.Rule{Metric: judged.Name, Min: new(4.0)},
	)
	var got []string
	for _, warning := range gate.BrokenRules(run, slices.Values(run.Results)) {
		what, _, _ := strings.Cut(strings.TrimPrefix(warning, gate.BrokenRule), ". To enforce it")
		got = append(got, what)
	}
	testkit.Equal(t, "broken", got, []string{
		"score is 0.5, below the minimum of 0.9", "score (tag hard) is 0.25, below the minimum of 0.3",
		"p95_latency_ms is 900 ms, above the maximum of 800 ms", "1 must_pass case failed: 0",
	})
}

// The figure is checked against the gate itself: a drop of that size is blocked, and one case fewer is not.
func TestTheSmallestDetectableDropOfASteadySuite(t *testing.T) {
	for _, n := range []int{1, 2, 4, 7, 50, 100} {
		for _, limit := range []float64{0, 0.02, 0.25, 1} {
			t.Run(fmt.Sprint(n, " cases, limit ", limit), func(t *testing.T) {
				breaking := func(cases int) *gate.Report {
					w := fakeSuite{cases: n, before: passing(0, n), after: passing(cases, n), gate: rules(maxDrop("score", limit))}
					return decide(t, w.input())
				}
				drop := breaking(0).Rules[0].Detectable
				if limit == 1 {
					testkit.Equal(t, "a drop that no run can show", drop, nil)
					return
				}
				cases := int(math.Round(*drop * float64(n)))
				testkit.Near(t, "the drop", drop, float64(max(cases, 1))/float64(n))
				testkit.Equal(t, "one case fewer", breaking(cases-1).Verdict, gate.Pass)
				testkit.Equal(t, "that many", breaking(cases).Verdict, gate.Fail)
			})
		}
	}
	in := fakeSuite{cases: 4, before: passing(0, 4), after: passing(0, 4), gate: eval.Gate{MaxExtraRuns: new(0.5)}}.input()
	testkit.Equal(t, "the drop with too small a budget to retry a case", decide(t, in).Rules[0].Detectable, nil)
}
