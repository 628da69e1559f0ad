package anthropic

import (
	"bytes"
	"cmp"
	"context"
	"net/http"
	"net/url"
	"slices"

	"github.com/anthropics/anthropic-sdk-go/v2/option"
	"github.com/tidwall/gjson"

	"github.com/assay/assay/internal/model"
	"github.com/assay/assay/internal/model/provider/wire"
)

const batchesPath = "v1/messages/batches"

// BatchLimits returns the limits of one batch, less room for what joins the entries.
func (c *Client) BatchLimits() (entries, size int) { return 100_000, 255_000_000 }

// BatchEntry returns one member of a batch's requests.
func (c *Client) BatchEntry(id string, r model.Request) ([]byte, error) {
	return wire.Marshal(wire.Object{"custom_id": id, "params": c.chat(&r)})
}

// SubmitBatch starts a batch.
func (c *Client) SubmitBatch(ctx context.Context, entries [][]byte) (string, error) {
	body, err := c.call(ctx, http.MethodPost, batchesPath, slices.Concat([]byte(`{"requests":[`), bytes.Join(entries, []byte(",")), []byte("]}")), "id")
	return body.Get("id").String(), err
}

// PollBatch reports on a batch.
func (c *Client) PollBatch(ctx context.Context, batchID string) (model.BatchState, error) {
	path := batchesPath + "/" + url.PathEscape(batchID)
	body, err := c.call(ctx, http.MethodGet, path, nil, "processing_status")
	state := model.BatchState{Ended: body.Get("processing_status").Str == "ended", Files: []string{path + "/results"}}
	for _, outcome := range []string{"succeeded", "errored", "canceled", "expired"} {
		state.Done += int(body.Get("request_counts." + outcome).Int())
	}
	return state, err
}

// BatchResults reads a batch's results.
func (c *Client) BatchResults(ctx context.Context, state model.BatchState, fn func(string, model.Reply, error) error) error {
	var response *http.Response
	if err := c.execute(ctx, http.MethodGet, state.Files[0], nil, &response, option.WithHeader("Accept", "application/x-jsonl")); err != nil {
		return err
	}
	return wire.EachLine(response.Body, func(row gjson.Result) error {
		result := row.Get("result")
		return fn(row.Get("custom_id").Str, reply(result.Get("message")), failure(result))
	})
}

// failure gives an errored result the status that a live call would have had.
func failure(result gjson.Result) error {
	switch result.Get("type").Str {
	case "succeeded":
		return wire.Expect(result.Get("message"), "content")
	case "expired":
		return wire.ErrExpired
	case "canceled":
		return &wire.Refusal{Status: http.StatusGone, Body: "the batch was cancelled"}
	}
	status := map[string]int{
		"authentication_error": http.StatusUnauthorized, "billing_error": http.StatusPaymentRequired, "permission_error": http.StatusForbidden,
		"not_found_error": http.StatusNotFound, "rate_limit_error": http.StatusTooManyRequests,
		"api_error": http.StatusInternalServerError, "timeout_error": http.StatusGatewayTimeout, "overloaded_error": 529,
	}[result.Get("error.error.type").Str]
	return &wire.Refusal{Status: cmp.Or(status, http.StatusBadRequest), Body: result.Get("error").Raw}
}
