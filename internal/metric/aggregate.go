package metric

import (
	"slices"

	"github.com/assay/assay/internal/eval"
)

// NewAggregate starts the aggregate of the metric's own totals and of its trials, which reports under the values' final names. It
// returns nil if the metric has neither.
func (b *Built) NewAggregate() Aggregate {
	a := builtAggregate{built: b}
	if aggregator, ok := b.Metric.(Aggregator); ok {
		a.own = aggregator.NewAggregate()
	}
	if b.trials != nil {
		a.trials = NewTrialAggregate(b.Name(), b.trials, b.Passes)
	}
	if a.own == nil && a.trials == nil {
		return nil
	}
	return a
}

// builtAggregate joins two aggregates, either of which may be nil. The metric's own one sees outputs as the metric did, and while its
// Finish runs, the summary uses the metric's own names in place of the prefixed ones.
type builtAggregate struct {
	own, trials Aggregate
	built       *Built
}

func (a builtAggregate) Add(c *eval.Case, results []eval.Result) {
	if a.trials != nil {
		a.trials.Add(c, results)
	}
	if a.own == nil {
		return
	}
	if extract := a.built.extract; extract != nil {
		results = slices.Clone(results)
		for i := range results {
			results[i].Text, _ = extract(results[i].Text) // With nothing to extract, the answer is empty.
		}
	}
	a.own.Add(c, results)
}

func (a builtAggregate) Finish(summary *eval.Summary) {
	if a.own != nil {
		a.swapNames(summary)
		a.own.Finish(summary)
		a.swapNames(summary)
	}
	if a.trials != nil {
		a.trials.Finish(summary)
	}
}

func (a builtAggregate) swapNames(summary *eval.Summary) {
	for i, original := range a.built.Metric.Values() {
		if final := a.built.Definitions[i]; !final.Main && final.Name != original.Name {
			swapKeys(summary.Metrics, original.Name, final.Name)
			swapKeys(summary.Statistics, original.Name, final.Name)
		}
	}
}

func swapKeys[V any](m map[string]V, a, b string) {
	atA, hasA := m[a]
	atB, hasB := m[b]
	delete(m, a)
	delete(m, b)
	if hasA {
		m[b] = atA
	}
	if hasB {
		m[a] = atB
	}
}
