package pipeline

import (
	"cmp"
	"strconv"
	"unicode/utf8"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
)

// Providers wrap a request in tokens of their own. These are upper bounds.
const (
	requestOverhead = 64
	messageOverhead = 8
	schemaOverhead  = 300 // instructions for structured output
	toolsOverhead   = 800 // instructions for tool use
)

// inputTexts returns everything in a request that a provider may count as input.
func inputTexts(r *llm.Request) []string {
	all := append(promptTexts(r), string(r.Schema), jsonOrEmpty(r.Tools, len(r.Tools)))
	for _, m := range r.Messages {
		all = append(all, jsonOrEmpty(m.ToolCalls, len(m.ToolCalls)))
	}
	return all
}

func overheadTokens(r *llm.Request) int {
	tokens := requestOverhead + messageOverhead*(len(r.Messages)+len(r.Embed))
	if len(r.Schema) > 0 {
		tokens += schemaOverhead
	}
	if len(r.Tools) > 0 || r.Params["tools"] != nil {
		tokens += toolsOverhead
	}
	return tokens
}

// maxOutputTokens returns the most tokens that a request's replies can have. If it sets no limit, the default limit is assumed.
func maxOutputTokens(r *llm.Request) int {
	if r.Embed != nil {
		return 0
	}
	limit, _ := r.TokenCap()
	replies, _ := strconv.Atoi(eval.Text(cmp.Or(r.Params["n"], r.Params["candidateCount"], r.Params["candidate_count"])))
	return cmp.Or(limit, llm.DefaultMaxTokens) * max(1, replies)
}

// worstTokens returns an upper bound on a request's tokens. It needs no tokenizer, since a token is at least one byte.
func worstTokens(r *llm.Request, modelID string) llm.Tokens {
	input := overheadTokens(r) + len(jsonOrEmpty(r.Params, len(r.Params)))
	for _, text := range inputTexts(r) {
		input += len(text)
	}
	for a := range r.Attachments() {
		input += attachmentTokens(a, modelID).worst
	}
	return llm.Tokens{Input: input, Output: maxOutputTokens(r)}
}

// worstTokens is the request's upper bound plus the input that this call's server has been seen to add.
func (c *call) worstTokens() llm.Tokens {
	tokens := worstTokens(&c.Request, c.route.endpoint.ModelID())
	tokens.Input += int(c.route.extraInputTokens.Load())
	return tokens
}

// estimateInputTokens returns the likely range of a request's input tokens. ASCII text has from six bytes a token (prose)
// down to two (code and numbers). Any other character takes from half a token to two tokens.
func estimateInputTokens(r *llm.Request, modelID string) Range[int] {
	ascii, other := 0, 0
	for _, text := range inputTexts(r) {
		for _, char := range text {
			if char < utf8.RuneSelf {
				ascii++
			} else {
				other++
			}
		}
	}
	input := Range[int]{Low: ascii/6 + other/2, High: ascii/2 + 2*other + overheadTokens(r)}
	for a := range r.Attachments() {
		tokens := attachmentTokens(a, modelID)
		input.Low, input.High = input.Low+tokens.low, input.High+tokens.high
	}
	input.Low = max(1, input.Low)
	return input
}
