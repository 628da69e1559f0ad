package production

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/secret"
)

// FetchSamples gets /v1/samples from the server at base. The error is a problem.Problem if the address, the token or the query is wrong.
func FetchSamples(ctx context.Context, base, token string, query url.Values) (SamplePage, error) {
	const fixAddress = "give the address of a running assay serve, such as http://127.0.0.1:8470"
	address, ok := eval.ParseHTTPURL(base)
	if !ok {
		return SamplePage{}, problem.New("--from is not an http or https URL", fixAddress)
	}
	address = address.JoinPath("v1", "samples")
	address.RawQuery = query.Encode()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return SamplePage{}, err
	}
	var sent secret.Set
	sent.AddURL(address)
	if sent.AddCredential(token); token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := (&http.Client{Timeout: time.Minute}).Do(request)
	if err != nil {
		unreachable := problem.New("cannot reach the server: "+sent.MaskMessage(err.Error()), fixAddress)
		return SamplePage{}, cmp.Or[error](ctx.Err(), unreachable)
	}
	defer response.Body.Close()
	var body struct {
		SamplePage
		Error string `json:"error"`
	}
	decoder := json.NewDecoder(response.Body)
	decoder.UseNumber()
	switch err = decoder.Decode(&body); {
	case response.StatusCode == http.StatusUnauthorized:
		return SamplePage{}, problem.New(address.Host+" needs its token", "set ASSAY_TOKEN to the server's token")
	case response.StatusCode >= http.StatusInternalServerError:
		return SamplePage{}, fmt.Errorf("%s answered %s %s", address.Host, response.Status, sent.MaskMessage(body.Error))
	case body.Error != "":
		return SamplePage{}, problem.Problem{Cause: sent.MaskMessage(body.Error)}
	case err != nil || body.Samples == nil:
		cause := fmt.Sprintf("%s answered %s, with no samples", address.Host, response.Status)
		return SamplePage{}, problem.New(cause, fixAddress)
	}
	return body.SamplePage, nil
}
