// Package metric defines what a metric is. Each family of metrics is a subpackage that lists its types, and the registry
// subpackage gathers those lists. Reports, the gate and the monitor know a metric only by its eval.Definition values.
package metric

import (
	"context"

	"github.com/tidwall/gjson"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/problem"
)

// Metric scores samples. It is safe for concurrent use, and starts nothing
// costly (a process, a download) before its first sample.
type Metric interface {
	// Values describes what the metric reports, the main value first. Type and
	// Main are filled in by Build.
	Values() []eval.Definition
	// Needs says what the metric requires to score this case.
	Needs(c *eval.Case) Needs
	// Score returns one score for each value that is not AggregateOnly, in the order of Values; Built fills in their names.
	// An error marks them all as errored, unless llm.MustPropagate says that scoring must stop.
	Score(ctx context.Context, in *Input) ([]eval.Score, error)
}

// Needs is what a metric requires to score one case.
type Needs struct {
	// Fields must be in the case. A run refuses a case that lacks one; the monitor skips the metric.
	Fields []string
	// Reads is what else the metric reads of the case. A bookkeeping field, such as notes, counts as part of the case's
	// content when it is listed here or in Fields.
	Reads eval.Reads
	// Hidden names the fields that would reveal the answer, such as relevant. The target never sees them.
	Hidden []string
	// Context means that the case or the target must supply context.
	Context bool
	// Judge means that a model judges the sample. Such a metric runs after the required metrics, and --no-judge skips it.
	Judge bool
	// Models names every model that may be called, judge or not.
	Models []string
	// Scores names the other values that Score reads from Input.Earlier.
	Scores []string
	// Problems are the other mistakes in this case that can be found before any call.
	Problems problem.List
}

// Input is a sample, and what a metric may use to score it.
type Input struct {
	*eval.Sample
	// Asker calls models. Each request must carry the sample's repeat number and its Fresh flag.
	Asker llm.Asker
	// Earlier holds the sample's scores so far. A judge finds there the scores of all metrics that need no judge.
	Earlier *eval.Result
	// Unfiltered makes a judge score the sample even if its prefilter would skip it.
	Unfiltered bool
	// ReportSaved, if not nil, is called with each request that a prefilter or a cascade saved.
	ReportSaved func(by eval.SavingKind, request llm.Request)
}

// Observer is a metric that reads the whole dataset first. Observe gets every case once, in order, before any Score. The
// monitor never calls it.
type Observer interface {
	Observe(c *eval.Case)
}

// SliceScorer is a metric that is faster on many samples at once. ScoreAll
// returns what Score would for each; only one call runs at a time.
type SliceScorer interface {
	ScoreAll(ctx context.Context, inputs []*Input) ([][]eval.Score, error)
}

// Transformer is a metric whose code can also turn an output into the value that other metrics score.
type Transformer interface {
	Transform(ctx context.Context, in *Input) (gjson.Result, error)
}

// TransformFailure is the error of a Transformer that ran, and could make nothing of the output. Such an output is wrong.
type TransformFailure string

func (f TransformFailure) Error() string { return string(f) }

// Preflighter is a metric that can find out before the first paid call that it cannot work: there is no sandbox or
// interpreter, or there are too few repeats. The error is a problem.Problem. A dry run does not call it.
type Preflighter interface {
	Preflight(ctx context.Context, repeats int) error
}

// Repeater is a metric with values, such as pass_at_5, that need several repeats of each case.
type Repeater interface {
	// RepeatsNeeded returns the fewest repeats that the named value needs.
	RepeatsNeeded(value string) int
}

// Planner is a metric that calls models and can list those calls for an
// estimate. in.Asker is nil, and in.Earlier is nil too if the output is unknown.
type Planner interface {
	Plan(in *Input) []llm.PlannedCall
}

// Aggregator is a metric with more to report than the mean of each value.
type Aggregator interface {
	// NewAggregate starts an aggregate over the run, or over one tag or difficulty.
	NewAggregate() Aggregate
}

// Aggregate builds part of a summary from one case at a time.
type Aggregate interface {
	// Add takes the results of all repeats of one case, including those that failed.
	Add(c *eval.Case, results []eval.Result)
	// Finish adds to or corrects a summary that already holds the plain means and counts.
	Finish(summary *eval.Summary)
}

// Warner is a metric with something to tell the user once the run is over,
// such as texts that it had to truncate.
type Warner interface {
	Warnings() []string
}
