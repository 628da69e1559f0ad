package bertscore

import (
	"context"
	"crypto/sha256"
)

type pair struct {
	output, reference *embedding
	best              *bestScore
}

// batch holds the pairs whose texts are encoded together.
type batch struct {
	*localScorer
	pairs   []pair
	texts   map[textKey]*embedding
	pending []*embedding
	tokens  int // Of pending.
}

// add returns a text's embedding, which has its vectors once the batch is flushed.
func (b *batch) add(s string) *embedding {
	s = normalize(s)
	key := textKey(sha256.Sum256([]byte(s)))
	if e := b.texts[key]; e != nil {
		return e
	}
	if e := b.embedder.cache.get(key); e != nil {
		return e
	}
	e := b.embedder.tokenize(s)
	if e.isBlank() {
		return e
	}
	b.texts[key], b.pending, b.tokens = e, append(b.pending, e), b.tokens+len(e.ids)
	return e
}

// flush encodes the new texts, compares the pairs and empties the batch.
func (b *batch) flush(ctx context.Context) error {
	if err := b.embedder.encode(ctx, b.pending); err != nil {
		return err
	}
	for key, e := range b.texts {
		b.embedder.cache.put(key, e)
	}
	for _, p := range b.pairs {
		switch {
		case p.output.isBlank():
			p.best.update(make([]float64, len(b.values)), blankOutput, false)
		case p.reference.isBlank():
			p.best.update(make([]float64, len(b.values)), blankReference, false)
		default:
			reason := truncationReason(p.output, p.reference)
			p.best.update(b.compare(p.output, p.reference), reason, reason != "")
		}
	}
	*b = batch{localScorer: b.localScorer, texts: map[textKey]*embedding{}}
	return nil
}
