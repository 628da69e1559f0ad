package gate_test

import (
	"context"
	"flag"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"pgregory.net/rapid"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/gate"
	"github.com/assay/assay/internal/stats"
	"github.com/assay/assay/internal/testkit"
)

var trials = flag.Int("trials", 1000, "simulated runs of each kind of change")

// scenario is a kind of change, and the share of its runs that the gate may block.
type scenario struct {
	name        string
	input       func(random *rand.Rand) gate.Input
	least, most float64
	mostExtra   float64 // as a share of one run; 0 for no bound
}

// plainThreshold reports whether any rule's mean fell beyond its limit between
// one draw of the baseline and the current run.
func plainThreshold(in gate.Input) bool {
	repeats := in.Baseline.Setup.Repeats
	if in.Current.Results[0].LatencyMS != nil {
		return p95(in.Current.Results, 1)-p95(in.Baseline.Results, repeats) > 500
	}
	return slices.ContainsFunc(gate.Rules(in.Gate, in.Current.Definitions), func(rule eval.Rule) bool {
		loss, n := 0.0, 0.0
		for i := range in.Current.Results {
			if now := &in.Current.Results[i]; rule.Tag == "" || now.Tags[0] == rule.Tag {
				loss, n = loss+in.Baseline.Results[i*repeats].Scores[rule.Metric]-now.Scores[rule.Metric], n+1
			}
		}
		return rule.MaxDrop != nil && loss/n > *rule.MaxDrop+1e-9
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

func (s scenario) simulate(t *testing.T) {
	t.Parallel()
	random := seeded(uint64(len(s.name)))
	var blocked, plain, extra, rescored float64
	n := float64(*trials)
	for range *trials {
		in := s.input(random)
		report := decide(t, in)
		blocked += truth(!report.Passed)
		plain += truth(plainThreshold(in))
		extra += float64(report.ExtraCalls) / float64(len(in.Current.Results)) / n
		rescored += float64(report.Rescored) / n
	}
	blocked, plain = blocked/n, plain/n
	if rescored > 0 {
		t.Logf("gate %.1f%%, extra calls %+.0f%%, %.0f stored outputs judged", 100*blocked, 100*extra, rescored)
	} else {
		t.Logf("plain threshold %.1f%%, gate %.1f%%, extra calls %+.0f%%", 100*plain, 100*blocked, 100*extra)
	}
	if blocked < s.least || blocked > s.most {
		t.Errorf("blocked %.3f of runs, want %v to %v", blocked, s.least, s.most)
	}
	if s.mostExtra > 0 && extra > s.mostExtra {
		t.Errorf("extra calls are %.2f of a run, want at most %v", extra, s.mostExtra)
	}
}

func changed(after func(int) float64, adjust ...func(*world)) func(*rand.Rand) gate.Input {
	return func(random *rand.Rand) gate.Input {
		w := world{cases: 100, before: chancy(random, usual), after: chancy(random, after)}
		for _, f := range adjust {
			f(&w)
		}
		return w.input()
	}
}

func oneLook(input func(*rand.Rand) gate.Input) func(*rand.Rand) gate.Input {
	return func(random *rand.Rand) gate.Input {
		in := input(random)
		in.Draw, in.Gate.OnInconclusive = nil, "warn"
		return in
	}
}

func fourBrokenFourFixed(i int) float64 {
	if 70 <= i && i < 74 {
		return 1
	}
	return except(4, 0)(i)
}

// threeMetrics scores each draw three times over, independently.
func threeMetrics(w *world) {
	for _, name := range []string{"a", "b", "c"} {
		w.definitions = append(w.definitions, eval.Definition{Name: name, Main: true, Max: 1})
	}
	known := map[[3]float64]map[string]float64{}
	for _, s := range []*system{&w.before, &w.after} {
		one := *s
		*s = func(i int) eval.Result {
			v := [3]float64{one(i).Scores["score"], one(i).Scores["score"], one(i).Scores["score"]}
			if known[v] == nil {
				known[v] = map[string]float64{"a": v[0], "b": v[1], "c": v[2]}
			}
			return eval.Result{Scores: known[v]}
		}
	}
}

// tags adds to the overall rule one for each of five tags of the given size.
func tags(size int) func(*world) {
	return func(w *world) {
		w.tag = func(i int) string { return strconv.Itoa(i % (100 / size)) }
		w.gate = rules(maxDrop("score", 0.02))
		for tag := range 5 {
			w.gate.Rules = append(w.gate.Rules, eval.Rule{Metric: "score", Tag: strconv.Itoa(tag), MaxDrop: new(0.02)})
		}
	}
}

// noisyJudge gives whole scores around each case's own mean, afresh for every draw.
func noisyJudge(drop, noise float64) func(*rand.Rand) gate.Input {
	return func(random *rand.Rand) gate.Input {
		means := make([]float64, 100)
		for i := range means {
			means[i] = 2.5 + 2*random.Float64()
		}
		judge := func(drop float64, wording string) system {
			s := scoring("judge_score", func(i int) float64 {
				return min(max(math.Round(means[i]-drop+noise*random.NormFloat64()), 1), 5)
			})
			return func(i int) eval.Result {
				r := s(i)
				r.Text = wording
				return r
			}
		}
		return world{cases: 100, definitions: []eval.Definition{judged}, before: judge(0, "one wording"), after: judge(drop, "another")}.input()
	}
}

// prefilter judges the answers that a cheap metric scores low, which are the
// wrong ones and a fifth of the right ones, and a tenth of the other cases.
func prefilter(after func(int) float64) func(*rand.Rand) gate.Input {
	verdicts := [2]map[string]float64{{"score": 0}, {"score": 1}}
	return func(random *rand.Rand) gate.Input {
		audited, oddlyWorded := make([]bool, 100), make([]bool, 100)
		for i := range audited {
			audited[i], oddlyWorded[i] = random.Float64() < 0.1, random.Float64() < 0.2
		}
		unfiltered := false
		notes := map[eval.Note]map[string]eval.Note{}
		answer := func(chance func(int) float64) system {
			return func(i int) (r eval.Result) {
				r.Tokens = int(truth(random.Float64() < chance(i))) // what the judge would say
				note := eval.Note{Status: eval.Skipped, Stratum: eval.StratumHigh, Audited: audited[i]}
				if r.Tokens == 0 || oddlyWorded[i] {
					note.Stratum = eval.StratumLow
				}
				if unfiltered || note.Audited || note.Stratum == eval.StratumLow {
					note.Status, r.Scores = eval.Scored, verdicts[r.Tokens]
				}
				if notes[note] == nil {
					notes[note] = map[string]eval.Note{"score": note}
				}
				r.Notes = notes[note]
				return r
			}
		}
		def := passFail
		def.Judge, def.Audit = "big", 0.1
		in := world{cases: 100, definitions: []eval.Definition{def}, before: answer(usual), after: answer(after)}.input()
		unfiltered = true
		in.Rescore = func(_ context.Context, stored []eval.Result, _ []string, _ bool) ([]eval.Result, error) {
			results := make([]eval.Result, len(stored))
			for i, r := range stored {
				results[i].Scores = verdicts[r.Tokens]
			}
			return results, nil
		}
		return in
	}
}

// slower gives log-normal latencies with a median of 2 s and a p95 of 4.6 s, then multiplies them.
func slower(cases int, factor float64) func(*rand.Rand) gate.Input {
	steady := passing(0, cases)
	return func(random *rand.Rand) gate.Input {
		taking := func(median float64) system {
			return func(i int) eval.Result {
				r := steady(i)
				r.LatencyMS = new(median * math.Exp(0.5*random.NormFloat64()))
				return r
			}
		}
		return world{cases: cases, before: taking(2000), after: taking(2000 * factor)}.input()
	}
}

func TestSimulatedChanges(t *testing.T) {
	t.Parallel()
	strict := func(w *world) { w.cases, w.gate = 1000, rules(maxDrop("score", 0)) }
	oneStored := func(w *world) { w.stored, w.gate.OnInconclusive = 1, "warn" }
	for _, s := range []scenario{
		{"no change", changed(usual), 0, 0.05, 0.5},
		{"4 broken and 4 fixed", changed(fourBrokenFourFixed), 0, 0.05, 0},
		{"6 broken", changed(except(6, 0)), 0.99, 1, 0.5},
		{"24 fail one time in four", changed(except(24, 0.75)), 0.70, 1, 0},
		{"judged, no change but the wording", noisyJudge(0, 0.8), 0, 0.05, 0.5},
		{"judged by a quieter judge, no change but the wording", noisyJudge(0, 0.3), 0, 0.05, 0.5},
		{"judged, 0.3 lower", noisyJudge(0.3, 0.8), 0.88, 1, 0},
		{"three metrics, no change", changed(usual, threeMetrics), 0, 0.05, 0},
		{"five tags of 20, no change", changed(usual, tags(20)), 0, 0.05, 0},
		{"five tags of 5, no change", changed(usual, tags(5)), 0, 0.05, 0},
		{"five tags of 20, 24 fail one time in four", changed(except(24, 0.75), tags(20)), 0.45, 1, 0},
		{"max_drop 0 on 1,000 cases, no change", changed(usual, strict), 0, 0.05, 0},
		{"prefilter, no change", prefilter(usual), 0, 0.05, 0},
		{"prefilter, 6 broken", prefilter(except(6, 0)), 0.95, 1, 0},
		{"latency, no change", slower(100, 1), 0, 0.05, 0},
		{"latency of 20 cases, no change", slower(20, 1), 0, 0.05, 0},
		{"latency, half as slow again", slower(100, 1.5), 0.9, 1, 0},
		{"one look, no change", oneLook(changed(usual)), 0, 0.05, 0},
		{"one look, 6 broken", oneLook(changed(except(6, 0))), 0.4, 1, 0},
		{"one stored draw, 6 broken", changed(except(6, 0), oneStored), 0.3, 1, 0},
	} {
		t.Run(s.name, s.simulate)
	}
}

// Each case of CRUXEval has ten real samples from each model, which stand in for the model itself.
func TestARealModelAgainstItself(t *testing.T) {
	t.Parallel()
	rows := testkit.Rows[struct{ Scores map[string][]float64 }](t, "paired/cruxeval.jsonl")
	for _, model := range slices.Sorted(maps.Keys(rows[0].Scores)) {
		t.Run(model, scenario{name: model, most: 0.05, input: func(random *rand.Rand) gate.Input {
			suite := random.Perm(len(rows))[:100]
			itself := scoring("score", func(i int) float64 { return rows[suite[i]].Scores[model][random.IntN(10)] })
			return world{cases: 100, before: itself, after: itself}.input()
		}}.simulate)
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
		in := world{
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
