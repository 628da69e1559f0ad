package assay_test

import (
	"context"
	"errors"
	"math"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/testkit"
)

const capitalsSuite = "testdata/capitals.yaml"

func newOptions(t *testing.T) assay.Options {
	dir := t.TempDir()
	return assay.Options{Target: answer, Baseline: filepath.Join(dir, "baseline.json"), Store: filepath.Join(dir, "assay.db")}
}

func constant(version string, score float64) []assay.Metric {
	give := func(context.Context, assay.Case, assay.Output) (float64, string, error) { return score, "", nil }
	return []assay.Metric{{Name: "own", Version: version, Score: give}}
}

func TestAMetricsVersionTellsAChangedMetricFromARegression(t *testing.T) {
	t.Parallel()
	options, dir := newOptions(t), t.TempDir()
	testkit.Write(t, dir, "cases.jsonl", `{"input": "Peru"}`)
	path := testkit.Write(t, dir, "suite.yaml", "dataset_path: cases.jsonl\ngate: {rules: [{metric: own, max_drop: 0.1}]}\n")
	options.Metrics = constant("1", 1)
	testkit.Must(testkit.Must(assay.Load(path, options)).RecordBaseline(t.Context(), ""))
	for version, passes := range map[string]bool{"1": false, "2": true} {
		options.Metrics = constant(version, 0)
		if result := testkit.Must(testkit.Must(assay.Load(path, options)).Gate(t.Context())); result.Passed != passes {
			t.Errorf("version %s: %s", version, result.Report)
		} else if strings.Contains(result.Report, "change its Version") == passes {
			t.Errorf("only an unchanged version should get the advice: %s", result.Report)
		}
	}
	options.Metrics = constant("", 1)
	if _, err := assay.Load(path, options); err == nil || !strings.Contains(err.Error(), "Version") {
		t.Errorf("a metric with no version: %v", err)
	}
}

func TestAFailureOfAFunctionIsNeverAScore(t *testing.T) {
	t.Parallel()
	for want, change := range map[string]func(*assay.Options){
		"no luck": func(o *assay.Options) {
			o.Target = func(context.Context, assay.Case) (assay.Output, error) { return assay.Output{}, errors.New("no luck") }
		},
		": boom": func(o *assay.Options) {
			o.Target = func(context.Context, assay.Case) (assay.Output, error) { panic("boom") }
		},
		"panicked at assay_test.go:": func(o *assay.Options) {
			o.Target = func(_ context.Context, c assay.Case) (assay.Output, error) {
				return assay.Output{Text: c.Input[99:]}, nil
			}
		},
		"ended its goroutine": func(o *assay.Options) {
			o.Target = func(context.Context, assay.Case) (_ assay.Output, _ error) { runtime.Goexit(); return }
		},
		"return an error instead": func(o *assay.Options) {
			o.Metrics = constant("1", 1)
			o.Metrics[0].Score = func(context.Context, assay.Case, assay.Output) (_ float64, _ string, _ error) {
				runtime.Goexit()
				return
			}
		},
		"CostUSD": func(o *assay.Options) {
			o.Target = func(context.Context, assay.Case) (assay.Output, error) { return assay.Output{CostUSD: math.NaN()}, nil }
		},
		"not from 0 to 1": func(o *assay.Options) { o.Metrics = constant("1", 5) },
	} {
		options := newOptions(t)
		change(&options)
		result, err := testkit.Must(assay.Load(capitalsSuite, options)).Run(t.Context())
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %+v and %v, want the error %q", result, err, want)
		}
	}
}

func TestATargetNeverSeesTheAnswerAndAMetricSeesAllOfTheOutput(t *testing.T) {
	t.Parallel()
	options := newOptions(t)
	given := assay.Output{
		Text: "a", Context: []string{"b"}, Documents: []string{"c"}, ToolCalls: []assay.ToolCall{{"d", []byte(`{"e":1}`)}}, CostUSD: 0.5,
		FinishReason: "length",
	}
	options.Target = func(_ context.Context, c assay.Case) (assay.Output, error) {
		testkit.Equal(t, "the target's expected", c.Fields["expected"], nil)
		return given, nil
	}
	score := func(_ context.Context, c assay.Case, o assay.Output) (float64, string, error) {
		testkit.Equal(t, "the metric's expected", c.Fields["expected"], any(capitals[c.Input]))
		testkit.Equal(t, "the output", o, given)
		return 1, "", nil
	}
	options.Metrics = []assay.Metric{{Name: "own", Version: "1", Score: score}}
	suite := testkit.Must(assay.Load(capitalsSuite, options))
	testkit.Equal(t, "the value", testkit.Must(suite.Run(t.Context())).Metrics["own"].Value, 1)
	if _, err := suite.Gate(t.Context()); err == nil || !strings.Contains(err.Error(), "no such baseline") {
		t.Errorf("a baseline that was named and is missing: %v", err)
	}
}

func TestARunEndsWithItsContextThoughATargetDoesNot(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	options := newOptions(t)
	options.Target = func(context.Context, assay.Case) (assay.Output, error) {
		cancel()
		<-t.Context().Done()
		return assay.Output{}, nil
	}
	if _, err := testkit.Must(assay.Load(capitalsSuite, options)).Run(ctx); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestAGatedRunShowsAnErrorThatItTolerates(t *testing.T) {
	t.Parallel()
	options, dir := newOptions(t), t.TempDir()
	testkit.Write(t, dir, "cases.jsonl", `{"input": "Peru", "expected": "Lima"}`+"\n"+`{"input": "Mars", "expected": "none"}`)
	path := testkit.Write(t, dir, "suite.yaml", "dataset_path: cases.jsonl\nmetrics: [contains]\nmax_error_rate: 0.5\n")
	options.Baseline, options.Target = "", func(ctx context.Context, c assay.Case) (assay.Output, error) {
		if c.Input == "Mars" {
			return assay.Output{}, errors.New("no such country")
		}
		return answer(ctx, c)
	}
	result := testkit.Must(testkit.Must(assay.Load(path, options)).Gate(t.Context()))
	if !result.NeedsBaseline || !strings.Contains(result.Report, "no such country") {
		t.Errorf("got %+v", result)
	}
}

func TestAGoMetricCannotTakeTheNameOfASuitesOwn(t *testing.T) {
	t.Parallel()
	options := assay.Options{Target: answer, Metrics: constant("1", 1)}
	options.Metrics[0].Name = "contains"
	if _, err := assay.Load(capitalsSuite, options); err == nil || !strings.Contains(err.Error(), "give the Go metric another Name") {
		t.Errorf("got %v", err)
	}
}
