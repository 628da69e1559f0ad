package stats

import (
	"math"
	"math/rand/v2"
	"testing"
)

func randomCases(random *rand.Rand, n int, score func() float64) []CaseScores {
	cases := make([]CaseScores, n)
	for i := range cases {
		cases[i].Weight = float64(1 + 2*random.IntN(2))
		for range 1 + random.IntN(3) {
			cases[i].Baseline = append(cases[i].Baseline, score())
		}
		for range 1 + random.IntN(3) {
			cases[i].Current = append(cases[i].Current, score())
		}
	}
	return cases
}

func TestConvolutionEnumerationAndSamplingAgree(t *testing.T) {
	t.Parallel()
	random := newRand(2)
	for range 200 {
		cases := randomCases(random, 4, func() float64 { return float64(random.IntN(5)) / 4 })
		pooled, observed := poolCases(cases)
		if _, ok := gridStep(pooled); !ok {
			t.Fatalf("no grid found in %v", cases)
		}
		assignments := 1.0
		for _, u := range pooled {
			assignments *= Choose(len(u.values), u.current)
		}
		want, limit := enumerate(pooled, observed+tolerance)/assignments, observed+tolerance
		if got := WithinCaseTest(cases); math.Abs(got-want) > 1e-9 {
			t.Fatalf("convolved %v, enumerated %v: %v", got, want, cases)
		}
		if bound := hoeffding(pooled, limit); bound < want {
			t.Fatalf("bound %v is under the exact %v", bound, want)
		}
		if got := monteCarlo(pooled, limit); math.Abs(got-want) > 0.002+0.2*want {
			t.Fatalf("sampled %v, enumerated %v", got, want)
		}
	}
}

func TestFractionalWeightedScoresKeepTheLevel(t *testing.T) {
	t.Parallel()
	random, alarms := newRand(3), 0
	for range 600 {
		if WithinCaseTest(randomCases(random, 15, random.ExpFloat64)) < 0.05 {
			alarms++
		}
	}
	if alarms < 15 || alarms > 45 {
		t.Errorf("%d false alarms in 600, want about 30", alarms)
	}
}

func TestLargeSuitesMatchTheSignTest(t *testing.T) {
	t.Parallel()
	for _, worse := range []int{2450, 2600, 4000} {
		differences := series(5000, 0, 1)
		for i := range worse {
			differences[i] = -1
		}
		if got, want := signFlipTest(differences), SignTest(worse, 5000-worse); math.Abs(got-want) > 1e-9 {
			t.Errorf("%d worse: p = %v, want %v", worse, got, want)
		}
	}
}

func TestRatingIntervalsCoverTheTruth(t *testing.T) {
	t.Parallel()
	random, covered := newRand(4), 0
	for trial := range 100 {
		var all []Match
		for c := range 60 {
			m := Match{Case: c * 7, B: 1}
			if random.Float64() < 1/(1+math.Exp(-0.5)) {
				m.Outcome = 1
			}
			all = append(all, m)
		}
		fits, err := BootstrapRatings(2, all, false, 200, uint64(trial))
		// The two ratings differ by 0.5 and sum to 0.
		if in, ok := fits.Rating(0); err == nil && ok && in.Low < 0.25 && 0.25 < in.High && in.High-in.Low < 0.8 {
			covered++
		}
	}
	if covered < 87 {
		t.Errorf("covered %d of 100", covered)
	}
}

func TestDetectorKeepsItsFalseAlarmBudget(t *testing.T) {
	t.Parallel()
	alarms := func(passRate float64) (n int) {
		d, random := Detector{Max: 1, Threshold: 0.8, Limit: 1000}, newRand(5)
		for range 200_000 {
			if d.Observe(math.Floor(random.Float64() + passRate)) {
				n++
			}
		}
		return n
	}
	if level, fallen := alarms(0.8), alarms(0.6); level > 200 || fallen < 3000 {
		t.Errorf("%d alarms at the threshold (budget 200), %d well below it", level, fallen)
	}
}

func TestTheDetectableDropIsFoundFourTimesInFive(t *testing.T) {
	t.Parallel()
	random := newRand(6)
	for _, n := range []int{8, 30, 400} {
		for _, flipRate := range []float64{0, 0.03, 0.25} {
			drop, ok := DetectablePassRateDrop(flipRate, n, 0.05)
			if !ok {
				if n > 8 {
					t.Errorf("nothing is detectable in %d cases at a flip rate of %v", n, flipRate)
				}
				continue
			}
			found := 0
			for range 2000 {
				worse, better := 0, 0
				for range n {
					if u := random.Float64(); u < flipRate {
						better++
					} else if u < 2*flipRate+drop {
						worse++
					}
				}
				if SignTest(worse, better) <= 0.05 {
					found++
				}
			}
			if found < 1540 || found > 1660 {
				t.Errorf("%d cases, flip rate %v: a drop of %v was found %d times in 2000", n, flipRate, drop, found)
			}
		}
	}
}

func TestTheExpansionIsCloseToTheExactP(t *testing.T) {
	t.Parallel()
	random := newRand(7)
	for _, score := range []func() float64{
		func() float64 { return math.Floor(random.Float64() + 0.8) },
		func() float64 { return math.Floor(20 * math.Pow(random.Float64(), 4)) },
	} {
		cases := make([]CaseScores, 1000)
		for i := range cases {
			cases[i] = CaseScores{Baseline: list(score(), score(), score()), Current: list(score())}
		}
		pooled, observed := poolCases(cases)
		step, _ := gridStep(pooled)
		compared := 0
		for limit := int(observed / step * 0.7); limit < int(observed/step*1.2); limit += 1 + limit/60 {
			if exact := convolve(pooled, step, limit); exact > 1e-4 && exact < 0.5 {
				compared++
				if p, ok := edgeworth(pooled, float64(limit)*step); !ok || p < 0.95*exact || p > 1.25*exact {
					t.Errorf("p = %v, and exactly %v", p, exact)
				}
			}
		}
		if _, ok := edgeworth(pooled[:100], observed); ok || compared < 3 {
			t.Errorf("used on 100 cases: %t; compared at %d points", ok, compared)
		}
	}
}
