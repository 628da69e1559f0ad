package bertscore

import (
	"context"
	"crypto/sha256"
)

type pair struct {
	output, reference *embedded
	outcome           *outcome
}

// wave holds the pairs whose texts are encoded together.
type wave struct {
	*local
	pairs   []pair
	texts   map[textKey]*embedded
	pending []*embedded
	tokens  int // Of pending.
}

// add returns a text's embedding, which has its vectors once the batch is flushed.
func (w *wave) add(s string) *embedded {
	s = tidy(s)
	key := textKey(sha256.Sum256([]byte(s)))
	if e := w.texts[key]; e != nil {
		return e
	}
	if e := w.embedder.recent.get(key); e != nil {
		return e
	}
	e := w.embedder.tokenize(s)
	if e.blank() {
		return e
	}
	if w.texts == nil {
		w.texts = map[textKey]*embedded{}
	}
	w.texts[key], w.pending, w.tokens = e, append(w.pending, e), w.tokens+len(e.ids)
	return e
}

// finish encodes the new texts, compares the pairs and empties the batch.
func (w *wave) finish(ctx context.Context) error {
	if err := w.embedder.encode(ctx, w.pending); err != nil {
		return err
	}
	for key, e := range w.texts {
		w.embedder.recent.put(key, e)
	}
	for _, p := range w.pairs {
		switch {
		case p.output.blank():
			p.outcome.offer(make([]float64, len(w.values)), blankOutput, false)
		case p.reference.blank():
			p.outcome.offer(make([]float64, len(w.values)), blankReference, false)
		default:
			reason := truncation(p.output, p.reference)
			p.outcome.offer(w.compare(p.output, p.reference), reason, reason != "")
		}
	}
	*w = wave{local: w.local}
	return nil
}
