package llm

import (
	"context"
	"errors"
	"time"
)

// ErrBatchGone says that the provider no longer has a batch or its results.
var ErrBatchGone = errors.New("the provider no longer has the batch")

// HasBatches reports whether the endpoint has a batch API. Of the clouds, only Azure has one, for OpenAI's models.
func (e Endpoint) HasBatches() bool {
	return (e.API == OpenAI || e.API == Responses) && e.Cloud != Bedrock || e.API == Anthropic && e.Cloud == ""
}

// Batcher is a provider's batch API, for one model. Its errors are of the same
// kinds as an Asker's.
type Batcher interface {
	// BatchLimits returns the most entries, and bytes of entries, that one batch may hold.
	BatchLimits() (entries, bytes int)
	// BatchEntry encodes a request. id is up to 48 letters and digits.
	BatchEntry(id string, request Request) ([]byte, error)
	// BatchKind names what the entries of one batch must have in common, such as their protocol.
	BatchKind(entry []byte) string
	// SubmitBatch starts a batch and returns the provider's id for it.
	SubmitBatch(ctx context.Context, entries [][]byte) (string, error)
	// PollBatch reports on a batch.
	PollBatch(ctx context.Context, batchID string) (BatchState, error)
	// ListBatches returns the account's newest batches, or none if the server does not allow listing them.
	ListBatches(ctx context.Context) ([]ListedBatch, error)
	// BatchResults calls fn with each result of a batch that has ended, in any order. An id may be missing,
	// repeated or unknown. A request that failed with a TransientError is worth retrying.
	BatchResults(ctx context.Context, state BatchState, fn func(id string, reply Reply, failure error) error) error
}

// BatchState is the progress of a batch.
type BatchState struct {
	Ended bool
	// Done counts the requests that have succeeded or failed.
	Done int
	// Files names the results for BatchResults.
	Files []string
	// Failure, if not empty, says why some requests have no result.
	Failure string
	// FailureCode is the provider's code for Failure, if it gives one.
	FailureCode string
}

// ListedBatch is what a provider's list says of a batch.
type ListedBatch struct {
	ID      string
	Created time.Time
	// Requests is 0 if the provider has not counted them yet.
	Requests int
}
