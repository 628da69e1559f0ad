package tokenizer

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
)

// wordPiece takes the longest piece that fits, again and again. A word that it
// cannot finish is unknown as a whole.
type wordPiece struct {
	starts, continuations map[string]int32
	unknown               int32
	longestWord           int // In characters.
}

func newWordPiece(s modelSpec) (*wordPiece, error) {
	w := &wordPiece{continuations: map[string]int32{}, longestWord: s.LongestWord}
	if err := json.Unmarshal(s.Vocabulary, &w.starts, allowDuplicateKeys()); err != nil {
		return nil, fmt.Errorf("the vocab: %w", err)
	}
	for token, id := range w.starts {
		if piece, ok := strings.CutPrefix(token, s.Prefix); ok {
			w.continuations[piece] = id
		}
	}
	var ok bool
	if w.unknown, ok = w.starts[s.Unknown]; !ok {
		return nil, fmt.Errorf("the unk_token %q is not in the vocab", s.Unknown)
	}
	return w, nil
}

func (w *wordPiece) appendWord(ids []int32, word string) []int32 {
	if utf8.RuneCountInString(word) > w.longestWord {
		return append(ids, w.unknown)
	}
	before := len(ids)
	for pieces := w.starts; word != ""; pieces = w.continuations {
		piece := word
		id, ok := pieces[piece]
		for !ok {
			_, size := utf8.DecodeLastRuneInString(piece)
			if piece = piece[:len(piece)-size]; piece == "" {
				return append(ids[:before], w.unknown)
			}
			id, ok = pieces[piece]
		}
		ids, word = append(ids, id), word[len(piece):]
	}
	return ids
}
