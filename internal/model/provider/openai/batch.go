package openai

import (
	"bytes"
	"context"
	"net/http"
	"strings"

	sdk "github.com/openai/openai-go/v3"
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
	file, err := c.sdk.Files.New(ctx, sdk.FileNewParams{
		File: sdk.File(bytes.NewReader(bytes.Join(entries, nil)), "assay.jsonl", "application/jsonl"), Purpose: sdk.FilePurposeBatch,
	})
	if err != nil {
		return "", err
	}
	body, err := c.post(ctx, "batches", wire.Object{
		"input_file_id": file.ID, "endpoint": string(sdk.BatchNewParamsEndpointV1ChatCompletions), "completion_window": "24h",
	}, "id")
	return body.Get("id").String(), err
}

// PollBatch reports on a batch.
func (c *Client) PollBatch(ctx context.Context, batchID string) (model.BatchState, error) {
	batch, err := c.sdk.Batches.Get(ctx, batchID)
	if err != nil {
		return model.BatchState{}, err
	}
	state := model.BatchState{Ended: true, Done: int(batch.RequestCounts.Completed + batch.RequestCounts.Failed)}
	switch batch.Status {
	case sdk.BatchStatusCompleted, sdk.BatchStatusExpired:
	case sdk.BatchStatusCancelled:
		state.Failure = "it was cancelled"
	case sdk.BatchStatusFailed:
		state.Failure = "it failed"
		if len(batch.Errors.Data) > 0 {
			state.Failure = batch.Errors.Data[0].Message
		}
	default:
		state.Ended = false
	}
	for _, file := range []string{batch.OutputFileID, batch.ErrorFileID} {
		if file != "" {
			state.Files = append(state.Files, file)
		}
	}
	return state, nil
}

// BatchResults reads the output file and the error file.
func (c *Client) BatchResults(ctx context.Context, state model.BatchState, fn func(string, model.Reply, error) error) error {
	for _, file := range state.Files {
		response, err := c.sdk.Files.Content(ctx, file) //nolint:bodyclose // EachLine closes it
		if err != nil {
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
