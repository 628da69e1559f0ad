package openai

import (
	"bytes"
	"cmp"
	"context"
	"mime/multipart"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/llm/provider/wire"
)

// Batches is the batch API, for chat completions and for Responses.
type Batches struct{ *wire.Connection }

// BatchLimits returns the limits of one input file.
func (Batches) BatchLimits() (entries, size int) { return 50_000, 200_000_000 }

// BatchEntry returns one line of the input file.
func (Batches) BatchEntry(id, path string, body any) ([]byte, error) {
	line, err := wire.Marshal(wire.Object{"custom_id": id, "method": http.MethodPost, "url": "/v1/" + path, "body": body})
	return append(line, '\n'), err
}

// BatchKind returns the entry's endpoint, since a batch has only one.
func (Batches) BatchKind(entry []byte) string { return gjson.GetBytes(entry, "url").Str }

// SubmitBatch uploads the entries and starts a batch on them.
func (b Batches) SubmitBatch(ctx context.Context, entries [][]byte) (string, error) {
	// Writing to memory cannot fail.
	var upload bytes.Buffer
	form := multipart.NewWriter(&upload)
	_ = form.WriteField("purpose", "batch")
	content, _ := form.CreateFormFile("file", "assay.jsonl")
	for _, entry := range entries {
		_, _ = content.Write(entry)
	}
	_ = form.Close()
	file, err := b.Fetch(ctx, http.MethodPost, "files", http.Header{"Content-Type": {form.FormDataContentType()}}, upload.Bytes(), "id")
	if err != nil {
		return "", err
	}
	request, err := wire.Marshal(wire.Object{
		"input_file_id": file.Get("id").Str, "endpoint": b.BatchKind(entries[0]), "completion_window": "24h",
	})
	if err != nil {
		return "", err
	}
	batch, err := b.Fetch(ctx, http.MethodPost, "batches", nil, request, "id")
	return batch.Get("id").String(), err
}

// PollBatch reports on a batch.
func (b Batches) PollBatch(ctx context.Context, batchID string) (llm.BatchState, error) {
	batch, err := b.Fetch(ctx, http.MethodGet, "batches/"+url.PathEscape(batchID), nil, nil, "status")
	if err != nil {
		return llm.BatchState{}, err
	}
	state := llm.BatchState{Ended: true, Done: wire.IntAt(batch, "request_counts.completed") + wire.IntAt(batch, "request_counts.failed")}
	switch batch.Get("status").Str {
	case "completed", "expired":
	case "cancelled":
		state.Failure = "it was cancelled"
	case "failed":
		state.Failure, state.FailureCode = cmp.Or(batch.Get("errors.data.0.message").Str, "it failed"), batch.Get("errors.data.0.code").Str
	default:
		state.Ended = false
	}
	for _, member := range []string{"output_file_id", "error_file_id"} {
		if file := batch.Get(member).Str; file != "" {
			state.Files = append(state.Files, file)
		}
	}
	return state, nil
}

// BatchResults reads the output file and the error file.
func (b Batches) BatchResults(ctx context.Context, state llm.BatchState, fn func(string, llm.Reply, error) error) error {
	for _, file := range state.Files {
		if err := b.EachLine(ctx, "files/"+url.PathEscape(file)+"/content", "application/binary", func(row gjson.Result) error {
			r, failure := decodeBatchResult(row)
			return fn(row.Get("custom_id").Str, r, failure)
		}); err != nil {
			return err
		}
	}
	return nil
}

func decodeBatchResult(row gjson.Result) (llm.Reply, error) {
	status, body := int(row.Get("response.status_code").Int()), row.Get("response.body")
	switch {
	case strings.HasSuffix(row.Get("error.code").Str, "expired"):
		return llm.Reply{}, wire.ErrExpired
	case row.Get("error").IsObject():
		return llm.Reply{}, &wire.HTTPError{Status: max(status, http.StatusBadRequest), Body: row.Raw}
	case status >= http.StatusMultipleChoices:
		return llm.Reply{}, &wire.HTTPError{Status: status, Body: body.Raw}
	case body.Get("output").Exists():
		return Responses{}.Decode(body)
	}
	return Chat{}.Decode(body)
}

// ListBatches returns the project's newest batches, except those that failed validation and so ran nothing.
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
