package rouge

import (
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/assay/assay/internal/metric/text"
)

// tokenizedText is a text as numbered tokens.
type tokenizedText struct {
	tokens []int32
	// ends holds where each line that has a token ends.
	ends []int
}

func (p *tokenizedText) lines(yield func([]int32) bool) {
	start := 0
	for _, end := range p.ends {
		if !yield(p.tokens[start:end]) {
			return
		}
		start = end
	}
}

// scratch is the memory of one comparison, kept between samples.
type scratch struct {
	ids       map[string]int32
	want, got tokenizedText

	counts, union           []int32
	pairs                   map[uint64]int32
	masks, columns, carries []uint64
	marked                  []bool
}

var scratchPool = sync.Pool{New: func() any { return &scratch{ids: map[string]int32{}, pairs: map[uint64]int32{}} }}

// release returns a scratch to the pool. It drops one that a long text has grown, since clearing its maps would slow every
// later sample.
func (s *scratch) release() {
	if len(s.ids)+len(s.pairs) < 2048 && cap(s.got.tokens) < 1<<16 {
		clear(s.ids)
		scratchPool.Put(s)
	}
}

func zeroed[T any](buffer []T, n int) []T {
	buffer = slices.Grow(buffer[:0], n)[:n]
	clear(buffer)
	return buffer
}

// tokenize fills p with the tokens of a text.
func (s *scratch) tokenize(p *tokenizedText, source string, o options) {
	p.tokens, p.ends = p.tokens[:0], p.ends[:0]
	add := func(token string) {
		if o.Stem {
			token = stem(token)
		}
		id, ok := s.ids[token]
		if !ok {
			id = int32(len(s.ids))
			s.ids[token] = id
		}
		p.tokens = append(p.tokens, id)
	}
	source = text.Fold(source)
	if o.Tokenize == "treebank" {
		source = treebank(source)
	}
	for line := range strings.SplitSeq(source, "\n") {
		before := len(p.tokens)
		if o.Tokenize == "treebank" {
			for _, token := range strings.Fields(line) {
				add(token)
			}
		} else {
			splitWords(line, add)
		}
		if len(p.tokens) > before {
			p.ends = append(p.ends, len(p.tokens))
		}
	}
}

// splitWords calls add for each run of letters and digits in a case-folded line, and for each character that is a token by
// itself. For ASCII that is rouge-score's rule.
func splitWords(line string, add func(string)) {
	start := 0
	for i := 0; i < len(line); {
		b := line[i]
		if b-'a' < 26 || b-'0' < 10 {
			i++
			continue
		}
		size, singleChar := 1, false
		if b >= utf8.RuneSelf {
			var r rune
			r, size = utf8.DecodeRuneInString(line[i:])
			singleChar = text.IsSingleCharToken(r)
			// A mark belongs to the letter before it; after an emoji it is no word.
			if !singleChar && (unicode.IsLetter(r) || unicode.IsNumber(r) || start < i && unicode.IsMark(r)) {
				i += size
				continue
			}
		}
		if start < i {
			add(line[start:i])
		}
		if singleChar {
			add(line[i : i+size])
		}
		i += size
		start = i
	}
	if start < len(line) {
		add(line[start:])
	}
}
