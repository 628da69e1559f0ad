package target

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/interrupt"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/retryafter"
	"github.com/assay/assay/internal/secret"
	"github.com/assay/assay/internal/subprocess"
)

// A request to a busy service gets up to maxAttempts attempts, unless the service asks for a wait longer than maxRetryWait.
const (
	maxAttempts  = 4
	maxRetryWait = time.Minute
)

// drainTimeout is how long a stream has to close after its last event.
const drainTimeout = 100 * time.Millisecond

// httpReply is a service's answer to one request.
type httpReply struct {
	status  int
	header  http.Header
	body    string
	latency time.Duration
	// stream is set if the body is server-sent events.
	stream *stream
}

// call retries only after a 429 or a 503, since the application may have acted on any other request.
func (s *httpCaller) call(ctx context.Context, call Call, q renderedPrompt) (eval.Output, error) {
	for attempt := 1; ; attempt++ {
		r, err := s.send(ctx, call, q)
		if err != nil {
			return eval.Output{}, err
		}
		wait, asked := retryafter.Parse(r.header)
		if !asked {
			wait = time.Second << (attempt - 1)
		}
		busy := r.status == http.StatusTooManyRequests || r.status == http.StatusServiceUnavailable
		if !busy || attempt == maxAttempts || wait > maxRetryWait {
			return s.parseResponse(r)
		}
		if err := interrupt.Sleep(ctx, wait); err != nil {
			return eval.Output{}, err
		}
	}
}

func (s *httpCaller) send(ctx context.Context, call Call, q renderedPrompt) (httpReply, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, s.timeout, subprocess.TimeoutError(s.timeout))
	defer cancel()
	request, err := s.request(ctx, call, q)
	if err != nil {
		return httpReply{}, err
	}
	began := time.Now()
	response, err := s.client.Do(request)
	if err != nil {
		return httpReply{}, secret.WithoutURL(err)
	}
	defer response.Body.Close()
	r, err := readResponse(response, began)
	if err == nil && r.stream != nil {
		// The connection can be reused only if the body is read to its end, which a service may delay after [DONE].
		defer time.AfterFunc(drainTimeout, cancel).Stop()
		_, _ = io.Copy(io.Discard, response.Body)
	}
	return r, err
}

// readResponse reads a response's body, and times each of its events if it is a stream.
func readResponse(response *http.Response, began time.Time) (r httpReply, err error) {
	r = httpReply{status: response.StatusCode, header: response.Header}
	var received strings.Builder
	body := bufio.NewReader(io.TeeReader(io.LimitReader(response.Body, subprocess.MaxOutput+1), &received))
	declared := strings.HasPrefix(strings.ToLower(r.header.Get("Content-Type")), "text/event-stream")
	if r.status/100 == 2 && (declared || startsLikeStream(body)) {
		r.stream = readStream(body, began)
	} else {
		_, err = io.Copy(io.Discard, body)
	}
	r.body, r.latency = received.String(), time.Since(began)
	if len(r.body) > subprocess.MaxOutput {
		return r, subprocess.ErrOutputTooLarge
	}
	if r.stream != nil {
		if r.stream.scanIgnoredLines(r.body); !r.stream.isRealStream(r.body, declared) {
			r.stream, err = nil, r.stream.readErr
		}
	}
	return r, err
}

func (s *httpCaller) parseResponse(r httpReply) (output eval.Output, err error) {
	if r.status/100 != 2 {
		return eval.Output{}, s.statusError(r)
	}
	s.authenticated.Store(true)
	if r.stream != nil {
		output, err = s.streamOutput(r.stream)
	} else {
		output, err = s.unstreamedOutput(r.body)
	}
	output.LatencyMS = milliseconds(r.latency)
	return output, err
}

func (s *httpCaller) unstreamedOutput(body string) (eval.Output, error) {
	output, err := s.parseOutput(body)
	if err == nil && s.HTTP.Context != "" {
		var found gjson.Result
		found, err = s.valueAt(body, s.HTTP.Context)
		output.Context = readPassages(found)
	}
	if err == nil {
		err = s.readPaths(&output, func(path string) (gjson.Result, error) { return s.valueAt(body, path) })
	}
	return output, err
}

func (s *httpCaller) statusError(r httpReply) error {
	cause := fmt.Sprintf("the target answered %d %s: %s", r.status, http.StatusText(r.status), s.excerpt(r.body))
	switch {
	case r.status/100 == 3:
		location, _, _ := strings.Cut(r.header.Get("Location"), "?")
		return fmt.Errorf("the target redirects to %s; give that as the url", s.excerpt(location))
	case r.status == http.StatusUnauthorized && !s.authenticated.Load():
		return &llm.StopError{Err: problem.AtKey("target.http.headers", cause, "check the credentials in the target's headers")}
	}
	return errors.New(cause)
}

// parseOutput takes the text at the output path. With no path, a reply is read as a function's would be.
func (s *httpCaller) parseOutput(body string) (eval.Output, error) {
	if s.HTTP.Output != "" {
		found, err := s.valueAt(body, s.HTTP.Output)
		if s.HTTP.ToolCalls != "" && gjson.Get(body, toDottedPath(s.HTTP.ToolCalls)).Get("0").Exists() {
			err = nil // An answer that calls tools may have no text.
		}
		return asOutput(found), err
	}
	if s.Convention == eval.Promptfoo && gjson.Valid(body) {
		return asOutput(gjson.Parse(body)), nil
	}
	if answer := gjson.Parse(body); gjson.Valid(body) && (answer.Type == gjson.String || answer.Get("output").Exists()) {
		return readAnswer(answer)
	}
	if s.HTTP.Transcript != "" {
		return eval.Output{}, nil // The transcript gives the text.
	}
	return eval.Output{Text: body}, nil
}

// toDottedPath turns a path written as $.choices[0].text into choices.0.text.
func toDottedPath(path string) string {
	return strings.TrimPrefix(strings.NewReplacer("[*]", ".#", "[", ".", "]", "").Replace(strings.TrimPrefix(path, "$")), ".")
}

// valueAt returns the value at a path in an unstreamed reply.
func (s *httpCaller) valueAt(body, path string) (gjson.Result, error) {
	if !gjson.Valid(body) {
		return gjson.Result{}, fmt.Errorf("the reply is not JSON: %s", s.excerpt(body))
	}
	found := gjson.Get(body, toDottedPath(path))
	if found.Type == gjson.Null {
		return found, fmt.Errorf("the reply has nothing at %q: %s", path, s.excerpt(body))
	}
	return found, nil
}

// excerpt shortens a body for an error. It masks secrets first, so that half of one cannot remain.
func (s *httpCaller) excerpt(body string) string {
	return strings.ToValidUTF8(eval.Clip(strings.TrimSpace(s.secrets.MaskMessage(body)), 300), "")
}
