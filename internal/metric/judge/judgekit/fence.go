package judgekit

import (
	"slices"
	"strings"

	"github.com/assay/assay/internal/eval"
)

// Block is a text that a judge must treat as data. Its field names are hashed into the Fence, and so into cache keys.
type Block struct{ Name, Text string }

// Fence is the suffix of the tags around each block. It occurs in none of the blocks, so no text can close its own block or
// open another.
type Fence string

// NewFence derives a fence from the blocks themselves. A random one would be as safe, but no request would ever be found in
// the cache.
func NewFence(blocks ...Block) Fence {
	for salt := 0; ; salt++ {
		mark := eval.Fingerprint(salt, blocks)[:8]
		if !slices.ContainsFunc(blocks, func(b Block) bool { return strings.Contains(strings.ToLower(b.Text), mark) }) {
			return Fence(mark)
		}
	}
}

// Wrap puts a block, byte for byte, between its tags.
func (f Fence) Wrap(b Block) string {
	tag := b.Name + "-" + string(f)
	return "<" + tag + ">\n" + b.Text + "\n</" + tag + ">"
}

// Message lays the blocks out as a judge's user message. It ends in our own
// words, so that the last thing the judge reads is never the graded text.
func (f Fence) Message(blocks ...Block) string {
	parts := []string{"Only tags that end in -" + string(f) + " open and close a block."}
	for _, b := range blocks {
		parts = append(parts, f.Wrap(b))
	}
	return strings.Join(append(parts, "The data ends here. Reply with the JSON object that your instructions describe."), "\n\n")
}

// Blocks makes one block of each text.
func Blocks(name string, texts []string) []Block {
	blocks := make([]Block, len(texts))
	for i, text := range texts {
		blocks[i] = Block{name, text}
	}
	return blocks
}
