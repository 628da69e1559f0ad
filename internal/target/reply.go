package target

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/model"
	"github.com/assay/assay/internal/worker"
)

// A busy service is asked this many times, if it wants no longer a wait than longestWait.
const (
	attempts    = 4
	longestWait = time.Minute
)

// reply is a service's answer to one request.
type reply struct {
	status int
	header http.Header
	body   string
	took   time.Duration
}

// call repeats only a request that the service turned away unread, since an application may act on one.
func (s *service) call(ctx context.Context, call Call, q question) (eval.Output, error) {
	for attempt := 1; ; attempt++ {
		r, err := s.send(ctx, call.Case, q)
		if err != nil {
			return eval.Output{}, err
		}
		wait := time.Second << (attempt - 1)
		if seconds, err := strconv.ParseUint(r.header.Get("Retry-After"), 10, 32); err == nil {
			wait = time.Duration(seconds) * time.Second
		}
		busy := r.status == http.StatusTooManyRequests || r.status == http.StatusServiceUnavailable
		if !busy || attempt == attempts || wait > longestWait {
			return s.read(r)
		}
		select {
		case <-ctx.Done():
			return eval.Output{}, ctx.Err()
		case <-time.After(wait):
		}
	}
}

func (s *service) send(ctx context.Context, c *eval.Case, q question) (reply, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, s.timeout, worker.TimedOut(s.timeout))
	defer cancel()
	request, err := s.request(ctx, c, q)
	if err != nil {
		return reply{}, err
	}
	began := time.Now()
	response, err := s.client.Do(request)
	if err != nil {
		return reply{}, withoutURL(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, worker.MaxOutput+1))
	if len(body) > worker.MaxOutput {
		err = worker.ErrFlood
	}
	return reply{status: response.StatusCode, header: response.Header, body: string(body), took: time.Since(began)}, err
}

func (s *service) read(r reply) (eval.Output, error) {
	if r.status/100 != 2 {
		return eval.Output{}, s.refusal(r)
	}
	s.admitted.Store(true)
	output, err := s.output(r.body)
	if err == nil && s.HTTP.Context != "" {
		var found gjson.Result
		found, err = s.at(r.body, s.HTTP.Context)
		output.Context = passages(found)
	}
	output.LatencyMS = milliseconds(r.took)
	return output, err
}

func (s *service) refusal(r reply) error {
	cause := fmt.Sprintf("the target answered %d %s: %s", r.status, http.StatusText(r.status), s.excerpt(r.body))
	switch {
	case r.status/100 == 3:
		location, _, _ := strings.Cut(r.header.Get("Location"), "?")
		return fmt.Errorf("the target redirects to %s; give that as the url", s.excerpt(location))
	case r.status == http.StatusUnauthorized && !s.admitted.Load():
		return &model.Stop{Err: eval.Problem{Key: "target.http.headers", Cause: cause, Fix: "check the credentials in the target's headers"}}
	}
	return errors.New(cause)
}

// output takes the text at the output path. With no path, a reply is read as a function's would be.
func (s *service) output(body string) (eval.Output, error) {
	if s.HTTP.Output != "" {
		found, err := s.at(body, s.HTTP.Output)
		return eval.Output{Text: asText(found)}, err
	}
	if answer := gjson.Parse(body); gjson.Valid(body) && (answer.Type == gjson.String || answer.Get("output").Exists()) {
		return readAnswer(answer)
	}
	return eval.Output{Text: body}, nil
}

// at follows a path, written as choices.0.text or as $.choices[0].text.
func (s *service) at(body, path string) (gjson.Result, error) {
	if !gjson.Valid(body) {
		return gjson.Result{}, fmt.Errorf("the reply is not JSON: %s", s.excerpt(body))
	}
	dotted := strings.NewReplacer("[*]", ".#", "[", ".", "]", "").Replace(strings.TrimPrefix(path, "$"))
	found := gjson.Get(body, strings.TrimPrefix(dotted, "."))
	if found.Type == gjson.Null {
		return found, fmt.Errorf("the reply has nothing at %q: %s", path, s.excerpt(body))
	}
	return found, nil
}

// excerpt hides before it cuts, or half a secret would get through.
func (s *service) excerpt(body string) string {
	const shown = 300
	body = strings.TrimSpace(s.secrets.Message(body))
	if len(body) > shown {
		body = body[:shown] + "…"
	}
	return strings.ToValidUTF8(body, "")
}
