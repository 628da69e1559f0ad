package text

import (
	"testing"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/testkit"
	"github.com/assay/assay/internal/testkit/metrictest"
)

const threeLabels = "{type: classify, labels: [billing, Bug, feature request]}"

// summariseCounts scores and aggregates this many cases for each pair of an expected label and an output.
func summariseCounts(t *testing.T, entry string, counts map[[2]string]int) *eval.Summary {
	built := suite.Build(t, entry)
	aggregate := built.NewAggregate()
	for pair, n := range counts {
		sample := metrictest.Pair(pair[0], pair[1])
		result := eval.NewResult(sample)
		result.Set(suite.Score(t, built, sample)[0])
		for range n {
			aggregate.Add(sample.Case, []eval.Result{result})
		}
	}
	summary := &eval.Summary{Metrics: map[string]float64{}, Statistics: map[string]eval.Statistic{}}
	aggregate.Finish(summary)
	return summary
}

// The figures are those of scikit-learn 1.9.1, from precision_recall_fscore_support and f1_score with and without labels.
func TestFiguresByClassEqualScikitLearn(t *testing.T) {
	const feature = "feature request"
	counts := map[[2]string]int{
		{"billing", "billing"}: 70, {"billing", "bug"}: 14, {"billing", feature}: 9, {"billing", "x"}: 1, {"billing", ""}: 1,
		{"bug", "billing"}: 8, {"bug", " BUG\n"}: 52, {"bug", feature}: 6, {"bug", "(other)"}: 1,
		{feature, "billing"}: 5, {feature, "bug"}: 7, {feature, feature}: 25, {feature, "w"}: 1,
	}
	summary := summariseCounts(t, threeLabels, counts)
	for name, want := range map[string]float64{
		"precision_billing": 0.8433734940, "recall_billing": 0.7368421053, "f1_billing": 0.7865168539,
		"precision_Bug": 0.7123287671, "recall_Bug": 0.7761194030, "f1_Bug": 0.7428571429,
		"precision_feature_request": 0.625, "recall_feature_request": 0.6578947368, "f1_feature_request": 0.6410256410,
		macroF1: 0.7234665459,
	} {
		testkit.Within(t, name, 1e-9, []float64{summary.Metrics[name]}, want)
		if s := summary.Statistics[name]; *s.Low >= want || *s.High <= want || *s.High-*s.Low > 0.3 {
			t.Errorf("%s has the interval %v to %v", name, *s.Low, *s.High)
		}
	}
	testkit.Equal(t, "confusion", summary.Confusion["accuracy"], eval.Confusion{
		Labels: []string{"billing", "bug", feature, otherLabel},
		Counts: [][]int{{70, 14, 9, 2}, {8, 52, 6, 1}, {5, 7, 25, 1}, {0, 0, 0, 0}},
	})
	testkit.Near(t, "macro F1 with no labels", new(summariseCounts(t, "classify", counts).Metrics[macroF1]), 0.3101)
}

func TestALabelThatNeverOccursHasNoFigure(t *testing.T) {
	summary := summariseCounts(t, threeLabels, map[[2]string]int{{"billing", "billing"}: 3, {"bug", "unsure"}: 1})
	testkit.Equal(t, "figures", summary.Metrics, map[string]float64{
		"precision_billing": 1, "recall_billing": 1, "f1_billing": 1, "precision_Bug": 0, "recall_Bug": 0, "f1_Bug": 0, macroF1: 0.5,
	})
	testkit.Equal(t, "the top of an unanswered label's precision", *summary.Statistics["precision_Bug"].High, 1)
}

func TestFiguresByClassUseTheExtractedLabel(t *testing.T) {
	summary := summariseCounts(t, "{type: classify, labels: [a, b], extract: {path: label}}",
		map[[2]string]int{{"a", `{"label": "a"}`}: 3, {"a", "a"}: 1, {"b", `{"label": "b"}`}: 1})
	testkit.Equal(t, "confusion", summary.Confusion["accuracy"].Counts, [][]int{{3, 0, 1}, {0, 1, 0}, {0, 0, 0}})
}

func TestLabels(t *testing.T) {
	suite.Run(t, []metrictest.Row{
		{"a stray", threeLabels, "expected: bug", "A bug.", 0, "none of the labels"},
		{"labels that YAML reads as other types", "{type: classify, labels: [1, true]}", "expected: true", "True", 1, ""},
		{"an expected label that is not listed", threeLabels, "expected: biling", "", metrictest.Refused, "billing"},
	})
	suite.Refuses(t, map[string]string{
		"{type: classify, labels: 'a, b'}": "at least two", "{type: classify, labels: [a b, A_B]}": "twice",
	})
	with, without := suite.Build(t, threeLabels).Definitions, suite.Build(t, "classify").Definitions
	if with[0] != without[0] || with[1] == without[1] {
		t.Errorf("labels must keep accuracy's fingerprint and change macro F1's: %v, %v", with, without)
	}
}
