package openai

import (
	"context"
	"net/http"
	"time"

	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/llm/provider/wire"
)

// ListBatches returns the project's newest batches, but for those that failed validation and so ran nothing.
func (b Batches) ListBatches(ctx context.Context) (listed []llm.ListedBatch, err error) {
	body, err := b.Fetch(ctx, http.MethodGet, "batches?limit=100", nil, nil, "data")
	for _, batch := range body.Get("data").Array() {
		if batch.Get("status").Str != "failed" {
			listed = append(listed, llm.ListedBatch{
				ID: batch.Get("id").Str, Created: time.Unix(batch.Get("created_at").Int(), 0),
				Requests: wire.IntAt(batch, "request_counts.total"),
			})
		}
	}
	return listed, err
}
