package gate_test

import (
	"context"
	"math"
	"math/rand/v2"
	"strconv"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/gate"
)

// world makes the gate's input for one simulated change, against a baseline with this many recordings.
type world func(random *rand.Rand, recordings int) gate.Input

// changed is the usual suite, whose cases now pass with other chances.
func changed(after func(int) float64, adjust ...func(*fakeSuite)) world {
	return passRates(100, usualChance, after, adjust...)
}

func passRates(cases int, before, after func(int) float64, adjust ...func(*fakeSuite)) world {
	return func(random *rand.Rand, recordings int) gate.Input {
		w := fakeSuite{cases: cases, recordings: recordings, before: flakyTarget(random, before), after: flakyTarget(random, after)}
		for _, f := range adjust {
			f(&w)
		}
		return w.input()
	}
}

// mix is an unchanged suite. Each case's chance of passing is drawn afresh for each trial.
func mix(cases int, draw func(random *rand.Rand, i int) float64) world {
	return func(random *rand.Rand, recordings int) gate.Input {
		chances := make([]float64, cases)
		for i := range chances {
			chances[i] = draw(random, i)
		}
		chance := func(i int) float64 { return chances[i] }
		return passRates(cases, chance, chance)(random, recordings)
	}
}

// usualOf is the usual suite's mix in a suite of any size.
func usualOf(cases int) world {
	return mix(cases, func(_ *rand.Rand, i int) float64 { return usualChance(i % 10 * 10) })
}

func allPass(cases int, chance float64) world {
	return mix(cases, func(*rand.Rand, int) float64 { return chance })
}

// merged is the usual suite, whose last recording followed a change.
func merged(last, after func(int) float64, accepted bool) world {
	return func(random *rand.Rand, recordings int) gate.Input {
		return fakeSuite{cases: 100, recordings: recordings, earlier: flakyTarget(random, usualChance), unaccepted: !accepted,
			before: flakyTarget(random, last), after: flakyTarget(random, after)}.input()
	}
}

// usualWith returns usualChance, but with another chance for the cases from first up to, but not including, end.
func usualWith(first, end int, chance float64) func(int) float64 {
	return func(i int) float64 {
		if first <= i && i < end {
			return chance
		}
		return usualChance(i)
	}
}

func oneRepeat(w *fakeSuite) { w.baselineRepeats, w.gate.OnInconclusive = 1, "warn" }

func withoutRetries(input world) world {
	return func(random *rand.Rand, recordings int) gate.Input {
		in := input(random, recordings)
		in.Retry, in.Gate.OnInconclusive = nil, "warn"
		return in
	}
}

// graded is a suite of n cases with one value. newCase draws a case, as a function that scores it before or after the change.
func graded(n int, def eval.Definition, section eval.Gate, newCase func(random *rand.Rand, i int) func(after bool) float64) world {
	return func(random *rand.Rand, recordings int) gate.Input {
		cases := make([]func(bool) float64, n)
		for i := range cases {
			cases[i] = newCase(random, i)
		}
		return fakeSuite{cases: n, recordings: recordings, definitions: []eval.Definition{def}, gate: section,
			before: scoring(def.Name, func(i int) float64 { return cases[i](false) }),
			after:  scoring(def.Name, func(i int) float64 { return cases[i](true) })}.input()
	}
}

// noisyJudge gives whole scores around each case's own mean, afresh for every sample.
func noisyJudge(drop, noise float64) world {
	return graded(100, judged, eval.Gate{}, func(random *rand.Rand, _ int) func(bool) float64 {
		mean := 2.5 + 2*random.Float64()
		return func(after bool) float64 {
			return min(max(math.Round(mean-drop*oneIf(after)+noise*random.NormFloat64()), 1), 5)
		}
	})
}

// overlap is like ROUGE: each case has a mean from 0.3 to 0.7, and noise from 0.02 to 0.14. The first cases fall by drop.
func overlap(fallen int, drop float64) world {
	return graded(100, passFail, eval.Gate{}, func(random *rand.Rand, i int) func(bool) float64 {
		mean, noise := 0.3+0.4*random.Float64(), 0.02+0.12*random.Float64()
		return func(after bool) float64 {
			return math.Round(1000*min(max(mean-drop*oneIf(after && i < fallen)+noise*random.NormFloat64(), 0), 1)) / 1000
		}
	})
}

// twoAnswers is like F1 at a low temperature: a third of the cases switch between two answers, and the others never vary.
func twoAnswers() world {
	return graded(100, passFail, eval.Gate{}, func(random *rand.Rand, i int) func(bool) float64 {
		usual, other, chance := random.Float64(), random.Float64(), oneIf(i%3 == 0)*random.Float64()/2
		return func(bool) float64 { return usual + (other-usual)*oneIf(random.Float64() < chance) }
	})
}

// rareLapses is a judge that nearly always gives 5, now and then 4, and seldom 1.
func rareLapses() world {
	return graded(100, judged, eval.Gate{}, func(random *rand.Rand, _ int) func(bool) float64 {
		return func(bool) float64 { u := random.Float64(); return 5 - oneIf(u < 0.2) - 3*oneIf(u < 0.04) }
	})
}

// partialCredit is the share of four checks that pass, each with the case's own chance.
func partialCredit(cases int) world {
	return graded(cases, passFail, eval.Gate{}, func(random *rand.Rand, _ int) func(bool) float64 {
		chance := min(0.4+0.8*random.Float64(), 1)
		return func(bool) (score float64) {
			for range 4 {
				score += oneIf(random.Float64() < chance) / 4
			}
			return score
		}
	})
}

// anyScore is as noisy as a graded score can well be: uniform from 0 to the case's own best.
func anyScore(cases int) world {
	return graded(cases, passFail, eval.Gate{}, func(random *rand.Rand, _ int) func(bool) float64 {
		best := 0.3 + 0.7*random.Float64()
		return func(bool) float64 { return math.Round(100*best*random.Float64()) / 100 }
	})
}

// veryNoisyJudge has half as much noise again as the usual one, and cases all over the scale.
func veryNoisyJudge(cases int) world {
	return graded(cases, judged, eval.Gate{}, func(random *rand.Rand, _ int) func(bool) float64 {
		mean := 1 + 4*random.Float64()
		return func(bool) float64 { return min(max(math.Round(mean+1.2*random.NormFloat64()), 1), 5) }
	})
}

// bimodalOverlap is about 0.7 for a good answer, and about 0.3 for a poor one, of which each case has its own share.
func bimodalOverlap(cases int) world {
	return graded(cases, passFail, eval.Gate{}, func(random *rand.Rand, _ int) func(bool) float64 {
		poor := math.Pow(random.Float64(), 2)
		return func(bool) float64 {
			return math.Round(600+200*random.Float64()-400*oneIf(random.Float64() < poor)) / 1000
		}
	})
}

// erraticJudge gives each case a score of its own, but any score at all one time in six.
func erraticJudge(cases int) world {
	return graded(cases, judged, eval.Gate{}, func(random *rand.Rand, _ int) func(bool) float64 {
		usual := 3 + random.IntN(3)
		return func(bool) float64 {
			if random.IntN(6) == 0 {
				return float64(1 + random.IntN(5))
			}
			return float64(usual)
		}
	})
}

// skewedSimilarity is close to each case's best score, with an exponential tail below it.
func skewedSimilarity(cases int) world {
	return graded(cases, passFail, eval.Gate{}, func(random *rand.Rand, _ int) func(bool) float64 {
		best, tail := 0.8+0.2*random.Float64(), 0.15*random.Float64()
		return func(bool) float64 { return math.Round(1000*max(best-tail*random.ExpFloat64(), 0)) / 1000 }
	})
}

// steps is a count with a long tail and no scale, which may rise by 0.5. Its mean is about 6 before it is multiplied.
func steps(factor float64) world {
	def := eval.Definition{Name: "steps", LowerIsBetter: true, Fingerprint: "a"}
	return graded(100, def, rules(eval.Rule{Metric: "steps", MaxRise: new(0.5)}), func(random *rand.Rand, _ int) func(bool) float64 {
		usual := 2 + 7*random.Float64()
		return func(after bool) float64 {
			return math.Round(usual * math.Pow(factor, oneIf(after)) * math.Exp(0.4*random.NormFloat64()))
		}
	})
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

// prefilter judges the answers that a cheap metric scores low, which are the
// wrong ones and a fifth of the right ones, and a tenth of the other cases.
func prefilter(after func(int) float64) world {
	verdicts := [2]map[string]float64{{"score": 0}, {"score": 1}}
	return func(random *rand.Rand, recordings int) gate.Input {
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
		in := fakeSuite{cases: 100, recordings: recordings, definitions: []eval.Definition{def},
			before: answer(usualChance), after: answer(after)}.input()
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
func slower(cases int, factor float64) world {
	steady := passing(0, cases)
	return func(random *rand.Rand, recordings int) gate.Input {
		taking := func(median float64) fakeTarget {
			return func(i int) eval.Result {
				r := steady(i)
				r.LatencyMS = new(median * math.Exp(0.5*random.NormFloat64()))
				return r
			}
		}
		return fakeSuite{cases: cases, recordings: recordings, before: taking(2000), after: taking(2000 * factor)}.input()
	}
}
