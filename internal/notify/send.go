// Package notify sends a result to GitHub, GitLab, Slack, a Prometheus Pushgateway or
// InfluxDB. It reports a failure, and leaves the caller to decide what
// follows. No error holds a token or a webhook's secret path.
package notify

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/interrupt"
	"github.com/assay/assay/internal/report"
	"github.com/assay/assay/internal/retryafter"
	"github.com/assay/assay/internal/secret"
)

const (
	maxAttempts      = 3
	timeout          = 15 * time.Second
	maxRetryDelay    = 30 * time.Second
	maxResponseBytes = 32 << 20
)

var client = &http.Client{Timeout: timeout, CheckRedirect: func(next *http.Request, earlier []*http.Request) error {
	if next.URL.Host != earlier[0].URL.Host {
		next.Header.Del(gitLabTokenHeader) // Go does this itself only for Authorization.
	}
	if len(earlier) >= 10 {
		return errors.New("there are too many redirects")
	}
	return nil
}}

// request is one HTTP call. secret is removed from whatever the server says.
type request struct {
	method, url string
	header      http.Header
	body        []byte
	secret      string
	// webhook is set if the path of url is a password.
	webhook bool
}

// httpError is a response whose status is not 2xx.
type httpError struct {
	status  int
	message string
}

func (e *httpError) Error() string {
	return strings.TrimSuffix(fmt.Sprintf("%d %s: %s", e.status, http.StatusText(e.status), e.message), ": ")
}

// statusOf returns the status of an httpError, and 0 for any other error.
func statusOf(err error) int {
	if failed, ok := errors.AsType[*httpError](err); ok {
		return failed.status
	}
	return 0
}

// send makes the request. It retries after a 429, and after a 5xx unless it is a POST, which might then take effect twice.
func (r request) send(ctx context.Context) ([]byte, http.Header, error) {
	for attempt := 1; ; attempt++ {
		body, header, err := r.sendOnce(ctx)
		failed, ok := errors.AsType[*httpError](err)
		retryable := ok && (failed.status == http.StatusTooManyRequests || failed.status >= 500 && r.method != http.MethodPost)
		wait, given := retryafter.Parse(header)
		if !given {
			wait = time.Duration(attempt) * time.Second
		}
		if !retryable || attempt == maxAttempts || wait > maxRetryDelay {
			return body, header, err
		}
		if err := interrupt.Sleep(ctx, wait); err != nil {
			return nil, nil, err
		}
	}
}

func (r request) sendOnce(ctx context.Context) ([]byte, http.Header, error) {
	call, err := http.NewRequestWithContext(ctx, r.method, r.url, bytes.NewReader(r.body))
	if err != nil {
		return nil, nil, secret.WithoutURL(err)
	}
	call.Header = r.header
	response, err := client.Do(call)
	if err != nil {
		return nil, nil, secret.WithoutURL(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxResponseBytes))
	if response.StatusCode/100 != 2 {
		err = &httpError{response.StatusCode, r.excerpt(string(body))}
	}
	return body, response.Header, err
}

// excerpt gives the start of what a server answered, without the request's credentials.
func (r request) excerpt(text string) string {
	var sent secret.Set
	if address, err := url.Parse(r.url); err == nil {
		sent.AddURL(address)
	}
	if r.webhook {
		sent.AddWebhook(r.url)
	}
	sent.AddCredential(r.header.Get("Authorization"))
	sent.AddCredential(r.secret)
	if text = sent.MaskMessage(text); len(r.secret) > 1 {
		text = strings.ReplaceAll(text, r.secret, secret.Mask) // The set ignores a short secret.
	}
	return eval.Clip(report.OneLine(strings.TrimSpace(text)), 300)
}

// Webhook posts payload as JSON.
func Webhook(ctx context.Context, address string, payload any) error {
	body, err := json.Marshal(payload)
	if err != nil {
		return err
	}
	call := request{method: http.MethodPost, url: address, header: http.Header{"Content-Type": {"application/json"}}, body: body}
	if parsed, err := url.Parse(address); err == nil {
		call.secret, call.webhook = parsed.RequestURI(), true
	}
	_, _, err = call.send(ctx)
	return err
}
