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
	// quirks holds what is known of the model, and acceptsSchema that it has accepted a schema.
	quirks        atomic.Uint32
	acceptsSchema atomic.Bool
	// reasoningGPT marks one of OpenAI's reasoning models, under any provider.
	reasoningGPT bool
	forbidden    forbiddenCounter
}

// Dial is a llm.Dial.
func Dial(endpoint llm.Endpoint) (llm.Asker, error) {
	h, err := host.Connect(endpoint)
	if err != nil {
		return nil, err
	}
	c := &client{endpoint: endpoint, host: h, reasoningGPT: reasoningGPT().MatchString(endpoint.BaseModel)}
	c.quirks.Store(uint32(knownQuirks(endpoint)))
	if batches := c.newBatchAPI(); batches != nil {
		return &batchClient{client: c, batchAPI: batches}, nil
	}
	return c, nil
}

// Ask sends a request, and sends it again without whichever of assay's own
// choices the model rejects. Rejected requests are not billed.
func (c *client) Ask(ctx context.Context, request llm.Request) (llm.Reply, error) {
	if err := c.checkParams(&request); err != nil {
		return llm.Reply{}, err
	}
	if request.Embed != nil {
		return c.embed(ctx, request)
	}
	for known := quirks(c.quirks.Load()); ; {
		adapted, api, suspects := c.adaptRequest(request, known, c.endpoint.Stream)
		reply, err := c.send(ctx, c.protocol(api), &adapted)
		if err == nil {
			// Only success shows that the blame was rightly placed.
			c.quirks.Or(uint32(known))
			if adapted.Schema != nil {
				c.acceptsSchema.Store(true)
			}
			// llama.cpp calls every response complete, so only the count shows that one hit the cap.
			if api == llm.Responses && reply.Finish == llm.Finished && reachedTokenCap(&request, &reply) {
				reply.Finish = llm.CutOff
			}
			return c.sanitizeReply(reply), nil
		}
		if ctx.Err() != nil {
			return llm.Reply{}, ctx.Err()
		}
		if isContentFiltered(err) {
			return c.sanitizeReply(llm.Reply{Finish: llm.Refused}), nil
		}
		rejected := c.rejectedQuirk(err, suspects)
		if rejected == 0 {
			return llm.Reply{}, c.classifyLiveError(ctx, err, &request)
		}
		if httpErr, ok := errors.AsType[*wire.HTTPError](err); ok && rejected&(noChat|noChatTools) != 0 && known&noResponses != 0 {
			return llm.Reply{}, c.problemError(describeHTTPError(httpErr), "reach the model through a server that has the Responses API")
		}
		known |= rejected
	}
}

func reachedTokenCap(r *llm.Request, reply *llm.Reply) bool {
	limit, _ := r.TokenCap()
	return limit > 0 && reply.Tokens.Output == limit
}

// checkParams refuses what no server could answer in a form that assay reads.
func (c *client) checkParams(r *llm.Request) error {
	if problems, _ := problem.As(c.endpoint.CheckParams(r.Params)); len(problems) > 0 {
		return c.problemError(problems[0].Cause, problems[0].Fix)
	}
	return nil
}

// embed gets the embeddings of a request's texts, one call a text where the host takes no more.
func (c *client) embed(ctx context.Context, request llm.Request) (llm.Reply, error) {
	codec, limit := c.embeddingsCodec()
	if codec == nil {
		return llm.Reply{}, c.problemError("assay cannot get embeddings from this model",
			"choose an embedding model of OpenAI, Gemini, Azure, Vertex AI, Amazon Titan or a compatible server")
	}
	whole := llm.Reply{Finish: llm.Finished}
	for texts := range slices.Chunk(request.Embed, limit) {
		part := wire.Request{Request: llm.Request{Embed: texts, Params: request.Params}}
		reply, err := c.send(ctx, codec, &part)
		if ctx.Err() != nil {
			return llm.Reply{}, ctx.Err()
		}
		if err != nil {
			return llm.Reply{}, c.classifyLiveError(ctx, err, &request)
		}
		whole.Vectors, whole.RateLimit = append(whole.Vectors, reply.Vectors...), reply.RateLimit
		whole.Tokens.Input += reply.Tokens.Input
		whole.Latency += reply.Latency
	}
	uneven := func(v []float32) bool { return len(v) == 0 || len(v) != len(whole.Vectors[0]) }
	if len(whole.Vectors) != len(request.Embed) || slices.ContainsFunc(whole.Vectors, uneven) {
		return llm.Reply{}, c.errorf("the server did not give one embedding of equal length for each of %d texts", len(request.Embed))
	}
	return c.sanitizeReply(whole), nil
}

// sanitizeReply makes a reply fit to keep.
func (c *client) sanitizeReply(reply llm.Reply) llm.Reply {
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
		reply.ToolCalls[i] = eval.ToolCall{ID: clean(call.ID), Name: clean(call.Name), Arguments: wire.NormalizeArguments(clean(string(call.Arguments)))}
	}
	return reply
}
