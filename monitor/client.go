package monitor

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync"
)

const (
	defaultBufferSize = 10_000
	maxBufferBytes    = 32 << 20
)

// Options holds a client's optional settings. The zero value is ready to use.
type Options struct {
	// Token is the server's token. The default is the variable ASSAY_TOKEN.
	Token string
	// BufferSize is the most events that wait to be sent; the default is 10,000.
	// Their text is also limited to 32 MiB.
	BufferSize int
	// Transport makes the requests. The default is [http.DefaultTransport].
	Transport http.RoundTripper
	// Logger gets a warning, at most one a minute, while events are being
	// dropped. The default is [slog.Default].
	Logger *slog.Logger
}

// Stats counts a client's events. Each recorded event is in exactly one field.
type Stats struct {
	// Skipped events were not in the sample.
	Skipped int64
	// Pending events are in the buffer or on their way.
	Pending int64
	// Sent events were acknowledged by the server.
	Sent int64
	// Dropped events were lost to a full buffer, a closed client, a refusal or an outage.
	Dropped int64
}

// Client records events. It is safe for concurrent use. A nil *Client does
// nothing, so an application can leave monitoring off without a branch.
type Client struct {
	rate     float64
	capacity int64
	sender   *sender
	wake     chan struct{} // asks the sender to empty the buffer now
	stopped  chan struct{} // closed when the sender has returned
	abort    context.CancelFunc

	mu       sync.Mutex
	queue    []Event
	bytes    int // text of the pending events
	stats    Stats
	finished int64         // events that entered the buffer and are no longer pending
	progress chan struct{} // closed and replaced when finished grows
	overflow bool          // the buffer has dropped an event since the last warning
	closed   bool
}

// New starts a client of the server at serverURL, such as
// "http://127.0.0.1:8470". It sends the share sampleRate, from 0 to 1, of the
// events. The server samples by the same rule, so the lower of the two rates
// applies; 1 leaves the choice to the server.
//
// New fails on a wrong argument only: it does not contact the server.
func New(serverURL string, sampleRate float64, options Options) (*Client, error) {
	base, err := url.Parse(serverURL)
	if err != nil || base.Host == "" || (base.Scheme != "http" && base.Scheme != "https") {
		return nil, errors.New("monitor: the server's URL must look like http://127.0.0.1:8470")
	}
	if !(sampleRate >= 0 && sampleRate <= 1) {
		return nil, fmt.Errorf("monitor: the sample rate is %v; it must be from 0 to 1, so 5%% is 0.05", sampleRate)
	}
	if options.BufferSize < 0 {
		return nil, fmt.Errorf("monitor: BufferSize is %d; it cannot be negative", options.BufferSize)
	}
	ctx, abort := context.WithCancel(context.Background())
	c := &Client{
		rate:     sampleRate,
		capacity: int64(cmp.Or(options.BufferSize, defaultBufferSize)),
		sender: &sender{
			url:       base.JoinPath("v1", "events").String(),
			token:     strings.TrimSpace(cmp.Or(options.Token, os.Getenv("ASSAY_TOKEN"))),
			transport: options.Transport,
			logger:    options.Logger,
			closing:   make(chan struct{}),
		},
		wake:     make(chan struct{}, 1),
		stopped:  make(chan struct{}),
		abort:    abort,
		progress: make(chan struct{}),
	}
	go c.run(ctx)
	return c, nil
}

// Record queues the event if it is sampled or forced. It never waits for the
// network, and the caller may reuse the event's slices once it returns.
func (c *Client) Record(event Event) {
	if c == nil {
		return
	}
	if event.RequestID == "" {
		event.RequestID = rand.Text()
	}
	if !event.Force && !Sampled(event.RequestID, c.rate) {
		c.mu.Lock()
		c.stats.Skipped++
		c.mu.Unlock()
		return
	}
	c.enqueue(event.snapshot())
}

// Flush waits until every event recorded before it is sent or dropped; [Client.Stats]
// says which. If ctx ends first it returns ctx's error, and sending continues.
func (c *Client) Flush(ctx context.Context) error {
	if c == nil {
		return nil
	}
	c.mu.Lock()
	goal := c.finished + c.stats.Pending
	c.mu.Unlock()
	c.wakeSender()
	for {
		c.mu.Lock()
		done, progress := c.finished >= goal, c.progress
		c.mu.Unlock()
		if done {
			return nil
		}
		select {
		case <-progress:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// Close sends what is pending and stops the client. A server that cannot be
// reached is not waited for. If ctx ends first, the rest is dropped and Close
// returns ctx's error. Calling it again is harmless.
func (c *Client) Close(ctx context.Context) error {
	if c == nil {
		return nil
	}
	c.mu.Lock()
	if !c.closed {
		c.closed = true
		close(c.sender.closing)
	}
	c.mu.Unlock()
	defer func() {
		c.abort()
		<-c.stopped
	}()
	return c.Flush(ctx)
}

// Stats returns the counts so far.
func (c *Client) Stats() Stats {
	if c == nil {
		return Stats{}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.stats
}
