package anthropic

import (
	"slices"

	"github.com/tidwall/gjson"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/llm/provider/wire"
)

// reasoningOf returns a reply's whole content if it has a thinking block, since those must go back unchanged and in their places.
func reasoningOf(content gjson.Result) *eval.Reasoning {
	if !content.Get(`#(type%"*thinking")`).Exists() {
		return nil
	}
	var blocks []wire.Raw
	for _, block := range content.Array() {
		if block.Get("type").Str != "text" || block.Get("text").Str != "" { // A request may have no empty text.
			blocks = append(blocks, wire.Raw(block.Raw))
		}
	}
	return wire.NewReasoning(llm.Anthropic, blocks)
}

// streamedReasoning is reasoningOf for a stream.
func streamedReasoning(blocks wire.Blocks) *eval.Reasoning {
	var content []wire.Object
	for _, b := range slices.DeleteFunc(blocks, func(b *wire.Block) bool { return !b.Start.Exists() }) {
		block := b.Object()
		if input, _ := b.Text("partial_json"); input != "" {
			block["input"] = wire.ArgumentsObject(wire.NewToolCall("", "", input))
		}
		delete(block, "partial_json")
		content = append(content, block)
	}
	encoded, _ := wire.Marshal(content)
	return reasoningOf(gjson.ParseBytes(encoded))
}
