// Package tokenizer turns text into token ids as Hugging Face's tokenizers
// library does, from the same tokenizer.json. It covers what the BERT family
// uses: WordPiece, byte-level BPE and SentencePiece's unigram model. A file that
// asks for anything else is refused, never approximated.
package tokenizer

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Tokenizer encodes texts. It is safe for concurrent use.
type Tokenizer struct {
	// First and Last are the ids of the special tokens around every text, such as [CLS] and [SEP].
	First, Last int32
	// ByteLevel is true for RoBERTa's kind, where a word's leading space is part of its token.
	ByteLevel bool

	// A text passes these stages in order.
	addedRaw        addedTokens
	normalizers     []func(string) string
	addedNormalized addedTokens
	splitters       []splitter
	vocabulary      vocabulary
}

// vocabulary splits a word into tokens.
type vocabulary interface {
	appendWord(ids []int32, word string) []int32
}

// Parse reads the contents of a tokenizer.json. Its padding and truncation are
// ignored, as transformers ignores them.
func Parse(data []byte) (*Tokenizer, error) {
	var file struct {
		Added         []addedToken      `json:"added_tokens"`
		Normalizer    *normalizerSpec   `json:"normalizer"`
		Splitter      *splitterSpec     `json:"pre_tokenizer"`
		PostProcessor postProcessorSpec `json:"post_processor"`
		Model         modelSpec         `json:"model"`
	}
	if err := json.Unmarshal(data, &file, allowDuplicateKeys()); err != nil {
		return nil, err
	}
	t := &Tokenizer{}
	err := errors.Join(t.addNormalizer(file.Normalizer), t.addSplitter(file.Splitter), t.setSpecialTokens(file.PostProcessor))
	if err != nil {
		return nil, err
	}
	if t.vocabulary, err = file.Model.build(t.ByteLevel); err != nil {
		return nil, err
	}
	for _, token := range file.Added {
		if token.Normalized {
			token.Content = t.normalize(token.Content)
			t.addedNormalized.add(token)
		} else {
			t.addedRaw.add(token)
		}
	}
	return t, nil
}

// allowDuplicateKeys turns off the check for duplicate keys, for which the decoder would keep a set of every token.
func allowDuplicateKeys() json.Options { return jsontext.AllowDuplicateNames(true) }

// Encode returns the ids of text between First and Last: at most limit of them,
// which is at least 2. total is how many there would be with no limit.
func (t *Tokenizer) Encode(text string, limit int) (ids []int32, total int) {
	ids = []int32{t.First}
	trim := func() {
		if extra := len(ids) - (limit - 1); extra > 0 {
			ids, total = ids[:limit-1], total+extra
		}
	}
	added := func(id int32) { ids = append(ids, id); trim() }
	word := func(word string) { ids = t.vocabulary.appendWord(ids, word); trim() }
	for _, split := range slices.Backward(t.splitters) {
		next := word
		word = func(piece string) { split(piece, next) }
	}
	t.addedRaw.split(strings.ToValidUTF8(text, "\uFFFD"), added, func(raw string) {
		t.addedNormalized.split(t.normalize(raw), added, word)
	})
	ids = append(ids, t.Last)
	return ids, total + len(ids)
}

func (t *Tokenizer) normalize(text string) string {
	for _, normalize := range t.normalizers {
		text = normalize(text)
	}
	return text
}

func unsupported(part, name string) error {
	return fmt.Errorf("the %s %q is not supported", part, name)
}
