package google

import (
	"slices"

	"github.com/tidwall/gjson"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/llm/provider/wire"
)

// reasoningOf returns a reply's parts if one has a thought signature. A signature must go back in the part that it came in, and
// that part must not be joined with another.
func reasoningOf(parts []gjson.Result) *eval.Reasoning {
	signed := func(part gjson.Result) bool { return part.Get("thoughtSignature").Str != "" }
	if !slices.ContainsFunc(parts, signed) {
		return nil
	}
	var kept []wire.Raw
	for _, part := range parts {
		if text := part.Get("text"); signed(part) || !text.Exists() || text.Str != "" {
			kept = append(kept, wire.Raw(part.Raw))
		}
	}
	return wire.NewReasoning(llm.Google, kept)
}
