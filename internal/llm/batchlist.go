package llm

import (
	"context"
	"time"
)

// BatchLister is a Batcher that can list the account's newest batches. It lists none if the server does not allow that.
type BatchLister interface {
	ListBatches(ctx context.Context) ([]ListedBatch, error)
}

// ListedBatch is what a provider's list says of a batch.
type ListedBatch struct {
	ID      string
	Created time.Time
	// Requests is 0 if the provider has not counted them yet.
	Requests int
}
