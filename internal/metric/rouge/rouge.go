package rouge

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/metric"
	"github.com/assay/assay/internal/metric/text"
)

type options struct {
	text.Reference
	Stem     bool   `json:"stem,omitzero" doc:"If true, English words are reduced to their stems with Porter's stemmer. Default: false."`
	Main     string `json:"main,omitempty" enum:"rouge_l,rouge_1,rouge_2,rouge_lsum" doc:"Which ROUGE value is the main one. It is shown first, and both \"min\" and the gate's default rule apply to it. Default: rouge_l."` //nolint:lll
	Tokenize string `json:"tokenize,omitempty" enum:"words,treebank" doc:"Chooses how text is split: \"words\" drops punctuation, and \"treebank\" keeps it as tokens. Default: words."`                                      //nolint:lll
}

// The positions of the four values in a result.
const (
	rougeL = iota
	rouge1
	rouge2
	rougeLsum
	numValues
)

var valueNames = [numValues]string{"rouge_l", "rouge_1", "rouge_2", "rouge_lsum"}

// reasonThreshold is the score under which a reason is given.
const reasonThreshold = 0.5

// maxTokenPairs bounds the product of two texts' token counts. ROUGE-Lsum keeps a bit for each pair.
const maxTokenPairs = 1 << 30

// overlap counts the tokens or bigrams that two texts share, and how many each text has.
type overlap struct{ shared, expected, got int }

func (o overlap) f1() float64 { return 2 * float64(o.shared) / float64(max(1, o.expected+o.got)) }

type rouge struct {
	options
	// order lists the values with the main one first.
	order []int
}

func newRouge(o options, _ metric.Env) (metric.Metric, error) {
	main := max(0, slices.Index(valueNames[:], o.Main))
	return &rouge{options: o, order: append([]int{main}, slices.Delete([]int{rougeL, rouge1, rouge2, rougeLsum}, main, main+1)...)}, nil
}

func (m *rouge) Values() []eval.Definition {
	ordered := make([]string, numValues)
	for i, kind := range m.order {
		ordered[i] = valueNames[kind]
	}
	return metric.UnitValues([]any{m.Value, m.Stem, m.Tokenize == "treebank"}, ordered...)
}

func (m *rouge) Needs(*eval.Case) metric.Needs { return metric.Needs{Fields: m.Fields()} }

// Score takes, for each value, the best of the acceptable answers.
func (m *rouge) Score(_ context.Context, in *metric.Input) ([]eval.Score, error) {
	s := scratchPool.Get().(*scratch)
	defer s.release()
	s.tokenize(&s.got, in.Text, m.options)
	var best [numValues]overlap
	for i, answer := range m.Answers(in.Case) {
		s.tokenize(&s.want, answer, m.options)
		if len(s.want.tokens)*len(s.got.tokens) > maxTokenPairs {
			return nil, fmt.Errorf("texts of %d and %d tokens are too long for ROUGE, whose limit is about 32,000 each",
				len(s.want.tokens), len(s.got.tokens))
		}
		for kind, o := range s.compare() {
			if i == 0 || o.f1() > best[kind].f1() {
				best[kind] = o
			}
		}
	}
	scores := make([]eval.Score, numValues)
	for i, kind := range m.order {
		scores[i].Value = best[kind].f1()
	}
	if scores[0].Value < reasonThreshold {
		o := best[rouge1]
		scores[0].Reason = "has " + strconv.Itoa(o.shared) + " of the " + strconv.Itoa(o.expected) + " expected tokens, among " +
			strconv.Itoa(o.got)
	}
	return scores, nil
}

// compare measures s.got against s.want.
func (s *scratch) compare() [numValues]overlap {
	want, got := s.want.tokens, s.got.tokens
	s.counts, s.masks = zeroed(s.counts, len(s.ids)), zeroed(s.masks, len(s.ids))
	m, n := len(want), len(got)
	return [numValues]overlap{
		rougeL:    {s.lcs(want, got), m, n},
		rouge1:    {s.sharedTokens(want, got), m, n},
		rouge2:    {s.sharedBigrams(want, got), max(0, m-1), max(0, n-1)},
		rougeLsum: {s.sharedTokens(s.unionLCS(), got), m, n},
	}
}

// sharedTokens counts the tokens of want that got has, using each of got's once.
func (s *scratch) sharedTokens(want, got []int32) (shared int) {
	clear(s.counts)
	for _, id := range got {
		s.counts[id]++
	}
	for _, id := range want {
		if s.counts[id] > 0 {
			s.counts[id]--
			shared++
		}
	}
	return shared
}

func (s *scratch) sharedBigrams(want, got []int32) (shared int) {
	clear(s.pairs)
	pair := func(tokens []int32, i int) uint64 { return uint64(tokens[i-1])<<32 | uint64(tokens[i]) }
	for i := 1; i < len(want); i++ {
		s.pairs[pair(want, i)]++
	}
	for i := 1; i < len(got); i++ {
		if key := pair(got, i); s.pairs[key] > 0 {
			s.pairs[key]--
			shared++
		}
	}
	return shared
}
