package bertscore

import (
	"context"
	"errors"
	"math"
	"slices"
	"sync"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/metric"
)

// weighted is BERTScore with each token weighed by its inverse document
// frequency among the references: log((N+1) / (n+1)) for one in n of N.
type weighted struct {
	*local

	mutex     sync.Mutex
	documents int
	frequency map[int32]int
	// uncounted holds references seen before the tokenizer was loaded.
	uncounted []string
}

func newWeighted(m *local) *weighted {
	w := &weighted{local: m, frequency: map[int32]int{}}
	m.compare = func(output, reference *embedded) []float64 {
		return match(m.embedder.model.Kernels, output, reference, func(id int32) float64 {
			return math.Log(float64(w.documents+1) / float64(w.frequency[id]+1))
		})
	}
	return w
}

// Observe counts a case's references.
func (w *weighted) Observe(c *eval.Case) {
	w.uncounted = append(w.uncounted, w.reference.Answers(c)...)
	if w.embedder.loaded() {
		w.count()
	}
}

func (w *weighted) count() {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	for _, reference := range w.uncounted {
		ids := w.embedder.tokenize(tidy(reference)).ids
		slices.Sort(ids)
		for _, id := range slices.Compact(ids) {
			w.frequency[id]++
		}
		w.documents++
	}
	w.uncounted = nil
}

// Score scores one sample.
func (w *weighted) Score(ctx context.Context, in *metric.Input) ([]eval.Score, error) {
	return only(w.ScoreAll(ctx, []*metric.Input{in}))
}

// ScoreAll scores samples once every reference is counted.
func (w *weighted) ScoreAll(ctx context.Context, ins []*metric.Input) ([][]eval.Score, error) {
	if err := w.ready(ctx); err != nil {
		return nil, err
	}
	if w.count(); w.documents == 0 {
		return nil, errors.New("idf needs a dataset's references, and there are none here: remove idf")
	}
	return w.local.ScoreAll(ctx, ins)
}
