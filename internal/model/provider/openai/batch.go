package openai

import (
	"bytes"
	"cmp"
	"context"
	"net/http"
	"net/url"
	"strings"

	sdk "github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/tidwall/gjson"

	"github.com/assay/assay/internal/model"
	"github.com/assay/assay/internal/model/provider/wire"
)

// BatchLimits returns the limits of one input file.
func (c *Client) BatchLimits() (entries, size int) { return 50_000, 200_000_000 }

// BatchEntry returns one line of the input file.
func (c *Client) BatchEntry(id string, r model.Request) ([]byte, error) {
	line, err := wire.Marshal(wire.Object{"custom_id": id, "method": http.MethodPost, "url": string(sdk.BatchNewParamsEndpointV1ChatCompletions), "body": c.chat(&r)})
	return append(line, '\n'), err
}

// SubmitBatch uploads the entries and starts a batch on them.
func (c *Client) SubmitBatch(ctx context.Context, entries [][]byte) (string, error) {
	file, err := c.call(ctx, http.MethodPost, "files", sdk.FileNewParams{
		File: sdk.File(bytes.NewReader(bytes.Join(entries, nil)), "assay.jsonl", "application/jsonl"), Purpose: sdk.FilePurposeBatch,
	}, "id")
	if err != nil {
		return "", err
	}
	body, err := c.post(ctx, "batches", wire.Object{
		"input_file_id": file.Get("id").Str, "endpoint": string(sdk.BatchNewParamsEndpointV1ChatCompletions), "completion_window": "24h",
	}, "id")
	return body.Get("id").String(), err
}

// PollBatch reports on a batch.
func (c *Client) PollBatch(ctx context.Context, batchID string) (model.BatchState, error) {
	batch, err := c.call(ctx, http.MethodGet, "batches/"+url.PathEscape(batchID), nil, "status")
	if err != nil {
		return model.BatchState{}, err
	}
	state := model.BatchState{Ended: true, Done: int(batch.Get("request_counts.completed").Int() + batch.Get("request_counts.failed").Int())}
	switch sdk.BatchStatus(batch.Get("status").Str) {
	case sdk.BatchStatusCompleted, sdk.BatchStatusExpired:
	case sdk.BatchStatusCancelled:
		state.Failure = "it was cancelled"
	case sdk.BatchStatusFailed:
		state.Failure = cmp.Or(batch.Get("errors.data.0.message").Str, "it failed")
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
func (c *Client) BatchResults(ctx context.Context, state model.BatchState, fn func(string, model.Reply, error) error) error {
	for _, file := range state.Files {
		var response *http.Response
		if err := c.execute(ctx, http.MethodGet, "files/"+url.PathEscape(file)+"/content", nil, &response, option.WithHeader("Accept", "application/binary")); err != nil {
			return err
		}
		if err := wire.EachLine(response.Body, func(row gjson.Result) error {
			r, failure := result(row)
			return fn(row.Get("custom_id").Str, r, failure)
		}); err != nil {
			return err
		}
	}
	return nil
}

func result(row gjson.Result) (model.Reply, error) {
	status, body := int(row.Get("response.status_code").Int()), row.Get("response.body")
	switch {
	case strings.HasSuffix(row.Get("error.code").Str, "expired"):
		return model.Reply{}, wire.ErrExpired
	case row.Get("error").IsObject():
		return model.Reply{}, &wire.Refusal{Status: max(status, http.StatusBadRequest), Body: row.Raw}
	case status >= http.StatusMultipleChoices:
		return model.Reply{}, &wire.Refusal{Status: status, Body: body.Raw}
	}
	if err := wire.Expect(body, "choices.0.message"); err != nil {
		return model.Reply{}, err
	}
	return reply(body)
}
