// Package metric defines what a metric is. Each family is a subpackage that
// lists its types, and the registry subpackage gathers those lists. Reports,
// the gate and the monitor know a metric only by its definitions.
package metric

import (
	"context"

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
	// Needs says what scoring this case takes.
	Needs(c *eval.Case) Needs
	// Score returns one score for each value that is not AggregateOnly, in the
	// order of Values; Build fills in their names. An error marks them all as
	// errored, unless llm.Halts says that it ends the pass.
	Score(ctx context.Context, in *Input) ([]eval.Score, error)
}

// Needs is what a metric takes to score one case.
type Needs struct {
	// Fields must be in the case. A run refuses a case that lacks one; the monitor skips the metric.
	Fields []string
	// Reads is what else of the case is read. Bookkeeping among these and Fields counts as the case's content.
	Reads eval.Reads
	// Context means that the case or the target must supply context.
	Context bool
	// Judge means that a model judges the sample. Such a score waits for the
	// required checks, and --no-judge skips it.
	Judge bool
	// Models names every model that may be called, judge or not.
	Models []string
	// Scores names the other values that Score reads from Input.Earlier.
	Scores []string
	// Problems are the other faults of this case that can be known before any call.
	Problems problem.List
}

// Input is a sample and the means to score it.
type Input struct {
	*eval.Sample
	// Asker reaches models. A request carries the sample's Draw and Fresh.
	Asker llm.Asker
	// Earlier holds the scores so far: for a judge, all that need no judge.
	Earlier *eval.Result
	// Unfiltered asks for a verdict even where a prefilter would leave the case out.
	Unfiltered bool
	// Spared, if not nil, is told of a call that a prefilter or cascade made needless.
	Spared func(by eval.Means, request llm.Request)
}

// Observer is a metric that looks over the dataset first. It is shown every
// case once, in order, before any Score. The monitor shows it none.
type Observer interface {
	Observe(c *eval.Case)
}

// SliceScorer is a metric that is faster on many samples at once. ScoreAll
// returns what Score would for each; only one call runs at a time.
type SliceScorer interface {
	ScoreAll(ctx context.Context, ins []*Input) ([][]eval.Score, error)
}

// Preflighter is a metric that can tell before the first paid call that it
// cannot work: no sandbox, no interpreter, too few repeats. The error is an
// problem.Problem. A dry run does not call it.
type Preflighter interface {
	Preflight(ctx context.Context, repeats int) error
}

// Repeater is a metric with values that exist only given enough draws of each case.
type Repeater interface {
	// RepeatsNeeded returns the least number of draws that the named value takes.
	RepeatsNeeded(value string) int
}

// Planner is a metric that calls models and can list those calls for an
// estimate. in.Asker is nil, and in.Earlier is nil too if the output is unknown.
type Planner interface {
	Plan(in *Input) []llm.Planned
}

// Aggregator is a metric with more to report than the mean of each value.
type Aggregator interface {
	// NewAggregate starts an aggregate over the run, or over one tag or difficulty.
	NewAggregate() Aggregate
}

// Aggregate folds cases into a summary as they stream past.
type Aggregate interface {
	// Add takes one case's draws, failed ones included.
	Add(c *eval.Case, draws []eval.Result)
	// Finish adds to or corrects a summary that already holds the plain means and counts.
	Finish(summary *eval.Summary)
}

// Warner is a metric with something to tell the user once the run is over,
// such as texts that it had to truncate.
type Warner interface {
	Warnings() []string
}
