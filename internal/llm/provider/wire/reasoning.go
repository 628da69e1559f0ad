package wire

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/llm"
)

// NewReasoning returns a value as the reasoning of a reply in a protocol.
func NewReasoning(api llm.API, value any) *eval.Reasoning {
	encoded, err := Marshal(value)
	if err != nil {
		return nil // The server repeated a key, and its turn cannot be sent back as it is.
	}
	return &eval.Reasoning{API: string(api), JSON: string(encoded)}
}

// ReasoningOf returns what NewReasoning was given for a turn. It does not exist if the turn has none, or came by another protocol.
func ReasoningOf(turn *eval.Message, api llm.API) gjson.Result {
	if turn.Reasoning == nil || turn.Reasoning.API != string(api) {
		return gjson.Result{}
	}
	return gjson.Parse(turn.Reasoning.JSON)
}

// Members returns an object whose members go out as they came.
func Members(object gjson.Result) Object {
	members := Object{}
	object.ForEach(func(name, value gjson.Result) bool {
		members[name.Str] = Raw(value.Raw)
		return true
	})
	return members
}

// Objects returns Members for each entry of a list.
func Objects(list gjson.Result) (objects []Object) {
	for _, entry := range list.Array() {
		objects = append(objects, Members(entry))
	}
	return objects
}

// Block is one part of a streamed reply, such as a thinking block, whose texts come in pieces.
type Block struct {
	index int
	// Start is the block as its first event gave it.
	Start gjson.Result
	texts map[string]*strings.Builder
}

// Blocks gathers the blocks of a streamed reply, in order.
type Blocks []*Block

// Start begins a block.
func (all *Blocks) Start(index int, start gjson.Result) *Block {
	b := &Block{index: index, Start: start, texts: map[string]*strings.Builder{}}
	*all = append(*all, b)
	return b
}

// At returns the latest block with an index, and begins one if there is none.
func (all *Blocks) At(index int) *Block {
	for _, b := range slices.Backward(*all) {
		if b.index == index {
			return b
		}
	}
	return all.Start(index, gjson.Result{})
}

// Add appends to each of the named texts the piece that delta has under that name.
func (b *Block) Add(delta gjson.Result, names ...string) {
	for _, name := range names {
		if piece := delta.Get(name); piece.Type == gjson.String {
			if b.texts[name] == nil {
				b.texts[name] = &strings.Builder{}
			}
			b.texts[name].WriteString(piece.Str)
		}
	}
}

// Text returns one of the block's texts, and whether any piece of it came.
func (b *Block) Text(name string) (string, bool) {
	if b.texts[name] == nil {
		return "", false
	}
	return b.texts[name].String(), true
}

// Object returns the block's first members, with its whole texts.
func (b *Block) Object() Object {
	object := Members(b.Start)
	for name, text := range b.texts {
		object[name] = text.String()
	}
	return object
}
