package provider

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/llm/provider/wire"
)

// downloadTimeout bounds the reading of one batch's results.
const downloadTimeout = 30 * time.Minute

// batchAPI is like llm.Batcher, but takes requests that a protocol has already encoded.
type batchAPI interface {
	BatchLimits() (entries, bytes int)
	BatchEntry(id, path string, body any) ([]byte, error)
	BatchKind(entry []byte) string
	SubmitBatch(ctx context.Context, entries [][]byte) (string, error)
	PollBatch(ctx context.Context, batchID string) (llm.BatchState, error)
	ListBatches(ctx context.Context) ([]llm.ListedBatch, error)
	BatchResults(ctx context.Context, state llm.BatchState, fn func(id string, reply llm.Reply, failure error) error) error
}

// batchClient is a client whose API has batches.
type batchClient struct {
	*client
	batchAPI
}

// BatchEntry appends the request's suspect quirks to its id, so that another
// process that reads the result can still tell what was rejected.
func (c *batchClient) BatchEntry(id string, request llm.Request) ([]byte, error) {
	if err := c.checkParams(&request); err != nil {
		return nil, err
	}
	known := quirks(c.quirks.Load())
	// A live call first sends a gateway max_tokens as the user gave it. In a batch, that rejection would waste hours.
	if c.reasoningGPT {
		known |= noMaxTokens
	}
	adapted, api, suspects := c.adaptRequest(request, known, false)
	adapted.Stream, suspects = false, suspects&^noUnstreamed
	path, body, err := c.protocol(api).Encode(&adapted)
	if err != nil {
		return nil, c.errorf("%v", err)
	}
	return c.batchAPI.BatchEntry(fmt.Sprintf("%s-%d", id, suspects), path, body)
}

func (c *batchClient) SubmitBatch(ctx context.Context, entries [][]byte) (string, error) {
	id, err := c.batchAPI.SubmitBatch(ctx, entries)
	switch httpStatus(err) {
	case http.StatusNotFound, http.StatusMethodNotAllowed, http.StatusNotImplemented:
		return "", c.problemError(fmt.Sprintf("the server has no batch API (HTTP %d)", httpStatus(err)), "leave out --batch")
	}
	return id, c.classifyBatchError(err)
}

func (c *batchClient) PollBatch(ctx context.Context, batchID string) (llm.BatchState, error) {
	ctx, cancel := context.WithTimeout(ctx, c.timeout())
	defer cancel()
	state, err := c.batchAPI.PollBatch(ctx, batchID)
	state.Failure = c.host.Secrets.MaskMessage(state.Failure)
	return state, c.classifyBatchError(err)
}

func (c *batchClient) BatchResults(ctx context.Context, state llm.BatchState, fn func(string, llm.Reply, error) error) error {
	ctx, cancel := context.WithTimeout(ctx, downloadTimeout)
	defer cancel()
	var callbackErr error
	var rejected quirks
	err := c.batchAPI.BatchResults(ctx, state, func(id string, reply llm.Reply, failure error) error {
		id, suffix, _ := strings.Cut(id, "-")
		number, _ := strconv.ParseUint(suffix, 10, 32)
		suspects := quirks(number)
		switch quirk := c.rejectedQuirk(failure, suspects); {
		case failure == nil && suspects&noSchema != 0:
			c.acceptsSchema.Store(true)
		case isContentFiltered(failure):
			reply, failure = llm.Reply{Finish: llm.Refused}, nil
		case ambiguousForbidden(failure) != nil: // the key is not the cause, since it submitted the batch
			failure = c.forbiddenError(ambiguousForbidden(failure))
		case quirk != 0:
			rejected |= quirk
			failure = &llm.TransientError{Err: errors.New(c.classifyError(failure, nil).Error())}
		case failure != nil:
			failure = c.classifyError(failure, nil)
		}
		reply.Reasoning = nil // No conversation or tool loop is batched.
		callbackErr = fn(id, c.sanitizeReply(reply), failure)
		return callbackErr
	})
	if c.acceptsSchema.Load() {
		rejected &^= noSchema
	}
	c.quirks.Or(uint32(rejected))
	if callbackErr != nil {
		return callbackErr
	}
	return c.classifyBatchError(err)
}

func (c *batchClient) classifyBatchError(err error) error {
	switch {
	case err == nil:
		return nil
	case httpStatus(err) == http.StatusNotFound:
		return llm.ErrBatchGone
	}
	return c.classifyError(err, nil)
}

// httpStatus returns the HTTP status behind err, or 0.
func httpStatus(err error) int {
	if httpErr, ok := errors.AsType[*wire.HTTPError](err); ok {
		return httpErr.Status
	}
	return 0
}

// ListBatches returns an empty list if the server does not allow listing, as with a gateway that has no such route or a key without
// that permission. A wrong key and a transient failure are errors, since a later attempt may still find the batch.
func (c *batchClient) ListBatches(ctx context.Context) ([]llm.ListedBatch, error) {
	ctx, cancel := context.WithTimeout(ctx, c.timeout())
	defer cancel()
	listed, err := c.batchAPI.ListBatches(ctx)
	switch code := httpStatus(err); {
	case code == 0, code == http.StatusUnauthorized, code == http.StatusTooManyRequests, code > http.StatusNotImplemented:
		return listed, c.classifyBatchError(err)
	}
	return nil, nil
}
