package metric

import "github.com/assay/assay/internal/eval"

// PrefixNames puts the main value's name before the names of the other values, so that a second rouge named stemmed reports
// stemmed_rouge_1.
func (b *Built) PrefixNames() {
	for i := 1; i < len(b.Definitions); i++ {
		b.Definitions[i].Name = b.Name() + "_" + b.Definitions[i].Name
	}
}

// NewAggregate starts the metric's own aggregate, which reports under the
// values' final names. It returns nil unless the metric is an Aggregator.
func (b *Built) NewAggregate() Aggregate {
	aggregator, ok := b.Metric.(Aggregator)
	if !ok {
		return nil
	}
	return prefixedAggregate{Aggregate: aggregator.NewAggregate(), built: b}
}

// prefixedAggregate wraps a metric's aggregate. While Finish runs, the summary uses the metric's own names in place of the prefixed
// ones.
type prefixedAggregate struct {
	Aggregate
	built *Built
}

func (p prefixedAggregate) Finish(summary *eval.Summary) {
	p.swapNames(summary)
	p.Aggregate.Finish(summary)
	p.swapNames(summary)
}

func (p prefixedAggregate) swapNames(summary *eval.Summary) {
	for i, original := range p.built.Metric.Values() {
		if final := p.built.Definitions[i]; !final.Main && final.Name != original.Name {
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
