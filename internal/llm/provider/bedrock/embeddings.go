package bedrock

import (
	"github.com/tidwall/gjson"

	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/llm/provider/wire"
)

// TitanEmbedding is the call for a Titan model's embedding of one text.
type TitanEmbedding struct{ Model string }

// Encode writes a request.
func (c TitanEmbedding) Encode(r *wire.Request) (string, any, error) {
	return modelPath(c.Model, "invoke"), wire.Object{"inputText": r.Embed[0]}, nil
}

// Decode reads the vector.
func (TitanEmbedding) Decode(body gjson.Result) (llm.Reply, error) {
	return wire.DecodeSingleEmbedding(body, "embedding", "inputTextTokenCount")
}
