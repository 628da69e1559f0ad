package pipeline

import (
	"crypto/sha256"
	"encoding/hex"
	"strconv"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
)

// requestKeys returns a request's keys in the journal and in the cache. Both cover the endpoint and everything that is sent
// to it, except the API key. A retry with a changed request (r.Original is set) keeps that request's cache key, so the next run
// finds the usable reply at once. Users' stores outlive versions of assay, so this computation must never change.
func requestKeys(endpoint string, r *llm.Request) (journalKey, cacheKey string) {
	written := make([]byte, 0, 512)
	// Each text is preceded by its length, so that different lists of texts never give the same bytes.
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
		if m.Reasoning != nil {
			write("reasoning", m.Reasoning.API, m.Reasoning.JSON)
		}
		for _, part := range m.Parts {
			if part.Attachment == nil {
				write("text", part.Text)
			} else {
				write("attachment", eval.Text(part.Attachment.Identity()))
			}
		}
	}
	write(jsonOrEmpty(r.Tools, len(r.Tools)), jsonOrEmpty(r.Params, len(r.Params)), jsonOrEmpty(r.Embed, len(r.Embed)))
	write(r.CaseID, strconv.Itoa(r.Repeat))
	if r.KeepReasoning {
		write("keep reasoning") // A stored reply to the same request may lack it.
	}
	cacheKey = sum()
	if r.Original != nil {
		_, cacheKey = requestKeys(endpoint, r.Original)
	}
	write(string(r.Role), strconv.FormatBool(r.Original != nil), strconv.FormatBool(r.Fresh))
	return sum(), cacheKey
}

// jsonOrEmpty returns a list or map as JSON, or "" if it is empty or nil.
func jsonOrEmpty(value any, length int) string {
	if length == 0 {
		return ""
	}
	return eval.Text(value)
}
