// Package provider reaches models through the providers' official SDKs, one
// attempt at a time. Its subpackages know the wire formats. This one holds what
// is the same for all: credentials, fitting a request to what a model accepts,
// telling the kinds of failure apart, and keeping secrets out of all that comes back.
package provider

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/model"
	"github.com/assay/assay/internal/model/provider/anthropic"
	"github.com/assay/assay/internal/model/provider/google"
	"github.com/assay/assay/internal/model/provider/openai"
	"github.com/assay/assay/internal/model/provider/wire"
	"github.com/assay/assay/internal/secret"
)

const defaultTimeout = 5 * time.Minute

var httpClient = sync.OnceValue(wire.NewHTTPClient)

// client is the Asker of one endpoint.
type client struct {
	endpoint model.Endpoint
	api      model.Asker
	// keyVariable names where the key came from, if there is one.
	keyVariable string
	secrets     secret.Set
	// quirks holds what is known of the model, and takesSchema that it has accepted a schema.
	quirks      atomic.Uint32
	takesSchema atomic.Bool
}

// Dial is a model.Dial. It reads the endpoint's credentials from the environment.
func Dial(endpoint model.Endpoint) (model.Asker, error) {
	c := &client{endpoint: endpoint}
	connection, err := c.connect()
	if err != nil {
		return nil, err
	}
	c.quirks.Store(uint32(knownQuirks(endpoint)))
	switch endpoint.API {
	case model.OpenAI:
		c.api = openai.New(connection)
	case model.Anthropic:
		c.api = anthropic.New(connection)
	default:
		if c.api, err = google.New(connection); err != nil {
			return nil, eval.Problem{Cause: err.Error(), Fix: "name the variable that holds it in api_key_env"}
		}
	}
	if api, ok := c.api.(model.Batcher); ok {
		return &batchClient{client: c, batches: api}, nil
	}
	return c, nil
}

// Ask sends a request, and sends it again without whichever of assay's own
// choices the model rejects. Rejected requests are not billed.
func (c *client) Ask(ctx context.Context, request model.Request) (model.Reply, error) {
	if err := c.check(&request); err != nil {
		return model.Reply{}, err
	}
	for known := quirks(c.quirks.Load()); ; {
		shaped, open := c.shape(request, known)
		reply, err := c.send(ctx, shaped)
		if err == nil {
			// Only success shows that the blame was rightly placed.
			c.quirks.Or(uint32(known))
			if shaped.Schema != nil {
				c.takesSchema.Store(true)
			}
			return c.finish(reply), c.checkVectors(request.Embed, reply.Vectors)
		}
		if ctx.Err() != nil {
			return model.Reply{}, ctx.Err()
		}
		blamed := c.blame(err, open)
		if blamed == 0 {
			return model.Reply{}, c.classify(err, request.Params)
		}
		known |= blamed
	}
}

func (c *client) timeout() time.Duration {
	return cmp.Or(time.Duration(c.endpoint.Timeout), defaultTimeout)
}

func (c *client) send(ctx context.Context, request model.Request) (model.Reply, error) {
	ctx, cancel := context.WithTimeout(ctx, c.timeout())
	defer cancel()
	start := time.Now()
	reply, err := c.api.Ask(ctx, request)
	reply.Latency = time.Since(start)
	if err != nil && ctx.Err() != nil {
		err = errors.Join(ctx.Err(), err)
	}
	return reply, err
}

// check refuses what no server could answer in a form that assay reads.
func (c *client) check(r *model.Request) error {
	if r.Embed != nil && c.endpoint.API == model.Anthropic {
		return c.problem("the Anthropic API has no embeddings", "choose an embedding model of another provider")
	}
	if r.Params["stream"] == true {
		return c.problem("params asks for a stream, and assay reads whole replies", "remove stream from params")
	}
	for _, name := range [...]string{"model", "messages", "contents"} {
		if r.Params[name] != nil {
			return c.problem(fmt.Sprintf("params would replace the request's %s", name), "remove "+name+" from params")
		}
	}
	return nil
}

func (c *client) checkVectors(texts []string, vectors [][]float32) error {
	if len(vectors) != len(texts) || slices.ContainsFunc(vectors, func(v []float32) bool { return len(v) == 0 || len(v) != len(vectors[0]) }) {
		return c.errorf("the server did not give one embedding of equal length for each of %d texts", len(texts))
	}
	return nil
}

// finish makes a reply fit to keep.
func (c *client) finish(reply model.Reply) model.Reply {
	// Every request has input, so a count of none is a server that does not count.
	if t := reply.Tokens; t.Input <= 0 || min(t.Output, t.CacheRead, t.CacheWrite) < 0 {
		reply.Tokens, reply.Uncounted = model.Tokens{}, true
	}
	// Text is made UTF-8 here so that a reply reads the same fresh and from the journal.
	clean := func(text string) string { return strings.ToValidUTF8(c.secrets.Output(text), "\uFFFD") }
	reply.Text = clean(reply.Text)
	for i, call := range reply.ToolCalls {
		reply.ToolCalls[i] = eval.ToolCall{ID: clean(call.ID), Name: clean(call.Name), Arguments: wire.Arguments(clean(string(call.Arguments)))}
	}
	return reply
}
