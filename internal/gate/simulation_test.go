package gate_test

import (
	"cmp"
	"flag"
	"fmt"
	"hash/fnv"
	"maps"
	"math/rand/v2"
	"runtime/debug"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/gate"
	"github.com/assay/assay/internal/stats"
	"github.com/assay/assay/internal/testkit"
)

// Each bound below is about three standard errors or more from the long-run rate, so it does not depend on a lucky seed.
// The gate's promises have tight bounds and need 1,000 simulated runs for that. Its other figures need only 200.
const promiseTrials, figureTrials = 1000, 200

var trialsFlag = flag.Int("trials", 0, "simulated runs of every kind of change; the docs' figures use 1000")

func TestMain(m *testing.M) {
	debug.SetGCPercent(1000) // A simulation makes much garbage and keeps little.
	m.Run()
}

// scenario is a kind of change, and the share of its runs that the gate may block.
type scenario struct {
	name                   string
	input                  func(random *rand.Rand) gate.Input
	minBlocked, maxBlocked float64
	maxExtra               float64 // as a share of one run; 0 for no bound
}

// plainThreshold reports whether any rule's mean fell beyond its limit between
// one repeat of the baseline and the current run.
func plainThreshold(in gate.Input) bool {
	repeats := in.Baseline.Setup.Repeats
	if in.Current.Results[0].LatencyMS != nil {
		return p95(in.Current.Results, 1)-p95(in.Baseline.Results, repeats) > 500
	}
	return slices.ContainsFunc(gate.Rules(in.Gate, in.Current.Definitions), func(rule eval.Rule) bool {
		drop, n := 0.0, 0.0
		for i := range in.Current.Results {
			if now := &in.Current.Results[i]; rule.Tag == "" || now.Tags[0] == rule.Tag {
				drop, n = drop+in.Baseline.Results[i*repeats].Scores[rule.Metric]-now.Scores[rule.Metric], n+1
			}
		}
		return rule.MaxDrop != nil && drop/n > *rule.MaxDrop+1e-9
	})
}

func p95(results []eval.Result, step int) float64 {
	var times []float64
	for i := 0; i < len(results); i += step {
		times = append(times, *results[i].LatencyMS)
	}
	slices.Sort(times)
	ms, _ := stats.Quantile(times, 0.95)
	return ms
}

func skipIfShort(t *testing.T) {
	if testing.Short() {
		t.Skip("a simulation takes seconds")
	}
}

func simulate(t *testing.T, trials int, scenarios []scenario) {
	skipIfShort(t)
	t.Parallel()
	for _, s := range scenarios {
		t.Run(s.name, func(t *testing.T) { s.simulate(t, cmp.Or(*trialsFlag, trials)) })
	}
}

func (s scenario) simulate(t *testing.T, trials int) {
	t.Parallel()
	seed := fnv.New64a()
	seed.Write([]byte(s.name))
	random := seeded(seed.Sum64())
	var blocked, plain, extra, rescored float64
	n := float64(trials)
	for range trials {
		in := s.input(random)
		report := decide(t, in)
		blocked += oneIf(!report.Passed)
		plain += oneIf(plainThreshold(in))
		extra += float64(report.ExtraCalls) / float64(len(in.Current.Results)) / n
		rescored += float64(report.Rescored) / n
	}
	blocked, plain = blocked/n, plain/n
	if rescored > 0 {
		t.Logf("%s: gate %.1f%%, retries %+.0f%%, %.0f stored outputs judged", s.name, 100*blocked, 100*extra, rescored)
	} else {
		t.Logf("%s: plain threshold %.1f%%, gate %.1f%%, retries %+.0f%%", s.name, 100*plain, 100*blocked, 100*extra)
	}
	if blocked < s.minBlocked || blocked > s.maxBlocked {
		t.Errorf("blocked %.3f of runs, want %v to %v", blocked, s.minBlocked, s.maxBlocked)
	}
	if s.maxExtra > 0 && extra > s.maxExtra {
		t.Errorf("retries are %.2f of a run, want at most %v", extra, s.maxExtra)
	}
}

func TestSimulatedPromises(t *testing.T) {
	strict := func(w *fakeSuite) { w.cases, w.gate = 1000, rules(maxDrop("score", 0)) }
	simulate(t, promiseTrials, []scenario{
		{"max_drop 0 on 1,000 cases, no change", changed(usualChance, strict), 0, 0.05, 0},
		{"no change", changed(usualChance), 0, 0.05, 0.5},
		{"4 broken and 4 fixed", changed(fourBrokenFourFixed), 0, 0.05, 0},
		{"6 broken", changed(usualExcept(6, 0)), 0.99, 1, 0.5},
		{"24 fail one time in four", changed(usualExcept(24, 0.75)), 0.70, 1, 0},
		{"judged, no change but the wording", noisyJudge(0, 0.8), 0, 0.05, 0.5},
		{"judged, 0.3 lower", noisyJudge(0.3, 0.8), 0.88, 1, 0},
		{"three metrics, no change", changed(usualChance, threeMetrics), 0, 0.05, 0},
		{"five tags of 20, no change", changed(usualChance, tags(20)), 0, 0.05, 0},
		{"five tags of 5, no change", changed(usualChance, tags(5)), 0, 0.05, 0},
		{"without retries, no change", withoutRetries(changed(usualChance)), 0, 0.05, 0},
		{"prefilter, no change", prefilter(usualChance), 0, 0.05, 0},
		{"prefilter, 6 broken", prefilter(usualExcept(6, 0)), 0.95, 1, 0},
	})
}

func TestSimulatedFigures(t *testing.T) {
	oneRepeat := func(w *fakeSuite) { w.baselineRepeats, w.gate.OnInconclusive = 1, "warn" }
	simulate(t, figureTrials, []scenario{
		{"judged by a quieter judge, no change but the wording", noisyJudge(0, 0.3), 0, 0.05, 0.5},
		{"five tags of 20, 24 fail one time in four", changed(usualExcept(24, 0.75), tags(20)), 0.45, 1, 0},
		{"latency, no change", slower(100, 1), 0, 0.05, 0},
		{"latency of 20 cases, no change", slower(20, 1), 0, 0.05, 0},
		{"latency, half as slow again", slower(100, 1.5), 0.9, 1, 0},
		{"without retries, 6 broken", withoutRetries(changed(usualExcept(6, 0))), 0.4, 1, 0},
		{"baseline with one repeat, 6 broken", changed(usualExcept(6, 0), oneRepeat), 0.3, 1, 0},
	})
}

// Each case of CRUXEval has ten real samples from each model, which stand in for the model itself.
func TestSimulatedRealModelsAgainstThemselves(t *testing.T) {
	rows := testkit.Rows[struct{ Scores map[string][]float64 }](t, "paired/cruxeval.jsonl")
	var scenarios []scenario
	for _, model := range slices.Sorted(maps.Keys(rows[0].Scores)) {
		scenarios = append(scenarios, scenario{name: model, maxBlocked: 0.05, input: func(random *rand.Rand) gate.Input {
			suite := random.Perm(len(rows))[:100]
			itself := scoring("score", func(i int) float64 { return rows[suite[i]].Scores[model][random.IntN(10)] })
			return fakeSuite{cases: 100, before: itself, after: itself}.input()
		}})
	}
	simulate(t, promiseTrials, scenarios)
}

// A team keeps one baseline for many changes, so the average over baselines is not the whole story.
func TestSimulatedUnluckyBaselines(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	const baselines = 200
	random, n := seeded(1), cmp.Or(*trialsFlag, figureTrials)/5
	w := fakeSuite{cases: 100, definitions: []eval.Definition{passFail}, before: flakyTarget(random, usualChance),
		after: flakyTarget(random, usualChance)}
	unlucky := 0
	for range baselines {
		in, blocked := w.input(), 0
		for range n {
			if in.Current = w.run(w.after, 1); !decide(t, in).Passed {
				blocked++
			}
		}
		if 10*blocked > n {
			unlucky++
		}
	}
	t.Logf("%d of %d baselines blocked over a tenth of %d harmless changes", unlucky, baselines, n)
	if 8*unlucky > baselines {
		t.Error("that is over one baseline in eight")
	}
}

func TestASteadySystemIsBlockedExactlyAsByThePlainThreshold(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(r *rapid.T) {
		def := rapid.SampledFrom([]eval.Definition{passFail, judged}).Draw(r, "value")
		steps := rapid.SampledFrom([]int{1, 4, 997}).Draw(r, "steps")
		score := rapid.Map(rapid.IntRange(0, steps), func(n int) float64 { return def.Min + (def.Max-def.Min)*float64(n)/float64(steps) })
		before := rapid.SliceOfN(score, 1, 120).Draw(r, "before")
		after := slices.Clone(before)
		for _, i := range rapid.SliceOf(rapid.IntRange(0, len(before)-1)).Draw(r, "moved") {
			after[i] = score.Draw(r, fmt.Sprint("after ", i))
		}
		limit := rapid.SampledFrom([]float64{0, 0.02, 0.05, 0.15}).Draw(r, "limit")
		in := fakeSuite{
			cases: len(before), definitions: []eval.Definition{def}, gate: rules(maxDrop(def.Name, limit)),
			before: scoring(def.Name, func(i int) float64 { return before[i] }),
			after:  scoring(def.Name, func(i int) float64 { return after[i] }),
		}.input()
		want := map[bool]gate.Verdict{true: gate.Fail, false: gate.Pass}[plainThreshold(in)]
		if report := decide(t, in); report.Verdict != want {
			r.Fatalf("verdict %s, want %s: %s", report.Verdict, want, report.Rules[0].Reason)
		}
	})
}
