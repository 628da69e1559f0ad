// Package provider calls models over HTTP. Retries are left to the pipeline. A provider is a protocol on a host:
// the subpackages openai, anthropic, google and bedrock implement the protocols, and the subpackage host finds and
// authenticates with the server. This package does what all have in common: it adapts a request to what the model
// accepts, classifies failures, and masks secrets in all that comes back.
package provider

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/llm/provider/host"
	"github.com/assay/assay/internal/llm/provider/wire"
	"github.com/assay/assay/internal/problem"
)

// client is the Asker of one endpoint.
type client struct {
	endpoint llm.Endpoint
	host     *host.Host
	// quirks holds what the model is known to reject. acceptsSchema is set once it has accepted a schema.
	quirks        atomic.Uint32
	acceptsSchema atomic.Bool
	// reasoningGPT marks one of OpenAI's reasoning models, under any provider.
	reasoningGPT bool
	forbidden    forbiddenCounter
}

// Dial is an llm.Dial.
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

// Ask sends a request. If the model rejects a setting that assay chose, it sends the
// request again without it. Rejected requests are not billed.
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
			// The quirks are remembered only now, since only success shows that they were the cause.
			c.quirks.Or(uint32(known))
			if adapted.Schema != nil {
				c.acceptsSchema.Store(true)
			}
			// llama.cpp calls every response complete, so only the count shows that one hit the cap.
			limit, _ := request.TokenCap()
			if api == llm.Responses && reply.Finish == llm.Finished && limit > 0 && reply.Tokens.Output == limit {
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

// checkParams stops the run if the params would make every reply unreadable.
func (c *client) checkParams(r *llm.Request) error {
	if problems, _ := problem.As(c.endpoint.CheckParams(r.Params)); len(problems) > 0 {
		return c.problemError(problems[0].Cause, problems[0].Fix)
	}
	return nil
}

// embed gets the embeddings of a request's texts, in as many calls as the host requires.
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

// sanitizeReply prepares a reply for storage: it discards impossible token counts, masks secrets and makes the text valid UTF-8.
func (c *client) sanitizeReply(reply llm.Reply) llm.Reply {
	// Every request has input, so an input count of 0 means that the server does not count tokens.
	if t := reply.Tokens; t.Input <= 0 || min(t.Output, t.CacheRead, t.CacheWrite) < 0 {
		reply.Tokens, reply.Uncounted = llm.Tokens{}, true
	}
	// Text is made UTF-8 here so that a reply reads the same fresh and from the journal.
	clean := func(text string) string {
		hidden := c.host.Secrets.MaskOutput(text)
		reply.Masked = reply.Masked || hidden != text
		return strings.ToValidUTF8(hidden, "\uFFFD")
	}
	reply.Text, reply.Thoughts, reply.UnknownEnding = clean(reply.Text), clean(reply.Thoughts), clean(reply.UnknownEnding)
	if reply.Reasoning != nil {
		// It is stored, so a secret in it is masked even if that breaks a signature.
		reply.Reasoning.JSON = clean(reply.Reasoning.JSON)
	}
	for i, call := range reply.ToolCalls {
		reply.ToolCalls[i] = wire.NewToolCall(clean(call.ID), clean(call.Name), clean(string(call.Arguments)))
	}
	return reply
}
