package text

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/testkit"
	"github.com/assay/assay/internal/testkit/metrictest"
)

// summarise aggregates one case for each truth, with its prediction repeated.
func summarise(t *testing.T, truths, predictions []string, repeats int) *eval.Summary {
	aggregate := suite.Build(t, "classify").NewAggregate()
	for i, truth := range truths {
		results := []eval.Result{{Error: "a failed sample counts nowhere"}}
		for range repeats {
			results = append(results, eval.Result{Output: eval.Output{Text: predictions[i]}, Scores: map[string]float64{"accuracy": 0}})
		}
		aggregate.Add(metrictest.Pair(truth, "").Case, results)
	}
	summary := &eval.Summary{Metrics: map[string]float64{}, Statistics: map[string]eval.Statistic{}}
	aggregate.Finish(summary)
	return summary
}

func TestMacroF1AndConfusion(t *testing.T) {
	truths, predictions := strings.Split("aaaabc", ""), strings.Split("aaAbbb", "")
	summary := summarise(t, truths, predictions, 1)
	testkit.Near(t, "macro F1", new(summary.Metrics[macroF1]), 0.4524) // The figure is scikit-learn's.
	want := eval.Confusion{Labels: []string{"a", "b", "c"}, Counts: [][]int{{3, 1, 0}, {0, 1, 0}, {0, 1, 0}}}
	testkit.Equal(t, "confusion", summary.Confusion["accuracy"], want)
	once, thrice := summary.Statistics[macroF1], summarise(t, truths, predictions, 3).Statistics[macroF1]
	testkit.Within(t, "the interval's low end with 3 repeats", 1e-9, []float64{*thrice.Low}, *once.Low)
}

func TestMacroF1IntervalIsWideOnAPerfectSmallRun(t *testing.T) {
	labels := strings.Split(strings.Repeat("ab", 10), "")
	if s := summarise(t, labels, labels, 1).Statistics[macroF1]; *s.Low > 0.9 || *s.High != 1 {
		t.Errorf("interval = %v to %v", *s.Low, *s.High)
	}
}

func TestMacroF1IsAbsentWithNoScore(t *testing.T) {
	if value, ok := summarise(t, []string{"a"}, []string{"a"}, 0).Metrics[macroF1]; ok {
		t.Errorf("macro F1 = %v", value)
	}
}

func TestMacroF1IntervalCovers(t *testing.T) {
	if testing.Short() {
		t.Skip("this simulates 800 runs")
	}
	random := rand.New(rand.NewPCG(1, 2))
	for _, classes := range []int{2, 5} {
		// With classes and errors spread evenly, every class's F1 is the accuracy.
		const accuracy, trials, cases = 0.8, 400, 60
		covered, width := 0, 0.0
		for range trials {
			truths, predictions := make([]string, cases), make([]string, cases)
			for i := range cases {
				truth := random.IntN(classes)
				guess := truth
				if random.Float64() > accuracy {
					guess = (truth + 1 + random.IntN(classes-1)) % classes
				}
				truths[i], predictions[i] = fmt.Sprint(truth), fmt.Sprint(guess)
			}
			s := summarise(t, truths, predictions, 1).Statistics[macroF1]
			if width += (*s.High - *s.Low) / trials; *s.Low <= accuracy && accuracy <= *s.High {
				covered++
			}
		}
		t.Logf("%d classes: covered %d of %d, mean width %.2f", classes, covered, trials, width)
		if covered < trials*93/100 || width > 0.3 {
			t.Fail()
		}
	}
}

func TestConfusionStaysSmallUnderFreeText(t *testing.T) {
	var truths, predictions []string
	for i := range 5000 {
		truths, predictions = append(truths, "refund"), append(predictions, fmt.Sprint(strings.Repeat("I think ", 20), i))
	}
	want := eval.Confusion{Labels: []string{"refund", otherLabel}, Counts: [][]int{{0, 5000}, {0, 0}}}
	testkit.Equal(t, "confusion", summarise(t, truths, predictions, 1).Confusion["accuracy"], want)
	if got := summarise(t, predictions, predictions, 1).Confusion["accuracy"]; len(got.Labels) != shownLabels+1 {
		t.Errorf("%d labels", len(got.Labels))
	}
}
