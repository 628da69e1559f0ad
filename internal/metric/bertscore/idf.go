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

// idfScorer is BERTScore with each token weighted by its inverse document frequency. For a token that is in n of the N
// references, that is log((N+1) / (n+1)).
type idfScorer struct {
	*localScorer

	// Observe gets the references before the tokenizer is loaded, so they wait in a temporary file. That keeps a large
	// dataset out of memory.
	tempFile *os.File
	writer   *gob.Encoder
	err      error

	documents int
	frequency map[int32]int
}

func newIDFScorer(m *localScorer) *idfScorer {
	s := &idfScorer{localScorer: m, frequency: map[int32]int{}}
	m.prepare = sync.OnceValue(s.countTokens)
	m.compare = func(output, reference *embedding) []float64 {
		return greedyMatch(m.embedder.model.Kernels, output, reference, func(id int32) float64 {
			return math.Log(float64(s.documents+1) / float64(s.frequency[id]+1))
		})
	}
	return s
}

// Observe writes a case's references to the temporary file.
func (s *idfScorer) Observe(c *eval.Case) {
	if s.tempFile == nil && s.err == nil {
		if s.tempFile, s.err = os.CreateTemp("", "assay-idf-"); s.err == nil {
			_ = os.Remove(s.tempFile.Name()) // Except on Windows this works on an open file, so that even a crash leaves nothing.
			s.writer = gob.NewEncoder(s.tempFile)
		}
	}
	for _, reference := range s.reference.Answers(c) {
		if s.err == nil {
			s.err = s.writer.Encode(reference)
			s.documents++
		}
	}
}

// Preflight refuses a run with a single reference, where idf would give every token the weight 0.
func (s *idfScorer) Preflight(ctx context.Context, repeats int) error {
	if s.documents == 1 {
		return problem.AtKey("idf", "idf needs at least two references, and this run has one", "run more cases, or remove idf")
	}
	return s.localScorer.Preflight(ctx, repeats)
}

// countTokens finds in how many references each token occurs.
func (s *idfScorer) countTokens() error {
	if s.err != nil {
		return fmt.Errorf("keeping the references for idf: %w", s.err)
	}
	if s.documents == 0 {
		return errors.New("idf needs a dataset's references, and there are none here: remove idf")
	}
	reader := gob.NewDecoder(io.NewSectionReader(s.tempFile, 0, math.MaxInt64))
	for range s.documents {
		var reference string
		if err := reader.Decode(&reference); err != nil {
			return fmt.Errorf("reading back the references for idf: %w", err)
		}
		ids := s.embedder.tokenize(normalize(reference)).ids
		slices.Sort(ids)
		for _, id := range slices.Compact(ids) {
			s.frequency[id]++
		}
	}
	return nil
}

// Close removes the temporary file.
func (s *idfScorer) Close() error {
	if s.tempFile != nil {
		_ = s.tempFile.Close()
		_ = os.Remove(s.tempFile.Name())
	}
	return nil
}
