package provider

import (
	"math"
	"slices"
	"strings"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/llm/provider/anthropic"
	"github.com/assay/assay/internal/llm/provider/bedrock"
	"github.com/assay/assay/internal/llm/provider/google"
	"github.com/assay/assay/internal/llm/provider/openai"
	"github.com/assay/assay/internal/llm/provider/wire"
)

func (c *client) protocol(api llm.API) wire.Protocol {
	switch name := c.endpoint.Model; api {
	case llm.Responses:
		return openai.Responses{Model: name}
	case llm.Anthropic:
		return anthropic.Messages{Model: name, OnVertex: c.endpoint.Cloud == llm.Vertex}
	case llm.Google:
		return google.Gemini{Model: name}
	case llm.Converse:
		return bedrock.Converse{Model: name}
	default:
		return openai.Chat{Model: name}
	}
}

// chooseAPI keeps a request on chat completions unless it needs Responses. It
// also returns the quirks that would make that choice wrong.
func (c *client) chooseAPI(r *llm.Request, known quirks) (_ llm.API, suspects quirks) {
	if c.endpoint.API != llm.OpenAI {
		return c.endpoint.API, 0
	}
	// Chat completions take tools from any model whose reasoning is off.
	toolsWithReasoning := (len(r.Tools) > 0 || r.Params["tools"] != nil) && r.Params["reasoning_effort"] != "none"
	// They cannot take a PDF by its URL.
	hasPDFByURL := slices.ContainsFunc(r.Attachments(), func(a *eval.Attachment) bool { return a.URL != "" && a.IsPDF() })
	needed := known&noChat != 0 || toolsWithReasoning && known&noChatTools != 0 || hasPDFByURL
	switch {
	case needed && known&noResponses == 0:
		return llm.Responses, noResponses
	case toolsWithReasoning:
		return llm.OpenAI, noChatTools
	}
	return llm.OpenAI, noChat
}

// embeddingsCodec returns the endpoint's embeddings call, or nil, and the most texts that it takes at once.
func (c *client) embeddingsCodec() (_ wire.Codec, limit int) {
	switch e := c.endpoint; {
	case e.API == llm.OpenAI, e.API == llm.Responses:
		return openai.Embeddings{Model: e.Model}, math.MaxInt
	case e.API == llm.Google && e.Cloud == llm.Vertex:
		return google.VertexEmbedding{Model: e.Model}, 1
	case e.API == llm.Google:
		return google.Embeddings{Model: e.Model}, 100
	case e.API == llm.Converse && strings.Contains(e.BaseModel, "titan-embed"):
		return bedrock.TitanEmbedding{Model: e.Model}, 1
	}
	return nil, 0
}

// newBatchAPI returns the endpoint's batch API, or nil.
func (c *client) newBatchAPI() batchAPI {
	switch {
	case !c.endpoint.HasBatches():
		return nil
	case c.endpoint.API == llm.Anthropic:
		return anthropic.Batches{Connection: &c.host.Connection}
	}
	return openai.Batches{Connection: &c.host.Connection}
}
