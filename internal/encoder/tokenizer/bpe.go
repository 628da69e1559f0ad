package tokenizer

import (
	"cmp"
	"container/heap"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// merge is two tokens that join. Files give it as "a b" or as ["a", "b"].
type merge [2]string

// UnmarshalJSONFrom reads either form.
func (m *merge) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	if decoder.PeekKind() != '"' {
		return json.UnmarshalDecode(decoder, (*[2]string)(m))
	}
	token, err := decoder.ReadToken()
	if err == nil {
		m[0], m[1], _ = strings.Cut(token.String(), " ")
	}
	return err
}

// bpe starts from a word's bytes and joins neighbours, the earliest rule first.
type bpe struct {
	bytes [256]int32 // -1 for a byte that the vocabulary lacks, which is dropped.
	rules map[[2]int32]rule
}

type rule struct{ rank, id int32 }

func newBPE(s modelSpec) (*bpe, error) {
	var ids map[string]int32
	if err := json.Unmarshal(s.Vocabulary, &ids, allowDuplicateKeys()); err != nil {
		return nil, fmt.Errorf("the vocab: %w", err)
	}
	b := &bpe{rules: make(map[[2]int32]rule, len(s.Merges))}
	// A byte that prints stands for itself, and the rest for the letters from U+0100 on.
	nextSymbol := rune(0x100)
	for i := range b.bytes {
		symbol := rune(i)
		if i <= ' ' || 0x7F <= i && i <= 0xA0 || i == 0xAD {
			symbol, nextSymbol = nextSymbol, nextSymbol+1
		}
		b.bytes[i] = -1
		if id, ok := ids[string(symbol)]; ok {
			b.bytes[i] = id
		}
	}
	for rank, m := range s.Merges {
		left, hasLeft := ids[m[0]]
		right, hasRight := ids[m[1]]
		joined, hasJoined := ids[m[0]+m[1]]
		if !hasLeft || !hasRight || !hasJoined {
			return nil, fmt.Errorf("the merge of %q and %q names a token that is not in the vocab", m[0], m[1])
		}
		b.rules[[2]int32{left, right}] = rule{int32(rank), joined}
	}
	return b, nil
}

// symbol is a link in a word's chain of tokens. One that was joined to its left
// neighbour has the id -1.
type symbol struct {
	id             int32
	previous, next int
}

// appendWord keeps the possible joins in a heap, so that an endless word, as
// text with no spaces makes, does not take quadratic time.
func (b *bpe) appendWord(ids []int32, word string) []int32 {
	chain := make([]symbol, 0, len(word))
	for _, c := range []byte(word) {
		if id := b.bytes[c]; id >= 0 {
			chain = append(chain, symbol{id, len(chain) - 1, len(chain) + 1})
		}
	}
	ruleAt := func(i int) (rule, bool) {
		if i < 0 || chain[i].id < 0 || chain[i].next == len(chain) {
			return rule{}, false
		}
		r, ok := b.rules[[2]int32{chain[i].id, chain[chain[i].next].id}]
		return r, ok
	}
	var queue joins
	enqueue := func(i int) {
		if r, ok := ruleAt(i); ok {
			heap.Push(&queue, join{r, i})
		}
	}
	for i := range chain {
		enqueue(i)
	}
	for len(queue) > 0 {
		j := heap.Pop(&queue).(join)
		if current, ok := ruleAt(j.at); !ok || current != j.rule {
			continue // An earlier join took one of its tokens.
		}
		left, right := &chain[j.at], &chain[chain[j.at].next]
		left.id, left.next, right.id = j.id, right.next, -1
		if left.next < len(chain) {
			chain[left.next].previous = j.at
		}
		enqueue(left.previous)
		enqueue(j.at)
	}
	for i := 0; i < len(chain); i = chain[i].next {
		ids = append(ids, chain[i].id)
	}
	return ids
}

type join struct {
	rule
	at int
}

// joins is a heap with the earliest rule, and then the leftmost place, on top.
type joins []join

func (q joins) Len() int      { return len(q) }
func (q joins) Swap(i, j int) { q[i], q[j] = q[j], q[i] }
func (q *joins) Push(x any)   { *q = append(*q, x.(join)) }

func (q joins) Less(i, j int) bool {
	return cmp.Or(cmp.Compare(q[i].rank, q[j].rank), cmp.Compare(q[i].at, q[j].at)) < 0
}

func (q *joins) Pop() any {
	last := (*q)[len(*q)-1]
	*q = (*q)[:len(*q)-1]
	return last
}
