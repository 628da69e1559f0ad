package tokenizer

import (
	"encoding/binary"
	"errors"
	"strings"

	"github.com/clipperhouse/uax29/v2/graphemes"
)

// characterMap is SentencePiece's table of replacements: a double-array trie,
// in the layout of darts-clone, whose leaves point into NUL-terminated texts.
type characterMap struct {
	trie  []byte
	texts string
}

func parseCharacterMap(data []byte) (characterMap, error) {
	if len(data) < 4 || int64(binary.LittleEndian.Uint32(data)) > int64(len(data)-4) {
		return characterMap{}, errors.New("the precompiled_charsmap is cut short")
	}
	end := 4 + binary.LittleEndian.Uint32(data)
	return characterMap{trie: data[4:end], texts: string(data[end:])}, nil
}

// normalize follows the tokenizers library: a short grapheme is looked up
// whole, and any other character by character.
func (m characterMap) normalize(text string) string {
	const longestWhole = 5
	var out strings.Builder
	out.Grow(len(text))
	for clusters := graphemes.FromString(text); clusters.Next(); {
		cluster := clusters.Value()
		if replacement, ok := m.lookUp(cluster); ok && len(cluster) <= longestWhole {
			out.WriteString(replacement)
			continue
		}
		for _, r := range cluster {
			if replacement, ok := m.lookUp(string(r)); ok {
				out.WriteString(replacement)
			} else {
				out.WriteRune(r)
			}
		}
	}
	return out.String()
}

// lookUp returns the replacement for the shortest prefix of key that has one.
func (m characterMap) lookUp(key string) (string, bool) {
	const leafBit, hasLeafBit, wideBit = 1 << 31, 1 << 8, 1 << 9
	offset := func(unit uint32) uint32 { return unit >> 10 << (unit & wideBit >> 6) }
	node := offset(m.unit(0))
	for i := 0; i < len(key) && key[i] != 0; i++ {
		node ^= uint32(key[i])
		unit := m.unit(node)
		if unit&(leafBit|0xFF) != uint32(key[i]) {
			break
		}
		node ^= offset(unit)
		if unit&hasLeafBit != 0 {
			start := min(int(m.unit(node)&^leafBit), len(m.texts))
			replacement, _, _ := strings.Cut(m.texts[start:], "\x00")
			return replacement, true
		}
	}
	return "", false
}

func (m characterMap) unit(i uint32) uint32 {
	if int64(i) >= int64(len(m.trie)/4) {
		return 0
	}
	return binary.LittleEndian.Uint32(m.trie[4*i:])
}
