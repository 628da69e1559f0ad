package openai

import (
	"fmt"
	"net/http"

	"github.com/tidwall/gjson"

	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/llm/provider/wire"
)

// Embeddings is the embeddings call.
type Embeddings struct{ Model string }

// Encode writes a request.
func (c Embeddings) Encode(r *wire.Request) (string, any, error) {
	return "embeddings", wire.Merge(wire.Object{"model": c.Model, "input": r.Embed, "encoding_format": "float"}, r.Params), nil
}

// Decode reads the vectors, in the order of the texts.
func (Embeddings) Decode(body gjson.Result) (llm.Reply, error) {
	rows := body.Get("data").Array()
	vectors := make([][]float32, len(rows))
	for i, row := range rows {
		if index := row.Get("index"); index.Exists() {
			i = int(index.Int())
		}
		if i < 0 || i >= len(vectors) || !row.Get("embedding").IsArray() {
			return llm.Reply{}, &wire.HTTPError{Status: http.StatusOK, Body: fmt.Sprintf("embedding %d of %d is malformed", i, len(rows))}
		}
		vectors[i] = wire.DecodeVector(row.Get("embedding"))
	}
	return llm.Reply{Vectors: vectors, Finish: llm.Finished, Tokens: chatTokens(body.Get("usage"))}, wire.RequireMember(body, "data")
}
