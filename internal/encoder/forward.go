package encoder

import (
	"context"
	"fmt"
	"math"

	"github.com/assay/assay/internal/encoder/kernel"
)

// workspace is the memory that one core computes in.
type workspace struct {
	// These have a row for each token of a batch.
	states, attended, mixed, inner kernel.Matrix
	// These are for one head of one text.
	scores, head kernel.Matrix
	operand      kernel.Weights
}

// forward leaves the last layer's output in w.states.
func (m *Model) forward(ctx context.Context, w *workspace, batch [][]int32) error {
	if err := m.embed(w, batch); err != nil {
		return err
	}
	for i := range m.layers {
		if err := ctx.Err(); err != nil {
			return err
		}
		l := &m.layers[i]
		kernel.Multiply(&w.inner, w.states, &l.qkv)
		row := 0
		for _, ids := range batch {
			m.attend(w, row, len(ids))
			row += len(ids)
		}
		kernel.Multiply(&w.attended, w.mixed, &l.attentionOutput)
		m.Kernels.AddNorm(w.attended, w.states, l.attentionNorm)
		kernel.Multiply(&w.inner, w.attended, &l.expand)
		m.Kernels.GELU(w.inner)
		kernel.Multiply(&w.states, w.inner, &l.contract)
		m.Kernels.AddNorm(w.states, w.attended, l.outputNorm)
	}
	return nil
}

// embed fills w.states with each token's word embedding plus its position embedding, normalised.
func (m *Model) embed(w *workspace, batch [][]int32) error {
	rows := 0
	for _, ids := range batch {
		rows += len(ids)
	}
	w.states.Reshape(rows, m.hidden)
	w.mixed.Reshape(rows, m.hidden)
	row := 0
	for _, ids := range batch {
		next := m.firstPosition
		for _, id := range ids {
			if id < 0 || int(id) >= m.vocabulary {
				return fmt.Errorf("the tokenizer gives the id %d, and the model has %d tokens: they do not belong together",
					id, m.vocabulary)
			}
			if err := m.wordVectors.Read(w.states.Row(row), int(id)*m.hidden); err != nil {
				return fmt.Errorf("reading %s: %w", WeightsFile, err)
			}
			position := m.pad // RoBERTa does not count a <pad> that a text spells out.
			if int(id) != m.pad {
				position, next = next, next+1
			}
			copy(w.mixed.Row(row), m.positionVectors.Row(position))
			row++
		}
	}
	m.Kernels.AddNorm(w.states, w.mixed, m.embeddingNorm)
	return nil
}

// attend runs self-attention over one text, from its queries, keys and values in
// w.inner to its rows of w.mixed.
func (m *Model) attend(w *workspace, row, tokens int) {
	size := m.hidden / m.heads
	scale := float32(1 / math.Sqrt(float64(size)))
	for column := 0; column < m.hidden; column += size {
		part := func(i int) kernel.Matrix { return w.inner.View(row, i*m.hidden+column, tokens, size) }
		queries, keys, values := part(0), part(1), part(2)
		m.Kernels.PackTransposed(&w.operand, keys, nil)
		kernel.Multiply(&w.scores, queries, &w.operand)
		m.Kernels.Softmax(w.scores, scale)
		m.Kernels.Pack(&w.operand, values)
		kernel.Multiply(&w.head, w.scores, &w.operand)
		w.mixed.View(row, column, tokens, size).CopyFrom(w.head)
	}
}
