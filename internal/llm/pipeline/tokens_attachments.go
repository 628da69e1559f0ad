package pipeline

import (
	"strings"

	"github.com/assay/assay/internal/eval"
)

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
