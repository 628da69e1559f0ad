package assay

import (
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/assay/assay/internal/app"
	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/gate"
	"github.com/assay/assay/internal/runner"
)

// Result is a complete run. A run with too many errors, or one that met its cost cap, gives an error instead, whose text
// includes the report.
type Result struct {
	// Passed is the gate's verdict. It is false after Run, which has no gate.
	Passed bool
	// NeedsBaseline is set if there was no baseline, and so some rule or must_pass case went unchecked.
	NeedsBaseline bool
	// Metrics has each value that has a score, by name.
	Metrics map[string]Estimate
	// Tests has an entry for each value that has rules, and for each must_pass case. It is empty after Run.
	Tests []Test
	// Report is what the assay command would print, warnings included.
	Report string
}

// Estimate is a value with its 95% interval. An end that is unknown is infinite.
type Estimate struct {
	Value, Low, High float64
	// Errored counts the samples that could not be scored, which Value leaves out.
	Errored int
}

// Test is the verdict on one rule or one must_pass case.
type Test struct {
	Name string
	// Skipped is set for a rule that could not be checked, and for a regression that the gate let pass.
	Failed, Skipped bool
	Explanation     string
}

func newResult(run *app.RunResult, report string) *Result {
	result := &Result{Metrics: map[string]Estimate{}, Report: report}
	for name, value := range run.Run.Metrics {
		result.Metrics[name] = newEstimate(value, run.Run.Statistics[name])
	}
	if run.Gate == nil {
		return result
	}
	result.Passed = run.Gate.Passed
	result.NeedsBaseline = run.Gate.Baseline == nil && slices.ContainsFunc(run.Gate.Rules, func(o gate.Outcome) bool {
		return o.NeedsBaseline || o.Metric == gate.MustPass
	})
	for _, test := range run.Gate.Tests {
		result.Tests = append(result.Tests, Test{test.Name, test.Result == gate.Fail, test.Result == gate.Skipped, test.Text})
	}
	return result
}

func newEstimate(value float64, s eval.Statistic) Estimate {
	e := Estimate{Value: value, Low: math.Inf(-1), High: math.Inf(1), Errored: s.Errored}
	if s.Low != nil {
		e.Low = *s.Low
	}
	if s.High != nil {
		e.High = *s.High
	}
	return e
}

// warningList keeps the warnings among a run's events.
type warningList struct {
	mu    sync.Mutex
	lines strings.Builder
}

func (*warningList) Note(string)                            {}
func (*warningList) Annotate(string)                        {}
func (*warningList) Progress(func() runner.Progress) func() { return func() {} }

func (w *warningList) Warn(text string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.lines.WriteString("warning: " + text + "\n")
}

func (w *warningList) String() string { return w.lines.String() }
