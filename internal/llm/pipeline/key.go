package pipeline

import (
	"crypto/sha256"
	"encoding/hex"
	"strconv"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
)

// requestKeys returns a request's names in the journal and in the cache. Both cover the
// endpoint and all that is sent to it but the API key. A second try has the
// first one's name in the cache, so that the reply which was usable at last serves
// the next run at once. Stores outlive versions, so the recipe is fixed.
func requestKeys(endpoint string, r *llm.Request) (journalKey, cacheKey string) {
	written := make([]byte, 0, 512)
	// Lengths go first, so that no two lists of texts run together into the same bytes.
	write := func(texts ...string) {
		for _, text := range texts {
			written = append(append(strconv.AppendInt(written, int64(len(text)), 10), ':'), text...)
		}
	}
	digest := sha256.New()
	sum := func() string {
		digest.Write(written)
		written = written[:0]
		return hex.EncodeToString(digest.Sum(written)[:16])
	}
	write(endpoint, r.System, string(r.Schema), strconv.Itoa(r.MaxTokens), strconv.FormatBool(r.Greedy), strconv.Itoa(len(r.Messages)))
	for _, m := range r.Messages {
		write(m.Role, m.Content, m.ToolCallID, jsonOrEmpty(m.ToolCalls, len(m.ToolCalls)))
		for _, part := range m.Parts {
			if part.Attachment == nil {
				write("text", part.Text)
			} else {
				write("attachment", eval.Text(part.Attachment.Identity()))
			}
		}
	}
	write(jsonOrEmpty(r.Tools, len(r.Tools)), jsonOrEmpty(r.Params, len(r.Params)), jsonOrEmpty(r.Embed, len(r.Embed)), r.CaseID, strconv.Itoa(r.Draw))
	cacheKey = sum()
	if r.First != nil {
		_, cacheKey = requestKeys(endpoint, r.First)
	}
	write(string(r.Role), strconv.FormatBool(r.First != nil), strconv.FormatBool(r.Fresh))
	return sum(), cacheKey
}

// jsonOrEmpty gives a list or map as JSON, and an empty one the same text as a nil one.
func jsonOrEmpty(value any, length int) string {
	if length == 0 {
		return ""
	}
	return eval.Text(value)
}
