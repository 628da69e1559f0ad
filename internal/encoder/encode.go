package encoder

import (
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/assay/assay/internal/encoder/kernel"
)

// batchTokens is about how many tokens go through the layers together: enough
// to be worth reading the weights for, and few enough to keep every core busy.
const batchTokens = 400

// Encode runs texts, as the tokenizer gave them, through the model on every
// core. It calls visit for each, concurrently, with a row for each token; the
// rows last only until visit returns.
func (m *Model) Encode(ctx context.Context, texts [][]int32, visit func(text int, states kernel.Matrix)) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(cap(m.workspaces))
	start := 0
	for _, end := range batchEnds(texts, cap(m.workspaces)) {
		first, batch := start, texts[start:end]
		group.Go(func() error {
			return m.withWorkspace(ctx, func(w *workspace) error {
				if err := m.forward(ctx, w, batch); err != nil {
					return err
				}
				row := 0
				for i, ids := range batch {
					visit(first+i, w.states.View(row, 0, len(ids), m.hidden))
					row += len(ids)
				}
				return nil
			})
		})
		start = end
	}
	return group.Wait()
}

// batchEnds cuts texts into batches of about equal size, the same number for each core.
func batchEnds(texts [][]int32, cores int) []int {
	total := 0
	for _, ids := range texts {
		total += len(ids)
	}
	batches := cores * (1 + total/(cores*batchTokens))
	var ends []int
	sum, current := 0, 0
	for i, ids := range texts {
		// A text joins the batch that its middle falls in.
		batch := (sum + len(ids)/2) * batches / total
		if i > 0 && batch != current {
			ends = append(ends, i)
		}
		sum, current = sum+len(ids), batch
	}
	if total > 0 {
		ends = append(ends, len(texts))
	}
	return ends
}

// withWorkspace waits for a free core, which also bounds the memory of any number of callers.
func (m *Model) withWorkspace(ctx context.Context, work func(*workspace) error) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case w := <-m.workspaces:
		defer func() { m.workspaces <- w }()
		return work(w)
	}
}
