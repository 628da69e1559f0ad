package wire

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"

	"github.com/tidwall/gjson"
)

const (
	// MaxReplyBytes bounds one reply, so that a server which never stops cannot fill the memory.
	MaxReplyBytes   = 64 << 20
	maxRefusalBytes = 1 << 20
	connectTimeout  = 5 * time.Second
)

// Refusal is a response that holds no reply. Its body may echo a key, so Error leaves it out.
type Refusal struct {
	Status int
	Header http.Header
	Body   string
}

// Error gives the status.
func (r *Refusal) Error() string { return fmt.Sprintf("HTTP %d", r.Status) }

// NewHTTPClient returns a client that keeps its connections at any concurrency
// and fails with a Refusal on any status but success. That gives the three SDKs
// one kind of error, and means that no redirect takes a key to another host.
func NewHTTPClient() *http.Client {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.DialContext = (&net.Dialer{Timeout: connectTimeout, KeepAlive: 30 * time.Second}).DialContext
	// Only connections that were once busy can be idle, so no bound is needed.
	transport.MaxIdleConns, transport.MaxIdleConnsPerHost = 0, 1<<20
	return &http.Client{Transport: refusing{transport}}
}

type refusing struct{ next http.RoundTripper }

func (t refusing) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := t.next.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode >= http.StatusMultipleChoices {
		defer response.Body.Close()
		body, _ := io.ReadAll(io.LimitReader(response.Body, maxRefusalBytes))
		return nil, &Refusal{Status: response.StatusCode, Header: response.Header, Body: string(body)}
	}
	// A batch's results, which come by GET, are as long as they need to be and are read by the line.
	if request.Method == http.MethodPost {
		response.Body = http.MaxBytesReader(nil, response.Body, MaxReplyBytes)
	}
	return response, nil
}

// EachLine calls fn with each row of a JSON Lines body, and closes it. A row
// that is not JSON is skipped, which leaves its request without a result.
func EachLine(body io.ReadCloser, fn func(gjson.Result) error) error {
	defer body.Close()
	lines := bufio.NewScanner(body)
	lines.Buffer(nil, MaxReplyBytes)
	for lines.Scan() {
		if line := bytes.TrimSpace(lines.Bytes()); gjson.ValidBytes(line) {
			if err := fn(gjson.ParseBytes(line)); err != nil {
				return err
			}
		}
	}
	return lines.Err()
}

// ErrExpired is the result of a request that its batch did not get to in time.
var ErrExpired = errors.New("the request expired in its batch")
