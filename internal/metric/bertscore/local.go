package bertscore

import (
	"context"
	"fmt"
	"runtime"
	"sync/atomic"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/metric"
	"github.com/assay/assay/internal/metric/text"
)

// localScorer is a metric that compares texts with a model that runs in this process. For each value, a sample gets the best
// result over its references.
type localScorer struct {
	name      string
	reference text.Reference
	values    []eval.Definition
	embedder  *embedder
	// prepare, if not nil, runs before samples are scored, with the model loaded.
	prepare func() error
	// compare returns the values for an output and a reference, neither of which is blank.
	compare func(output, reference *embedding) []float64

	scored, truncated atomic.Int64
}

func (m *localScorer) Values() []eval.Definition { return m.values }

func (m *localScorer) Needs(*eval.Case) metric.Needs {
	return metric.Needs{Fields: m.reference.Fields()}
}

// Preflight loads the model, so that a failure comes before any paid call.
func (m *localScorer) Preflight(ctx context.Context, _ int) error { return m.embedder.load(ctx) }

func (m *localScorer) Score(ctx context.Context, in *metric.Input) ([]eval.Score, error) {
	scores, err := m.ScoreAll(ctx, []*metric.Input{in})
	if err != nil {
		return nil, err
	}
	return scores[0], nil
}

// ScoreAll scores samples with their texts batched together.
func (m *localScorer) ScoreAll(ctx context.Context, inputs []*metric.Input) ([][]eval.Score, error) {
	if err := m.embedder.load(ctx); err != nil {
		return nil, &llm.StopError{Err: err} // No sample can be scored without the model, so the run stops.
	}
	if m.prepare != nil {
		if err := m.prepare(); err != nil {
			return nil, err
		}
	}
	best := make([]bestScore, len(inputs))
	// A batch is large enough to keep every core busy, and bounds the vectors in memory.
	batchTokens := max(4096, 800*runtime.GOMAXPROCS(0))
	b := batch{localScorer: m, texts: map[textKey]*embedding{}}
	for i, in := range inputs {
		for _, reference := range m.reference.Answers(in.Case) {
			b.pairs = append(b.pairs, pair{b.add(in.Text), b.add(reference), &best[i]})
			if b.tokens < batchTokens {
				continue
			}
			if err := b.flush(ctx); err != nil {
				return nil, err
			}
		}
	}
	if err := b.flush(ctx); err != nil {
		return nil, err
	}
	scores := make([][]eval.Score, len(inputs))
	for i, o := range best {
		scores[i] = o.scores(len(m.values))
		m.scored.Add(1)
		if o.truncated {
			m.truncated.Add(1)
		}
	}
	return scores, nil
}

// Warnings reports how many samples had a text that was truncated.
func (m *localScorer) Warnings() []string {
	truncated := m.truncated.Load()
	if truncated == 0 {
		return nil
	}
	return []string{fmt.Sprintf("%s: %d of %d samples had a text longer than the %d tokens that %s reads; only its start was compared",
		m.name, truncated, m.scored.Load(), m.embedder.model.MaxTokens, m.embedder.source.name)}
}
