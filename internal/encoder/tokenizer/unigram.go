package tokenizer

import (
	"errors"
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
)

// unigram finds the likeliest way to cut a word, by Viterbi's algorithm.
type unigram struct {
	pieces  map[string]piece
	unknown piece
	longest int // In bytes.
}

type piece struct {
	id    int32
	score float64 // A log-probability.
}

// unknownPenalty is how far SentencePiece ranks an unknown character below the rarest piece.
const unknownPenalty = 10

func newUnigram(s modelSpec) (*unigram, error) {
	var entries [][2]any
	if err := json.Unmarshal(s.Vocabulary, &entries); err != nil {
		return nil, fmt.Errorf("the vocab: %w", err)
	}
	if s.UnknownID == nil {
		return nil, errors.New("the model has no unk_id")
	}
	u := &unigram{pieces: make(map[string]piece, len(entries)), unknown: piece{id: *s.UnknownID}}
	for id, entry := range entries {
		text, isText := entry[0].(string)
		score, isScore := entry[1].(float64)
		if !isText || !isScore {
			return nil, fmt.Errorf("entry %d of the vocab is not a token and its score", id)
		}
		u.pieces[text] = piece{int32(id), score}
		u.longest = max(u.longest, len(text))
		u.unknown.score = min(u.unknown.score, score-unknownPenalty)
	}
	return u, nil
}

func (u *unigram) appendWord(ids []int32, word string) []int32 {
	// best[end] is the last piece, and the total score, of the likeliest cut of word[:end].
	best := make([]struct {
		piece
		size int
	}, len(word)+1)
	consider := func(start, end int, p piece) {
		if p.score += best[start].score; best[end].size == 0 || p.score > best[end].score {
			best[end].piece, best[end].size = p, end-start
		}
	}
	for start := range word {
		_, size := utf8.DecodeRuneInString(word[start:])
		if _, ok := u.pieces[word[start:start+size]]; !ok {
			consider(start, start+size, u.unknown)
		}
		for end := start + size; end <= min(len(word), start+u.longest); end++ {
			if p, ok := u.pieces[word[start:end]]; ok {
				consider(start, end, p)
			}
		}
	}
	before := len(ids)
	for end := len(word); end > 0; end -= best[end].size {
		// Unknown characters in a row make one token.
		if id := best[end].id; id != u.unknown.id || len(ids) == before || ids[len(ids)-1] != id {
			ids = append(ids, id)
		}
	}
	slices.Reverse(ids[before:])
	return ids
}
