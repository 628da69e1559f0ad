package provider

import (
	"context"
	"net/http"

	"github.com/assay/assay/internal/llm"
)

// ListBatches takes a refusal for an empty list, as from a gateway with no such route or for a key that may not list.
// A wrong key and a passing failure are errors, since a later try may still find the batch.
func (c *batchClient) ListBatches(ctx context.Context) ([]llm.ListedBatch, error) {
	lister, ok := c.batches.(llm.BatchLister)
	if !ok {
		return nil, nil
	}
	ctx, cancel := context.WithTimeout(ctx, c.timeout())
	defer cancel()
	listed, err := lister.ListBatches(ctx)
	switch code := httpStatus(err); {
	case code == 0, code == http.StatusUnauthorized, code == http.StatusTooManyRequests, code > http.StatusNotImplemented:
		return listed, c.classifyBatchError(err)
	}
	return nil, nil
}
