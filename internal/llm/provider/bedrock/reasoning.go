package bedrock

import (
	"encoding/base64"

	"github.com/tidwall/gjson"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/llm/provider/wire"
)

// reasoningOf returns a reply's whole content if it has signed or encrypted reasoning, which must go back unchanged and in its place.
// Reasoning with no signature is not sent back, since the models that write it may refuse it in a request.
func reasoningOf(content gjson.Result) *eval.Reasoning {
	var blocks []wire.Raw
	signed := false
	for _, block := range content.Array() {
		reasoning := block.Get("reasoningContent")
		signed = signed || reasoning.Get("reasoningText.signature").Str != "" || reasoning.Get("redactedContent").Exists()
		if text := block.Get("text"); !text.Exists() || text.Str != "" { // A request may have no empty text.
			blocks = append(blocks, wire.Raw(block.Raw))
		}
	}
	if !signed {
		return nil
	}
	return wire.NewReasoning(llm.Converse, blocks)
}

// streamedContent rebuilds the content of a streamed reply.
type streamedContent struct {
	blocks wire.Blocks
	// redacted has the bytes of each encrypted block. Its pieces come in base64, and so cannot be joined as text.
	redacted map[*wire.Block][]byte
}

func (c *streamedContent) add(index int, delta gjson.Result) {
	b := c.blocks.At(index)
	b.Add(delta, "text", "toolUse.input", "reasoningContent.text", "reasoningContent.signature")
	if piece, err := base64.StdEncoding.DecodeString(delta.Get("reasoningContent.redactedContent").Str); err == nil && len(piece) > 0 {
		c.redacted[b] = append(c.redacted[b], piece...)
	}
}

func (c *streamedContent) reasoning() *eval.Reasoning {
	var content []wire.Object
	for _, b := range c.blocks {
		thought, _ := b.Text("reasoningContent.text")
		signature, signed := b.Text("reasoningContent.signature")
		switch text, _ := b.Text("text"); {
		case b.Start.Exists():
			use := wire.Members(b.Start)
			input, _ := b.Text("toolUse.input")
			use["input"] = wire.ArgumentsObject(wire.NewToolCall("", "", input))
			content = append(content, wire.Object{"toolUse": use})
		case c.redacted[b] != nil:
			content = append(content, wire.Object{"reasoningContent": wire.Object{"redactedContent": c.redacted[b]}})
		case signed:
			reasoning := wire.Object{"reasoningText": wire.Object{"text": thought, "signature": signature}}
			content = append(content, wire.Object{"reasoningContent": reasoning})
		default:
			content = append(content, wire.Object{"text": text})
		}
	}
	encoded, _ := wire.Marshal(content)
	return reasoningOf(gjson.ParseBytes(encoded))
}
