package pipeline

import (
	"cmp"
	"strconv"
	"strings"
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
	for _, m := range r.Messages {
		if m.Reasoning != nil {
			input += len(m.Reasoning.JSON) // It may be encrypted, and is then longer than its tokens.
		}
	}
	for _, a := range r.Attachments() {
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
	for _, a := range r.Attachments() {
		tokens := attachmentTokens(a, modelID)
		input.Low, input.High = input.Low+tokens.low, input.High+tokens.high
	}
	input.Low = max(1, input.Low)
	return input
}

// Providers charge for an image by its pixels, which they scale down past some
// size, and for a PDF by its pages, each as its text and a picture of it.
const (
	patchPixels = 28 // the side of the smallest square that is counted as a token
	tilePixels  = 512

	minImageTokens = 85
	// A small image may cost as much as a large one: some models give each a fixed number of tokens.
	usualImageTokens, usualImageCap = 1445, 5000
	worstImageTokens, worstImageCap = 2500, 25000

	// gpt-4o-mini counts 33 times the tokens of gpt-4o, so that an image costs the same on both.
	miniBaseTokens, miniTileTokens, maxTiles = 2833, 5667, 8

	// unknownSide is assumed for an image of unknown size. It is large enough to reach every maximum above.
	unknownSide           = 4096
	pageWidth, pageHeight = 1275, 1650

	minPageTokens                = 258
	usualPageText, worstPageText = 3000, 6000
	// A PDF whose pages cannot be counted is taken to have unknownPages, or as many as its bytes can hold.
	unknownPages, minPageBytes = 100, 200
)

// tokenBounds has the likely range of an attachment's tokens, and the worst case that a cost cap reserves.
type tokenBounds struct{ low, high, worst int }

func attachmentTokens(a *eval.Attachment, modelName string) tokenBounds {
	if !a.IsPDF() {
		return imageTokens(a.Width, a.Height, modelName)
	}
	fewest, most := a.Pages, a.Pages
	if a.Pages == 0 {
		fewest, most = 1, unknownPages
		if size := max(a.Size, len(a.Data)); size > 0 {
			most = min(most, 1+size/minPageBytes)
		}
	}
	picture := imageTokens(pageWidth, pageHeight, modelName)
	return tokenBounds{fewest * minPageTokens, most * (usualPageText + picture.high), most * (worstPageText + picture.worst)}
}

func imageTokens(width, height int, modelName string) tokenBounds {
	if width <= 0 || height <= 0 {
		width, height = unknownSide, unknownSide
	}
	squares := func(side int) int { return ((width + side - 1) / side) * ((height + side - 1) / side) }
	if strings.Contains(modelName, "4o-mini") {
		tokens := miniBaseTokens + miniTileTokens*min(squares(tilePixels), maxTiles)
		return tokenBounds{miniBaseTokens, tokens, tokens}
	}
	patches := squares(patchPixels)
	return tokenBounds{
		low:   min(patches, minImageTokens),
		high:  min(max(patches, usualImageTokens), usualImageCap),
		worst: min(max(2*patches, worstImageTokens), worstImageCap), // OpenAI's small models count a patch more than once
	}
}
