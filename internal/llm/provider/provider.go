// Package provider reaches models, one attempt at a time. A provider is a
// protocol, which its subpackages openai, anthropic, google and bedrock speak, on
// a host, which its subpackage host finds and authenticates. This package holds what
// is the same for all: fitting a request to what a model accepts, telling the kinds of
// failure apart, and keeping secrets out of all that comes back.
package provider

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/llm/provider/host"
	"github.com/assay/assay/internal/llm/provider/wire"
	"github.com/assay/assay/internal/problem"
)

// client is the Asker of one endpoint.
type client struct {
	endpoint llm.Endpoint
	host     *host.Host
	// quirks holds what is known of the model, and takesSchema that it has accepted a schema.
	quirks      atomic.Uint32
	takesSchema atomic.Bool
	// reasoningGPT marks one of OpenAI's reasoning models, under any provider.
	reasoningGPT bool
	access       access
}

// Dial is a llm.Dial.
func Dial(endpoint llm.Endpoint) (llm.Asker, error) {
	h, err := host.Connect(endpoint)
	if err != nil {
		return nil, err
	}
	c := &client{endpoint: endpoint, host: h, reasoningGPT: isReasoningGPT(endpoint.BaseModel)}
	c.quirks.Store(uint32(knownQuirks(endpoint)))
	if batches := c.batchAPI(); batches != nil {
		return &batchClient{client: c, batches: batches}, nil
	}
	return c, nil
}

// Ask sends a request, and sends it again without whichever of assay's own
// choices the model rejects. Rejected requests are not billed.
func (c *client) Ask(ctx context.Context, request llm.Request) (llm.Reply, error) {
	if err := c.check(&request); err != nil {
		return llm.Reply{}, err
	}
	if request.Embed != nil {
		return c.embed(ctx, request)
	}
	for known := quirks(c.quirks.Load()); ; {
		shaped, api, open := c.shape(request, known, c.endpoint.Stream)
		reply, err := c.send(ctx, c.protocol(api), &shaped)
		if err == nil {
			// Only success shows that the blame was rightly placed.
			c.quirks.Or(uint32(known))
			if shaped.Schema != nil {
				c.takesSchema.Store(true)
			}
			// llama.cpp calls every response complete, so only the count shows that one hit the cap.
			if api == llm.Responses && reply.Finish == llm.Finished && fillsCap(&request, &reply) {
				reply.Finish = llm.CutOff
			}
			return c.finish(reply), nil
		}
		if ctx.Err() != nil {
			return llm.Reply{}, ctx.Err()
		}
		if filtered(err) {
			return c.finish(llm.Reply{Finish: llm.Refused}), nil
		}
		blamed := c.blame(err, open)
		if blamed == 0 {
			return llm.Reply{}, c.fail(ctx, err, &request)
		}
		if rejection, ok := errors.AsType[*wire.HTTPError](err); ok && blamed&(noChat|noChatTools) != 0 && known&noResponses != 0 {
			return llm.Reply{}, c.problem(describe(rejection), "reach the model through a server that has the Responses API")
		}
		known |= blamed
	}
}

func fillsCap(r *llm.Request, reply *llm.Reply) bool {
	limit, _ := r.TokenCap()
	return limit > 0 && reply.Tokens.Output == limit
}

// check refuses what no server could answer in a form that assay reads.
func (c *client) check(r *llm.Request) error {
	if problems, _ := problem.As(c.endpoint.CheckParams(r.Params)); len(problems) > 0 {
		return c.problem(problems[0].Cause, problems[0].Fix)
	}
	return nil
}

// embed gets the embeddings of a request's texts, one call a text where the host takes no more.
func (c *client) embed(ctx context.Context, request llm.Request) (llm.Reply, error) {
	codec, most := c.embeddings()
	if codec == nil {
		return llm.Reply{}, c.problem("assay cannot get embeddings from this model",
			"choose an embedding model of OpenAI, Gemini, Azure, Vertex AI, Amazon Titan or a compatible server")
	}
	whole := llm.Reply{Finish: llm.Finished}
	for texts := range slices.Chunk(request.Embed, most) {
		part := wire.Request{Request: llm.Request{Embed: texts, Params: request.Params}}
		reply, err := c.send(ctx, codec, &part)
		if ctx.Err() != nil {
			return llm.Reply{}, ctx.Err()
		}
		if err != nil {
			return llm.Reply{}, c.fail(ctx, err, &request)
		}
		whole.Vectors, whole.RateLimit = append(whole.Vectors, reply.Vectors...), reply.RateLimit
		whole.Tokens.Input += reply.Tokens.Input
		whole.Latency += reply.Latency
	}
	uneven := func(v []float32) bool { return len(v) == 0 || len(v) != len(whole.Vectors[0]) }
	if len(whole.Vectors) != len(request.Embed) || slices.ContainsFunc(whole.Vectors, uneven) {
		return llm.Reply{}, c.errorf("the server did not give one embedding of equal length for each of %d texts", len(request.Embed))
	}
	return c.finish(whole), nil
}

// finish makes a reply fit to keep.
func (c *client) finish(reply llm.Reply) llm.Reply {
	// Every request has input, so a count of none is a server that does not count.
	if t := reply.Tokens; t.Input <= 0 || min(t.Output, t.CacheRead, t.CacheWrite) < 0 {
		reply.Tokens, reply.Uncounted = llm.Tokens{}, true
	}
	// Text is made UTF-8 here so that a reply reads the same fresh and from the journal.
	clean := func(text string) string {
		hidden := c.host.Secrets.Output(text)
		reply.Masked = reply.Masked || hidden != text
		return strings.ToValidUTF8(hidden, "\uFFFD")
	}
	reply.Text, reply.Thoughts, reply.UnknownEnding = clean(reply.Text), clean(reply.Thoughts), clean(reply.UnknownEnding)
	for i, call := range reply.ToolCalls {
		reply.ToolCalls[i] = eval.ToolCall{ID: clean(call.ID), Name: clean(call.Name), Arguments: wire.Arguments(clean(string(call.Arguments)))}
	}
	return reply
}
