package bertscore

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"sync"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/problem"
)

// weighted is BERTScore with each token weighted by its inverse document frequency. For a token that is in n of the N
// references, that is log((N+1) / (n+1)).
type weighted struct {
	*local

	// Observe gets the references before the tokenizer is loaded, so they wait in a temporary file. That keeps a large
	// dataset out of memory.
	spool   *os.File
	writer  *gob.Encoder
	failure error

	documents int
	frequency map[int32]int
}

func newWeighted(m *local) *weighted {
	w := &weighted{local: m, frequency: map[int32]int{}}
	m.prepare = sync.OnceValue(w.count)
	m.compare = func(output, reference *embedded) []float64 {
		return match(m.embedder.model.Kernels, output, reference, func(id int32) float64 {
			return math.Log(float64(w.documents+1) / float64(w.frequency[id]+1))
		})
	}
	return w
}

// Observe writes a case's references to the temporary file.
func (w *weighted) Observe(c *eval.Case) {
	if w.spool == nil && w.failure == nil {
		if w.spool, w.failure = os.CreateTemp("", "assay-idf-"); w.failure == nil {
			_ = os.Remove(w.spool.Name()) // Except on Windows this works on an open file, so that even a crash leaves nothing.
			w.writer = gob.NewEncoder(w.spool)
		}
	}
	for _, reference := range w.reference.Answers(c) {
		if w.failure == nil {
			w.failure = w.writer.Encode(reference)
			w.documents++
		}
	}
}

// Preflight refuses a run with a single reference, where idf would give every token the weight 0.
func (w *weighted) Preflight(ctx context.Context, repeats int) error {
	if w.documents == 1 {
		return problem.Problem{Key: "idf", Cause: "idf needs at least two references, and this run has one", Fix: "run more cases, or remove idf"}
	}
	return w.local.Preflight(ctx, repeats)
}

// count finds in how many references each token occurs.
func (w *weighted) count() error {
	if w.failure != nil {
		return fmt.Errorf("keeping the references for idf: %w", w.failure)
	}
	if w.documents == 0 {
		return errors.New("idf needs a dataset's references, and there are none here: remove idf")
	}
	reader := gob.NewDecoder(io.NewSectionReader(w.spool, 0, math.MaxInt64))
	for range w.documents {
		var reference string
		if err := reader.Decode(&reference); err != nil {
			return fmt.Errorf("reading back the references for idf: %w", err)
		}
		ids := w.embedder.tokenize(tidy(reference)).ids
		slices.Sort(ids)
		for _, id := range slices.Compact(ids) {
			w.frequency[id]++
		}
	}
	return nil
}

// Close removes the temporary file.
func (w *weighted) Close() error {
	if w.spool != nil {
		_ = w.spool.Close()
		_ = os.Remove(w.spool.Name())
	}
	return nil
}
