package google

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/llm/provider/wire"
)

// Embeddings is the Gemini API's embeddings call, which gives no count of tokens.
type Embeddings struct{ Model string }

func textContent(text string) content {
	return content{Role: "user", Parts: []wire.Object{{"text": text}}}
}

// Encode writes a request.
func (c Embeddings) Encode(r *wire.Request) (string, any, error) {
	requests := make([]wire.Object, len(r.Embed))
	for i, text := range r.Embed {
		requests[i] = wire.Object{"model": modelPath(c.Model), "content": textContent(text)}
	}
	return modelPath(c.Model) + ":batchEmbedContents", wire.Object{"requests": requests}, nil
}

// Decode reads the vectors.
func (Embeddings) Decode(body gjson.Result) (llm.Reply, error) {
	r := llm.Reply{Finish: llm.Finished}
	for _, values := range body.Get("embeddings.#.values").Array() {
		r.Vectors = append(r.Vectors, wire.DecodeVector(values))
	}
	return r, wire.RequireMember(body, "embeddings")
}

// VertexEmbedding is Vertex AI's call for the embedding of one text. Gemini's models have one of their own.
type VertexEmbedding struct{ Model string }

func (c VertexEmbedding) isGemini() bool { return strings.Contains(c.Model, "gemini") }

// Encode writes a request.
func (c VertexEmbedding) Encode(r *wire.Request) (string, any, error) {
	if c.isGemini() {
		return modelPath(c.Model) + ":embedContent", wire.Object{"content": textContent(r.Embed[0])}, nil
	}
	return modelPath(c.Model) + ":predict", wire.Object{"instances": []wire.Object{{"content": r.Embed[0]}}}, nil
}

// Decode reads the vector.
func (c VertexEmbedding) Decode(body gjson.Result) (llm.Reply, error) {
	values, tokens := "predictions.0.embeddings.values", "predictions.0.embeddings.statistics.token_count"
	if c.isGemini() {
		values, tokens = "embedding.values", "usageMetadata.promptTokenCount"
	}
	return wire.DecodeSingleEmbedding(body, values, tokens)
}
