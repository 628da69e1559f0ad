package anthropic

import (
	"bytes"
	"context"
	"net/http"
	"net/url"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/llm/provider/wire"
)

const batchesPath = "messages/batches"

// Batches is the Message Batches API.
type Batches struct{ *wire.Connection }

// BatchLimits returns the limits of one batch, with room left for the JSON around the entries.
func (Batches) BatchLimits() (entries, size int) { return 100_000, 255_000_000 }

// BatchEntry returns one member of a batch's requests.
func (Batches) BatchEntry(id, _ string, body any) ([]byte, error) {
	return wire.Marshal(wire.Object{"custom_id": id, "params": body})
}

// BatchKind is the same for every entry.
func (Batches) BatchKind([]byte) string { return "" }

// SubmitBatch starts a batch.
func (b Batches) SubmitBatch(ctx context.Context, entries [][]byte) (string, error) {
	request := slices.Concat([]byte(`{"requests":[`), bytes.Join(entries, []byte(",")), []byte("]}"))
	body, err := b.Fetch(ctx, http.MethodPost, batchesPath, nil, request, "id")
	return body.Get("id").String(), err
}

// PollBatch reports on a batch.
func (b Batches) PollBatch(ctx context.Context, batchID string) (llm.BatchState, error) {
	path := batchesPath + "/" + url.PathEscape(batchID)
	body, err := b.Fetch(ctx, http.MethodGet, path, nil, nil, "processing_status")
	state := llm.BatchState{Ended: body.Get("processing_status").Str == "ended", Files: []string{path + "/results"}}
	for _, outcome := range []string{"succeeded", "errored", "canceled", "expired"} {
		state.Done += wire.IntAt(body, "request_counts."+outcome)
	}
	return state, err
}

// BatchResults reads a batch's results.
func (b Batches) BatchResults(ctx context.Context, state llm.BatchState, fn func(string, llm.Reply, error) error) error {
	return b.EachLine(ctx, state.Files[0], "application/x-jsonl", func(row gjson.Result) error {
		r, failure := decodeBatchResult(row.Get("result"))
		return fn(row.Get("custom_id").Str, r, failure)
	})
}

func decodeBatchResult(outcome gjson.Result) (llm.Reply, error) {
	switch outcome.Get("type").Str {
	case "succeeded":
		return Messages{}.Decode(outcome.Get("message"))
	case "expired":
		return llm.Reply{}, wire.ErrExpired
	case "canceled":
		return llm.Reply{}, &wire.HTTPError{Status: http.StatusGone, Body: "the batch was cancelled"}
	}
	failure := outcome.Get("error")
	return llm.Reply{}, &wire.HTTPError{Status: errorStatus(failure), Body: failure.Raw}
}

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
