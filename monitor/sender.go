package monitor

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"strconv"
	"time"
)

const (
	maxAttempts     = 9 // the delays between them add up to about a minute
	firstRetryDelay = 500 * time.Millisecond
	maxRetryDelay   = 30 * time.Second
	requestTimeout  = 10 * time.Second
)

// sender posts batches. Only the client's one goroutine uses it.
type sender struct {
	url       string
	token     string
	transport http.RoundTripper
	logger    *slog.Logger
	closing   chan struct{} // closed by Close

	gaveUp bool // a batch could not be delivered during Close, so no other is tried
	warned time.Time
}

// httpError is a response whose status is not 2xx.
type httpError struct {
	status     int
	retryAfter time.Duration
	body       []byte
}

func (r *httpError) Error() string {
	return fmt.Sprintf("the server answered %d: %s", r.status, bytes.TrimSpace(r.body))
}

func (r *httpError) temporary() bool {
	return r.status == http.StatusRequestTimeout || r.status == http.StatusTooManyRequests || r.status >= 500
}

// deliver returns how many events of the batch the server acknowledged.
func (s *sender) deliver(ctx context.Context, batch []Event) int {
	if s.gaveUp {
		return 0
	}
	body, err := encode(batch)
	if err == nil {
		err = s.retry(ctx, body)
	}
	if err == nil {
		return len(batch)
	}
	if r, ok := errors.AsType[*httpError](err); ok && (r.status == http.StatusBadRequest || r.status == http.StatusRequestEntityTooLarge) {
		// One bad or huge event must not take its neighbours with it.
		if half := len(batch) / 2; half > 0 {
			return s.deliver(ctx, batch[:half]) + s.deliver(ctx, batch[half:])
		}
	} else {
		s.gaveUp = s.isClosing()
	}
	s.warn(err)
	return 0
}

// retry may send a body twice, which is safe: the server scores an id once.
func (s *sender) retry(ctx context.Context, body []byte) error {
	for attempt := 1; ; attempt++ {
		closing := s.isClosing()
		err := s.post(ctx, body)
		if err == nil || attempt == maxAttempts {
			return err
		}
		delay := min(firstRetryDelay<<(attempt-1), maxRetryDelay)
		delay -= rand.N(delay / 2) //nolint:gosec // Jitter keeps replicas out of step.
		switch r, refused := errors.AsType[*httpError](err); {
		case refused && r.temporary():
			delay = max(delay, min(r.retryAfter, maxRetryDelay))
		case refused || closing:
			return err
		}
		interrupt := s.closing
		if closing {
			interrupt = nil
		}
		select {
		case <-time.After(delay):
		case <-interrupt:
		case <-ctx.Done():
			return err
		}
	}
}

func (s *sender) post(ctx context.Context, body []byte) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, s.url, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	if s.token != "" {
		request.Header.Set("Authorization", "Bearer "+s.token)
	}
	// A redirect to a sign-in page would otherwise end in 200 and look like a delivery.
	client := http.Client{Transport: s.transport, CheckRedirect: func(*http.Request, []*http.Request) error {
		return http.ErrUseLastResponse
	}}
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(io.LimitReader(response.Body, 512))
	if response.StatusCode/100 == 2 {
		return nil
	}
	seconds, _ := strconv.ParseUint(response.Header.Get("Retry-After"), 10, 32)
	return &httpError{response.StatusCode, time.Duration(seconds) * time.Second, text} //nolint:gosec // 32 bits of seconds fit.
}

func (s *sender) isClosing() bool {
	select {
	case <-s.closing:
		return true
	default:
		return false
	}
}

func (s *sender) warn(cause error) {
	if time.Since(s.warned) >= time.Minute {
		s.warned = time.Now()
		cmp.Or(s.logger, slog.Default()).Warn("assay monitor is dropping events", "cause", cause)
	}
}
