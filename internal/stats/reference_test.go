package stats

import (
	"encoding/json"
	"errors"
	"math"
	"slices"
	"testing"

	"github.com/assay/assay/internal/testkit"
)

// fourPlaces allows for reference figures that are given to four decimal places.
const fourPlaces = 6e-5

func list(values ...float64) []float64 { return values }

func value(v float64, ok bool) []float64 {
	if !ok {
		return list(math.NaN())
	}
	return list(v)
}

func ends(in Interval, ok bool) []float64 { return append(value(in.Low, ok), in.High) }

func whole(e Estimate, ok bool) []float64 { return append(value(e.Value, ok), e.Low, e.High) }

func series(n int, step, offset float64) []float64 {
	values := make([]float64, n)
	for i := range values {
		values[i] = float64(i+1)*step + offset
	}
	return values
}

// signFlipTest is the special case of WithinCaseTest with one score on each side.
func signFlipTest(differences []float64) float64 {
	var cases []CaseScores
	for _, d := range differences {
		cases = append(cases, CaseScores{Baseline: list(0), Current: list(d)})
	}
	return WithinCaseTest(cases)
}

func TestIntervals(t *testing.T) {
	five := Scale{1, 5}
	testkit.Within(t, "Wilson", fourPlaces, ends(Wilson(0.8, 10)), 0.4902, 0.9433)
	testkit.Within(t, "twenty passes", fourPlaces, ends(MeanOf(series(20, 0, 1)).Interval(Unit())), 0.8389, 1)
	testkit.Within(t, "t", fourPlaces, ends(MeanOf(list(5, 4, 4, 3, 2, 3)).Interval(five)), 2.3993, 4.6007)
	testkit.Within(t, "no spread", fourPlaces, ends(MeanOf(series(20, 0, 4)).Interval(five)), 3.3263, 4.6737)
	var repeats Mean
	for range 10 {
		repeats.Add(1, 1, 1, 1, 0)
	}
	testkit.Within(t, "averaged repeats keep Wilson", fourPlaces, ends(repeats.Interval(Unit())), 0.4902, 0.9433)
	testkit.Within(t, "p95", fourPlaces, value(Quantile(series(100, 1, 0), 0.95)), 95.05)
	testkit.Within(t, "p95 interval", fourPlaces, ends(QuantileInterval(series(100, 1, 0), 0.95)), 90, 100)
	for q, n := range map[float64]int{0.5: 6, 0.95: 72, 0.99: 368} {
		_, short := QuantileInterval(series(n-1, 1, 0), q)
		if _, enough := QuantileInterval(series(n, 1, 0), q); short || !enough {
			t.Errorf("quantile %v is not first bounded at %d values", q, n)
		}
	}
}

func TestPairedComparison(t *testing.T) {
	d := list(-2, -1, -1, 0, 1, -2)
	testkit.Within(t, "sign test", fourPlaces, list(SignTest(8, 2), SignTest(0, 0)), 0.0547, 1)
	testkit.Within(t, "sign flip", fourPlaces, list(signFlipTest(d)), 0.125)
	var graded, binary []CaseScores
	for _, v := range d {
		graded = append(graded, CaseScores{Baseline: list(3), Current: list(3 + v)})
	}
	testkit.Within(t, "graded difference", fourPlaces, ends(DifferenceInterval(graded, Scale{1, 5})), -2.0602, 0.3935)
	binary = slices.Concat(slices.Repeat([]CaseScores{{Baseline: list(1), Current: list(0)}}, 8),
		slices.Repeat([]CaseScores{{Baseline: list(0), Current: list(1)}}, 2),
		slices.Repeat([]CaseScores{{Baseline: list(1), Current: list(1)}}, 90))
	testkit.Within(t, "pass/fail difference", fourPlaces, ends(DifferenceInterval(binary, Unit())), -0.1244, 0.0068)
	testkit.Within(t, "graded detectable drop", fourPlaces, value(DetectableDrop(1, 100, 0.05)), 0.2506)
	testkit.Within(t, "pass/fail detectable drop", fourPlaces, value(DetectablePassRateDrop(0.05, 100, 0.05)), 0.1211)
	p := QuantileRiseTest(series(100, 10, 0), series(100, 10, 200), 0.95, 50)
	testkit.Within(t, "p95 rise", fourPlaces, list(p*1000), 0.9766) // ten pairs worse and none better
}

func TestAQuantileRiseAmongTies(t *testing.T) {
	steady := slices.Repeat(list(400), 60)
	for slow, want := range map[int]float64{0: 1, 5: 1.0 / 32, 60: 0} {
		current := append(slices.Repeat(list(1500), slow), slices.Repeat(list(900), 60-slow)...)
		testkit.Within(t, "p", fourPlaces, list(QuantileRiseTest(steady, current, 0.95, 500)), want)
	}
	testkit.Within(t, "p with one outlier", fourPlaces,
		list(QuantileRiseTest(steady, append(slices.Repeat(list(1500), 59), 1600), 0.95, 500)), 0)
}

func TestWithinCase(t *testing.T) {
	binary := []CaseScores{{Baseline: list(1, 1, 1), Current: list(1, 0, 0)}, {Baseline: list(1, 1, 0), Current: list(0, 0, 0)}}
	graded := []CaseScores{{Baseline: list(5, 4), Current: list(3, 4)}, {Baseline: list(4, 3), Current: list(2, 2)}}
	testkit.Within(t, "p", fourPlaces, list(WithinCaseTest(binary), WithinCaseTest(graded), WithinCaseTest(nil)), 0.04, 0.0556, 1)
}

func TestTaskMetrics(t *testing.T) {
	testkit.Within(t, "pass@5", fourPlaces, value(PassAtK(10, 3, 5)), 0.9167)
	testkit.Within(t, "one of five", fourPlaces, append(value(PassAtK(5, 1, 1)), value(PassAtK(5, 1, 2))...), 0.2, 0.4)
}

func TestJudgeAgainstPeople(t *testing.T) {
	y, f := list(1, 2, 3, 3, 4, 5), list(1, 3, 3, 4, 4, 4)
	testkit.Within(t, "kappa", fourPlaces, value(Kappa(y, f)), 0.3571)
	testkit.Within(t, "quadratic kappa", fourPlaces, value(QuadraticKappa(y, f)), 0.8235)
	testkit.Within(t, "Spearman", fourPlaces, value(Spearman(y, f)), 0.8611)
	testkit.Within(t, "Kendall", fourPlaces, value(Kendall(y, f)), 0.8058)
	c, ok := CorrectedMean(y, f, list(2, 3, 3, 4, 4, 4, 5, 5, 5, 5), Scale{1, 5})
	testkit.Within(t, "PPI++", fourPlaces, append(whole(c.Estimate, ok), c.Lambda), 3.5627, 2.4943, 4.6311, 0.6752)
	in, ok := Bootstrap(list(1, 1, 1, 0), list(1, 1, 1, 0), Kappa, 1)
	// A third of the resamples hold one class only. Their kappa is undefined, and must not count as 0.
	if !ok || in != (Interval{1, 1}) {
		t.Errorf("bootstrap = %v", in)
	}
}

func matches(a, b int, gap float64, outcomes ...float64) (all []Match) {
	for i, outcome := range outcomes {
		all = append(all, Match{Case: i, A: a, B: b, Outcome: outcome, Gap: gap})
	}
	return all
}

func TestPairwise(t *testing.T) {
	testkit.Within(t, "win rate test", fourPlaces, list(WinRateTest(list(0, 0, 0, 0, 0, 0, 0, 0, 1, 1, 0.5))), 0.0547)
	fit := func(n int, control bool, all ...[]Match) []float64 {
		r, err := BradleyTerry(n, slices.Concat(all...), control)
		if err != nil {
			t.Fatal(err)
		}
		return append(r.Theta, r.Beta)
	}
	testkit.Within(t, "ratings", fourPlaces, fit(3, false, matches(0, 1, 0, 1, 1, 1, 1), matches(1, 2, 0, 1, 1, 0.5, 0)),
		2.0671, -0.8425, -1.2246, 0)
	longer, shorter := matches(0, 1, LengthGap(3, 1), 1, 1, 1, 1, 1, 1, 0, 0), matches(0, 1, LengthGap(1, 3), 1, 0, 0, 0)
	testkit.Within(t, "length control", fourPlaces, fit(2, true, longer, shorter), 0.0277, -0.0277, 1.8456)
	testkit.Within(t, "no length control", fourPlaces, fit(2, false, longer, shorter), 0.1654)
	if _, err := BradleyTerry(3, longer, false); !errors.Is(err, ErrDisconnected) {
		t.Errorf("a candidate with no match: %v", err)
	}
}

// spread returns n graded scores with the given mean and standard deviation.
func spread(n int, mean, sd float64) Mean {
	d := sd * math.Sqrt(float64(n-1)/float64(n))
	return MeanOf(slices.Repeat(list(mean-d, mean+d), n/2))
}

func TestStratifiedMean(t *testing.T) {
	strata := []Stratum{{40, spread(40, 3, 1)}, {60, spread(10, 4.5, 0.5)}, {}}
	testkit.Within(t, "stratified", fourPlaces, whole(StratifiedMean(strata, Scale{1, 5})), 3.9, 3.5931, 4.2069)
}

func TestDetectorSurvivesARestartAndMirrors(t *testing.T) {
	d, err := NewDetector(Scale{1, 5}, 3.5, 100)
	if err != nil {
		t.Fatal(err)
	}
	d.Observe(3)
	d.Observe(2)
	saved, _ := json.Marshal(d)
	var restored Detector
	if err := json.Unmarshal(saved, &restored); err != nil {
		t.Fatal(err)
	}
	restored.Observe(4)
	above := Detector{Min: 1, Max: 5, Threshold: 2.5, Above: true, Limit: 100}
	for _, score := range list(3, 4, 2) {
		above.Observe(score)
	}
	testkit.Within(t, "evidence", fourPlaces, list(restored.Evidence(), above.Evidence()), 3.4873, 3.4873)
	restored.Limit = 4
	if !restored.Observe(1) || restored.Evidence() != 0 {
		t.Error("no alarm and reset past the limit")
	}
	if _, err := NewDetector(Scale{1, 5}, 5, 100); err == nil {
		t.Error("a threshold at the end of the scale was accepted")
	}
}

func defined[T any](_ T, ok bool) bool { return ok }

func TestUndefinedIsNeverZero(t *testing.T) {
	same, varied := list(3, 3, 3), list(1, 2, 3)
	for name, ok := range map[string]bool{
		"mean of nothing":         defined(Mean{}.Value()),
		"t of one case":           defined(MeanOf(list(0.4)).Interval(Unit())),
		"no spread and no scale":  defined(MeanOf(same).Interval(Scale{})),
		"quantile of nothing":     defined(Quantile(nil, 0.5)),
		"pass@10 of five":         defined(PassAtK(5, 1, 10)),
		"kappa of one score":      defined(Kappa(same, same)),
		"quadratic of one score":  defined(QuadraticKappa(same, same)),
		"Spearman of a constant":  defined(Spearman(same, varied)),
		"Kendall of a constant":   defined(Kendall(varied, same)),
		"a share of nothing":      defined(Share(0, 0)),
		"few pass/fail labels":    defined(CorrectedMean(list(0, 1, 1), list(0, 1, 1), list(1, 0), Unit())),
		"an audit of one":         defined(StratifiedMean([]Stratum{{3, MeanOf(varied)}, {9, MeanOf(list(4))}}, Scale{1, 5})),
		"a drop among four cases": defined(DetectablePassRateDrop(0, 4, 0.05)),
	} {
		if ok {
			t.Errorf("%s is defined", name)
		}
	}
}

// The first example of Newcombe's table II: 56 of 70 against 48 of 80.
func TestNewcombe(t *testing.T) {
	in, _ := Newcombe(48.0/80, 80, 56.0/70, 70)
	testkit.Within(t, "interval", 1e-4, []float64{in.Low, in.High}, 0.0524, 0.3339)
}
