package provider

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/llm/provider/wire"
)

const (
	// defaultIdleTimeout is how long an attempt waits for its reply, or for a stream's next event, if the suite sets no timeout.
	defaultIdleTimeout = 10 * time.Minute
	// drainTimeout is how long a stream may take to close after its end mark, before assay closes its connection.
	drainTimeout = 100 * time.Millisecond
)

// errTimedOut is an attempt that ran out of time.
var errTimedOut = errors.New("timed out")

// encodeError says that the protocol cannot express a request.
type encodeError struct{ error }

func (c *client) timeout() time.Duration {
	return cmp.Or(time.Duration(c.endpoint.Timeout), defaultIdleTimeout)
}

// send makes one attempt, and times it.
func (c *client) send(ctx context.Context, codec wire.Codec, r *wire.Request) (llm.Reply, error) {
	path, object, err := codec.Encode(r)
	if err != nil {
		return llm.Reply{}, encodeError{err}
	}
	body, err := wire.Marshal(object)
	if err != nil {
		return llm.Reply{}, encodeError{err}
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	timer := time.AfterFunc(c.timeout(), func() { cancel(errTimedOut) })
	defer timer.Stop()
	c.forbidden.startAttempt()
	reply, err := c.post(ctx, codec, r, path, body, timer)
	c.forbidden.endAttempt(err == nil)
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return reply, err
}

// post sends a body and reads the reply. timer ends the attempt when it fires.
func (c *client) post(
	ctx context.Context, codec wire.Codec, r *wire.Request, path string, body []byte, timer *time.Timer,
) (llm.Reply, error) {
	start := time.Now()
	response, err := c.host.Send(ctx, http.MethodPost, path, nil, body)
	if err != nil {
		return llm.Reply{}, err
	}
	defer response.Body.Close()
	var reply llm.Reply
	// A server that cannot stream may answer with plain JSON.
	if r.Stream && !strings.HasPrefix(response.Header.Get("Content-Type"), "application/json") {
		stream := &wire.Stream{Body: response.Body, KeepReasoning: r.KeepReasoning, OnEvent: func() {
			if c.endpoint.Timeout == 0 {
				timer.Reset(defaultIdleTimeout)
			}
		}}
		reply, err = codec.(wire.Protocol).DecodeStream(stream)
		reply.Latency = time.Since(start)
		if first := stream.FirstToken(); !first.IsZero() {
			reply.FirstToken = first.Sub(start)
		}
		if err == nil {
			// The connection can be reused only if the body is read to its end.
			timer.Reset(drainTimeout)
			_, _ = io.Copy(io.Discard, response.Body)
		}
	} else {
		whole, readErr := wire.ReadJSON(response.Body)
		if readErr != nil {
			return llm.Reply{}, readErr
		}
		reply, err = codec.Decode(whole)
		reply.Latency = time.Since(start)
	}
	if !r.KeepReasoning {
		reply.Reasoning = nil
	}
	reply.RateLimit = llm.ParseRateLimit(response.Header)
	return reply, err
}
