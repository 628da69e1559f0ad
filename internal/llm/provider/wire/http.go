package wire

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"
)

const (
	// MaxReplyBytes bounds one reply, so that a server which never stops cannot fill the memory.
	MaxReplyBytes = 64 << 20
	maxErrorBytes = 1 << 20
)

// HTTPError is a response that holds no reply. Its body may echo a key, so Error leaves it out.
type HTTPError struct {
	Status int
	Header http.Header
	Body   string
	// MidStream marks an error that came after part of the reply. Status is what an unstreamed call would have got.
	MidStream bool
}

// Error gives the status.
func (e *HTTPError) Error() string { return fmt.Sprintf("HTTP %d", e.Status) }

// Connection sends requests to a host.
type Connection struct {
	// BaseURL ends with a slash. Query is what the user's base URL had after its "?", such as an API version.
	BaseURL, Query string
	// Header goes with every request, and is not to be changed. It asks for JSON.
	Header http.Header
	// Transport adds the credentials that Header cannot hold, because they expire or depend on the request.
	Transport http.RoundTripper
}

// Send makes a request. Any status but success is an HTTPError, so no redirect can take a key to another host.
// header replaces entries of the connection's, and may be nil.
func (c *Connection) Send(ctx context.Context, method, path string, header http.Header, body []byte) (*http.Response, error) {
	address := c.BaseURL + path
	if c.Query != "" {
		separator := "?"
		if strings.Contains(path, "?") {
			separator = "&"
		}
		address += separator + c.Query
	}
	request, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	if request.Header = c.Header; header != nil {
		request.Header = c.Header.Clone()
		maps.Copy(request.Header, header)
	}
	response, err := c.Transport.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode >= http.StatusMultipleChoices {
		defer response.Body.Close()
		body, _ := io.ReadAll(io.LimitReader(response.Body, maxErrorBytes))
		return nil, &HTTPError{Status: response.StatusCode, Header: response.Header, Body: string(body)}
	}
	// A batch's results, which come by GET, may have any length, and are read line by line.
	if method == http.MethodPost {
		response.Body = http.MaxBytesReader(nil, response.Body, MaxReplyBytes)
	}
	return response, nil
}

// Fetch is Send for a response that is a JSON object with the given member.
func (c *Connection) Fetch(ctx context.Context, method, path string, header http.Header, body []byte, member string) (gjson.Result, error) {
	response, err := c.Send(ctx, method, path, header, body)
	if err != nil {
		return gjson.Result{}, err
	}
	defer response.Body.Close()
	object, err := ReadJSON(response.Body)
	if err != nil {
		return object, err
	}
	return object, RequireMember(object, member)
}

// ReadJSON reads the body of a successful response.
func ReadJSON(body io.Reader) (gjson.Result, error) {
	data, err := io.ReadAll(body)
	if err != nil {
		return gjson.Result{}, err
	}
	text := string(data)
	if !gjson.Valid(text) {
		return gjson.Result{}, &HTTPError{Status: http.StatusOK, Body: text}
	}
	return gjson.Parse(text), nil
}

// EachLine downloads JSON Lines and calls fn with each row. A row that is not
// JSON is skipped, which leaves its request without a result.
func (c *Connection) EachLine(ctx context.Context, path, accept string, fn func(gjson.Result) error) error {
	response, err := c.Send(ctx, http.MethodGet, path, http.Header{"Accept": {accept}}, nil)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	lines := bufio.NewScanner(response.Body)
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
