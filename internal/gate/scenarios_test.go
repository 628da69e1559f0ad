package gate_test

import (
	"context"
	"math"
	"math/rand/v2"
	"strconv"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/gate"
)

func changed(after func(int) float64, adjust ...func(*fakeSuite)) func(*rand.Rand) gate.Input {
	return func(random *rand.Rand) gate.Input {
		w := fakeSuite{cases: 100, before: flakyTarget(random, usualChance), after: flakyTarget(random, after)}
		for _, f := range adjust {
			f(&w)
		}
		return w.input()
	}
}

func withoutRetries(input func(*rand.Rand) gate.Input) func(*rand.Rand) gate.Input {
	return func(random *rand.Rand) gate.Input {
		in := input(random)
		in.Retry, in.Gate.OnInconclusive = nil, "warn"
		return in
	}
}

func fourBrokenFourFixed(i int) float64 {
	if 70 <= i && i < 74 {
		return 1
	}
	return usualExcept(4, 0)(i)
}

// threeMetrics scores each sample three times over, independently.
func threeMetrics(w *fakeSuite) {
	for _, name := range []string{"a", "b", "c"} {
		w.definitions = append(w.definitions, eval.Definition{Name: name, Main: true, Max: 1})
	}
	known := map[[3]float64]map[string]float64{}
	for _, s := range []*fakeTarget{&w.before, &w.after} {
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
func tags(size int) func(*fakeSuite) {
	return func(w *fakeSuite) {
		w.tag = func(i int) string { return strconv.Itoa(i % (100 / size)) }
		w.gate = rules(maxDrop("score", 0.02))
		for tag := range 5 {
			w.gate.Rules = append(w.gate.Rules, eval.Rule{Metric: "score", Tag: strconv.Itoa(tag), MaxDrop: new(0.02)})
		}
	}
}

// noisyJudge gives whole scores around each case's own mean, afresh for every sample.
func noisyJudge(drop, noise float64) func(*rand.Rand) gate.Input {
	return func(random *rand.Rand) gate.Input {
		means := make([]float64, 100)
		for i := range means {
			means[i] = 2.5 + 2*random.Float64()
		}
		judge := func(drop float64, wording string) fakeTarget {
			s := scoring("judge_score", func(i int) float64 {
				return min(max(math.Round(means[i]-drop+noise*random.NormFloat64()), 1), 5)
			})
			return func(i int) eval.Result {
				r := s(i)
				r.Text = wording
				return r
			}
		}
		return fakeSuite{cases: 100, definitions: []eval.Definition{judged}, before: judge(0, "one wording"),
			after: judge(drop, "another")}.input()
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
		answer := func(chance func(int) float64) fakeTarget {
			return func(i int) (r eval.Result) {
				r.Tokens = int(oneIf(random.Float64() < chance(i))) // what the judge would say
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
		in := fakeSuite{cases: 100, definitions: []eval.Definition{def}, before: answer(usualChance), after: answer(after)}.input()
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
		taking := func(median float64) fakeTarget {
			return func(i int) eval.Result {
				r := steady(i)
				r.LatencyMS = new(median * math.Exp(0.5*random.NormFloat64()))
				return r
			}
		}
		return fakeSuite{cases: cases, before: taking(2000), after: taking(2000 * factor)}.input()
	}
}
