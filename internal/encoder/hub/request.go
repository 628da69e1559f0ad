package hub

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/assay/assay/internal/interrupt"
	"github.com/assay/assay/internal/retryafter"
)

// maxAttempts is how many times in a row a request may fail without progress.
const maxAttempts = 4

// maxWait is the longest Retry-After that the client waits for. The hub counts requests in windows of five minutes.
const maxWait = 6 * time.Minute

var errNoFile = errors.New("the hub has no such file")

// ErrNoModel says that the hub does not know a name, or does not show it to this user.
var ErrNoModel = errors.New("there is no such model or revision, or it needs HF_TOKEN")

// UnreachableError is a failure of the network or the server, which a retry may fix.
type UnreachableError struct{ error }

// retryAfterError is an error response that says how long to wait.
type retryAfterError struct {
	status string
	wait   time.Duration
	// anonymous marks a rate limit on requests with no token, which everyone at this IP address shares.
	anonymous bool
}

func (e retryAfterError) Error() string {
	text := fmt.Sprintf("the hub answered %s and asks for a wait of %s", e.status, e.wait.Round(time.Second))
	if e.anonymous {
		text += " (set HF_TOKEN for a limit of your own)"
	}
	return text
}

// remoteFile is what the hub says of a file.
type remoteFile struct {
	name, url, commit string
	// etag names the blob in the cache. For a large file it is the SHA-256.
	etag string
	size int64
}

// stat asks the hub about a file.
func (r Repository) stat(ctx context.Context, revision, file string) (remoteFile, error) {
	address := func(revision string) string {
		return r.client.Endpoint + "/" + r.id + "/resolve/" + url.PathEscape(revision) + "/" + (&url.URL{Path: file}).EscapedPath()
	}
	var response *http.Response
	err := r.client.retry(ctx, func() (_ bool, err error) {
		ctx, cancel := context.WithTimeout(ctx, r.client.Timeout)
		defer cancel()
		if response, err = r.client.send(ctx, http.MethodHead, address(revision), 0); err != nil { //nolint:bodyclose // closed below
			return false, err
		}
		return false, response.Body.Close()
	})
	if err != nil {
		return remoteFile{}, err
	}
	header := response.Header
	remote := remoteFile{
		name:   file,
		commit: header.Get("X-Repo-Commit"),
		etag:   strings.Trim(strings.TrimPrefix(cmp.Or(header.Get("X-Linked-Etag"), header.Get("Etag")), "W/"), `"`),
	}
	remote.url = address(remote.commit)
	remote.size, err = strconv.ParseInt(cmp.Or(header.Get("X-Linked-Size"), header.Get("Content-Length")), 10, 64)
	// Both become file names, so a server must not be able to put a path in them.
	if plain, _ := regexp.MatchString(`^[\w-]+$`, remote.etag); !plain || !isHex(remote.commit, 40) || err != nil {
		return remoteFile{}, fmt.Errorf("%s does not answer as a Hugging Face hub (check HF_ENDPOINT and any proxy)",
			response.Request.URL.Host)
	}
	return remote, nil
}

// send makes one request, for the bytes from offset on, and classifies its failures.
func (c Client) send(ctx context.Context, method, address string, offset int64) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, address, nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("User-Agent", "assay")
	request.Header.Set("Accept-Encoding", "identity") // Sizes and ranges must count the file's own bytes.
	if c.Token != "" {
		request.Header.Set("Authorization", "Bearer "+c.Token)
	}
	if offset > 0 {
		request.Header.Set("Range", fmt.Sprintf("bytes=%d-", offset))
	}
	response, err := (&http.Client{CheckRedirect: redirect}).Do(request)
	if err != nil {
		return nil, UnreachableError{err}
	}
	status := response.StatusCode
	if status < http.StatusBadRequest {
		return response, nil
	}
	_ = response.Body.Close()
	switch code := response.Header.Get("X-Error-Code"); {
	case status == http.StatusNotFound && (code == "" || code == "EntryNotFound"):
		return nil, errNoFile
	case status == http.StatusTooManyRequests || status >= http.StatusInternalServerError:
		if wait, asked := retryafter.Parse(response.Header); asked {
			return nil, UnreachableError{retryAfterError{response.Status, wait, status == http.StatusTooManyRequests && c.Token == ""}}
		}
		return nil, UnreachableError{fmt.Errorf("the hub answered %s", response.Status)}
	}
	return nil, fmt.Errorf("the hub answered %s: %w", response.Status, ErrNoModel)
}

// redirect sends the token only to the hub. A HEAD request for a large file stops at the redirect to its storage, whose
// headers describe the file.
func redirect(next *http.Request, via []*http.Request) error {
	if len(via) >= 10 {
		return errors.New("too many redirects")
	}
	if next.URL.Host == via[0].URL.Host && next.URL.Scheme == via[0].URL.Scheme {
		return nil
	}
	next.Header.Del("Authorization")
	if next.Method == http.MethodHead && next.Response.Header.Get("X-Linked-Size") != "" {
		return http.ErrUseLastResponse
	}
	return nil
}

// retry runs attempt until it succeeds, fails permanently, or fails too often without progress.
func (c Client) retry(ctx context.Context, attempt func() (progressed bool, err error)) error {
	for failures := 0; ; failures++ {
		progressed, err := attempt()
		if progressed {
			failures = 0
		}
		failure, retryable := errors.AsType[UnreachableError](err)
		retryAfter, _ := errors.AsType[retryAfterError](failure.error)
		if !retryable || failures == maxAttempts-1 || retryAfter.wait > maxWait {
			return err
		}
		if retryAfter.wait > 0 {
			fmt.Fprintf(c.Progress, "Waiting: %v\n", retryAfter)
		}
		// The backoff comes on top, since the hub gives its wait in whole seconds.
		if err := interrupt.Sleep(ctx, retryAfter.wait+c.Backoff<<failures); err != nil {
			return err
		}
	}
}
