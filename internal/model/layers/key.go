package layers

import (
	"crypto/sha256"
	"encoding/hex"
	"io"
	"strconv"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/model"
)

// keys returns a request's names in the journal and in the cache. Both cover the
// endpoint and all that is sent to it but the API key. A second try has the
// first one's name in the cache, so that the reply which was usable at last serves
// the next run at once. Stores outlive versions, so the recipe is fixed.
func keys(endpoint string, r *model.Request) (journalKey, cacheKey string) {
	digest := sha256.New()
	var scratch [sha256.Size]byte
	// Lengths go first, so that no two lists of texts run together into the same bytes.
	write := func(texts ...string) {
		for _, text := range texts {
			_, _ = digest.Write(append(strconv.AppendInt(scratch[:0], int64(len(text)), 10), ':'))
			_, _ = io.WriteString(digest, text)
		}
	}
	write(endpoint, r.System, string(r.Schema), strconv.Itoa(r.MaxTokens), strconv.FormatBool(r.Greedy), strconv.Itoa(len(r.Messages)))
	for _, m := range r.Messages {
		write(m.Role, m.Content, m.ToolCallID, textOf(m.ToolCalls, len(m.ToolCalls)))
		for _, part := range m.Parts {
			if part.Attachment == nil {
				write("text", part.Text)
			} else {
				write("attachment", eval.Text(part.Attachment.Identity()))
			}
		}
	}
	write(textOf(r.Tools, len(r.Tools)), textOf(r.Params, len(r.Params)), textOf(r.Embed, len(r.Embed)), r.CaseID, strconv.Itoa(r.Draw))
	cacheKey = hex.EncodeToString(digest.Sum(scratch[:0])[:16])
	if r.First != nil {
		_, cacheKey = keys(endpoint, r.First)
	}
	write(string(r.Role), strconv.FormatBool(r.First != nil), strconv.FormatBool(r.Fresh))
	return hex.EncodeToString(digest.Sum(scratch[:0])[:16]), cacheKey
}

// textOf gives a list or map as JSON, and an empty one the same text as a nil one.
func textOf(value any, length int) string {
	if length == 0 {
		return ""
	}
	return eval.Text(value)
}
