package anthropic

import (
	"context"
	"net/http"

	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/llm/provider/wire"
)

// ListBatches returns the workspace's newest batches.
func (b Batches) ListBatches(ctx context.Context) (listed []llm.ListedBatch, err error) {
	body, err := b.Fetch(ctx, http.MethodGet, batchesPath+"?limit=100", nil, nil, "data")
	for _, batch := range body.Get("data").Array() {
		one := llm.ListedBatch{ID: batch.Get("id").Str, Created: batch.Get("created_at").Time()}
		for _, state := range []string{"processing", "succeeded", "errored", "canceled", "expired"} {
			one.Requests += wire.IntAt(batch, "request_counts."+state)
		}
		listed = append(listed, one)
	}
	return listed, err
}
