package gate_test

import (
	"flag"
	"fmt"
	"hash/fnv"
	"maps"
	"math"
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

var (
	trialsFlag = flag.Int("trials", quickTrials, "simulated runs of every kind of change; the docs' figures use 1000")
	seedFlag   = flag.Uint64("seed", 0, "changes the seeds of the simulations")
)

// quickTrials is enough to show a gate that is badly wrong, in a few seconds.
const quickTrials = 20

func TestMain(m *testing.M) {
	debug.SetGCPercent(1000) // A simulation makes much garbage and keeps little.
	m.Run()
}

// scenario is a kind of change, and the share of its runs that the gate should block, with one recording and with five.
type scenario struct {
	name      string
	input     world
	one, five target
}

// target bounds the share of runs that are blocked. The zero target is not simulated.
type target struct {
	least, most float64
	// retries, unless it is 0, bounds the mean number of retries for each case.
	retries float64
}

func atMost(share float64) target  { return target{most: share} }
func atLeast(share float64) target { return target{least: share, most: 1} }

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
		return rule.MaxDrop != nil && drop/n > *rule.MaxDrop+1e-9 || rule.MaxRise != nil && -drop/n > *rule.MaxRise+1e-9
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

func simulate(t *testing.T, scenarios []scenario) {
	skipIfShort(t)
	t.Parallel()
	for _, s := range scenarios {
		for recordings, want := range map[int]target{1: s.one, 5: s.five} {
			if want != (target{}) {
				t.Run(fmt.Sprint(s.name, "/", recordings), func(t *testing.T) { s.simulate(t, recordings, want) })
			}
		}
	}
}

func (s scenario) simulate(t *testing.T, recordings int, want target) {
	t.Parallel()
	seed := fnv.New64a()
	seed.Write([]byte(s.name))
	random := seeded(seed.Sum64() + *seedFlag)
	var blocked, trials int
	var plain, extra, rescored float64
	for cases := 0; trials < *trialsFlag && (*trialsFlag != quickTrials || cases < 100*quickTrials); trials++ {
		in := s.input(random, recordings)
		report := decide(t, in)
		blocked, cases = blocked+int(oneIf(!report.Passed)), cases+len(in.Current.Results)
		plain += oneIf(plainThreshold(in))
		extra += float64(report.ExtraCalls) / float64(len(in.Current.Results))
		rescored += float64(report.Rescored)
	}
	n := float64(trials)
	t.Logf("%s, %s: gate %.1f%%, retries %+.0f%%, plain threshold %.1f%%, %.0f stored outputs judged",
		s.name, eval.Count(recordings, "recording"), 100*float64(blocked)/n, 100*extra/n, 100*plain/n, rescored/n)
	// A miss counts only if chance cannot explain it, so that the test does not depend on a lucky seed.
	if min(stats.BinomialAtMost(blocked, trials, want.least), stats.BinomialAtLeast(blocked, trials, want.most)) < 0.002 {
		t.Errorf("blocked %d of %d runs, want a share from %v to %v", blocked, trials, want.least, want.most)
	}
	if want.retries > 0 && extra/n > want.retries {
		t.Errorf("%.2f retries for each case, want at most %v", extra/n, want.retries)
	}
}

func TestSimulatedHarmlessChanges(t *testing.T) {
	strict := func(w *fakeSuite) { w.cases, w.gate = 1000, rules(maxDrop("score", 0)) }
	halfSeldom := mix(100, func(_ *rand.Rand, i int) float64 { return max(oneIf(i < 50), 0.15) })
	thin := usualExcept(24, 0.75)
	simulate(t, []scenario{
		{"no change", changed(usualChance), target{most: 0.021, retries: 0.36}, target{most: 0.01, retries: 0.2}},
		{"half pass 15%", halfSeldom, atMost(0.06), atMost(0.03)},
		{"4 broken and 4 fixed", changed(fourBrokenFourFixed), atMost(0.01), atMost(0.01)},
		{"6 broken and accepted earlier", merged(usualExcept(6, 0), usualExcept(6, 0), true), target{}, atMost(0.015)},
		{"thin regression accepted earlier", merged(thin, thin, true), target{}, atMost(0.03)},
		{"2 broken and merged earlier", merged(usualExcept(2, 0), usualExcept(2, 0), false), target{}, atMost(0.015)},
		{"three metrics", changed(usualChance, threeMetrics), atMost(0.027), atMost(0.02)},
		{"five tags of 20", changed(usualChance, tags(20)), atMost(0.02), atMost(0.02)},
		{"five tags of 5", changed(usualChance, tags(5)), atMost(0.02), atMost(0.02)},
		{"max_drop 0 on 1,000 cases", changed(usualChance, strict), atMost(0.032), atMost(0.02)},
		{"without retries", withoutRetries(changed(usualChance)), atMost(0.031), atMost(0.02)},
		{"baseline with one repeat", changed(usualChance, oneRepeat), atMost(0.03), target{}},
		{"prefilter", prefilter(usualChance), atMost(0.02), target{}},
		{"judged", noisyJudge(0, 0.8), atMost(0.021), atMost(0.01)},
		{"overlap", overlap(0, 0), atMost(0.02), atMost(0.01)},
		{"latency", slower(100, 1), atMost(0.01), atMost(0.01)},
		{"latency of 20 cases", slower(20, 1), atMost(0.02), atMost(0.02)},
	})
}

func TestSimulatedRegressions(t *testing.T) {
	six, thin := usualExcept(6, 0), usualExcept(24, 0.75)
	simulate(t, []scenario{
		{"6 broken", changed(six), atLeast(0.995), atLeast(0.998)},
		{"2 broken, which equals the limit", changed(usualExcept(2, 0)), atMost(0.08), atMost(0.08)},
		{"judged, 0.08 lower, which is within the limit", noisyJudge(0.08, 0.8), atMost(0.25), atMost(0.2)},
		{"3 broken", changed(usualExcept(3, 0)), atLeast(0.8), atLeast(0.9)},
		{"6 just fixed, broken again", merged(usualWith(70, 76, 1), usualChance, false), target{}, atLeast(0.99)},
		{"6 broken, with a prefilter", prefilter(six), atLeast(0.99), target{}},
		{"6 broken, without retries", withoutRetries(changed(six)), atLeast(0.567), atLeast(0.95)},
		{"6 broken, baseline with one repeat", changed(six, oneRepeat), atLeast(0.473), target{}},
		{"24 fail one time in four", changed(thin), atLeast(0.745), atLeast(0.95)},
		{"the same with five tags of 20", changed(thin, tags(20)), atLeast(0.565), atLeast(0.85)},
		{"20 flaky fall to 20%", changed(usualWith(80, 100, 0.2)), atLeast(0.6), atLeast(0.9)},
		{"judged, 0.3 lower", noisyJudge(0.3, 0.8), atLeast(0.917), atLeast(0.95)},
		{"overlap, 0.04 lower", overlap(100, 0.04), atLeast(0.9), atLeast(0.95)},
		{"overlap, 12 fall by 0.3", overlap(12, 0.3), atLeast(0.9), atLeast(0.95)},
		{"latency half as long again", slower(100, 1.5), atLeast(0.98), atLeast(0.98)},
	})
}

func TestSimulatedOtherSuites(t *testing.T) {
	few := atMost(0.02)
	mostlyPassing := func(random *rand.Rand, _ int) float64 { return 1 - math.Pow(random.Float64(), 4) }
	simulate(t, []scenario{
		{"20 cases", usualOf(20), atMost(0.05), few},
		{"20 cases without retries", withoutRetries(usualOf(20)), atMost(0.05), few},
		{"50 cases", usualOf(50), atMost(0.05), few},
		{"all pass 30%", allPass(100, 0.3), atMost(0.1), few},
		{"all pass 50%", allPass(100, 0.5), atMost(0.1), few},
		{"20 cases, all pass 50%", allPass(20, 0.5), atMost(0.1), few},
		{"50 cases, all pass 70%", allPass(50, 0.7), atMost(0.1), few},
		{"all pass 95%", allPass(100, 0.95), atMost(0.1), few},
		{"any chance", mix(100, func(random *rand.Rand, _ int) float64 { return random.Float64() }), atMost(0.1), few},
		{"30 cases, mostly passing", mix(30, mostlyPassing), atMost(0.1), few},
		{"20 cases, partial credit", partialCredit(20), atMost(0.05), few},
		{"the same without retries", withoutRetries(partialCredit(20)), atMost(0.06), few},
		{"20 cases, an erratic judge", erraticJudge(20), atMost(0.05), few},
		{"20 cases, any score at all", anyScore(20), atMost(0.05), few},
		{"two answers", twoAnswers(), atMost(0.05), few},
		{"rare lapses", rareLapses(), atMost(0.05), few},
		{"steps", steps(1), atMost(0.05), few},
		{"steps, a fifth more", steps(1.2), atLeast(0.8), atLeast(0.9)},
	})
}

// No constant that applies with a history was chosen with these unchanged suites in view. Whoever tunes on one must replace it.
func TestSimulatedHeldOutSuites(t *testing.T) {
	skipUnlessMeasuring(t)
	oneOf := func(chances ...float64) func(*rand.Rand, int) float64 {
		return func(random *rand.Rand, _ int) float64 { return chances[random.IntN(len(chances))] }
	}
	uShaped := func(random *rand.Rand, _ int) float64 { return math.Pow(math.Sin(random.Float64()*math.Pi/2), 2) }
	var scenarios []scenario
	for name, input := range map[string]world{
		"1,000 cases":                     usualOf(1000),
		"20 cases, U-shaped rates":        mix(20, uShaped),
		"50 cases, U-shaped rates":        mix(50, uShaped),
		"1,000 cases, U-shaped rates":     mix(1000, uShaped),
		"20 cases, rates of 85% and 100%": mix(20, oneOf(0.85, 1, 1)),
		"50 cases, rates of 5% and 60%":   mix(50, oneOf(0.05, 0.6)),
		"rates of 0, 40% and 99%":         mix(100, oneOf(0, 0.4, 0.99, 0.99)),
		"all pass 80%":                    allPass(100, 0.8),
		"50 cases, partial credit":        partialCredit(50),
		"20 cases, skewed similarity":     skewedSimilarity(20),
		"20 cases, a very noisy judge":    veryNoisyJudge(20),
		"20 cases, bimodal overlap":       bimodalOverlap(20),
		"50 cases, bimodal overlap":       bimodalOverlap(50),
		"50 cases, an erratic judge":      erraticJudge(50),
		"50 cases, skewed similarity":     skewedSimilarity(50),
		"20 cases, all pass 90%":          allPass(20, 0.9),
		"35 cases, rates of 20% and 75%":  mix(35, oneOf(0.2, 0.75)),
		"1,000 cases, all pass 60%":       allPass(1000, 0.6),
		"30 cases, a very noisy judge":    veryNoisyJudge(30),
	} {
		scenarios = append(scenarios, scenario{name, input, atMost(0.05), atMost(0.02)})
	}
	simulate(t, scenarios)
}

func skipUnlessMeasuring(t *testing.T) {
	if *trialsFlag == quickTrials {
		t.Skip("this needs -trials 1000")
	}
}

// Each case of CRUXEval has ten real samples from each model, which stand in for the model itself.
func TestSimulatedRealModelsAgainstThemselves(t *testing.T) {
	rows := testkit.Rows[struct{ Scores map[string][]float64 }](t, "paired/cruxeval.jsonl")
	var scenarios []scenario
	for _, model := range slices.Sorted(maps.Keys(rows[0].Scores)) {
		scenarios = append(scenarios, scenario{model, func(random *rand.Rand, recordings int) gate.Input {
			suite := random.Perm(len(rows))[:100]
			itself := scoring("score", func(i int) float64 { return rows[suite[i]].Scores[model][random.IntN(10)] })
			return fakeSuite{cases: 100, recordings: recordings, before: itself, after: itself}.input()
		}, atMost(0.026), atMost(0.01)})
	}
	simulate(t, scenarios)
}

// A team keeps one baseline for many changes, so the average over baselines is not the whole story.
func TestSimulatedUnluckyBaselines(t *testing.T) {
	skipUnlessMeasuring(t)
	t.Parallel()
	const baselines = 200
	random, n := seeded(1+*seedFlag), *trialsFlag/5
	w := fakeSuite{cases: 100, recordings: 5, definitions: []eval.Definition{passFail}, before: flakyTarget(random, usualChance),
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
	if t.Logf("%d of %d baselines blocked over a tenth of %d harmless changes", unlucky, baselines, n); unlucky > 2 {
		t.Error("that is over one baseline in a hundred")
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
